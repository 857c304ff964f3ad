package hessian

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/sweep"
)

// MaxDisagreement is the most that a reliable result may show.
const MaxDisagreement = 0.01

// A Multiplier applies a Hessian to unit vectors, and keeps the evidence
// against what it returns.
type Multiplier struct {
	source         Source
	argument       []float64 // what the caller's function is handed
	behind, coarse []float64 // for differences only
	checked        bool      // for the faults of faults.go

	largestProduct float64 // the greatest ‖Hv‖
	largestError   float64 // the greatest sign of error in an Hv, in its units
	largestLoss    float64 // the most that rounding the weights changed a v
}

// NewMultiplier returns a multiplier for a source whose Err is nil.
func NewMultiplier(s Source) *Multiplier {
	m := &Multiplier{source: s, argument: make([]float64, s.dim)}
	if s.grad != nil {
		m.behind, m.coarse = make([]float64, s.dim), make([]float64, s.dim)
	}
	return m
}

// LargestProduct returns the greatest ‖Hv‖ so far.
func (m *Multiplier) LargestProduct() float64 { return m.largestProduct }

// Disagreement returns the greatest sign of error, relative to the largest product.
func (m *Multiplier) Disagreement() float64 {
	if m.largestError == 0 {
		return m.largestLoss
	}
	return max(m.largestError/m.largestProduct, m.largestLoss)
}

// Apply sets dst to Hv, for a unit vector v.
func (m *Multiplier) Apply(ctx context.Context, dst, v []float64) error {
	apply := m.byProduct
	if m.source.product == nil {
		apply = m.byDifferences
	}
	if err := apply(ctx, dst, v); err != nil {
		return err
	}
	size := Length(dst)
	if size != 0 && !check.IsNormal(size) {
		return cmp.Or(check.Data("Hv", dst), check.Errorf(check.ErrOutOfRange, "‖Hv‖ is %v for a unit vector v", size))
	}
	m.largestProduct = max(m.largestProduct, size)
	if m.checked {
		return nil
	}
	m.checked = true
	return m.checkFaults(ctx, size)
}

// call looks at ctx after f, since an f that saw it end may have left dst unfinished.
func (m *Multiplier) call(ctx context.Context, f Func, name string, dst []float64) error {
	clear(dst)
	return cmp.Or(f(dst, m.argument), ctx.Err(), check.Data(name, dst))
}

// byProduct is call in fewer passes over memory. It leaves the check of dst to Apply.
func (m *Multiplier) byProduct(ctx context.Context, dst, v []float64) error {
	if err := sweep.CopyAndClear(ctx, m.argument, v, dst); err != nil {
		return err
	}
	return cmp.Or(m.source.product(dst, m.argument), ctx.Err())
}

func (m *Multiplier) byDifferences(ctx context.Context, dst, v []float64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := m.difference(ctx, dst, v, m.source.spacing); err != nil {
		return err
	}
	if err := m.difference(ctx, m.coarse, v, 2*m.source.spacing); err != nil {
		return err
	}
	m.largestError = max(m.largestError, floats.Distance(dst, m.coarse, 2))
	return nil
}

func (m *Multiplier) difference(ctx context.Context, dst, v []float64, spacing float64) error {
	if err := m.gradientAt(ctx, dst, v, spacing); err != nil {
		return err
	}
	if err := m.gradientAt(ctx, m.behind, v, -spacing); err != nil {
		return err
	}
	// Differences that vanish in the gradient's last place agree, on a wrong 0.
	lastPlace := max(0x1p-53*Length(dst), math.SmallestNonzeroFloat64)
	m.largestError = max(m.largestError, lastPlace/spacing)
	for i := range dst {
		dst[i] = (dst[i] - m.behind[i]) / spacing / 2
	}
	if check.Data("Hv", dst) != nil {
		return check.Errorf(check.ErrOutOfRange, "the differences of grad overflow at the spacing %v", m.source.spacing)
	}
	return nil
}

// gradientAt sets dst to ∇f(w + offset·v).
func (m *Multiplier) gradientAt(ctx context.Context, dst, v []float64, offset float64) error {
	var squaredLoss float64
	for i, w := range m.source.weights {
		m.argument[i] = w + offset*v[i]
		lost := (m.argument[i]-w)/offset - v[i]
		squaredLoss += lost * lost
	}
	if !check.IsFinite(squaredLoss) {
		return check.Errorf(check.ErrOutOfRange, "the weights overflow when moved by twice the spacing %v", m.source.spacing)
	}
	m.largestLoss = max(m.largestLoss, math.Sqrt(squaredLoss))
	return m.call(ctx, m.source.grad, "grad", dst)
}
