package schedule

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
)

// A Law gives the loss of one model after t updates of any schedule:
//
//	ρₖ    = (rateₖ/Peak)^0.8                the effective rate of update k; ρ₀ = 0
//	sₜ    = Σ ρₖ                            the run's clock, over k = 1 to t
//	trend = f∞ + A·((sₜ + s₀)/Updates)^−α
//	noise = B·Σ (ρₖ − ρₖ₋₁)·(1 − (1 + (sₜ − sₖ₋₁)/τ)^−γ)
//	loss  = trend + noise
//
// As on the chapter's quadratic, noise holds the loss up in proportion to the
// rate, and a mode of curvature λ follows a change of rate as 1 − e^(−λs). The
// last factor is the average of that over a Gamma spread of curvatures. The
// power 0.8 is empirical: the quadratic's own is 1.
//
// [Fit] makes a Law. It is plain data, and survives JSON and gob.
type Law struct {
	Floor  float64 `json:"floor"`  // f∞, the loss that endless training tends to
	Gain   float64 `json:"gain"`   // A, about how far the trend is above it after Updates at the peak
	Power  float64 `json:"power"`  // α
	Offset float64 `json:"offset"` // s₀; the clock's unit is one update at the peak
	Noise  float64 `json:"noise"`  // B, the loss that noise adds at the peak rate
	Lag    float64 `json:"lag"`    // τ, on the clock
	Tail   float64 `json:"tail"`   // γ; the smaller it is, the more of the noise is slow to go

	Peak    float64 `json:"peak"`    // the largest rate in the logs
	Updates int     `json:"updates"` // the length of the longest log
	Start   float64 `json:"start"`   // the clock at the first loss that was fitted

	// Misfit is the relative spread of the logged losses about the law, in the run
	// that fits worst. It is a standard deviation that a few spikes do not move.
	Misfit float64 `json:"misfit"`

	// Loose says that the logs barely tell the trend from the noise, as when the
	// rate falls all along in every run. The intervals are then wider.
	Loose bool `json:"loose"`

	// Covariance is that of log f∞, log A, log α, s₀/Updates, log B, log τ and log γ.
	Covariance [parameters][parameters]float64 `json:"covariance"`
}

// The places of the parameters in a vector, on the scales of Law.Covariance.
const (
	floorAt = iota
	gainAt
	powerAt
	offsetAt
	noiseAt
	lagAt
	tailAt
	parameters
)

type vector = [parameters]float64

// A point is the law's account of one moment of a run.
type point struct {
	trend, noise float64
	slope        float64 // how fast the trend falls with the logarithm of the clock
	gradient     vector  // of the loss, by the parameters
}

func (p point) loss() float64 { return p.trend + p.noise }

// at evaluates the law, given its own gammaSpread.
func (l *Law) at(s *state, modes *spread) point {
	level, byLag, byTail := modes.average(&s.levels)
	noise := l.Noise * level
	age := (s.clock + l.Offset) / float64(l.Updates)
	if age <= 0 {
		return point{trend: math.Inf(1), noise: noise}
	}
	logAge := math.Log(age)
	above := l.Gain * math.Exp(-l.Power*logAge)
	slope := l.Power * above
	return point{trend: l.Floor + above, noise: noise, slope: slope, gradient: vector{
		floorAt:  l.Floor,
		gainAt:   above,
		powerAt:  -slope * logAge,
		offsetAt: -slope / age,
		noiseAt:  noise,
		lagAt:    l.Noise * byLag,
		tailAt:   l.Noise * byTail,
	}}
}

// validate catches a Law that did not come from Fit, or was damaged in storage.
func (l *Law) validate() error {
	err := cmp.Or(check.Positive("Peak", l.Peak), check.AtLeast("Updates", l.Updates, 1),
		check.NonNegative("Floor", l.Floor), check.Positive("Gain", l.Gain), check.Positive("Power", l.Power),
		check.Finite("Offset", l.Offset), check.NonNegative("Noise", l.Noise), check.Positive("Lag", l.Lag),
		check.Positive("Tail", l.Tail), check.Positive("Start", l.Start),
		check.Positive("Start + Offset", l.Start+l.Offset), check.NonNegative("Misfit", l.Misfit))
	for i := range l.Covariance {
		err = cmp.Or(err, check.Data("a row of Covariance", l.Covariance[i][:]),
			check.NonNegative("a variance in Covariance", l.Covariance[i][i]))
	}
	if err != nil {
		return fmt.Errorf("the law is not one from Fit: %w", err)
	}
	return nil
}

// String gives f∞, α and B in words, and says how well the law fits. Their 95%
// intervals are much wider than those of a prediction, in which their errors largely
// cancel. It leaves out τ and γ, which other logs of the same model can move too far
// for any interval.
func (l Law) String() string {
	if err := l.validate(); err != nil {
		return err.Error()
	}
	within := func(value float64, place int) encode.Interval {
		return encode.Interval(interval(value, l.parameterMargin(place)))
	}
	lines := []string{
		fmt.Sprintf("The trend falls towards %v, as the run's progress to a power of minus %v.", within(l.Floor, floorAt), within(l.Power, powerAt)),
		fmt.Sprintf("At the peak rate of %.3g, noise adds %v to the loss.", l.Peak, within(l.Noise, noiseAt)),
		fmt.Sprintf("The law fits logs of up to %d updates to %.2g%%, leaving out the time of the first %.0f.",
			l.Updates, 100*l.Misfit, l.Start),
	}
	if l.Loose {
		lines = append(lines, "The logs barely tell the trend from the noise, so the intervals are wide; "+runCooldown+".")
	}
	return strings.Join(lines, "\n")
}

const runCooldown = "add a run that holds the peak rate and then cools down to 0, as from a checkpoint of a constant run"
