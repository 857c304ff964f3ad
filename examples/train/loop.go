package main

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/digits"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// A training is all that a run needs to go on. The generator and the tracker
// marshal themselves, so encoding/gob can save it whole.
type training struct {
	Weights []float64
	Batches *seeds.Generator
	Tracker *estimator.Tracker
}

func newTraining() (training, error) {
	tracker, err := estimator.NewTracker(trackerDecay)
	return training{make([]float64, digits.Dim), seeds.New(seeds.Derive("train")), tracker}, err
}

// train is the loop to copy. It takes that many steps of SGD, measures the noise
// on the very gradients that they use, and reports on the tracker's window.
func (t training) train(steps int) (regime.Report, error) {
	var rows, gradient []float64
	contract := estimator.Contract{} // one example a row, drawn with replacement
	for range steps {
		rows = digits.Rows(rows, t.Weights, digits.Draw(digits.Batch, t.Batches))
		sample := estimator.Flat(rows, digits.Dim)

		moments, err := estimator.Measure(sample, contract)
		if err != nil {
			return regime.Report{}, err
		}
		if err := t.Tracker.Add(moments); err != nil {
			return regime.Report{}, err
		}

		if gradient, err = estimator.Mean(gradient, sample, contract); err != nil {
			return regime.Report{}, err
		}
		floats.AddScaled(t.Weights, -digits.Step, gradient)
	}
	noise, err := t.Tracker.Noise()
	if err != nil {
		return regime.Report{}, err
	}
	return regime.Diagnose(noise, regime.Run{Batch: digits.Batch})
}
