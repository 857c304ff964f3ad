package estimator_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// track pools consecutive steps of the given shape.
func track(t testkit.T, decay float64, values []float64, rows, dim int) *estimator.Tracker {
	tracker := testkit.Must(estimator.NewTracker(decay))
	for step := range slices.Chunk(values, rows*dim) {
		succeed(t, tracker.Add(measure(step, dim, estimator.Contract{})))
	}
	return tracker
}

// Rounding tolerance, against NumPy and SciPy, in units that span float64.
func TestTrackerCheckValue(t *testing.T) {
	for _, unit := range []float64{1, 1e-4, 1e-100, 1e100, 1e-140, 1e149} {
		got := testkit.Must(track(t, 0.99, times(unit, diabetes(440)), 8, diabetesColumns).Noise())
		testkit.Close(t, "Low", got.NoiseScale.Low, 7.297493755272155, 1e-12)
		testkit.Close(t, "High", got.NoiseScale.High, 17.835550439614273, 1e-12)
		if got.Steps != 55 || got.Moments.Rows != 440 || got.Warnings != nil || got.Tail != estimator.TailNotChecked {
			t.Errorf("in units of %v: %+v", unit, got)
		}
	}
}

// Rounding tolerance, against two passes over all steps with explicit weights.
func TestAccuracyTracker(t *testing.T) {
	var worst testkit.Worst
	g := generator(t.Name())
	for _, decay := range []float64{0.9, 0.99, 0.9999, 1} {
		for _, steps := range []int{10, 1000, 100_000} {
			v, signal, w := normals(g, steps, 10, 1), normals(g, steps, 1, 0.5), make([]float64, steps)
			tracker := testkit.Must(estimator.NewTracker(decay))
			for i := range steps {
				signal[i] += v[i] / 4
				w[i] = math.Pow(decay, float64(steps-1-i))
				succeed(t, tracker.Add(estimator.Moments{Rows: 2, ExampleVariance: v[i], Signal: signal[i]}))
			}
			floats.Scale(1/floats.SumCompensated(w), w)
			V, sdV := stat.PopMeanStdDev(v, w)
			G, sdG := stat.PopMeanStdDev(signal, w)
			var rho float64
			for i := range w {
				rho += w[i] * (v[i] - V) * (signal[i] - G) / sdV / sdG
			}
			m := 1 / floats.Dot(w, w)
			critical := distuv.StudentsT{Sigma: 1, Nu: m - 1}.Quantile(0.975)
			f, h, x := 1+critical/math.Sqrt(m), critical*sdG/math.Sqrt(m-1), critical*sdV/math.Sqrt(m-1)/V
			root := func(v, g, sign float64) float64 {
				q, c := V*G-rho*g*v, G*G-g*g
				return (q + sign*math.Sqrt(q*q-(V*V-v*v)*c)) / c
			}
			got := testkit.Must(tracker.Noise()).NoiseScale
			worst.Compare(got.Estimate, V/G, "estimate, decay %v, %d steps", decay, steps)
			worst.Compare(got.Low, root(V*(1-math.Exp(-x)), f*h, -1), "low, decay %v, %d steps", decay, steps)
			worst.Compare(got.High, root(V*(math.Exp(f*x)-1), h, 1), "high, decay %v, %d steps", decay, steps)
		}
	}
	worst.Require(t, "Tracker", 7e-13)
}

// Identical bits: the steps' own ratios are 2/3 and −2.
func TestTrackerDividesLast(t *testing.T) {
	if got := testkit.Must(track(t, 1, []float64{1, 3, -1, 1}, 2, 1).Noise()).NoiseScale; got != (estimator.Interval{Estimate: 2, High: math.Inf(1)}) {
		t.Errorf("NoiseScale = %+v, want 2 with no bounds", got)
	}
}

func TestTrackerSkipsAnOverflowedStep(t *testing.T) {
	var tracker estimator.Tracker
	succeed(t, tracker.Add(measure(times(1024, fourRows), 2, estimator.Contract{Factor: 1024})))
	before := tracker
	overflowed, err := estimator.Measure(estimator.Flat(times(math.MaxFloat64, fourRows), 2), estimator.Contract{Factor: 2048})
	testkit.Fails(t, err, estimator.ErrNonFinite, "row 0, column 1")
	testkit.Fails(t, tracker.Add(overflowed), estimator.ErrTooFewRows)
	testkit.Fails(t, tracker.Add(estimator.Moments{Rows: 4, ExampleVariance: math.Inf(1)}), estimator.ErrInfiniteVariance)
	testkit.Fails(t, tracker.Add(estimator.Moments{Rows: 4, Signal: math.NaN()}), estimator.ErrInvalidArgument, "Signal is NaN")
	testkit.Fails(t, tracker.Add(estimator.Moments{Rows: math.MaxInt}), estimator.ErrOutOfRange)
	if tracker != before {
		t.Error("a failed Add changed the tracker")
	}
	succeed(t, tracker.Add(measure(times(512, fourRows), 2, estimator.Contract{Factor: 512})))
	closeMoments(t, testkit.Must(tracker.Noise()).Moments, 8, fourRowsVariance, fourRowsSignal, 1e-15)
}

func TestTrackerWarns(t *testing.T) {
	g := generator(t.Name())
	spiked := normals(g, 100*80, 1, 1)
	spiked[4000] = 1000
	for _, c := range []struct {
		name    string
		decay   float64
		values  []float64
		bounded bool
		want    []estimator.Warning
	}{
		{"10 steps", 0.99, normals(g, 10*80, 1, 1), true, nil},
		{"9 steps", 0.99, normals(g, 9*80, 1, 1), false, []estimator.Warning{estimator.WarnTooFewSteps}},
		{"fast decay", 0.6, normals(g, 100*80, 1, 1), false, []estimator.Warning{estimator.WarnTooFewSteps}},
		{"one batch again and again", 0.99, slices.Repeat(normals(g, 80, 1, 1), 20), false, []estimator.Warning{estimator.WarnIdenticalSteps}},
		{"identical rows", 0.99, slices.Repeat([]float64{0.1}, 20*80), false, []estimator.Warning{estimator.WarnIdenticalRows}},
		{"one spike", 0.99, spiked, true, []estimator.Warning{estimator.WarnFewStepsDominate}},
	} {
		got := testkit.Must(track(t, c.decay, c.values, 8, 10).Noise())
		if want := c.want; !slices.Equal(got.Warnings, want) || c.bounded != (got.NoiseScale.Low > 0) {
			t.Errorf("%s: %+v, want warnings %q", c.name, got, want)
		}
	}
	testkit.Fails(t, testkit.Err(new(estimator.Tracker).Noise()), estimator.ErrTooFewRows)
	testkit.Fails(t, testkit.Err(estimator.NewTracker(0)), estimator.ErrInvalidArgument, "decay is 0")
}
