package clipping

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep/jackknife"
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

// EstimateBatch audits clipping as most trainers do it: the gradients of b.Size
// examples are averaged, and the average is clipped as [ByGlobalNorm] does.
// [Estimate] audits clipping each row before the average, as private SGD does.
// At one threshold the two differ greatly, since an average is much shorter
// than its terms.
//
// The rows are examples or micro-batches of one size, taken before any clipping,
// and a batch may hold more examples than they do. The threshold applies with
// c.Factor removed and c.Precondition applied, so leave that unset if clipping
// comes before the optimiser, as it usually does. c.Population says how the rows
// were drawn; the batches are drawn with replacement.
//
// Under c.Weights a batch's gradient is Σwᵢgᵢ/Σwᵢ over its own rows, as for a mean
// over its tokens, or 0 if none has weight. ∇f is the mean of that, which for a
// small batch is not quite the weighted mean of all rows. b.Size then counts
// sequences, not tokens.
//
// Batches are simulated by drawing rows, and an interval is the range of 39 repeats
// on subsets of them and of two with larger gradients. The manual has the [method]
// and the coverage.
//
// Special cases:
//   - If the rows are the whole of c.Population, an example each, only the
//     simulation's error is left.
//   - Otherwise fewer than 16 rows are an [estimator.ErrTooFewRows], and rows
//     with [estimator.WarnCorrelatedRows] get bounds that claim nothing.
//   - Identical rows are an error, and a threshold below 1e-9 of a batch's root
//     mean square norm is an [estimator.ErrOutOfRange].
//
// For n rows of d columns it takes O(n·min(n, d)) memory, and O(nd·min(n, d))
// time before the draws, whose cost does not grow with d beyond 2n. If ctx ends
// first, EstimateBatch returns its error. After any error g is as it was.
//
// [method]: https://github.com/gradregime/gradregime/blob/main/docs/clipping.md
func EstimateBatch(ctx context.Context, s estimator.Sample, c estimator.Contract, threshold float64, b BatchOptions, g *seeds.Generator) (BatchAudit, error) {
	b.Draws = cmp.Or(b.Draws, defaultDraws)
	v, d, err := rows.For(opaque.Open(s), rows.Contract(c), 2)
	if err := cmp.Or(check.Present("ctx", ctx != nil), check.Present("generator", g != nil), err, check.Positive("threshold", threshold)); err != nil {
		return BatchAudit{}, err
	}
	j, err := jackknife.FirstPass(v, d)
	if err := cmp.Or(checkEqualSizes(d), err); err != nil {
		return BatchAudit{}, err
	}
	noise, err := rawNoise(s, c, j)
	if err := cmp.Or(err, b.check(d)); err != nil {
		return BatchAudit{}, err
	}
	if slices.Contains(noise.Warnings, estimator.WarnTooFewRows) {
		return BatchAudit{}, check.Errorf(check.ErrTooFewRows, "%d given, at least 16 needed, or the whole population", d.Rows)
	}

	// The simulation works in units of a batch's root mean square norm.
	V, G := noise.Moments.ExampleVariance, noise.Moments.Signal
	unit := rows.BatchNorm(V, G, b.Size)
	if threshold < leastLength*unit {
		return BatchAudit{}, check.Errorf(check.ErrOutOfRange, "threshold is %v, must be at least %v of a batch's norm of %v", threshold, leastLength, unit)
	}
	sample, err := weightedRows(ctx, v, d, unit)
	if err != nil {
		return BatchAudit{}, err
	}
	raw, err := newScaledRows(j.Survey.Sums, d, 0)
	if err != nil {
		return BatchAudit{}, err
	}
	if leavesDoubt(d) {
		raw.setMargins(&j.Influence, d)
	}
	stream := *g
	sim := simulation{design: d, rowsInBatch: b.Size / int(d.Size(0)), threshold: threshold / unit, random: rand.New(&stream)}
	a, err := sim.bracket(ctx, sample, b.Draws, heavy(noise))
	if err != nil {
		return BatchAudit{}, err
	}

	// No subset shows the large rows that the sample missed. So one more run has the
	// variance at its upper bound, and another the signal too. Neither moves g.
	sim.extraNoise = raw.variance.High/raw.variance.Estimate - 1
	for _, more := range []float64{0, raw.meanNorm.High*raw.meanNorm.High - G} {
		addSignal(sample, more/unit/unit)
		spare := stream
		sim.random = rand.New(&spare)
		larger, err := sim.run(ctx, sample, b.Draws/repeatSaving)
		if err != nil {
			return BatchAudit{}, err
		}
		a.widen(larger)
	}
	*g = stream
	return finish(a, unit, noise), nil
}

// finish puts a simulated audit in the gradients' units, and withholds what the rows cannot tell.
func finish(a BatchAudit, unit float64, noise estimator.Noise) BatchAudit {
	a.Bias, a.GradNorm, a.ClippedMeanNorm = times(a.Bias, unit), times(a.GradNorm, unit), times(a.ClippedMeanNorm, unit)
	a.ClippedVariance, a.Warnings = times(a.ClippedVariance, unit*unit), noise.Warnings
	if heavy(noise) && math.IsInf(noise.NoiseScale.High, 1) {
		// Subsets of a few large rows can all agree on no signal. It could be V/Low.
		for _, norm := range []*estimator.Interval{&a.Bias, &a.GradNorm, &a.ClippedMeanNorm} {
			norm.High = max(norm.High, math.Sqrt(noise.Moments.ExampleVariance/noise.NoiseScale.Low))
		}
	}
	if !supportsBounds(noise) {
		a.widen(unknown())
	}
	if a.GradNorm.Low <= leastLength*unit || a.ClippedMeanNorm.Low == 0 {
		a.Cosine = unknown().Cosine
	}

	// Cosines above 1 show how far an estimate errs upwards, so Low falls by as much.
	low := min(a.Cosine.Low, 1) - max(a.Cosine.High-1, 0)
	a.Cosine = estimator.Interval{Estimate: clamp(a.Cosine.Estimate, 1), Low: clamp(low, 1), High: clamp(a.Cosine.High, 1)}
	return a
}

func (b BatchOptions) check(d rows.Design) error {
	size := int(d.Size(0))
	if err := cmp.Or(check.Length("BatchOptions.Size", b.Size, 1), check.AtLeast("BatchOptions.Draws", b.Draws, minDraws)); err != nil {
		return err
	}
	if b.Size%size != 0 {
		return check.Invalidf("BatchOptions.Size is %d, must be a multiple of the %d examples in a row", b.Size, size)
	}
	return nil
}

// bracket returns the figures from all the rows, and their range over repeats on
// subsets. The mean of half a sample strays from the sample's as far as that does
// from the truth. A subset is larger as less of the population is unseen, and
// smaller under a heavy tail, of which a sample usually shows too little.
func (s simulation) bracket(ctx context.Context, sample []row, draws int, heavy bool) (BatchAudit, error) {
	a, err := s.run(ctx, sample, draws)
	if err != nil {
		return BatchAudit{}, err
	}
	unseen := 3 / float64(draws) // so rare an event can miss every draw, one time in 20
	a.ShareClipped.Low = max(a.ShareClipped.Low-unseen, 0)
	a.ShareClipped.High = min(a.ShareClipped.High+unseen, 1)

	n := len(sample)
	leftOut := 1 - s.seen(n) // for each row that is kept
	if heavy {
		leftOut *= 3
	}
	subset := sample[:int(float64(n)/(1+leftOut))]
	for range repeats {
		s.random.Shuffle(n, func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
		repeat, err := s.run(ctx, subset, draws/repeatSaving)
		if err != nil {
			return BatchAudit{}, err
		}
		a.widen(repeat)
	}
	return a, nil
}
