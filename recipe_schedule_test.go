package gradregime_test

import (
	"fmt"
	"log"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/regime/schedule"
)

// One run of 15,000 updates plans a run of 50,000.
func Example_schedule() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	runs, err := curves.Load("schaipp_124m_0.001", "linear_40_15000") // yours go here
	check(err)
	law, err := schedule.Fit(runs...)
	check(err)
	fmt.Println(law)

	const updates, warmup = 50_000, 0.006
	stable, err := schedule.Shape{}.WithWarmup(warmup).Rates(law.Peak, updates)
	check(err)
	curve, err := law.Predict(stable)
	check(err)
	loss := curve.At(updates)
	fmt.Printf("A constant rate ends at %.3f (%.3f to %.3f), of which noise is %.3f.\n",
		loss.Estimate, loss.Low, loss.High, curve.Noise[updates])

	best, cooled, err := law.BestCooldown(stable, 0)
	check(err)
	cosine, err := schedule.Cosine(0.1).WithWarmup(warmup).Rates(law.Peak, updates)
	check(err)
	outcomes, err := law.Compare(cooled, cosine)
	check(err)
	gap := outcomes[1].Behind
	fmt.Printf("The best cooldown is %v. It ends at %.3f.\n", best, outcomes[0].Final.Estimate)
	fmt.Printf("A cosine ends %.3f (%.3f to %.3f) higher.\n", gap.Estimate, gap.Low, gap.High)
	// Output:
	// The trend falls towards 2.67 (2.38 to 2.98), as the run's progress to a power of minus 0.465 (0.303 to 0.712).
	// At the peak rate of 0.001, noise adds 0.281 (0.095 to 0.832) to the loss.
	// The law fits logs of up to 14800 updates to 0.033%, leaving out the time of the first 666.
	// A constant rate ends at 3.088 (3.053 to 3.124), of which noise is 0.260.
	// The best cooldown is sqrt to 0 over the last 35%. It ends at 2.901.
	// A cosine ends 0.027 (0.006 to 0.047) higher.
}
