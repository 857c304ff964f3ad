package regime_test

import (
	"fmt"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

func chapterRun() regime.Online {
	return regime.Online{Curvature: 1, Start: 1, Step: 0.12, Batch: 16, Steps: 80, Noise: estimator.Gaussian{SD: 0.8}}
}

func stream(label string) *seeds.Generator { return seeds.New(seeds.Derive(label)) }

// Claim: the digits that the chapter prints, and NumPy's full values to 1e-12.
func TestChapterNumbers(t *testing.T) {
	next := func(variance, step float64) float64 {
		return testkit.Must(regime.Quadratic{Curvature: 1, Start: 1, EstimatorVariance: variance}.NextLoss(step)).Loss
	}
	unit := func(variance float64) regime.State {
		return regime.State{GradNorm: 1, EstimatorVariance: variance, Smoothness: 1}
	}
	trace := testkit.Must(chapterRun().Simulate(t.Context(), stream("c13-online-regime")))
	selfCheck := regime.State{GradNorm: 2, EstimatorVariance: 12, Smoothness: 1}
	batched := testkit.Must(selfCheck.Batched(4))

	for _, row := range []struct {
		name      string
		got, full float64
		printed   string // empty where the chapter prints none
	}{
		{"starting loss", next(4, 0), 0.5, "0.5"},
		{"next loss, σ² = 0", next(0, 0.5), 0.125, "0.125"},
		{"next loss, σ² = 0.25", next(0.25, 0.5), 0.15625, "0.15625"},
		{"next loss, σ² = 4", next(4, 0.5), 0.625, "0.625"},
		{"bound, σ² = 4", testkit.Must(unit(4).DescentBound(0.5, 0.5)), 0.625, "0.625"},
		{"next loss at χ = 3", next(3, 0.5), 0.5, "0.5"},
		{"safe step, σ² = 4", testkit.Must(unit(4).SafeStep()), 0.4, "0.4"},
		{"safe step, σ² = 0.25", testkit.Must(unit(0.25).SafeStep()), 1.6, ""},
		{"first step with χ̂ ≥ 1", float64(trace.Crossing), 11, "11"},
		{"χ̂ at step 0", trace.NoiseToSignal[0], 0.07836040245521463, ""},
		{"loss at step 11", trace.Loss[11], 0.021410251754372635, ""},
		{"final w", trace.Final, 0.011771411385342795, ""},
		{"self-check χ", testkit.Must(selfCheck.NoiseToSignal()), 3, ""},
		{"self-check threshold", testkit.Must(selfCheck.SafeStep()), 1.0 / 2, ""},
		{"self-check χ at b = 4", testkit.Must(batched.NoiseToSignal()), 3.0 / 4, ""},
		{"self-check threshold at b = 4", testkit.Must(batched.SafeStep()), 8.0 / 7, ""},
	} {
		testkit.Close(t, row.name, row.got, row.full, 1e-12)
		if got := fmt.Sprint(row.got); row.printed != "" && got != row.printed {
			t.Errorf("%s prints as %s, want %s", row.name, got, row.printed)
		}
	}

	_, selfCheck.EstimatorVariance, _ = estimator.Pareto{Shape: 1.5, Scale: 1}.MeanVariance()
	testkit.Fails(t, testkit.Err(selfCheck.NoiseToSignal()), estimator.ErrInfiniteVariance)
	testkit.Fails(t, testkit.Err(selfCheck.Batched(4)), estimator.ErrInfiniteVariance)
}
