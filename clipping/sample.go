package clipping

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// maxCosineSlack bounds High/Estimate for the noise scales behind a cosine. A
// signal that only just excludes zero has usually been helped by noise, which
// the raw and the clipped rows share, and which pulls their cosine towards 1.
const maxCosineSlack = 4

// A SampleAudit says what clipping does to real gradients, whose mean is ∇f
// before clipping and μ after.
type SampleAudit struct {
	ShareClipped float64 `json:"share_clipped"` // of the rows
	VarianceKept float64 `json:"variance_kept"` // the variance after clipping over that before

	// ClippedVariance is that of one clipped row about μ, summed over coordinates.
	ClippedVariance float64 `json:"clipped_variance"`

	// ClippedMeanNorm is ‖μ‖. If μ is too weak beside its noise,
	// ClippedMeanResolved is false and ClippedMeanNorm is 0.
	ClippedMeanNorm     float64 `json:"clipped_mean_norm"`
	ClippedMeanResolved bool    `json:"clipped_mean_resolved"`

	// Bias is ‖μ − ∇f‖. If the rows cannot tell it from zero, which does not
	// show that it is small, BiasResolved is false and Bias is 0.
	Bias         float64 `json:"bias"`
	BiasResolved bool    `json:"bias_resolved"`

	// Cosine is that of the angle between μ and ∇f; below 0, clipped steps lead
	// uphill. GradNorm is ‖∇f‖. If either vector is too weak beside its noise,
	// CosineResolved is false and both are 0. Otherwise the audit holds all
	// that regime.State.BiasedDescentBound asks of the gradients.
	Cosine         float64 `json:"cosine"`
	GradNorm       float64 `json:"grad_norm"`
	CosineResolved bool    `json:"cosine_resolved"`

	// Warnings are those of [estimator.Estimate] for the rows before clipping.
	Warnings []estimator.Warning `json:"warnings,omitempty"`
}

// Estimate audits the estimator that clips each row as [ByNorm] does. The
// threshold applies with c.Factor removed and c.Precondition applied. Most
// trainers clip the batch's gradient instead: for that, see [EstimateBatch].
//
// The rows "clipped minus raw" are a sample of the bias, so their signal G_δ
// (see [estimator.Measure]) is unbiased for its squared norm. With G and G_c
// the signals of the raw and the clipped rows,
//
//	Bias = √G_δ    GradNorm = √G    ClippedMeanNorm = √G_c
//	Cosine = (G + G_c − G_δ)/(2√(G·G_c))
//
// The cosine between the two sample means would be no substitute: they share
// their noise, which pulls it towards 1.
//
// The bias is resolved when the 95% interval of its signal excludes zero. The
// cosine divides by two signals, so it and their norms need more: each must be
// known to within a factor of 4. All take at least 16 uncorrelated rows, or the
// whole population.
//
// The rows are not copied. They must not all be identical, and must be of one
// size, since clipping biases each size differently; c.Weights is refused.
// Other errors are those of [estimator.Measure].
func Estimate(s estimator.Sample, c estimator.Contract, threshold float64) (SampleAudit, error) {
	v, d, err := rows.For(rows.View(s), rows.Contract(c), 2)
	if err := cmp.Or(rows.Contract(c).Unweighted("clipping.Estimate", "clip rows that carry their weights"), err, check.Positive("threshold", threshold)); err != nil {
		return SampleAudit{}, err
	}
	c = estimator.Contract(d.Contract) // without the empty rows, like v
	if d.RowSizes != nil && slices.Min(d.RowSizes) != slices.Max(d.RowSizes) {
		return SampleAudit{}, check.Invalidf("Contract.RowSizes range from %d to %d, must be equal to audit clipping",
			slices.Min(d.RowSizes), slices.Max(d.RowSizes))
	}
	if d.Size(0) > 1 {
		c.Population = 0 // clipped micro-batches are no draw from a fixed population
	}
	rows := rescaler{v, c}
	raw, err := rows.estimate(nil)
	if err != nil {
		return SampleAudit{}, err
	}
	if raw.Moments.ExampleVariance == 0 {
		return SampleAudit{}, check.Invalidf("no variance to keep: %v", estimator.WarnIdenticalRows)
	}
	gains, err := sweep.SquaredNorms(v, d)
	if err != nil {
		return SampleAudit{}, err
	}
	var clipped int
	var shrinkage float64 // the largest gain of a row that is not zero
	for i, squaredNorm := range gains {
		gains[i] = 1
		norm := math.Sqrt(squaredNorm) / math.Abs(d.Factor)
		if norm > threshold {
			gains[i] = threshold / norm
			clipped++
		}
		if norm > 0 {
			shrinkage = max(shrinkage, gains[i])
		}
	}
	audit := SampleAudit{ShareClipped: float64(clipped) / float64(d.Rows), Warnings: raw.Warnings}
	if err := audit.compare(rows, raw, gains, shrinkage); err != nil {
		return SampleAudit{}, err
	}
	audit.ClippedVariance = audit.VarianceKept * raw.Moments.ExampleVariance / d.Size(0)
	return audit, nil
}

// compare fills in what multiplying each row by its gain does. It overwrites gains.
func (a *SampleAudit) compare(rows rescaler, raw estimator.Noise, gains []float64, shrinkage float64) error {
	bias, err := rows.estimate(minusOne(gains))
	if err != nil {
		return err
	}
	// A low threshold shrinks every row. Undoing their common shrinkage leaves
	// the angle alone, and keeps G + G_c − G_δ from cancelling.
	difference := bias.Moments
	if !check.IsNormal(shrinkage * shrinkage) {
		return check.Errorf(check.ErrOutOfRange, "the threshold is %v of the shortest row's norm", shrinkage)
	}
	if shrinkage < 1 {
		for i := range gains {
			gains[i] = min(gains[i]/shrinkage, 1)
		}
		if difference, err = estimator.Measure(rows.sample(minusOne(gains)), rows.contract); err != nil {
			return err
		}
	}
	clipped, err := rows.estimate(gains)
	if err != nil {
		return err
	}
	a.VarianceKept = clipped.Moments.ExampleVariance / raw.Moments.ExampleVariance * shrinkage * shrinkage

	exact := rows.contract.Population == raw.Moments.Rows
	usable := raw.NoiseScale.Low > 0 && !slices.Contains(raw.Warnings, estimator.WarnCorrelatedRows)
	resolved := func(n estimator.Noise) bool {
		// Clipping can make the rows identical, which leaves them no interval and no doubt.
		return usable && n.Moments.Signal > 0 && (n.Moments.ExampleVariance == 0 || !math.IsInf(n.NoiseScale.High, 1))
	}
	if a.BiasResolved = exact || resolved(bias); a.BiasResolved {
		a.Bias = math.Sqrt(bias.Moments.Signal)
	}
	firm := func(n estimator.Noise) bool {
		return resolved(n) && (n.Moments.ExampleVariance == 0 || n.NoiseScale.High <= maxCosineSlack*n.NoiseScale.Estimate)
	}
	before, after := raw.Moments.Signal, clipped.Moments.Signal
	if a.ClippedMeanResolved = exact || firm(clipped); a.ClippedMeanResolved {
		a.ClippedMeanNorm = math.Sqrt(after) * shrinkage
	}
	if a.CosineResolved = firm(raw) && firm(clipped); a.CosineResolved {
		inner := (before-difference.Signal)/2 + after/2
		a.GradNorm = math.Sqrt(before)
		a.Cosine = clamp(inner/a.GradNorm/math.Sqrt(after), 1)
	}
	return nil
}

// A rescaler measures a sample with each row multiplied by a gain, which the
// kernels apply as they read.
type rescaler struct {
	view     rows.View
	contract estimator.Contract
}

func (r rescaler) sample(gains []float64) estimator.Sample {
	return estimator.Sample(r.view.WithGains(gains))
}

func (r rescaler) estimate(gains []float64) (estimator.Noise, error) {
	return estimator.Estimate(r.sample(gains), r.contract)
}

func minusOne(gains []float64) []float64 {
	differences := make([]float64, len(gains))
	for i, gain := range gains {
		differences[i] = gain - 1
	}
	return differences
}
