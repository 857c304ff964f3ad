package clipping

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/internal/rows"
)

// minRowsClipped is how many rows it takes to show what clipping does to those it catches.
const minRowsClipped = 5

// unseenRows is −ln 0.025. If a sample should hold this many rows of some kind, it holds none once in 40 times.
const unseenRows = 3.689

// Estimate audits clipping each row as [ByNorm] does, before any average, as in
// private SGD. Most trainers clip the batch's gradient instead: for that, see
// [EstimateBatch].
//
// The threshold applies with c.Factor removed and c.Precondition applied, so leave
// that unset if clipping comes before the optimiser.
//
// If clipping multiplies row gᵢ by γᵢ, the rows γᵢgᵢ are a sample of μ and the
// rows (γᵢ − 1)gᵢ of the bias. The signal of each (see [estimator.Measure]) is
// unbiased for its squared norm. The manual has the [method] and the coverage.
//
// Special cases:
//   - If the rows are the whole of c.Population, an example each, every interval
//     is a point.
//   - Otherwise fewer than 16 rows, or rows with [estimator.WarnCorrelatedRows],
//     get bounds that claim nothing. If fewer than 5 rows are clipped, so do the
//     bias, the variance kept and the cosine.
//
// The rows are not copied. They must not all be identical, and must be of one
// size, since clipping biases each size differently. c.Weights is refused, since
// it does not say whether a row is clipped before or after it is weighted.
// Other errors are those of [estimator.Measure].
//
// [method]: https://github.com/gradregime/gradregime/blob/main/docs/clipping.md
func Estimate(s estimator.Sample, c estimator.Contract, threshold float64) (BatchAudit, error) {
	v, d, err := rows.For(opaque.Open(s), rows.Contract(c), 2)
	if err := cmp.Or(rows.Contract(c).Unweighted("clipping.Estimate", "give the rows as they are clipped, or use EstimateBatch"), err, check.Positive("threshold", threshold)); err != nil {
		return BatchAudit{}, err
	}
	if d.Size(0) > 1 {
		c.Population, d.Population = 0, 0 // clipped micro-batches are no draw from a fixed population
	}
	if err := checkEqualSizes(d); err != nil {
		return BatchAudit{}, err
	}
	γ, err := clipRows(v, d, threshold)
	if err != nil {
		return BatchAudit{}, err
	}
	sets, j, err := measure(v, d, γ)
	if err != nil {
		return BatchAudit{}, err
	}
	noise, err := rawNoise(s, c, j)
	if err != nil {
		return BatchAudit{}, err
	}

	raw, clipped, bias := sets.raw, sets.clipped, sets.bias
	a := BatchAudit{
		ShareClipped:    binomialShare(γ.rowsClipped, d),
		VarianceKept:    varianceKept(clipped.variance.Estimate/raw.variance.Estimate*γ.largest*γ.largest, sets.squaredMoves, d),
		Bias:            bias.meanNorm,
		GradNorm:        raw.meanNorm,
		ClippedMeanNorm: times(clipped.meanNorm, γ.largest),
		ClippedVariance: times(clipped.variance, γ.largest*γ.largest),
		Cosine:          unknown().Cosine,
		Warnings:        noise.Warnings,
	}
	if !d.Census() {
		// The bias is a mean of few, skewed terms. Allow for more like the largest.
		a.Bias.High += unseenRows * γ.mostCut / math.Abs(d.Factor) / float64(d.Rows)
	}
	if !supportsBounds(noise) {
		a.widen(unknown())
	}
	if a.GradNorm.Low > 0 && a.ClippedMeanNorm.Low > 0 {
		a.Cosine = sets.cosine()
	}
	if γ.rowsClipped < minRowsClipped && !d.Census() {
		a.Bias = widened(a.Bias, unknown().Bias)
		a.VarianceKept = widened(a.VarianceKept, unknown().VarianceKept)
		a.Cosine = widened(a.Cosine, unknown().Cosine)
	}
	return a, nil
}

// binomialShare returns k/n with Clopper and Pearson's bounds.
func binomialShare(count int, d rows.Design) estimator.Interval {
	k, n := float64(count), float64(d.Rows)
	share := point(k / n)
	if k > 0 && !d.Census() {
		share.Low = distuv.Beta{Alpha: k, Beta: n - k + 1}.Quantile(0.025)
	}
	if k < n && !d.Census() {
		share.High = distuv.Beta{Alpha: k + 1, Beta: n - k}.Quantile(0.975)
	}
	return share
}

// cosine stretches the clipped rows by s = ‖∇f‖/‖μ‖, so that the two means are
// equally long and only the angle θ parts them:
//
//	‖sμ − ∇f‖² = 2·s‖μ‖·‖∇f‖·(1 − cos θ)
//
// The left side is the signal of the rows (sγᵢ − 1)gᵢ. The cosine between the two
// sample means would be no substitute: they share their noise, which pulls it to 1.
func (c clippedSample) cosine() estimator.Interval {
	gradNorm, chord, stretched := c.raw.meanNorm, c.chord, times(c.clipped.meanNorm, c.chord.stretch)
	cos := func(chord, a, b float64) float64 { return clamp(1-(chord/a)*(chord/b)/2, 1) }
	return estimator.Interval{
		Estimate: cos(chord.meanNorm.Estimate, stretched.Estimate, gradNorm.Estimate),
		Low:      cos(chord.meanNorm.High, stretched.Low, gradNorm.Low),
		High:     cos(chord.meanNorm.Low, stretched.High, gradNorm.High),
	}
}
