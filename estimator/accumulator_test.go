package estimator_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

func succeed(t testkit.T, err error) {
	t.Helper()
	if err != nil {
		t.Errorf("unexpected error: %v", err)
	}
}

// Rounding tolerance: however rows are split among calls, workers (empty ones
// too) and loss scales, the result is that of all rows at once.
func TestMergingEqualsAddingInOrder(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		values, rows, dim := drawRows(t, 2)
		whole := estimator.Contract{
			RowSizes:   rapid.SliceOfN(rapid.IntRange(1, 9), rows, rows).Draw(t, "sizes"),
			Population: rapid.SampledFrom([]int{0, 1000}).Draw(t, "population"),
		}
		if rapid.Bool().Draw(t, "preconditioned") {
			whole.Precondition = normals(generator("precondition"), dim, 2, 1)
		}
		var inOrder, merged estimator.Accumulator
		workers := make([]estimator.Accumulator, rapid.IntRange(1, 6).Draw(t, "workers"))
		for from := 0; from < rows; {
			to, c := rapid.IntRange(from+1, rows).Draw(t, "to"), whole
			c.RowSizes, c.Factor = whole.RowSizes[from:to], rapid.SampledFrom([]float64{1, 1024, -0.3}).Draw(t, "factor")
			part := estimator.Flat(times(c.Factor, values[from*dim:to*dim]), dim)
			succeed(t, inOrder.Add(part, c))
			succeed(t, workers[rapid.IntRange(0, len(workers)-1).Draw(t, "worker")].Add(part, c))
			from = to
		}
		for i := range workers {
			succeed(t, merged.Merge(&workers[i]))
		}
		want, wantMean := measure(values, dim, whole), testkit.Must(estimator.Mean(nil, estimator.Flat(values, dim), whole))
		for _, a := range []*estimator.Accumulator{&inOrder, &merged} {
			closeMoments(t, testkit.Must(a.Moments()), rows, want.ExampleVariance, want.Signal, 1e-11)
			for j, x := range testkit.Must(a.Mean(nil)) {
				testkit.Close(t, "Mean", x, wantMean[j], 1e-13)
			}
		}
	})
}

// Rounding tolerance, against 256-bit arithmetic, one row at a time.
func TestAccuracyAccumulator(t *testing.T) {
	var worst testkit.Worst
	g := generator(t.Name())
	for _, shape := range [][2]int{{20_000, 1}, {300, 40}, {5, 8300}} {
		for _, offset := range []float64{0, 1e8} {
			for _, outlier := range []float64{0, 1e6} {
				rows, dim := shape[0], shape[1]
				values := normals(g, rows*dim, offset, 1)
				g.FillNormal(values[:dim], offset+outlier, 1)
				var a estimator.Accumulator
				for row := range slices.Chunk(values, dim) {
					succeed(t, a.Add(estimator.Flat(row, dim), estimator.Contract{}))
				}
				got := testkit.Must(a.Moments())
				variance, signal, size := exactMoments(values, dim, estimator.Contract{})
				worst.Compare(got.ExampleVariance, variance, "V, %d × %d, offset %v, outlier %v", rows, dim, offset, outlier)
				worst.Record(math.Abs(got.Signal-signal)/size, "G, %d × %d, offset %v, outlier %v", rows, dim, offset, outlier)
			}
		}
	}
	worst.Require(t, "Accumulator", 6e-14)
}

// Identical bits.
func TestAccumulatorIsUnchangedByErrors(t *testing.T) {
	var a estimator.Accumulator
	testkit.Fails(t, testkit.Err(a.Moments()), estimator.ErrTooFewRows)
	testkit.Fails(t, testkit.Err(a.Mean(nil)), estimator.ErrTooFewRows)
	testkit.Fails(t, a.Merge(nil), estimator.ErrInvalidArgument, "other is nil")

	plain := estimator.Contract{Population: 6}
	succeed(t, a.Add(estimator.Flat(fourRows, 2), plain))
	before := testkit.Must(a.MarshalBinary())
	for _, c := range []struct {
		row      []float64
		contract estimator.Contract
		kind     error
		mention  string
	}{
		{[]float64{1, math.NaN()}, plain, estimator.ErrNonFinite, "column 1"},
		{[]float64{1, 1e200}, plain, estimator.ErrOutOfRange, "overflow"},
		{[]float64{1, 1}, estimator.Contract{Population: 6, Factor: 1e-200}, estimator.ErrOutOfRange, "overflow"},
		{[]float64{1, 2, 3}, plain, estimator.ErrInvalidArgument, "3 columns"},
		{[]float64{1, 2}, estimator.Contract{}, estimator.ErrInvalidArgument, "Population is 0"},
		{[]float64{1, 2}, estimator.Contract{Population: 6, RowSize: 3}, estimator.ErrInvalidArgument, "7 examples"},
		{[]float64{1, 2}, estimator.Contract{Population: 6, Precondition: []float64{1, 2}}, estimator.ErrInvalidArgument, "Precondition"},
	} {
		testkit.Fails(t, a.Add(estimator.Flat(c.row, len(c.row)), c.contract), c.kind, c.mention)
		if !slices.Equal(testkit.Must(a.MarshalBinary()), before) {
			t.Fatalf("a failed Add of %v changed the accumulator", c.row)
		}
	}
}

func TestAccumulatorKeepsNothingOfItsInput(t *testing.T) {
	var a estimator.Accumulator
	succeed(t, a.Add(estimator.Flat([]float64{5, 6, 7}, 3), estimator.Contract{}))
	a.Reset()
	row, precondition := make([]float64, 2), []float64{3, 0.5}
	for source := range slices.Chunk(fourRows, 2) {
		copy(row, source)
		succeed(t, a.Add(estimator.Flat(row, 2), estimator.Contract{Precondition: precondition}))
	}
	clear(precondition)
	closeMoments(t, testkit.Must(a.Moments()), 4, 128.0/3, 214.0/3, 1e-15)
}

// One vanishing row among ordinary ones is fine; only vanishing rows are not.
func TestAccumulatorNoticesUnderflow(t *testing.T) {
	var a estimator.Accumulator
	for _, x := range []float64{0, 1e-200, -1e-200} {
		succeed(t, a.Add(estimator.Flat([]float64{x}, 1), estimator.Contract{}))
	}
	testkit.Fails(t, testkit.Err(a.Moments()), estimator.ErrOutOfRange, "underflow")
	succeed(t, a.Add(estimator.Flat([]float64{2, 2}, 1), estimator.Contract{}))
	closeMoments(t, testkit.Must(a.Moments()), 5, 1.2, 0.4, 1e-15)
}

func TestAccumulatorAllocatesNothingOnceWarm(t *testing.T) {
	for _, shape := range [][2]int{{1, 5000}, {3, 7}, {9, 7}, {2000, 4}, {9, 5000}} {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			values := normals(generator(t.Name()), shape[0]*shape[1], 0, 1)
			for _, s := range []estimator.Sample{estimator.Flat(values, shape[1]), estimator.Rows(slices.Collect(slices.Chunk(values, shape[1])))} {
				var a estimator.Accumulator
				add := func() { succeed(t, a.Add(s, estimator.Contract{})); values[0]++ }
				if n := testing.AllocsPerRun(10, func() { // a single run would count the runtime's own
					a.Reset()
					for range 20 {
						add()
					}
				}); n != 0 {
					t.Errorf("%v allocations", n)
				}
			}
		})
	}
}
