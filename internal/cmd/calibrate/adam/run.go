package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
)

const beta1 = 0.9

// A run trains a model by Adam, as PyTorch defines it.
type run struct {
	model
	label             string
	adam              estimator.Adam
	weights, velocity []float64
	squares           []float64 // v, which under AMSGrad is not adam.SecondMoments
	random            *rand.Rand
	rows              []float64 // of the last sample
}

func newRun(m model, adam estimator.Adam, label string) *run {
	dim := len(m.start)
	adam.SecondMoments, adam.Epsilon = make([]float64, dim), 1e-8
	return &run{
		model: m, label: label, adam: adam, random: rand.New(generator(label)),
		weights: slices.Clone(m.start), velocity: make([]float64, dim), squares: make([]float64, dim),
	}
}

func (r *run) draw(size int) []int {
	batch := make([]int, size)
	for i := range batch {
		batch[i] = r.random.IntN(r.examples)
	}
	return batch
}

func (r *run) gradientNow(example int) gradient { return r.gradient(r.weights, example) }

func (r *run) clip(g []float64) {
	if norm := math.Sqrt(floats.Dot(g, g)); r.adam.Clip > 0 && norm > r.adam.Clip {
		floats.Scale(r.adam.Clip/norm, g)
	}
}

// admit returns what v and the second moment of column j become with the gradient g.
func (r *run) admit(j int, g float64) (square, moment float64) {
	square = r.adam.Beta2*r.squares[j] + (1-r.adam.Beta2)*g*g
	if r.adam.AMSGrad {
		return square, max(square, r.adam.SecondMoments[j])
	}
	return square, square
}

// trainTo takes updates until there have been that many.
func (r *run) trainTo(steps int) {
	a, g := &r.adam, make([]float64, len(r.weights))
	for a.Steps < steps {
		mean(g, r.draw(a.Batch), r.gradientNow)
		r.clip(g)
		a.Steps++
		rate, correction := r.rate/(1-math.Pow(beta1, float64(a.Steps))), 1/(1-math.Pow(a.Beta2, float64(a.Steps)))
		for j := range g {
			r.velocity[j] = beta1*r.velocity[j] + (1-beta1)*g[j]
			r.squares[j], a.SecondMoments[j] = r.admit(j, g[j])
			r.weights[j] -= rate * r.velocity[j] / (math.Sqrt(a.SecondMoments[j]*correction) + a.Epsilon)
		}
	}
}

// A checkpoint is a run that stands still, with the gradient of each example.
type checkpoint struct {
	*run
	gradients []gradient
}

func (r *run) checkpoint() checkpoint { return checkpoint{r, make([]gradient, r.examples)} }

func (c checkpoint) gradientOf(example int) gradient {
	if c.gradients[example].pieces == nil {
		c.gradients[example] = c.gradientNow(example)
	}
	return c.gradients[example]
}

// norm returns the root mean square length of a batch's gradient.
func (c checkpoint) norm() float64 {
	const batches = 200
	g, squares := make([]float64, len(c.weights)), 0.0
	for range batches {
		mean(g, c.draw(c.adam.Batch), c.gradientOf)
		squares += floats.Dot(g, g)
	}
	return math.Sqrt(squares / batches)
}

// truth takes the next update many times over, each on its own batch and without
// momentum. It returns their variance times the batch size, and their squared mean.
func (c checkpoint) truth(updates int) (variance, signal float64) {
	g, sum, squares := make([]float64, len(c.weights)), make([]float64, len(c.weights)), 0.0
	correction := 1 / (1 - math.Pow(c.adam.Beta2, float64(c.adam.Steps+1)))
	for range updates {
		mean(g, c.draw(c.adam.Batch), c.gradientOf)
		c.clip(g)
		for j, x := range g {
			if x != 0 {
				_, moment := c.admit(j, x)
				update := x / (math.Sqrt(moment*correction) + c.adam.Epsilon)
				sum[j], squares = sum[j]+update, squares+update*update
			}
		}
	}
	n := float64(updates)
	meanSquare := floats.Dot(sum, sum) / n / n
	variance = (squares - n*meanSquare) / (n - 1)
	return variance * float64(c.adam.Batch), meanSquare - variance/n
}

// A design is a way to take rows.
type design struct {
	name     string
	sizes    []int
	shuffled bool // without replacement
}

func (c checkpoint) describe(d design) string {
	return fmt.Sprintf("%s, step %d, %s", c.label, c.adam.Steps, d.name)
}

// sample draws rows, which last until the next call.
func (c checkpoint) sample(d design) (estimator.Sample, estimator.Contract) {
	dim, contract := len(c.weights), estimator.Contract{RowSizes: d.sizes}
	c.rows = slices.Grow(c.rows[:0], len(d.sizes)*dim)[:len(d.sizes)*dim]
	draw := c.draw
	if d.shuffled {
		epoch := c.random.Perm(c.examples)
		contract.Population = c.examples
		draw = func(size int) (batch []int) {
			batch, epoch = epoch[:size], epoch[size:]
			return batch
		}
	}
	for i, size := range d.sizes {
		contract.Weights = append(contract.Weights, mean(c.rows[i*dim:][:dim], draw(size), c.gradientOf))
	}
	return estimator.Flat(c.rows, dim), contract
}
