package schedule_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/regime/schedule"
)

// The chapter's question, for a transformer halfway through its data: keep going,
// divide the step by 4, or multiply the batch by 4? The law is fitted to two runs of
// half the length. All three plans were then really run, and read as many examples.
func Example() {
	logs, err := curves.Load("bytes_3m", "half_lr0.002_b16", "half_lr0.002_b64")
	if err != nil {
		log.Fatal(err)
	}
	law, err := schedule.Fit(logs...)
	if err != nil {
		log.Fatal(err)
	}
	runs, err := curves.Load("bytes_3m", "keep_lr0.002_b16", "decay4_lr0.002_b16", "grow4_lr0.002_b16")
	if err != nil {
		log.Fatal(err)
	}
	var plans []schedule.Plan
	for _, run := range runs {
		plans = append(plans, schedule.Plan{Rates: run.Rates, Batches: run.Batches})
	}
	outcomes, err := law.ComparePlans(plans...)
	if err != nil {
		log.Fatal(err)
	}
	for i, name := range []string{"keep", "decay", "grow"} {
		run := runs[i]
		fmt.Printf("%-5s  %d steps  forecast %v  reached %.3f\n", name, len(run.Rates), outcomes[i].Final, run.Losses[len(run.Losses)-1])
	}
	// Output:
	// keep   16384 steps  forecast 0.969 (0.949 to 0.99)  reached 0.970
	// decay  16384 steps  forecast 0.889 (0.846 to 0.933)  reached 0.892
	// grow   10240 steps  forecast 0.917 (0.889 to 0.946)  reached 0.908
}

func ExampleShape() {
	shape := schedule.Cooldown(0.4).WithWarmup(0.2)
	rates, err := shape.Rates(1, 10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(shape)
	fmt.Printf("%.2f\n", rates)
	// Output:
	// 20% warm-up, linear to 0 over the last 40%
	// [0.00 0.50 1.00 1.00 1.00 1.00 1.00 0.75 0.50 0.25]
}

// Two short runs of a transformer, at two batches, predict a longer one at a third.
func ExampleFit() {
	runs, err := curves.Load("bytes_3m", "half_lr0.002_b16", "half_lr0.002_b64", "linear_lr0.002_b32")
	if err != nil {
		log.Fatal(err)
	}
	law, err := schedule.Fit(runs[:2]...)
	if err != nil {
		log.Fatal(err)
	}
	long := runs[2]
	curve, err := law.Predict(long.Rates, 32)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("predicted", curve.At(len(long.Rates)), "and reached", long.Losses[len(long.Losses)-1])
	// Output:
	// predicted 0.859 (0.824 to 0.895) and reached 0.8505
}

// At a constant rate and batch, noise cannot be told from the trend.
func ExampleFit_undetermined() {
	runs, err := curves.Load("bytes_3m", "keep_lr0.001_b32")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := schedule.Fit(runs...); errors.Is(err, schedule.ErrUndetermined) {
		fmt.Println(err)
	}
	// Output:
	// the logs cannot tell: no loss was logged after the rate fell by 30%, so noise looks the same as the trend; add a run that holds the peak rate and then cools down to 0, as from a checkpoint of a constant run
}

// A run of 20,000 updates has taken 18,000 at its peak rate.
func ExampleLaw_BestCooldown() {
	runs, err := curves.Load("bytes_3m", "cool_lr0.001_b32")
	if err != nil {
		log.Fatal(err)
	}
	law, err := schedule.Fit(runs...)
	if err != nil {
		log.Fatal(err)
	}
	stable, err := schedule.Shape{}.WithWarmup(0.005).Rates(law.Peak, 20_000)
	if err != nil {
		log.Fatal(err)
	}
	shape, _, err := law.BestCooldown(stable, 18_000)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(shape)
	// Output:
	// sqrt to 0 over the last 10%
}
