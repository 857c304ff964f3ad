package clipping

import (
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep/jackknife"
)

// scaledRows are a sample's rows, each multiplied by a gain of its own.
type scaledRows struct {
	jackknife.Influence
	sums               rows.Sums
	signal             float64
	meanNorm, variance estimator.Interval // the variance is that of one row
}

// newScaledRows has points for its intervals. Its rows will be shown in so many parts.
func newScaledRows(sums rows.Sums, d rows.Design, parts int) (*scaledRows, error) {
	V, G, err := d.Moments(sums)
	return &scaledRows{jackknife.NewInfluence(sums, d, parts), sums, G, point(root(G)), point(V / d.Size(0))}, err
}

// leavesDoubt reports whether the rows are a sample, and enough for a jackknife.
func leavesDoubt(d rows.Design) bool { return !d.Census() && d.Rows >= 3 }

// setMargins gives the intervals the margins of [estimator.Estimate], from a finished influence.
func (r *scaledRows) setMargins(j *jackknife.Influence, d rows.Design) {
	if r.variance.Estimate == 0 {
		return
	}
	G, t := r.signal, margin.Student(0.975, float64(d.Rows-1))
	below, above := j.SignalMargins(t, 1)
	r.meanNorm.Low, r.meanNorm.High = root(G-below), root(max(G, 0)+above)

	// Clipping can fix the rows' norm, and then a signal that noise hides comes out of the variance.
	hidden := (1 + t*t) * j.Λ / float64(d.Rows)
	below, above = margin.Skewed(j.VarianceMargin(t))
	r.variance.Low *= max(1-below-hidden, 0)
	r.variance.High *= 1 + above
}

// varianceKept returns the ratio K of the two variances. Leaving out a row moves ln K by
// the difference of its shares in them, and those moves have the given sum of squares.
// The margin goes on the odds (1 − K)/K, which are skewed as a variance is.
func varianceKept(K, squaredMoves float64, d rows.Design) estimator.Interval {
	const rounding = 1e-28 // is all that the moves hold where the rows take two values
	if K >= 1 || K == 0 || squaredMoves < rounding {
		return point(min(K, 1))
	}
	n := float64(d.Rows)
	x := margin.Student(0.975, n-1) * math.Sqrt(squaredMoves*n/(n-1))
	below, above := margin.Skewed(x / (1 - K))
	return estimator.Interval{Estimate: K, Low: K / (1 + (1-K)*above), High: K / (1 - (1-K)*below)}
}
