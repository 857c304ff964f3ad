package estimator

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// negligible is the mean square, in units of the variance, below which a set
// of statistics is taken for rounding error around exact zeros.
const negligible = 1e-20

// A jackknife knows how much leaving out each row would move V and G. Its names
// are those of the manual's page on methods.
//
// Its unit is the variance of a row of average size, so that V = 1 and nothing
// in it depends on the scale of the gradients.
type jackknife struct {
	survey *sweep.Survey
	design rows.Design

	n, meanSize, unit float64

	M        float64 // ‖ḡ‖²
	U, P, PU float64 // Σuᵢ², Σpᵢ² and Σpᵢuᵢ
	Λ        float64 // one power step towards the top eigenvalue of the covariance
}

// secondPass reads the rows again. They must be three or more, and not all equal.
func secondPass(survey *sweep.Survey, d rows.Design) *jackknife {
	n := float64(d.Rows)
	j := &jackknife{survey: survey, design: d, n: n, meanSize: d.Examples / n}
	j.unit = survey.Sums.Squares / j.meanSize / (n - 1)
	j.M = survey.Sums.MeanSquare / j.unit

	root := math.Sqrt(j.unit)
	powerStep := survey.Combine(func(i int) float64 { // ‖Σpᵢeᵢ‖²
		_, p := j.influence(i)
		return p / root
	})
	var unweightedP float64
	for i := range d.Rows {
		u, p := j.influence(i)
		j.U, j.P, j.PU, unweightedP = j.U+u*u, j.P+p*p, j.PU+p*u, unweightedP+p*p/j.w(i)
	}
	if j.Λ = 1; j.P > negligible*n { // otherwise the trace bounds it
		j.Λ = powerStep / ((n - 1) * unweightedP)
	}
	return j
}

// w returns the size of row i over the average size.
func (j *jackknife) w(i int) float64 { return j.design.Size(i) / j.meanSize }

// a returns wᵢ‖gᵢ − ḡ‖², a row's part of the variance. The parts sum to n − 1.
func (j *jackknife) a(i int) float64 { return j.w(i) * (j.survey.Square[i] / j.unit) }

// influence returns u and p, which are proportional to the changes in V and in
// G when row i is left out.
func (j *jackknife) influence(i int) (u, p float64) {
	u = j.a(i) - (j.n-1)/j.n
	return u, j.w(i) * (j.survey.Along[i]/j.unit - u/(j.n-2))
}

// ratio returns m with its margins at Student's quantile t.
func (j *jackknife) ratio(m Moments, t float64) (ratio, error) {
	x := t * math.Sqrt(j.n*j.U/(j.n-1)) / (j.n - 2)
	r := ratio{variance: m.ExampleVariance, signal: m.Signal, varianceMargins: skewedMargins(x)}
	if j.design.Drawn() == 1 {
		return r, nil // ḡ is the gradient itself
	}
	return r, j.setSignalMargins(&r, t, 1)
}

// setSignalMargins sets the margins of G, where the share φ of the population is
// still undrawn, and their correlation with those of V.
//
// The jackknife's own margin h is far too small when G is near zero, where
// ‖ḡ‖² is more like χ² than normal. So the upper margin adds what noise along
// the top eigenvector can hide, and the lower one is taken on the scale of ‖ḡ‖.
func (j *jackknife) setSignalMargins(r *ratio, t, φ float64) error {
	h := t * math.Sqrt(φ*4*j.P/(j.n*(j.n-1)))
	below, above := j.M, h+(1+t*t)*φ*j.Λ/j.n
	if h < 2*j.M {
		below = h - h*(h/(4*j.M))
	}
	if j.PU < 0 {
		r.correlation = max(-1, j.PU/math.Sqrt(j.U)/math.Sqrt(j.P))
	}
	unit := j.unit / j.design.Factor / j.design.Factor
	if r.signalMargins = (margins{below * unit, above * unit}); !check.IsFinite(above * unit) {
		return check.Errorf(ErrOutOfRange, "the margin of signal %v, with variance %v", r.signal, r.variance)
	}
	return nil
}

// rowsCarryingVariance returns (Σa)²/Σa².
func (j *jackknife) rowsCarryingVariance() float64 {
	sum := j.n - 1
	return sum * sum / (j.U + sum*sum/j.n)
}
