package estimator_test

import (
	"math/big"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/reference"
	"github.com/gradregime/gradregime/seeds"
)

// fourRows has, by hand, V = 22/3, G = 67/6 and B = 44/67.
var fourRows = []float64{1, 2, 3, 0, 2, 4, 6, 2}

const (
	fourRowsVariance = 22.0 / 3
	fourRowsSignal   = 67.0 / 6
	diabetesColumns  = reference.LeastSquaresColumns
)

// diabetes returns the first rows of the least-squares gradients.
func diabetes(rows int) []float64 {
	return convert[float64](reference.LeastSquares()[:rows*diabetesColumns])
}

func convert[To, From float32 | float64](values []From) []To {
	converted := make([]To, len(values))
	for i, x := range values {
		converted[i] = To(x)
	}
	return converted
}

func times(factor float64, values []float64) []float64 {
	scaled := slices.Clone(values)
	for i := range scaled {
		scaled[i] *= factor
	}
	return scaled
}

func generator(label string) *seeds.Generator { return seeds.New(seeds.Derive(label)) }

func normals(g *seeds.Generator, n int, mean, sd float64) []float64 {
	values := make([]float64, n)
	g.FillNormal(values, mean, sd)
	return values
}

func measure(values []float64, dim int, c estimator.Contract) estimator.Moments {
	return testkit.Must(estimator.Measure(estimator.Flat(values, dim), c))
}

func estimate(values []float64, dim int, c estimator.Contract) estimator.Noise {
	return testkit.Must(estimator.Estimate(estimator.Flat(values, dim), c))
}

func closeMoments(t testkit.T, got estimator.Moments, rows int, variance, signal, tolerance float64) {
	t.Helper()
	if got.Rows != rows {
		t.Errorf("Rows = %d, want %d", got.Rows, rows)
	}
	testkit.Close(t, "ExampleVariance", got.ExampleVariance, variance, tolerance)
	testkit.Close(t, "Signal", got.Signal, signal, tolerance)
}

func closeInterval(t testkit.T, got, want estimator.Interval, tolerance float64) {
	t.Helper()
	testkit.Close(t, "Estimate", got.Estimate, want.Estimate, tolerance)
	testkit.Close(t, "Low", got.Low, want.Low, tolerance)
	testkit.Close(t, "High", got.High, want.High, tolerance)
}

// exactMoments takes raw power sums in 256-bit arithmetic, a route that shares
// nothing with the shifted sums under test. It also returns ‖ḡ‖² + V/m, the
// size of the terms whose difference is G.
func exactMoments(values []float64, dim int, c estimator.Contract) (variance, signal, signalSize float64) {
	number := func(x float64) *big.Float { return new(big.Float).SetPrec(256).SetFloat64(x) }
	rows := len(values) / dim
	size := func(i int) *big.Float {
		if c.RowSizes != nil {
			return number(float64(c.RowSizes[i]))
		}
		return number(float64(max(c.RowSize, 1)))
	}
	examples, squares, meanSquare := number(0), number(0), number(0)
	sums := make([]*big.Float, dim)
	for j := range sums {
		sums[j] = number(0)
	}
	x, weighted, p := number(0), number(0), number(0)
	for i := range rows {
		r := size(i)
		examples.Add(examples, r)
		for j := range dim {
			if x.SetFloat64(values[i*dim+j]); c.Precondition != nil {
				x.Mul(x, p.SetFloat64(c.Precondition[j]))
			}
			sums[j].Add(sums[j], weighted.Mul(r, x))
			squares.Add(squares, weighted.Mul(weighted, x))
		}
	}
	for _, sum := range sums {
		mean := sum.Quo(sum, examples)
		meanSquare.Add(meanSquare, mean.Mul(mean, mean))
	}
	v := squares.Sub(squares, number(0).Mul(examples, meanSquare))
	v.Quo(v, number(float64(rows-1)))
	noise := number(0).Quo(v, examples)
	variance, _ = v.Float64()
	signal, _ = number(0).Sub(meanSquare, noise).Float64()
	signalSize, _ = noise.Add(meanSquare, noise).Float64()
	return variance, signal, signalSize
}

// checkValues are those of intervals.py in package reference, which keeps every
// row and takes plain sums in NumPy.
var checkValues = reference.Cases[struct{ Monitor, Probe checkValue }]("intervals.json")[0]

type checkValue struct {
	Estimate, Low, High float64
	Steps, Examples     int
}

func (c checkValue) interval() estimator.Interval {
	return estimator.Interval{Estimate: c.Estimate, Low: c.Low, High: c.High}
}
