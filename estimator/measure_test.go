package estimator_test

import (
	"fmt"
	"math"
	"math/big"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/reference"
)

// Rounding tolerance, against values worked by hand.
func TestMeasureUnderEachContract(t *testing.T) {
	for _, c := range []struct {
		name             string
		values           []float64
		dim              int
		contract         estimator.Contract
		variance, signal float64
		mean             []float64
	}{
		{"plain", fourRows, 2, estimator.Contract{}, fourRowsVariance, fourRowsSignal, []float64{3, 2}},
		{"factor", times(0.25, fourRows), 2, estimator.Contract{Factor: 0.25}, fourRowsVariance, fourRowsSignal, []float64{3, 2}},
		{"negative factor", times(-2, fourRows), 2, estimator.Contract{Factor: -2}, fourRowsVariance, fourRowsSignal, []float64{3, 2}},
		{"micro-batches", fourRows, 2, estimator.Contract{RowSize: 3}, 22, fourRowsSignal, []float64{3, 2}},
		{"unequal micro-batches", []float64{4, 2}, 1, estimator.Contract{RowSizes: []int{1, 3}}, 3, 5.5, []float64{2.5}},
		{"whole population", fourRows, 2, estimator.Contract{Population: 4}, 5.5, 13, []float64{3, 2}},
		{"half the population", fourRows, 2, estimator.Contract{Population: 8}, 77.0 / 12, 145.0 / 12, []float64{3, 2}},
		{"preconditioned", fourRows, 2, estimator.Contract{Precondition: []float64{3, 0.5}}, 128.0 / 3, 214.0 / 3, []float64{9, 1}},
		{"one layer of pure noise", []float64{1, -1, 3, 1}, 2, estimator.Contract{}, 4, 2, []float64{2, 0}},
	} {
		t.Run(c.name, func(t *testing.T) {
			before := slices.Clone(c.values)
			closeMoments(t, measure(c.values, c.dim, c.contract), len(c.values)/c.dim, c.variance, c.signal, 1e-15)
			if mean := testkit.Must(estimator.Mean(nil, estimator.Flat(c.values, c.dim), c.contract)); !slices.Equal(mean, c.mean) {
				t.Errorf("Mean = %v, want %v", mean, c.mean)
			}
			if !slices.Equal(c.values, before) {
				t.Error("the rows were modified")
			}
		})
	}
}

// Rounding tolerance: averaged over every ordered draw from a population of
// five, the estimates equal that population's own moments.
func TestMeasureIsUnbiasedWithoutReplacement(t *testing.T) {
	population := []float64{1, 2, 4, 8, -5} // mean 2, variance 18
	var variance, signal, draws float64
	for a := range population {
		for b := range population {
			for c := range population {
				if a != b && b != c && a != c {
					m := measure([]float64{population[a], (population[b] + population[c]) / 2}, 1,
						estimator.Contract{RowSizes: []int{1, 2}, Population: 5})
					variance, signal, draws = variance+m.ExampleVariance, signal+m.Signal, draws+1
				}
			}
		}
	}
	testkit.Close(t, "mean of V", variance/draws, 18, 1e-14)
	testkit.Close(t, "mean of G", signal/draws, 4, 1e-14)
}

// Rounding tolerance, against NumPy.
func TestMeasureRealGradients(t *testing.T) {
	all := estimator.Flat(reference.LeastSquares(), diabetesColumns)
	closeMoments(t, testkit.Must(estimator.Measure(all, estimator.Contract{Population: 442})), 442, 8.17392904595394, 0.6877252264036628, 1e-13)
	closeMoments(t, measure(diabetes(64), diabetesColumns, estimator.Contract{}), 64, 7.8150544688524155, 0.332037724737058, 1e-13)
}

// Identical bits.
func TestMeasureSurvivesCancellationInFloat32(t *testing.T) {
	m := testkit.Must(estimator.Measure(estimator.Flat([]float32{9999, 10000, 10001}, 1), estimator.Contract{}))
	if m.ExampleVariance != 1 {
		t.Errorf("ExampleVariance = %v, want 1", m.ExampleVariance)
	}
}

// Rounding tolerance, against 256-bit arithmetic. The shapes reach every path:
// short rows, several tiles, folded narrow rows, and bands that are merged.
func TestAccuracyMeasure(t *testing.T) {
	var variances, signals testkit.Worst
	g := generator(t.Name())
	for _, shape := range [][2]int{{2, 3}, {7, 33}, {7, 8300}, {9001, 1}, {3001, 5}, {300, 70}, {1030, 1030}, {530_000, 1}} {
		rows, dim := shape[0], shape[1]
		kinds := []string{"centred", "offset 1e8", "float32 offset 1e4", "first row 1e6 out", "unequal and preconditioned"}
		if rows*dim > 1e5 {
			kinds = kinds[3:] // the reference is slow
		}
		for _, kind := range kinds {
			values, c := normals(g, rows*dim, 1e8, 1), estimator.Contract{}
			sample := estimator.Flat(values, dim)
			switch kind {
			case "centred":
				g.FillNormal(values, 0, 1)
			case "float32 offset 1e4":
				single := convert[float32](normals(g, rows*dim, 1e4, 1))
				values, sample = convert[float64](single), estimator.Flat(single, dim)
			case "first row 1e6 out":
				g.FillNormal(values[:dim], 1e8+1e6, 1)
			case "unequal and preconditioned":
				c.Precondition = normals(g, dim, 0, 10)
				for range rows {
					c.RowSizes = append(c.RowSizes, 1+int(1000*g.Float64()))
				}
			}
			got := testkit.Must(estimator.Measure(sample, c))
			variance, signal, size := exactMoments(values, dim, c)
			variances.Compare(got.ExampleVariance, variance, "%d × %d, %s", rows, dim, kind)
			signals.Record(math.Abs(got.Signal-signal)/size, "%d × %d, %s", rows, dim, kind)
		}
	}
	variances.Require(t, "Measure, V", 2e-14)
	signals.Require(t, "Measure, G relative to ‖ḡ‖² + V/m", 1e-13)
}

// Rounding tolerance: every way of viewing the same numbers gives the same moments.
func TestSamplesAgree(t *testing.T) {
	type weight float32
	const rows, dim = 4099, 19
	values := convert[float64](convert[float32](normals(generator(t.Name()), rows*dim, 3, 1)))
	var named []weight
	for _, x := range values {
		named = append(named, weight(x))
	}
	dense := mat.NewDense(rows, dim, values)
	padded := mat.NewDense(rows, dim+5, nil)
	padded.Slice(0, rows, 2, 2+dim).(*mat.Dense).Copy(dense)
	flat, separate := estimator.Flat(values, dim), estimator.Rows(slices.Collect(slices.Chunk(named, dim)))
	transposed := estimator.Matrix(mat.DenseCopyOf(dense.T()).T())

	c := estimator.Contract{Precondition: normals(generator("precondition"), dim, 0, 1)}
	variance, signal, _ := exactMoments(values, dim, c)
	want := testkit.Must(estimator.Estimate(flat, c))
	for name, s := range map[string]estimator.Sample{
		"named float32":      estimator.Flat(named, dim),
		"separate rows":      separate,
		"dense":              estimator.Matrix(dense),
		"strided":            estimator.Matrix(padded.Slice(0, rows, 2, 2+dim)),
		"transposed":         transposed,
		"columns":            estimator.Matrix(padded).Columns(1, dim+4).Columns(1, dim+1),
		"mixed join":         estimator.Join(flat.Columns(0, 4), separate.Columns(4, 9), transposed.Columns(9, dim)),
		"columns of a join":  estimator.Join(separate, estimator.Join(flat, flat)).Columns(dim, 2*dim),
		"across two of them": estimator.Join(flat.Columns(3, 5), flat.Columns(0, 7), separate.Columns(7, dim), flat).Columns(2, dim+2),
	} {
		t.Run(name, func(t *testing.T) {
			if r, d := s.Dims(); r != rows || d != dim {
				t.Fatalf("Dims = %d, %d", r, d)
			}
			closeMoments(t, testkit.Must(estimator.Measure(s, c)), rows, variance, signal, 1e-13)
			closeInterval(t, testkit.Must(estimator.Estimate(s, c)).NoiseScale, want.NoiseScale, 1e-12)
		})
	}
}

// Identical bits.
func TestResultsIgnoreWorkersAndAlignment(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	values := convert[float32](normals(generator(t.Name()), 1<<20+77, 0.1, 1))
	for _, dim := range []int{3, 1000, 1500, 40_000} {
		data := values[:len(values)/dim*dim]
		var want string
		for i, workers := range []int{1, 2, 3, 8} {
			runtime.GOMAXPROCS(workers)
			s := estimator.Flat(append(make([]float32, i, i+len(data)), data...)[i:], dim)
			got := fmt.Sprint(testkit.Must(estimator.Measure(s, estimator.Contract{})),
				testkit.Must(estimator.Estimate(s, estimator.Contract{})), testkit.Must(estimator.Mean(nil, s, estimator.Contract{})))
			if i == 0 {
				want = got
			} else if got != want {
				t.Errorf("%d columns on %d workers: %.200s, want %.200s", dim, workers, got, want)
			}
		}
	}
}

// drawRows draws a sample whose signal is well away from zero.
func drawRows(t *rapid.T, minRows int) (values []float64, rows, dim int) {
	rows, dim = rapid.IntRange(minRows, 80).Draw(t, "rows"), rapid.IntRange(1, 70).Draw(t, "dim")
	return normals(generator(rapid.String().Draw(t, "label")), rows*dim, 8, 1), rows, dim
}

// Rounding tolerance.
func TestRowOrderIsIrrelevant(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		values, rows, dim := drawRows(t, 2)
		shuffled := estimator.Rows(rapid.Permutation(slices.Collect(slices.Chunk(values, dim))).Draw(t, "order"))
		want, got := estimate(values, dim, estimator.Contract{}), testkit.Must(estimator.Estimate(shuffled, estimator.Contract{}))
		closeMoments(t, got.Moments, rows, want.Moments.ExampleVariance, want.Moments.Signal, 1e-13)
		closeInterval(t, got.NoiseScale, want.NoiseScale, 1e-11)
	})
}

func TestMeasureNamesTheCause(t *testing.T) {
	type contract = estimator.Contract
	four := estimator.Flat(fourRows, 2)
	shrunk := [][]float64{{1, 2}, {3, 4}}
	stale := estimator.Rows(shrunk)
	shrunk[1] = shrunk[1][:1]
	for _, c := range []struct {
		sample   estimator.Sample
		contract contract
		kind     error
		mention  string
	}{
		{estimator.Sample{}, contract{}, estimator.ErrTooFewRows, "0 given"},
		{estimator.Flat([]float32{}, 3), contract{}, estimator.ErrTooFewRows, "0 given"},
		{estimator.Rows([][]float64{}), contract{}, estimator.ErrTooFewRows, "0 given"},
		{estimator.Matrix(&mat.Dense{}), contract{}, estimator.ErrTooFewRows, "0 given"},
		{estimator.Join(), contract{}, estimator.ErrTooFewRows, "0 given"},
		{estimator.Flat(fourRows, 8), contract{}, estimator.ErrTooFewRows, "1 given"},
		{estimator.Flat(fourRows, 0), contract{}, estimator.ErrInvalidArgument, "dim is 0"},
		{estimator.Flat(fourRows, 3), contract{}, estimator.ErrInvalidArgument, "8 values"},
		{estimator.Rows([][]float64{{1, 2}, {3, 4}, {5}}), contract{}, estimator.ErrInvalidArgument, "row 2 has 1"},
		{estimator.Rows([][]float64{{}, {}}), contract{}, estimator.ErrInvalidArgument, "no columns"},
		{stale, contract{}, estimator.ErrInvalidArgument, "row 1 has 1"},
		{estimator.Matrix(nil), contract{}, estimator.ErrInvalidArgument, "matrix is nil"},
		{estimator.Matrix((*mat.Dense)(nil)), contract{}, estimator.ErrInvalidArgument, "matrix is nil"},
		{estimator.Join(four, estimator.Flat(fourRows, 4)), contract{}, estimator.ErrInvalidArgument, "block 1 has 2 rows"},
		{estimator.Join(four, estimator.Flat(fourRows, 3)), contract{}, estimator.ErrInvalidArgument, "block 1"},
		{four.Columns(1, 3), contract{}, estimator.ErrInvalidArgument, "[1, 3)"},
		{four.Columns(1, 1), contract{}, estimator.ErrInvalidArgument, "[1, 1)"},
		{four.Columns(-1, 1).Columns(0, 1), contract{}, estimator.ErrInvalidArgument, "[-1, 1)"},
		{four, contract{RowSize: -1}, estimator.ErrInvalidArgument, "RowSize is -1"},
		{four, contract{RowSizes: []int{1, 2}}, estimator.ErrInvalidArgument, "2 sizes for 4 rows"},
		{four, contract{RowSizes: []int{1, -1, 1, 1}}, estimator.ErrInvalidArgument, "RowSizes[1] is -1"},
		{four, contract{RowSize: 2, RowSizes: []int{1, 1, 1, 1}}, estimator.ErrInvalidArgument, "one or the other"},
		{four, contract{Population: 7, RowSize: 2}, estimator.ErrInvalidArgument, "8 examples"},
		{four, contract{Factor: math.NaN()}, estimator.ErrInvalidArgument, "Factor is NaN"},
		{four, contract{Precondition: []float64{1}}, estimator.ErrInvalidArgument, "1 values for 2 columns"},
		{four, contract{Precondition: []float64{1, math.Inf(1)}}, estimator.ErrInvalidArgument, "Precondition[1]"},
		{estimator.Flat(times(1e160, fourRows), 2), contract{}, estimator.ErrOutOfRange, "overflow"},
		{four, contract{Factor: 1e-200}, estimator.ErrOutOfRange, "overflow"},
		{estimator.Flat(times(1e-158, fourRows), 2), contract{}, estimator.ErrOutOfRange, "underflow"},
		{estimator.Flat(times(1e-200, fourRows), 2), contract{}, estimator.ErrOutOfRange, "underflow"},
		{estimator.Flat([]float64{1, 0, 1, 1e-200}, 2), contract{}, estimator.ErrOutOfRange, "underflow"},
		{estimator.Flat([]float64{1e-200, 1e-200}, 1), contract{}, estimator.ErrOutOfRange, "underflow"},
		{four, contract{Factor: 1e200}, estimator.ErrOutOfRange, "underflow"},
	} {
		testkit.Fails(t, testkit.Err(estimator.Measure(c.sample, c.contract)), c.kind, c.mention)
		testkit.Fails(t, testkit.Err(estimator.Estimate(c.sample, c.contract)), c.kind, c.mention)
	}
}

func TestNonFiniteValuesAreLocated(t *testing.T) {
	for _, shape := range [][2]int{{5, 3}, {6, 4200}, {600_000, 1}, {1100, 1100}} {
		rows, dim := shape[0], shape[1]
		values := make([]float32, rows*dim)
		for i, at := range []int{0, len(values) / 2, len(values) - 1} {
			values[at] = float32([]float64{math.Inf(1), math.NaN(), math.Inf(-1)}[i])
			s, place := estimator.Flat(values, dim), fmt.Sprintf("row %d, column %d ", at/dim, at%dim)
			testkit.Fails(t, testkit.Err(estimator.Measure(s, estimator.Contract{})), estimator.ErrNonFinite, place)
			testkit.Fails(t, testkit.Err(estimator.Estimate(s, estimator.Contract{})), estimator.ErrNonFinite, place)
			testkit.Fails(t, new(estimator.Accumulator).Add(s, estimator.Contract{}), estimator.ErrNonFinite, place)
			dst := slices.Repeat([]float64{7}, dim)
			testkit.Fails(t, testkit.Err(estimator.Mean(dst, s, estimator.Contract{})), estimator.ErrNonFinite, place)
			if slices.Min(dst) != 7 || slices.Max(dst) != 7 {
				t.Error("a failed Mean changed dst")
			}
			values[at] = 0
		}
	}
}

func TestMeanFillsDst(t *testing.T) {
	dst, one := make([]float64, 8), estimator.Flat(fourRows, 8)
	if got := testkit.Must(estimator.Mean(dst, one, estimator.Contract{})); &got[0] != &dst[0] || !slices.Equal(dst, fourRows) {
		t.Errorf("Mean of one row = %v, want that row in dst", got)
	}
	testkit.Fails(t, testkit.Err(estimator.Mean(dst[:3], one, estimator.Contract{})), estimator.ErrInvalidArgument, "dst has 3")
	testkit.Fails(t, testkit.Err(estimator.Mean(dst, one, estimator.Contract{Factor: 5e-324})), estimator.ErrOutOfRange)
}

// Rounding tolerance, against exact rationals. A mean can cancel to nothing, so
// its error is relative to the mean size of the values.
func TestAccuracyMean(t *testing.T) {
	var worst testkit.Worst
	g := generator(t.Name())
	for _, shape := range [][2]int{{3, 4200}, {300, 20}, {9001, 1}} {
		for _, offset := range []float64{0, 1e8} {
			rows, dim := shape[0], shape[1]
			values := normals(g, rows*dim, offset, 1)
			for j, got := range testkit.Must(estimator.Mean(nil, estimator.Flat(values, dim), estimator.Contract{})) {
				sum, size := new(big.Rat), 0.0
				for row := range slices.Chunk(values, dim) {
					sum.Add(sum, new(big.Rat).SetFloat64(row[j]))
					size += math.Abs(row[j]) / float64(rows)
				}
				want, _ := sum.Quo(sum, big.NewRat(int64(rows), 1)).Float64()
				worst.Record(math.Abs(got-want)/size, "%d × %d, offset %v", rows, dim, offset)
			}
		}
	}
	worst.Require(t, "Mean, relative to the size of the values", 1e-14)
}

// A brokenMatrix panics in its last columns, which the second of two workers is likeliest to read.
type brokenMatrix struct{ mat.Matrix }

func (m brokenMatrix) At(i, j int) float64 {
	if j > 5000 {
		panic(m)
	}
	return float64(i)
}

func TestAPanicOnAWorkerReachesTheCaller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	m := brokenMatrix{mat.NewDense(64, 1<<14, nil)}
	defer func() {
		if cause := recover(); cause != m {
			t.Errorf("recovered %v, want the matrix's own panic", cause)
		}
	}()
	testkit.Must(estimator.Measure(estimator.Matrix(m), estimator.Contract{}))
}
