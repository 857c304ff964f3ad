package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/internal/testkit/reference"
	"github.com/gradregime/gradregime/seeds"
)

// A population is every example's real gradient at one set of weights. Its
// moments are worked out here, apart from the library.
type population struct {
	name       string
	rows       [][]float64
	mean       []float64
	variance   float64
	noiseScale float64
	early      bool // in training
}

func newPopulation(name string, rows [][]float64, early bool) population {
	p := population{name: name, rows: rows, mean: make([]float64, len(rows[0])), early: early}
	share := 1 / float64(len(rows))
	for _, row := range rows {
		floats.AddScaled(p.mean, share, row)
	}
	for _, row := range rows {
		distance := floats.Distance(row, p.mean, 2)
		p.variance += share * distance * distance
	}
	p.noiseScale = p.variance / floats.Dot(p.mean, p.mean)
	return p
}

var populations = sync.OnceValue(func() []population {
	var values []float64
	for _, x := range reference.LeastSquares() {
		values = append(values, float64(x))
	}
	all := []population{newPopulation("least squares", slices.Collect(slices.Chunk(values, reference.LeastSquaresColumns)), true)}

	weights, g, done := make([]float64, digits.Dim), seeds.New(seeds.Derive("calibration: digits")), 0
	for _, steps := range []int{digits.Early, digits.Midway, digits.Late} {
		digits.SGD(weights, steps-done, digits.Step, digits.Batch, g)
		rows := slices.Collect(slices.Chunk(digits.Rows(nil, weights, digits.All()), digits.Dim))
		all, done = append(all, newPopulation(fmt.Sprint("digits at step ", steps), rows, steps == digits.Early)), steps
	}
	return all
})

// draw returns n rows, with replacement.
func (p population) draw(n int, g *seeds.Generator) [][]float64 {
	pick, rows := rand.New(g), make([][]float64, n)
	for i := range rows {
		rows[i] = p.rows[pick.IntN(len(p.rows))]
	}
	return rows
}

// deal returns n rows, without replacement.
func (p population) deal(n int, g *seeds.Generator) [][]float64 {
	rows := make([][]float64, n)
	for i, example := range rand.New(g).Perm(len(p.rows))[:n] {
		rows[i] = p.rows[example]
	}
	return rows
}

// average returns the means of consecutive micro-batches of the given sizes.
func average(examples [][]float64, sizes []int) [][]float64 {
	rows := make([][]float64, len(sizes))
	for i, size := range sizes {
		rows[i] = make([]float64, len(examples[0]))
		for _, example := range examples[:size] {
			floats.AddScaled(rows[i], 1/float64(size), example)
		}
		examples = examples[size:]
	}
	return rows
}
