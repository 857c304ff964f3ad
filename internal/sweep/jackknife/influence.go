// Package jackknife works out how much leaving out each row would move V and G,
// and from that their margins and the signs that rows depend on each other. Its
// names are those of the manual's page on methods.
//
// Its unit is the variance of a row of average size, so that V = 1 and nothing
// in it depends on the scale of the gradients. It needs three or more rows that
// are not all equal.
package jackknife

import (
	"math"

	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// negligible is the mean square, in units of the variance, below which a set
// of statistics is taken for rounding error around exact zeros.
const negligible = 1e-20

// signalRounding bounds the rounding error of G, as a share of ‖ḡ‖². Where only
// one row is not zero, G and its margin are both nothing else.
const signalRounding = 1e-12

// An Influence sums up uᵢ and pᵢ, which are proportional to the changes in V and
// in G when row i is left out.
type Influence struct {
	design rows.Design

	n, meanSize, unit float64
	inverseRoot       float64 // 1/√unit

	M float64 // ‖ḡ‖²
	Λ float64 // stands for the top eigenvalue of the covariance
	influenceSums
	parts []influenceSums
}

type influenceSums struct {
	U, P, PU    float64 // Σuᵢ², Σpᵢ² and Σpᵢuᵢ
	unweightedP float64 // Σpᵢ²/wᵢ
}

func (s *influenceSums) add(part influenceSums) {
	*s = influenceSums{s.U + part.U, s.P + part.P, s.PU + part.PU, s.unweightedP + part.unweightedP}
}

// NewInfluence starts on rows with the given sums, which will be shown in so many parts.
// Λ starts at the trace, which bounds it.
func NewInfluence(sums rows.Sums, d rows.Design, parts int) Influence {
	n := float64(d.Rows)
	meanSize := d.Examples / n
	unit := sums.Squares / meanSize / (n - 1)
	return Influence{
		design: d, n: n, meanSize: meanSize, unit: unit, inverseRoot: 1 / math.Sqrt(unit),
		M: sums.MeanSquare / unit, Λ: 1, parts: make([]influenceSums, parts),
	}
}

// Finish takes ‖Σpᵢeᵢ‖², for the coefficients that [Influence.Visit] set, once all rows are shown.
func (j *Influence) Finish(powerStep float64) {
	for _, part := range j.parts {
		j.add(part)
	}
	if j.P > negligible*j.n {
		j.Λ = powerStep / ((j.n - 1) * j.unweightedP)
	}
}

// inUnits returns product/unit, without a division for every row.
func (j *Influence) inUnits(product float64) float64 { return product * j.inverseRoot * j.inverseRoot }

// w returns the size of row i over the average size.
func (j *Influence) w(i int) float64 {
	if j.design.RowSizes == nil {
		return 1
	}
	return float64(j.design.RowSizes[i]) / j.meanSize
}

// Visit sums over some rows, and sets their coefficients to pᵢ/√unit:
//
//	aᵢ = wᵢ‖eᵢ‖²      uᵢ = aᵢ − mean(a)      pᵢ = wᵢ(⟨eᵢ, ḡ⟩ − uᵢ/(n − 2))
func (j *Influence) Visit(part int, e sweep.Products, coefficients []float64) {
	var s influenceSums
	meanA, perRow := (j.n-1)/j.n, 1/(j.n-2)
	for k, along := range e.Along {
		w := j.w(e.From + k)
		u := w*j.inUnits(e.Square[k]) - meanA
		unweighted := j.inUnits(along) - u*perRow
		p := w * unweighted
		s = influenceSums{s.U + u*u, s.P + p*p, s.PU + p*u, s.unweightedP + p*unweighted}
		coefficients[k] = p * j.inverseRoot
	}
	j.parts[part].add(s)
}

// VarianceMargin returns x, the margin of V relative to V, at Student's quantile t.
func (j *Influence) VarianceMargin(t float64) float64 {
	return t * math.Sqrt(j.n*j.U/(j.n-1)) / (j.n - 2)
}

// SignalMargins returns the margins of G in its own units, where the share φ of
// the population is still undrawn.
//
// The jackknife's own margin h is far too small when G is near zero, where
// ‖ḡ‖² is more like χ² than normal. So the upper margin adds what noise along
// the top eigenvector can hide, and the lower one is taken on the scale of ‖ḡ‖.
func (j *Influence) SignalMargins(t, φ float64) (below, above float64) {
	h := t * math.Sqrt(φ*4*j.P/(j.n*(j.n-1)))
	below, above = j.M, h+(1+t*t)*φ*j.Λ/j.n
	if h < 2*j.M {
		below = max(h-h*(h/(4*j.M)), φ*signalRounding*j.M)
	}
	unit := j.unit / j.design.Factor / j.design.Factor
	return below * unit, above * unit
}

// Correlation returns ρ, that of the errors in V and G, or 0 if it is positive.
func (j *Influence) Correlation() float64 {
	if j.PU < 0 {
		return max(-1, j.PU/math.Sqrt(j.U)/math.Sqrt(j.P))
	}
	return 0
}

// RowsCarryingVariance returns (Σa)²/Σa².
func (j *Influence) RowsCarryingVariance() float64 {
	sum := j.n - 1
	return sum * sum / (j.U + sum*sum/j.n)
}
