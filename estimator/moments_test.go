package estimator_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// Rounding tolerance, against values worked by hand. In the second case one
// layer's signal is −1, and flooring it would give G = 3.
func TestShardsAddUp(t *testing.T) {
	for _, c := range []struct {
		values           []float64
		variance, signal float64
	}{{fourRows, fourRowsVariance, fourRowsSignal}, {[]float64{1, -1, 3, 1}, 4, 2}} {
		shard := func(j int) estimator.Moments {
			return testkit.Must(estimator.Measure(estimator.Flat(c.values, 2).Columns(j, j+1), estimator.Contract{}))
		}
		whole := testkit.Must(shard(0).Join(shard(1)))
		closeMoments(t, whole, len(c.values)/2, c.variance, c.signal, 1e-15)
		testkit.Close(t, "NoiseScale", testkit.Must(whole.NoiseScale()), c.variance/c.signal, 1e-15)
	}
	testkit.Fails(t, testkit.Err(estimator.Moments{Rows: 4}.Join(estimator.Moments{Rows: 5})), estimator.ErrInvalidArgument, "5 rows")
}

func TestNoiseScaleSpecialCases(t *testing.T) {
	scale := func(variance, signal float64) (float64, error) {
		return estimator.Moments{Rows: 2, ExampleVariance: variance, Signal: signal}.NoiseScale()
	}
	testkit.Close(t, "negative signal", testkit.Must(scale(1, -1)), math.Inf(1), 0)
	testkit.Close(t, "no noise", testkit.Must(scale(0, 1)), 0, 0)
	testkit.Fails(t, testkit.Err(scale(math.Inf(1), 1)), estimator.ErrInfiniteVariance)
	testkit.Fails(t, testkit.Err(scale(1e200, 1e-200)), estimator.ErrOutOfRange)
	testkit.Fails(t, testkit.Err(estimator.Moments{}.NoiseScale()), estimator.ErrTooFewRows)
}

// Rounding tolerance, against 256-bit arithmetic on the rows.
func TestAccuracyFromNorms(t *testing.T) {
	var worst testkit.Worst
	g := generator(t.Name())
	for _, mean := range []float64{0, 1, 10} {
		for _, c := range []estimator.Contract{{}, {RowSize: 32}, {RowSizes: []int{5, 1, 9, 2}}} {
			values, sizes := normals(g, 4*50, mean, 1), c.RowSizes
			if sizes == nil {
				sizes = []int{1, 1, 1, 1}
			}
			var total, norms float64
			sum := make([]float64, 50)
			for i, row := range slices.Collect(slices.Chunk(values, 50)) {
				size := float64(sizes[i])
				total, norms = total+size, norms+size*floats.Dot(row, row)
				floats.AddScaled(sum, size, row)
			}
			got := testkit.Must(estimator.FromNorms(4, norms/total, floats.Dot(sum, sum)/total/total, c))
			variance, signal, size := exactMoments(values, 50, c)
			worst.Compare(got.ExampleVariance, variance, "V, mean %v, %+v", mean, c)
			worst.Record(math.Abs(got.Signal-signal)/size, "G, mean %v, %+v", mean, c)
		}
	}
	worst.Require(t, "FromNorms", 2e-13)
}

func TestFromNormsNamesTheCause(t *testing.T) {
	var plain estimator.Contract
	testkit.Fails(t, testkit.Err(estimator.FromNorms(1, 2, 1, plain)), estimator.ErrTooFewRows)
	testkit.Fails(t, testkit.Err(estimator.FromNorms(4, 1, 2, plain)), estimator.ErrInvalidArgument, "swapped")
	testkit.Fails(t, testkit.Err(estimator.FromNorms(4, math.Inf(1), 2, plain)), estimator.ErrNonFinite, "+Inf")
	testkit.Fails(t, testkit.Err(estimator.FromNorms(4, 2, 1, estimator.Contract{Precondition: []float64{1}})), estimator.ErrInvalidArgument, "Precondition")
}
