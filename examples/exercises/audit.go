package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

const clipAt = 2

// skewed is the law of the gradient of w²/2 under the chapter's two-point noise.
func skewed(w float64) estimator.Law {
	return estimator.Discrete{Values: []float64{w - 10, w + 10.0/9}, Probabilities: []float64{0.1, 0.9}}
}

// symmetric has the same mean and variance.
func symmetric(w float64) estimator.Law {
	return estimator.Gaussian{Mean: w, SD: 10.0 / 3}
}

func audit() answer {
	atStart := must(clipping.Exact(skewed(1), clipAt))
	state := regime.State{GradNorm: atStart.Mean, EstimatorVariance: atStart.Variance, Smoothness: 1}
	contract := part{
		text: "Estimator and comparison contract. Given w, the estimator is clip(w + ξ), one draw a step, set against " +
			"w + ξ at the same step size and on the same draws. At w = 1 clipping removes most of the variance, and moves " +
			"the mean: the first half of Equation 13.1 fails.",
		header: []string{"estimator", "mean", "variance"},
	}
	contract.add("raw", atStart.Mean, atStart.Variance)
	contract.add("clipped", atStart.ClippedMean, atStart.ClippedVariance)
	return answer{parts: []part{
		{text: `The claim: "clipping only removes noise, so clipped SGD reaches the same minimum more safely."`},
		{text: "Mathematical object. The map w ← w − α·clip(w + ξ) on f(w) = w²/2, which clips to ±2. The noise ξ is " +
			"−10 with probability 0.1 and otherwise 10/9, and so has mean 0."},
		{text: fmt.Sprintf("Dynamic regime. At w = 1, χ = %.4g and the safe step is %.3g: %v, which is where clipping tempts.",
			must(state.NoiseToSignal()), must(state.SafeStep()), must(regime.Classify(must(state.NoiseToSignal()))))},
		contract, stressTest(), control(), transfer(),
		{text: "The claim fails. Clipping changes the estimator's target. Under symmetric noise that only shortens " +
			"the steps; under skewed noise it moves the point at which the run comes to rest."},
	}}
}

func stressTest() part {
	const step = 0.01
	p := part{
		text: fmt.Sprintf("Assumption stress test. Move w. The last column is the descent bound that carries the bias, "+
			"at α = %g. Between −8/9 and 0 the clipped mean points uphill, and no step is small enough.", step),
		header: []string{"gradient", "clipped mean", "bias", "change in loss"},
	}
	for _, w := range []float64{1, 0.25, -0.25, -0.5, -1} {
		a := must(clipping.Exact(skewed(w), clipAt))
		state := regime.State{GradNorm: math.Abs(w), EstimatorVariance: a.ClippedVariance, Smoothness: 1}
		cosine := math.Copysign(1, w*a.ClippedMean)
		p.add(fmt.Sprintf("w = %g", w), a.ClippedMean, a.Bias, must(state.BiasedDescentBound(0, step, math.Abs(a.ClippedMean), cosine)))
	}
	return p
}

func control() part {
	const step, steps, runs = 0.01, 2000, 400
	p := part{
		text: fmt.Sprintf("Discriminating control. Keep the variance and remove the skew. If the size of the noise "+
			"were at fault, both clipped runs would miss the minimum at 0. Each row is the final w of %d runs of %d steps, at α = %g.", runs, steps, step),
		header: []string{"run", "mean w", "standard error"},
	}
	for _, c := range []struct {
		name      string
		noise     estimator.Law
		threshold float64
	}{
		{"skewed, raw", skewed(0), math.Inf(1)}, {"skewed, clipped", skewed(0), clipAt},
		{"symmetric, raw", symmetric(0), math.Inf(1)}, {"symmetric, clipped", symmetric(0), clipAt},
	} {
		g, finals := seeds.New(seeds.Derive("exercise 5")), make([]float64, runs)
		for i := range finals {
			w := 1.0
			for _, noise := range draw(c.noise, steps, g) {
				w -= step * max(-c.threshold, min(w+noise, c.threshold))
			}
			finals[i] = w
		}
		mean, standardError := summary.MeanAndError(finals)
		p.add(c.name, mean, standardError)
	}
	return p
}

func transfer() part {
	p := part{
		text: "Transfer verdict. The same happens to softmax regression on the digits, when each example's gradient is " +
			"clipped by norm. These figures use every example, and so are exact.",
		header: []string{"weights", "share clipped", "variance kept", "bias ÷ ‖∇f‖", "cosine with ∇f"},
	}
	weights, g, done := make([]float64, digits.Dim), seeds.New(seeds.Derive("exercise 5 digits")), 0
	for _, steps := range []int{digits.Early, digits.Late} {
		digits.SGD(weights, steps-done, digits.Step, digits.Batch, g)
		done = steps
		rows, norms := digits.Rows(nil, weights, digits.All()), make([]float64, digits.Examples)
		for i := range norms {
			norms[i] = floats.Norm(rows[i*digits.Dim:][:digits.Dim], 2)
		}
		gradNorm := floats.Norm(digits.Gradient(nil, weights, digits.All()), 2)
		for _, kept := range []float64{0.9, 0.5} {
			a := must(clipping.Estimate(estimator.Flat(rows, digits.Dim), estimator.Contract{Population: digits.Examples}, summary.Quantile(kept, norms)))
			p.add(fmt.Sprintf("after %d steps", steps), a.ShareClipped.Estimate, a.VarianceKept.Estimate, a.Bias.Estimate/gradNorm, a.Cosine.Estimate)
		}
	}
	return p
}
