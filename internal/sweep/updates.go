package sweep

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/kernel"
)

// An Update sets Vector to Keep·Vector + Σ Weights[i]·Others[i].
type Update struct {
	Vector  []float64
	Keep    float64
	Weights []float64
	Others  [][]float64 // as many as Weights
}

// Apply makes the updates in order, so that each sees the results of those before
// it. An error leaves them half done.
func Apply(ctx context.Context, updates ...Update) error {
	if len(updates) == 0 {
		return ctx.Err()
	}
	additions, read := prepare(updates)
	return eachSlice(ctx, read, func(s *slicer, _ int) { s.add(additions) })
}

// An addition is as much of an update as one kernel can make. With its centre for
// a fifth vector x₀, [kernel.Accumulate] adds five terms:
//
//	Σ wᵣ·xᵣ = Σ (−w₀/4)·(gᵣ·xᵣ − x₀)        gᵣ = −4·wᵣ/w₀, for r from 1 to 4
//
// The first weight is the largest, so that no gain overflows.
type addition struct {
	vector []float64
	keep   float64
	terms  []term
	gains  [5]float64
}

type term struct {
	weight float64
	vector []float64
}

// prepare cuts updates into additions, and returns the vectors that they read.
func prepare(updates []Update) (additions []addition, read [][]float64) {
	for _, u := range updates {
		read = append(append(read, u.Vector), u.Others...)
		var terms []term
		for i, weight := range u.Weights {
			if weight != 0 {
				terms = append(terms, term{weight, u.Others[i]})
			}
		}
		slices.SortStableFunc(terms, func(a, b term) int { return cmp.Compare(math.Abs(b.weight), math.Abs(a.weight)) })
		if u.Keep != 1 {
			additions = append(additions, addition{vector: u.Vector, keep: u.Keep})
		}
		for five := range slices.Chunk(terms, 5) {
			a := addition{vector: u.Vector, terms: five}
			for r, t := range five[1:] {
				a.gains[r] = -4 * (t.weight / five[0].weight)
			}
			additions = append(additions, a)
		}
	}
	return additions, read
}

func (s *slicer) add(additions []addition) {
	for i := range additions {
		a, q := &additions[i], &s.quad
		switch v := s.of(a.vector); len(a.terms) {
		case 0:
			floats.Scale(a.keep, v)
		case 1:
			floats.AddScaled(v, a.terms[0].weight, s.of(a.terms[0].vector))
		default:
			q.Gain = a.gains
			for r := range q.Weight {
				q.Row[r], q.Weight[r] = s.at(a.terms[min(r+1, len(a.terms)-1)].vector), -a.terms[0].weight/4
			}
			s.prefetch()
			kernel.Accumulate(q, s.of(a.terms[0].vector), nil, v)
		}
	}
}
