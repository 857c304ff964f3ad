package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
)

// A Curve is the predicted loss of a run, in two parts. Each slice is indexed by
// the number of updates taken, from 0 to the length of the run.
type Curve struct {
	Trend []float64 `json:"trend"` // the loss without noise; it may be +Inf at the very start
	Noise []float64 `json:"noise"` // what noise adds to it, and a cooldown would recover

	// Margin is the half-width of the 95% interval of the log loss, so 0.01 is about
	// 1%. It is +Inf before the clock reaches [Law.Start].
	Margin []float64 `json:"margin"`
}

// At returns the loss after that many updates. The interval allows for the
// parameters, for the law's own error, and for the scatter of logged losses, once
// averaged over a 200th of a run. Outside the run it is from 0 to +Inf.
func (c Curve) At(step int) estimator.Interval {
	if step < 0 || step >= len(c.Trend) {
		return interval(math.Inf(1), math.Inf(1))
	}
	return interval(c.Trend[step]+c.Noise[step], c.Margin[step])
}

// MarshalJSON writes +Inf as null.
func (c Curve) MarshalJSON() ([]byte, error) { return encode.MarshalJSON(c) }

// UnmarshalJSON reads null as +Inf.
func (c *Curve) UnmarshalJSON(data []byte) error { return encode.UnmarshalJSON(data, c) }

func interval(loss, margin float64) estimator.Interval {
	if math.IsInf(margin, 1) {
		return estimator.Interval{Estimate: loss, High: margin}
	}
	return estimator.Interval{Estimate: loss, Low: loss * math.Exp(-margin), High: loss * math.Exp(margin)}
}

// Predict returns the loss curve of a run with the given rate at each update, in
// the units of the fitted runs. Time and memory are linear in the updates.
//
// The error is an [ErrUndetermined] if a rate is more than 5% above l.Peak, if the
// run is more than 10 times as long as l.Updates, or if it ends before l.Start.
func (l Law) Predict(rates []float64) (Curve, error) {
	if err := cmp.Or(l.validate(), l.checkSchedule(rates)); err != nil {
		return Curve{}, err
	}
	n := len(rates) + 1
	curve := Curve{Trend: make([]float64, n), Noise: make([]float64, n), Margin: make([]float64, n)}
	modes := gammaSpread(l.Lag, l.Tail)
	var now state
	for t := range n {
		now.advance(rates[now.updates:t], l.Peak)
		p := l.at(&now, &modes)
		curve.Trend[t], curve.Noise[t], curve.Margin[t] = p.trend, p.noise, l.margin(&now, p)
	}
	if err := l.checkStarted(&now); err != nil {
		return Curve{}, err
	}
	return curve, nil
}

// How far past its logs a law may be taken.
const (
	maxRate   = 1.05 // sparse logs can miss the very peak
	maxLength = 10
)

func (l *Law) checkSchedule(rates []float64) error {
	if err := checkRates(rates); err != nil {
		return err
	}
	if highest := slices.Max(rates); highest > maxRate*l.Peak {
		return check.Errorf(ErrUndetermined, "the rate %.3g is above the fitted peak of %.3g, and may diverge; add a run that reaches it",
			highest, l.Peak)
	}
	if enough := (len(rates) + maxLength - 1) / maxLength; l.Updates < enough {
		return check.Errorf(ErrUndetermined, "%d updates are over %d times the longest log, of %d; add a run of at least %d",
			len(rates), maxLength, l.Updates, enough)
	}
	return nil
}

func (l *Law) checkStarted(end *state) error {
	if end.clock >= l.Start {
		return nil
	}
	return check.Errorf(ErrUndetermined, "the run gets as far as %.0f updates at the peak, and the law holds from %.0f; fit runs as short as this one",
		end.clock, l.Start)
}
