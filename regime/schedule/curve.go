package schedule

import (
	"math"

	"github.com/gradregime/gradregime/estimator"
)

// A Curve is the predicted loss of a run, in two parts. Each slice is indexed by
// the number of updates taken, from 0 to the length of the run.
//
// The parts are much less sure than their sum. For what a cooldown would gain, with
// an interval, use [Law.Compare].
type Curve struct {
	Trend []estimator.Float `json:"trend"` // the loss without noise; it may be +Inf at the very start
	Noise []float64         `json:"noise"` // what noise adds to it, and a cooldown would recover

	// Margin is the half-width of the 95% interval of the log loss, so 0.01 is about
	// 1%. It is +Inf before the clock reaches [Law.Start].
	Margin []estimator.Float `json:"margin"`
}

// At returns the loss after that many updates. The interval allows for the
// parameters, for the law's own error, and for the scatter of logged losses, once
// averaged as in the fit. Outside the run it is from 0 to +Inf.
func (c Curve) At(step int) estimator.Interval {
	if step < 0 || step >= min(len(c.Trend), len(c.Noise), len(c.Margin)) {
		return interval(math.Inf(1), math.Inf(1))
	}
	return interval(float64(c.Trend[step])+c.Noise[step], float64(c.Margin[step]))
}

func interval(loss, margin float64) estimator.Interval {
	if math.IsInf(margin, 1) {
		return estimator.Interval{Estimate: loss, High: margin}
	}
	return estimator.Interval{Estimate: loss, Low: loss * math.Exp(-margin), High: loss * math.Exp(margin)}
}
