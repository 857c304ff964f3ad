package estimator_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// pairs returns the least-squares gradients as 221 micro-batches of two.
func pairs() (means []float64) {
	for two := range slices.Chunk(diabetes(442), 2*diabetesColumns) {
		for j := range diabetesColumns {
			means = append(means, (two[j]+two[diabetesColumns+j])/2)
		}
	}
	return means
}

var pairsContract = estimator.Contract{RowSize: 2, Population: 442}

// feed adds rows, so many at a time, until the probe is done or they run out.
func feed(p *estimator.Probe, values []float64, dim, atOnce int, c estimator.Contract) *estimator.Probe {
	for rows := range slices.Chunk(values, atOnce*dim) {
		if testkit.Must(p.Add(estimator.Flat(rows, dim), c)) {
			break
		}
	}
	return p
}

func newProbe(g estimator.Goal) *estimator.Probe { return testkit.Must(estimator.NewProbe(g)) }

func requireProbeCheckValue(t *testing.T, p *estimator.Probe) {
	t.Helper()
	got := testkit.Must(p.Noise())
	closeInterval(t, got.NoiseScale, checkValues.Probe.interval(), 1e-12)
	if p.Examples() != checkValues.Probe.Examples || p.StopReason() != estimator.StopRatio || got.Warnings != nil || got.Tail != estimator.TailNotChecked {
		t.Errorf("after %d examples, %v: %+v", p.Examples(), p.StopReason(), got)
	}
}

// Rounding tolerance, against checkValues, in units that span float64 and
// however the rows are split among calls.
func TestProbeCheckValue(t *testing.T) {
	for _, unit := range []float64{1, 1e-4, 1e-100, 1e100, 1e-140, 1e149} {
		for _, atOnce := range []int{1, 7, 221} {
			requireProbeCheckValue(t, feed(newProbe(estimator.Goal{Ratio: 4}), times(unit, pairs()), diabetesColumns, atOnce, pairsContract))
		}
	}
}

// Exact: where each goal ends the run of the check value, whose rounds hold 32
// examples and whose interval at 288 has the ratio 2.703.
func TestProbeStops(t *testing.T) {
	for _, c := range []struct {
		name     string
		goal     estimator.Goal
		stop     estimator.StopReason
		examples int
	}{
		{"a ratio just met", estimator.Goal{Ratio: 2.704}, estimator.StopRatio, 288},
		{"a ratio just missed, until the look at round 12", estimator.Goal{Ratio: 2.702}, estimator.StopRatio, 384},
		{"no goal", estimator.Goal{}, estimator.StopData, 442},
		{"a budget of six rounds", estimator.Goal{Budget: 192}, estimator.StopBudget, 192},
		{"one example less", estimator.Goal{Budget: 191}, estimator.StopBudget, 160},
		{"a budget under a round", estimator.Goal{Budget: 9}, estimator.StopBudget, 8},
		{"a budget of one row", estimator.Goal{Budget: 3}, estimator.StopBudget, 2},
		{"a budget that holds the data", estimator.Goal{Budget: 442}, estimator.StopData, 442},
		{"one that does not", estimator.Goal{Budget: 441}, estimator.StopBudget, 416},
		{"a batch at the noise scale", estimator.Goal{Batch: 12}, estimator.StopData, 442},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := feed(newProbe(c.goal), pairs(), diabetesColumns, 1, pairsContract)
			if p.StopReason() != c.stop || p.Examples() != c.examples {
				t.Errorf("%v after %d examples; want %v after %d", p.StopReason(), p.Examples(), c.stop, c.examples)
			}
			if !testkit.Must(p.Add(estimator.Flat(pairs()[:diabetesColumns], diabetesColumns), pairsContract)) || p.Examples() != c.examples {
				t.Error("a probe that was done took another row")
			}
		})
	}
	for _, batch := range []int{2, 100} {
		p := feed(newProbe(estimator.Goal{Batch: batch}), pairs(), diabetesColumns, 1, pairsContract)
		if b := testkit.Must(p.Noise()).NoiseScale; p.StopReason() != estimator.StopBatch || b.Low <= float64(batch) && float64(batch) <= b.High {
			t.Errorf("batch %d: %v with %+v", batch, p.StopReason(), b)
		}
	}
}

func TestAGrowingRowStaysWithinTheBudget(t *testing.T) {
	for last, want := range map[int]int{98: 100, 99: 2} {
		p := newProbe(estimator.Goal{Budget: 100})
		done := testkit.Must(p.Add(estimator.Flat([]float64{1, 2, 4}, 1), estimator.Contract{RowSizes: []int{1, 1, last}}))
		if !done || p.StopReason() != estimator.StopBudget || p.Examples() != want {
			t.Errorf("a last row of %d: %v after %d examples, want %d", last, p.StopReason(), p.Examples(), want)
		}
	}
}

// Rounding tolerance, against NumPy on all 442 rows.
func TestProbeOfAWholePopulation(t *testing.T) {
	exact := 8.17392904595394 / 0.6877252264036628
	got := testkit.Must(feed(newProbe(estimator.Goal{}), diabetes(442), diabetesColumns, 1, estimator.Contract{Population: 442}).Noise())
	closeInterval(t, got.NoiseScale, estimator.Interval{Estimate: exact, Low: exact, High: exact}, 1e-14)

	// Pairs leave V uncertain, by exp(−x) below and exp(x + 3x²) above.
	got = testkit.Must(feed(newProbe(estimator.Goal{}), pairs(), diabetesColumns, 1, pairsContract).Noise())
	testkit.Close(t, "Signal", got.Moments.Signal, 0.6877252264036628, 1e-14)
	b := got.NoiseScale
	x := math.Log(b.Estimate / b.Low)
	if testkit.Close(t, "High", b.High, b.Estimate*math.Exp(x+3*x*x), 1e-14); !(b.Low < exact && exact < b.High) {
		t.Errorf("%+v misses %v", b, exact)
	}
}

// Rounding tolerance: under every contract, the moments are those of Measure.
func TestProbeMatchesMeasure(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		values, rows, dim := drawRows(t, 2)
		narrow := convert[float32](values)
		c := estimator.Contract{
			RowSizes:   append([]int{1, 2}, rapid.SliceOfN(rapid.IntRange(0, 9), rows-2, rows-2).Draw(t, "sizes")...),
			Population: rapid.SampledFrom([]int{0, 1000}).Draw(t, "population"),
			Factor:     rapid.SampledFrom([]float64{1, 1024, -0.3}).Draw(t, "factor"),
		}
		if rapid.Bool().Draw(t, "preconditioned") {
			c.Precondition = normals(generator("precondition"), 2*dim, 2, 0.1)
		}
		if rapid.Bool().Draw(t, "weighted") {
			weights := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 1, 7, 100}), rows-2, rows-2).Draw(t, "weights")
			c.Weights = times(rapid.SampledFrom([]float64{1, 1e-200, 1e200}).Draw(t, "unit"), append([]float64{3, 1}, weights...))
		}
		p := newProbe(estimator.Goal{})
		for i := range rows {
			one := c
			one.RowSizes = c.RowSizes[i : i+1]
			if c.Weights != nil {
				one.Weights = c.Weights[i : i+1]
			}
			testkit.Must(p.Add(estimator.Join(estimator.Flat(values[i*dim:][:dim], dim), estimator.Flat(narrow[i*dim:][:dim], dim)), one))
		}
		got := testkit.Must(p.Noise()).Moments
		want := testkit.Must(estimator.Measure(estimator.Join(estimator.Flat(values, dim), estimator.Flat(narrow, dim)), c))
		closeMoments(t, got, want.Rows, want.ExampleVariance, want.Signal, 1e-11)
		testkit.Close(t, "MaxPrecondition", got.MaxPrecondition, want.MaxPrecondition, 0)
		if math.Abs(got.VarianceShortfall-want.VarianceShortfall) > 1e-10*(want.ExampleVariance+want.VarianceShortfall) {
			t.Errorf("VarianceShortfall = %v, want %v", got.VarianceShortfall, want.VarianceShortfall)
		}
	})
}

// feedWeighted is feed for rows of the least-squares gradients with weights.
func feedWeighted(p *estimator.Probe, values, weights []float64, atOnce int) *estimator.Probe {
	for some := range slices.Chunk(weights, atOnce) {
		testkit.Must(p.Add(estimator.Flat(values[:len(some)*diabetesColumns], diabetesColumns), estimator.Contract{Weights: some}))
		values = values[len(some)*diabetesColumns:]
	}
	return p
}

// Rounding tolerance, however the rows are split among calls. Even weights change
// nothing, and rows of weight 0 are not read, even where they come first.
func TestProbeWithWeights(t *testing.T) {
	plain := testkit.Must(feed(newProbe(estimator.Goal{}), diabetes(320), diabetesColumns, 1, estimator.Contract{}).Noise())
	values, weights := diabetes(320), lengths(320)
	for i := range weights {
		if i < 20 || i%7 == 0 {
			values[i*diabetesColumns], weights[i] = math.NaN(), 0
		}
	}
	whole := estimate(values, diabetesColumns, estimator.Contract{Weights: weights})
	first := testkit.Must(feedWeighted(newProbe(estimator.Goal{}), values, weights, 320).Noise())
	for _, atOnce := range []int{1, 7, 320} {
		even := testkit.Must(feedWeighted(newProbe(estimator.Goal{}), diabetes(320), slices.Repeat([]float64{0.1}, 320), atOnce).Noise())
		closeInterval(t, even.NoiseScale, plain.NoiseScale, 1e-12)

		got := testkit.Must(feedWeighted(newProbe(estimator.Goal{}), values, weights, atOnce).Noise())
		closeMoments(t, got.Moments, 320, whole.Moments.ExampleVariance, whole.Moments.Signal, 1e-12)
		closeInterval(t, got.NoiseScale, first.NoiseScale, 1e-12)
		if got.NoiseScale.Low == 0 || slices.Contains(got.Warnings, estimator.WarnCorrelatedRows) {
			t.Errorf("got %+v", got)
		}
	}

	heavy := testkit.Must(feedWeighted(newProbe(estimator.Goal{}), diabetes(64), append(lengths(63), 1e4), 1).Noise())
	if !slices.Contains(heavy.Warnings, estimator.WarnUnevenWeights) || !math.IsInf(heavy.NoiseScale.High, 1) {
		t.Errorf("with one heavy row: %+v", heavy)
	}
	p := feedWeighted(newProbe(estimator.Goal{}), diabetes(3), []float64{0, 1, 0.9e60}, 1)
	testkit.Fails(t, testkit.Err(p.Add(estimator.Flat(diabetes(1), diabetesColumns), estimator.Contract{Weights: []float64{1.1e60}})), estimator.ErrOutOfRange, "Weights")
}

func TestProbeWarns(t *testing.T) {
	g := generator(t.Name())
	const dim = 20
	sorted, spiked := normals(g, 320*dim, 0, 0.1), normals(g, 320*dim, 1, 1)
	for i := range 320 {
		sorted[i*dim+i/16] += 3 // a class for each round
	}
	spiked[1000] = 1000
	twice, successive := normals(g, 64*dim, 1, 1), normals(g, 64*dim, 0, 1)
	for pair := range slices.Chunk(twice, 2*dim) {
		copy(pair[dim:], pair)
	}
	weights := make([]float64, dim)
	for gradient := range slices.Chunk(successive, dim) {
		floats.Add(gradient, weights)
		floats.AddScaled(weights, -1.5, gradient)
	}
	for _, c := range []struct {
		name   string
		values []float64
		want   []estimator.Warning
	}{
		{"16 rows", normals(g, 16*dim, 1, 1), nil},
		{"15 rows", normals(g, 15*dim, 1, 1), []estimator.Warning{estimator.WarnTooFewRows}},
		{"identical rows", slices.Repeat([]float64{0.1}, 64*dim), []estimator.Warning{estimator.WarnIdenticalRows}},
		{"the same round again", slices.Repeat(normals(g, 16*dim, 1, 1), 8), []estimator.Warning{estimator.WarnCorrelatedRows, estimator.WarnRepeatedRows}},
		{"25 rows again", slices.Repeat(normals(g, 25*dim, 1, 1), 8), []estimator.Warning{estimator.WarnCorrelatedRows, estimator.WarnRepeatedRows}},
		{"workers in pairs", twice, []estimator.Warning{estimator.WarnCorrelatedRows, estimator.WarnRepeatedRows}},
		{"successive steps", successive, []estimator.Warning{estimator.WarnCorrelatedRows, estimator.WarnAlternatingRows}},
		{"sorted by class", sorted, []estimator.Warning{estimator.WarnCorrelatedRows}},
		{"one spike", spiked, []estimator.Warning{estimator.WarnFewRowsDominate}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := testkit.Must(feed(newProbe(estimator.Goal{}), c.values, dim, 1, estimator.Contract{}).Noise())
			if want := c.want; !slices.Equal(got.Warnings, want) {
				t.Errorf("warnings %q, want %q", got.Warnings, want)
			}
		})
	}
	if p := feed(newProbe(estimator.Goal{Batch: 100}), twice, dim, 1, estimator.Contract{}); p.StopReason() != estimator.StopCorrelated {
		t.Errorf("workers in pairs: %v", p.StopReason())
	}
	vanishing := feed(newProbe(estimator.Goal{}), normals(g, 64, 0, 1e-200), 1, 1, estimator.Contract{})
	if testkit.Fails(t, testkit.Err(vanishing.Noise()), estimator.ErrOutOfRange, "underflow"); vanishing.StopReason() != estimator.StopOutOfRange {
		t.Errorf("rows that underflow: %v", vanishing.StopReason())
	}
}

// Identical bits.
func TestProbeIsUnchangedByErrors(t *testing.T) {
	for mention, goal := range map[string]estimator.Goal{
		"Ratio is 1,": {Ratio: 1}, "Ratio is NaN": {Ratio: math.NaN()}, "Ratio is +Inf": {Ratio: math.Inf(1)},
		"Batch is -1": {Batch: -1}, "Budget is -1": {Budget: -1},
	} {
		testkit.Fails(t, testkit.Err(estimator.NewProbe(goal)), estimator.ErrInvalidArgument, mention)
	}
	p, plain := newProbe(estimator.Goal{Ratio: 1.001}), estimator.Contract{Population: 8}
	testkit.Fails(t, testkit.Err(p.Add(estimator.Flat([]float64{1, 2, math.NaN()}, 3), plain)), estimator.ErrNonFinite)
	testkit.Fails(t, testkit.Err(p.Noise()), estimator.ErrTooFewRows)
	before := testkit.Must(feed(p, fourRows, 2, 4, plain).MarshalBinary())
	for _, c := range []struct {
		mention  string
		values   []float64
		dim      int
		contract estimator.Contract
		kind     error
	}{
		{"row 1, column 0", []float64{1, 2, math.Inf(1), 4}, 2, plain, estimator.ErrNonFinite},
		{"overflow", []float64{1, 2, 3, 1e200}, 2, plain, estimator.ErrOutOfRange},
		{"0 given", nil, 2, plain, estimator.ErrTooFewRows},
		{"3 columns", []float64{1, 2, 3}, 3, plain, estimator.ErrInvalidArgument},
		{"Population is 0", []float64{1, 2}, 2, estimator.Contract{}, estimator.ErrInvalidArgument},
		{"9 examples", []float64{1, 2}, 2, estimator.Contract{Population: 8, RowSize: 5}, estimator.ErrInvalidArgument},
		{"Precondition", []float64{1, 2}, 2, estimator.Contract{Population: 8, Precondition: []float64{1, 2}}, estimator.ErrInvalidArgument},
		{"Weights is set for some rows", []float64{1, 2}, 2, estimator.Contract{Population: 8, Weights: []float64{1}}, estimator.ErrInvalidArgument},
	} {
		t.Run(c.mention, func(t *testing.T) {
			testkit.Fails(t, testkit.Err(p.Add(estimator.Flat(c.values, c.dim), c.contract)), c.kind, c.mention)
			if !reflect.DeepEqual(testkit.Must(p.MarshalBinary()), before) {
				t.Error("the failed Add changed the probe")
			}
		})
	}
}

func TestProbeAddAllocatesNothingBetweenLooks(t *testing.T) {
	p := newProbe(estimator.Goal{})
	row := estimator.Flat(normals(generator(t.Name()), 1000, 0, 1), 1000)
	if n := testing.AllocsPerRun(10, func() { _, _ = p.Add(row, estimator.Contract{}) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
