package estimator

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/sweep"
)

const (
	// The interval is calibrated from this many rows, or for unequal sizes
	// this many in effect.
	minIntervalRows  = 16
	minEffectiveRows = 8

	minRowsCarryingVariance = 10
	maxCorrelationScore     = 2.326 // the normal law's 0.99 quantile
)

// Estimate returns the moments of [Measure], a 95% interval for the noise scale
// B = V/‖∇f‖², and checks on the assumptions of Equation 13.1.
//
// The interval is Fieller's for a ratio, with jackknife margins that are
// widened where the signal is weak or the variance skewed; docs/methods.md has
// the formulas and docs/calibration.md the measured coverage. It is
// conservative, but cannot allow for rare large rows that the sample missed.
// Late in training High is usually +Inf: the data then say only that B is at
// least Low, and a [Tracker] is the way to learn more.
//
// Special cases:
//   - Two rows give a point estimate. Below 16 the bounds are 0 and +Inf, with
//     [WarnTooFewRows].
//   - Identical rows give the same bounds, with [WarnIdenticalRows].
//   - If the rows are the whole of c.Population, an example each, the interval
//     is a point, and no check casts doubt on it.
//   - The tail is inconclusive below 32 rows, or if most rows are equally far
//     from the mean, as when they are zero.
//
// Estimate reads the sample twice, and uses O(rows + columns) more memory. Its
// errors are those of Measure.
func Estimate(s Sample, c Contract) (Noise, error) {
	noise, _, err := estimate(s, c)
	return noise, err
}

// estimate also returns the margins of the signal, where there is an interval.
func estimate(s Sample, c Contract) (Noise, margins, error) {
	v, d, err := designOf(s, c, 2)
	if err != nil {
		return Noise{}, margins{}, err
	}
	survey, err := sweep.NewSurvey(v, d)
	if err != nil {
		return Noise{}, margins{}, err
	}
	moments, err := momentsOf(d, survey.Sums)
	if err != nil {
		return Noise{}, margins{}, err
	}
	noise, err := unbounded(moments)
	if err != nil {
		return Noise{}, margins{}, err
	}

	identical := survey.Sums.Squares == 0
	tooFew := d.Rows < minIntervalRows || effectiveRows(d) < minEffectiveRows
	noise.warnIf(tooFew && !d.Census(), WarnTooFewRows)
	noise.warnIf(identical, WarnIdenticalRows)
	var signal margins
	if !identical && !tooFew {
		if signal, err = noise.judge(newJackknife(survey, d)); err != nil {
			return Noise{}, margins{}, err
		}
	}
	if d.Census() && !identical {
		noise.NoiseScale.Low, noise.NoiseScale.High = noise.NoiseScale.Estimate, noise.NoiseScale.Estimate
	}
	return noise, signal, nil
}

// unbounded returns the point estimate, with bounds that claim nothing.
func unbounded(m Moments) (Noise, error) {
	scale, err := m.NoiseScale()
	return Noise{Moments: m, NoiseScale: Interval{Estimate: scale, High: math.Inf(1)}}, err
}

// judge adds the interval and the checks, and returns the margins of the signal.
func (n *Noise) judge(j *jackknife) (margins, error) {
	r := ratio{variance: n.Moments.ExampleVariance, signal: n.Moments.Signal}
	r.varianceMargins, r.signalMargins, r.correlation = j.margins()
	unit := j.unit / j.design.Factor / j.design.Factor
	r.signalMargins.below *= unit
	r.signalMargins.above *= unit
	if !check.IsFinite(r.signalMargins.above) {
		return margins{}, check.Errorf(ErrOutOfRange, "the margin of signal %v, with variance %v", r.signal, r.variance)
	}
	n.NoiseScale.Low, n.NoiseScale.High = r.bounds()
	n.Tail, n.TailIndex = j.tail()
	n.CorrelationScore = j.correlationScore()

	if j.design.Census() {
		if n.Tail == TailHeavy {
			n.Tail = TailInconclusive // that verdict doubts the variance, which is exact here
		}
		return r.signalMargins, nil
	}
	n.warnIf(j.rowsCarryingVariance() < minRowsCarryingVariance, WarnFewRowsDominate)
	n.warnIf(n.CorrelationScore > maxCorrelationScore, WarnCorrelatedRows)
	return r.signalMargins, nil
}

func (n *Noise) warnIf(condition bool, w Warning) {
	if condition {
		n.Warnings = append(n.Warnings, w)
	}
}
