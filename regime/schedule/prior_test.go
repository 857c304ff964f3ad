package schedule_test

import (
	"math"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

// The held-out loss of a transformer of 140,000 weights, which still falls so steeply that
// it shows no floor. A run four times as long was really trained, and ended at 1.587.
func TestAYoungLossIsGivenAFloor(t *testing.T) {
	run := schedule.Run{Rates: ratesOf(schedule.Cooldown(0.2).WithWarmup(100.0/2048), 2048), Losses: []float64{
		3.414, 3.025, 2.904, 2.858, 2.817, 2.765, 2.736, 2.679, 2.616, 2.553, 2.504, 2.447, 2.414, 2.375,
		2.342, 2.326, 2.283, 2.265, 2.260, 2.231, 2.206, 2.171, 2.176, 2.149, 2.130, 2.119, 2.106, 2.091,
		2.070, 2.065, 2.061, 2.054, 2.022, 1.981, 1.947, 1.930, 1.899, 1.879, 1.851, 1.837,
	}}
	for i := range run.Losses {
		run.Steps = append(run.Steps, int(math.Ceil(float64(i+1)*2048/40)))
	}
	got := outcomeOf(testkit.Must(schedule.Fit(run)), schedule.Plan{Rates: ratesOf(schedule.Cooldown(0.2).WithWarmup(100.0/8192), 8192)}).Final
	requireHolds(t, "four times as long", got, 1.587)
	testkit.Close(t, "its estimate, to a third of what was gained", got.Estimate, 1.587, 0.05)
}

func TestALossThatHeadsForZero(t *testing.T) {
	law := truth
	law.Floor, law.Power, law.Noise = 0.001, 1, 0.05
	got := testkit.Must(schedule.Fit(logBy(law, planOf(schedule.Cooldown(0.2), 2000, 1, 1), 40)))
	longer := planOf(schedule.Cooldown(0.2), 6000, 1, 1)
	if miss := math.Log(got.Power / law.Power); miss*miss > 4*got.Covariance[2][2] {
		t.Errorf("a is %v, want 1 within two standard errors", got.Power)
	}
	requireHolds(t, "three times as long", outcomeOf(got, longer).Final, last(logBy(law, longer, 1)))
}

// Three logs of truth each lie 0.4% high or low as a whole, in every combination.
// Taken for the effect of the batch, that would mislead at four times theirs.
func TestLuckIsNotTakenForTheBatch(t *testing.T) {
	far := planOf(schedule.Cooldown(0.2), 1000, 1, 8)
	for signs := range 8 {
		var runs []schedule.Run
		for i, batch := range []float64{0.5, 1, 2} {
			runs = append(runs, logOf(planOf(schedule.Cooldown(0.2), 2000, 1, batch), 40))
			scale(runs[i].Losses, 1+0.004*float64(2*(signs>>i&1)-1))
		}
		law := testkit.Must(schedule.Fit(runs...))
		requireHolds(t, "a large batch", outcomeOf(law, far).Final, finalLoss(far))
		variance := law.Coupling[3][10] + law.Coupling[4][11] - 2*law.Coupling[3][11] // of (κ + δ) − δ
		if miss := law.Dynamics[4] - truth.Dynamics[4]; miss*miss > 4*variance {
			t.Errorf("κ is %v, want %v within two standard errors", law.Dynamics[4], truth.Dynamics[4])
		}
	}
}

// The law cannot follow a last three losses that drop by 2%, and the rest fit it exactly.
func TestTheMisfitIsNoLessThanThatOfTheEnds(t *testing.T) {
	run := logOf(stair(2000, 0.1, 1), 100)
	scale(run.Losses[97:], 0.98)
	testkit.Close(t, "misfit", testkit.Must(schedule.Fit(run)).Misfit, 0.02, 0.1)
}

// A log that ends at twice the loss of another strays 5% up and down, which no law follows.
// At a third of that, in one log of two, the misfit is about 1%.
func TestALogFarAboveTheOthersCountsInTheMisfit(t *testing.T) {
	long, short := logOf(planOf(schedule.Cooldown(0.2), 20_000, 1, 1), 40), logOf(planOf(schedule.Cooldown(0.2), 30, 1, 1), 30)
	for i := range short.Losses {
		short.Losses[i] *= 1 + 0.05*math.Cos(math.Pi*float64(i))
	}
	if misfit := testkit.Must(schedule.Fit(long, short)).Misfit; misfit < 0.005 {
		t.Errorf("the misfit is %v", misfit)
	}
}

// Where the logs are exact, a ramp that gains a little is chosen. It is not once the
// misfit is as large as that gain, since real ramps have gained less than they were said to.
func TestARampMustPayForAMisfit(t *testing.T) {
	law := truth
	ramp := func() schedule.Shape { return testkit.Must(law.Choose(128_000, schedule.Recipe{Peak: 0.005})).Ramp }
	if ramp() == (schedule.Shape{}) {
		t.Error("an exact law chooses no ramp")
	}
	if law.Misfit = 0.01; ramp() != (schedule.Shape{}) {
		t.Errorf("a poor law chooses the ramp %v", ramp())
	}
}
