package estimator

import (
	"math"

	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// sureMean is the quantile of Student's t beyond which a column's mean is not noise.
const sureMean = 0.9999

// An adamRule gives each column its P.
type adamRule struct {
	Adam
	kept float64 // κ

	rows       float64 // n
	rowBatches float64 // q, a batch's variance over a row's: r/b with replacement
	meanNoise  float64 // what m₁² loses to become μ², over m₂ − m₁²
	gaussian   float64 // m₄/m₂² for Gaussian examples, which unequal rows raise above 3
}

func newAdamRule(a Adam, d rows.Design, kept float64) *adamRule {
	n := float64(d.Rows)
	rowSize := d.Examples / n
	rowBatches := rowSize / float64(a.Batch)
	if population := float64(d.Population); population > 0 {
		rowBatches *= (population - 1) / (population - rowSize)
	}
	meanNoise := (1 - d.Drawn()) / (n - 1)
	if rowBatches < 1 {
		// In a batch of many rows, a signal that is only noise would count many
		// times over. P would then shrink the large means, and so bias G.
		t := margin.Student(sureMean, n-1)
		meanNoise *= t * t
	}
	return &adamRule{
		Adam: a, kept: kept,
		rows: n, rowBatches: rowBatches, meanNoise: meanNoise, gaussian: 3 * n / d.EffectiveRows(),
	}
}

// correction returns the factor that turns v into v̂, that many steps from now. Before
// the first step both are 0.
func (a Adam) correction(ahead float64) float64 {
	return 1 / (1 - math.Pow(a.Beta2, max(1, float64(a.Steps)+ahead)))
}

// fresh returns c, the next gradient's share of v̂.
func (a Adam) fresh() float64 { return (1 - a.Beta2) * a.correction(1) }

// apply sets dst to P for the columns from the given one on, and returns what they
// add to the evidence. Unit turns the rows of the powers into clipped gradients.
func (r *adamRule) apply(dst []float64, powers []sweep.Powers, from int, unit float64) (e adamEvidence) {
	stored := r.SecondMoments[from:]
	n, q, c := r.rows, r.rowBatches, r.fresh()
	perRow, perOtherRow := 1/n, 1/(n-1)
	now, next := r.correction(0), r.correction(1)
	for j, p := range powers {
		v := stored[j] * now
		e.storedSquares += v
		if p.Second == 0 {
			dst[j] = 0
			continue
		}
		m1, m2 := p.First*perRow*unit, p.Second*perRow*unit*unit
		peak := p.Fourth / p.Second * unit * unit // m₄/m₂: for a feature seen once, its square
		others := (n*m2 - peak) * perOtherRow     // m₂ without the row that holds the peak
		spread := m2 - m1*m1
		signal := max(0, m1*m1-r.meanNoise*spread)
		e.meanSquare, e.spread = e.meanSquare+m1*m1, e.spread+spread
		var plausible float64
		if q < 1 {
			// A batch holds a rare feature's own row, and others. v̂ stands in for
			// a signal that the rows leave in doubt.
			m2 = q*m2 + (1-q)*others
			plausible = min(v, m2)
		}
		usual := signal + q*max(0, m2-signal) // a batch's mean square
		square := max(usual, plausible) + q*q*max(0, peak-r.gaussian*m2)

		moment := (1-c)*v + c*square
		if r.AMSGrad { // v is the maximum; the running mean below it is near usual
			moment = max(stored[j]*next, (1-c)*min(v, usual)+c*square)
		}
		inverse := 1 / (math.Sqrt(moment) + r.Epsilon)
		dst[j] = r.kept * inverse

		if others > m2/100 { // else one row holds the column, and says nothing of its usual size
			e.rowSquares += signal + q*max(0, others-signal)
		}
		e.squaredNorm += usual
		if usual > e.largestSquare {
			e.largestSquare, e.largestColumn = usual, from+j
		}
		variance := spread * inverse * inverse
		e.variance += variance
		if variance > 0 {
			e.freshVariance += variance * c * usual / ((1-c)*v + c*usual)
		}
	}
	return e
}
