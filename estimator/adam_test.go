package estimator_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// lateAdam has taken so many steps that v̂ is v, and c is 0.03.
func lateAdam(batch int, v ...float64) estimator.Adam {
	return estimator.Adam{SecondMoments: v, Beta2: 0.97, Steps: 1e6, Batch: batch}
}

func precondition[T float32 | float64](a estimator.Adam, values []T, c estimator.Contract) []float64 {
	return testkit.Must(a.Precondition(nil, estimator.Flat(values, len(a.SecondMoments)), c))
}

func closeColumns(t *testing.T, got, want []float64, tolerance float64) {
	t.Helper()
	for j := range want {
		testkit.Close(t, fmt.Sprintf("P[%d]", j), got[j], want[j], tolerance)
	}
}

// Rounding tolerance, against values by hand, in any unit and from any storage.
func TestAdamByHand(t *testing.T) {
	common, rare := []float64{1, 1, 1, 1, 1, 1, -1, -1}, []float64{4, 0, 0, 0, 0, 0, 0, 0}
	with := func(a estimator.Adam, change func(*estimator.Adam)) estimator.Adam {
		change(&a)
		return a
	}
	for name, c := range map[string]struct {
		adam     estimator.Adam
		rows     []float64
		contract estimator.Contract
		want     float64
	}{
		"a common feature": {lateAdam(1, 1), common, estimator.Contract{}, 1},
		"a rare feature":   {lateAdam(1, 0), rare, estimator.Contract{}, 5.0 / 3},
		"an unseen one":    {lateAdam(1, 1), make([]float64, 8), estimator.Contract{}, 0},
		"ε":                {with(lateAdam(1, 0), func(a *estimator.Adam) { a.Epsilon = 0.4 }), rare, estimator.Contract{}, 1},
		// v̂ = 8/(1 − 1/2), and c = 2/3.
		"the first step": {estimator.Adam{SecondMoments: []float64{8}, Beta2: 0.5, Steps: 1, Batch: 1}, common, estimator.Contract{}, 1 / math.Sqrt(16.0/3+2.0/3)},
		// c = 1, so the rows are all that P rests on.
		"before any step": {estimator.Adam{SecondMoments: []float64{0}, Beta2: 0.999, Batch: 1}, times(2, common), estimator.Contract{}, 0.5},
		// optax divides by the root of nu_max, here 4, for as long as that is the maximum.
		"optax's amsgrad": {estimator.Adam{SecondMoments: []float64{4 * (1 - math.Pow(0.999, 11))}, Beta2: 0.999, Steps: 10, Batch: 1, AMSGrad: true}, common, estimator.Contract{}, 0.5},
		// μ² = 1/7, and s = μ² + 2(1 − μ²).
		"rows of two batches": {lateAdam(1, 1), common, estimator.Contract{RowSize: 2}, 1 / math.Sqrt(0.97+0.03*13/7)},
		// m₂ counts as 2/4, and s = 0.5/4 + (16 − 1.5)/16.
		"batches of four rows": {lateAdam(4, 0), rare, estimator.Contract{}, 1 / math.Sqrt(0.03*33/32)},
		// The rows leave μ² in doubt, so s is v̂, as far as m₂ allows.
		"a doubtful signal": {lateAdam(4, 0.5), common, estimator.Contract{}, math.Sqrt2},
		"a sure signal":     {lateAdam(4, 1), slices.Repeat([]float64{2}, 8), estimator.Contract{}, 1 / math.Sqrt(0.97+0.03*4)},
		// In a census μ² = 1/4, and q = 2·15/14.
		"a population": {lateAdam(1, 1), common, estimator.Contract{RowSize: 2, Population: 16}, 1 / math.Sqrt(0.97+0.03*(0.25+0.75*15/7))},
		// G + V = 1, so κ = 1/4.
		"clipping":               {with(lateAdam(1, 1.0/16), func(a *estimator.Adam) { a.Clip = 0.25 }), common, estimator.Contract{}, 1},
		"a threshold not met":    {with(lateAdam(1, 1), func(a *estimator.Adam) { a.Clip = 1.01 }), common, estimator.Contract{}, 1},
		"a maximum that holds":   {with(lateAdam(1, 4), func(a *estimator.Adam) { a.AMSGrad = true }), common, estimator.Contract{}, 0.5},
		"a maximum that is lost": {with(lateAdam(1, 0), func(a *estimator.Adam) { a.AMSGrad = true }), rare, estimator.Contract{}, 5.0 / 3},
	} {
		t.Run(name, func(t *testing.T) {
			for _, unit := range []float64{1, 0.3, 1e-39, 1e-41, 1e39, 1e41, 1e-100, 1e100} {
				a := c.adam
				a.SecondMoments, a.Epsilon, a.Clip = times(unit*unit, a.SecondMoments), unit*a.Epsilon, unit*a.Clip
				testkit.Close(t, fmt.Sprint("P in units of ", unit), precondition(a, times(unit, c.rows), c.contract)[0]*unit, c.want, 1e-14)
			}
			testkit.Close(t, "P of float32", precondition(c.adam, convert[float32](c.rows), c.contract)[0], c.want, 1e-14)
			staged := estimator.Matrix(mat.NewDense(1, len(c.rows), c.rows).T())
			testkit.Close(t, "P of a matrix", testkit.Must(c.adam.Precondition(nil, staged, c.contract))[0], c.want, 1e-14)
		})
	}
}

// skewedRows returns rows whose columns have heavy tails and differ in scale,
// and an Adam that clips them and has forgotten some.
func skewedRows(n, dim int) (estimator.Adam, []float64) {
	values, a := normals(generator("skewed rows"), n*dim, 0.3, 1), lateAdam(4, make([]float64, dim)...)
	for i, x := range values {
		values[i] = float64(float32(x * x * x * float64(1+i%dim%3)))
	}
	for j := range a.SecondMoments {
		a.SecondMoments[j] = float64(j % 4)
	}
	a.Clip = math.Sqrt(float64(dim))
	return a, values
}

// Rounding tolerance: each field of the contract gives what the rows that it stands for give.
func TestAdamHonoursTheContract(t *testing.T) {
	const n, dim = 7, 37
	a, values := skewedRows(n, dim)
	want := precondition(a, values, estimator.Contract{RowSize: 2})

	t.Run("Factor", func(t *testing.T) {
		closeColumns(t, precondition(a, times(-1024, values), estimator.Contract{RowSize: 2, Factor: -1024}), want, 1e-13)
	})
	t.Run("an empty row", func(t *testing.T) {
		padded := slices.Insert(slices.Clone(values), dim, slices.Repeat([]float64{math.NaN()}, dim)...)
		closeColumns(t, precondition(a, padded, estimator.Contract{RowSizes: []int{2, 0, 2, 2, 2, 2, 2, 2}}), want, 1e-13)
	})
	t.Run("Precondition", func(t *testing.T) {
		old := normals(generator(t.Name()), dim, 0, 1)
		testkit.Must(a.Precondition(old, estimator.Flat(values, dim), estimator.Contract{RowSize: 2, Precondition: old}))
		closeColumns(t, old, want, 0)
	})
	t.Run("Weights", func(t *testing.T) {
		weights := []float64{1, 4, 0, 2, 3, 2, 2} // their mean is 2
		mean, centred := make([]float64, dim), make([]float64, n*dim)
		for i, x := range values {
			mean[i%dim] += weights[i/dim] * x / (2 * n)
		}
		for i, x := range values {
			centred[i] = mean[i%dim] + weights[i/dim]/2*(x-mean[i%dim])
		}
		weighted := convert[float32](values)
		weighted[2*dim] = float32(math.NaN())
		closeColumns(t, precondition(a, weighted, estimator.Contract{Weights: weights}), precondition(a, centred, estimator.Contract{}), 1e-12)
	})
}

// Identical bits, for rows wide enough to be shared out; and the rounding
// tolerance against each column on its own.
func TestAdamOnWideRows(t *testing.T) {
	const n, dim = 9, 70_001
	a, values := skewedRows(n, dim)
	sample := estimator.Flat(convert[float32](values), dim)
	layers := estimator.Join(sample.Columns(0, 5000), estimator.Flat(values, dim).Columns(5000, dim))
	for _, c := range []estimator.Contract{{RowSize: 1}, {RowSizes: []int{1, 2, 3, 4, 5, 6, 7, 8, 9}}} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		alone := testkit.Must(a.Precondition(nil, layers, c))
		runtime.GOMAXPROCS(5)
		if !slices.Equal(testkit.Must(a.Precondition(nil, layers, c)), alone) {
			t.Error("the bits depend on GOMAXPROCS")
		}

		m := measure(values, dim, c)
		kept := a.Clip / math.Sqrt(m.Signal+m.ExampleVariance/float64(a.Batch))
		c.Factor = 1 / kept
		for _, j := range []int{3, 4999, 5003, 40_003, dim - 2} {
			want := testkit.Must(lateAdam(a.Batch, a.SecondMoments[j]).Precondition(nil, sample.Columns(j, j+1), c))
			testkit.Close(t, fmt.Sprintf("P[%d]", j), alone[j], kept*want[0], 1e-12)
		}
	}
}

// alternating returns 16 rows of ±size, in one column.
func alternating(size float64) estimator.Sample {
	return estimator.Flat(slices.Repeat([]float64{size, -size}, 8), 1)
}

func TestAdamRefusesRowsFarLargerThanItsState(t *testing.T) {
	refusal := func(a estimator.Adam, size float64) error {
		return testkit.Err(a.Precondition(nil, alternating(size), estimator.Contract{}))
	}
	succeed(t, refusal(lateAdam(1, 1), 4.99))
	for _, mention := range []string{"5.01 times", "clipping", "loss scale"} {
		testkit.Fails(t, refusal(lateAdam(1, 1), 5.01), estimator.ErrInvalidArgument, mention)
	}
	testkit.Fails(t, refusal(lateAdam(1, 0), 1), estimator.ErrInvalidArgument, "SecondMoments are all 0")

	// One normal draw is below 1/798 of its spread once in 1,000 times.
	after := func(steps int) estimator.Adam {
		return estimator.Adam{SecondMoments: []float64{1 - math.Pow(0.999, float64(steps))}, Beta2: 0.999, Steps: steps, Batch: 1}
	}
	succeed(t, refusal(after(1), 790))
	testkit.Fails(t, refusal(after(1), 810), estimator.ErrInvalidArgument, "cannot belong")
	succeed(t, refusal(after(4), 5.01))
	testkit.Fails(t, refusal(after(5), 5.01), estimator.ErrInvalidArgument, "cannot belong")

	spiked := slices.Repeat([]float64{1, -1}, 8)
	spiked[3] = 1e6
	succeed(t, testkit.Err(lateAdam(1, 1).Precondition(nil, estimator.Flat(spiked, 1), estimator.Contract{})))
}

func TestAdamAsksForTheSizeOfRowsFarSmallerThanItsState(t *testing.T) {
	// Rows of ±1 have V = 16/15 and no signal, and so at batch 16 the mean square 1/15.
	refusal := func(shrinkage float64, steps int, s estimator.Sample, c estimator.Contract) error {
		v := shrinkage / 15 * (1 - math.Pow(0.95, float64(steps)))
		return testkit.Err(estimator.Adam{SecondMoments: []float64{v}, Beta2: 0.95, Steps: steps, Batch: 16}.Precondition(nil, s, c))
	}
	succeed(t, refusal(4.99, 90, alternating(1), estimator.Contract{}))
	testkit.Fails(t, refusal(5.01, 90, alternating(1), estimator.Contract{}), estimator.ErrInvalidArgument, "Contract.RowSize", "5.01 times")
	succeed(t, refusal(1e12, 89, alternating(1), estimator.Contract{})) // 0.95⁸⁹ is 0.0104
	for _, stated := range []estimator.Contract{{RowSize: 1}, {RowSizes: slices.Repeat([]int{1}, 16)}, {Population: 16}} {
		succeed(t, refusal(1e12, 90, alternating(1), stated))
	}
	carriedBy := func(n int) estimator.Sample {
		return estimator.Flat(slices.Concat([]float64{1, -1, 1, -1, 1}[:n], make([]float64, 11)), 1)
	}
	succeed(t, refusal(100, 90, carriedBy(4), estimator.Contract{}))
	testkit.Fails(t, refusal(100, 90, carriedBy(5), estimator.Contract{}), estimator.ErrInvalidArgument, "Contract.RowSize")
}

func TestAdamRefusesLargeRowsOnlyWhereItsStateIsStale(t *testing.T) {
	// A batch of 10 has the mean square 1 in both columns, and the first has v̂ = 1.
	refusal := func(rowSize int, v float64) error {
		column := alternating(math.Sqrt(10 / float64(rowSize)))
		return testkit.Err(lateAdam(10, 1, v).Precondition(nil, estimator.Join(column, column), estimator.Contract{RowSize: rowSize}))
	}
	succeed(t, refusal(40, 0))
	testkit.Fails(t, refusal(41, 0), estimator.ErrInvalidArgument, "too large to show the rare features")
	testkit.Fails(t, refusal(41, 0), estimator.ErrInvalidArgument, "at most 40")

	// With f = 0.03/(0.97v̂ + 0.03), rows of 10 batches hide 10·f(f − 0.03)/(f + 0.03), which is 2.5 at v̂ = 0.0706.
	succeed(t, refusal(100, 0.072))
	testkit.Fails(t, refusal(100, 0.069), estimator.ErrInvalidArgument, "too large")

	// Their mean share is 1.5 times c at v̂ = 0.548.
	succeed(t, refusal(1e6, 0.55))
	testkit.Fails(t, refusal(1e6, 0.53), estimator.ErrInvalidArgument, "too large")
}

func TestAdamRefusesClippingThatOneColumnDecides(t *testing.T) {
	// The gradient's norm is 1, of whose square the second column holds a share.
	refusal := func(share, storedShare, clip float64) error {
		a := lateAdam(1, 1-storedShare, storedShare)
		a.Clip = clip
		return testkit.Err(a.Precondition(nil, estimator.Join(alternating(math.Sqrt(1-share)), alternating(math.Sqrt(share))), estimator.Contract{Population: 16}))
	}
	succeed(t, refusal(0.79, 0.9, 0.05))
	testkit.Fails(t, refusal(0.81, 0.9, 0.05), estimator.ErrInvalidArgument, "column 1 holds 81%")
	succeed(t, refusal(0.99, 0.9, 0.81))
	testkit.Fails(t, refusal(0.99, 0.9, 0.79), estimator.ErrInvalidArgument, "Adam.Clip")
	succeed(t, refusal(0.99, 0.49, 0.05))
	testkit.Fails(t, refusal(0.99, 0.51, 0.05), estimator.ErrInvalidArgument, "column 1")
}

func TestAdamRejectsBadInputAndLeavesDst(t *testing.T) {
	dst := []float64{7, 7}
	for _, c := range []struct {
		change  func(a *estimator.Adam, rows []float64)
		kind    error
		mention string
	}{
		{func(a *estimator.Adam, _ []float64) { a.Beta2 = 1 }, estimator.ErrInvalidArgument, "Adam.Beta2 is 1"},
		{func(a *estimator.Adam, _ []float64) { a.Beta2 = math.NaN() }, estimator.ErrInvalidArgument, "Adam.Beta2 is NaN"},
		{func(a *estimator.Adam, _ []float64) { a.Beta2 = 0 }, estimator.ErrInvalidArgument, "Adam.Beta2 is 0"},
		{func(a *estimator.Adam, _ []float64) { a.Epsilon = -1 }, estimator.ErrInvalidArgument, "Adam.Epsilon is -1"},
		{func(a *estimator.Adam, _ []float64) { a.Clip = -1 }, estimator.ErrInvalidArgument, "Adam.Clip is -1"},
		{func(a *estimator.Adam, _ []float64) { a.Steps = 0 }, estimator.ErrInvalidArgument, "Adam.Steps is 0"},
		{func(a *estimator.Adam, _ []float64) { a.Batch = 0 }, estimator.ErrInvalidArgument, "Adam.Batch is 0"},
		{func(a *estimator.Adam, _ []float64) { a.SecondMoments = nil }, estimator.ErrInvalidArgument, "0 values for 2 columns"},
		{func(a *estimator.Adam, _ []float64) { a.SecondMoments[1] = -1 }, estimator.ErrInvalidArgument, "SecondMoments[1] is -1"},
		{func(a *estimator.Adam, _ []float64) { a.SecondMoments[1] = math.Inf(1) }, estimator.ErrNonFinite, "SecondMoments[1] is +Inf"},
		{func(a *estimator.Adam, _ []float64) { a.SecondMoments = []float64{1e-4, 1e-4} }, estimator.ErrInvalidArgument, "cannot belong"},
		{func(a *estimator.Adam, _ []float64) { a.SecondMoments[1], a.Clip = 0, 1e-200 }, estimator.ErrOutOfRange, "underflow"},
		{func(_ *estimator.Adam, rows []float64) { rows[5] = math.NaN() }, estimator.ErrNonFinite, "row 2, column 1"},
		{func(_ *estimator.Adam, rows []float64) { rows[5] = 1e200 }, estimator.ErrOutOfRange, "overflow"},
		{func(_ *estimator.Adam, rows []float64) { copy(rows, times(1e-170, rows)) }, estimator.ErrOutOfRange, "underflow"},
	} {
		a, rows := lateAdam(1, 10, 10), slices.Clone(fourRows)
		c.change(&a, rows)
		testkit.Fails(t, testkit.Err(a.Precondition(dst, estimator.Flat(rows, 2), estimator.Contract{})), c.kind, c.mention)
	}
	testkit.Fails(t, testkit.Err(lateAdam(1, 1).Precondition(dst, alternating(1), estimator.Contract{})), estimator.ErrInvalidArgument, "dst has 2 values")
	testkit.Fails(t, testkit.Err(lateAdam(1, 1, 1).Precondition(dst, estimator.Flat(dst, 2), estimator.Contract{})), estimator.ErrTooFewRows, "1 given")
	if !slices.Equal(dst, []float64{7, 7}) {
		t.Errorf("a failed call left dst as %v", dst)
	}
}
