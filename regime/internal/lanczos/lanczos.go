// Package lanczos finds the modes of a Hessian that some vectors lie along.
package lanczos

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/sweep"
	"github.com/gradregime/gradregime/regime/internal/hessian"
)

// An Iteration is block Lanczos iteration. The first block Q₀ is an orthonormal
// basis of the start vectors, and each block's products give the next:
//
//	H·Qⱼ = Qⱼ₋₁·Bⱼᵀ + Qⱼ·Aⱼ + Qⱼ₊₁·Bⱼ₊₁
//
// A direction that vanishes is left out, so blocks may narrow. The Aⱼ are
// symmetric and the Bⱼ upper triangular, and together they make the band matrix
// T, which is H in the basis of all the blocks. With a preconditioner P, H stands
// for √P·H·√P throughout.
//
// Only two blocks are kept. The basis then drifts from orthogonal, which repeats
// converged modes and splits their weight, but leaves sums over modes right.
type Iteration struct {
	operator *operator

	previous, current [][]float64    // Qⱼ₋₁ and Qⱼ
	coupling          [][]float64    // Bⱼ, by columns
	pending           []sweep.Update // finish Qⱼ, once it is needed

	start [][]float64 // each start vector's coordinates along Q₀
	lower [][]float64 // the columns of T, each from the diagonal down

	witness          []float64 // the last vector of Qⱼ₋₁, which outlives its block
	largestAsymmetry float64   // the greatest uᵀHv − vᵀHu for unit vectors
}

// New takes over the start vectors, which must be finite but need not share a
// unit or be independent. Root is √P, or nil.
func New(ctx context.Context, source hessian.Source, root []float64, start [][]float64) (*Iteration, error) {
	lengths := make([]float64, len(start))
	for k, v := range start {
		lengths[k] = hessian.Normalise(v)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	f, err := factor(ctx, nil, start, lengths)
	if err != nil {
		return nil, err
	}
	return &Iteration{operator: newOperator(source, root), current: f.fresh, pending: f.pending, start: f.alongFresh}, nil
}

// Width returns the number of products that the next Deepen will take, which is
// 0 once the modes have run out.
func (l *Iteration) Width() int { return len(l.current) }

// Deepen takes the products of one more block, and calls afterProduct after
// each. An error leaves the iteration unusable.
func (l *Iteration) Deepen(ctx context.Context, afterProduct func()) error {
	if l.Width() == 0 {
		return ctx.Err()
	}
	residuals, units, err := l.residuals(ctx, afterProduct)
	if err != nil {
		return err
	}
	f, err := factor(ctx, l.current, residuals, units)
	if err != nil {
		return err
	}
	a, b := f.alongKnown, f.alongFresh
	for k := range a {
		l.lower = append(l.lower, slices.Concat(a[k][k:], b[k][:min(k+1, len(b[k]))]))
		for i := range k {
			l.recordAsymmetry(a[k][i] - a[i][k])
		}
	}
	l.previous, l.current, l.pending, l.coupling = l.current, f.fresh, f.pending, b
	return nil
}

// residuals returns H·Qⱼ − Qⱼ₋₁·Bⱼᵀ in the memory of Qⱼ₋₁. Each vector is divided
// by a unit, which is the length of the largest product so far.
func (l *Iteration) residuals(ctx context.Context, afterProduct func()) (w [][]float64, units []float64, err error) {
	h, last := l.operator, l.Width()-1
	if l.previous != nil {
		l.witness = append(l.witness[:0], l.previous[len(l.previous)-1]...)
	}
	if w, err = l.backwardTerms(ctx); err != nil {
		return nil, nil, err
	}
	var forward float64
	if l.previous != nil {
		forward = floats.Dot(l.current[last], h.product) // still that of the previous block's last vector
	}
	for k, q := range l.current {
		if err := h.multiply(ctx, q); err != nil {
			return nil, nil, err
		}
		units = append(units, h.unit())
		if err := sweep.Apply(ctx, remainder(w[k], [][]float64{h.product}, []float64{1}, -units[k])); err != nil {
			return nil, nil, err
		}
		afterProduct()
	}
	if l.previous != nil {
		l.recordAsymmetry(forward - floats.Dot(l.witness, h.product))
	}
	return w, units, nil
}

// backwardTerms overwrites Qⱼ₋₁ with Qⱼ₋₁·Bⱼᵀ, which Bⱼ's being triangular allows.
// The same pass finishes Qⱼ.
func (l *Iteration) backwardTerms(ctx context.Context) ([][]float64, error) {
	if l.previous == nil {
		return sweep.Zeros(l.Width(), len(l.current[0])), sweep.Apply(ctx, l.pending...)
	}
	updates := make([]sweep.Update, l.Width())
	for k := range updates {
		row := column(l.coupling, k)
		updates[k] = sweep.Update{Vector: l.previous[k], Keep: row[k], Weights: row[k+1:], Others: l.previous[k+1:]}
	}
	return l.previous[:l.Width()], sweep.Apply(ctx, slices.Concat(l.pending, updates)...)
}

func (l *Iteration) recordAsymmetry(asymmetry float64) {
	l.largestAsymmetry = max(l.largestAsymmetry, math.Abs(asymmetry))
}

// Disagreement returns the greatest sign of error in a product, relative to the largest.
func (l *Iteration) Disagreement() float64 {
	return max(l.operator.multiplier.Disagreement(), l.largestAsymmetry/l.operator.unit())
}

// LargestProduct returns the greatest length of a product.
func (l *Iteration) LargestProduct() float64 { return l.operator.largest }
