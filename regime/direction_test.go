package regime_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// A whole population of gradients, and the Hessian of their quadratic loss.
var (
	population = [][]float64{{1, 2}, {3, 0}, {2, 4}, {6, 2}}
	bowl       = mat.NewSymDense(2, []float64{3, -1, -1, 2})
)

// Claim: rounding. On a quadratic, a step of the predicted size leaves the loss
// unchanged on average over every possible batch of two.
func TestAccuracyPredictThreshold(t *testing.T) {
	gradient := []float64{3, 2}
	var worst testkit.Worst
	for _, p := range [][]float64{{1, 1}, {0.25, 7}, {0, 2}} {
		var slope, curvature float64
		for _, first := range population {
			for _, second := range population {
				move := []float64{p[0] * (first[0] + second[0]) / 2, p[1] * (first[1] + second[1]) / 2}
				slope += floats.Dot(gradient, move)
				curvature += mat.Inner(mat.NewVecDense(2, move), bowl, mat.NewVecDense(2, move))
			}
		}
		for _, scale := range []float64{1e-100, 1, 1e100} {
			for _, factor := range []float64{1, -0.25, 1024} {
				rows := slices.Concat(population...)
				floats.Scale(scale*factor, rows)
				contract := estimator.Contract{Population: 4, Factor: factor, Precondition: p}
				got := testkit.Must(regime.PredictThreshold(t.Context(), denseHessian(bowl), estimator.Flat(rows, 2), contract, 2))
				worst.Compare(got.Threshold, 2*slope/curvature, "P = %v, scale %g, factor %g", p, scale, factor)
			}
		}
	}
	worst.Require(t, "PredictThreshold on a quadratic, scales 1e-100 to 1e100, with factors and preconditioners", 1e-14)
}

// Claim: rounding. Averaged over every way to draw a row of one example and a
// row of two, each term is its population value: 13, 23 and 3·3.5 + 2·0.5 + 2·2 = 15.5.
func TestPredictThresholdIsUnbiased(t *testing.T) {
	for _, size := range []int{0, 4} {
		var sums [3]float64
		var draws float64
		for code := range 64 {
			i, j, k := code%4, code/4%4, code/16
			if size > 0 && (i == j || j == k || i == k) {
				continue
			}
			pair := []float64{(population[j][0] + population[k][0]) / 2, (population[j][1] + population[k][1]) / 2}
			contract := estimator.Contract{RowSizes: []int{1, 2}, Population: size}
			got := testkit.Must(regime.PredictThreshold(t.Context(), denseHessian(bowl), estimator.Rows([][]float64{population[i], pair}), contract, 1))
			floats.Add(sums[:], []float64{got.Signal, got.GradientCurvature, got.NoiseCurvature})
			draws++
		}
		for i, want := range []float64{13, 23, 15.5} {
			testkit.Close(t, "the mean of a term", sums[i]/draws, want, 1e-14)
		}
	}
}

func TestPredictThresholdSpecialCases(t *testing.T) {
	predict := func(h regime.Hessian, rows [][]float64, c estimator.Contract) regime.Prediction {
		return testkit.Must(regime.PredictThreshold(t.Context(), h, estimator.Rows(rows), c, 1))
	}
	whole := estimator.Contract{Population: 4}
	testkit.JSON(t, predict(regime.Products(func(dst, _ []float64) { clear(dst) }, 2), population, whole),
		`{"threshold":null,"reliable":true,"signal":13,"gradient_curvature":0,"noise_curvature":0,"disagreement":0}`)
	if got := predict(denseHessian(bowl), [][]float64{{1, 0}, {-1, 0}}, estimator.Contract{}); got.Threshold != 0 || got.Reliable {
		t.Errorf("rows with no signal give %+v", got)
	}
	smooth := func(grad, x []float64) { grad[0], grad[1] = 3*x[0]-x[1], 2*x[1]-x[0] }
	testkit.Close(t, "the threshold by differences", predict(regime.Differences(smooth, []float64{1, 1}, 1e-5), population, whole).Threshold, 26/38.5, 1e-9)
	kinked := func(grad, x []float64) { grad[0] = math.Copysign(1, x[0]) }
	if got := predict(regime.Differences(kinked, []float64{0, 0}, 1e-5), population, whole); got.Reliable {
		t.Errorf("differences across a kink give %+v", got)
	}
}

func TestPredictThresholdRefuses(t *testing.T) {
	h, s, plain := denseHessian(bowl), estimator.Rows(population), estimator.Contract{}
	for mention, err := range map[string]error{
		"ctx is nil":      testkit.Err(regime.PredictThreshold(noContext, h, s, plain, 1)),
		"zero value":      testkit.Err(regime.PredictThreshold(t.Context(), regime.Hessian{}, s, plain, 1)),
		"1 columns":       testkit.Err(regime.PredictThreshold(t.Context(), h, s.Columns(0, 1), plain, 1)),
		"batch is 0":      testkit.Err(regime.PredictThreshold(t.Context(), h, s, plain, 0)),
		"Precondition[1]": testkit.Err(regime.PredictThreshold(t.Context(), h, s, estimator.Contract{Precondition: []float64{1, -1}}, 1)),
	} {
		testkit.Fails(t, err, estimator.ErrInvalidArgument, mention)
	}
	testkit.Fails(t, testkit.Err(regime.PredictThreshold(t.Context(), h, estimator.Sample{}, plain, 1)), estimator.ErrTooFewRows)
	if _, err := regime.PredictThreshold(cancelled(), h, s, plain, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gives %v", err)
	}
	for x := range testkit.HardFloats(4) {
		h := regime.Products(func(dst, v []float64) { dst[0] = x[0] * v[0] }, 1)
		got, err := regime.PredictThreshold(t.Context(), h, estimator.Flat([]float64{x[1], 1}, 1), estimator.Contract{Factor: x[2], Precondition: x[3:]}, 1)
		testkit.Sound(t, got, err, x)
	}
}

// Claim: rounding, against a sum over the rows, on both sides of the limits of a
// narrow sample. Rows too small for their squares take a product each all the same.
func TestPredictThresholdOnNarrowRows(t *testing.T) {
	for _, c := range []struct {
		name                 string
		rows, cols, products int
		unit                 float64
	}{
		{"16 rows a column", 48, 3, 3, 1},
		{"one row fewer", 47, 3, 47, 1},
		{"64 columns", 1040, 64, 64, 1},
		{"65 columns", 1040, 65, 1040, 1},
		{"tiny rows", 48, 3, 48, 1e-130},
		{"large rows", 48, 3, 3, 1e48},
		{"huge rows", 48, 3, 48, 1e50},
		{"rows whose sums overflow", 48, 3, 48, 1e70},
	} {
		t.Run(c.name, func(t *testing.T) {
			values, sizes := make([]float64, c.rows*c.cols), make([]int, c.rows)
			seeds.New(seeds.Derive(t.Name())).FillNormal(values, c.unit, c.unit)
			for i := range sizes {
				sizes[i] = 1 + i%3
			}
			var products int
			product := func(dst, v []float64) { // H is diag(0, 1, 2, …) plus ones
				products++
				for j, x := range v {
					dst[j] = float64(j)*x + floats.Sum(v)
				}
			}
			s, contract := estimator.Flat(values, c.cols), estimator.Contract{RowSizes: sizes}
			got := testkit.Must(regime.PredictThreshold(t.Context(), regime.Products(product, c.cols), s, contract, 1))
			if products != c.products+1 {
				t.Errorf("%d products, want %d and one for the mean", products, c.products)
			}
			var want float64
			mean, image := testkit.Must(estimator.Mean(nil, s, contract)), make([]float64, c.cols)
			for i, e := range slices.Collect(slices.Chunk(values, c.cols)) {
				floats.Sub(e, mean)
				product(image, e)
				want += float64(sizes[i]) * floats.Dot(e, image) / float64(c.rows-1)
			}
			testkit.Close(t, "NoiseCurvature", got.NoiseCurvature, want, 1e-14)
		})
	}
}

func TestSortedRowsMakeAPredictionUnreliable(t *testing.T) {
	values := make([]float64, 100)
	seeds.New(seeds.Derive(t.Name())).FillNormal(values, 10, 1)
	for want, values := range map[bool][]float64{true: values, false: slices.Sorted(slices.Values(values))} {
		h := regime.Products(func(dst, v []float64) { copy(dst, v) }, 1)
		if got := testkit.Must(regime.PredictThreshold(t.Context(), h, estimator.Flat(values, 1), estimator.Contract{}, 1)); got.Reliable != want {
			t.Errorf("got %+v, want Reliable to be %v", got, want)
		}
	}
}

func BenchmarkPredictThresholdOnNarrowRows(b *testing.B) {
	values := make([]float64, 4_000_000)
	seeds.New(0).FillNormal(values, 0.1, 1)
	single := make([]float32, len(values))
	for i, x := range values {
		single[i] = float32(x)
	}
	identity := regime.Products(func(dst, v []float64) { copy(dst, v) }, 4)
	for b.Loop() {
		testkit.Must(regime.PredictThreshold(b.Context(), identity, estimator.Flat(single, 4), estimator.Contract{}, 1))
	}
}
