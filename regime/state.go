package regime

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/wide"
)

// A State is what the descent bound knows of a run just before a step
// w ← w − αg. It assumes the contract of Equation 13.1: given the past,
//
//	E g = ∇f    and    E‖g − ∇f‖² ≤ σ²
//
// Every field must be finite and not negative. An infinite variance is an
// [estimator.ErrInfiniteVariance], and a result that float64 cannot hold an
// [estimator.ErrOutOfRange]. Squares that overflow on the way do no harm.
type State struct {
	// GradNorm is ‖∇f‖, the norm of the true gradient. That of a batch's
	// gradient is larger, and will not do: see [Diagnose].
	GradNorm float64

	// EstimatorVariance is σ² of the gradient that the step uses, after any
	// batch averaging, summed over coordinates.
	EstimatorVariance float64

	// Smoothness is L, a Lipschitz constant of ∇f. It must be positive, except
	// for NoiseToSignal and Batched, which do not use it.
	Smoothness float64
}

func (s State) checkNoise() error {
	return cmp.Or(
		check.NonNegative("State.GradNorm", s.GradNorm),
		check.Variance("State.EstimatorVariance", s.EstimatorVariance),
		check.NonNegative("State.Smoothness", s.Smoothness),
	)
}

func (s State) check() error {
	return cmp.Or(s.checkNoise(), check.Positive("State.Smoothness", s.Smoothness))
}

// NoiseToSignal returns the ratio that decides the regime (Equation 13.3):
//
//	χ = σ² / ‖∇f‖²
//
// A zero gradient with noise gives +Inf. Without noise χ is 0/0, an error.
func (s State) NoiseToSignal() (float64, error) {
	if err := s.checkNoise(); err != nil {
		return 0, err
	}
	switch chi := s.EstimatorVariance / s.GradNorm / s.GradNorm; {
	case chi > 0x1p-900 && check.IsFinite(chi): // so σ²/‖∇f‖ lost no digits to underflow
		return chi, nil
	case s.GradNorm > 0:
		return s.wideChi().Narrow("χ")
	case s.EstimatorVariance > 0:
		return math.Inf(1), nil
	}
	return 0, check.Invalidf("State.GradNorm and State.EstimatorVariance are both 0, so χ is undefined")
}

// SafeStep returns the threshold of Equation 13.3. For any positive step
// strictly below it, [State.DescentBound] lies under the present loss:
//
//	α = (2/L) / (1 + χ)
//
// This speaks of the expected loss one step ahead, and is not a learning rate
// to adopt. A smaller step tends to raise χ and so to lower the threshold
// again; a run held beneath it can stall where one above it goes on learning.
//
// A zero gradient gives 0, with or without noise.
func (s State) SafeStep() (float64, error) {
	if err := s.check(); err != nil {
		return 0, err
	}
	if s.GradNorm == 0 {
		return 0, nil
	}
	chi := s.EstimatorVariance / s.GradNorm / s.GradNorm
	if safe := 2 / s.Smoothness / (1 + chi); check.IsNormal(safe) {
		return safe, nil
	}
	return s.wideBestStep().MulFloat64(2).Narrow("the safe step")
}

// BestStep returns the step that minimises the bound of Equation 13.2, which
// is half of [State.SafeStep]:
//
//	α = (1/L) / (1 + χ)
//
// The bound then falls by α‖∇f‖²/2. The step is best over a horizon of one
// step, with the batch held fixed; over many steps a larger one often wins.
//
// A zero gradient gives 0.
func (s State) BestStep() (float64, error) {
	if err := s.check(); err != nil {
		return 0, err
	}
	if s.GradNorm == 0 {
		return 0, nil
	}
	chi := s.EstimatorVariance / s.GradNorm / s.GradNorm
	if best := 1 / s.Smoothness / (1 + chi); check.IsNormal(best) {
		return best, nil
	}
	return s.wideBestStep().Narrow("the best step")
}

// DescentBound returns an upper bound on the expected loss after one step of
// size α from a point whose loss is f. This is the chapter's Theorem 13.1,
// whose statement is Equation 13.2:
//
//	E f(w − αg) ≤ f − α(1 − Lα/2)‖∇f‖² + Lα²σ²/2
//
// It is an equality on a [Quadratic] of curvature L. The loss may be any finite
// number, and a loss of 0 gives the change alone. The step must be finite and
// not negative.
//
// # Proof
//
// Since ∇f is L-Lipschitz, f lies under a parabola of curvature L. For every g,
//
//	f(w − αg) ≤ f(w) − α⟨∇f, g⟩ + Lα²‖g‖²/2
//
// Now take expectations, given all that is known before the draw. By Equation
// 13.1, E g = ∇f, so E⟨∇f, g⟩ = ‖∇f‖². For the same reason the error g − ∇f has
// mean 0, and the cross term of ‖∇f + (g − ∇f)‖² vanishes:
//
//	E‖g‖² = ‖∇f‖² + E‖g − ∇f‖² ≤ ‖∇f‖² + σ²
//
// Putting both in, and gathering the terms in ‖∇f‖², gives the bound.
func (s State) DescentBound(loss, step float64) (float64, error) {
	if err := s.checkBound(loss, step); err != nil {
		return 0, err
	}
	if wide.Needed(s.GradNorm, s.EstimatorVariance, s.Smoothness, step) {
		return wide.Of(loss).Sub(s.decrease(step)).Narrow("the descent bound")
	}
	progress := step * math.FMA(-s.Smoothness, step/2, 1) * s.GradNorm * s.GradNorm
	penalty := s.Smoothness * step * step * s.EstimatorVariance / 2
	return loss - (progress - penalty), nil
}

func (s State) checkBound(loss, step float64) error {
	return cmp.Or(s.check(), check.Finite("loss", loss), check.NonNegative("step", step))
}

// BiasedDescentBound is [State.DescentBound] for an estimator whose mean μ is
// not ∇f, as after clipping or quantisation:
//
//	E f(w − αg) ≤ f − α⟨∇f, μ⟩ + Lα²(‖μ‖² + σ²)/2
//
// Here ‖μ‖ is meanNorm, finite and not negative; ⟨∇f, μ⟩ is cosine·‖∇f‖‖μ‖,
// with cosine in [−1, 1]; and σ² is the variance of the biased estimator about
// μ. It follows from L-smoothness as Equation 13.2 does, and is that equation
// when μ = ∇f. Once cosine ≤ 0 it promises descent for no step, however small.
func (s State) BiasedDescentBound(loss, step, meanNorm, cosine float64) (float64, error) {
	if err := cmp.Or(s.checkBound(loss, step), check.NonNegative("meanNorm", meanNorm)); err != nil {
		return 0, err
	}
	if !(math.Abs(cosine) <= 1) {
		return 0, check.Invalidf("cosine is %v, must be from -1 to 1", cosine)
	}
	// f − α·cosine·‖∇f‖‖μ‖ + Lα²(‖μ‖² + σ²)/2, with no overflow on the way
	progress := wide.Product(step, cosine, s.GradNorm, meanNorm)
	secondMoment := wide.Product(meanNorm, meanNorm).Add(wide.Of(s.EstimatorVariance))
	penalty := wide.Product(s.Smoothness, step, step, 0.5).Mul(secondMoment)
	return wide.Of(loss).Sub(progress.Sub(penalty)).Narrow("the descent bound")
}

// Batched returns the state in which a step averages b ≥ 1 independent draws
// of the estimator of s. By the chapter's batch law, only the variance changes:
//
//	σ² ← σ²/b
//
// The law fails for correlated draws, for draws without replacement, and for
// infinite variance, which is refused.
func (s State) Batched(b int) (State, error) {
	if err := cmp.Or(s.checkNoise(), check.AtLeast("b", b, 1)); err != nil {
		return State{}, err
	}
	variance, err := wide.Of(s.EstimatorVariance).Div(wide.Of(float64(b))).Narrow("σ²/b")
	if err != nil {
		return State{}, err
	}
	s.EstimatorVariance = variance
	return s, nil
}
