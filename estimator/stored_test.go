package estimator_test

import (
	"math"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

type results struct {
	Sample, Pooled estimator.Noise
	Findings       estimator.Findings
	Breakdown      estimator.Breakdown
	Stops          []estimator.StopReason
}

func warningOf(t *testing.T, key string) (w estimator.Warning) {
	succeed(t, w.UnmarshalText([]byte(key)))
	return w
}

// Identical bits: these values, as the commits in the files' names encoded them.
func TestStoredResultsOpen(t *testing.T) {
	inf := math.Inf(1)
	want := results{
		Sample: estimator.Noise{
			Moments:    estimator.Moments{Rows: 64, ExampleVariance: 8, Signal: -0.5},
			NoiseScale: estimator.Interval{Estimate: inf, Low: 4, High: inf},
			Tail:       estimator.TailLight, TailIndex: estimator.Float(inf), CorrelationScore: 3,
			Warnings: []estimator.Warning{estimator.WarnCorrelatedRows},
		},
		Pooled: estimator.Noise{
			Moments:    estimator.Moments{Rows: 400, ExampleVariance: 8, Signal: 2},
			NoiseScale: estimator.Interval{Estimate: 4, Low: 2, High: 8}, Steps: 50,
			Warnings: []estimator.Warning{warningOf(t, "tail_not_checked")},
		},
		Findings: estimator.Findings{
			SquaredBias: estimator.Interval{Estimate: 2, Low: 1, High: 3}, Biased: true,
			SquaredError: estimator.Interval{Estimate: 5, Low: 4, High: inf}, TooNoisy: true,
			Tail: estimator.TailHeavy,
			Warnings: []estimator.Warning{
				estimator.WarnTooFewRows, estimator.WarnFewRowsDominate, estimator.WarnCorrelatedRows, estimator.WarnIdenticalRows,
				estimator.WarnTooFewSteps, estimator.WarnFewStepsDominate, estimator.WarnIdenticalSteps,
			},
		},
	}
	testkit.Opens(t, "testdata/results-64e54ef", want)

	want.Sample.MoreExamples, want.Pooled.RecentSteps = 1200, 25
	want.Pooled.Moments.MaxPrecondition, want.Pooled.Moments.VarianceShortfall, want.Pooled.Moments.SignalExcess = 2, 0.5, 0.25
	want.Pooled.Warnings = append(want.Pooled.Warnings, warningOf(t, "drifting"))
	want.Findings.Warnings = append(want.Findings.Warnings,
		estimator.WarnAlternatingRows, estimator.WarnRepeatedRows, estimator.WarnUnevenWeights, estimator.WarnRecurringSpikes)
	want.Breakdown = estimator.Breakdown{Whole: want.Sample, Layers: []estimator.LayerNoise{{Name: "head", Columns: 10, VarianceShare: 1, Noise: want.Sample}}}
	want.Stops = []estimator.StopReason{
		estimator.StopNotYet, estimator.StopRatio, estimator.StopBatch, estimator.StopData,
		estimator.StopBudget, estimator.StopCorrelated, estimator.StopOutOfRange,
	}
	testkit.Opens(t, "testdata/results-0fa609a", want)

	// A result keeps the fields that a user sets beside it.
	testkit.RoundTrips(t, struct {
		estimator.Noise
		Epoch int
	}{want.Sample, 7})
	testkit.RoundTrips(t, struct {
		estimator.Findings
		estimator.Breakdown
		estimator.Moments
		Epoch int
	}{want.Findings, want.Breakdown, want.Pooled.Moments, 7})
}
