package main

import (
	"context"
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/seeds"
)

const leverRatio = 4 // decay divides the step by this, and grow multiplies the batch

func levers() []forecast.Setting {
	return forecast.Setting{Method: momentum.Method{Step: digits.Step}, Batch: digits.Batch}.Levers(leverRatio)
}

// survey is all that a forecast needs of the model, after so many steps. These
// data are few, so the rows and the curvature both take every example.
func survey(ctx context.Context, weights []float64, steps int) (forecast.Spectrum, error) {
	all := digits.All()
	hessian := regime.Products(digits.Network{}.GaussNewton(weights, all), digits.Dim)
	sample := estimator.Flat(digits.Rows(nil, weights, all), digits.Dim)
	options := forecast.Options{Loss: digits.Loss(weights, all), CrossEntropy: true, StepSum: float64(steps) * digits.Step, CurvatureExamples: forecast.AllExamples}
	return forecast.Survey(ctx, hessian, sample, estimator.Contract{Population: digits.Examples}, options)
}

// measure runs the levers from the weights in a paired trial.
func measure(ctx context.Context, start []float64, b forecast.Budget, runs int) (forecast.Comparison, error) {
	trial := forecast.Trial{Examples: digits.Examples, Runs: runs}
	trial.Run = func(s forecast.Setting, batches iter.Seq[[]int]) (float64, error) {
		weights, gradient := slices.Clone(start), make([]float64, digits.Dim)
		for batch := range batches {
			floats.AddScaled(weights, -s.Rate(), digits.Gradient(gradient, weights, batch))
		}
		return digits.Loss(weights, digits.All()), nil
	}
	return trial.Compare(ctx, b, levers(), seeds.New(seeds.Derive("train trial")))
}

// The grid's batches double, and its steps grow by a constant ratio.
const (
	gridLargestBatch = 1024
	gridStepRatio    = 1.1
)

func grid() (settings []forecast.Setting) {
	for batch := 1; batch <= gridLargestBatch; batch *= 2 {
		for step := 0.01; step < 10; step *= gridStepRatio {
			settings = append(settings, forecast.Setting{Method: momentum.Method{Step: step}, Batch: batch})
		}
	}
	return settings
}
