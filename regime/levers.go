package regime

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/wide"
)

// SmallestBatch returns the least b for which step lies below the safe step of
// s.Batched(b). By Equation 13.3 that is the first integer with
//
//	b > χ·Lα/(2 − Lα)
//
// or the next one, if that batch's safe step, as rounded, is not above step.
//
// It counts draws of the estimator of s, and so examples if s holds one
// example's variance. The horizon is one step and the budget is per step: what
// the batch costs is left to [State.Compare].
//
// The result is +Inf when no batch will do: for a zero gradient, and for
// Lα ≥ 2, where curvature is at fault and only a smaller step can help. The
// step must be positive and finite.
func (s State) SmallestBatch(step float64) (float64, error) {
	if err := cmp.Or(s.check(), check.Positive("step", step)); err != nil {
		return 0, err
	}
	// χ·Lα/(2 − Lα), with the digits that finding its integer part takes
	reach := wide.Product(s.Smoothness, step)
	if s.GradNorm == 0 || !reach.Less(wide.Of(2)) {
		return math.Inf(1), nil
	}
	breakEven := s.wideChi().Mul(reach).Div(wide.Of(2).Sub(reach))
	if math.IsInf(breakEven.Round(), 1) {
		return breakEven.Narrow("the smallest batch")
	}
	batch := math.Floor(breakEven.Round()) + 1
	// SafeStep rounds, and a step that equals its result is not below it.
	s.EstimatorVariance /= batch
	if safe, err := s.SafeStep(); err == nil && step >= safe && check.IsNormal(s.EstimatorVariance) {
		batch++
	}
	return batch, nil
}

// Scaling says what a change of batch size from b₀ to b buys, at noise scale B.
// It holds for one step, taken at the best step size. It extends to a stretch
// of training only as far as B stays the same.
type Scaling struct {
	// Steps is 1 + B/b: the steps needed at b for each one that exact
	// gradients would need. It is the price when the budget is in steps.
	Steps float64 `json:"steps"`

	// Examples is 1 + b/B: the examples needed at b for each one that is
	// needed as b → 0. It is the price when the budget is in examples.
	Examples float64 `json:"examples"`

	// StepMultiplier is (1 + B/b₀)/(1 + B/b): the factor by which the best and
	// the safe step grow. It is AdaScale's gain, and is near the b/b₀ of
	// linear scaling only while both batches are far below B.
	StepMultiplier float64 `json:"step_multiplier"`

	// LinearLimit is B + 2b₀: the batch at which linear scaling fails. There
	// the best step for b₀, multiplied by b/b₀, is twice the step earned, and
	// so has reached the safe step.
	LinearLimit float64 `json:"linear_limit"`
}

// MarshalJSON writes +Inf as null.
func (s Scaling) MarshalJSON() ([]byte, error) { return encode.MarshalJSON(s) }

// UnmarshalJSON reads null as +Inf.
func (s *Scaling) UnmarshalJSON(data []byte) error { return encode.UnmarshalJSON(data, s) }

// ScaleBatch returns the [Scaling] of going from one batch size to another,
// each at least 1. At its best step Equation 13.2 promises a decrease of
//
//	‖∇f‖² / (2L(1 + B/b))
//
// from which every field follows; the trade of steps against examples is that
// of McCandlish et al. (2018).
//
// The noise scale B is χ at a batch of one. It may be 0, which makes Examples
// +Inf, or +Inf, which makes Steps and LinearLimit +Inf. Each field is monotone
// in B, so calls at the two ends of a measured interval give its range.
func ScaleBatch(noiseScale float64, from, to int) (Scaling, error) {
	if err := cmp.Or(checkRatio("noiseScale", noiseScale), check.AtLeast("from", from, 1), check.AtLeast("to", to, 1)); err != nil {
		return Scaling{}, err
	}
	before, after := float64(from), float64(to)
	if math.IsInf(noiseScale, 1) {
		return Scaling{Steps: noiseScale, Examples: 1, StepMultiplier: after / before, LinearLimit: noiseScale}, nil
	}
	scaling := Scaling{Steps: 1 + noiseScale/after, Examples: 1 + after/math.Abs(noiseScale), LinearLimit: noiseScale + 2*before}
	scaling.StepMultiplier = (1 + noiseScale/before) / scaling.Steps
	if noiseScale > 0 && math.IsInf(scaling.Examples, 1) {
		return Scaling{}, check.Errorf(check.ErrOutOfRange, "1 + to/noiseScale is 1 + %d/%v", to, noiseScale)
	}
	return scaling, nil
}
