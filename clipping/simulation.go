package clipping

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/internal/rows"
)

// The figures of a [BatchAudit].
const (
	shareClipped = iota
	varianceKept
	biasNorm
	gradNorm
	clippedMeanNorm
	clippedVariance
	cosine
)

type figures [cosine + 1]float64

// unknown holds the upper bounds that need no data.
var unknown = figures{1, 1, math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1), 1}

// A simulation draws batches from gradient rows, and clips them.
type simulation struct {
	design      rows.Design
	rowsInBatch int
	threshold   float64
	heavy       bool // a few rows carry the variance
	random      *rand.Rand
}

// seen returns the share of all possible rows that n of the rows are. Another
// shuffle makes other micro-batches, so even an epoch holds next to none of those.
func (s *simulation) seen(n int) float64 {
	if s.design.Size(0) > 1 {
		return 0
	}
	return s.design.Drawn() * float64(n) / float64(s.design.Rows)
}

// bracket returns the figures from all the points, and their range over repeats
// on subsets. The mean of half a sample strays from the sample's as far as that
// does from the truth. A subset is larger as less of the population is unseen,
// and smaller under a heavy tail, of which a sample usually shows too little.
func (s *simulation) bracket(ctx context.Context, points [][]float64, draws int) (estimate, low, high figures, err error) {
	if estimate, err = s.run(ctx, points, draws); err != nil {
		return estimate, low, high, err
	}
	low, high = estimate, estimate
	unseen := 3 / float64(draws) // so rare an event can miss every draw, one time in 20
	low[shareClipped], high[shareClipped] = max(low[shareClipped]-unseen, 0), min(high[shareClipped]+unseen, 1)

	n := len(points)
	leftOut := 1 - s.seen(n) // for each row that is kept
	if s.heavy {
		leftOut *= 3
	}
	subset := int(float64(n) / (1 + leftOut))
	for range repeats {
		s.random.Shuffle(n, func(i, j int) { points[i], points[j] = points[j], points[i] })
		repeat, err := s.run(ctx, points[:subset], draws/repeatSaving)
		if err != nil {
			return estimate, low, high, err
		}
		for f, x := range repeat {
			low[f], high[f] = min(low[f], x), max(high[f], x)
		}
	}
	return estimate, low, high, nil
}

// run returns the figures from one set of points.
func (s *simulation) run(ctx context.Context, points [][]float64, draws int) (figures, error) {
	n, dim, k := len(points), len(points[0]), float64(s.rowsInBatch)
	c := newCloud(points, s.design.Drawn()*float64(n)/float64(s.design.Rows))
	one := slices.Repeat([]float64{1}, n)
	signal, variance := max(c.product(one, one), 0), c.squares/float64(n-1)/k
	if population := float64(s.design.Population); population > 0 {
		variance *= (population - 1) / population
	}
	gradient := make([]float64, dim)
	if signal > 0 {
		floats.ScaleTo(gradient, math.Sqrt(signal/floats.Dot(c.mean, c.mean)), c.mean)
	}

	// Everything is measured from a typical factor, so only what clipping does
	// beyond that carries the simulation's error. Alternate draws fill two sets of
	// gains, whose errors are independent and so drop out of a product.
	typical := min(1, s.threshold/math.Sqrt(signal+variance))
	gains := [2][]float64{slices.Repeat([]float64{typical}, n), slices.Repeat([]float64{typical}, n)}
	before, after := spread{sum: make([]float64, dim)}, spread{sum: make([]float64, dim)}
	noise, batch, picks := make([]float64, dim), make([]float64, dim), picker{counts: make([]float64, n)}
	var clipped int
	for t := range draws {
		if err := ctx.Err(); err != nil {
			return figures{}, err
		}
		picks.draw(s.rowsInBatch, s.random)
		c.noise(noise, &picks, k, variance, s.seen(n))
		floats.AddTo(batch, gradient, noise)
		factor := min(1, s.threshold/math.Sqrt(floats.Dot(batch, batch)))
		if factor < 1 {
			clipped++
		}
		for _, i := range picks.rows {
			gains[t%2][i] += (factor - typical) * picks.counts[i] * float64(n) / k / (float64(draws) / 2)
		}
		before.add(noise)
		floats.Scale(typical, noise)
		floats.AddScaled(noise, factor-typical, batch) // factor·batch − typical·gradient
		after.add(noise)
	}

	f := figures{shareClipped: float64(clipped) / float64(draws), gradNorm: math.Sqrt(signal), varianceKept: 1}
	if after.squares(draws) < before.squares(draws) {
		f[varianceKept] = after.squares(draws) / before.squares(draws)
	}
	f[clippedVariance] = f[varianceKept] * variance
	f[clippedMeanNorm] = min(math.Sqrt(max(c.product(gains[0], gains[1]), 0)), s.threshold)
	if lengths := f[gradNorm] * f[clippedMeanNorm]; lengths > 0 {
		f[cosine] = clamp((c.product(gains[0], one)+c.product(gains[1], one))/2/lengths, 1)
	}
	floats.AddConst(-1, gains[0])
	floats.AddConst(-1, gains[1])
	f[biasNorm] = math.Sqrt(max(c.product(gains[0], gains[1]), 0))
	return f, nil
}

// A cloud is gradient rows, with their deviations dᵢ from their mean.
type cloud struct {
	points, deviations [][]float64
	mean               []float64
	distances          []float64 // ‖dᵢ‖²
	squares            float64   // Σ‖dᵢ‖²
	drawn              float64   // the share of the population's examples that it holds
}

func newCloud(points [][]float64, drawn float64) *cloud {
	n, dim := len(points), len(points[0])
	c := &cloud{points: points, mean: make([]float64, dim), distances: make([]float64, n), drawn: drawn}
	for _, point := range points {
		floats.AddScaled(c.mean, 1/float64(n), point)
	}
	c.deviations = slices.Collect(slices.Chunk(make([]float64, n*dim), dim))
	for i, deviation := range c.deviations {
		floats.SubTo(deviation, points[i], c.mean)
		c.distances[i] = floats.Dot(deviation, deviation)
		c.squares += c.distances[i]
	}
	return c
}

// product estimates ⟨E aᵢgᵢ, E bᵢgᵢ⟩ without bias, as the signal does ‖E gᵢ‖²: it
// is the product of the two means, less the covariance that sampling gives them.
func (c *cloud) product(a, b []float64) float64 {
	n := float64(len(c.points))
	meanA, meanB := make([]float64, len(c.mean)), make([]float64, len(c.mean))
	var own float64
	for i, point := range c.points {
		floats.AddScaled(meanA, a[i]/n, point)
		floats.AddScaled(meanB, b[i]/n, point)
		own += a[i] * b[i] * floats.Dot(point, point) / n
	}
	means := floats.Dot(meanA, meanB)
	return means - (1-c.drawn)*(own-means)/(n-1)
}

// noise sets dst to the noise of a batch of k picks, scaled to the given variance.
//
// If row i is picked cᵢ times the noise is Σ(cᵢ − k/n)dᵢ/k, and the row meets
// itself (cᵢ − k/n)² times in the squared norm. Different examples would do so
// only cᵢ times, and the norm would vary less from batch to batch. The noise is
// rescaled to match, except for the share of repeats that real batches have too.
func (c *cloud) noise(dst []float64, picks *picker, k, variance, seen float64) {
	clear(dst)
	n := float64(len(c.points))
	repeated, distinct := k*k/(n*n)*c.squares, 0.0
	for _, i := range picks.rows {
		count := picks.counts[i]
		floats.AddScaled(dst, count/k, c.deviations[i])
		repeated += count * (count - 2*k/n) * c.distances[i]
		distinct += count * (1 - 1/n) * c.distances[i]
	}
	if repeated > 0 {
		floats.Scale(math.Sqrt(variance/(c.squares/n/k)*(seen+(1-seen)*distinct/repeated)), dst)
	}
}

// A picker draws rows with replacement.
type picker struct {
	counts []float64 // how often each row was picked
	rows   []int     // those with a count above 0
}

func (p *picker) draw(k int, random *rand.Rand) {
	for _, i := range p.rows {
		p.counts[i] = 0
	}
	p.rows = p.rows[:0]
	n := len(p.counts)
	if k <= 32*n {
		for range k {
			p.add(random.IntN(n), 1)
		}
		return
	}
	// For so large a batch it is quicker to draw each row's count.
	left := float64(k)
	for i := range n - 1 {
		p.add(i, distuv.Binomial{N: left, P: 1 / float64(n-i), Src: random}.Rand())
		left -= p.counts[i]
	}
	p.add(n-1, left)
}

func (p *picker) add(i int, count float64) {
	if p.counts[i] == 0 && count > 0 {
		p.rows = append(p.rows, i)
	}
	p.counts[i] += count
}

// A spread sums vectors whose mean is small beside their scatter.
type spread struct {
	sum   []float64
	norms float64 // squared
}

func (s *spread) add(x []float64) {
	floats.Add(s.sum, x)
	s.norms += floats.Dot(x, x)
}

// squares returns the sum of the n vectors' squared distances from their mean.
func (s *spread) squares(n int) float64 { return max(s.norms-floats.Dot(s.sum, s.sum)/float64(n), 0) }
