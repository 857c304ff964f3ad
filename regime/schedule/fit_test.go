package schedule_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// truth makes the synthetic logs. Its parameters are away from Fit's priors.
var truth = schedule.Law{Floor: 2, Gain: 0.4, Power: 0.4, Noise: 0.25, Lag: 10, Tail: 0.7, Peak: 0.01, Updates: 1000, Start: 1}

// written is the law as its doc comment writes it, after an update at each rate.
func written(l schedule.Law, rates []float64) (trend, noise float64) {
	var clock float64
	for _, rate := range rates {
		clock += math.Pow(rate/l.Peak, 0.8)
	}
	var before, previous float64
	for _, rate := range rates {
		rho := math.Pow(rate/l.Peak, 0.8)
		if rho != previous {
			noise += l.Noise * (rho - previous) * (1 - math.Pow(1+(clock-before)/l.Lag, -l.Tail))
		}
		before, previous = before+rho, rho
	}
	return l.Floor + l.Gain*math.Pow((clock+l.Offset)/float64(l.Updates), -l.Power), noise
}

func finalLoss(l schedule.Law, rates []float64) float64 {
	trend, noise := written(l, rates)
	return trend + noise
}

func ratesOf(shape schedule.Shape, updates int) []float64 {
	return testkit.Must(shape.Rates(truth.Peak, updates))
}

// logOf returns that many evenly spaced losses of truth.
func logOf(rates []float64, losses int) schedule.Run {
	run := schedule.Run{Rates: rates}
	for i := range losses {
		step := (i + 1) * len(rates) / losses
		run.Steps, run.Losses = append(run.Steps, step), append(run.Losses, finalLoss(truth, rates[:step]))
	}
	return run
}

func cooldownLog() schedule.Run { return logOf(ratesOf(schedule.Cooldown(0.2), 1000), 100) }

func threeRuns(model string) []schedule.Run {
	return testkit.Must(curves.Load(model, "cosine_24000", "constant_24000", "wsdcon_9"))
}

// predictsTruth requires a law to hold the true end of another schedule, to a relative tolerance.
func predictsTruth(t *testing.T, law schedule.Law, updates int, tolerance float64) {
	t.Helper()
	rates := ratesOf(schedule.Cosine(0.1), updates)
	got, want := testkit.Must(law.Predict(rates)).At(updates), finalLoss(truth, rates)
	testkit.Close(t, "final loss", got.Estimate, want, tolerance)
	if want < got.Low || want > got.High {
		t.Errorf("%+v misses %v", got, want)
	}
}

// The prior pulls the fit off exact logs, but by less than the 0.35% that real ones
// are allowed, and by less than its own standard errors admit.
func TestFitRecoversTheLawAtAnyLength(t *testing.T) {
	for _, updates := range []int{200, 5000, 200_000} {
		drop := slices.Concat(ratesOf(schedule.Shape{}, updates*3/4), slices.Repeat([]float64{truth.Peak / 10}, updates/4))
		law := testkit.Must(schedule.Fit(logOf(drop, 40)))
		predictsTruth(t, law, 2*updates, 0.0035)
		if miss := math.Log(law.Noise / truth.Noise); miss*miss > 4*law.Covariance[4][4] {
			t.Errorf("over %d updates B is %v, want %v within two standard errors", updates, law.Noise, truth.Noise)
		}
	}
}

// The bars are the errors that Luo et al. (2025) publish for their multi-power law
// on the same split: the mean relative error of each other run, then over runs.
func TestBeatsThePublishedLaw(t *testing.T) {
	var mean float64
	for model, published := range map[string]float64{"luo_25m": 0.00110, "luo_100m": 0.00142, "luo_400m": 0.00168} {
		law := testkit.Must(schedule.Fit(threeRuns(model)...))
		var got float64
		for _, run := range testkit.Must(curves.Load(model, "constant_72000", "cosine_72000", "wsd_20000_24000", "wsdld_20000_24000", "wsdcon_3", "wsdcon_18")) {
			curve := testkit.Must(law.Predict(run.Rates))
			for i, step := range run.Steps {
				got += math.Abs(curve.At(step).Estimate/run.Losses[i]-1) / float64(6*len(run.Steps))
			}
		}
		t.Logf("%s: %.3f%%, published %.3f%%", model, 100*got, 100*published)
		if !(got < published) {
			t.Errorf("%s is not below the published error", model)
		}
		mean += got / 3
	}
	if mean > 0.0012 {
		t.Errorf("the mean error is %.3f%%, want at most 0.12%%", 100*mean)
	}
}

// Identical bits.
func TestFitIgnoresOrderAndGOMAXPROCS(t *testing.T) {
	runs := threeRuns("luo_100m")
	want := testkit.Must(schedule.Fit(runs...))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for procs, order := range map[int][]schedule.Run{1: {runs[2], runs[0], runs[1]}, 7: {runs[1], runs[0], runs[2]}} {
		runtime.GOMAXPROCS(procs)
		if got := testkit.Must(schedule.Fit(order...)); got != want {
			t.Errorf("with GOMAXPROCS %d got\n%#v, want\n%#v", procs, got, want)
		}
	}
	if !reflect.DeepEqual(runs, threeRuns("luo_100m")) {
		t.Error("Fit changed its runs")
	}
}

// A rounding tolerance.
func TestFitIgnoresUnits(t *testing.T) {
	final := func(rateUnit, lossUnit float64) estimator.Interval {
		runs := threeRuns("luo_25m")
		for _, run := range runs {
			scale(run.Rates, rateUnit)
			scale(run.Losses, lossUnit)
		}
		law := testkit.Must(schedule.Fit(runs...))
		return testkit.Must(law.Compare(testkit.Must(schedule.Cooldown(0.3).Rates(3e-4*rateUnit, 30_000))))[0].Final
	}
	want := final(1, 1)
	for _, units := range [][2]float64{{1e-30, 1}, {3e7, 1}, {1, 1e-6}} {
		got := final(units[0], units[1])
		testkit.Close(t, "estimate", got.Estimate/units[1], want.Estimate, 1e-9)
		testkit.Close(t, "bound", got.High/units[1], want.High, 1e-9)
	}
}

func scale(values []float64, by float64) {
	for i := range values {
		values[i] *= by
	}
}

func TestFitIgnoresRatesAfterTheLastLoss(t *testing.T) {
	run := cooldownLog()
	want := testkit.Must(schedule.Fit(run))
	run.Rates = append(run.Rates, 100*truth.Peak)
	if got := testkit.Must(schedule.Fit(run)); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFitStartsWhereTheLawDoes(t *testing.T) {
	run := cooldownLog()
	if start := testkit.Must(schedule.Fit(run)).Start; start != 50 {
		t.Errorf("a log that follows the law is fitted from %v, want its first loss after 5%%", start)
	}
	for i := range 35 {
		run.Losses[i] = max(run.Losses[i], run.Losses[35]) * (1 - 0.03*math.Sin(float64(i)*math.Pi/35))
	}
	law := testkit.Must(schedule.Fit(run))
	if law.Start < 200 {
		t.Errorf("the first third does not follow the law, but the fit starts at %v", law.Start)
	}
	predictsTruth(t, law, 1000, 0.003)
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
	drop := slices.Concat(ratesOf(schedule.Shape{}, 3000), slices.Repeat([]float64{truth.Peak / 10}, 1000))
	run, g := logOf(drop, 4000), seeds.New(1)
	for i := range run.Losses {
		run.Losses[i] *= g.Normal(1, 0.02)
		if i%50 == 7 {
			run.Losses[i] *= 5
		}
	}
	law := testkit.Must(schedule.Fit(run))
	testkit.Close(t, "final loss", testkit.Must(law.Compare(drop))[0].Final.Estimate, finalLoss(truth, drop), 0.003)
	predictsTruth(t, law, 4000, 0.01)
	testkit.Close(t, "misfit", law.Misfit, 0.02/math.Sqrt(20), 0.25)
}

// Each limit is tried from both sides.
func TestFitRefusesLogsThatCannotTell(t *testing.T) {
	droppedTo := func(share float64) schedule.Run {
		return logOf(slices.Concat(ratesOf(schedule.Shape{}, 500), slices.Repeat([]float64{share * truth.Peak}, 500)), 100)
	}
	from := func(i int) schedule.Run {
		run := cooldownLog()
		return schedule.Run{Rates: run.Rates, Steps: run.Steps[i:], Losses: run.Losses[i:]}
	}
	endingAt := func(rise float64) schedule.Run {
		run := cooldownLog()
		copy(run.Losses[97:], slices.Repeat([]float64{rise * run.Losses[96]}, 3))
		return run
	}
	scattered := func(sd float64) schedule.Run {
		run, g := cooldownLog(), seeds.New(1)
		for i := range run.Losses {
			run.Losses[i] *= math.Exp(g.Normal(0, sd))
		}
		return run
	}
	cooldown := ratesOf(schedule.Cooldown(0.3), 1000)
	for advice, c := range map[string]struct{ refused, fitted schedule.Run }{
		"cools down to 0":            {droppedTo(0.71), droppedTo(0.69)},
		"log the loss more often":    {logOf(cooldown, 11), logOf(cooldown, 12)},
		"from before the checkpoint": {from(73), from(71)},
		"diverged":                   {endingAt(1.06), endingAt(1.04)},
		"one fixed set of examples":  {scattered(0.5), scattered(0.01)},
	} {
		testkit.Fails(t, testkit.Err(schedule.Fit(c.refused)), schedule.ErrUndetermined, advice)
		if _, err := schedule.Fit(c.fitted); err != nil {
			t.Errorf("just short of %q: %v", advice, err)
		}
	}
	warmed := logOf(ratesOf(schedule.Shape{}.WithWarmup(0.3), 1000), 100)
	testkit.Fails(t, testkit.Err(schedule.Fit(warmed)), schedule.ErrUndetermined, "cools down")
	testkit.Fails(t, testkit.Err(schedule.Fit(cooldownLog(), endingAt(2))), schedule.ErrUndetermined, "runs[1]", "diverged")
}

func TestARestartIsNoDivergence(t *testing.T) {
	cycle := ratesOf(schedule.Cosine(0), 1000)
	predictsTruth(t, testkit.Must(schedule.Fit(logOf(slices.Concat(cycle, cycle[:150]), 100))), 1000, 0.003)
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

// The file was written when Law was first released, and is never remade.
func TestStoredLawKeepsItsMeaning(t *testing.T) {
	var law schedule.Law
	stored := testkit.Must(os.ReadFile("testdata/law.json"))
	if err := json.Unmarshal(stored, &law); err != nil {
		t.Fatal(err)
	}
	run := testkit.Must(curves.Load("luo_100m", "wsd_20000_24000"))[0]
	got := testkit.Must(law.Predict(run.Rates)).At(len(run.Rates))
	testkit.Close(t, "against the formula", got.Estimate, finalLoss(law, run.Rates), 1e-5)
	reached := run.Losses[len(run.Losses)-1]
	if reached < got.Low || reached > got.High || got.High > 1.01*got.Estimate {
		t.Errorf("got %+v, want %v within 1%%", got, reached)
	}
	if rewritten := testkit.Must(json.MarshalIndent(law, "", " ")); !bytes.Equal(rewritten, bytes.TrimSpace(stored)) {
		t.Errorf("the law lost part of its file:\n%s", rewritten)
	}
	if got := throughGob(t, law); got != law {
		t.Errorf("gob turned %#v into %#v", law, got)
	}
}

// A cooldown of 70% leaves the rate at 0.95 a third of the way in, and one of 80% at 0.83.
func TestLawIsLooseUnlessARunHoldsItsRate(t *testing.T) {
	for shape, want := range map[schedule.Shape]bool{schedule.Cooldown(0.7): false, schedule.Cooldown(0.8): true, schedule.Cosine(0.1): true} {
		law := testkit.Must(schedule.Fit(logOf(ratesOf(shape, 300), 50)))
		if law.Loose != want || strings.Contains(law.String(), "cools down") != want {
			t.Errorf("from %v, Loose is %v:\n%v", shape, law.Loose, law)
		}
	}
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
		if c.reached < final.Low || c.reached > final.High || c.behind < gap.Low || c.behind > gap.High {
			t.Errorf("schedule %d reached %+v, outside %+v", i, c, outcomes[i])
		}
	}
}

// Where noise adds nothing, even a small scatter hides it. The refusal must not round that to 0.
func TestFitSaysHowLittleScatterHidesTheNoise(t *testing.T) {
	quiet := truth
	quiet.Noise = 0
	run := logOf(ratesOf(schedule.Cooldown(0.02), 1000), 100)
	for i, step := range run.Steps {
		run.Losses[i] = finalLoss(quiet, run.Rates[:step]) * (1 + 0.004*math.Cos(math.Pi*float64(i)))
	}
	testkit.Fails(t, testkit.Err(schedule.Fit(run)), schedule.ErrUndetermined, "the losses stray 0.3")
}
