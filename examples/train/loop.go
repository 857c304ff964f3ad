package main

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/seeds"
)

// A training is all that a run needs to go on. The generator and the monitor
// marshal themselves, so encoding/gob can save it whole.
type training struct {
	Weights []float64
	Batches *seeds.Generator
	Monitor estimator.Monitor

	rows, gradient []float64 // reused from step to step
}

func newTraining() *training {
	return &training{Weights: make([]float64, digits.Dim), Batches: seeds.New(seeds.Derive("train"))}
}

// step is the part to copy. It takes one step of SGD, and measures the noise on
// the very gradients that the step uses. Monitor.Noise then reports at any time.
func (t *training) step() error {
	t.rows = digits.Rows(t.rows, t.Weights, digits.Draw(digits.Batch, t.Batches))
	contract := estimator.Contract{} // one example a row, drawn with replacement
	moments, gradient, err := estimator.MeasureMean(t.gradient, estimator.Flat(t.rows, digits.Dim), contract)
	if err != nil {
		return err
	}
	if err := t.Monitor.Add(moments); err != nil {
		return err
	}
	floats.AddScaled(t.Weights, -digits.Step, gradient)
	t.gradient = gradient
	return nil
}
