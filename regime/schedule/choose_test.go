package schedule_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

func examplesOf(plan schedule.Plan) float64 {
	return floats.Sum(plan.Batches) * float64(len(plan.Rates)/len(plan.Batches))
}

func trueLoss(r schedule.Recipe) float64 { return finalLoss(testkit.Must(r.Plan())) }

// Against a grid of plans with the sum as written. The choice may give up what it
// cannot tell apart, which on exact logs is under 0.3%.
func TestChooseFindsTheBestOfAGrid(t *testing.T) {
	const examples = 128_000
	law := testkit.Must(schedule.Fit(sweep()...))
	for _, limit := range []int{0, 1000} {
		got := testkit.Must(law.Choose(examples, schedule.Recipe{Steps: limit}))
		plan := testkit.Must(got.Plan())
		testkit.Close(t, "examples", examplesOf(plan), examples, 0.002)
		testkit.Close(t, "warm-up", got.Shape.Warmup*float64(got.Steps), 40, 1e-12)
		testkit.Close(t, "the forecast of its own plan", got.Final.Estimate, outcomeOf(law, plan).Final.Estimate, 1e-5)
		requireHolds(t, "the choice", got.Final, finalLoss(plan))
		best := math.Inf(1)
		for batch := 16.0; batch <= 256; batch *= 2 {
			for _, peak := range []float64{0.0025, 0.005, 0.01} {
				for _, shape := range []schedule.Shape{schedule.Cooldown(0.2), schedule.Cooldown(0.5), schedule.SqrtCooldown(0.4)} {
					if steps := int(examples / batch); limit == 0 || steps <= limit {
						best = min(best, trueLoss(schedule.Recipe{Steps: steps, Peak: peak, Batch: batch, Shape: shape.WithWarmup(40 / float64(steps))}))
					}
				}
			}
		}
		if loss := finalLoss(plan); loss > 1.003*best || limit > 0 && got.Steps > limit || got.Peak > law.Peak {
			t.Errorf("under a cap of %d, %+v reaches %v, but %v can be had", limit, got, loss, best)
		}
	}
}

func TestChooseKeepsWhatIsGiven(t *testing.T) {
	given := schedule.Recipe{Peak: 0.003, Batch: 20, Shape: schedule.Cosine(0.1).WithWarmup(0.1), Ramp: schedule.Ramp(3)}
	got := testkit.Must(truth.Choose(80_000, given))
	if got.Steps != 2000 || got.Peak != given.Peak || got.Batch != given.Batch || got.Ramp != given.Ramp || got.Shape.Form != "cosine" || got.Shape.Final != 0.1 || got.Shape.Warmup != 0.1 {
		t.Errorf("got %+v", got)
	}
	one := testkit.Must(testkit.Must(schedule.Fit(cooldownLog())).Choose(64_000, schedule.Recipe{}))
	if one.Steps != 2000 || one.Peak != 0.005 || one.Batch != 32 || one.Ramp != (schedule.Shape{}) {
		t.Errorf("from one peak and batch, got %+v", one)
	}
	run := cooldownLog()
	run.Batches = nil
	if plan := testkit.Must(testkit.Must(testkit.Must(schedule.Fit(run)).Choose(2000, schedule.Recipe{})).Plan()); len(plan.Rates) != 2000 || plan.Batches != nil {
		t.Errorf("with no batches, got %d updates and the batches %v", len(plan.Rates), plan.Batches)
	}
}

// The less the law is trusted, the nearer the choice stays to what was run.
func TestChoosePrefersTheFamiliar(t *testing.T) {
	law := truth
	law.Best.Peak, law.Best.Batch, law.Reach[4] = 0.0025, 64, 4
	if got := testkit.Must(law.Choose(128_000, schedule.Recipe{})); got.Batch == 64 && got.Peak == 0.0025 {
		t.Errorf("an exact law stays at %+v", got)
	}
	law.Misfit = 0.2
	if got := testkit.Must(law.Choose(128_000, schedule.Recipe{})); got.Batch != 64 || got.Peak != 0.0025 || got.Ramp != (schedule.Shape{}) {
		t.Errorf("a poor law moves to %+v", got)
	}
}

// Of these real runs the highest peak ended worst, as it does at four times the length.
func TestChooseDoesNotLeaveTheBestLogForNothing(t *testing.T) {
	law := testkit.Must(schedule.Fit(trained("short_lr0.001_b32 short_lr0.002_b32 short_lr0.004_b32")...))
	if got := testkit.Must(law.Choose(262_144, schedule.Recipe{})); got.Peak != 0.002 {
		t.Errorf("got %+v", got)
	}
}

func TestAChoiceGivesItsGainBack(t *testing.T) {
	got := testkit.Must(truth.Choose(64_000, schedule.Recipe{}))
	plan := testkit.Must(got.Plan())
	testkit.Close(t, "the allowance", got.Final.High-outcomeOf(truth, plan).Final.High, trueLoss(truth.Best)-finalLoss(plan), 0.01)
}

// These real runs were chosen for their forecasts, or are the rivals of those that were.
func TestChosenRunsEndWithinTheirIntervals(t *testing.T) {
	law := testkit.Must(schedule.Fit(cross()...))
	for name, within := range map[string]schedule.Recipe{
		"sqrt40_lr0.002_b32": {Peak: 0.002, Batch: 32, Shape: schedule.SqrtCooldown(0.4)},
		"sqrt40_lr0.004_b32": {Peak: 0.004, Batch: 32, Shape: schedule.SqrtCooldown(0.4)},
		"sqrt40_lr0.004_b64": {Peak: 0.004, Batch: 64, Shape: schedule.SqrtCooldown(0.4)},
		"sqrt70_lr0.002_b8":  {Peak: 0.002, Batch: 8, Shape: schedule.SqrtCooldown(0.7)},
		"sqrt70_lr0.004_b32": {Peak: 0.004, Batch: 32, Shape: schedule.SqrtCooldown(0.7)},
	} {
		requireHolds(t, name, testkit.Must(law.Choose(262_144, within)).Final, last(trained(name)[0]))
	}
	for _, run := range trained("sqrt70_lr0.0014_b8to32 sqrt70_lr0.0028_b8to16 sqrt70_lr0.002_b8to16 sqrt40_lr0.002_b16to64 sqrt40_lr0.004_b32to128") {
		requireHolds(t, "a ramp", outcomeOf(law, schedule.Plan{Rates: run.Rates, Batches: run.Batches}).Final, last(run))
	}
}

func TestChooseRefuses(t *testing.T) {
	for advice, c := range map[string]struct {
		kind     error
		examples float64
		within   schedule.Recipe
	}{
		"raise the cap":           {schedule.ErrUndetermined, 128_000, schedule.Recipe{Steps: 499}},
		"over 10 times":           {schedule.ErrUndetermined, 700_000, schedule.Recipe{}},
		"times the longest log":   {schedule.ErrUndetermined, 1e300, schedule.Recipe{}},
		"within its warm-up":      {schedule.ErrUndetermined, 100, schedule.Recipe{}},
		"above the fitted peak":   {schedule.ErrUndetermined, 64_000, schedule.Recipe{Peak: 0.02}},
		"add a short run at 1000": {schedule.ErrUndetermined, 640_000, schedule.Recipe{Batch: 1000}},
		"examples is 0":           {estimator.ErrInvalidArgument, 0, schedule.Recipe{}},
		"Peak is NaN":             {estimator.ErrInvalidArgument, 64_000, schedule.Recipe{Peak: math.NaN()}},
		"takes the batch to 0":    {estimator.ErrInvalidArgument, 64_000, schedule.Recipe{Ramp: schedule.Cooldown(1)}},
	} {
		testkit.Fails(t, testkit.Err(truth.Choose(c.examples, c.within)), c.kind, advice)
	}
	if _, err := truth.Choose(128_000, schedule.Recipe{Steps: 500}); err != nil {
		t.Error(err)
	}
}

func TestByBatch(t *testing.T) {
	const examples = 128_000
	recipes, critical, err := truth.ByBatch(examples, schedule.Recipe{})
	if err != nil || len(recipes) != 6 || recipes[0].Batch != 8 || recipes[5].Batch != 256 {
		t.Fatalf("%v: %+v", err, recipes)
	}
	best := recipes[slices.IndexFunc(recipes, func(r schedule.Recipe) bool { return r.Behind == estimator.Interval{} })]
	for _, r := range recipes {
		testkit.Close(t, "its loss, from the gap", trueLoss(best)+r.Behind.Estimate, trueLoss(r), 2e-5)
		testkit.Close(t, "examples", float64(r.Steps)*r.Batch, examples, 1e-12)
	}
	// The critical batch ends where the best does on a sixth less data. A line between
	// octaves stands for the curve, so it is good to a quarter of that gap.
	there, less := testkit.Must(truth.Choose(examples, schedule.Recipe{Batch: critical.Estimate})), testkit.Must(truth.Choose(examples/1.2, schedule.Recipe{Batch: best.Batch}))
	testkit.Close(t, "the gap at the critical batch", trueLoss(there)-trueLoss(best), trueLoss(less)-trueLoss(best), 0.25)
	if !(best.Batch < critical.Low && critical.Low < critical.Estimate && critical.Estimate < critical.High) {
		t.Errorf("the critical batch is %+v, and the best is %v", critical, best.Batch)
	}
}

func TestShortest(t *testing.T) {
	target := trueLoss(testkit.Must(truth.Choose(100_000, schedule.Recipe{})))
	got, needed, err := truth.Shortest(target, schedule.Recipe{})
	if err != nil {
		t.Fatal(err)
	}
	testkit.Close(t, "examples", needed.Estimate, 100_000, 0.02)
	testkit.Close(t, "those of the recipe", examplesOf(testkit.Must(got.Plan())), needed.Estimate, 0.002)
	testkit.Close(t, "its loss", trueLoss(got), target, 1e-4)
	testkit.Close(t, "the upper bound at the most examples", testkit.Must(truth.Choose(needed.High, schedule.Recipe{Peak: got.Peak, Batch: got.Batch})).Final.High, target, 0.01)
	if !(0 < needed.Low && needed.Low < needed.Estimate) {
		t.Errorf("it needs %+v", needed)
	}
	if capped, more, err := truth.Shortest(target, schedule.Recipe{Steps: 800}); err != nil || capped.Steps > 800 || more.Estimate <= needed.Estimate {
		t.Errorf("%v: under a cap, %+v needs %v", err, capped, more)
	}
	for advice, loss := range map[string]float64{"add a longer run": 2.01, "ask for a lower loss": 50} {
		_, _, err := truth.Shortest(loss, schedule.Recipe{})
		testkit.Fails(t, err, schedule.ErrUndetermined, advice)
	}
}

// Two runs over half of the text tell how much of it the best real run needed.
func TestShortestOnRealRuns(t *testing.T) {
	law := testkit.Must(schedule.Fit(trained("half_lr0.002_b16 half_lr0.002_b64")...))
	_, needed, err := law.Shortest(last(trained("sqrt40_lr0.002_b32")[0]), schedule.Recipe{})
	if requireHolds(t, "examples", needed, 262_144); err != nil {
		t.Error(err)
	}
}
