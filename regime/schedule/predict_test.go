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

// A rounding tolerance for the trend, and the quadrature's for the noise, against the sum as written.
func TestPredictFollowsTheFormula(t *testing.T) {
	g, rates := seeds.New(1), make([]float64, 300)
	for k := range rates {
		rates[k] = truth.Peak * max(0, 1.2*g.Float64()-0.2)
	}
	rates[0] = truth.Peak
	curve := testkit.Must(truth.Predict(rates))
	for step := 1; step <= len(rates); step++ {
		trend, noise := written(truth, rates[:step])
		testkit.Close(t, "trend", float64(curve.Trend[step]), trend, 1e-13)
		testkit.Close(t, "noise", curve.Noise[step], noise, 5e-5)
		testkit.Close(t, "loss", curve.At(step).Estimate, trend+noise, 1e-6)
	}
}

func TestCurveSaysNothingOutsideTheLaw(t *testing.T) {
	law := truth
	law.Start = 50
	curve := testkit.Must(law.Predict(ratesOf(schedule.Shape{}, 100)))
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

func TestIntervalsWidenAwayFromTheLogs(t *testing.T) {
	law := testkit.Must(schedule.Fit(threeRuns("luo_100m")...))
	margin := func(peak float64, updates int) estimator.Float {
		return testkit.Must(law.Predict(testkit.Must(schedule.Cooldown(0.2).Rates(peak, updates)))).Margin[updates]
	}
	near, slow, far := margin(law.Peak, law.Updates), margin(law.Peak/10, law.Updates), margin(law.Peak, 10*law.Updates)
	if near > 0.01 || slow < 0.02 || far < 0.02 {
		t.Errorf("the margin is %v near the logs, %v at a tenth of the rate and %v at ten times the length", near, slow, far)
	}
}

// Predict, Compare and BestCooldown share their limits. Each is tried from both sides.
func TestLimitsOfALaw(t *testing.T) {
	law := truth
	law.Start = 50
	constant := func(rate float64, updates int) []float64 { return slices.Repeat([]float64{rate * law.Peak}, updates) }
	for _, ask := range []func(schedule.Law, []float64) error{
		func(l schedule.Law, rates []float64) error { return testkit.Err(l.Predict(rates)) },
		func(l schedule.Law, rates []float64) error { return testkit.Err(l.Compare(rates)) },
		func(l schedule.Law, rates []float64) error { _, _, err := l.BestCooldown(rates, 0); return err },
	} {
		for advice, c := range map[string]struct{ refused, answered []float64 }{
			"add a run that reaches it":  {constant(1.06, 100), constant(1.04, 100)},
			"add a run of at least 1001": {constant(1, 10_001), constant(1, 10_000)},
			"fit runs as short":          {constant(1, 49), constant(1, 50)},
		} {
			testkit.Fails(t, ask(law, c.refused), schedule.ErrUndetermined, advice)
			if err := ask(law, c.answered); err != nil {
				t.Errorf("just short of %q: %v", advice, err)
			}
		}
		testkit.Fails(t, ask(law, nil), estimator.ErrInvalidArgument, "rates is 0")
		testkit.Fails(t, ask(law, constant(-1, 100)), estimator.ErrInvalidArgument, "rates[0]")
		testkit.Fails(t, ask(law, constant(math.NaN(), 100)), estimator.ErrNonFinite, "rates[0]")
		testkit.Fails(t, ask(schedule.Law{}, constant(1, 100)), estimator.ErrInvalidArgument, "not one from Fit")
	}
	testkit.Fails(t, testkit.Err(law.Compare()), estimator.ErrInvalidArgument, "schedules is 0")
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
		end := testkit.Must(law.Predict(schedules[i])).At(len(schedules[i]))
		testkit.Close(t, "final loss, against the curve's", o.Final.Estimate, end.Estimate, 1e-12)
		testkit.Close(t, "its bound", o.Final.High, end.High, 1e-12)
		if gap := finalLoss(truth, schedules[i]) - finalLoss(truth, schedules[leader]); gap < o.Behind.Low || gap > o.Behind.High {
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

// Against a search of every whole percent with the sum as written.
func TestBestCooldown(t *testing.T) {
	const updates = 400
	plan := ratesOf(schedule.Shape{}.WithWarmup(0.05), updates)
	for _, done := range []int{0, 100, 333, 399} {
		shape, rates, err := truth.BestCooldown(plan, done)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(rates[:done], plan[:done]) || !slices.Equal(rates, ratesOf(shape.WithWarmup(0.05), updates)) {
			t.Errorf("after %d updates, the rates are not the plan's with %v", done, shape)
		}
		best := math.Inf(1)
		for percent := 0; percent <= min(95, 100*(updates-done)/updates); percent++ {
			for _, other := range []schedule.Shape{schedule.Cooldown(float64(percent) / 100), schedule.SqrtCooldown(float64(percent) / 100)} {
				best = min(best, finalLoss(truth, ratesOf(other.WithWarmup(0.05), updates)))
			}
		}
		if got := finalLoss(truth, rates); got > best+1e-3 {
			t.Errorf("after %d updates, %v reaches %v, but %v can be had", done, shape, got, best)
		}
	}
	quiet := truth
	quiet.Noise = 0
	if shape, rates, _ := quiet.BestCooldown(plan, 0); shape != (schedule.Shape{}) || !slices.Equal(rates, plan) {
		t.Errorf("without noise the best is %v, want no cooldown", shape)
	}
	for _, done := range []int{-1, updates} {
		_, _, err := truth.BestCooldown(plan, done)
		testkit.Fails(t, err, estimator.ErrInvalidArgument, "done is")
	}
}
