package momentum

import (
	"cmp"
	"fmt"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/wide"
)

// StationaryVariance returns the variance at which a noisy mode's w settles,
// wherever it starts:
//
//	ασ² / (λ(2 − αλ))                           plain descent
//	ασ²(1 + β) / ((1 − β)λ(2(1 + β) − αλ))      heavy ball
//
//	        ασ²(1 + β + β(1 + 2β)αλ)
//	────────────────────────────────────────    Nesterov
//	(1 − β + βαλ)λ(2(1 + β) − (1 + 2β)αλ)
//
// An unstable mode, with or without noise, is an [ErrUnstable]. A variance
// outside float64's range is an ErrOutOfRange.
//
// # Derivation (Exercise 1)
//
// Plain descent is w₊ = (1 − αλ)w − αξ, with ξ independent of w. A variance S
// that the step leaves unchanged obeys
//
//	S = (1 − αλ)²S + α²σ²
//
// and as 1 − (1 − αλ)² = αλ(2 − αλ), this is the first formula. Equation 13.2
// gives the same level: with L = λ and E‖∇f‖² = λ²S, its descent term
// α(1 − λα/2)λ²S just pays for its noise term λα²σ²/2.
//
// Heavy ball is w₊ = Tw − βw₋ − αξ, with T = 1 + β − αλ. Let C be the covariance
// of successive iterates. Multiplying by w, and then squaring, gives in the mean
//
//	C = TS − βC
//	S = (T² + β²)S − 2TβC + α²σ²
//
// Removing C leaves S(1 − β)((1 + β)² − T²) = α²σ²(1 + β), and the difference
// of squares is αλ(2(1 + β) − αλ). Nesterov's formula comes the same way, with
// the coefficients of its [Method.Roots] and the noise (1 + β)ξ − βξ₋.
func (m Method) StationaryVariance(mode Mode) (float64, error) {
	if err := cmp.Or(m.validate(), mode.validate()); err != nil {
		return 0, err
	}
	level, err := m.noiseLevel(mode.Curvature)
	if err != nil {
		return 0, err
	}
	return level.Mul(wide.Of(mode.EstimatorVariance)).Div(wide.Of(mode.Curvature)).Narrow("the stationary variance")
}

// NoiseFloor returns the limit of [Method.ExpectedLoss] over many steps:
//
//	Σ λS/2
//
// where S is each mode's [Method.StationaryVariance] (Exercise 1). A mode of
// small curvature adds about ασ²/(4(1 − β)), so halving the step and doubling the
// batch lower its share alike.
//
// It needs at least one mode. Any unstable mode, and so also one of zero
// curvature, is an [ErrUnstable]. A floor outside float64's range is an
// ErrOutOfRange.
func (m Method) NoiseFloor(modes []Mode) (float64, error) {
	if err := cmp.Or(m.validate(), validateModes(modes)); err != nil {
		return 0, err
	}
	var sum wide.Float
	for i, mode := range modes {
		level, err := m.noiseLevel(mode.Curvature)
		if err != nil {
			return 0, fmt.Errorf("%w, in modes[%d]", err, i)
		}
		sum = sum.Add(level.Mul(wide.Of(mode.EstimatorVariance)))
	}
	return sum.Mul(half).Narrow("the noise floor")
}

// An Amplification is a method's stationary variance over that of plain descent,
// for two choices of plain descent's step. A ratio is 0 where plain descent
// diverges at that step.
type Amplification struct {
	// EqualStep compares with plain descent at the step α. It is near 1/(1 − β)
	// for small curvatures, along which momentum also moves that much faster.
	EqualStep float64 `json:"equal_step"`

	// EqualEffectiveStep compares with plain descent at the step α/(1 − β),
	// which matches that speed. It is near 1 for small curvatures.
	EqualEffectiveStep float64 `json:"equal_effective_step"`
}

// Amplification returns how much momentum multiplies the
// [Method.StationaryVariance] of a mode of the given curvature (Exercise 1). The
// size of the noise cancels. For heavy ball:
//
//	EqualStep          = (1 + β)(2 − αλ) / ((1 − β)(2(1 + β) − αλ))
//	EqualEffectiveStep = (1 + β)(2 − αλ/(1 − β)) / (2(1 + β) − αλ)
//
// A curvature at which m itself is unstable is an [ErrUnstable].
func (m Method) Amplification(curvature float64) (Amplification, error) {
	if err := m.validateOn(curvature); err != nil {
		return Amplification{}, err
	}
	level, err := m.noiseLevel(curvature)
	if err != nil {
		return Amplification{}, err
	}
	overPlain := func(step wide.Float) float64 {
		margin := two.Sub(step.Mul(wide.Of(curvature)))
		if !margin.IsPositive() {
			return 0
		}
		return level.Mul(margin).Div(step).Round()
	}
	step := wide.Of(m.Step)
	return Amplification{
		EqualStep:          overPlain(step),
		EqualEffectiveStep: overPlain(step.Div(one.Sub(wide.Of(m.Beta)))),
	}, nil
}

// noiseLevel returns λS/σ², where S is the stationary variance.
func (m Method) noiseLevel(curvature float64) (wide.Float, error) {
	u := m.on(curvature)
	if !u.Stable() {
		return wide.Float{}, check.Errorf(ErrUnstable, "curvature %v has no stationary state under %+v", curvature, m)
	}
	forcing, friction := one.Add(u.Beta), one.Sub(u.Beta)
	if m.Nesterov {
		lookAhead := u.Beta.Mul(u.Rate)
		forcing = forcing.Add(lookAhead.Mul(u.Gain.Add(u.Beta)))
		friction = friction.Add(lookAhead)
	}
	return wide.Of(m.Step).Mul(forcing).Div(friction.Mul(u.Margin())), nil
}
