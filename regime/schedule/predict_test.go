package schedule_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// The quadrature's tolerance, against the sum as written.
func TestPredictFollowsTheFormula(t *testing.T) {
	g, plan := seeds.New(1), schedule.Plan{Rates: []float64{truth.Peak}, Batches: []float64{32}}
	steps := []int{1}
	for k := 2; k <= 300; k++ {
		plan.Rates, plan.Batches = append(plan.Rates, truth.Peak*max(0, 1.2*g.Float64()-0.2)), append(plan.Batches, 8+100*g.Float64())
		steps = append(steps, k)
	}
	curve := testkit.Must(truth.Predict(plan.Rates, plan.Batches...))
	trends, noises := written(truth, plan, steps...)
	for i, step := range steps {
		testkit.Close(t, "trend", float64(curve.Trend[step]), trends[i], 1e-8)
		testkit.Close(t, "noise", curve.Noise[step], noises[i], 5e-5)
		testkit.Close(t, "loss", curve.At(step).Estimate, trends[i]+noises[i], 5e-6)
	}
}

// Taken in pieces, a run ends within 1e-5 of the sum as written.
func TestComparePlansFollowsTheFormula(t *testing.T) {
	ramped := testkit.Must(schedule.Recipe{Steps: 20_000, Peak: 0.004, Shape: schedule.Cosine(0.1), Batch: 8, Ramp: schedule.Ramp(4)}.Plan())
	for _, plan := range []schedule.Plan{ramped, stair(5000, 0.1, 3), planOf(schedule.SqrtCooldown(0.3).WithWarmup(0.01), 40_000, 2, 0.5), planOf(schedule.Shape{}, 50, 1, 1)} {
		got := outcomeOf(truth, plan).Final
		testkit.Close(t, "final loss", got.Estimate, finalLoss(plan), 1e-5)
		testkit.Close(t, "the curve's bound", testkit.Must(truth.Predict(plan.Rates, plan.Batches...)).At(len(plan.Rates)).High, got.High, 1e-5)
	}
}

// A plan that goes on as a Recipe ends as its updates do, to the 1e-5 of taking it in pieces.
func TestAPlanGoesOnAsARecipe(t *testing.T) {
	past := planOf(schedule.Shape{}.WithWarmup(0.1), 1000, 1, 1)
	for _, then := range []schedule.Recipe{
		{Steps: 3000, Peak: 0.002, Batch: 16, Shape: schedule.SqrtCooldown(0.3), Ramp: schedule.Ramp(4)},
		{Steps: 1, Peak: 0.005, Batch: 128},
	} {
		rest := testkit.Must(then.Plan())
		whole := schedule.Plan{Rates: slices.Concat(past.Rates, rest.Rates), Batches: slices.Concat(slices.Repeat(past.Batches, 1000), rest.Batches)}
		past.Then = then
		testkit.Close(t, "after a past", outcomeOf(truth, past).Final.Estimate, finalLoss(whole), 1e-5)
		testkit.Close(t, "alone", outcomeOf(truth, schedule.Plan{Then: then}).Final.Estimate, finalLoss(rest), 1e-5)
	}
}

// Whichever field is left out, the answer is right or the error names it.
func TestARecipeWithAFieldLeftOut(t *testing.T) {
	for mention, then := range map[string]schedule.Recipe{
		"rates is 0":        {Peak: 0.005, Batch: 32},
		"Peak is 0":         {Steps: 100, Batch: 32},
		"no batch is given": {Steps: 100, Peak: 0.005},
		"no Batch to start": {Steps: 100, Peak: 0.005, Ramp: schedule.Ramp(2)},
		"Share is 0":        {Steps: 100, Peak: 0.005, Batch: 32, Shape: schedule.Shape{Form: "linear", Final: 0.1}},
		"Form is":           {Steps: 100, Peak: 0.005, Batch: 32, Shape: schedule.Shape{Share: 0.2}},
	} {
		testkit.Fails(t, testkit.Err(truth.ComparePlans(schedule.Plan{Then: then})), estimator.ErrInvalidArgument, mention)
	}
}

func TestCurveSaysNothingOutsideTheLaw(t *testing.T) {
	law := plain
	law.Start = 50
	curve := testkit.Must(law.Predict(steady(1, 100)))
	for step, known := range map[int]bool{-1: false, 0: false, 49: false, 50: true, 100: true, 101: false} {
		if got := curve.At(step); (got.Low > 0) != known || math.IsInf(got.High, 1) == known {
			t.Errorf("after %d updates the loss is %+v", step, got)
		}
	}
}

func TestCurveCanBeEmbeddedInJSON(t *testing.T) {
	type named struct {
		schedule.Curve
		Name string `json:"name"`
	}
	inf := estimator.Float(math.Inf(1))
	curve := schedule.Curve{Trend: []estimator.Float{inf, 3}, Noise: []float64{0, 0.5}, Margin: []estimator.Float{inf, 0.25}}
	testkit.JSON(t, named{curve, "cosine"}, `{"trend":[null,3],"noise":[0,0.5],"margin":[null,0.25],"name":"cosine"}`)
}

// Predict, ComparePlans and BestCooldown share their limits. Each is tried from both sides.
func TestLimitsOfALaw(t *testing.T) {
	oneBatch, late := truth, truth
	oneBatch.Reach[1], oneBatch.Reach[2], late.Start = 32, 32, 50
	constant := func(peak, batch float64, updates int) schedule.Plan {
		return schedule.Plan{Rates: steady(peak, updates), Batches: []float64{batch}}
	}
	for _, ask := range []func(schedule.Law, schedule.Plan) error{
		func(l schedule.Law, p schedule.Plan) error { return testkit.Err(l.Predict(p.Rates, p.Batches...)) },
		func(l schedule.Law, p schedule.Plan) error { return testkit.Err(l.ComparePlans(p)) },
		func(l schedule.Law, p schedule.Plan) error {
			_, _, err := l.BestCooldown(p.Rates, 0, p.Batches...)
			return err
		},
	} {
		for advice, c := range map[string]struct {
			law               schedule.Law
			refused, answered schedule.Plan
		}{
			"add a run that reaches it": {truth, constant(0.0151, 32, 100), constant(0.015, 32, 100)},
			"a short run at that peak":  {truth, constant(0.00024, 32, 100), constant(0.00025, 32, 100)},
			"a short run at 257":        {truth, constant(0.01, 257, 100), constant(0.01, 256, 100)},
			"a short run at 3.9":        {truth, constant(0.01, 3.9, 100), constant(0.01, 4, 100)},
			"a short run at 36":         {oneBatch, constant(0.01, 36, 100), constant(0.01, 35, 100)},
			"a short run at 29":         {oneBatch, constant(0.01, 29, 100), constant(0.01, 30, 100)},
			"add a run a tenth as long": {truth, constant(0.01, 64, 10_001), constant(0.01, 64, 10_000)},
			"fit runs as short":         {late, constant(0.005, 32, 25), constant(0.005, 32, 40)},
		} {
			testkit.Fails(t, ask(c.law, c.refused), schedule.ErrUndetermined, advice)
			if err := ask(c.law, c.answered); err != nil {
				t.Errorf("just short of %q: %v", advice, err)
			}
		}
		testkit.Fails(t, ask(truth, schedule.Plan{Rates: steady(0.01, 100)}), estimator.ErrInvalidArgument, "no batch is given", "16 to 64")
		if err := ask(oneBatch, schedule.Plan{Rates: steady(0.01, 100)}); err != nil {
			t.Error(err)
		}
		testkit.Fails(t, ask(truth, schedule.Plan{}), estimator.ErrInvalidArgument, "rates is 0")
		testkit.Fails(t, ask(truth, constant(-1, 32, 100)), estimator.ErrInvalidArgument, "rates[0]")
		testkit.Fails(t, ask(truth, constant(math.NaN(), 32, 100)), estimator.ErrNonFinite, "rates[0]")
		testkit.Fails(t, ask(truth, constant(0.01, -1, 100)), estimator.ErrInvalidArgument, "batches[0]")
		testkit.Fails(t, ask(schedule.Law{}, constant(1, 32, 100)), estimator.ErrInvalidArgument, "not one from Fit")
	}
	testkit.Fails(t, testkit.Err(truth.Compare()), estimator.ErrInvalidArgument, "schedules is 0")
	testkit.Fails(t, testkit.Err(truth.ComparePlans()), estimator.ErrInvalidArgument, "plans is 0")
}

// Logged batches must span a factor of 1.5 to say anything of others.
func TestBatchesMustDifferToBeJudged(t *testing.T) {
	for most, judged := range map[float64]bool{23.9: false, 24: true} {
		law := truth
		law.Reach[2] = most
		if _, err := law.Predict(steady(0.01, 100), 48); (err == nil) != judged {
			t.Errorf("with batches from 16 to %v: %v", most, err)
		}
	}
}

func TestCompare(t *testing.T) {
	law := testkit.Must(schedule.Fit(cooldownLog()))
	schedules := [][]float64{ratesOf(schedule.Shape{}, 2000), ratesOf(schedule.Cooldown(0.2), 2000), ratesOf(schedule.Cooldown(0.21), 2000), ratesOf(schedule.Cosine(0), 1000)}
	outcomes := testkit.Must(law.Compare(schedules...))
	leader := slices.IndexFunc(outcomes, func(o schedule.Outcome) bool { return o.Behind == estimator.Interval{} })
	if leader != 1 && leader != 2 {
		t.Fatalf("the leader is %d, want a cooldown", leader)
	}
	for i, o := range outcomes {
		if gap := lossAt32(schedules[i]) - lossAt32(schedules[leader]); gap < o.Behind.Low || gap > o.Behind.High {
			t.Errorf("schedule %d is %v behind, outside %+v", i, gap, o.Behind)
		}
	}
	twin := outcomes[3-leader]
	if twin.Behind.Low > 0 || twin.Behind.High > (twin.Final.High-twin.Final.Low)/8 {
		t.Errorf("a near twin of the leader is behind by %+v, and ends at %+v", twin.Behind, twin.Final)
	}
	if outcomes[0].Behind.Low <= 0 {
		t.Errorf("a constant rate is behind by %+v, want a sure loss", outcomes[0].Behind)
	}
}

func lossAt32(rates []float64) float64 {
	return finalLoss(schedule.Plan{Rates: rates, Batches: []float64{32}})
}

// Against a search of every whole percent with the sum as written.
func TestBestCooldown(t *testing.T) {
	const updates = 400
	plan := ratesOf(schedule.Shape{}.WithWarmup(0.05), updates)
	for _, done := range []int{0, 100, 333, 399} {
		shape, rates, err := truth.BestCooldown(plan, done, 32)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(rates[:done], plan[:done]) || !slices.Equal(rates, ratesOf(shape.WithWarmup(0.05), updates)) {
			t.Errorf("after %d updates, the rates are not the plan's with %v", done, shape)
		}
		best := math.Inf(1)
		for percent := 0; percent <= min(95, 100*(updates-done)/updates); percent++ {
			for _, other := range []schedule.Shape{schedule.Cooldown(float64(percent) / 100), schedule.SqrtCooldown(float64(percent) / 100)} {
				best = min(best, lossAt32(ratesOf(other.WithWarmup(0.05), updates)))
			}
		}
		if got := lossAt32(rates); got > best+1e-3 {
			t.Errorf("after %d updates, %v reaches %v, but %v can be had", done, shape, got, best)
		}
	}
	quiet := truth
	quiet.Noise = 0
	if shape, rates, _ := quiet.BestCooldown(plan, 0, 32); shape != (schedule.Shape{}) || !slices.Equal(rates, plan) {
		t.Errorf("without noise the best is %v, want no cooldown", shape)
	}
	for _, done := range []int{-1, updates} {
		_, _, err := truth.BestCooldown(plan, done, 32)
		testkit.Fails(t, err, estimator.ErrInvalidArgument, "done is")
	}
}
