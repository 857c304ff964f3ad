package main

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/gradregime/gradregime/internal/digits"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// A prediction is what the descent bound says of the three levers.
type prediction struct {
	report regime.Report

	// Any run has the tracker's interval, which describes a window of steps. Only
	// the moments of the checkpoint itself make the bound a guarantee.
	noisiest, calmest regime.Comparison // at the two ends of that interval
	exact             regime.Comparison
}

func predict(ctx context.Context, t training) (p prediction, err error) {
	all := digits.All()
	hessian := regime.Products(func(dst, v []float64) { digits.HessianVector(dst, t.Weights, v, all) }, digits.Dim)
	curvature, err := regime.TopCurvature(ctx, hessian, 100, seeds.New(seeds.Derive("train curvature")))
	if err != nil {
		return p, err
	}
	if !curvature.Reliable {
		return p, fmt.Errorf("the curvature is unreliable: %+v", curvature)
	}
	noise, err := t.Tracker.Noise()
	if err != nil {
		return p, err
	}
	p.report, err = regime.Diagnose(noise, regime.Run{Batch: digits.Batch, Step: digits.Step, Smoothness: curvature.Top})
	if err != nil {
		return p, err
	}
	exact, err := digits.ExactMoments(t.Weights)
	if err != nil {
		return p, err
	}
	compare := func(exampleVariance, signal float64) regime.Comparison {
		state := regime.State{GradNorm: math.Sqrt(signal), EstimatorVariance: exampleVariance / digits.Batch, Smoothness: curvature.Top}
		c, compareErr := state.Compare(regime.Choice{Step: digits.Step, Batch: digits.Batch, Ratio: leverRatio, TimePerExample: 1})
		err = cmp.Or(err, compareErr)
		return c
	}
	variance := noise.Moments.ExampleVariance // far better known than the signal
	p.noisiest = compare(variance, variance/noise.NoiseScale.High)
	p.calmest = compare(variance, variance/noise.NoiseScale.Low)
	p.exact = compare(exact.ExampleVariance, exact.Signal)
	return p, err
}
