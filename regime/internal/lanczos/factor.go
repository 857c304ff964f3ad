package lanczos

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/sweep"
)

const (
	// negligible is the share of a vector's unit below which what is left of it,
	// after projection, counts as rounding and not as a new direction.
	negligible = 1e-12

	// Where taking out the others shrinks a vector by some factor, inner products
	// give its new length to about 1e-16 times the square of that factor.
	maxFinalShrinkage  = 16  // as good as exact
	maxUsableShrinkage = 1e6 // good enough for another round to finish the job

	// Taking out the known vectors leaves 1e-16 along them, which scaling up can
	// turn into a false sign of asymmetry. Past this growth they are taken out again.
	maxGrowth = 1e6
)

// factors express some vectors in orthonormal ones, of which some were known:
//
//	vector k = Σ alongKnown[k][i]·known[i] + Σ alongFresh[k][i]·fresh[i]
//
// Vector k has no part along fresh[i] for i > k. The fresh vectors are what the
// pending updates will make of them: those wait to share the next pass over memory.
type factors struct {
	fresh                  [][]float64
	alongKnown, alongFresh [][]float64
	pending                []sweep.Update
}

// factor factors the vectors units[k]·w[k], where no w[k] is much longer than 1.
// The fresh vectors take over the memory of w.
//
// It is Gram–Schmidt with all of a round's coefficients worked out beforehand
// from inner products, so that a round reads memory three times however many the
// vectors are. The equation of [factors] holds after every step. One round makes
// well-conditioned vectors orthonormal, and others take two or three.
func factor(ctx context.Context, known, w [][]float64, units []float64) (factors, error) {
	f := factors{fresh: slices.Clone(w), alongKnown: sweep.Zeros(len(w), len(known)), alongFresh: sweep.Zeros(len(w), len(w))}
	for k := range w {
		f.alongFresh[k][k] = 1
	}
	for last := (strain{math.Inf(1), math.Inf(1)}); len(f.fresh) > 0 && !last.mild(); {
		var err error
		if last.growth > maxGrowth {
			if err = f.takeOut(ctx, known); err != nil {
				return factors{}, err
			}
		}
		if last, err = f.orthonormalise(ctx); err != nil {
			return factors{}, err
		}
	}
	for k, unit := range units {
		floats.Scale(unit, f.alongKnown[k])
		floats.Scale(unit, f.alongFresh[k])
	}
	return f, nil
}

// A strain bounds how much a round has magnified rounding errors.
type strain struct {
	shrinkage float64 // the most that a vector shrank when the others were taken out
	growth    float64 // the most that an error in the vectors grew when they were scaled
}

func (s strain) mild() bool { return s.shrinkage <= maxFinalShrinkage && s.growth <= maxGrowth }

// takeOut removes from the fresh vectors their parts along the known ones.
func (f *factors) takeOut(ctx context.Context, known [][]float64) error {
	if len(known) == 0 {
		return nil
	}
	parts, err := sweep.Dots(ctx, f.fresh, known, f.pending...)
	if err != nil {
		return err
	}
	f.pending = make([]sweep.Update, len(f.fresh))
	for i, v := range f.fresh {
		f.pending[i] = remainder(v, known, parts[i], 1)
		for k := range f.alongKnown {
			floats.AddScaled(f.alongKnown[k], f.alongFresh[k][i], parts[i])
		}
	}
	return nil
}

// remainder is the update v ← (v − Σ parts[i]·others[i]) / divisor.
func remainder(v []float64, others [][]float64, parts []float64, divisor float64) sweep.Update {
	weights := floats.ScaleTo(make([]float64, len(parts)), -1/divisor, parts)
	return sweep.Update{Vector: v, Keep: 1 / divisor, Weights: weights, Others: others}
}

// orthonormalise is one round of Gram–Schmidt among the fresh vectors.
func (f *factors) orthonormalise(ctx context.Context) (strain, error) {
	gram, err := sweep.Dots(ctx, f.fresh, f.fresh, f.pending...)
	if err != nil {
		return strain{}, err
	}
	r, s := f.cholesky(gram)
	var kept [][]float64
	var updates []sweep.Update
	along := make([][]float64, len(f.alongFresh))
	for i, v := range f.fresh {
		if r[i][i] == 0 {
			continue
		}
		kept, updates = append(kept, v), append(updates, remainder(v, f.fresh[:i], column(r[:i], i), r[i][i]))
		for k := range along {
			along[k] = append(along[k], floats.Dot(r[i], f.alongFresh[k]))
		}
	}
	f.fresh, f.alongFresh, f.pending = kept, along, updates
	return s, nil
}

// cholesky returns the upper triangular R with RᵀR = gram. Two kinds of vector are
// not taken out of later ones, and so have only a diagonal entry in their row. It
// is 0 for one whose rest is negligible, and 1 for one that shrinks too much for
// its rest to be known before the next round.
func (f *factors) cholesky(gram [][]float64) (r [][]float64, s strain) {
	r = sweep.Zeros(len(gram), len(gram))
	shrinkage, shortest := make([]float64, len(gram)), 1.0
	var pivots []int
	for i := range gram {
		square, gross := gram[i][i], math.Sqrt(gram[i][i]) // gross bounds the terms that cancel
		for n, l := range pivots {
			part := gram[l][i]
			for _, m := range pivots[:n] {
				part -= r[m][l] * r[m][i]
			}
			r[l][i] = part / r[l][l]
			square -= r[l][i] * r[l][i]
			gross += math.Abs(r[l][i]) * shrinkage[l]
		}
		rest, doubt := math.Sqrt(max(square, 0)), gross/maxUsableShrinkage
		switch largestUse := floats.Norm(column(f.alongFresh, i), math.Inf(1)); {
		case max(rest, doubt)*largestUse <= negligible:
			r[i][i] = 0
		case rest <= doubt:
			r[i][i], shrinkage[i] = 1, math.Inf(1)
		default:
			r[i][i], shrinkage[i] = rest, gross/rest
			pivots, shortest = append(pivots, i), min(shortest, math.Sqrt(gram[i][i]))
		}
	}
	worst := slices.Max(shrinkage)
	return r, strain{shrinkage: worst, growth: worst / shortest}
}

func column(matrix [][]float64, j int) (values []float64) {
	for _, row := range matrix {
		values = append(values, row[j])
	}
	return values
}
