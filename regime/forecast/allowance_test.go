package forecast_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
)

func requireInterval(t *testing.T, name string, got estimator.Interval, estimate, below, above float64) {
	t.Helper()
	testkit.Close(t, name, got.Estimate, estimate, 1e-12)
	testkit.Close(t, name+", below", got.Estimate-got.Low, below, 1e-12)
	testkit.Close(t, name+", above", got.High-got.Estimate, above, 1e-12)
}

// Claim: values worked by hand. With G = V = λ = 1, one step of α has the drift
// α²/2 − α and the noise α²/2b.
func TestAllowanceForTheModel(t *testing.T) {
	const loss, stepSum = 4, 10
	s := exactWith(forecast.Options{Loss: loss, StepSum: stepSum}, mode{Curvature: 1, Signal: 1, ExampleVariance: 1})
	c := testkit.Must(s.Compare(forecast.Budget{Steps: 1}, []forecast.Setting{setting(0.5, 1), setting(1, 1), setting(0.25, 1)}))
	further := func(step float64) float64 { return 0.15 * loss * math.Log(1+step/stepSum) }

	first := c.Results[0]
	either := 0.2*0.375 + 0.4*0.125 + first.Sampling
	requireInterval(t, "change", first.Change, -0.25, either+further(0.5), either)
	either = 0.2*0.125 + 0.4*0.375 + c.Results[1].BehindSampling
	requireInterval(t, "behind, going further", c.Results[1].Behind, 0.25, either+further(1)-further(0.5), either)
	either = 0.2*0.15625 + 0.4*0.09375 + c.Results[2].BehindSampling
	requireInterval(t, "behind, stopping short", c.Results[2].Behind, 0.0625, either, either+further(0.5)-further(0.25))
}

// Claim: the same forecast rules out a longer step on an old run, but not on a young
// one, nor where its age is unknown. A shorter step is ruled out on all.
func TestAgeDecidesWhatIsRuledOut(t *testing.T) {
	for stepSum, ruledOut := range map[float64]bool{1000: true, 0.5: false, 0: false} {
		s := exactWith(forecast.Options{Loss: 40, StepSum: stepSum}, mode{Curvature: 1, Signal: 1, ExampleVariance: 1})
		c := testkit.Must(s.Compare(forecast.Budget{Steps: 1}, []forecast.Setting{setting(0.5, 1), setting(1.4, 1), setting(0.01, 1)}))
		if c.Leader != 0 || c.Results[1].RuledOut != ruledOut || !c.Results[2].RuledOut || math.IsInf(c.ByBatch[0].Step.High, 1) == ruledOut {
			t.Errorf("with a StepSum of %v:\n%v\n%v", stepSum, c, c.ByBatch)
		}
	}
}

// Claim: momentum takes a setting further at the same step, and the allowance favours it.
func TestMomentumCountsAsGoingFurther(t *testing.T) {
	s := exactWith(forecast.Options{Loss: 400, StepSum: 1}, mode{Curvature: 1, Signal: 1, ExampleVariance: 1})
	heavy := forecast.Setting{Method: momentum.Method{Step: 0.1, Beta: 0.9}, Batch: 1}
	r := testkit.Must(s.Compare(forecast.Budget{Steps: 200}, []forecast.Setting{setting(0.1, 1), heavy})).Results[1]
	if r.RuledOut || r.Behind.Estimate <= 0 || r.Behind.Low > -100 {
		t.Errorf("got %+v", r)
	}
}

// Claim: values worked by hand. With the age unknown, the loss may fall at today's
// slope G for the whole run, down to 0.
func TestUnknownAgeBoundsTheChangeByTheSlope(t *testing.T) {
	s := exactWith(forecast.Options{Loss: 3}, mode{Curvature: 1, Signal: 1})
	for steps, lowest := range map[int]float64{2: -2.1, 9: -3} {
		o := testkit.Must(s.Predict(stage(1, 0, 1, steps)))
		requireInterval(t, "change", o.Change, -0.5, -lowest-0.5, 0.1)
	}
}

// Claim: values worked by hand. Two steps of 1/2 with β = 1/2 move a flat mode by 5/4
// from rest, and by 2 at full speed. That lag of 3/4 and a fifth of the drift add in quadrature.
func TestAllowanceForKeptVelocity(t *testing.T) {
	requireInterval(t, "flat", testkit.Must(exact(ample, mode{Signal: 1}).Predict(stage(0.5, 0.5, 1, 2))).Change, -1.25, math.Hypot(0.75, 0.25), 0.25)

	// The lag is 1/2 of one step's distance at β = 1/3, and 1 at β = 1/2.
	noisy := exact(ample, mode{Curvature: 1, ExampleVariance: 1})
	for beta, above := range map[float64]float64{0.33: 0.4, 0.5: math.Hypot(0.4, 4*0.5)} {
		o := testkit.Must(noisy.Predict(stage(1, beta, 1, 1)))
		requireInterval(t, "noisy", o.Change, 0.5, 0.2+o.Sampling, 0.5*above+o.Sampling)
	}
}

// Claim: the threshold from both sides. On a flat mode the gains are the steps, and
// one must be ahead by 2% of the other.
func TestASmallLeadDecidesNothing(t *testing.T) {
	for step, want := range map[float64]forecast.Verdict{1.0199: forecast.TooClose, 1.0201: forecast.Decided} {
		c := testkit.Must(exact(ample, mode{Signal: 1}).Compare(forecast.Budget{Steps: 1}, []forecast.Setting{setting(1, 1), setting(step, 1)}))
		if c.Verdict != want {
			t.Errorf("got %v", c)
		}
	}
}

// Claim: values worked by hand. One step of 1/λ fits the one direction, whose drift is −1/2. With
// V = k·λ, where k is 2f or a cross-entropy's min(1, 2f), that is one direction for m examples,
// of which the share 1 − m/16 is unseen. The allowance is c/(1 + c) of the drift.
func TestAllowanceForCrowdingByHand(t *testing.T) {
	for _, c := range []struct {
		loss, variance float64
		crossEntropy   bool
		examples       int
		crowding       float64
	}{
		{2, 4, false, 4, 0.75 / 4},
		{2, 4, false, 8, 0.5 / 8},
		{2, 4, false, 16, 0},
		{2, 4, false, 99, 0},
		{2, 1, true, 4, 0.75 / 4},
		{0.25, 0.5, true, 4, 0.75 / 4},
	} {
		high := func(examples int) float64 {
			o := forecast.Options{Loss: c.loss, CrossEntropy: c.crossEntropy, StepSum: old, CurvatureExamples: examples}
			return testkit.Must(exactWith(o, mode{Curvature: 1, Signal: 1, ExampleVariance: c.variance}).Predict(stage(1, 0, 1, 1))).Change.High
		}
		testkit.Close(t, fmt.Sprint(c), 1+high(c.examples)-high(forecast.AllExamples), 1+0.5*c.crowding/(1+c.crowding), 1e-12)
	}
}

// Claim: statistical. A regression on 60 features has the curvature I. From 90 examples
// the forecast gain is far too large, and an interval that is told so holds the true one.
func TestAllowanceForASampledCurvature(t *testing.T) {
	const dim, examples, samples = 60, 90, 10
	var held, heldUntold int
	for i := range samples {
		rows, loss := leastSquares(4000, dim, 0, fmt.Sprint("sampled curvature ", i))
		features := normalRows(examples, dim, 0, stream(fmt.Sprint("features ", i)))
		sampled := regime.Products(func(dst, v []float64) {
			clear(dst)
			for _, x := range features {
				floats.AddScaled(dst, floats.Dot(x, v)/examples, x)
			}
		}, dim)
		run := stage(0.2, 0, 1024, 50)
		drift, noise := textbook(slices.Repeat([]float64{1}, dim), rows, nil, run)
		holds := func(told int) bool {
			o := forecast.Options{Loss: loss, StepSum: old, CurvatureExamples: told}
			change := testkit.Must(testkit.Must(forecast.Survey(t.Context(), sampled, estimator.Rows(rows), estimator.Contract{}, o)).Predict(run)).Change
			return change.Low <= drift+noise && drift+noise <= change.High
		}
		if holds(examples) {
			held++
		}
		if holds(forecast.AllExamples) {
			heldUntold++
		}
	}
	if held < samples-1 || heldUntold > samples/2 {
		t.Errorf("of %d intervals, %d hold the truth, and %d if not told", samples, held, heldUntold)
	}
}
