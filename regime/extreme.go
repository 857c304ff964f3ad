package regime

import (
	"cmp"

	"github.com/gradregime/gradregime/internal/wide"
)

// The closed forms are plain float64 arithmetic. What follows is for arguments
// so extreme that it could overflow or underflow on the way to a result that fits.

// wideChi returns σ²/‖∇f‖², for a gradient that is not zero.
func (s State) wideChi() wide.Float {
	return wide.Of(s.EstimatorVariance).Div(wide.Product(s.GradNorm, s.GradNorm))
}

// wideBestStep returns 1/(L(1 + χ)).
func (s State) wideBestStep() wide.Float {
	return wide.Of(1).Div(wide.Of(1).Add(s.wideChi()).MulFloat64(s.Smoothness))
}

// decrease returns α((2 − Lα)‖∇f‖² − Lασ²)/2, the fall that Equation 13.2 promises.
func (s State) decrease(step float64) wide.Float {
	reach := wide.Product(s.Smoothness, step)
	progress := wide.Of(2).Sub(reach).Mul(wide.Product(s.GradNorm, s.GradNorm))
	return progress.Sub(reach.MulFloat64(s.EstimatorVariance)).Mul(wide.Product(step, 0.5))
}

// wideNextLoss returns λ((1 − αλ)w)²/2, λα²σ²/2 and their sum.
func (q Quadratic) wideNextLoss(step float64) (Expectation, error) {
	mean := wide.Of(1).Sub(wide.Product(step, q.Curvature)).MulFloat64(q.Start)
	deterministic := wide.Product(q.Curvature, 0.5).Mul(mean.Square())
	penalty := wide.Product(q.Curvature, step, step, q.EstimatorVariance, 0.5)
	var first firstError
	return finish(&first, Expectation{
		Loss:          first.narrow(deterministic.Add(penalty), "the expected loss"),
		Deterministic: first.narrow(deterministic, "the deterministic part"),
		NoisePenalty:  first.narrow(penalty, "the noise penalty"),
	})
}

// A firstError lets the fields of a result be worked out in one literal, by
// holding the first error among them.
type firstError struct{ err error }

func (f *firstError) narrow(x wide.Float, name string) float64 { return f.keep(x.Narrow(name)) }

func (f *firstError) keep(x float64, err error) float64 {
	f.err = cmp.Or(f.err, err)
	return x
}

// finish returns result, or else the zero value and the first error.
func finish[T any](first *firstError, result T) (T, error) {
	if first.err != nil {
		var zero T
		return zero, first.err
	}
	return result, nil
}
