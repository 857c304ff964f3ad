package gradregime_test

import (
	"fmt"
	"log"

	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/regime/schedule/runlog"
)

// Two runs over half of the data plan a run over all of it.
func Example_schedule() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	logs, err := runlog.Load(runlog.Options{}, "examples/curves/data/bytes_3m/half_lr0.002_b16.csv", "examples/curves/data/bytes_3m/half_lr0.002_b64.csv")
	check(err)
	runs := runlog.Runs(logs)
	law, err := schedule.Fit(runs...)
	check(err)
	fmt.Println(law)

	tests, err := law.Backtest(runs...)
	check(err)
	fmt.Printf("Without its end, the first log was forecast to reach %v. It reached %.3f.\n", tests[0].WithoutEnd, tests[0].Reached)

	const examples = 262_144
	best, err := law.Choose(examples, schedule.Recipe{})
	check(err)
	fmt.Printf("The best is %d steps at a batch of %g, with %v. It ends at %v.\n", best.Steps, best.Batch, best.Shape, best.Final)
	_, critical, err := law.ByBatch(examples, schedule.Recipe{})
	check(err)
	fmt.Printf("The critical batch is %v.\n", critical)
	_, needed, err := law.Shortest(0.87, schedule.Recipe{})
	check(err)
	fmt.Printf("A loss of 0.87 takes %v examples.\n", needed)

	cosine, err := schedule.Cosine(0.1).WithWarmup(0.006).Rates(law.Peak, 16_384)
	check(err)
	outcomes, err := law.ComparePlans(schedule.Plan{Then: best}, schedule.Plan{Rates: cosine, Batches: []float64{16}})
	check(err)
	fmt.Printf("A cosine at a batch of 16 ends %v higher.\n", outcomes[1].Behind)
	// Output:
	// The law fits its logs to 0.21%.
	// It can judge runs of up to 1.31e+06 examples, at peaks from 0.0002 to 0.003 and batches from 4 to 256.
	// Over 2048 updates at a peak of 0.002, a 20% cooldown gains 0.062 (0.0391 to 0.085). Twice the length gains a further 0.0623 (0.04 to 0.0846).
	// Without its end, the first log was forecast to reach 0.92 (0.897 to 0.943). It reached 0.920.
	// The best is 4096 steps at a batch of 64, with 2.44% warm-up, sqrt to 0 over the last 30%. It ends at 0.851 (0.826 to 0.879).
	// The critical batch is at least 64.8.
	// A loss of 0.87 takes 206798 (169710 to 313787) examples.
	// A cosine at a batch of 16 ends 0.0135 (-0.0199 to 0.0469) higher.
}
