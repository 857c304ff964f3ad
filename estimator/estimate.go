package estimator

import (
	"math"

	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep/jackknife"
)

const (
	// The interval is calibrated from this many rows, or for unequal sizes
	// this many in effect.
	minIntervalRows  = 16
	minEffectiveRows = 8

	minRowsCarryingVariance = 10
)

// Estimate returns the moments of [Measure], a 95% interval for the noise scale
// B = V/‖∇f‖², and checks on the assumptions of Equation 13.1.
//
// The interval is Fieller's for a ratio, with jackknife margins that are
// widened where the signal is weak or the variance skewed; the manual has the
// [formulas] and the measured [coverage]. It is conservative, but cannot allow
// for rare large rows that the sample missed. Late in training High is usually
// +Inf: the data then say only that B is at least Low, and a [Probe] or a
// [Monitor] is the way to learn more.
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
// Estimate reads the sample once more than Measure does, and uses
// O(rows + columns) more memory. Its errors are those of Measure.
//
// [formulas]: https://github.com/gradregime/gradregime/blob/main/docs/methods.md
// [coverage]: https://github.com/gradregime/gradregime/blob/main/docs/calibration.md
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

	// The first pass gives V and G, and so the point estimate.
	j, err := jackknife.FirstPass(v, d)
	if err != nil {
		return Noise{}, margins{}, err
	}
	noise, err := pointEstimate(d, j.Survey.Sums)
	if err != nil || noise.Moments.ExampleVariance == 0 || tooFewRows(d) {
		return noise, margins{}, err
	}

	// The second pass finds how much each row moves them.
	j.SecondPass()

	// The interval. A census has its point already.
	r, err := jackknifeRatio(j, noise.Moments, margin.Student(0.975, d.EffectiveRows()-1), d.Drawn())
	if err != nil {
		return Noise{}, margins{}, err
	}
	if !d.Census() {
		noise.NoiseScale = r.interval(noise.NoiseScale.Estimate)
	}

	// The warnings. They doubt that the rows stand for the population, so none
	// applies to a census.
	noise.Tail, noise.TailIndex = judgeTail(j, d.Rows)
	noise.CorrelationScore = j.CorrelationScore()
	if d.Census() {
		if noise.Tail == TailHeavy {
			noise.Tail = TailInconclusive
		}
		return noise, r.signalMargins, nil
	}
	noise.warnIf(j.RowsCarryingVariance() < minRowsCarryingVariance, WarnFewRowsDominate)
	noise.warnOfDependence(j.NeighboursResemble(), j.NeighboursAlternate(), j.RepeatsABlock())
	if len(noise.Warnings) == 0 {
		noise.MoreExamples = r.moreExamples(d)
	}
	return noise, r.signalMargins, nil
}

func tooFewRows(d rows.Design) bool {
	return d.Rows < minIntervalRows || d.EffectiveRows() < minEffectiveRows
}

// pointEstimate returns V/G with bounds that claim nothing, or a point for a
// census, and says why if the rows will give no better.
func pointEstimate(d rows.Design, sums rows.Sums) (Noise, error) {
	moments, err := momentsOf(d, sums)
	if err != nil {
		return Noise{}, err
	}
	noise, err := unbounded(moments)
	if err != nil {
		return Noise{}, err
	}
	identical := moments.ExampleVariance == 0
	noise.warnIf(tooFewRows(d) && !d.Census(), WarnTooFewRows)
	noise.warnIf(identical, WarnIdenticalRows)
	noise.warnIf(moments.unevenWeights(), WarnUnevenWeights)
	if d.Census() && !identical {
		exact := noise.NoiseScale.Estimate
		noise.NoiseScale = Interval{Estimate: exact, Low: exact, High: exact}
	}
	return noise, nil
}

// unbounded returns the point estimate, with bounds that claim nothing.
func unbounded(m Moments) (Noise, error) {
	scale, err := m.NoiseScale()
	return Noise{Moments: m, NoiseScale: Interval{Estimate: scale, High: math.Inf(1)}}, err
}

func (n *Noise) warnIf(condition bool, w Warning) {
	if condition {
		n.Warnings = append(n.Warnings, w)
	}
}

func (n *Noise) warnOfDependence(resembling, alternating, repeated bool) {
	n.warnIf(resembling || alternating || repeated, WarnCorrelatedRows)
	n.warnIf(alternating, WarnAlternatingRows)
	n.warnIf(repeated, WarnRepeatedRows)
}
