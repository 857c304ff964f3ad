package main

import (
	"context"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// The labels from which the chapter derives its seeds.
const (
	onlineLabel   = "c13-online-regime"
	batchLabel    = "c13-batch-scaling"
	momentumLabel = "c13-momentum-noise"
)

const (
	oneStepSize      = 0.5
	noiselessUpdates = 80
	noisyUpdates     = 500
)

var (
	exampleNoise = estimator.Gaussian{SD: 0.8}
	batchSizes   = []int{1, 4, 16, 64}

	methods = []momentum.Method{
		plain: {Step: 0.5},
		heavy: {Step: 0.5, Beta: 0.9},
	}
	noiselessModes = twoModes(0)
	noisyModes     = twoModes(0.2)
)

// Indices into methods, and into the results for them.
const (
	plain = iota
	heavy
)

func twoModes(noiseSD float64) []momentum.Mode {
	return []momentum.Mode{
		{Curvature: 0.01, Start: 1, EstimatorVariance: noiseSD * noiseSD},
		{Curvature: 1, Start: 1, EstimatorVariance: noiseSD * noiseSD},
	}
}

// oneStep returns the expected loss after one step on w²/2 from w = 1. There
// the gradient is 1, so the variance is also χ.
func oneStep(step, variance float64) (float64, error) {
	next, err := regime.Quadratic{Curvature: 1, Start: 1, EstimatorVariance: variance}.NextLoss(step)
	return next.Loss, err
}

// breakEven returns the χ at which that step leaves the loss unchanged. The
// expected loss is linear in χ, so two points fix it.
func breakEven() (float64, error) {
	start, err := oneStep(0, 0)
	if err != nil {
		return 0, err
	}
	next, err := regime.Quadratic{Curvature: 1, Start: 1, EstimatorVariance: 1}.NextLoss(oneStepSize)
	return (start - next.Deterministic) / next.NoisePenalty, err
}

// results holds what both the claims and the figures draw on.
type results struct {
	online         regime.History
	batchVariances []float64          // by batchSizes
	noiseless      [][]momentum.Point // by methods
	noisy          []momentum.Outcome // by methods
}

func runExperiments(ctx context.Context) (r results, err error) {
	online := regime.Online{Curvature: 1, Start: 1, Step: 0.12, Batch: 16, Steps: 80, Noise: exampleNoise}
	if r.online, err = online.Simulate(ctx, seeds.New(seeds.Derive(onlineLabel))); err != nil {
		return r, err
	}
	for i, child := range seeds.NewSequence(seeds.Derive(batchLabel)).Spawn(len(batchSizes)) {
		variance, err := estimator.SimulateBatches(ctx, exampleNoise, batchSizes[i], 20_000, child.Generator())
		if err != nil {
			return r, err
		}
		r.batchVariances = append(r.batchVariances, variance)
	}
	for _, method := range methods {
		trace, err := momentum.Trace(noiselessModes, []momentum.Stage{{Method: method, Steps: noiselessUpdates}})
		if err != nil {
			return r, err
		}
		r.noiseless = append(r.noiseless, trace)
	}
	ensemble := momentum.Ensemble{Methods: methods, Modes: noisyModes, Replicates: 20_000, Steps: noisyUpdates}
	r.noisy, err = ensemble.Simulate(ctx, seeds.New(seeds.Derive(momentumLabel)))
	return r, err
}

// batchLaw returns σ²/b for the noise of the batch experiment.
func batchLaw(size int) (float64, error) {
	_, variance, err := exampleNoise.MeanVariance()
	if err != nil {
		return 0, err
	}
	return estimator.Batch{Size: size}.Variance(variance)
}
