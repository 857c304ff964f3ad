package clipping

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/rows"
)

// A simulation draws batches from gradient rows, and clips them.
type simulation struct {
	design      rows.Design
	rowsInBatch int
	threshold   float64
	extraNoise  float64 // the share by which the batches' variance exceeds the rows'
	random      *rand.Rand
}

// drawn returns the share of the population's examples that n of the rows hold.
func (s simulation) drawn(n int) float64 {
	return s.design.Drawn() * float64(n) / float64(s.design.Rows)
}

// seen returns the share of all possible rows that n of the rows are. Another
// shuffle makes other micro-batches, so even an epoch holds next to none of those.
func (s simulation) seen(n int) float64 {
	if s.design.Size(0) > 1 {
		return 0
	}
	return s.drawn(n)
}

// gain returns what clipping multiplies a gradient by.
func (s simulation) gain(squaredNorm float64) float64 {
	return rows.ClipFactor(s.threshold, math.Sqrt(squaredNorm))
}

// run returns the figures from one set of rows, as points.
func (s simulation) run(ctx context.Context, sample []row, draws int) (BatchAudit, error) {
	if !slices.ContainsFunc(sample, func(r row) bool { return r.weight > 0 }) {
		return unknown(), nil
	}
	c := newCloud(sample, s.drawn(len(sample)))
	b := newBatch(c, s.rowsInBatch, s.design.Population, s.seen(len(sample)))
	b.variance *= 1 + s.extraNoise
	raw := newTally(b, 1, draws)
	clipped := newTally(b, s.gain(floats.Dot(b.mean, b.mean)+b.variance), draws)
	firstOrder := spread{sum: make([]float64, len(c.mean))}
	var timesClipped int
	for range draws {
		if err := ctx.Err(); err != nil {
			return BatchAudit{}, err
		}
		b.draw(s.random)
		gain := s.gain(floats.Dot(b.gradient, b.gradient))
		if gain < 1 {
			timesClipped++
		}
		raw.add(b, 1)
		clipped.add(b, gain)
		firstOrder.add(b.firstOrderNoise)
	}

	a := means(c, raw.gains, clipped.gains, s.threshold)
	a.ShareClipped = point(float64(timesClipped) / float64(draws))
	a.VarianceKept = point(1)
	if raw.variance() > clipped.variance() {
		a.VarianceKept = point(clipped.variance() / raw.variance())
	}
	// The first-order noise has a known variance, and shares the others' error.
	a.ClippedVariance = point(clipped.variance())
	if firstOrder.variance() > 0 {
		a.ClippedVariance = point(b.variance * (clipped.variance() / firstOrder.variance()))
	}
	return a, nil
}

// means returns the figures that concern ∇f = E ρᵢwᵢgᵢ and μ = E γᵢwᵢgᵢ, for the
// rows' gains ρ before clipping and γ after. Without weights every ρᵢ is 1.
// The cosine is a ratio of estimates, and can pass ±1.
func means(c cloud, before, after twice, threshold float64) BatchAudit {
	var ρ, γ, δ [2]scaled
	for half := range δ {
		ρ[half], γ[half] = c.scaledBy(before[half]), c.scaledBy(after[half])
		δ[half] = c.scaledBy(floats.SubTo(make([]float64, len(c.weights)), after[half], before[half]))
	}
	gradNorm := root(c.product(ρ[0], ρ[1]))
	clippedNorm := min(root(c.product(γ[0], γ[1])), threshold)
	a := BatchAudit{Bias: point(root(c.product(δ[0], δ[1]))), GradNorm: point(gradNorm), ClippedMeanNorm: point(clippedNorm)}
	if lengths := gradNorm * clippedNorm; lengths > 0 {
		inner := (c.product(γ[0], ρ[1]) + c.product(γ[1], ρ[0])) / 2
		a.Cosine = point(inner / lengths)
	}
	return a
}

// twice holds two estimates of a value for each row, from alternate draws. Their
// errors are independent, and so drop out of a product of one with the other.
type twice [2][]float64

// A tally sums up batches that are each multiplied by a gain. It measures from a
// typical gain, so that only what differs from that carries the simulation's error.
type tally struct {
	spread        // of gain·batch − typical·mean
	gains   twice // by which each row enters the mean
	typical float64
	perPick float64 // n over the picks in half of the draws
	scratch []float64
}

func newTally(b *batch, typical float64, draws int) *tally {
	n, dim := len(b.cloud.weights), len(b.mean)
	return &tally{
		spread:  spread{sum: make([]float64, dim)},
		gains:   twice{slices.Repeat([]float64{typical}, n), slices.Repeat([]float64{typical}, n)},
		typical: typical,
		perPick: float64(n) / (b.size * float64(draws) / 2),
		scratch: make([]float64, dim),
	}
}

func (t *tally) add(b *batch, gain float64) {
	gains, excess := t.gains[t.count%2], gain*b.perWeight-t.typical
	for _, i := range b.picks.rows {
		gains[i] += excess * t.perPick * b.picks.counts[i]
	}
	floats.ScaleTo(t.scratch, t.typical, b.noise)
	floats.AddScaled(t.scratch, gain-t.typical, b.gradient)
	t.spread.add(t.scratch)
}

// A spread sums vectors whose mean is small beside their scatter.
type spread struct {
	count   int
	sum     []float64
	squares float64
}

func (s *spread) add(x []float64) {
	s.count++
	floats.Add(s.sum, x)
	s.squares += floats.Dot(x, x)
}

func (s *spread) variance() float64 {
	n := float64(s.count)
	return max(s.squares-floats.Dot(s.sum, s.sum)/n, 0) / n
}
