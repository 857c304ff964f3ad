package forecast

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/adam"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
	"github.com/gradregime/gradregime/regime/internal/hessian"
	"github.com/gradregime/gradregime/seeds"
)

const minGroupsCarryingVariance = 3

// gathered is what a survey learns from the rows, before it takes any product.
type gathered struct {
	view   rows.View
	design rows.Design // whose Precondition is √P
	noise  estimator.Noise
	mean   []float64
	plain  norms

	squares []float64 // of each row's deviation, times its size

	// The rows, dealt into at most 16 groups.
	groups   [][]float64
	sizes    []float64
	carrying float64 // how many groups, in effect, carry the variance
}

func gather(ctx context.Context, source hessian.Source, s estimator.Sample, c estimator.Contract, o Options) (g gathered, err error) {
	if g.view, g.design, err = rows.For(opaque.Open(s), rows.Contract(c), minRows); err != nil {
		return g, err
	}
	_, columns := g.view.Dims()
	if n := len(o.Parameters); n != 0 && n != columns {
		return g, check.Invalidf("Options.Parameters has %d values for %d columns", n, columns)
	}
	if err := cmp.Or(source.Fits(columns), ctx.Err()); err != nil {
		return g, err
	}
	precondition := c.Precondition
	c.Precondition = nil
	var plain estimator.Moments
	if o.Adam != nil || len(precondition) > 0 {
		if plain, err = estimator.Measure(s, c); err != nil {
			return g, err
		}
	}
	if a := o.Adam; a != nil {
		κ := rows.ClipFactor(a.Clip, rows.BatchNorm(plain.ExampleVariance, plain.Signal, a.Batch))
		if precondition, err = adam.State(*a).Precondition(opaque.Open(s), rows.Contract(c), κ); err != nil {
			return g, err
		}
	}
	if c.Precondition, err = hessian.Root(precondition); err != nil {
		return g, err
	}
	g.design.Precondition = c.Precondition
	if g.noise, err = estimator.Estimate(s, c); err != nil {
		return g, err
	}
	plain = cmp.Or(plain, g.noise.Moments)
	g.plain = norms{max(plain.Signal, 0), plain.ExampleVariance}
	if g.mean, err = estimator.Mean(nil, s, c); err != nil {
		return g, err
	}
	err = g.fold(ctx)
	return g, err
}

// fold deals the rows into groups. The shuffle makes those a random partition even
// of a whole data set in sorted order.
//
// All the rows know the total variance far better than 16 groups do, so the
// groups are scaled to it, and have only to say how it is shared among the modes.
func (g *gathered) fold(ctx context.Context) error {
	d, n := &g.design, min(g.design.Rows, maxRows)
	g.groups, g.sizes, g.squares = sweep.Zeros(n, len(g.mean)), make([]float64, n), make([]float64, d.Rows)
	places := rand.New(seeds.New(0)).Perm(d.Rows)
	for i, place := range places {
		g.sizes[place%maxRows] += d.Size(i)
	}
	for _, squares := range sweep.OverParts(len(g.mean), func(from, to int) []float64 { return g.deal(ctx, places, from, to) }) {
		floats.Add(g.squares, squares)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	var squares, norm float64
	for k, sum := range g.groups {
		length := hessian.Length(sum) / g.sizes[k]
		square := g.sizes[k] * length * length
		squares, norm = squares+square, math.Hypot(norm, square)
	}
	g.carrying = (squares / norm) * (squares / norm)

	groups, scale := design(g.sizes, d.Population), 1.0
	if d.Rows > maxRows && squares > 0 {
		seen, _ := groups.Unbiased(rows.Sums{Squares: squares})
		scale = math.Sqrt(g.noise.Moments.ExampleVariance) / math.Sqrt(seen)
	}
	means := make([]sweep.Update, n)
	for k, sum := range g.groups {
		means[k] = sweep.Update{Vector: sum, Keep: scale / g.sizes[k], Weights: []float64{1}, Others: [][]float64{g.mean}}
	}
	return sweep.Apply(ctx, means...)
}

// deal adds some columns of each row's deviation to its group, and returns their
// share of the squares.
func (g *gathered) deal(ctx context.Context, places []int, from, to int) []float64 {
	d, view := g.design, g.view.Columns(from, to)
	if d.Precondition != nil {
		d.Precondition = d.Precondition[from:to]
	}
	deviation, squares := make([]float64, to-from), make([]float64, d.Rows)
	for i := 0; i < d.Rows && ctx.Err() == nil; i++ {
		d.Deviation(deviation, view, i, g.mean[from:to])
		squares[i] = d.Size(i) * floats.Dot(deviation, deviation)
		floats.AddScaled(g.groups[places[i]%maxRows][from:to], d.Size(i), deviation)
	}
	return squares
}

// describe returns the part of a Spectrum that needs no product.
func (g *gathered) describe(o Options) rotated {
	d := &g.design
	r := rotated{
		Version: version, RowSizes: g.sizes, Population: d.Population,
		Loss: o.Loss, CrossEntropy: o.CrossEntropy, StepSum: o.StepSum,
		Plain: g.plain, RowSize: d.Examples / float64(d.Rows), Spread: spread(g.squares),
	}
	if o.CurvatureExamples != AllExamples {
		r.CurvatureExamples = o.CurvatureExamples
	}
	r.Warnings.addIf(o.CurvatureExamples == 0, WarnUnknownCurvatureExamples)
	r.Warnings.addIf(len(o.Parameters) > 0 && d.Precondition == nil, WarnAdamLeftOut)
	if a := o.Adam; a != nil {
		r.Adam = &adamSettings{Beta2: a.Beta2, Steps: a.Steps, Batch: a.Batch, Clip: a.Clip, AMSGrad: a.AMSGrad}
	}
	r.Warnings.addIf(slices.Contains(g.noise.Warnings, estimator.WarnCorrelatedRows), WarnCorrelatedRows)
	r.Warnings.addIf(g.noise.Moments.ExampleVariance == 0 && !d.Census(), WarnIdenticalRows)
	r.Warnings.addIf(d.Drawn() < 1 && g.fewRowsDominate(), WarnFewRowsDominate)
	return r
}

// spread returns the variance of the values, over the square of their mean.
func spread(values []float64) float64 {
	if mean, sd := margin.MeanSD(values); sd > 0 {
		return (sd / mean) * (sd / mean)
	}
	return 0
}

// fewRowsDominate reports whether rows not seen could overturn a forecast. That
// takes uneven weights, or a skewed variance and a signal too weak to outweigh it.
func (g *gathered) fewRowsDominate() bool {
	unresolved := g.noise.NoiseScale.Low > 0 && math.IsInf(g.noise.NoiseScale.High, 1)
	skewed := g.noise.Tail == estimator.TailHeavy || g.carrying < minGroupsCarryingVariance
	return skewed && unresolved || slices.Contains(g.noise.Warnings, estimator.WarnUnevenWeights)
}
