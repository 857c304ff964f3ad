package estimator

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// A Tracker pools the moments of many training steps with a fixed decay, in O(1)
// time and memory.
//
// Step t has the weight wₜ ∝ decay^age. V and G are averaged separately and
// divided last; averaging each step's ratio, or flooring G, is badly biased.
//
// The zero Tracker is empty and has a decay of 1. A copy is an independent tracker.
//
// Deprecated: Use a [Monitor], which has the same Add and Noise. A Tracker lags a
// changing run by about 1/(1 − decay) steps, and takes many times that long to
// forget a spike, so on real runs its interval often misses the present noise scale.
type Tracker struct{ state trackerState }

// trackerState is also the payload of a checkpoint. It holds roots where
// squares would be natural, so that it has the range of the moments themselves.
type trackerState struct {
	OneMinusDecay  float64
	Steps, Rows    int64
	Weight         float64 // Σ decay^age
	SquaredWeights float64 // Σwₜ², one over the effective number of steps
	Variance       series
	Signal         series
	Correlation    float64
	VarianceNorm   float64 // √Σ(wₜVₜ)²

	MaxPrecondition                 float64 // the largest of the steps', each times decay^age
	VarianceShortfall, SignalExcess float64 // weighted means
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
// all steps alike, and 0.99 about the last 200.
//
// Deprecated: Use the zero [Monitor].
func NewTracker(decay float64) (*Tracker, error) {
	if !(decay > 0 && decay <= 1) {
		return nil, check.Invalidf("decay is %v, must be in (0, 1]", decay)
	}
	return &Tracker{trackerState{OneMinusDecay: 1 - decay}}, nil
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
	s.Weight = (1-s.OneMinusDecay)*s.Weight + 1
	share := 1 / s.Weight
	s.SquaredWeights = (1-share)*(1-share)*s.SquaredWeights + share*share
	s.VarianceNorm = math.Hypot((1-share)*s.VarianceNorm, share*m.ExampleVariance)
	oldV, freshV := s.Variance.add(m.ExampleVariance, share)
	oldG, freshG := s.Signal.add(m.Signal, share)
	s.Correlation = max(-1, min(1, oldV*oldG*s.Correlation+freshV*freshG))
	if faded := (1 - s.OneMinusDecay) * s.MaxPrecondition; faded > 0 {
		m.MaxPrecondition = joinPrecondition(m.MaxPrecondition, faded)
	}
	s.MaxPrecondition = m.MaxPrecondition
	s.VarianceShortfall += share * (m.VarianceShortfall - s.VarianceShortfall)
	s.SignalExcess += share * (m.SignalExcess - s.SignalExcess)
	if !s.possible() {
		return check.Errorf(ErrOutOfRange, "pooling %+v with the earlier steps", m)
	}
	t.state = s
	return nil
}

// possible reports whether s is within the ranges that Add keeps.
func (s trackerState) possible() bool {
	if s.Steps == 0 {
		return within(s.OneMinusDecay, 0, 1) && s == trackerState{OneMinusDecay: s.OneMinusDecay}
	}
	const most = math.MaxFloat64
	return s.Steps > 0 && s.Rows/2 >= s.Steps && s.Rows <= math.MaxInt &&
		within(s.OneMinusDecay, 0, 1) && within(s.Weight, 1, float64(s.Steps)) &&
		within(s.SquaredWeights, 0.5/s.Weight, 1) && within(s.Correlation, -1, 1) &&
		within(s.Variance.Mean, 0, most) && within(s.Variance.SD, 0, most) && within(s.VarianceNorm, 0, most) &&
		within(s.Signal.Mean, -most, most) && within(s.Signal.SD, 0, most) && within(s.MaxPrecondition, -most, most) &&
		within(s.VarianceShortfall, 0, most) && within(s.SignalExcess, 0, most)
}

// Noise returns the pooled moments, whose Rows counts the rows of all steps,
// and a 95% interval for their ratio.
//
// The interval is Fieller's, with margins from the spread of V and G between
// steps and m − 1 degrees of freedom, where m = 1/Σwₜ². With fewer than 10 steps,
// m < 5, or no spread, its bounds are 0 and +Inf and a warning says why. The
// tail is never checked.
//
// Each step's MaxPrecondition fades by the decay. An empty tracker gives [ErrTooFewRows].
func (t *Tracker) Noise() (Noise, error) {
	s := t.state
	return pool{
		mean: Moments{
			Rows: int(s.Rows), ExampleVariance: s.Variance.Mean, Signal: s.Signal.Mean,
			MaxPrecondition: s.MaxPrecondition, VarianceShortfall: s.VarianceShortfall, SignalExcess: s.SignalExcess,
		},
		steps: int(s.Steps), effectiveSteps: 1 / s.SquaredWeights,
		varianceSD: s.Variance.SD, signalSD: s.Signal.SD, correlation: s.Correlation,
		stepsCarryingVariance: (s.Variance.Mean / s.VarianceNorm) * (s.Variance.Mean / s.VarianceNorm),
	}.noise()
}
