package momentum_test

import (
	"math"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
)

// Identical bits: these values, as the commit in the files' name encoded them.
func TestStoredResultsOpen(t *testing.T) {
	inf := math.Inf(1)
	testkit.Opens(t, "testdata/results-0fa609a", struct {
		Method        momentum.Method
		Mode          momentum.Mode
		Outcomes      []momentum.Outcome
		Point         momentum.Point
		Amplification momentum.Amplification
		Dampings      []momentum.Damping
	}{
		momentum.Method{Step: 0.5, Beta: 0.9, Nesterov: true},
		momentum.Mode{Curvature: 2, Start: 1, EstimatorVariance: 4},
		[]momentum.Outcome{{Loss: 2, StandardError: 0.5}, {Loss: inf, StandardError: inf}},
		momentum.Point{Loss: 3, NoiseToSignal: inf},
		momentum.Amplification{EqualStep: 10, EqualEffectiveStep: 1},
		[]momentum.Damping{momentum.Overdamped, momentum.CriticallyDamped, momentum.Underdamped},
	})
}
