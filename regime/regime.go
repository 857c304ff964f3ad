package regime

import (
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
)

// A Regime says whether the gradient or its noise rules a step.
type Regime int

const (
	// Undecided means that the data cannot tell. Only [Diagnose] gives it.
	Undecided Regime = iota

	// GradientDominated means χ < 1: the safe step is more than half of what
	// it would be without noise.
	GradientDominated

	// NoiseDominated means χ ≥ 1. It is the usual state of a healthy run
	// after its first steps, and no fault in itself.
	NoiseDominated
)

var regimeNames = encode.Names[Regime]{
	Undecided:         "undecided",
	GradientDominated: "gradient-dominated",
	NoiseDominated:    "noise-dominated",
}

// String returns "undecided", "gradient-dominated" or "noise-dominated".
func (r Regime) String() string { return regimeNames.String(r) }

// MarshalText writes the same word as String.
func (r Regime) MarshalText() ([]byte, error) { return regimeNames.Marshal(r) }

// UnmarshalText reverses MarshalText.
func (r *Regime) UnmarshalText(text []byte) error { return regimeNames.Unmarshal(text, r) }

// Classify returns the regime of a known χ (Equation 13.3): [GradientDominated]
// below 1, and [NoiseDominated] from 1 to +Inf. A negative χ or NaN is an error.
//
// For a χ that was measured, use [Diagnose], which heeds its uncertainty.
func Classify(noiseToSignal float64) (Regime, error) {
	if err := checkRatio("noiseToSignal", noiseToSignal); err != nil {
		return Undecided, err
	}
	if noiseToSignal < 1 {
		return GradientDominated, nil
	}
	return NoiseDominated, nil
}

// checkRatio requires 0 ≤ x ≤ +Inf.
func checkRatio(name string, x float64) error {
	if x >= 0 {
		return nil
	}
	return check.Invalidf("%s is %v, must be from 0 to +Inf", name, x)
}
