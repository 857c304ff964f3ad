package schedule_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// plain is a law whose loss after t updates at a share r of its peak is
// 2 + (1000/s)^½ + 0.1·r^0.8, where s = t·r^0.8. Its noise follows the rate at once.
var plain = schedule.Law{Floor: 2, Gain: 1, Power: 0.5, Noise: 0.1, Lag: 0.2, Tail: 2, Peak: 1, Updates: 1000, Start: 1}

func steady(rate float64, updates int) []float64 { return slices.Repeat([]float64{rate}, updates) }

func norm(parts ...float64) (size float64) {
	for _, part := range parts {
		size = math.Hypot(size, part)
	}
	return size
}

// Each allowance of docs/schedule-law.md, worked by hand, to the quadrature's tolerance.
func TestAllowancesOfALoss(t *testing.T) {
	const run, noise, clock = 0.0015, 0.025 * 0.1, 0.04
	ln4, slow := math.Log(4), math.Pow(0.25, 0.8)
	for name, c := range map[string]struct {
		change  func(*schedule.Law)
		rate    float64
		updates int
		want    float64
	}{
		"like the log":  {func(*schedule.Law) {}, 1, 1000, norm(run, noise/3.1, 0.5*clock/3.1)},
		"a misfit":      {func(l *schedule.Law) { l.Misfit = 0.01 }, 1, 1000, norm(run, noise/3.1, 0.5*clock/3.1, 0.01)},
		"the floor":     {func(l *schedule.Law) { l.Covariance[0][0] = 1e-4 }, 1, 1000, norm(run, noise/3.1, 0.5*clock/3.1, 0.02/3.1)},
		"longer":        {func(l *schedule.Law) { l.Misfit = 0.01 }, 1, 4000, norm(run, noise/2.6, 0.25*norm(clock, 0.1*ln4*ln4)/2.6, 0.01*(1+2*ln4))},
		"slower":        {func(*schedule.Law) {}, 0.25, 1000, norm(run, norm(noise, 0.5/math.Sqrt(slow)*norm(clock, 0.08*ln4))/(2+1/math.Sqrt(slow)+0.1*slow))},
		"four logs":     {func(l *schedule.Law) { l.Misfit, l.Reach[4] = 0.01, 4 }, 1, 4000, norm(run, norm(noise, 0.25*norm(clock, 0.1*ln4*ln4))/2.6/2, 0.01*(1+0.8*ln4))},
		"two batches":   {func(l *schedule.Law) { l.Reach = [7]float64{1, 0.5, 2, 1000} }, 1, 1000, norm(run, noise/3.1, 0.5*clock/3.1, 0.004)},
		"a short log":   {func(l *schedule.Law) { l.Reach[5] = 0.4 }, 1, 4000, norm(run, noise/2.6, 0.25*norm(clock, 0.1*ln4*ln4)/2.6, 0.12*ln4)},
		"a brief run":   {func(l *schedule.Law) { l.Best.Steps = 1000 }, 1, 250, norm(run, noise/4.1, clock/4.1, 0.075*ln4)},
		"an early loss": {func(l *schedule.Law) { l.Misfit, l.Best.Final.Estimate = 0.01, 3.1/1.4 }, 1, 1000, norm(run, noise/3.1, 0.5*clock/3.1, 0.01*math.Sqrt(17))},
	} {
		law := plain
		c.change(&law)
		plan := schedule.Plan{Rates: steady(c.rate, c.updates)}
		if law.Reach[1] > 0 {
			plan.Batches = []float64{1}
		}
		got := outcomeOf(law, plan).Final
		testkit.Close(t, name, math.Log(got.High/got.Estimate), 1.96*c.want, 1e-4)
	}
}

func TestAllowancesOfAGap(t *testing.T) {
	law := plain
	gap := func(rates []float64) float64 {
		behind := testkit.Must(law.Compare(steady(1, 1000), rates))[1].Behind
		return (behind.High - behind.Estimate) / 1.96
	}
	testkit.Close(t, "a shorter run", gap(steady(1, 250)), norm(0.15*1, 0.0005*3.1), 1e-4)
	testkit.Close(t, "a near twin", gap(steady(1, 999)), 0.0005*3.1, 2e-3)

	slow := math.Pow(0.25, 0.8)
	trend := 1 / math.Sqrt(slow)
	lower := norm(0.15*norm(trend-1, 0.1*(1-slow)), 0.5*trend*0.08*math.Log(4), 0.0005*3.1)
	law.Misfit = 0.03
	testkit.Close(t, "a lower peak", gap(steady(0.25, 1000)), lower, 1e-4)
	law.Reach[4] = 4
	testkit.Close(t, "a lower peak, from four logs", gap(steady(0.25, 1000)), norm(lower, 1.5*0.03*math.Log(4)*3.1*math.Sqrt(0.75)), 1e-4)

	// Logs at two batches that the law fits exactly. Here the batch changes nothing else.
	law.Misfit, law.Reach = 0, [7]float64{1, 0.5, 2, 4000, 4}
	outcomes := testkit.Must(law.ComparePlans(schedule.Plan{Rates: steady(1, 1000), Batches: []float64{1}}, schedule.Plan{Rates: steady(1, 1000), Batches: []float64{2}}))
	testkit.Close(t, "another batch", outcomes[1].Behind.High/1.96, 4.1*norm(0.0005, 0.014/2*math.Ln2), 1e-4)
}

func TestAShortLogWidensWhatLiesBeyondIt(t *testing.T) {
	for updates, want := range map[int]float64{600: 0.4, 1000: 0, 2000: 0} {
		law := testkit.Must(schedule.Fit(logOf(planOf(schedule.Cooldown(0.2), updates, 1, 1), 40)))
		if math.Abs(law.Reach[5]-want) > 1e-12 {
			t.Errorf("%d updates fall short by %v, want %v", updates, law.Reach[5], want)
		}
	}
}

// Statistical. With independent errors of 1% on each of n losses, least squares would
// know the level of the loss to 1%/√n. The fit credits 12 of the 100 as separate, and
// at such a misfit it doubles the standard errors. So a steady run's loss, in the
// middle of the log, should be in doubt by 2·1%/√12 or somewhat more.
func TestAPoorFitDoublesTheDoubt(t *testing.T) {
	run, g := logOf(stair(2000, 0.1, 1), 100), seeds.New(1)
	for i := range run.Losses {
		run.Losses[i] *= g.Normal(1, 0.01)
	}
	law := testkit.Must(schedule.Fit(run))
	sure := law
	sure.Covariance, sure.Coupling = schedule.Law{}.Covariance, schedule.Law{}.Coupling
	margin := func(l schedule.Law) float64 { return float64(testkit.Must(l.Predict(run.Rates)).Margin[1500]) / 1.96 }
	if doubt := math.Sqrt(margin(law)*margin(law) - margin(sure)*margin(sure)); doubt < 0.02/math.Sqrt(12) || doubt > 0.04/math.Sqrt(12) {
		t.Errorf("the parameters leave a doubt of %v", doubt)
	}
}
