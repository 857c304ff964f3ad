package gradregime_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// The chapter's five results.
func Example_chapter() {
	state := regime.State{GradNorm: 1, EstimatorVariance: 4, Smoothness: 1}
	fmt.Println(state.DescentBound(0.5, 0.5))                       // 0.625: noise lifts a loss of 0.5
	fmt.Println(state.SafeStep())                                   // 0.4: (2/L)/(1 + χ)
	fmt.Println(estimator.Batch{Size: 16}.Variance(0.64))           // 0.04: σ²/b
	fmt.Println(momentum.Method{Step: 1, Beta: 0.9}.MaxCurvature()) // 3.8: stable below 2(1 + β)
	fmt.Println(clipping.ParetoBias(1.5, 1, 4))                     // −0.756: clipping moves the mean
	// Output:
	// 0.625 <nil>
	// 0.4 <nil>
	// 0.04 <nil>
	// 3.8000000000000003 <nil>
	// -0.7559289460184544 <nil>
}

// From gradients to χ, and to what to do about it.
func Example() {
	gradients := make([]float64, 256*100) // yours go here: 256 examples × 100 weights
	seeds.New(1).FillNormal(gradients, 0.1, 1)
	sample, contract := estimator.Flat(gradients, 100), estimator.Contract{}
	noise, err := estimator.Estimate(sample, contract)
	check(err)
	report, err := regime.Diagnose(noise, regime.Run{Batch: 32})
	check(err)
	fmt.Println(report)

	hessian := regime.Products(func(dst, v []float64) { copy(dst, v) }, 100) // and your Hv here
	options := forecast.Options{Loss: 2, StepSum: 500, CurvatureExamples: forecast.AllExamples}
	spectrum, err := forecast.Survey(context.Background(), hessian, sample, contract, options)
	check(err)
	now := forecast.Setting{Method: momentum.Method{Step: 0.1}, Batch: 32}
	levers, err := spectrum.Compare(forecast.Budget{Steps: 100}, now.Levers(4))
	check(err)
	fmt.Println(levers)
	// Output:
	// At batch 32 the step is noise-dominated.
	// χ is 3.58 (2.66 to 5.1).
	// The noise scale, the batch at which χ = 1, is 114 (85.1 to 163).
	// From 256 rows, one example's variance is 98.3 and the signal ‖∇f‖² is 0.859.
	// Intervals are 95%. This looks one step ahead, and prescribes no learning rate.
	// Forecast change of the loss over 100 steps of SGD, with no momentum, weight decay or clipping:
	// setting  step   batch  steps  change                     behind the leader             drift   noise
	// keep     0.1    32     100    -0.349 (-0.577 to -0.126)  0.0607 (0.0309 to 0.0904)     -0.429  +0.0809
	// decay    0.025  32     100    -0.407 (-0.608 to -0.209)  0.00182 (-0.00775 to 0.0158)  -0.427  +0.0193
	// grow     0.1    128    100    -0.409 (-0.616 to -0.209)                                -0.429  +0.0202
	// Undecided: grow leads, but the margins cannot tell it from decay. A paired trial can settle it.
	// Intervals are 95%. In the leader's change, ±0.11 is from sampling and the rest from the model.
}

// From the logs of two short runs, whether a longer one should decay its step or grow its batch.
func Example_plan() {
	runs, err := curves.Load("bytes_3m", "half_lr0.002_b16", "half_lr0.002_b64") // yours go here
	check(err)
	law, err := schedule.Fit(runs...)
	check(err)
	rates, err := schedule.Cooldown(0.2).WithWarmup(0.012).Rates(law.Peak, 8192)
	check(err)
	curve, err := law.Predict(rates, 32)
	check(err)
	fmt.Println("After 8,192 updates the loss will be", curve.At(8192))
	// Output:
	// After 8,192 updates the loss will be 0.856 (0.836 to 0.875)
}
