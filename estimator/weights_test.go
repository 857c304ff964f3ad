package estimator_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// recentred returns the rows ḡ + (wᵢ/w̄)(gᵢ − ḡ), with weights taken per example, and ḡ.
func recentred(values []float64, dim int, weights []float64, sizes []int) (rows, mean []float64) {
	size := func(i int) float64 {
		if sizes == nil {
			return 1
		}
		return float64(sizes[i])
	}
	mean, total, examples := make([]float64, dim), floats.SumCompensated(weights), 0.0
	for i, w := range weights {
		floats.AddScaled(mean, w/total, values[i*dim:][:dim])
		examples += size(i)
	}
	for i, w := range weights {
		for j, m := range mean {
			rows = append(rows, m+w/size(i)/(total/examples)*(values[i*dim+j]-m))
		}
	}
	return rows, mean
}

// Rounding tolerance, against plain rows made by hand, on the wide and the tall route.
func TestWeightsAreRecentredRows(t *testing.T) {
	g := generator(t.Name())
	for _, shape := range [][2]int{{35, 1}, {64, 9000}, {150_000, 4}} {
		for _, unequal := range []bool{false, true} {
			n, dim := shape[0], shape[1]
			values, weights := normals(g, n*dim, 1, 1), make([]float64, n)
			c := estimator.Contract{Factor: 3, Population: 10 * n, Precondition: normals(g, dim, 2, 0.1)}
			for i := range weights {
				if weights[i] = math.Floor(20 * g.Float64()); unequal {
					c.RowSizes = append(c.RowSizes, 1+i%3)
				}
			}
			clear(weights[:n/2]) // whole bands of the tall sample
			rows, mean := recentred(values, dim, weights, c.RowSizes)
			want := estimate(rows, dim, c)

			values[0] = math.NaN() // a row of weight 0 is not read
			c.Weights = times(1e300, weights)
			got := estimate(values, dim, c)
			closeInterval(t, got.NoiseScale, want.NoiseScale, 1e-11)
			testkit.Close(t, "CorrelationScore", got.CorrelationScore, want.CorrelationScore, 1e-11)
			moments, gradient, err := estimator.MeasureMean(nil, estimator.Flat(values, dim), c)
			succeed(t, err)
			closeMoments(t, moments, n, want.Moments.ExampleVariance, want.Moments.Signal, 1e-12)
			testkit.Close(t, "mean", gradient[0], mean[0]*c.Precondition[0]/3, 1e-12)
		}
	}
}

// Identical bits.
func TestEvenWeightsChangeNothing(t *testing.T) {
	values := diabetes(64)
	got := estimate(values, diabetesColumns, estimator.Contract{Weights: slices.Repeat([]float64{0.1}, 64)})
	if want := estimate(values, diabetesColumns, estimator.Contract{}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// lengths returns the token counts of n sequences, a fifth long and the rest short.
func lengths(n int) (weights []float64) {
	for i := range n {
		weights = append(weights, []float64{100, 10, 10, 10, 10}[i%5])
	}
	return weights
}

// Statistical: there is no signal, so at most 1 interval in 40 may have an upper limit.
func TestTokensAreNotExamples(t *testing.T) {
	g, bounded := generator(t.Name()), 0
	for range 200 {
		if !math.IsInf(estimate(normals(g, 64*200, 0, 1), 200, estimator.Contract{Weights: lengths(64)}).NoiseScale.High, 1) {
			bounded++
		}
	}
	if bounded > 5 {
		t.Errorf("%d of 200 samples found a signal", bounded)
	}
}

// Statistical: rows without a signal leave a mean G of SignalExcess, to four
// standard errors, and no pool takes that for a signal.
func TestPoolsAllowForTheBiasOfWeights(t *testing.T) {
	for _, c := range []struct {
		name   string
		rows   int
		uneven bool
	}{{"10 rows a step", 10, true}, {"30 rows a step", 30, false}} {
		t.Run(c.name, func(t *testing.T) {
			g := generator(t.Name())
			var tracker estimator.Tracker
			var monitor estimator.Monitor
			const steps = 400
			var signals []float64
			for range steps {
				m := measure(normals(g, c.rows*200, 0, 1), 200, estimator.Contract{Weights: lengths(c.rows)})
				signals = append(signals, m.Signal-m.SignalExcess)
				succeed(t, tracker.Add(m))
				succeed(t, monitor.Add(m))
			}
			if z := floats.Sum(signals) / floats.Norm(signals, 2); math.Abs(z) > 4 {
				t.Errorf("G − SignalExcess is %.1f standard errors from 0", z)
			}
			for _, noise := range []estimator.Noise{testkit.Must(tracker.Noise()), testkit.Must(monitor.Noise())} {
				if !math.IsInf(noise.NoiseScale.High, 1) || slices.Contains(noise.Warnings, estimator.WarnUnevenWeights) != c.uneven {
					t.Errorf("got %+v", noise)
				}
			}
		})
	}
}

// Rounding tolerance. Steps of V = 1 and G = 1 ± 1e-9 leave only the allowance.
func TestPooledAllowanceForWeights(t *testing.T) {
	for shortfall, high := range map[float64]float64{0.25: 1.75 / 0.625, 0.2501: math.Inf(1)} {
		var tracker estimator.Tracker
		for _, step := range wobbling(100, 1, 1e-9) {
			step.VarianceShortfall, step.SignalExcess = shortfall, 0.125
			succeed(t, tracker.Add(step))
		}
		closeInterval(t, testkit.Must(tracker.Noise()).NoiseScale, estimator.Interval{Estimate: 1, Low: 1, High: high}, 1e-8)
	}
}

// Exact verdicts.
func TestWarningsUnderWeights(t *testing.T) {
	values := normals(generator(t.Name()), 64*100, 0.5, 1)
	warnings := func(weights []float64) []estimator.Warning {
		return estimate(values, 100, estimator.Contract{Weights: weights}).Warnings
	}
	ones := slices.Repeat([]float64{1}, 64)
	if got := warnings(slices.Concat(ones[:40], make([]float64, 24))); got != nil {
		t.Errorf("rows of padding: %q", got)
	}
	// With shares p of the weight, V is a quarter short where
	// Σp² = 1.25·n/(n − 1)·(Σp² − 2Σp³ + (Σp²)²): for one heavy row in 64, at 12.83.
	for heavy, want := range map[float64]bool{12.8: false, 12.9: true} {
		if got := warnings(append([]float64{heavy}, ones[1:]...)); slices.Contains(got, estimator.WarnUnevenWeights) != want {
			t.Errorf("one weight of %v: %q", heavy, got)
		}
	}
}

func TestWeightsAreCheckedOrRefused(t *testing.T) {
	four := estimator.Flat(fourRows, 2)
	weighted := func(weights ...float64) error {
		return testkit.Err(estimator.Measure(four, estimator.Contract{Weights: weights}))
	}
	testkit.Fails(t, weighted(1, 2), estimator.ErrInvalidArgument, "2 weights for 4 rows")
	testkit.Fails(t, weighted(1, -2, 1, 1), estimator.ErrInvalidArgument, "Weights[1] is -2")
	testkit.Fails(t, weighted(1, 1, math.NaN(), 1), estimator.ErrInvalidArgument, "Weights[2] is NaN")
	testkit.Fails(t, weighted(0, 0, 0, 0), estimator.ErrTooFewRows, "weight to 0")
	testkit.Fails(t, weighted(0, 1, 0, 0), estimator.ErrTooFewRows, "weight to 1")
	succeed(t, weighted(0, 1, 0, 1))

	c := estimator.Contract{Weights: []float64{1, 1, 1, 1}}
	testkit.Fails(t, new(estimator.Accumulator).Add(four, c), estimator.ErrInvalidArgument, "Contract.Weights", "Accumulator")
	testkit.Fails(t, testkit.Err(estimator.FromNorms(4, 2, 1, c)), estimator.ErrInvalidArgument, "Contract.Weights", "FromNorms")
}

// Exact, by hand: rows 1 and 3 of two examples each have mean 2, V = 4 and G = 3.
func TestEmptyRowsAreSkipped(t *testing.T) {
	values, c := []float64{1, math.NaN(), 3}, estimator.Contract{RowSizes: []int{2, 0, 2}}
	moments, mean, err := estimator.MeasureMean(nil, estimator.Flat(values, 1), c)
	succeed(t, err)
	var a estimator.Accumulator
	for i := range values {
		succeed(t, a.Add(estimator.Flat(values[i:i+1], 1), estimator.Contract{RowSizes: c.RowSizes[i : i+1]}))
	}
	weighted := estimator.Contract{RowSizes: c.RowSizes, Weights: []float64{5, 9, 5}}
	for _, got := range []estimator.Moments{
		moments, estimate(values, 1, c).Moments, measure(values, 1, weighted),
		testkit.Must(a.Moments()), testkit.Must(estimator.FromNorms(3, 5, 4, c)),
	} {
		closeMoments(t, got, 2, 4, 3, 0)
	}
	testkit.Close(t, "mean", mean[0], 2, 0)

	s := estimator.Flat(values, 1)
	testkit.Fails(t, testkit.Err(estimator.Measure(s, estimator.Contract{RowSizes: []int{0, 1, 1}})), estimator.ErrNonFinite, "row 1,")
	testkit.Fails(t, testkit.Err(estimator.Measure(s, estimator.Contract{RowSizes: []int{1, 0, 0}})), estimator.ErrTooFewRows, "leaves 1")
	testkit.Fails(t, testkit.Err(estimator.Mean(nil, s, estimator.Contract{RowSizes: []int{0, 0, 0}})), estimator.ErrTooFewRows, "leaves 0")
}
