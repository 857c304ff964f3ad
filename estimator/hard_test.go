package estimator_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// soundNoise requires an error of a known kind, or an ordered interval that JSON can hold.
func soundNoise(t *testing.T, n estimator.Noise, err error, arguments []float64) {
	t.Helper()
	testkit.Sound(t, n, err, arguments)
	if b := n.NoiseScale; err == nil && !(0 <= b.Low && b.Low <= b.Estimate && b.Estimate <= b.High) {
		t.Errorf("%v: interval %+v is out of order", arguments, b)
	}
	succeed(t, testkit.Err(json.Marshal(n)))
}

func TestHardRows(t *testing.T) {
	for x := range testkit.HardFloats(4) {
		values := slices.Repeat([]float64{x[0], x[1], 0, x[1], x[0] / 3, x[1]}, 6)
		s, c := estimator.Flat(values, 2), estimator.Contract{Factor: x[2], Precondition: []float64{x[3], 1}}
		noise, err := estimator.Estimate(s, c)
		soundNoise(t, noise, err, x)
		mean, err := estimator.Mean(nil, s, c)
		testkit.Sound(t, mean, err, x)

		var a estimator.Accumulator
		for row := range slices.Chunk(values[:6], 2) {
			testkit.Sound(t, 0, a.Add(estimator.Flat(row, 2), c), x)
		}
		moments, err := a.Moments()
		testkit.Sound(t, moments, err, x)

		probe := newProbe(estimator.Goal{Ratio: 2})
		testkit.Sound(t, 0, testkit.Err(probe.Add(s, c)), x)
		noise, err = probe.Noise()
		soundNoise(t, noise, err, x)

		noise, err = estimator.Estimate(s, estimator.Contract{Weights: slices.Repeat([]float64{x[2], x[3], 1}, 6)})
		soundNoise(t, noise, err, x)
	}
}

func TestHardMoments(t *testing.T) {
	for x := range testkit.HardFloats(4) {
		steps := []estimator.Moments{{Rows: 2, ExampleVariance: x[0], Signal: x[1]}, {Rows: 2, ExampleVariance: x[2], Signal: x[3]}}
		joined, err := steps[0].Join(steps[1])
		testkit.Sound(t, joined, err, x)

		repeats := 6
		if err == nil {
			repeats = 20 // gives a monitor windows to choose from
		}
		var tracker estimator.Tracker
		var monitor estimator.Monitor
		for _, step := range slices.Repeat(steps, repeats) {
			_, _ = tracker.Add(step), monitor.Add(step) // a refused step leaves the others to be pooled
		}
		noise, err := tracker.Noise()
		soundNoise(t, noise, err, x)
		noise, err = monitor.Noise()
		soundNoise(t, noise, err, x)
	}
}

func TestHardParameters(t *testing.T) {
	g := generator(t.Name())
	for x := range testkit.HardFloats(2) {
		tracker, err := estimator.NewTracker(x[0])
		testkit.Sound(t, tracker, err, x)
		for _, n := range testkit.HardCounts() {
			findings, err := estimator.Claim{Gradient: x[:1], EstimatorVariance: x[1]}.Audit(t.Context(), n,
				func(dst []float64) error { return estimator.Gaussian{SD: x[1]}.Fill(dst, g) })
			testkit.Sound(t, findings, err, x, n)
			for _, m := range testkit.HardCounts() {
				moments, err := estimator.FromNorms(n, x[0], x[1], estimator.Contract{RowSize: m})
				testkit.Sound(t, moments, err, x, n, m)
				variance, err := estimator.Batch{Size: n, Population: m, Correlation: x[0]}.Variance(x[1])
				testkit.Sound(t, variance, err, x, n, m)
				variance, err = estimator.SimulateBatches(t.Context(), estimator.Gaussian{Mean: x[0], SD: x[1]}, n, m, g)
				testkit.Sound(t, variance, err, x, n, m)
			}
		}
	}
	values := normals(g, 40, 1, 1)
	for _, n := range testkit.HardCounts() {
		for _, m := range testkit.HardCounts() {
			noise, err := estimator.Estimate(estimator.Flat(values, 1), estimator.Contract{RowSize: n, Population: m})
			soundNoise(t, noise, err, nil)
			noise, err = estimator.Estimate(estimator.Flat(values, n).Columns(0, m), estimator.Contract{})
			soundNoise(t, noise, err, nil)
		}
	}
}
