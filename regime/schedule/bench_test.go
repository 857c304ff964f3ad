package schedule_test

import (
	"fmt"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

// byLength runs work on a cosine of each length, so that no two rates are alike.
// Time and memory are linear if ns/update stays level, and B/op grows tenfold at most.
func byLength(b *testing.B, work func(schedule.Law, schedule.Run)) {
	for _, updates := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(updates), func(b *testing.B) {
			law := truth
			law.Updates = updates
			run := schedule.Run{Rates: ratesOf(schedule.Cosine(0), updates)}
			curve := testkit.Must(law.Predict(run.Rates))
			for step := 1; step <= updates; step++ {
				run.Steps, run.Losses = append(run.Steps, step), append(run.Losses, curve.At(step).Estimate)
			}
			b.ReportAllocs()
			for b.Loop() {
				work(law, run)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*updates), "ns/update")
		})
	}
}

func BenchmarkPredict(b *testing.B) {
	byLength(b, func(law schedule.Law, run schedule.Run) { testkit.Must(law.Predict(run.Rates)) })
}

// The run has a loss at every update.
func BenchmarkFit(b *testing.B) {
	byLength(b, func(_ schedule.Law, run schedule.Run) { testkit.Must(schedule.Fit(run)) })
}

func BenchmarkBestCooldown(b *testing.B) {
	byLength(b, func(law schedule.Law, run schedule.Run) {
		if _, _, err := law.BestCooldown(run.Rates, 0); err != nil {
			b.Fatal(err)
		}
	})
}
