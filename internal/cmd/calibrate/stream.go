package main

import (
	"fmt"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/seeds"
)

const (
	streamSteps = 1000
	streamDraws = 8
)

// A stream is a training run: each step's exact moments, and several
// independent measurements of them.
type stream struct {
	name  string
	exact []estimator.Moments
	draws [][]estimator.Moments // by draw, then by step
}

// noiseScale returns the exact ΣV/ΣG over the last of so many steps.
func (s stream) noiseScale(steps, last int) float64 {
	var variance, signal float64
	for _, m := range s.exact[steps-last : steps] {
		variance, signal = variance+m.ExampleVariance, signal+m.Signal
	}
	return variance / signal
}

// A run is a model of the digits and the way to train it.
type run struct {
	name    string
	network digits.Network
	method  momentum.Method
	adam    bool
}

var (
	relu = digits.Network{Hidden: 32}
	tanh = digits.Network{Hidden: 32, Activation: digits.Tanh}

	reluBySGD = run{"ReLU, SGD", relu, momentum.Method{Step: 0.2}, false}
	runs      = []run{
		{"softmax, SGD", digits.Network{}, momentum.Method{Step: 0.5}, false},
		reluBySGD,
		{"ReLU, momentum", relu, momentum.Method{Step: 0.02, Beta: 0.9}, false},
		{"ReLU, Adam", relu, momentum.Method{Step: 0.003, Beta: 0.9}, true},
		{"tanh, SGD", tanh, momentum.Method{Step: 0.2}, false},
	}
)

func recordStreams(g *seeds.Generator) (all []stream) {
	for _, r := range runs {
		all = append(all, r.record(4, 16, g), r.record(32, 8, g))
	}
	return all
}

// record trains on 8 rows a step. After 60% of the steps it quarters the step
// size, and after 80% it changes the size of a row. Under Adam it measures the
// preconditioned gradient.
func (r run) record(rowSize, laterRowSize int, g *seeds.Generator) stream {
	s := stream{name: fmt.Sprintf("%s, rows of %d", r.name, rowSize), draws: make([][]estimator.Moments, streamDraws)}
	weights, optimizer := r.network.Start(g), digits.Optimizer{Method: r.method, Adam: r.adam}
	dim, forAdam := r.network.Dim(), seeds.New(seeds.Derive(s.name))
	rows := make([]float64, stepRows*dim)
	optimizer.Update(weights, r.network.Gradient(nil, weights, digits.Draw(stepRows*rowSize, g))) // gives Adam its first v̂
	for step := range streamSteps {
		switch step {
		case streamSteps * 6 / 10:
			optimizer.Method.Step /= 4
		case streamSteps * 8 / 10:
			rowSize = laterRowSize
		}
		c := estimator.Contract{RowSize: rowSize}
		if r.adam {
			r.network.Rows(rows, weights, digits.Draw(stepRows*rowSize, forAdam), rowSize)
			c.Precondition = must(optimizer.State(stepRows*rowSize).Precondition(nil, estimator.Flat(rows, dim), c))
		}
		var exact estimator.Moments
		exact.ExampleVariance, exact.Signal = r.network.ExactMoments(weights, c.Precondition)
		s.exact = append(s.exact, exact)
		for draw := range s.draws {
			r.network.Rows(rows, weights, digits.Draw(stepRows*rowSize, g), rowSize)
			s.draws[draw] = append(s.draws[draw], must(estimator.Measure(estimator.Flat(rows, dim), c)))
		}
		optimizer.Update(weights, must(estimator.Mean(nil, estimator.Flat(rows, dim), estimator.Contract{})))
	}
	return s
}
