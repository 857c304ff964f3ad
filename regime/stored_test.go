package regime_test

import (
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
)

type results struct {
	Sample, Pooled regime.Report
	Comparison     regime.Comparison
	Curvature      regime.Curvature
	Prediction     regime.Prediction
	Scaling        regime.Scaling
	Expectation    regime.Expectation
	History        regime.History
}

func interval(low, estimate, high float64) *estimator.Interval {
	return &estimator.Interval{Estimate: estimate, Low: low, High: high}
}

// Identical bits: these values, as the commits in the files' names encoded them.
func TestStoredResultsOpen(t *testing.T) {
	var tailNotChecked, changed estimator.Warning
	require(t, tailNotChecked.UnmarshalText([]byte("tail_not_checked")), changed.UnmarshalText([]byte("drifting")))
	want := results{
		Sample: regime.Report{
			Rows: 64, ExampleVariance: 8, Signal: -0.5, NoiseScale: *interval(4, inf, inf),
			Batch: 4, NoiseToSignal: *interval(1, inf, inf), Regime: regime.Undecided, Reason: regime.ReasonCorrelatedRows,
			Smoothness: 1, SafeStep: interval(0, 0, 1), Step: 1, Descent: regime.DescentUndecided, SmallestBatch: interval(5, inf, inf),
			Tail: estimator.TailLight, TailIndex: estimator.Float(inf), CorrelationScore: 3, Warnings: []estimator.Warning{estimator.WarnCorrelatedRows},
		},
		Pooled: regime.Report{
			Rows: 400, Steps: 50, ExampleVariance: 8, Signal: 2, NoiseScale: *interval(2, 4, 8),
			Batch: 16, NoiseToSignal: *interval(0.125, 0.25, 0.5), Regime: regime.GradientDominated,
			Smoothness: 1, SafeStep: interval(4.0/3, 1.6, 16.0/9), Step: 0.125, Descent: regime.DescentPromised, SmallestBatch: interval(1, 1, 1),
			Warnings: []estimator.Warning{tailNotChecked},
		},
		Comparison: regime.Comparison{
			Outcomes: [3]regime.Promise{
				{Lever: regime.Keep, Step: 0.25, Batch: 32, PerStep: 0.09375, PerExample: 0.09375 / 32, PerTime: 0.09375},
				{Lever: regime.Decay, Step: 0.125, Batch: 32, PerStep: 0.0859375, PerExample: 0.0859375 / 32, PerTime: 0.0859375},
				{Lever: regime.Grow, Step: 0.25, Batch: 64, PerStep: 0.15625, PerExample: 0.15625 / 64, PerTime: 0.15625},
			},
			BestPerStep: regime.Grow, BestPerExample: regime.Keep, BestPerTime: regime.Grow,
		},
		Curvature:   regime.Curvature{Top: 3, Converged: true, Residual: 0.5, Products: 7, Disagreement: estimator.Float(inf)},
		Prediction:  regime.Prediction{Threshold: inf, Reliable: true, Signal: 13, GradientCurvature: -2, NoiseCurvature: 1, Disagreement: 0.001},
		Scaling:     regime.Scaling{Steps: inf, Examples: 1, StepMultiplier: 2, LinearLimit: inf},
		Expectation: regime.Expectation{Loss: 3, Deterministic: 1, NoisePenalty: 2},
		History:     regime.History{Loss: []float64{2, 1}, EstimatorVariance: []float64{3, 4}, NoiseToSignal: []float64{0.5, 5}, Crossing: 1, Final: 0.25},
	}
	testkit.Opens(t, "testdata/results-64e54ef", want)

	want.Sample.MoreExamples, want.Pooled.RecentSteps, want.Pooled.MaxPrecondition = 1200, 25, 2
	want.Pooled.SafeStep, want.Pooled.SmallestBatch = interval(2.0/3, 0.8, 8.0/9), interval(1, 1, 2)
	want.Pooled.Warnings = append(want.Pooled.Warnings, changed)
	testkit.Opens(t, "testdata/results-0fa609a", want)

	// A stored report still gives its advice, and its old warnings.
	requireSays(t, want.Sample, "draw each row afresh")
	requireSays(t, want.Pooled, "the tail was not checked", "was changing")

	// A result keeps the fields that a user sets beside it.
	testkit.RoundTrips(t, struct {
		regime.Report
		regime.Curvature
		regime.Comparison
		Epoch int
	}{want.Sample, want.Curvature, want.Comparison, 7})
}
