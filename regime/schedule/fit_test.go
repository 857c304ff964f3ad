package schedule_test

import (
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

func ratesOf(shape schedule.Shape, updates int) []float64 { return planOf(shape, updates, 1, 1).Rates }

func requireHolds(t *testing.T, name string, got estimator.Interval, want float64) {
	t.Helper()
	if want < got.Low || want > got.High {
		t.Errorf("%s: %+v misses %v", name, got, want)
	}
}

// predictsTruth requires a law to hold the true end of a plan, to a relative tolerance.
func predictsTruth(t *testing.T, law schedule.Law, plan schedule.Plan, tolerance float64) {
	t.Helper()
	got, want := outcomeOf(law, plan).Final, finalLoss(plan)
	testkit.Close(t, "final loss", got.Estimate, want, tolerance)
	requireHolds(t, "final loss", got, want)
}

// The prior pulls the fit off exact logs, but by less than the 0.35% that real ones are allowed.
func TestFitRecoversTheLawAtAnyLength(t *testing.T) {
	for _, updates := range []int{200, 2000, 20_000} {
		drop, cosine := planOf(schedule.Shape{}, updates, 1, 1), planOf(schedule.Cosine(0.1), 2*updates, 1, 1)
		scale(drop.Rates[updates*3/4:], 0.1)
		got := outcomeOf(testkit.Must(schedule.Fit(logBy(stretched(updates), drop, 40))), cosine).Final
		want := last(logBy(stretched(updates), cosine, 1))
		testkit.Close(t, "final loss", got.Estimate, want, 0.0035)
		requireHolds(t, "final loss", got, want)
	}
}

func TestFitRecoversOtherPeaksAndBatches(t *testing.T) {
	law := testkit.Must(schedule.Fit(sweep()...))
	for _, plan := range []schedule.Plan{planOf(schedule.Cosine(0), 6000, 1, 1), planOf(schedule.Cooldown(0.5), 1500, 1.5, 4), stair(3000, 1, 4), stair(4000, 0.25, 1)} {
		predictsTruth(t, law, plan, 0.0035)
	}
}

// These three real runs, each of another length, peak and batch, lead the law to
// overrate a small batch. The interval of its choice must still reach what can be had.
func TestAChoiceFromAFewVariedLogs(t *testing.T) {
	law := testkit.Must(schedule.Fit(trained("keep_lr0.002_b16 short_lr0.002_b32 sqrt40_lr0.002_b64")...))
	requireHolds(t, "the best of all real runs", testkit.Must(law.Choose(262_144, schedule.Recipe{})).Final, last(trained("sqrt70_lr0.002_b8")[0]))
}

// Real runs of 512 updates end a tenth above the law of longer ones.
func TestABriefRunIsInDoubt(t *testing.T) {
	law := testkit.Must(schedule.Fit(trained("half_lr0.002_b16 half_lr0.002_b64 short_lr0.001_b32 short_lr0.004_b32")...))
	for _, run := range trained("short_lr0.002_b128 short_lr0.001_b128") {
		requireHolds(t, run.Name, outcomeOf(law, schedule.Plan{Rates: run.Rates, Batches: run.Batches}).Final, last(run))
	}
}

func TestAGrowingBatchShowsTheNoise(t *testing.T) {
	law := testkit.Must(schedule.Fit(logOf(stair(2000, 1, 4), 60)))
	requireHolds(t, "a decay instead", outcomeOf(law, stair(2000, 0.25, 1)).Final, finalLoss(stair(2000, 0.25, 1)))
	predictsTruth(t, law, stair(4000, 1, 4), 0.0035)
}

// On the chapter's quadratic, SGD's noise is in proportion to the step over the batch,
// and the batch does not move the clock: δ = 1 and κ = 0. The prior, which leans to
// Adam, must give way. With p held at 0.9, they can be found to about a tenth.
func TestFitFindsThePowersOfSGD(t *testing.T) {
	train := func(shape schedule.Shape, peak, batch float64) schedule.Run {
		run := schedule.Run{Rates: testkit.Must(shape.Rates(peak, 2000)), Batches: []float64{batch}}
		var variances, curvatures [24]float64
		for j := range curvatures {
			curvatures[j] = math.Exp2(-float64(j))
			variances[j] = 2 / math.Sqrt(curvatures[j]) // which makes the trend a power of −½
		}
		for k, rate := range run.Rates {
			loss := 1.0
			for j, curvature := range curvatures {
				keep := 1 - rate*curvature
				variances[j] = keep*keep*variances[j] + rate*rate*4*math.Pow(curvature, 0.3)/batch
				loss += curvature * variances[j] / 2
			}
			if k%50 == 49 {
				run.Steps, run.Losses = append(run.Steps, k+1), append(run.Losses, loss)
			}
		}
		return run
	}
	var grid []schedule.Run
	for _, peak := range []float64{0.05, 0.1, 0.2} {
		for _, batch := range []float64{2, 6, 16} {
			grid = append(grid, train(schedule.Cooldown(0.3), peak, batch))
		}
	}
	law := testkit.Must(schedule.Fit(grid...))
	if kappa, delta := law.Dynamics[4], law.Dynamics[5]; math.Abs(kappa) > 0.1 || math.Abs(delta-1) > 0.1 {
		t.Errorf("κ is %v and δ is %v, want 0 and 1", kappa, delta)
	}
	other := train(schedule.Cosine(0.1), 0.15, 32)
	requireHolds(t, "another run", outcomeOf(law, schedule.Plan{Rates: other.Rates, Batches: other.Batches}).Final, last(other))
}

// Identical bits.
func TestFitIgnoresOrderAndGOMAXPROCS(t *testing.T) {
	runs := cross()
	want := testkit.Must(schedule.Fit(runs...))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for procs, order := range map[int][]schedule.Run{1: {runs[2], runs[4], runs[0], runs[3], runs[1]}, 7: {runs[4], runs[3], runs[2], runs[1], runs[0]}} {
		runtime.GOMAXPROCS(procs)
		if got := testkit.Must(schedule.Fit(order...)); got != want {
			t.Errorf("with GOMAXPROCS %d got\n%#v, want\n%#v", procs, got, want)
		}
	}
	if !reflect.DeepEqual(runs, cross()) {
		t.Error("Fit changed its runs")
	}
}

// A rounding tolerance.
func TestFitAndChoiceIgnoreUnits(t *testing.T) {
	choose := func(rateUnit, batchUnit, lossUnit float64) schedule.Recipe {
		runs := cross()
		for _, run := range runs {
			scale(run.Rates, rateUnit)
			scale(run.Batches, batchUnit)
			scale(run.Losses, lossUnit)
		}
		return testkit.Must(testkit.Must(schedule.Fit(runs...)).Choose(1e6*batchUnit, schedule.Recipe{}))
	}
	want := choose(1, 1, 1)
	for _, units := range [][3]float64{{1e-30, 1, 1}, {3e7, 1, 1}, {1, 1e-9, 1}, {1, 777, 1}, {1, 1, 1e-200}, {1, 1, 1e200}} {
		got := choose(units[0], units[1], units[2])
		testkit.Close(t, "peak", got.Peak/units[0], want.Peak, 1e-9)
		testkit.Close(t, "batch", got.Batch/units[1], want.Batch, 1e-9)
		testkit.Close(t, "estimate", got.Final.Estimate/units[2], want.Final.Estimate, 1e-9)
		testkit.Close(t, "bound", got.Final.High/units[2], want.Final.High, 1e-9)
	}
}

func TestOneBatchInAnyFormIsTheSame(t *testing.T) {
	run, rates := cooldownLog(), ratesOf(schedule.Cosine(0), 2000)
	want := testkit.Must(testkit.Must(schedule.Fit(run)).Compare(rates))[0].Final
	for _, run.Batches = range [][]float64{nil, slices.Repeat([]float64{7}, 1000)} {
		got := testkit.Must(testkit.Must(schedule.Fit(run)).Compare(rates))[0].Final
		testkit.Close(t, "bound", got.High, want.High, 1e-9)
	}
}

func TestWarmupIsTheFirstRise(t *testing.T) {
	run := logOf(planOf(schedule.Cooldown(0.2).WithWarmup(0.16), 1000, 1, 1), 50)
	run.Rates[700] *= 1.005 // as rounding might
	best := testkit.Must(schedule.Fit(run)).Best
	testkit.Close(t, "warm-up", best.Shape.Warmup, 0.16, 1e-12)
	testkit.Close(t, "cooldown", best.Shape.Share, 0.2, 0.05)
}

func TestFitIgnoresRatesAfterTheLastLoss(t *testing.T) {
	run := cooldownLog()
	want := testkit.Must(schedule.Fit(run))
	run.Rates = append(run.Rates, 100*truth.Peak)
	if got := testkit.Must(schedule.Fit(run)); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A log that is a fortieth of another, and ends far above it, must still move the law.
func TestEveryLogCounts(t *testing.T) {
	long, short := logOf(planOf(schedule.Cooldown(0.2), 4000, 1, 1), 40), logOf(planOf(schedule.Cooldown(0.2), 100, 2, 1), 20)
	forecast := func() float64 {
		return outcomeOf(testkit.Must(schedule.Fit(long, short)), schedule.Plan{Rates: short.Rates}).Final.Estimate
	}
	before := forecast()
	testkit.Close(t, "its own end", before, last(short), 0.005)
	scale(short.Losses, 1.03)
	testkit.Close(t, "its own end, once raised", forecast(), 1.03*before, 0.01)
}

// forecastFrom returns the final loss that a log predicts for a cosine of its own length.
func forecastFrom(run schedule.Run) float64 {
	law := testkit.Must(schedule.Fit(run))
	return testkit.Must(law.Compare(ratesOf(schedule.Cosine(0.1), len(run.Rates))))[0].Final.Estimate
}

func TestFitSeesThroughSpikes(t *testing.T) {
	clean := forecastFrom(cooldownLog())
	for _, at := range []int{10, 50, 85, 97} {
		run := cooldownLog()
		run.Losses[at] *= 3
		run.Losses[at+1] *= 1.02
		testkit.Close(t, "final loss", forecastFrom(run), clean, 0.001)
	}
}

// Statistical: 2% noise on 4,000 losses leaves their mean over the last tenth of
// the run a standard error of 0.1%; the tolerance is three. One loss in 50 is
// also a spike, which a plain mean would add 8% for.
func TestFitAveragesTrainingLosses(t *testing.T) {
	drop := stair(4000, 0.1, 1)
	run, g := logOf(drop, 200), seeds.New(1)
	dense := schedule.Run{Rates: run.Rates, Batches: run.Batches}
	for step := 20; step < 4000; step++ {
		i, share := step/20-1, float64(step%20)/20
		loss := (run.Losses[i] + share*(run.Losses[i+1]-run.Losses[i])) * g.Normal(1, 0.02)
		if step%50 == 7 {
			loss *= 5
		}
		dense.Steps, dense.Losses = append(dense.Steps, step), append(dense.Losses, loss)
	}
	law := testkit.Must(schedule.Fit(dense))
	predictsTruth(t, law, drop, 0.003)
	predictsTruth(t, law, planOf(schedule.Cosine(0.1), 4000, 1, 1), 0.01)
	testkit.Close(t, "misfit", law.Misfit, 0.02/math.Sqrt(20), 0.25)
}

// Each limit is tried from both sides.
func TestFitRefusesLogsThatCannotTell(t *testing.T) {
	from := func(i int) schedule.Run {
		run := cooldownLog()
		return schedule.Run{Rates: run.Rates, Steps: run.Steps[i:], Losses: run.Losses[i:]}
	}
	scattered := func(sd float64) schedule.Run {
		run, g := cooldownLog(), seeds.New(1)
		for i := range run.Losses {
			run.Losses[i] *= math.Exp(g.Normal(0, sd))
		}
		return run
	}
	cooldown := planOf(schedule.Cooldown(0.3), 1000, 1, 1)
	for advice, c := range map[string]struct{ refused, fitted schedule.Run }{
		"cools down to 0":            {logOf(stair(1000, 0.71, 1), 100), logOf(stair(1000, 0.69, 1), 100)},
		"looks the same as":          {logOf(stair(1000, 1, 1.42), 100), logOf(stair(1000, 1, 1.44), 100)},
		"log the loss more often":    {logOf(cooldown, 11), logOf(cooldown, 12)},
		"from before the checkpoint": {from(80), from(78)},
		"one fixed set of examples":  {scattered(0.5), scattered(0.01)},
	} {
		testkit.Fails(t, testkit.Err(schedule.Fit(c.refused)), schedule.ErrUndetermined, advice)
		if _, err := schedule.Fit(c.fitted); err != nil {
			t.Errorf("just short of %q: %v", advice, err)
		}
	}
	warmed := logOf(planOf(schedule.Shape{}.WithWarmup(0.3), 1000, 1, 1), 100)
	testkit.Fails(t, testkit.Err(schedule.Fit(warmed)), schedule.ErrUndetermined, "cools down")
}

func TestFitRejectsBadRuns(t *testing.T) {
	for _, c := range []struct {
		spoil   func(*schedule.Run)
		kind    error
		mention string
	}{
		{func(r *schedule.Run) { r.Losses = r.Losses[1:] }, estimator.ErrInvalidArgument, "100 Steps and 99 Losses"},
		{func(r *schedule.Run) { r.Steps, r.Losses = nil, nil }, estimator.ErrInvalidArgument, "Losses is 0"},
		{func(r *schedule.Run) { r.Rates = r.Rates[:999] }, estimator.ErrInvalidArgument, "Steps[99] is 1000"},
		{func(r *schedule.Run) { r.Steps[0] = -1 }, estimator.ErrInvalidArgument, "Steps[0] is -1"},
		{func(r *schedule.Run) { r.Steps[5] = 50 }, estimator.ErrInvalidArgument, "Steps[5] is 50"},
		{func(r *schedule.Run) { r.Losses[5] = 0 }, estimator.ErrInvalidArgument, "step 60, is 0"},
		{func(r *schedule.Run) { r.Losses[5] = math.NaN() }, estimator.ErrNonFinite, "diverged"},
		{func(r *schedule.Run) { r.Rates[3] = -1 }, estimator.ErrInvalidArgument, "rates[3] is -1"},
		{func(r *schedule.Run) { r.Rates[3] = math.Inf(1) }, estimator.ErrNonFinite, "rates[3]"},
		{func(r *schedule.Run) { r.Rates[3] = math.NaN() }, estimator.ErrNonFinite, "rates[3]"},
		{func(r *schedule.Run) { r.Rates = nil }, estimator.ErrInvalidArgument, "rates is 0"},
		{func(r *schedule.Run) { r.Batches = nil }, estimator.ErrInvalidArgument, "has Batches"},
		{func(r *schedule.Run) { r.Batches = []float64{1, 2} }, estimator.ErrInvalidArgument, "1000 rates and 2 batches"},
		{func(r *schedule.Run) { r.Batches[0] = 0 }, estimator.ErrInvalidArgument, "batches[0] is 0"},
		{func(r *schedule.Run) { r.Batches[0] = math.NaN() }, estimator.ErrNonFinite, "batches[0]"},
		{func(r *schedule.Run) { r.Steps, r.Losses = []int{0}, []float64{3} }, estimator.ErrInvalidArgument, "before a logged loss"},
	} {
		run := cooldownLog()
		c.spoil(&run)
		testkit.Fails(t, testkit.Err(schedule.Fit(cooldownLog(), run)), c.kind, "runs[1]", c.mention)
	}
	testkit.Fails(t, testkit.Err(schedule.Fit()), estimator.ErrInvalidArgument, "runs is 0")
	still := cooldownLog()
	clear(still.Rates)
	testkit.Fails(t, testkit.Err(schedule.Fit(still)), estimator.ErrInvalidArgument, "largest rate")
}

// Whatever the losses do, Fit refuses or gives a law with sound intervals.
func TestFitIsSoundOnAnyLog(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		shape := schedule.Cooldown(rapid.Float64Range(0.1, 1).Draw(t, "cooldown")).WithWarmup(rapid.Float64Range(0, 0.5).Draw(t, "warm-up"))
		run := schedule.Run{Rates: ratesOf(shape, 60)}
		power, sd := rapid.Float64Range(-0.1, 3).Draw(t, "power"), rapid.Float64Range(0, 0.3).Draw(t, "sd")
		g := seeds.New(rapid.Uint64().Draw(t, "seed"))
		for step := 0; step <= 60; step += 3 {
			run.Steps = append(run.Steps, step)
			run.Losses = append(run.Losses, math.Pow(float64(step+1), -power)*math.Exp(g.Normal(0, sd)))
		}
		law, err := schedule.Fit(run)
		if err != nil {
			testkit.Fails(t, err, schedule.ErrUndetermined)
			return
		}
		curve := testkit.Must(law.Predict(run.Rates))
		testkit.Sound(t, curve, nil)
		if end := curve.At(60); !(0 <= end.Low && end.Low < end.Estimate && end.Estimate < end.High) {
			t.Errorf("the final loss is %+v", end)
		}
	})
}

// A cooldown of 70% leaves the rate at 0.95 a third of the way in, and one of 75% at 0.89.
// The two logs say nearly as much, so the doubt about the noise should about double.
func TestLawIsLooseUnlessARunHoldsItsRate(t *testing.T) {
	fit := func(share float64) schedule.Law {
		return testkit.Must(schedule.Fit(logOf(planOf(schedule.Cooldown(share), 1000, 1, 1), 50)))
	}
	firm, loose := fit(0.7), fit(0.75)
	if firm.Loose || !loose.Loose || strings.Contains(firm.String(), "cools down") || !strings.Contains(loose.String(), "cools down") {
		t.Errorf("want only the second to be loose:\n%v\n%v", firm, loose)
	}
	testkit.Close(t, "the ratio of the standard errors", math.Sqrt(loose.Covariance[4][4]/firm.Covariance[4][4]), 2, 0.2)
}

// The held-out loss of a small transformer, which meets a plateau sooner than any
// power does. A huge, slow noise term fits that bend, and would have the loss rise
// at a constant rate. The two longer runs were really trained.
func TestNoiseDoesNotStandInForTheTrend(t *testing.T) {
	run := schedule.Run{Rates: ratesOf(schedule.Cooldown(0.25).WithWarmup(0.05), 200), Losses: []float64{
		4.156, 3.865, 3.573, 3.397, 3.268, 3.136, 3.030, 2.947, 2.880, 2.818, 2.765, 2.716, 2.678, 2.661,
		2.622, 2.611, 2.591, 2.573, 2.560, 2.553, 2.540, 2.537, 2.539, 2.542, 2.520, 2.529, 2.515, 2.512,
		2.512, 2.514, 2.517, 2.512, 2.508, 2.505, 2.503, 2.491, 2.488, 2.486, 2.484, 2.483,
	}}
	for i := range run.Losses {
		run.Steps = append(run.Steps, 5*(i+1))
	}
	law := testkit.Must(schedule.Fit(run))
	outcomes := testkit.Must(law.Compare(ratesOf(schedule.Shape{}.WithWarmup(0.025), 400), ratesOf(schedule.SqrtCooldown(1).WithWarmup(0.025), 400)))
	for i, c := range []struct{ reached, behind float64 }{{2.465, 0}, {2.475, 0.01}} {
		final, gap := outcomes[i].Final, outcomes[i].Behind
		if final.Estimate > last(run) || c.reached < final.Low || c.reached > final.High || c.behind < gap.Low || c.behind > gap.High {
			t.Errorf("schedule %d reached %+v, outside %+v", i, c, outcomes[i])
		}
	}
}
