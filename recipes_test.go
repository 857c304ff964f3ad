package gradregime_test

import (
	"iter"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/seeds"
)

// A model stands for yours. It is softmax regression on handwritten digits,
// after 300 steps of SGD.
type model struct {
	digits.Network
	weights []float64
	g       *seeds.Generator
}

func newModel() model {
	m := model{weights: make([]float64, digits.Dim), g: seeds.New(seeds.Derive("recipes"))}
	digits.SGD(m.weights, digits.Midway, digits.Step, digits.Batch, m.g)
	return m
}

// rows returns the gradients of n fresh micro-batches.
func (m model) rows(n, size int) estimator.Sample {
	return estimator.Flat(m.Rows(nil, m.weights, digits.Draw(n*size, m.g), size), digits.Dim)
}

func (m model) loss() float64 { return m.Loss(m.weights, digits.All()) }

func (m model) gaussNewton() func(dst, v []float64) { return m.GaussNewton(m.weights, digits.All()) }

// lossAfter trains a copy of the weights.
func (m model) lossAfter(method momentum.Method, batches iter.Seq[[]int]) float64 {
	m.weights = slices.Clone(m.weights)
	optimizer := digits.Optimizer{Method: method}
	for batch := range batches {
		optimizer.Update(m.weights, m.Gradient(nil, m.weights, batch))
	}
	return m.loss()
}

func (m model) exactNoiseScale() float64 {
	variance, signal := m.ExactMoments(m.weights, nil)
	return variance / signal
}
