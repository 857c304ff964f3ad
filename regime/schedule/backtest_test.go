package schedule_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

func backtest(runs ...schedule.Run) []schedule.Test {
	return testkit.Must(testkit.Must(schedule.Fit(runs...)).Backtest(runs...))
}

// Against the same fits made by hand. A back-test takes a run in the fit's pieces,
// which are good to 2e-4.
func TestBacktestLeavesOutEachLogAndTheEnds(t *testing.T) {
	runs := append(sweep(), logOf(planOf(schedule.Cooldown(0.2), 2000, 1, 1), 30))
	for i, run := range runs { // so that each log pulls the law its own way
		scale(run.Losses, 1+0.003*float64(i%3))
	}
	var cut []schedule.Run
	for _, run := range runs {
		n := slices.IndexFunc(run.Steps, func(step int) bool { return 10*step > 9*len(run.Rates) })
		run.Steps, run.Losses = run.Steps[:n], run.Losses[:n]
		cut = append(cut, run)
	}
	early := testkit.Must(schedule.Fit(cut...))
	for i, got := range backtest(runs...) {
		plan := schedule.Plan{Rates: runs[i].Rates, Batches: runs[i].Batches}
		testkit.Close(t, "reached", got.Reached, last(runs[i]), 1e-15)
		testkit.Close(t, "without the ends", got.WithoutEnd.Estimate, outcomeOf(early, plan).Final.Estimate, 2e-4)
		requireHolds(t, "without the ends", got.WithoutEnd, got.Reached)
		want, err := testkit.Must(schedule.Fit(slices.Delete(slices.Clone(runs), i, i+1)...)).ComparePlans(plan)
		if (err != nil) != math.IsInf(got.WithoutLog.High, 1) {
			t.Errorf("run %d: got %v, but by hand %v", i, got.WithoutLog, err)
		} else if err == nil {
			testkit.Close(t, "without the log", got.WithoutLog.Estimate, want[0].Final.Estimate, 2e-4)
		}
	}
}

func TestBacktestShowsALawThatDoesNotSuit(t *testing.T) {
	run := logOf(stair(2000, 0.25, 1), 100)
	sound := backtest(run)[0]
	requireHolds(t, "a run that follows the law", sound.WithoutEnd, sound.Reached)
	for i := 75; i < 100; i++ {
		run.Losses[i] *= 1 - 0.002*float64(i-75)
	}
	got := backtest(run)[0]
	if got.Reached >= got.WithoutEnd.Low || !math.IsInf(got.WithoutLog.High, 1) || got.Misfit < 0.002 || sound.Misfit > 0.0005 {
		t.Errorf("a run whose end falls away gives %+v, and a sound one %+v", got, sound)
	}
}

func TestBacktestLeavesOutAtMostTwelveLogs(t *testing.T) {
	for logs, want := range map[int]int{12: 12, 13: 12, 30: 12} {
		var runs []schedule.Run
		for i := range logs {
			runs = append(runs, logOf(planOf(schedule.Cooldown(0.2+0.01*float64(i)), 200, 1, 1), 15))
		}
		if got := slices.DeleteFunc(backtest(runs...), func(t schedule.Test) bool { return math.IsInf(t.WithoutLog.High, 1) }); len(got) != want {
			t.Errorf("%d of %d logs were left out, want %d", len(got), logs, want)
		}
	}
}
