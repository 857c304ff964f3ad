package estimator_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// Rounding tolerance, by hand: the mean of v̂ is 10⁴, so the floor on √v̂ is 1.
func TestAdamPrecondition(t *testing.T) {
	second := []float64{0, 0.99 * 0.99, 1.01 * 1.01, 4e4 - 0.99*0.99 - 1.01*1.01}
	want := []float64{1 / 1.5, 1 / 1.5, 1 / 1.51, 1 / (math.Sqrt(second[3]) + 0.5)}
	for _, unit := range []float64{1, 1e-100, 1e100} {
		for j, p := range testkit.Must(estimator.AdamPrecondition(nil, times(unit*unit, second), 0.5*unit)) {
			testkit.Close(t, "P", p*unit, want[j], 1e-15)
		}
	}
	dst := []float64{7, 7}
	for mention, err := range map[string]error{
		"secondMoments[1] is -1": testkit.Err(estimator.AdamPrecondition(dst, []float32{1, -1}, 0)),
		"take a step first":      testkit.Err(estimator.AdamPrecondition(dst, []float32{0, 0}, 1e-8)),
		"epsilon is -1":          testkit.Err(estimator.AdamPrecondition(dst, []float32{1, 1}, -1)),
		"2 values for 1":         testkit.Err(estimator.AdamPrecondition(dst, []float32{1}, 0)),
	} {
		testkit.Fails(t, err, estimator.ErrInvalidArgument, mention)
	}
	testkit.Fails(t, testkit.Err(estimator.AdamPrecondition(dst, []float64{1, math.Inf(1)}, 0)), estimator.ErrNonFinite, "[1]")
	if dst[0] != 7 {
		t.Error("a failed call wrote to dst")
	}
}

// Statistical: a weight that wakes late leaves the interval near B = 100.
func TestAWakingWeightDoesNotBlindATracker(t *testing.T) {
	const rows, dim = 32, 1000
	g, second := generator(t.Name()), make([]float64, dim)
	floats.AddConst(1.0/rows, second[1:])
	c := estimator.Contract{Precondition: testkit.Must(estimator.AdamPrecondition(nil, second, 1e-8))}
	tracker := testkit.Must(estimator.NewTracker(0.99))
	for step := range 100 {
		values := normals(g, rows*dim, 0.1, 1)
		for i := range rows {
			if step != 50 || i > 0 {
				values[i*dim] = 0
			}
		}
		succeed(t, tracker.Add(measure(values, dim, c)))
	}
	if b := testkit.Must(tracker.Noise()).NoiseScale; !(80 < b.Low && b.High < 125) {
		t.Errorf("got %+v, want about 100", b)
	}
}
