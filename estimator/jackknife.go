package estimator

import (
	"math"

	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// negligible is the mean square, in units of the variance, below which a set
// of statistics is taken for rounding error around exact zeros.
const negligible = 1e-20

// A jackknife works out how much each row moves V and G. It needs three or
// more rows that are not all equal.
//
// Its unit is the variance of a row of average size, so nothing in it depends
// on the scale of the gradients. A row's weight wᵢ is its size over that average.
type jackknife struct {
	survey *sweep.Survey
	design rows.Design
	n      float64
	unit   float64

	meanSize float64
}

func newJackknife(survey *sweep.Survey, d rows.Design) *jackknife {
	n := float64(d.Rows)
	meanSize := d.Examples / n
	return &jackknife{survey: survey, design: d, n: n, meanSize: meanSize, unit: survey.Sums.Squares / meanSize / (n - 1)}
}

func (j *jackknife) weight(i int) float64 { return j.design.Size(i) / j.meanSize }

// share returns aᵢ = wᵢ‖gᵢ − ḡ‖², a row's part of the variance. Shares sum to n − 1.
func (j *jackknife) share(i int) float64 { return j.weight(i) * (j.survey.Square[i] / j.unit) }

// influence returns u and p, which are proportional to the changes in V and in
// G when row i is left out.
func (j *jackknife) influence(i int) (u, p float64) {
	u = j.share(i) - (j.n-1)/j.n
	return u, j.weight(i) * (j.survey.Along[i]/j.unit - u/(j.n-2))
}

// effectiveRows returns (Σw)²/Σw², the number of equal rows that are as informative.
func effectiveRows(d rows.Design) float64 {
	if d.RowSizes == nil {
		return float64(d.Rows)
	}
	var squares float64
	for _, size := range d.RowSizes {
		squares += float64(size) * float64(size)
	}
	return d.Examples * d.Examples / squares
}

// margins makes the survey's second pass, and returns the uncertainty of V, and
// of G in the jackknife's unit. It must run before any other use of the shares.
//
// The jackknife's own margin h is far too small when G is near zero, where
// ‖ḡ‖² is more like χ² than normal. So the upper margin adds what noise along
// the top eigenvector can hide, and the lower one is taken on the scale of ‖ḡ‖.
func (j *jackknife) margins() (variance, signal margins, correlation float64) {
	root := math.Sqrt(j.unit)
	powerStep := j.survey.Combine(func(i int) float64 {
		_, p := j.influence(i)
		return p / root
	})
	var uu, pp, up, unweighted float64
	for i := range j.design.Rows {
		u, p := j.influence(i)
		uu, pp, up, unweighted = uu+u*u, pp+p*p, up+u*p, unweighted+p*p/j.weight(i)
	}
	n, t := j.n, critical(effectiveRows(j.design)-1)

	variance = skewedMargins(t * math.Sqrt(n*uu/(n-1)) / (n - 2))
	if j.design.Drawn() == 1 {
		return variance, margins{}, 0 // ḡ is the gradient itself
	}
	topEigenvalue := 1.0 // the trace bounds it
	if pp > negligible*n {
		topEigenvalue = powerStep / ((n - 1) * unweighted)
	}
	h, meanSquare := t*math.Sqrt(4*pp/(n*(n-1))), j.survey.Sums.MeanSquare/j.unit
	signal = margins{below: meanSquare, above: h + (1+t*t)*topEigenvalue/n}
	if h < 2*meanSquare {
		signal.below = h - h*(h/(4*meanSquare))
	}
	if up < 0 {
		correlation = max(-1, up/math.Sqrt(uu)/math.Sqrt(pp))
	}
	return variance, signal, correlation
}

// correlationScore returns Σx/√(Σx²), where xᵢ is the inner product of
// neighbouring deviations, corrected to mean zero for independent rows.
func (j *jackknife) correlationScore() float64 {
	var sum, squares float64
	for i := range j.design.Rows - 1 {
		x := j.survey.Neighbour[i]/j.unit + (j.share(i)+j.share(i+1)-1)/(j.n-2)
		x *= math.Sqrt(j.weight(i) * j.weight(i+1))
		sum, squares = sum+x, squares+x*x
	}
	if squares <= negligible*j.n {
		return 0
	}
	return sum / math.Sqrt(squares)
}

// rowsCarryingVariance returns (Σa)²/Σa².
func (j *jackknife) rowsCarryingVariance() float64 {
	var squares float64
	for i := range j.design.Rows {
		squares += j.share(i) * j.share(i)
	}
	return (j.n - 1) * (j.n - 1) / squares
}
