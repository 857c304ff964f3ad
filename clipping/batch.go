package clipping

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/seeds"
)

const (
	defaultDraws = 16_000
	minDraws     = 1_000

	// One more value from the same law falls within the range of 39 with
	// probability 38/40.
	repeats = 39

	// A repeat takes this many times fewer draws, which can only widen that range.
	repeatSaving = 16

	// Below this share of a batch's norm, rounding can decide the direction of
	// rows that cancel.
	leastLength = 1e-9
)

// BatchOptions says what [EstimateBatch] simulates.
type BatchOptions struct {
	// Size is the number of examples averaged before clipping. It is a multiple
	// of the number in a row, and at most 2²⁸.
	Size int

	// Draws is the number of batches behind each estimate: at least 1,000, or 0
	// for 16,000. It takes more to measure a share clipped below about 0.1%.
	Draws int
}

// A BatchAudit says what clipping does to the gradient of a batch, whose mean
// is ∇f before clipping and μ after. Each interval allows for the sampling of
// the rows and for the simulation. Read it before its estimate: a Low of 0 means
// that the rows cannot tell that figure from zero.
type BatchAudit struct {
	ShareClipped estimator.Interval `json:"share_clipped"` // of the steps
	VarianceKept estimator.Interval `json:"variance_kept"` // the variance after clipping over that before
	Bias         estimator.Interval `json:"bias"`          // ‖μ − ∇f‖

	// These three and Cosine are what regime.State.BiasedDescentBound asks of
	// the gradients.
	GradNorm        estimator.Interval `json:"grad_norm"`         // ‖∇f‖
	ClippedMeanNorm estimator.Interval `json:"clipped_mean_norm"` // ‖μ‖
	ClippedVariance estimator.Interval `json:"clipped_variance"`  // of the clipped batch about μ

	// Cosine is that of the angle between μ and ∇f. If either cannot be told from
	// zero, CosineResolved is false and Cosine is 0, with the bounds −1 and 1.
	// Bounds next to 1 say only that the angle is small, not how small.
	Cosine         estimator.Interval `json:"cosine"`
	CosineResolved bool               `json:"cosine_resolved"`

	// Warnings are those of [estimator.Estimate] for the rows before clipping.
	Warnings []estimator.Warning `json:"warnings,omitempty"`
}

// EstimateBatch audits clipping as most trainers do it: the gradients of b.Size
// examples are averaged, and the average is clipped as [ByGlobalNorm] does.
// [Estimate] audits clipping each row before the average, as private SGD does.
// At one threshold the two differ greatly, since an average is much shorter
// than its terms.
//
// The rows are examples or micro-batches of one size, taken before any clipping,
// and a batch may hold more examples than they do. The threshold applies with
// c.Factor removed and c.Precondition applied, so leave that unset if clipping
// comes before the optimiser. c.Population says how the rows were drawn; the
// batches are taken to be drawn with replacement. c.Weights is refused.
//
// # Method
//
// Batches are simulated by drawing rows. Drawn plainly, they would take the noise
// in the rows' mean ḡ for signal, and a row drawn twice for two examples that
// agree. So ḡ is shortened to √G, for G the signal of [estimator.Measure], and a
// batch's noise is rescaled as if its repeated rows were unrelated. With γᵢ the
// mean factor by which clipping multiplies the batches that hold row gᵢ,
//
//	μ = E γᵢgᵢ
//
// so ‖μ‖² is the signal of the rows γᵢgᵢ, and the squared bias that of (γᵢ − 1)gᵢ.
// An interval is the range of 39 repeats on random halves of the rows, or on
// quarters if a few rows carry the variance. It cannot allow for rare large rows
// that the sample missed, so late in training it can understate what clipping
// does. The measured errors are in
// https://github.com/gradregime/gradregime/blob/main/docs/calibration.md.
//
// Special cases:
//   - If the rows are the whole of c.Population, an example each, nothing needs
//     correcting, and only the simulation's error is left.
//   - Otherwise fewer than 16 rows are an [estimator.ErrTooFewRows], and rows
//     with [estimator.WarnCorrelatedRows] get bounds that claim nothing.
//   - Identical rows are an error, and a threshold below 1e-9 of a batch's root
//     mean square norm is an [estimator.ErrOutOfRange].
//
// For n rows of d columns it takes O(n·min(n, d)) memory, and O(nd·min(n, d))
// time before the draws, whose cost does not grow with d beyond 2n. If ctx ends
// first, EstimateBatch returns its error. After any error g is as it was.
func EstimateBatch(ctx context.Context, s estimator.Sample, c estimator.Contract, threshold float64, b BatchOptions, g *seeds.Generator) (BatchAudit, error) {
	b.Draws = cmp.Or(b.Draws, defaultDraws)
	v, d, err := rows.For(rows.View(s), rows.Contract(c), 2)
	if err := cmp.Or(
		check.Present("ctx", ctx != nil),
		check.Present("generator", g != nil),
		rows.Contract(c).Unweighted("clipping.EstimateBatch", "give whole batches' gradients as rows, without weights"),
		err,
		check.Positive("threshold", threshold),
	); err != nil {
		return BatchAudit{}, err
	}
	if err := b.check(d); err != nil {
		return BatchAudit{}, err
	}
	raw, err := estimator.Estimate(s, c)
	switch {
	case err != nil:
		return BatchAudit{}, err
	case slices.Contains(raw.Warnings, estimator.WarnTooFewRows):
		return BatchAudit{}, check.Errorf(check.ErrTooFewRows, "%d given, at least 16 needed, or the whole population", d.Rows)
	case raw.Moments.ExampleVariance == 0:
		return BatchAudit{}, check.Invalidf("no variance to keep: %v", estimator.WarnIdenticalRows)
	}

	// The simulation works in units of a batch's root mean square norm.
	variance, signal := raw.Moments.ExampleVariance, max(raw.Moments.Signal, 0)
	unit := math.Hypot(math.Sqrt(signal), math.Sqrt(variance/float64(b.Size)))
	if threshold < leastLength*unit {
		return BatchAudit{}, check.Errorf(check.ErrOutOfRange, "threshold is %v, must be at least %v of a batch's norm of %v", threshold, leastLength, unit)
	}
	points, err := coordinates(ctx, v, d, unit)
	if err != nil {
		return BatchAudit{}, err
	}
	stream := *g
	sim := simulation{
		design:      d,
		rowsInBatch: b.Size / int(d.Size(0)),
		threshold:   threshold / unit,
		heavy:       raw.Tail == estimator.TailHeavy || slices.Contains(raw.Warnings, estimator.WarnFewRowsDominate),
		random:      rand.New(&stream),
	}
	estimate, low, high, err := sim.bracket(ctx, points, b.Draws)
	if err != nil {
		return BatchAudit{}, err
	}
	*g = stream

	if sim.heavy && math.IsInf(raw.NoiseScale.High, 1) {
		// Subsets of a few large rows can all agree on no signal. It could be V/Low.
		for _, norm := range []int{gradNorm, clippedMeanNorm, biasNorm} {
			high[norm] = max(high[norm], math.Sqrt(variance/raw.NoiseScale.Low)/unit)
		}
	}
	if slices.Contains(raw.Warnings, estimator.WarnCorrelatedRows) {
		low, high = figures{}, unknown
	}
	interval := func(figure int, unit float64) estimator.Interval {
		return estimator.Interval{Estimate: estimate[figure] * unit, Low: low[figure] * unit, High: high[figure] * unit}
	}
	audit := BatchAudit{
		ShareClipped:    interval(shareClipped, 1),
		VarianceKept:    interval(varianceKept, 1),
		Bias:            interval(biasNorm, unit),
		GradNorm:        interval(gradNorm, unit),
		ClippedMeanNorm: interval(clippedMeanNorm, unit),
		ClippedVariance: interval(clippedVariance, unit*unit),
		Cosine:          estimator.Interval{Low: -1, High: 1},
		CosineResolved:  low[gradNorm] > leastLength && low[clippedMeanNorm] > 0,
		Warnings:        raw.Warnings,
	}
	if audit.CosineResolved {
		audit.Cosine = interval(cosine, 1)
	}
	return audit, nil
}

func (b BatchOptions) check(d rows.Design) error {
	size := int(d.Size(0))
	if err := cmp.Or(check.Length("BatchOptions.Size", b.Size, 1), check.AtLeast("BatchOptions.Draws", b.Draws, minDraws), equalSizes(d)); err != nil {
		return err
	}
	if b.Size%size != 0 {
		return check.Invalidf("BatchOptions.Size is %d, must be a multiple of the %d examples in a row", b.Size, size)
	}
	return nil
}
