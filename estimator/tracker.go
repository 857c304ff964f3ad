package estimator

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

const (
	// The pooled interval is calibrated from this many steps, and this many in effect.
	minSteps          = 10
	minEffectiveSteps = 5
)

// A Tracker pools the moments of many training steps, in O(1) time and memory.
// It resolves a signal that no single step can, and needs no rows, so it also
// serves [Accumulator] and [FromNorms].
//
// Step t has the weight wₜ ∝ decay^age. V and G are averaged separately and
// divided last; averaging each step's ratio, or flooring G, is badly biased.
//
// The result describes that window of steps, not the latest one: under drift
// it lags, by about 1/(1 − decay) steps.
//
// The zero Tracker is empty and has a decay of 1. A copy is an independent tracker.
type Tracker struct{ state trackerState }

// trackerState is also the payload of a checkpoint. It holds roots where
// squares would be natural, so that it has the range of the moments themselves.
type trackerState struct {
	Forgetting  float64 // 1 − decay
	Steps, Rows int64
	Weight      float64 // Σ decay^age
	Crowding    float64 // Σwₜ², one over the effective number of steps
	Variance    series
	Signal      series
	Correlation float64
	VarianceRSS float64 // √Σ(wₜVₜ)²
}

// A series is a weighted mean and standard deviation.
type series struct{ Mean, SD float64 }

// add gives x a share of the weight. The new SD is the hypotenuse of an old and
// a fresh part, and add returns each of them divided by it.
func (s *series) add(x, share float64) (old, fresh float64) {
	gap := x - s.Mean
	old, fresh = math.Sqrt(1-share)*s.SD, math.Sqrt(share*(1-share))*gap
	s.Mean, s.SD = s.Mean+share*gap, math.Hypot(old, fresh)
	if s.SD == 0 {
		return 0, 0
	}
	return old / s.SD, fresh / s.SD
}

// NewTracker returns an empty tracker with 0 < decay ≤ 1. A decay of 1 weighs
// all steps alike; 0.99 suits most training runs.
func NewTracker(decay float64) (*Tracker, error) {
	if !(decay > 0 && decay <= 1) {
		return nil, check.Invalidf("decay is %v, must be in (0, 1]", decay)
	}
	return &Tracker{trackerState{Forgetting: 1 - decay}}, nil
}

// Add pools one step. It allocates nothing, and on error changes nothing, so a
// step that overflowed can just be skipped.
func (t *Tracker) Add(m Moments) error {
	if err := m.validate(); err != nil {
		return err
	}
	s := t.state
	s.Steps++
	s.Rows += int64(m.Rows)
	s.Weight = (1-s.Forgetting)*s.Weight + 1
	share := 1 / s.Weight
	s.Crowding = (1-share)*(1-share)*s.Crowding + share*share
	s.VarianceRSS = math.Hypot((1-share)*s.VarianceRSS, share*m.ExampleVariance)
	oldV, freshV := s.Variance.add(m.ExampleVariance, share)
	oldG, freshG := s.Signal.add(m.Signal, share)
	s.Correlation = max(-1, min(1, oldV*oldG*s.Correlation+freshV*freshG))
	if !s.possible() {
		return check.Errorf(ErrOutOfRange, "pooling %+v with the earlier steps", m)
	}
	t.state = s
	return nil
}

// possible reports whether s is within the ranges that Add keeps.
func (s trackerState) possible() bool {
	within := func(x, least, most float64) bool { return least <= x && x <= most }
	if s.Steps == 0 {
		return within(s.Forgetting, 0, 1) && s == trackerState{Forgetting: s.Forgetting}
	}
	const most = math.MaxFloat64
	return s.Steps > 0 && s.Rows/2 >= s.Steps && s.Rows <= math.MaxInt &&
		within(s.Forgetting, 0, 1) && within(s.Weight, 1, float64(s.Steps)) &&
		within(s.Crowding, 0.5/s.Weight, 1) && within(s.Correlation, -1, 1) &&
		within(s.Variance.Mean, 0, most) && within(s.Variance.SD, 0, most) && within(s.VarianceRSS, 0, most) &&
		within(s.Signal.Mean, -most, most) && within(s.Signal.SD, 0, most)
}

// Noise returns the pooled moments, whose Rows counts the rows of all steps,
// and a 95% interval for their ratio.
//
// The interval is Fieller's, with margins from the spread of V and G between
// steps and m − 1 degrees of freedom, where m = 1/Σwₜ²; docs/methods.md has the
// formulas. With fewer than 10 steps, m < 5, or no spread, its bounds are 0 and
// +Inf and a warning says why. The tail is never checked.
//
// An empty tracker gives [ErrTooFewRows].
func (t *Tracker) Noise() (Noise, error) {
	s := t.state
	noise, err := unbounded(Moments{Rows: int(s.Rows), ExampleVariance: s.Variance.Mean, Signal: s.Signal.Mean})
	if err != nil {
		return Noise{}, err
	}
	noise.Steps = int(s.Steps)
	switch m := 1 / s.Crowding; {
	case s.Steps < minSteps || m < minEffectiveSteps:
		noise.Warnings = []Warning{WarnTooFewSteps}
	case s.Variance.Mean == 0:
		noise.Warnings = []Warning{WarnIdenticalRows}
	case s.Signal.SD == 0:
		noise.Warnings = []Warning{WarnIdenticalSteps}
	default:
		noise.NoiseScale.Low, noise.NoiseScale.High = s.ratio(m).bounds()
		// Even steps all alike count for only m, so a short window gets a lower bar.
		carrying := s.Variance.Mean / s.VarianceRSS
		noise.warnIf(carrying*carrying < min(minRowsCarryingVariance, m/2), WarnFewStepsDominate)
	}
	noise.Warnings = append(noise.Warnings, WarnTailNotChecked)
	return noise, nil
}

// ratio returns the margins for m effective steps. V and G are both skewed to
// the right, so their upper margins are widened.
func (s trackerState) ratio(m float64) ratio {
	t := critical(m - 1)
	reach, widening := t/math.Sqrt(m-1), 1+t/math.Sqrt(m)
	unit := max(s.Variance.Mean, math.Abs(s.Signal.Mean), s.Signal.SD)
	x, h := reach*(s.Variance.SD/s.Variance.Mean), reach*(s.Signal.SD/unit)
	return ratio{
		variance:        s.Variance.Mean / unit,
		signal:          s.Signal.Mean / unit,
		varianceMargins: margins{below: -math.Expm1(-x), above: math.Expm1(widening * x)},
		signalMargins:   margins{below: h, above: widening * h},
		correlation:     s.Correlation,
	}
}
