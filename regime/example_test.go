package regime_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/optimize/functions"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The chapter's equations, for a step of 0.5 from w = 1 on f = w²/2. The gradient
// points downhill, and yet the noise lifts the expected loss from 0.5.
func Example() {
	s := regime.State{GradNorm: 1, EstimatorVariance: 4, Smoothness: 1}
	chi := must(s.NoiseToSignal())
	fmt.Printf("χ = %v, which is %v\n", chi, must(regime.Classify(chi)))
	fmt.Println("Equation 13.2 bounds the next loss by", must(s.DescentBound(0.5, 0.5)))

	q := regime.Quadratic{Curvature: 1, Start: 1, EstimatorVariance: 4}
	fmt.Println("On the quadratic it is exactly", must(q.NextLoss(0.5)).Loss)

	fmt.Println("Equation 13.3 promises descent below a step of", must(s.SafeStep()))
	fmt.Println("A batch of 16 raises that to", must(must(s.Batched(16)).SafeStep()))
	// Output:
	// χ = 4, which is noise-dominated
	// Equation 13.2 bounds the next loss by 0.625
	// On the quadratic it is exactly 0.625
	// Equation 13.3 promises descent below a step of 0.4
	// A batch of 16 raises that to 1.6
}

// From gradient rows to a report. The true noise scale here is 1/0.1² = 100.
func ExampleDiagnose() {
	const rows, dim = 512, 50
	gradients := make([]float64, rows*dim)
	seeds.New(seeds.Derive("diagnose example")).FillNormal(gradients, 0.1, 1)

	noise := must(estimator.Estimate(estimator.Flat(gradients, dim), estimator.Contract{}))
	fmt.Println(must(regime.Diagnose(noise, regime.Run{Batch: 32, Step: 0.1, Smoothness: 10})))
	// Output:
	// At batch 32 the step is noise-dominated.
	// χ is 3.45 (2.64 to 4.71).
	// The noise scale, the batch at which χ = 1, is 111 (84.6 to 151).
	// From 512 rows, one example's variance is 50.3 and the signal ‖∇f‖² is 0.455.
	// With L = 10 the safe step is 0.0449 (0.035 to 0.0549).
	// A step of 0.1 is not below that, so descent is not promised, though it may still happen.
	// The smallest batch that makes it safe is 111 (85 to 151).
	// Intervals are 95%. This looks one step ahead, and prescribes no learning rate.
}

// Equation 13.3, on the chapter's two estimators of the same gradient.
func ExampleState_SafeStep() {
	for _, variance := range []float64{0.25, 4} {
		s := regime.State{GradNorm: 1, EstimatorVariance: variance, Smoothness: 1}
		chi := must(s.NoiseToSignal())
		fmt.Printf("χ = %v, %v: safe below %v, best at %v\n", chi, must(regime.Classify(chi)), must(s.SafeStep()), must(s.BestStep()))
	}
	// Output:
	// χ = 0.25, gradient-dominated: safe below 1.6, best at 0.8
	// χ = 4, noise-dominated: safe below 0.4, best at 0.2
}

func ExampleClassify() {
	fmt.Println(must(regime.Classify(0.99)), must(regime.Classify(1)), must(regime.Classify(math.Inf(1))))
	// Output: gradient-dominated noise-dominated noise-dominated
}

// Equation 13.2, from a loss of 0.5, on either side of the safe step 0.4.
func ExampleState_DescentBound() {
	s := regime.State{GradNorm: 1, EstimatorVariance: 4, Smoothness: 1}
	for _, step := range []float64{0.2, 0.4, 0.5} {
		fmt.Printf("α = %v: at most %.3f\n", step, must(s.DescentBound(0.5, step)))
	}
	// Output:
	// α = 0.2: at most 0.400
	// α = 0.4: at most 0.500
	// α = 0.5: at most 0.625
}

// Clipping the chapter's two-point law to [−2, 2] moves its mean from 1 to 1.6
// and leaves a variance of 1.44. To ignore the bias is to promise too much.
func ExampleState_BiasedDescentBound() {
	s := regime.State{GradNorm: 1, EstimatorVariance: 1.44, Smoothness: 1}
	fmt.Printf("ignoring the bias: %+.4f\n", must(s.DescentBound(0, 0.81)))
	fmt.Printf("carrying it:       %+.4f\n", must(s.BiasedDescentBound(0, 0.81, 1.6, 1)))
	// Output:
	// ignoring the bias: -0.0096
	// carrying it:       +0.0162
}

// The chapter's self-check.
func ExampleState_Batched() {
	s := regime.State{GradNorm: 2, EstimatorVariance: 12, Smoothness: 1}
	for _, b := range []int{1, 4} {
		batched := must(s.Batched(b))
		fmt.Printf("b = %d: χ = %v, threshold %.4f\n", b, must(batched.NoiseToSignal()), must(batched.SafeStep()))
	}
	_, s.EstimatorVariance, _ = estimator.Pareto{Shape: 1.5, Scale: 1}.MeanVariance()
	_, err := s.Batched(4)
	fmt.Println(err)
	// Output:
	// b = 1: χ = 3, threshold 0.5000
	// b = 4: χ = 0.75, threshold 1.1429
	// infinite variance: State.EstimatorVariance is +Inf, so χ is undefined and σ²/b justifies nothing
}

// Figure 13.1: one step of 0.5 from w = 1, where χ = σ². Progress ends at χ = 3.
func ExampleQuadratic_NextLoss() {
	q := regime.Quadratic{Curvature: 1, Start: 1}
	fmt.Println("starting loss", must(q.NextLoss(0)).Loss)
	for _, q.EstimatorVariance = range []float64{0, 0.25, 3, 4} {
		next := must(q.NextLoss(0.5))
		fmt.Printf("χ = %v: %v + %v = %v\n", q.EstimatorVariance, next.Deterministic, next.NoisePenalty, next.Loss)
	}
	// Output:
	// starting loss 0.5
	// χ = 0: 0.125 + 0 = 0.125
	// χ = 0.25: 0.125 + 0.03125 = 0.15625
	// χ = 3: 0.125 + 0.375 = 0.5
	// χ = 4: 0.125 + 0.5 = 0.625
}

// The chapter's online run.
func ExampleOnline_Simulate() {
	run := regime.Online{Curvature: 1, Start: 1, Step: 0.12, Batch: 16, Steps: 80, Noise: estimator.Gaussian{SD: 0.8}}
	trace := must(run.Simulate(context.Background(), seeds.New(seeds.Derive("c13-online-regime"))))
	fmt.Printf("χ̂ starts at %.4f and reaches 1 at step %d, at a loss of %.4f\n", trace.NoiseToSignal[0], trace.Crossing, trace.Loss[trace.Crossing])
	// Output: χ̂ starts at 0.0784 and reaches 1 at step 11, at a loss of 0.0214
}

// A larger batch rescues a larger step, until curvature forbids it.
func ExampleState_SmallestBatch() {
	s := regime.State{GradNorm: 2, EstimatorVariance: 12, Smoothness: 1}
	for _, step := range []float64{0.25, 1, 1.875, 2} {
		fmt.Printf("α = %v: %v\n", step, must(s.SmallestBatch(step)))
	}
	// Output:
	// α = 0.25: 1
	// α = 1: 4
	// α = 1.875: 46
	// α = 2: +Inf
}

// With a noise scale of 1000, from a batch of 10.
func ExampleScaleBatch() {
	for _, batch := range []int{20, 1000, 10000} {
		s := must(regime.ScaleBatch(1000, 10, batch))
		fmt.Printf("b = %d: step ×%.3g (linear ×%d), steps ×%.3g, examples ×%.3g\n", batch, s.StepMultiplier, batch/10, s.Steps, s.Examples)
	}
	// Output:
	// b = 20: step ×1.98 (linear ×2), steps ×51, examples ×1.02
	// b = 1000: step ×50.5 (linear ×100), steps ×2, examples ×2
	// b = 10000: step ×91.8 (linear ×1000), steps ×1.1, examples ×11
}

// Halve the step or double the batch? The answer depends on the budget.
func ExampleState_Compare() {
	s := regime.State{GradNorm: 1, EstimatorVariance: 4, Smoothness: 1}
	fmt.Println(must(s.Compare(regime.Choice{Step: 0.3, Batch: 32, Ratio: 2, TimePerExample: 0.01, TimePerStep: 1})))
	// Output:
	// Decrease in expected loss that the bound promises, over one step:
	// lever      step   batch    per step  per example  per unit time
	// keep        0.3      32       0.075      0.00234         0.0568
	// decay      0.15      32      0.0938      0.00293          0.071
	// grow        0.3      64       0.165      0.00258          0.101
	// best                           grow        decay           grow
}

// Rosenbrock's function at its minimum, where the exact value is 501 + √250601.
func ExampleTopCurvature() {
	hessian := regime.Differences(functions.ExtendedRosenbrock{}.Grad, []float64{1, 1}, 1e-5)
	curvature := must(regime.TopCurvature(context.Background(), hessian, 100, seeds.New(0)))
	fmt.Printf("L = %.4f, reliable: %v\n", curvature.Top, curvature.Reliable)
	// Output: L = 1001.6006, reliable: true
}

// The gradient points along the flat direction and the noise along the steep
// one. The safe step, 0.01 here, has to assume that both meet the steepest.
func ExamplePredictThreshold() {
	hessian := regime.Products(func(dst, v []float64) { dst[0], dst[1] = v[0], 100*v[1] }, 2)
	everyExample := estimator.Rows([][]float64{{1, 2}, {1, -2}})
	p := must(regime.PredictThreshold(context.Background(), hessian, everyExample, estimator.Contract{Population: 2}, 4))
	fmt.Printf("2·%v/(%v + %v/4) = %.4f\n", p.Signal, p.GradientCurvature, p.NoiseCurvature, p.Threshold)
	// Output: 2·1/(1 + 400/4) = 0.0198
}
