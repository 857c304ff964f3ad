package schedule

import (
	"cmp"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
)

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
	curve := Curve{Trend: make([]estimator.Float, n), Noise: make([]float64, n), Margin: make([]estimator.Float, n)}
	modes := gammaSpread(l.Lag, l.Tail)
	var now state
	for t := range n {
		now.advance(rates[now.updates:t], l.Peak)
		p := l.at(&now, &modes)
		curve.Trend[t], curve.Noise[t], curve.Margin[t] = estimator.Float(p.trend), p.noise, estimator.Float(l.margin(&now, p))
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
