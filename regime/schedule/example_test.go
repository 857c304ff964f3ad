package schedule_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/regime/schedule"
)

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

// Three runs of a language model predict one that is three times as long.
func ExampleFit() {
	runs, err := curves.Load("luo_100m", "cosine_24000", "constant_24000", "wsdcon_9", "cosine_72000")
	if err != nil {
		log.Fatal(err)
	}
	law, err := schedule.Fit(runs[:3]...)
	if err != nil {
		log.Fatal(err)
	}
	long := runs[3]
	curve, err := law.Predict(long.Rates)
	if err != nil {
		log.Fatal(err)
	}
	loss := curve.At(len(long.Rates))
	fmt.Printf("predicted %.3f (%.3f to %.3f), reached %.3f\n", loss.Estimate, loss.Low, loss.High, long.Losses[len(long.Losses)-1])
	// Output:
	// predicted 2.855 (2.822 to 2.888), reached 2.863
}

// At a constant rate, noise cannot be told from the trend.
func ExampleFit_undetermined() {
	runs, err := curves.Load("luo_100m", "constant_24000")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := schedule.Fit(runs...); errors.Is(err, schedule.ErrUndetermined) {
		fmt.Println(err)
	}
	// Output:
	// the logs cannot tell: no loss was logged after the rate fell by 30%, so noise looks the same as the trend; add a run that holds the peak rate and then cools down to 0, as from a checkpoint of a constant run
}

// A run of 50,000 updates has taken 45,000 at its peak rate.
func ExampleLaw_BestCooldown() {
	runs, err := curves.Load("luo_100m", "wsdld_20000_24000")
	if err != nil {
		log.Fatal(err)
	}
	law, err := schedule.Fit(runs...)
	if err != nil {
		log.Fatal(err)
	}
	stable, err := schedule.Shape{}.WithWarmup(0.04).Rates(law.Peak, 50_000)
	if err != nil {
		log.Fatal(err)
	}
	shape, _, err := law.BestCooldown(stable, 45_000)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(shape)
	// Output:
	// sqrt to 0 over the last 10%
}
