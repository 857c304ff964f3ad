package forecast

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/internal/hessian"
	"github.com/gradregime/gradregime/seeds"
)

const (
	minRows      = 3 // two must remain when the jackknife leaves one out
	maxRows      = 16
	defaultDepth = 6
	maxDepth     = 64 // the modes are found densely, at cubic cost

	minGroupsCarryingVariance = 3
)

// Options tune a [Survey].
type Options struct {
	// Loss is the present loss above its floor, which for a model that can fit
	// its data is the loss itself. 0 means unknown, and then every forecast warns.
	Loss float64

	// CrossEntropy says that the loss is one, and needs Loss. Forecasts then let
	// the curvature and the variance fall with the loss. That about halves their
	// error, and they take 5 to 20 times as long.
	CrossEntropy bool

	// Depth is the number of products for each row, at most 64; 0 means 6.
	// That mostly resolves the modes that matter over hundreds of steps. Where it
	// does not, a forecast has [WarnTooShallow].
	Depth int

	// Progress, unless nil, is called after each product. The total falls if
	// the modes run out early.
	Progress func(done, total int)
}

// Survey rotates a sample of gradients into the modes of h, by block Lanczos
// iteration from its rows. It needs 3 rows, and warns below 16. More are dealt
// into 16, in a fixed shuffled order. They sharpen the estimate of the noise,
// though its margin stays that of the 16.
//
// Let h give Gauss-Newton products if it can. The true Hessian of a deep network
// has negative modes, which a quadratic model cannot follow. It must not depend
// on which rows were drawn: take it from other examples, or from all. Take
// many: no margin covers the sampling of h, and with 512 digits one verdict in
// seven was wrong.
//
// With c.Precondition = P, which must not be negative, the update is
// w ← w − αPv. The rows are then multiplied by √P, and the modes are those of
// √P·H·√P. Pass h without P.
//
// The cost is at most 16·Depth products, and memory for 45 gradients in float64.
// The errors are those of [estimator.Estimate] and [regime.TopCurvature].
func Survey(ctx context.Context, h regime.Hessian, s estimator.Sample, c estimator.Contract, o Options) (Spectrum, error) {
	source := hessian.Source(h)
	if err := cmp.Or(check.Present("ctx", ctx != nil), source.Err(), o.check()); err != nil {
		return Spectrum{}, err
	}
	var err error
	if c.Precondition, err = hessian.Root(c.Precondition); err != nil {
		return Spectrum{}, err
	}
	v, d, err := rows.For(rows.View(s), rows.Contract(c), minRows)
	if err != nil {
		return Spectrum{}, err
	}
	_, columns := v.Dims()
	if err := cmp.Or(source.Fits(columns), ctx.Err()); err != nil {
		return Spectrum{}, err
	}
	noise, err := estimator.Estimate(s, c)
	if err != nil {
		return Spectrum{}, err
	}
	mean, err := estimator.Mean(nil, s, c)
	if err != nil {
		return Spectrum{}, err
	}

	folded, sizes, carrying := fold(v, d, mean, noise.Moments.ExampleVariance)
	l := newLanczos(source, d.Precondition, folded, cmp.Or(o.Depth, defaultDepth))
	if err := l.run(ctx, o.Progress); err != nil {
		return Spectrum{}, err
	}
	r := rotated{Version: version, RowSizes: sizes, Population: d.Population, Unresolved: l.unresolved(sizes), Loss: o.Loss, CrossEntropy: o.CrossEntropy}
	if r.Curvatures, r.Rows, err = l.modes(); err != nil {
		return Spectrum{}, err
	}
	r.Warnings.addIf(l.disagreement() > hessian.MaxDisagreement, WarnProductsDisagree)
	r.Warnings.addIf(slices.Contains(noise.Warnings, estimator.WarnCorrelatedRows), WarnCorrelatedRows)
	r.Warnings.addIf(noise.Moments.ExampleVariance == 0 && !d.Census(), WarnIdenticalRows)
	r.Warnings.addIf(d.Drawn() < 1 && fewRowsDominate(noise, carrying), WarnFewRowsDominate)
	return newSpectrum(r)
}

// fewRowsDominate reports whether rows not seen could overturn a forecast. That
// takes uneven weights, or a skewed variance and a signal too weak to outweigh it.
func fewRowsDominate(n estimator.Noise, groupsCarryingVariance float64) bool {
	skewed := n.Tail == estimator.TailHeavy || groupsCarryingVariance < minGroupsCarryingVariance
	unresolved := n.NoiseScale.Low > 0 && math.IsInf(n.NoiseScale.High, 1)
	return skewed && unresolved || slices.Contains(n.Warnings, estimator.WarnUnevenWeights)
}

func (o Options) check() error {
	if o.Depth < 0 || o.Depth > maxDepth {
		return check.Invalidf("Options.Depth is %d, must be from 0 to %d", o.Depth, maxDepth)
	}
	if o.CrossEntropy && o.Loss == 0 {
		return check.Invalidf("Options.Loss is 0, must be given with Options.CrossEntropy")
	}
	return check.NonNegative("Options.Loss", o.Loss)
}

// fold deals the rows into at most 16 groups, and returns each group's gradient,
// with the contract applied, and its number of examples; and how many groups, in
// effect, carry the variance. The shuffle makes the groups a random partition even
// of a whole data set in sorted order.
//
// All the rows know the total variance far better than 16 groups do, so the
// groups are scaled to it, and have only to say how it is shared among the modes.
func fold(v rows.View, d rows.Design, mean []float64, variance float64) (folded [][]float64, sizes []float64, carrying float64) {
	folded, sizes = make([][]float64, min(d.Rows, maxRows)), make([]float64, min(d.Rows, maxRows))
	for k := range folded {
		folded[k] = make([]float64, len(mean))
	}
	deviation := make([]float64, len(mean))
	for i, place := range rand.New(seeds.New(0)).Perm(d.Rows) {
		d.Deviation(deviation, v, i, mean)
		floats.AddScaled(folded[place%maxRows], d.Size(i), deviation)
		sizes[place%maxRows] += d.Size(i)
	}
	var squares, norm float64
	for k, sum := range folded {
		floats.Scale(1/sizes[k], sum)
		a := sizes[k] * floats.Dot(sum, sum)
		squares, norm = squares+a, math.Hypot(norm, a)
	}
	groups, scale := design(sizes, d.Population), 1.0
	if d.Rows > maxRows && squares > 0 {
		seen, _ := groups.Unbiased(rows.Sums{Squares: squares})
		scale = math.Sqrt(variance) / math.Sqrt(seen)
	}
	for _, group := range folded {
		floats.AddScaledTo(group, mean, scale, group)
	}
	return folded, sizes, (squares / norm) * (squares / norm)
}
