package momentum_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
)

// Claim: a rounding tolerance against values worked by hand. With λ = 1 and
// β = 0.9, a step of 0.5 takes w from 1 to 0.5 and leaves v = 1. The next gradient
// makes v = 1.4. Keras's form would then reach 0 by the second step given here.
func TestTraceKeepsVelocityWhenTheStepChanges(t *testing.T) {
	for _, c := range []struct {
		nesterov bool
		second   float64
		w        float64
	}{
		{false, 0.1, 0.36},
		{false, 0, 0.5},
		{false, 1, -0.9},
		{true, 0.1, -0.0405}, // w = 0.05, then v = 0.95, and the direction is 0.05 + 0.9·0.95
	} {
		points := testkit.Must(momentum.Trace([]momentum.Mode{{Curvature: 1, Start: 1}}, []momentum.Stage{
			{Method: momentum.Method{Step: 0.5, Beta: 0.9, Nesterov: c.nesterov}, Steps: 1},
			{Method: momentum.Method{Step: c.second, Beta: 0.9, Nesterov: c.nesterov}, Steps: 1},
		}))
		testkit.Close(t, "loss", points[2].Loss, c.w*c.w/2, 1e-14)
	}
}

// Claim: exact values worked by hand.
func TestTraceEntries(t *testing.T) {
	newton := momentum.Method{Step: 1} // lands on the minimum, but for the noise
	for _, c := range []struct {
		name     string
		mode     momentum.Mode
		schedule []momentum.Stage
		want     []momentum.Point
	}{
		{
			"χ takes the batch of the next update, and at the end that of the last",
			momentum.Mode{Curvature: 1, Start: 1, EstimatorVariance: 4},
			[]momentum.Stage{{Method: newton, Steps: 1}, {Batch: 99}, {Method: newton, Batch: 8, Steps: 1}, {Batch: 99}},
			[]momentum.Point{{Loss: 0.5, NoiseToSignal: 4}, {Loss: 2, NoiseToSignal: 0.125}, {Loss: 0.25, NoiseToSignal: 1}},
		},
		{
			"a zero gradient with noise",
			momentum.Mode{Curvature: 1, EstimatorVariance: 4},
			[]momentum.Stage{{Method: newton, Steps: 1}},
			[]momentum.Point{{NoiseToSignal: math.Inf(1)}, {Loss: 2, NoiseToSignal: 1}},
		},
		{
			"a zero gradient without noise",
			momentum.Mode{Curvature: 1, Start: 1},
			[]momentum.Stage{{Method: newton, Steps: 1}},
			[]momentum.Point{{Loss: 0.5}, {}},
		},
	} {
		if got := testkit.Must(momentum.Trace([]momentum.Mode{c.mode}, c.schedule)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
