package regime

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/wide"
)

// A Quadratic is the loss f(w) = λw²/2 of one weight, seen through gradients
// λw + ξ whose noise ξ has mean 0. It is the chapter's model problem.
type Quadratic struct {
	Curvature         float64 // λ: positive and finite
	Start             float64 // w before the step: finite
	EstimatorVariance float64 // σ² of ξ: finite and not negative
}

// An Expectation is the expected loss after a step, with its two parts.
type Expectation struct {
	Loss          float64 `json:"loss"`          // Deterministic + NoisePenalty
	Deterministic float64 `json:"deterministic"` // the loss after the same step without noise
	NoisePenalty  float64 `json:"noise_penalty"` // what noise adds, wherever the step starts
}

// NextLoss returns the exact expected loss after one step of size α:
//
//	E f(w⁺) = λ(1 − αλ)²w²/2 + λα²σ²/2
//
// since w⁺ = (1 − αλ)w − αξ and the cross term has mean 0. It is Equation 13.2
// as an equality, with L = λ and ‖∇f‖ = λ|w|, whatever the law of the noise.
//
// The step must be finite and not negative; 0 gives the present loss. Infinite
// variance is an [estimator.ErrInfiniteVariance], and a part that float64
// cannot hold an [estimator.ErrOutOfRange].
func (q Quadratic) NextLoss(step float64) (Expectation, error) {
	if err := cmp.Or(
		check.Positive("Quadratic.Curvature", q.Curvature),
		check.Finite("Quadratic.Start", q.Start),
		check.Variance("Quadratic.EstimatorVariance", q.EstimatorVariance),
		check.NonNegative("step", step),
	); err != nil {
		return Expectation{}, err
	}
	if wide.Needed(q.Curvature, q.Start, q.EstimatorVariance, step) {
		return q.wideNextLoss(step)
	}
	mean := math.FMA(-step, q.Curvature, 1) * q.Start
	deterministic := q.Curvature * mean * mean / 2
	penalty := q.Curvature * step * step * q.EstimatorVariance / 2
	return Expectation{deterministic + penalty, deterministic, penalty}, nil
}
