package schedule_test

import (
	"fmt"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

// byLength runs work on a cosine of each length, so that no two rates are alike, with
// a loss at every update. The law's logs span two peaks and two batches.
func byLength(b *testing.B, work func(schedule.Law, schedule.Run) error) {
	for _, updates := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(updates), func(b *testing.B) {
			law := stretched(updates)
			run := schedule.Run{Rates: ratesOf(schedule.Cosine(0), updates), Batches: []float64{32}}
			curve := testkit.Must(law.Predict(run.Rates, 32))
			for step := 1; step <= updates; step++ {
				run.Steps, run.Losses = append(run.Steps, step), append(run.Losses, curve.At(step).Estimate)
			}
			b.ReportAllocs()
			for b.Loop() {
				if err := work(law, run); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkFit(b *testing.B) {
	byLength(b, func(_ schedule.Law, run schedule.Run) error { return testkit.Err(schedule.Fit(run)) })
}

func BenchmarkPredict(b *testing.B) {
	byLength(b, func(law schedule.Law, run schedule.Run) error { return testkit.Err(law.Predict(run.Rates, 32)) })
}

func BenchmarkComparePlans(b *testing.B) {
	byLength(b, func(law schedule.Law, run schedule.Run) error {
		return testkit.Err(law.ComparePlans(schedule.Plan{Rates: run.Rates, Batches: run.Batches}))
	})
}

func BenchmarkBestCooldown(b *testing.B) {
	byLength(b, func(law schedule.Law, run schedule.Run) error {
		_, _, err := law.BestCooldown(run.Rates, 0, 32)
		return err
	})
}

func BenchmarkChoose(b *testing.B) {
	byLength(b, func(law schedule.Law, run schedule.Run) error {
		return testkit.Err(law.Choose(32*float64(len(run.Rates)), schedule.Recipe{}))
	})
}

func BenchmarkShortest(b *testing.B) {
	byLength(b, func(law schedule.Law, run schedule.Run) error {
		_, _, err := law.Shortest(last(run), schedule.Recipe{})
		return err
	})
}
