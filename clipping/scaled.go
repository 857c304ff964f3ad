package clipping

import (
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
	"github.com/gradregime/gradregime/internal/sweep/jackknife"
)

// scaledRows are a sample's rows, each multiplied by a gain as it is read.
type scaledRows struct {
	gains sweep.Gains

	// These are set by measure.
	meanNorm, variance estimator.Interval // the variance is that of one row
	survey             *sweep.Survey
}

// measure finds the moments of each set of rows, with the margins of [estimator.Estimate].
func measure(v rows.View, d rows.Design, sets ...*scaledRows) error {
	var gains []sweep.Gains
	for _, set := range sets {
		gains = append(gains, set.gains)
	}
	surveys, err := sweep.NewSurveys(v, d, gains...)
	if err != nil {
		return err
	}
	for k, set := range sets {
		set.survey = surveys[k]
		V, G, err := d.Moments(set.survey.Sums)
		if err != nil {
			return err
		}
		set.meanNorm, set.variance = point(root(G)), point(V/d.Size(0))
		if !set.hasMargins(d) {
			continue
		}
		j, t := jackknife.InfluenceOf(set.survey, d), margin.Student(0.975, float64(d.Rows-1))
		below, above := j.SignalMargins(t, 1)
		set.meanNorm.Low, set.meanNorm.High = root(G-below), root(max(G, 0)+above)

		// Clipping can fix the rows' norm, and then a signal that noise hides comes out of the variance.
		hidden := (1 + t*t) * j.Λ / float64(d.Rows)
		below, above = margin.Skewed(j.VarianceMargin(t))
		set.variance.Low *= max(1-below-hidden, 0)
		set.variance.High *= 1 + above
	}
	return nil
}

// hasMargins reports whether the rows leave some doubt, and a jackknife can measure it.
func (r scaledRows) hasMargins(d rows.Design) bool {
	return !d.Census() && d.Rows >= 3 && r.variance.Estimate > 0
}

// addShares adds to dst the share of the variance that each row holds, times a sign.
func (r scaledRows) addShares(dst []float64, sign float64, d rows.Design) {
	r.survey.Visit(func(_ int, p sweep.Products, _ []float64) {
		for k := range p.Along {
			dst[p.From+k] += sign * p.Square[k] * d.Size(0) / r.survey.Sums.Squares
		}
	})
}

// varianceKept returns the ratio K of the two variances, where the clipped rows are in
// the given unit. Leaving out a row moves ln K by the difference of its shares in them.
// The margin goes on the odds (1 − K)/K, which are skewed as a variance is.
func varianceKept(raw, clipped scaledRows, unit float64, d rows.Design) estimator.Interval {
	K := min(clipped.variance.Estimate/raw.variance.Estimate*unit*unit, 1)
	if K == 1 || !clipped.hasMargins(d) {
		return point(K)
	}
	n, moves := float64(d.Rows), make([]float64, d.Rows)
	clipped.addShares(moves, 1, d)
	raw.addShares(moves, -1, d)
	x := margin.Student(0.975, n-1) * math.Sqrt(sweep.SquaredLength(moves)*n/(n-1))
	below, above := margin.Skewed(x / (1 - K))
	return estimator.Interval{Estimate: K, Low: K / (1 + (1-K)*above), High: K / (1 - (1-K)*below)}
}
