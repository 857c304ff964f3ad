package estimator

import (
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/sweep/jackknife"
)

// jackknifeRatio returns m with the margins of a sample's own rows, at Student's
// quantile t. If all of the population is drawn, ḡ is the gradient itself.
func jackknifeRatio(j *jackknife.Jackknife, m Moments, t, drawn float64) (ratio, error) {
	r := ratio{variance: m.ExampleVariance, signal: m.Signal, varianceMargins: skewedMargins(j.VarianceMargin(t))}
	if drawn == 1 {
		return r, nil
	}
	err := r.setSignalMargins(j, t, 1)
	return r, err
}

// setSignalMargins sets the margins of G, where the share φ of the population is
// still undrawn, and their correlation with those of V.
func (r *ratio) setSignalMargins(j *jackknife.Jackknife, t, φ float64) error {
	below, above := j.SignalMargins(t, φ)
	if !check.IsFinite(above) {
		return check.Errorf(ErrOutOfRange, "the margin of signal %v, with variance %v", r.signal, r.variance)
	}
	r.signalMargins, r.correlation = margins{below, above}, j.Correlation()
	return nil
}
