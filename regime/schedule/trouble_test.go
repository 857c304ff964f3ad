package schedule_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

func TestFitRefusesARunThatEndsHigher(t *testing.T) {
	// The run has cooled before its loss moves, so only divergence can be the cause.
	endingAt := func(rise float64) schedule.Run {
		run := logOf(stair(1000, 0.1, 1), 100)
		copy(run.Losses[97:], slices.Repeat([]float64{rise * run.Losses[96]}, 3))
		return run
	}
	// Its loss turns up halfway, and is that much higher through the cooldown.
	turningUp := func(rise float64) schedule.Run {
		run := cooldownLog()
		for i := 50; i < 100; i++ {
			run.Losses[i] = run.Losses[49] * (1 + rise*min(max(float64(i-60)/20, 0), 1))
		}
		return run
	}
	for cause, c := range map[string]struct{ refused, spared schedule.Run }{
		"diverged":           {endingAt(1.06), endingAt(1.04)},
		"through a cooldown": {turningUp(0.006), turningUp(0.004)},
	} {
		c.refused.Name = "lost.csv"
		testkit.Fails(t, testkit.Err(schedule.Fit(cooldownLog(), c.refused)), schedule.ErrUndetermined, "lost.csv", cause)
		if _, err := schedule.Fit(c.spared); err != nil && strings.Contains(err.Error(), "rose") {
			t.Errorf("just short of %q: %v", cause, err)
		}
	}
}

func TestMoreNoiseIsNoDivergence(t *testing.T) {
	cycle := ratesOf(schedule.Cosine(0), 1000)
	for _, plan := range []schedule.Plan{{Rates: slices.Concat(cycle, cycle[:150]), Batches: []float64{32}}, stair(4000, 1, 0.1)} {
		law := testkit.Must(schedule.Fit(cooldownLog(), logOf(plan, 100)))
		predictsTruth(t, law, plan, 0.003)
	}
}

func TestFitNamesLogsThatDisagree(t *testing.T) {
	raised := func(peak, by float64) error {
		odd := logOf(planOf(schedule.Cooldown(0.2), 1000, peak, 1), 100)
		scale(odd.Losses, by)
		odd.Name = "odd.csv"
		return testkit.Err(schedule.Fit(cooldownLog(), cooldownLog(), odd))
	}
	for _, c := range []struct{ peak, spared, refused float64 }{{1, 1.013, 1.017}, {1.06, 1.075, 1.09}} {
		testkit.Fails(t, raised(c.peak, c.refused), schedule.ErrUndetermined, "odd.csv and runs[", "disagree")
		if err := raised(c.peak, c.spared); err != nil {
			t.Error(err)
		}
	}
	testkit.Fails(t, raised(1, 2), schedule.ErrUndetermined, "odd.csv", "100% higher")
	grid := strings.Join(slices.DeleteFunc(testkit.Must(curves.Names("bytes_3m")), func(name string) bool { return !strings.HasPrefix(name, "short_lr") }), " ")
	testkit.Fails(t, testkit.Err(schedule.Fit(trained(grid)...)),
		schedule.ErrUndetermined, "_b128 and", "512 updates may be too few")
	twoModels := append(trained("short_lr0.002_b32"), testkit.Must(curves.Load("bytes_3m_sudden", "short_lr0.002_b32"))...)
	testkit.Fails(t, testkit.Err(schedule.Fit(twoModels...)), schedule.ErrUndetermined, "disagree")
}

// fallingAt has the loss that much higher until it falls suddenly, around a step.
func fallingAt(step, fall float64) schedule.Run {
	run := logOf(planOf(schedule.Cooldown(0.2), 4000, 1, 1), 200)
	for i, at := range run.Steps {
		run.Losses[i] *= 1 + fall/(1+math.Pow(float64(at)/step, 30))
	}
	return run
}

func isYoung(law schedule.Law) bool { return strings.Contains(law.String(), "not reached their trend") }

func TestFitStartsAfterASuddenFall(t *testing.T) {
	law := testkit.Must(schedule.Fit(fallingAt(700, 0.1)))
	predictsTruth(t, law, planOf(schedule.Cosine(0), 8000, 1, 1), 0.0035)
	if early := testkit.Must(law.Predict(ratesOf(schedule.Shape{}, 4000))).At(600); isYoung(law) || !math.IsInf(early.High, 1) {
		t.Errorf("before the fall the forecast is %v:\n%v", early, law)
	}
}

func TestAYoungLogSpeaksOnlyForItsOwnLength(t *testing.T) {
	young := fallingAt(2700, 0.05)
	law := testkit.Must(schedule.Fit(young))
	testkit.Fails(t, testkit.Err(law.Predict(ratesOf(schedule.Shape{}, 5001))), schedule.ErrUndetermined, "not reached their trend", "twice as long")
	if _, err := law.Predict(ratesOf(schedule.Shape{}, 5000)); err != nil || !strings.Contains(law.String(), "add a longer run") {
		t.Errorf("%v:\n%v", err, law)
	}
	if isYoung(testkit.Must(schedule.Fit(fallingAt(2700, 0.005)))) {
		t.Error("a wobble of half a percent is taken for a sudden fall")
	}

	// Real runs, whose forecasts for four times the length would be a sixth too low.
	short := testkit.Must(curves.Load("bytes_3m_sudden", "short_lr0.0005_b8", "short_lr0.002_b8", "short_lr0.002_b32"))
	testkit.Fails(t, testkit.Err(testkit.Must(schedule.Fit(short...)).Choose(262_144, schedule.Recipe{})), schedule.ErrUndetermined, "not reached their trend")
}
