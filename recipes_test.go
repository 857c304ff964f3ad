package gradregime_test

import (
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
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

func (m model) exactNoiseScale() float64 {
	variance, signal := m.ExactMoments(m.weights, nil)
	return variance / signal
}
