package forecast_test

import (
	"math"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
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
	s := exactWith(forecast.Options{Loss: loss, StepSum: stepSum}, forecast.Mode{Curvature: 1, Signal: 1, ExampleVariance: 1})
	c := testkit.Must(s.Compare(forecast.Budget{Steps: 1}, []forecast.Setting{setting(0.5, 1), setting(1, 1), setting(0.25, 1)}))
	further := func(step float64) float64 { return 0.15 * loss * math.Log(1+step/stepSum) }

	first := c.Results[0]
	either := 0.2*0.375 + 0.5*0.125 + first.Sampling
	requireInterval(t, "change", first.Change, -0.25, either+further(0.5), either)
	either = 0.2*0.125 + 0.5*0.375 + c.Results[1].BehindSampling
	requireInterval(t, "behind, going further", c.Results[1].Behind, 0.25, either+further(1)-further(0.5), either)
	either = 0.2*0.15625 + 0.5*0.09375 + c.Results[2].BehindSampling
	requireInterval(t, "behind, stopping short", c.Results[2].Behind, 0.0625, either, either+further(0.5)-further(0.25))
}

// Claim: the same forecast rules out a longer step on an old run, but not on a young
// one, nor where its age is unknown. A shorter step is ruled out on all.
func TestAgeDecidesWhatIsRuledOut(t *testing.T) {
	for stepSum, ruledOut := range map[float64]bool{1000: true, 0.5: false, 0: false} {
		s := exactWith(forecast.Options{Loss: 40, StepSum: stepSum}, forecast.Mode{Curvature: 1, Signal: 1, ExampleVariance: 1})
		c := testkit.Must(s.Compare(forecast.Budget{Steps: 1}, []forecast.Setting{setting(0.5, 1), setting(1.4, 1), setting(0.01, 1)}))
		if c.Leader != 0 || c.Results[1].RuledOut != ruledOut || !c.Results[2].RuledOut || math.IsInf(c.ByBatch[0].Step.High, 1) == ruledOut {
			t.Errorf("with a StepSum of %v:\n%v\n%v", stepSum, c, c.ByBatch)
		}
	}
}

// Claim: momentum takes a setting further at the same step, and the allowance favours it.
func TestMomentumCountsAsGoingFurther(t *testing.T) {
	s := exactWith(forecast.Options{Loss: 400, StepSum: 1}, forecast.Mode{Curvature: 1, Signal: 1, ExampleVariance: 1})
	heavy := forecast.Setting{Method: momentum.Method{Step: 0.1, Beta: 0.9}, Batch: 1}
	r := testkit.Must(s.Compare(forecast.Budget{Steps: 200}, []forecast.Setting{setting(0.1, 1), heavy})).Results[1]
	if r.RuledOut || r.Behind.Estimate <= 0 || r.Behind.Low > -100 {
		t.Errorf("got %+v", r)
	}
}

// Claim: values worked by hand. With the age unknown, the loss may fall at today's
// slope G for the whole run, down to 0.
func TestUnknownAgeBoundsTheChangeByTheSlope(t *testing.T) {
	s := exactWith(forecast.Options{Loss: 3}, forecast.Mode{Curvature: 1, Signal: 1})
	for steps, lowest := range map[int]float64{2: -2, 9: -3} {
		o := testkit.Must(s.Predict(stage(1, 0, 1, steps)))
		requireInterval(t, "change", o.Change, -0.5, 0.1-lowest-0.5, 0.1)
	}
}
