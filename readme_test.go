package gradregime_test

import (
	"fmt"
	"log"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/regime/schedule/runlog"
	"github.com/gradregime/gradregime/seeds"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// The chapter's results.
func Example_chapter() {
	quadratic := regime.Quadratic{Curvature: 1, Start: 1, EstimatorVariance: 4}
	state := regime.State{GradNorm: 1, EstimatorVariance: 4, Smoothness: 1}
	fmt.Println(quadratic.NextLoss(0.5))                            // a Loss of 0.625: noise lifts it from 0.5
	fmt.Println(state.DescentBound(0.5, 0.5))                       // 0.625: the bound of Equation 13.2
	fmt.Println(state.SafeStep())                                   // 0.4: (2/L)/(1 + χ)
	fmt.Println(estimator.Batch{Size: 16}.Variance(0.64))           // 0.04: σ²/b
	fmt.Println(momentum.Method{Step: 1, Beta: 0.9}.MaxCurvature()) // 3.8: stable below 2(1 + β)
	fmt.Println(clipping.ParetoBias(1.5, 1, 4))                     // −0.756: clipping moves the mean
	// Output:
	// {0.625 0.125 0.5} <nil>
	// 0.625 <nil>
	// 0.4 <nil>
	// 0.04 <nil>
	// 3.8000000000000003 <nil>
	// -0.7559289460184544 <nil>
}

// From gradients to χ.
func Example() {
	gradients := make([]float64, 256*100) // yours go here: 256 examples × 100 weights
	seeds.New(1).FillNormal(gradients, 0.1, 1)
	noise, err := estimator.Estimate(estimator.Flat(gradients, 100), estimator.Contract{})
	check(err)
	report, err := regime.Diagnose(noise, regime.Run{Batch: 32})
	check(err)
	fmt.Println(report)
	// Output:
	// At batch 32 the step is noise-dominated.
	// χ is 3.58 (2.66 to 5.1).
	// The noise scale, the batch at which χ = 1, is 114 (85.1 to 163).
	// From 256 rows, one example's variance is 98.3 and the signal ‖∇f‖² is 0.859.
	// Intervals are 95%. This looks one step ahead, and prescribes no learning rate.
}

// From the logs of two short runs, whether a longer one should decay its step or grow its batch.
func Example_plan() {
	const folder = "examples/curves/data/bytes_3m/" // in the clone; your logs go here
	logs, err := runlog.Load(runlog.Options{}, folder+"half_lr0.002_b16.csv", folder+"half_lr0.002_b64.csv")
	check(err)
	law, err := schedule.Fit(runlog.Runs(logs)...)
	check(err)
	rates, err := schedule.Shape{}.WithWarmup(0.012).Rates(0.002, 8192) // the first half of the run
	check(err)
	then := func(rate, batch float64, steps int) schedule.Plan {
		return schedule.Plan{Rates: rates, Batches: []float64{16}, Then: schedule.Recipe{Peak: rate, Batch: batch, Steps: steps}}
	}
	ends, err := law.ComparePlans(then(0.002, 16, 8192), then(0.0005, 16, 8192), then(0.002, 64, 2048))
	check(err)
	fmt.Printf("keep %v, decay %v, grow %v\n", ends[0].Final, ends[1].Final, ends[2].Final)
	// Output:
	// keep 0.969 (0.949 to 0.99), decay 0.889 (0.846 to 0.933), grow 0.917 (0.889 to 0.946)
}
