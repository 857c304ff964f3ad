package clipping

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
	"github.com/gradregime/gradregime/internal/sweep/jackknife"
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
	if err := cmp.Or(rows.Contract(c).Unweighted("clipping.Estimate", "clip rows that carry their weights"), err, check.Positive("threshold", threshold), equalSizes(d)); err != nil {
		return SampleAudit{}, err
	}
	if d.Size(0) > 1 {
		d.Population = 0 // clipped micro-batches are no draw from a fixed population
	}
	raw, err := estimator.Estimate(estimator.Sample(v.ForUpperBound()), estimator.Contract(d.Contract))
	if err != nil {
		return SampleAudit{}, err
	}
	if raw.Moments.ExampleVariance == 0 {
		return SampleAudit{}, check.Invalidf("no variance to keep: %v", estimator.WarnIdenticalRows)
	}
	g, err := newGains(v, d, threshold)
	if err != nil {
		return SampleAudit{}, err
	}
	hasInterval := raw.NoiseScale.Low > 0 && !slices.Contains(raw.Warnings, estimator.WarnCorrelatedRows)
	found, err := measureUnder(v, d, hasInterval, g.sets()...)
	if err != nil {
		return SampleAudit{}, err
	}
	clipped, bias, difference := found[0], found[1], found[len(found)-1]

	a := SampleAudit{ShareClipped: float64(g.rowsClipped) / float64(d.Rows), Warnings: raw.Warnings}
	a.VarianceKept = clipped.variance / raw.Moments.ExampleVariance * g.shrinkage * g.shrinkage
	a.ClippedVariance = a.VarianceKept * raw.Moments.ExampleVariance / d.Size(0)
	if a.BiasResolved = d.Census() || bias.resolved; a.BiasResolved {
		a.Bias = math.Sqrt(bias.signal)
	}
	if a.ClippedMeanResolved = d.Census() || clipped.firm; a.ClippedMeanResolved {
		a.ClippedMeanNorm = math.Sqrt(clipped.signal) * g.shrinkage
	}
	rawFirm := raw.Moments.Signal > 0 && raw.NoiseScale.High/maxCosineSlack <= raw.NoiseScale.Estimate
	if a.CosineResolved = rawFirm && clipped.firm; a.CosineResolved {
		inner := (raw.Moments.Signal-difference.signal)/2 + clipped.signal/2
		a.GradNorm = math.Sqrt(raw.Moments.Signal)
		a.Cosine = clamp(inner/a.GradNorm/math.Sqrt(clipped.signal), 1)
	}
	return a, nil
}

func equalSizes(d rows.Design) error {
	if len(d.RowSizes) == 0 || slices.Min(d.RowSizes) == slices.Max(d.RowSizes) {
		return nil
	}
	return check.Invalidf("Contract.RowSizes range from %d to %d, must be equal to audit clipping", slices.Min(d.RowSizes), slices.Max(d.RowSizes))
}

// gains are what clipping multiplies the rows by. The kernels apply them as they read.
type gains struct {
	values      []float64
	rowsClipped int
	shrinkage   float64 // the largest gain of a row that is not zero
}

func newGains(v rows.View, d rows.Design, threshold float64) (g gains, err error) {
	if g.values, err = sweep.SquaredNorms(v, d); err != nil {
		return gains{}, err
	}
	shortest, rowsClipped := math.Inf(1), 0
	for i, squaredNorm := range g.values {
		norm := math.Sqrt(squaredNorm) / math.Abs(d.Factor)
		g.values[i] = min(1, threshold/norm)
		if norm > threshold {
			rowsClipped++
		}
		if 0 < norm && norm < shortest {
			shortest = norm
		}
	}
	g.rowsClipped, g.shrinkage = rowsClipped, min(1, threshold/shortest)
	if !check.IsNormal(g.shrinkage * g.shrinkage) {
		return gains{}, check.Errorf(check.ErrOutOfRange, "the threshold is %v of the shortest row's norm", g.shrinkage)
	}
	return g, nil
}

// sets returns the gains of the clipped rows and of the bias.
//
// A low threshold shrinks every row. Undoing their common shrinkage leaves the
// angle alone, and keeps G + G_c − G_δ from cancelling. The difference from the
// raw rows is then no longer the bias, and comes third.
func (g gains) sets() []sweep.Gains {
	bias := sweep.Gains{Values: g.values, Offset: -1}
	if g.shrinkage == 1 {
		return []sweep.Gains{{Values: g.values}, bias}
	}
	clipped := make([]float64, len(g.values))
	for i, gain := range g.values {
		clipped[i] = min(gain/g.shrinkage, 1)
	}
	return []sweep.Gains{{Values: clipped}, bias, {Values: clipped, Offset: -1}}
}

// A finding is the moments of the rows under some gains, and how well the signal is known.
type finding struct {
	variance, signal float64

	resolved bool // its noise scale has an upper bound
	firm     bool // of at most maxCosineSlack times the estimate
}

// measureUnder returns a finding for each set of gains. It judges them by the
// interval of [estimator.Estimate], whose lower end would cost another pass.
func measureUnder(v rows.View, d rows.Design, hasInterval bool, gains ...sweep.Gains) ([]finding, error) {
	surveys, err := sweep.NewSurveys(v, d, gains...)
	if err != nil {
		return nil, err
	}
	found := make([]finding, len(surveys))
	for k, survey := range surveys {
		f := &found[k]
		switch f.variance, f.signal, err = d.Moments(survey.Sums); {
		case err != nil:
			return nil, err
		case !hasInterval || f.signal <= 0:
		case f.variance == 0 || d.Census(): // no interval, and no doubt
			f.resolved, f.firm = true, true
		default:
			f.judge(jackknife.Visit(survey, d), d.Rows)
		}
	}
	return found, nil
}

// judge asks whether B = maxCosineSlack lies outside Fieller's interval, in units
// where V = G = 1: whether (1 − B)² ≥ v² − 2ρ·v·Bg + B²g².
func (f *finding) judge(j *jackknife.Influence, rows int) {
	const B = maxCosineSlack
	t := distuv.StudentsT{Sigma: 1, Nu: float64(rows - 1)}.Quantile(0.975)
	x := j.VarianceMargin(t)
	below, _ := j.SignalMargins(t, 1)
	v, g, ρ := math.Expm1(x+3*x*x), below/f.signal, j.Correlation()
	f.resolved = g < 1
	f.firm = f.resolved && (1-B)*(1-B) >= v*v-2*ρ*v*B*g+B*B*g*g
}
