package adam

import (
	"math"

	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/internal/rows"
)

// sureMean is the quantile of Student's t beyond which a column's mean is not noise.
const sureMean = 0.9999

// A rule gives each column its P.
type rule struct {
	State
	now, next float64 // turn v into v̂, now and after the next step
	fresh     float64 // c, the next gradient's share of v̂

	perRow, perOtherRow float64 // 1/n and 1/(n − 1)
	rowBatches          float64 // q, a batch's variance over a row's: r/b with replacement
	meanNoise           float64 // what m₁² loses to become μ², over m₂ − m₁²
	gaussian            float64 // m₄/m₂² for Gaussian examples, which unequal rows raise above 3
}

func newRule(a State, d rows.Design) *rule {
	n, t := float64(d.Rows), float64(a.Steps)
	rowSize := d.Examples / n
	r := &rule{
		State: a, now: 1 / (1 - math.Pow(a.Beta2, max(t, 1))), next: 1 / (1 - math.Pow(a.Beta2, t+1)),
		perRow: 1 / n, perOtherRow: 1 / (n - 1),
		rowBatches: rowSize / float64(a.Batch), meanNoise: (1 - d.Drawn()) / (n - 1), gaussian: 3 * n / d.EffectiveRows(),
	}
	r.fresh = (1 - a.Beta2) * r.next
	if population := float64(d.Population); population > 0 {
		r.rowBatches *= (population - 1) / (population - rowSize)
	}
	if r.rowBatches < 1 {
		// In a batch of many rows, a signal that is only noise would count many
		// times over. P would then shrink the large means, and so bias G.
		r.meanNoise *= math.Pow(margin.Student(sureMean, n-1), 2)
	}
	return r
}

// A column is what the rule makes of one weight.
type column struct {
	v          float64 // v̂
	m1, spread float64 // the rows' mean, and m₂ − m₁²
	usual      float64 // a batch's mean square
	robust     float64 // the same without the largest row, or 0 if that row is all there is
	moment     float64 // v̂ with the next gradient in it
	inverse    float64 // P/κ
}

// apply takes a column's stored v, and the sums of the powers of its rows. Unit
// turns those rows into clipped gradients.
func (r *rule) apply(dst *column, stored, first, second, fourth, unit float64) {
	q, c, v := r.rowBatches, r.fresh, stored*r.now
	if second == 0 {
		*dst = column{v: v, moment: math.Inf(1)} // so that P is 0
		return
	}
	m1, m2 := first*r.perRow*unit, second*r.perRow*unit*unit
	peak := fourth / second * unit * unit               // m₄/m₂: for a feature seen once, its square
	others := (second*unit*unit - peak) * r.perOtherRow // m₂ without the row that holds the peak
	spread := m2 - m1*m1
	signal := positive(m1*m1 - r.meanNoise*spread)
	var plausible, robust float64
	if q < 1 {
		// A batch holds a rare feature's own row, and others. v̂ stands in for
		// a signal that the rows leave in doubt.
		m2 = q*m2 + (1-q)*others
		plausible = min(v, m2)
	}
	usual := signal + q*positive(m2-signal)
	square := max(usual, plausible) + q*q*positive(peak-r.gaussian*m2)

	moment := (1-c)*v + c*square
	if r.AMSGrad { // v is the maximum; the running mean below it is near usual
		moment = max(stored*r.next, (1-c)*min(v, usual)+c*square)
	}
	if others > m2/100 {
		robust = signal + q*positive(others-signal)
	}
	dst.v, dst.m1, dst.spread, dst.usual, dst.robust, dst.moment = v, m1, spread, usual, robust, moment
}

// positive is max(x, 0), without that function's care for NaN and −0.
func positive(x float64) float64 { return (x + math.Abs(x)) / 2 }
