package regime

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
)

// A Hessian is the second derivative H of a loss at fixed weights, known only
// by its products with vectors. Make one with [Products] or [Differences]. A
// malformed one, or the zero value, gives its error where it is used.
//
// The function behind it must use the same examples at every call. It is called
// from one goroutine, on slices that it may overwrite but must not keep.
type Hessian struct {
	dim     int
	product func(dst, v []float64)

	grad    func(grad, x []float64)
	weights []float64
	spacing float64

	err error
}

// Products returns the dim × dim Hessian for which product sets dst to Hv, as
// automatic differentiation can. Prefer it to [Differences].
func Products(product func(dst, v []float64), dim int) Hessian {
	return Hessian{dim: dim, product: product, err: cmp.Or(check.Present("product", product != nil), check.Length("dim", dim, 1))}
}

// Differences returns the Hessian at the given weights w of a loss known by its
// gradient; grad has the shape of gonum's optimize.Problem.Grad. For a unit
// vector v and a positive spacing h it takes the central difference
//
//	Hv ≈ (∇f(w + hv) − ∇f(w − hv)) / 2h
//
// For weights of order 1, a spacing of 1e-5 suits gradients computed in float64
// and 1e-3 those in float32. The weights are not copied.
//
// Every product is repeated at 2h, for four gradients in all, and results report
// how far the two disagree. Expect that on ReLU networks: their gradient jumps,
// and a jump inside the spacing passes for curvature of order 1/h.
func Differences(grad func(grad, x []float64), weights []float64, spacing float64) Hessian {
	return Hessian{dim: len(weights), grad: grad, weights: weights, spacing: spacing, err: cmp.Or(
		check.Present("grad", grad != nil),
		check.AtLeast("len(weights)", len(weights), 1),
		check.Data("weights", weights),
		check.Positive("spacing", spacing),
	)}
}

func (h Hessian) check() error {
	if h.err == nil && h.dim == 0 {
		return check.Invalidf("Hessian is the zero value, must come from Products or Differences")
	}
	return h.err
}

// maxDisagreement is the most that a reliable result may show.
const maxDisagreement = 0.01

// A multiplier applies a Hessian to unit vectors, and keeps the evidence
// against what it returns.
type multiplier struct {
	Hessian
	argument       []float64 // what the caller's function is handed
	behind, coarse []float64 // for differences only

	largestProduct float64 // the greatest ‖Hv‖
	largestError   float64 // the greatest sign of error in an Hv, in its units
	largestDrift   float64 // the most that rounding the weights changed a v
}

func newMultiplier(h Hessian) *multiplier {
	m := &multiplier{Hessian: h, argument: make([]float64, h.dim)}
	if h.grad != nil {
		m.behind, m.coarse = make([]float64, h.dim), make([]float64, h.dim)
	}
	return m
}

func (m *multiplier) disagreement() float64 {
	if m.largestError == 0 {
		return m.largestDrift
	}
	return max(m.largestError/m.largestProduct, m.largestDrift)
}

// apply sets dst to Hv, for a unit vector v.
func (m *multiplier) apply(ctx context.Context, dst, v []float64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if m.product != nil {
		copy(m.argument, v)
		if err := m.call(m.product, "Hv", dst); err != nil {
			return err
		}
	} else {
		if err := cmp.Or(m.difference(dst, v, m.spacing), m.difference(m.coarse, v, 2*m.spacing)); err != nil {
			return err
		}
		m.largestError = max(m.largestError, floats.Distance(dst, m.coarse, 2))
	}
	size := floats.Norm(dst, 2)
	if size != 0 && !check.IsNormal(size) {
		return check.Errorf(check.ErrOutOfRange, "‖Hv‖ is %v for a unit vector v", size)
	}
	m.largestProduct = max(m.largestProduct, size)
	return nil
}

func (m *multiplier) call(f func(dst, argument []float64), name string, dst []float64) error {
	clear(dst)
	f(dst, m.argument)
	return check.Data(name, dst)
}

func (m *multiplier) difference(dst, v []float64, spacing float64) error {
	gradientAt := func(dst []float64, offset float64) error {
		var drift float64
		for i, w := range m.weights {
			m.argument[i] = w + offset*v[i]
			lost := (m.argument[i]-w)/offset - v[i]
			drift += lost * lost
		}
		if !check.IsFinite(drift) {
			return check.Errorf(check.ErrOutOfRange, "the weights overflow when moved by twice the spacing %v", m.spacing)
		}
		m.largestDrift = max(m.largestDrift, math.Sqrt(drift))
		return m.call(m.grad, "grad", dst)
	}
	if err := cmp.Or(gradientAt(dst, spacing), gradientAt(m.behind, -spacing)); err != nil {
		return err
	}
	// Differences that vanish in the gradient's last place agree, on a wrong 0.
	lastPlace := max(0x1p-53*floats.Norm(dst, 2), math.SmallestNonzeroFloat64)
	m.largestError = max(m.largestError, lastPlace/spacing)
	for i := range dst {
		dst[i] = (dst[i] - m.behind[i]) / spacing / 2
	}
	if check.Data("Hv", dst) != nil {
		return check.Errorf(check.ErrOutOfRange, "the differences of grad overflow at the spacing %v", m.spacing)
	}
	return nil
}

// normalise scales v to length 1, unless it is 0, and returns its former length.
func normalise(v []float64) float64 {
	length := floats.Norm(v, 2)
	if length > 0 {
		for i := range v {
			v[i] /= length // the reciprocal can overflow
		}
	}
	return length
}
