package estimator_test

import (
	"context"
	"fmt"
	"math/big"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

// Rounding tolerance against NumPy. The printed claim, that the points lie on
// 0.64/b, is statistical: four standard errors of a variance from 20,000 draws are 4%.
func TestChapterNumbers(t *testing.T) {
	streams := seeds.NewSequence(seeds.Derive("c13-batch-scaling")).Spawn(4)
	for i, c := range []struct {
		size       int
		line, full float64
	}{{1, 0.64, 0.6472673667034314}, {4, 0.16, 0.15952941960998177}, {16, 0.04, 0.04019410849645711}, {64, 0.01, 0.010050895814278604}} {
		name := fmt.Sprint("variance at b = ", c.size)
		got := testkit.Must(estimator.SimulateBatches(t.Context(), estimator.Gaussian{SD: 0.8}, c.size, 20_000, streams[i].Generator()))
		testkit.Close(t, name, got, c.full, 1e-12)
		testkit.Close(t, name, got, c.line, 0.04)
		testkit.Close(t, name+" by law", testkit.Must(estimator.Batch{Size: c.size}.Variance(0.64)), c.line, 1e-15)
	}
}

// Rounding tolerance, against every subset of a population, and against exact
// sums over a covariance matrix.
func TestAccuracyBatchVariance(t *testing.T) {
	var worst testkit.Worst
	population := []float64{1, 2, 4, 8, -5} // mean 2, variance 18
	for size := 1; size <= len(population); size++ {
		subsets := combin.Combinations(len(population), size)
		var want float64
		for _, subset := range subsets {
			var deviation float64
			for _, i := range subset {
				deviation += population[i] - 2
			}
			want += deviation * deviation / float64(size*size*len(subsets))
		}
		worst.Compare(testkit.Must(estimator.Batch{Size: size, Population: 5}.Variance(18)), want, "%d of 5", size)
	}
	for _, size := range []int64{1, 2, 33, 1000} {
		for _, rho := range []float64{-0.001, -0.001001, 0, 1e-9, 0.3, 1} {
			sum := new(big.Rat).SetFloat64(rho)
			sum.Add(sum.Mul(sum, big.NewRat(size*size-size, 1)), big.NewRat(size, 1))
			want, _ := sum.Mul(sum, big.NewRat(18, size*size)).Float64()
			worst.Compare(testkit.Must(estimator.Batch{Size: int(size), Correlation: rho}.Variance(18)), want, "b = %d, ρ = %v", size, rho)
		}
	}
	worst.Require(t, "Batch.Variance", 1e-15)
}

// Rounding tolerance, against gonum's two passes over the same draws.
func TestAccuracySimulateBatches(t *testing.T) {
	var worst testkit.Worst
	for _, law := range []estimator.Law{estimator.Gaussian{SD: 0.8}, estimator.Gaussian{Mean: 10, SD: 1}, estimator.Pareto{Shape: 2.5, Scale: 1}} {
		for _, size := range []int{1, 7, 3000} {
			g, means, batch := generator(t.Name()), make([]float64, 100), make([]float64, size)
			for i := range means {
				succeed(t, law.Fill(batch, g))
				means[i] = floats.SumCompensated(batch) / float64(size)
			}
			got := testkit.Must(estimator.SimulateBatches(t.Context(), law, size, len(means), generator(t.Name())))
			worst.Compare(got, stat.Variance(means, nil), "%+v, b = %d", law, size)
		}
	}
	worst.Require(t, "SimulateBatches", 1e-13)
}

func TestBatchLawsRefuse(t *testing.T) {
	for mention, b := range map[string]estimator.Batch{
		"Size is 0":           {},
		"Population is 3":     {Size: 4, Population: 3},
		"Correlation is -0.5": {Size: 4, Correlation: -0.5},
		"at most one":         {Size: 4, Population: 9, Correlation: 0.1},
	} {
		testkit.Fails(t, testkit.Err(b.Variance(1)), estimator.ErrInvalidArgument, mention)
	}

	g := generator(t.Name())
	before := *g
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	normal := estimator.Gaussian{SD: 1}
	testkit.Fails(t, testkit.Err(estimator.SimulateBatches(t.Context(), estimator.Pareto{Shape: 1.5, Scale: 1}, 4, 9, g)), estimator.ErrInfiniteVariance)
	testkit.Fails(t, testkit.Err(estimator.SimulateBatches(t.Context(), (*estimator.Pareto)(nil), 4, 9, g)), estimator.ErrInvalidArgument, "law is nil")
	testkit.Fails(t, testkit.Err(estimator.SimulateBatches(t.Context(), normal, 4, 9, nil)), estimator.ErrInvalidArgument, "generator is nil")
	testkit.Fails(t, testkit.Err(estimator.SimulateBatches(t.Context(), estimator.Gaussian{SD: 1e-150}, 4, 9, g)), estimator.ErrOutOfRange)
	testkit.Fails(t, testkit.Err(estimator.SimulateBatches(cancelled, normal, 4, 9, g)), context.Canceled)
	if *g != before {
		t.Error("a failed experiment moved the generator")
	}
}
