package estimator_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/summary"
)

// These tests hold V against the updates of a real Adam. The rule is an
// approximation, so their tolerance is a little under its calibration's 30%.
const adamTolerance = 0.25

// A realAdam keeps second moments as PyTorch does, at weights that stand still.
type realAdam struct {
	estimator.Adam
	squares []float64
	add     func(sum []float64) // adds one fresh example's gradient
}

func newRealAdam(a estimator.Adam, dim int, add func(sum []float64)) *realAdam {
	a.SecondMoments, a.Epsilon, a.Batch = make([]float64, dim), 1e-8, 32
	return &realAdam{a, make([]float64, dim), add}
}

func (a *realAdam) gradient(dst []float64, size int) []float64 {
	clear(dst)
	for range size {
		a.add(dst)
	}
	floats.Scale(1/float64(size), dst)
	return dst
}

// step admits a batch's gradient, and returns the update without momentum.
func (a *realAdam) step() []float64 {
	g := a.gradient(make([]float64, len(a.squares)), a.Batch)
	if a.Clip > 0 {
		floats.Scale(min(1, a.Clip/floats.Norm(g, 2)), g)
	}
	a.Steps++
	correction := 1 - math.Pow(a.Beta2, float64(a.Steps))
	for j, x := range g {
		a.squares[j] = a.Beta2*a.squares[j] + (1-a.Beta2)*x*x
		if !a.AMSGrad || a.squares[j] > a.SecondMoments[j] {
			a.SecondMoments[j] = a.squares[j]
		}
		if x != 0 {
			g[j] = x / (math.Sqrt(a.SecondMoments[j]/correction) + a.Epsilon)
		}
	}
	return g
}

func (a *realAdam) train(steps int) {
	for range steps {
		a.step()
	}
}

// variance returns that of the next update, times the batch size.
func (a *realAdam) variance() float64 {
	const updates = 400
	sum, squares := make([]float64, len(a.squares)), 0.0
	for range updates {
		branch := *a
		branch.squares, branch.SecondMoments = slices.Clone(a.squares), slices.Clone(a.SecondMoments)
		update := branch.step()
		floats.Add(sum, update)
		squares += floats.Dot(update, update)
	}
	return (squares - floats.Dot(sum, sum)/updates) / (updates - 1) * float64(a.Batch)
}

// rows returns micro-batches of the given sizes, repeated.
func (a *realAdam) rows(repeats int, sizes ...int) (estimator.Sample, estimator.Contract) {
	var rows [][]float64
	sizes = slices.Repeat(sizes, repeats)
	for _, size := range sizes {
		rows = append(rows, a.gradient(make([]float64, len(a.squares)), size))
	}
	return estimator.Rows(rows), estimator.Contract{RowSizes: sizes}
}

func (a *realAdam) estimate(s estimator.Sample, c estimator.Contract) float64 {
	c.Precondition = testkit.Must(a.Precondition(nil, s, c))
	return testkit.Must(estimator.Measure(s, c)).ExampleVariance
}

// leastSquares has 20 features, the first in units of 10⁴, at its minimum.
func leastSquares(label string, noise *float64) func(sum []float64) {
	g := generator(label)
	return func(sum []float64) {
		x := normals(g, 21, 0, 1)
		x[0] *= 1e4
		floats.AddScaled(sum, *noise*x[20], x[:20])
	}
}

// zipf gives each example a gradient in the column of its one token.
func zipf(label string, tokens uint64) func(sum []float64) {
	random := rand.New(generator(label))
	token := rand.NewZipf(random, 1.05, 1, tokens-1)
	return func(sum []float64) { sum[token.Uint64()] += random.NormFloat64() }
}

func TestAdamWithMixedUnits(t *testing.T) {
	p := precondition(lateAdam(1, 1e8, 1), []float64{1e4, 1, -1e4, -1}, estimator.Contract{})
	closeColumns(t, p, []float64{1e-4, 1}, 1e-14)

	a := newRealAdam(estimator.Adam{Beta2: 0.999}, 20, leastSquares(t.Name(), new(1.0)))
	a.train(300)
	testkit.Close(t, "V", a.estimate(a.rows(256, 8)), a.variance(), adamTolerance)
}

func TestAdamWithRareFeatures(t *testing.T) {
	for _, beta2 := range []float64{0.95, 0.999} {
		a := newRealAdam(estimator.Adam{Beta2: beta2}, 5000, zipf(t.Name(), 5000))
		a.train(1000)
		want := a.variance()
		testkit.Close(t, "V from rows of a batch", a.estimate(a.rows(256, 32)), want, adamTolerance)
		testkit.Close(t, "V from unequal rows", a.estimate(a.rows(64, 16, 0, 32, 64)), want, adamTolerance)
		if beta2 == 0.95 {
			sample, contract := a.rows(16, 1024)
			testkit.Fails(t, testkit.Err(a.Precondition(nil, sample, contract)), estimator.ErrInvalidArgument, "too large to show the rare features")
		}
	}
}

// A token seen once in 128 examples is not in every batch of 512.
func TestAdamWithFewerExamplesThanABatch(t *testing.T) {
	a := newRealAdam(estimator.Adam{Beta2: 0.95}, 2000, zipf(t.Name(), 2000))
	a.Batch = 512
	a.train(60)
	var mean float64
	for range 20 {
		mean += a.estimate(a.rows(128, 1)) / 20
	}
	testkit.Close(t, "V", mean, a.variance(), adamTolerance)
}

func TestAdamWithClipping(t *testing.T) {
	const dim = 128 // so that a batch's norm is 2
	g := generator(t.Name())
	a := newRealAdam(estimator.Adam{Beta2: 0.95, Clip: 2.0 / 20}, dim, func(sum []float64) { floats.Add(sum, normals(g, dim, 0, 1)) })
	a.train(100)
	sample, contract := a.rows(256, 1)
	testkit.Close(t, "V", a.estimate(sample, contract), a.variance(), adamTolerance)

	a.Clip = 0
	testkit.Fails(t, testkit.Err(a.Precondition(nil, sample, contract)), estimator.ErrInvalidArgument, "clipping in Adam.Clip and any loss scale")
}

// The gradients halve, and the maximum remembers that they were larger.
func TestAdamWithAMSGrad(t *testing.T) {
	noise := new(2.0)
	a := newRealAdam(estimator.Adam{Beta2: 0.95, AMSGrad: true}, 20, leastSquares(t.Name(), noise))
	a.train(100)
	*noise = 1
	a.train(200)
	want := a.variance()
	testkit.Close(t, "V", a.estimate(a.rows(256, 8)), want, adamTolerance)
	if plain := 20.0 * 32; want > plain/4 {
		t.Errorf("the real variance is %v, and so the maximum was not in force", want)
	}
}

// Statistical, to four standard errors. P is made from the rows that it is
// applied to. It must not favour those whose mean happens to be small, or a pool
// of many steps would lose its signal.
func TestAdamDoesNotBiasTheSignal(t *testing.T) {
	const dim, trials, batch = 20_000, 25, 32
	g := generator(t.Name())
	a := estimator.Adam{SecondMoments: slices.Repeat([]float64{1.0 / batch}, dim), Beta2: 0.95, Steps: 1000, Batch: batch}
	for _, size := range []int{1, 8, 32} {
		signals := make([]float64, trials) // in units of the noise in ‖ḡ‖²
		for i := range signals {
			values, c := normals(g, 8*dim, 0, 1/math.Sqrt(float64(size))), estimator.Contract{RowSize: size}
			c.Precondition = precondition(a, values, c)
			m := measure(values, dim, c)
			signals[i] = m.Signal / m.ExampleVariance * 8 * float64(size)
		}
		if mean, standardError := summary.MeanAndError(signals); math.Abs(mean) > 4*standardError {
			t.Errorf("rows of %d: the signal is %v ± %v, want 0", size, mean, standardError)
		}
	}
}
