package digits

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/seeds"
)

// The reference run starts from zero weights, and uses this step and batch size.
const (
	Step  = 0.5
	Batch = 32
)

// The numbers of steps after which the reference run is examined.
const (
	Early  = 10
	Midway = 300
	Late   = 6000
)

// Draw returns a batch of the given size, drawn uniformly with replacement.
func Draw(size int, g *seeds.Generator) []int {
	batch, uniform := make([]int, size), rand.New(g)
	for i := range batch {
		batch[i] = uniform.IntN(Examples)
	}
	return batch
}

// SGD moves weights by that many steps of plain stochastic gradient descent,
// each on a fresh batch from [Draw]. Two calls in turn equal one longer call.
func SGD(weights []float64, steps int, step float64, batchSize int, g *seeds.Generator) {
	gradient := make([]float64, Dim)
	for range steps {
		floats.AddScaled(weights, -step, Gradient(gradient, weights, Draw(batchSize, g)))
	}
}
