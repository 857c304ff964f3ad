package clipping

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// A row is a gradient gᵢ with its weight wᵢ in the loss.
type row struct {
	gradient []float64
	weight   float64
}

// A cloud is n rows whose weights average 1, with their deviations dᵢ = wᵢ(gᵢ − ḡ).
type cloud struct {
	weights    []float64
	mean       []float64 // ḡ
	deviations [][]float64
	distances  []float64 // ‖dᵢ‖²
	along      []float64 // ⟨dᵢ, ḡ⟩
	squares    float64   // Σ‖dᵢ‖²
	drawn      float64   // the share of the population's examples that it holds
}

func newCloud(sample []row, drawn float64) cloud {
	n, dim := len(sample), len(sample[0].gradient)
	c := cloud{weights: make([]float64, n), mean: make([]float64, dim), distances: make([]float64, n), along: make([]float64, n), drawn: drawn}
	c.deviations = slices.AppendSeq(make([][]float64, 0, n), slices.Chunk(make([]float64, n*dim), dim))
	var total float64
	for i, r := range sample { // which lies scattered in memory, and so is read only once
		copy(c.deviations[i], r.gradient)
		total += r.weight
	}
	for i, g := range c.deviations {
		c.weights[i] = sample[i].weight / (total / float64(n))
		floats.AddScaled(c.mean, c.weights[i]/float64(n), g)
	}
	for i, d := range c.deviations {
		floats.Sub(d, c.mean)
		floats.Scale(c.weights[i], d)
		c.distances[i], c.along[i] = floats.Dot(d, d), floats.Dot(d, c.mean)
		c.squares += c.distances[i]
	}
	return c
}

// A scaled cloud is the rows aᵢwᵢgᵢ, which are aᵢ(dᵢ + wᵢḡ).
type scaled struct {
	gains          []float64
	mean, weighted []float64 // of those rows, and of them times wᵢ
}

func (c cloud) scaledBy(a []float64) scaled {
	s, n := scaled{a, make([]float64, len(c.mean)), make([]float64, len(c.mean))}, float64(len(a))
	var ofMean, ofWeighted float64
	for i, w := range c.weights {
		floats.AddScaled(s.mean, a[i]/n, c.deviations[i])
		floats.AddScaled(s.weighted, a[i]*w/n, c.deviations[i])
		ofMean, ofWeighted = ofMean+a[i]*w, ofWeighted+a[i]*w*w
	}
	floats.AddScaled(s.mean, ofMean/n, c.mean)
	floats.AddScaled(s.weighted, ofWeighted/n, c.mean)
	return s
}

// product estimates ⟨E aᵢwᵢgᵢ, E bᵢwᵢgᵢ⟩ without bias, as the signal does ‖∇f‖²: it is the
// product of the two means A and B, less Σwᵢ²⟨aᵢgᵢ − A, bᵢgᵢ − B⟩/n(n − 1) for their sampling.
func (c cloud) product(a, b scaled) float64 {
	n, AB, ḡḡ := float64(len(c.weights)), floats.Dot(a.mean, b.mean), floats.Dot(c.mean, c.mean)
	scatter := -n * (floats.Dot(a.weighted, b.mean) + floats.Dot(a.mean, b.weighted))
	for i, w := range c.weights {
		scatter += a.gains[i]*b.gains[i]*(c.distances[i]+2*w*c.along[i]+w*w*ḡḡ) + w*w*AB
	}
	return AB - (1-c.drawn)*scatter/(n*(n-1))
}

// addSignal moves the rows along their mean, whose squared norm grows by more.
func addSignal(sample []row, more float64) {
	mean := newCloud(sample, 0).mean
	if square := floats.Dot(mean, mean); square > 0 && more > 0 {
		for _, r := range sample {
			floats.AddScaled(r.gradient, math.Sqrt(square+more)/math.Sqrt(square)-1, mean)
		}
	}
}

// A batch is k rows of a cloud, drawn anew for each step. Drawn plainly, it would take
// the noise in ḡ for signal, and a row picked twice for two examples that agree.
type batch struct {
	cloud    cloud
	size     float64   // k
	mean     []float64 // ḡ, shortened to the root of the signal
	variance float64   // of the first-order noise
	seen     float64   // the share of repeated rows that real batches have too

	// These are set by draw.
	picks           picker
	perWeight       float64   // 1 over the picks' mean weight, or 0 if they have none
	firstOrderNoise []float64 // the noise, were that mean weight 1
	noise, gradient []float64 // gradient = mean + noise
}

func newBatch(c cloud, k, population int, seen float64) *batch {
	n, dim := len(c.weights), len(c.mean)
	b := &batch{
		cloud: c, size: float64(k), seen: seen, picks: picker{counts: make([]float64, n)},
		mean: make([]float64, dim), firstOrderNoise: make([]float64, dim), noise: make([]float64, dim), gradient: make([]float64, dim),
	}
	if signal := floats.Dot(c.mean, c.mean) - (1-c.drawn)*c.squares/float64(n)/float64(n-1); signal > 0 {
		floats.ScaleTo(b.mean, math.Sqrt(signal/floats.Dot(c.mean, c.mean)), c.mean)
	}
	b.variance = c.squares / float64(n-1) / b.size
	if population > 0 {
		b.variance *= float64(population-1) / float64(population)
	}
	return b
}

// draw picks row i cᵢ times, which gives the gradient
//
//	Σcᵢwᵢgᵢ/Σcᵢwᵢ = ḡ + Σcᵢdᵢ/Σcᵢwᵢ
func (b *batch) draw(random *rand.Rand) {
	b.picks.draw(int(b.size), random)
	var weight float64
	clear(b.firstOrderNoise)
	for _, i := range b.picks.rows {
		weight += b.picks.counts[i] * b.cloud.weights[i]
		floats.AddScaled(b.firstOrderNoise, b.picks.counts[i]/b.size, b.cloud.deviations[i])
	}
	floats.Scale(b.correction(), b.firstOrderNoise)
	if weight > 0 {
		b.perWeight = b.size / weight
		floats.ScaleTo(b.noise, b.perWeight, b.firstOrderNoise)
	} else {
		b.perWeight = 0
		floats.ScaleTo(b.noise, -1, b.mean)
	}
	floats.AddTo(b.gradient, b.mean, b.noise)
}

// correction returns the factor that makes the picks' noise that of fresh examples.
//
// The noise is Σ(cᵢ − k/n)dᵢ/k, so row i meets itself (cᵢ − k/n)² times in the
// squared norm. Different examples would do so only cᵢ times, and the norm would
// vary less from batch to batch.
func (b *batch) correction() float64 {
	c, k, n := b.cloud, b.size, float64(len(b.cloud.weights))
	repeated, distinct := k*k/(n*n)*c.squares, 0.0
	for _, i := range b.picks.rows {
		count := b.picks.counts[i]
		repeated += count * (count - 2*k/n) * c.distances[i]
		distinct += count * (1 - 1/n) * c.distances[i]
	}
	if repeated <= 0 {
		return 1
	}
	plainVariance := c.squares / n / k
	return math.Sqrt(b.variance / plainVariance * (b.seen + (1-b.seen)*distinct/repeated))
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
