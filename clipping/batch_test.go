package clipping_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/reference"
	"github.com/gradregime/gradregime/seeds"
)

func normalRows(g *seeds.Generator, n, dim int, mean float64) [][]float64 {
	values := make([]float64, n*dim)
	g.FillNormal(values, mean, 1)
	return slices.Collect(slices.Chunk(values, dim))
}

// quickAudit takes the fewest draws, and always the same ones.
func quickAudit(rows [][]float64, c estimator.Contract, threshold float64, size int) (clipping.BatchAudit, error) {
	return clipping.EstimateBatch(context.Background(), estimator.Rows(rows), c, threshold, clipping.BatchOptions{Size: size, Draws: 1000}, seeds.New(0))
}

// intervals lists the figures in the order of testkit.Clipped.
func intervals(a clipping.BatchAudit) []estimator.Interval {
	return []estimator.Interval{a.ShareClipped, a.VarianceKept, a.Bias, a.GradNorm, a.ClippedMeanNorm, a.ClippedVariance, a.Cosine}
}

func figuresOf(c testkit.Clipped) []float64 {
	return []float64{c.ShareClipped, c.VarianceKept, c.Bias, c.GradNorm, c.ClippedMeanNorm, c.ClippedVariance, c.Cosine}
}

var noCosine = estimator.Interval{Low: -1, High: 1}

var figureNames = []string{"ShareClipped", "VarianceKept", "Bias", "GradNorm", "ClippedMeanNorm", "ClippedVariance", "Cosine"}

// Statistical: five standard errors, taken from the scatter of 16 direct
// simulations that together have as many draws as the audit.
func TestBatchAuditOfAPopulationMatchesSimulation(t *testing.T) {
	t.Parallel()
	g := seeds.New(seeds.Derive(t.Name()))
	var diabetes [][]float64
	for row := range slices.Chunk(reference.LeastSquares(), reference.LeastSquaresColumns) {
		diabetes = append(diabetes, make([]float64, len(row)))
		for j, x := range row {
			diabetes[len(diabetes)-1][j] = float64(x)
		}
	}
	for _, c := range []struct {
		name      string
		rows      [][]float64
		size      int
		threshold float64
	}{
		{"real gradients, one a batch", diabetes, 1, 2},
		{"real gradients, some clipped", diabetes, 8, 1.5},
		{"real gradients, all clipped", diabetes, 8, 1e-6},
		{"more columns than rows", normalRows(g, 6, 40, 0.3), 4, 4},
		{"a batch far beyond the rows", [][]float64{{1, 9}, {0, -8}, {2, 1}}, 100, 1.3},
	} {
		t.Run(c.name, func(t *testing.T) {
			const parts, draws = 16, 16_000
			s := estimator.Rows(c.rows)
			mean := testkit.Must(estimator.Mean(nil, s, estimator.Contract{}))
			direct := func(batches [][]float64) []float64 {
				return figuresOf(testkit.ClipBatches(batches, mean, c.threshold))
			}
			batches := testkit.DrawBatches(c.rows, c.size, draws, g)
			want, scatter := direct(batches), make([][]float64, len(figureNames))
			for part := range slices.Chunk(batches, draws/parts) {
				for f, x := range direct(part) {
					scatter[f] = append(scatter[f], x)
				}
			}
			audit := testkit.Must(clipping.EstimateBatch(t.Context(), s, estimator.Contract{Population: len(c.rows)}, c.threshold, clipping.BatchOptions{Size: c.size}, g))
			for f, got := range intervals(audit) {
				margin := 5*math.Sqrt2*stat.StdErr(stat.StdDev(scatter[f], nil), parts) + 1e-12*want[f]
				if math.Abs(got.Estimate-want[f]) > margin {
					t.Errorf("%s is %+v, want %v ± %.2g", figureNames[f], got, want[f], margin)
				}
			}
		})
	}
}

// Statistical: four standard errors of the mean of 20 audits. The mean of b
// standard normal rows has a squared norm of χ²/b, which in 400 dimensions
// clips 10% of batches here. Plain resampling of these rows would clip most.
func TestBatchAuditTakesNoNoiseForSignal(t *testing.T) {
	t.Parallel()
	const dim, size = 400, 16
	threshold := math.Sqrt(distuv.ChiSquared{K: dim}.Quantile(0.9) / size)
	for _, rowSize := range []int{1, 4} {
		t.Run(fmt.Sprint("rows of ", rowSize), func(t *testing.T) {
			g := seeds.New(seeds.Derive(t.Name()))
			var shares []float64
			var cosines int
			for range 20 {
				rows := normalRows(g, 48, dim, 0)
				for _, row := range rows {
					floats.Scale(1/math.Sqrt(float64(rowSize)), row)
				}
				audit := testkit.Must(quickAudit(rows, estimator.Contract{RowSize: rowSize}, threshold, size))
				shares = append(shares, audit.ShareClipped.Estimate)
				if audit.Cosine != noCosine {
					cosines++
				}
			}
			mean, sd := stat.MeanStdDev(shares, nil)
			if margin := 4 * stat.StdErr(sd, 20); math.Abs(mean-0.1) > margin {
				t.Errorf("the share clipped is %.3f on average, want 0.1 ± %.3f", mean, margin)
			}
			if cosines > 3 { // at the nominal 2.5%, that has probability 0.001
				t.Errorf("%d of 20 cosines with a zero gradient were resolved", cosines)
			}
		})
	}
}

// Statistical: at a coverage of 95%, fewer than 33 of 40 has probability 0.0007.
// The mean of b normal draws is normal, and in one dimension Exact audits that.
func TestBatchAuditCoversTheExactAudit(t *testing.T) {
	t.Parallel()
	const size, mean, threshold = 4, 0.8, 1
	want := testkit.Must(clipping.Exact(estimator.Gaussian{Mean: mean, SD: 0.5}, threshold))
	law := distuv.Normal{Mu: mean, Sigma: 0.5}
	truth := []float64{law.Survival(threshold) + law.CDF(-threshold), want.ClippedVariance / want.Variance, -want.Bias, mean, want.ClippedMean, want.ClippedVariance}
	g, covered := seeds.New(seeds.Derive(t.Name())), make([]int, len(truth))
	var width float64
	for range 40 {
		audit := testkit.Must(quickAudit(normalRows(g, 100, 1, mean), estimator.Contract{}, threshold, size))
		for f, x := range truth {
			if got := intervals(audit)[f]; got.Low <= x && x <= got.High {
				covered[f]++
			}
		}
		width += (audit.GradNorm.High - audit.GradNorm.Low) / 40
	}
	if slices.Min(covered) < 33 {
		t.Errorf("of 40 intervals for %v, %v hold the truth", figureNames[:len(truth)], covered)
	}
	// The range of 39 normal draws is 4.30 ± 0.67 standard errors, here of 0.1.
	testkit.Close(t, "the mean width of GradNorm", width, 0.430, 0.11)
}

// Rounding tolerance: with nothing clipped the figures are the moments, whatever
// part of the population the rows are.
func TestBatchAuditWithoutClipping(t *testing.T) {
	rows := normalRows(seeds.New(seeds.Derive(t.Name())), 32, 100, 1)
	for _, c := range []estimator.Contract{{}, {Population: 40}, {Population: 32}, {RowSize: 2}, {RowSize: 2, Population: 64}} {
		t.Run(fmt.Sprint("rows of ", c.RowSize, " from ", c.Population), func(t *testing.T) {
			m, audit := testkit.Must(estimator.Measure(estimator.Rows(rows), c)), testkit.Must(quickAudit(rows, c, 1e3, 8))
			want := []float64{0, 1, 0, math.Sqrt(m.Signal), math.Sqrt(m.Signal), m.ExampleVariance / 8, 1}
			for f, got := range intervals(audit) {
				testkit.Close(t, figureNames[f], got.Estimate, want[f], 1e-14)
			}
			testkit.Close(t, "the share that 1000 draws could miss", audit.ShareClipped.High, 0.003, 0)
			width := audit.GradNorm.High/audit.GradNorm.Low - 1
			if exact := c.Population == len(rows); exact != (width < 1e-14) {
				t.Errorf("GradNorm is %+v", audit.GradNorm)
			}
		})
	}
}

// Rounding tolerance: the same gradients, stored otherwise, meet the same draws.
func TestBatchAuditHonoursItsContract(t *testing.T) {
	const dim, threshold = 30, 3.3
	rows := normalRows(seeds.New(seeds.Derive(t.Name())), 20, dim, 0.5)
	want := testkit.Must(quickAudit(rows, estimator.Contract{RowSize: 2}, threshold, 16))
	each := func(change func([]float64) []float64) (changed [][]float64) {
		for _, row := range rows {
			changed = append(changed, change(slices.Clone(row)))
		}
		return changed
	}
	times := func(factor float64) [][]float64 {
		return each(func(row []float64) []float64 { return floats.ScaleTo(row, factor, row) })
	}
	ramp := floats.Span(make([]float64, dim), 1, 9)
	spreadOut := func(row []float64) []float64 { return slices.Repeat(floats.DivTo(row, row, ramp), 25) }
	for _, c := range []struct {
		name     string
		rows     [][]float64
		contract estimator.Contract
		unit     float64
	}{
		{"a factor", times(-1024), estimator.Contract{RowSize: 2, Factor: -1024}, 1},
		{"tiny units", times(1e-100), estimator.Contract{RowSize: 2}, 1e-100},
		{"huge units", times(1e100), estimator.Contract{RowSize: 2}, 1e100},
		{"a preconditioner over several tiles", each(spreadOut), estimator.Contract{RowSize: 2, Precondition: slices.Repeat(ramp, 25)}, 5},
		{"equal weights", rows, estimator.Contract{RowSize: 2, Weights: slices.Repeat([]float64{7}, len(rows))}, 1},
		{"an empty row", slices.Insert(times(1), 0, slices.Repeat([]float64{math.NaN()}, dim)),
			estimator.Contract{RowSizes: slices.Insert(slices.Repeat([]int{2}, len(rows)), 0, 0)}, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := intervals(testkit.Must(quickAudit(c.rows, c.contract, threshold*c.unit, 16)))
			for f, unit := range []float64{1, 1, c.unit, c.unit, c.unit, c.unit * c.unit, 1} {
				testkit.Close(t, figureNames[f], got[f].Estimate, unit*intervals(want)[f].Estimate, 1e-12)
				testkit.Close(t, figureNames[f]+".High", got[f].High, unit*intervals(want)[f].High, 1e-12)
			}
		})
	}
}

// Rounding tolerance: noise of 1e-9 of the gradient survives the change of
// basis, and so do rows that repeat.
func TestBatchAuditOfWeakNoiseInLongRows(t *testing.T) {
	rows := slices.Repeat(normalRows(seeds.New(seeds.Derive(t.Name())), 4, 100, 1e9), 2)
	c := estimator.Contract{Population: len(rows)}
	variance := testkit.Must(estimator.Measure(estimator.Rows(rows), c)).ExampleVariance
	testkit.Close(t, "ClippedVariance", testkit.Must(quickAudit(rows, c, 1e11, 2)).ClippedVariance.Estimate, variance/2, 1e-6)
}

func TestBatchAuditOfCorrelatedRowsClaimsNothing(t *testing.T) {
	rows := normalRows(seeds.New(seeds.Derive(t.Name())), 64, 1, 3)
	slices.SortFunc(rows, slices.Compare)
	audit := testkit.Must(quickAudit(rows, estimator.Contract{}, 3, 4))
	if names := withheld(audit); !slices.Equal(names, figureNames) {
		t.Errorf("only %v are withheld", names)
	}
	if audit.Cosine != noCosine || !slices.Contains(audit.Warnings, estimator.WarnCorrelatedRows) {
		t.Errorf("%+v has a cosine, or no warning", audit)
	}
	var decoded clipping.BatchAudit
	if err := json.Unmarshal(testkit.Must(json.Marshal(audit)), &decoded); err != nil || !reflect.DeepEqual(decoded, audit) {
		t.Errorf("JSON gives back %+v, %v", decoded, err)
	}
}

// By hand: one row of 1000 among 63 of about 0 holds 63/64 of the variance. Its jackknife
// margin x is then Student's t = 1.998, and its top exp(x + 3x²) times the estimate.
func TestBatchAuditWidensWhenOneRowDominates(t *testing.T) {
	rows := normalRows(seeds.New(seeds.Derive(t.Name())), 64, 1, 0)
	rows[20][0] = 1000
	variance := testkit.Must(quickAudit(rows, estimator.Contract{}, 1e12, 1)).ClippedVariance
	const x = 1.998
	testkit.Close(t, "ln(High/Estimate)", math.Log(variance.High/variance.Estimate), x+3*x*x, 0.001)
}

// Statistical: the range of 39 means of quarters is 4.30·√3 standard errors, give
// or take 16%, and that of halves 4.30. The mean of six is within 26% of it.
func TestBatchAuditWidensUnderAHeavyTail(t *testing.T) {
	g := seeds.New(seeds.Derive(t.Name()))
	var width float64
	for range 6 {
		rows := make([][]float64, 2000)
		for i := range rows {
			rank := float64(i * 733 % len(rows)) // a shuffle of a Pareto law's quantiles
			rows[i] = []float64{100 + math.Copysign(200/(rank+5), g.Normal(0, 1))}
		}
		noise := testkit.Must(estimator.Estimate(estimator.Rows(rows), estimator.Contract{}))
		if noise.Tail != estimator.TailHeavy || len(noise.Warnings) > 0 {
			t.Fatalf("the rows give %+v, want a heavy tail and no warning", noise)
		}
		norm := testkit.Must(quickAudit(rows, estimator.Contract{}, 1e6, 1)).GradNorm
		width += (norm.High - norm.Low) / math.Sqrt(noise.Moments.ExampleVariance/2000) / 6
	}
	testkit.Close(t, "the width", width, 4.30*math.Sqrt(3), 0.26)
}

// By hand: at a threshold of 1 or less, each of these rows clips to ± the threshold.
func TestBatchAuditWhenEveryRowIsClipped(t *testing.T) {
	const threshold = 0.5
	for _, c := range []struct {
		name   string
		rows   [][]float64
		cosine float64 // 0 if there is none
	}{
		{"no gradient but for rounding", [][]float64{{-3.3}, {1.1}, {1.1}, {1.1}}, 0},
		{"no clipped mean", [][]float64{{3}, {-1}}, 0},
		{"uphill", [][]float64{{-9}, {1}, {1}, {1}}, -1},
		{"all one way", [][]float64{{9}, {1}}, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			audit := testkit.Must(clipping.EstimateBatch(t.Context(), estimator.Rows(c.rows), estimator.Contract{Population: len(c.rows)},
				threshold, clipping.BatchOptions{Size: 1}, seeds.New(seeds.Derive(t.Name()))))
			if (audit.Cosine == noCosine) != (c.cosine == 0) || math.Abs(audit.Cosine.Estimate-c.cosine) > 0.01 {
				t.Errorf("Cosine is %+v, want %v", audit.Cosine, c.cosine)
			}
			if audit.ShareClipped != (estimator.Interval{Estimate: 1, Low: 1 - 3.0/16_000, High: 1}) || audit.ClippedMeanNorm.High > threshold*(1+1e-15) {
				t.Errorf("ShareClipped is %+v and ClippedMeanNorm %+v", audit.ShareClipped, audit.ClippedMeanNorm)
			}
		})
	}
}

func TestBatchAuditLimits(t *testing.T) {
	type call struct {
		ctx       context.Context
		rows      [][]float64
		contract  estimator.Contract
		threshold float64
		batches   clipping.BatchOptions
		g         *seeds.Generator
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	plusMinusOne := func(c *call, threshold float64) { // a batch of 4 has a norm of 1/2
		c.rows, c.contract.Population, c.threshold = [][]float64{{1}, {-1}}, 2, threshold
	}
	invalid := estimator.ErrInvalidArgument
	for _, c := range []struct {
		name   string // what an error must mention
		kind   error  // nil for a call that works
		change func(*call)
	}{
		{"16 rows and 1000 draws", nil, func(*call) {}},
		{"15 given", estimator.ErrTooFewRows, func(c *call) { c.rows = c.rows[:15] }},
		{"Draws is 999", invalid, func(c *call) { c.batches.Draws = 999 }},
		{"Size is 0", invalid, func(c *call) { c.batches.Size = 0 }},
		{"the largest batch", nil, func(c *call) { c.batches.Size = 1 << 28 }},
		{"Size is 268435457", invalid, func(c *call) { c.batches.Size = 1<<28 + 1 }},
		{"a row a batch", nil, func(c *call) { c.contract.RowSize = 4 }},
		{"multiple of the 3", invalid, func(c *call) { c.contract.RowSize = 3 }},
		{"multiple of the 8", invalid, func(c *call) { c.contract.RowSize = 8 }},
		{"from 1 to 2", invalid, func(c *call) { c.contract.RowSizes = slices.Repeat([]int{1, 2}, 8) }},
		{"Weights[1] is -2", invalid, func(c *call) { c.contract.Weights = slices.Repeat([]float64{1, -2}, 8) }},
		{"Population is 15", invalid, func(c *call) { c.contract.Population = 15 }},
		{"threshold is 0", invalid, func(c *call) { c.threshold = 0 }},
		{"the least threshold", nil, func(c *call) { plusMinusOne(c, 0.5e-9) }},
		{"threshold is 4.9e-10", estimator.ErrOutOfRange, func(c *call) { plusMinusOne(c, 0.49e-9) }},
		{"identical", invalid, func(c *call) { c.rows = slices.Repeat(c.rows[:1], 16) }},
		{"row 3, column 1", estimator.ErrNonFinite, func(c *call) { c.rows[3][1] = math.NaN() }},
		{"ctx is nil", invalid, func(c *call) { c.ctx = nil }},
		{"generator is nil", invalid, func(c *call) { c.g = nil }},
		{"canceled", context.Canceled, func(c *call) { c.ctx = cancelled }},
		{"context canceled", context.Canceled, func(c *call) { c.ctx, c.rows = cancelled, normalRows(seeds.New(2), 16, 33, 1) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := seeds.New(1)
			in := call{t.Context(), normalRows(seeds.New(2), 16, 2, 1), estimator.Contract{}, 1, clipping.BatchOptions{Size: 4, Draws: 1000}, g}
			c.change(&in)
			audit, err := clipping.EstimateBatch(in.ctx, estimator.Rows(in.rows), in.contract, in.threshold, in.batches, in.g)
			if c.kind != nil {
				testkit.Fails(t, err, c.kind, c.name)
			} else {
				testkit.Sound(t, audit, err)
			}
			if moved := *g != *seeds.New(1); !errors.Is(err, c.kind) || moved != (err == nil) {
				t.Errorf("the error is %v; the generator moved: %v", err, moved)
			}
		})
	}
}

func TestBatchAuditOnHardInputs(t *testing.T) {
	t.Parallel()
	for x := range testkit.HardFloats(3) {
		for _, c := range []estimator.Contract{{Population: 16}, {Factor: x[0]}, {Weights: slices.Repeat([]float64{0, 1, x[2], 1}, 4)}} {
			rows := slices.Repeat([][]float64{{0}}, 16)
			rows[3], rows[9] = x[:1], x[1:2]
			audit, err := quickAudit(rows, c, x[2], 2)
			testkit.Sound(t, audit, err, x, c)
			for f, i := range intervals(audit) {
				if !(i.Low <= i.Estimate && i.Estimate <= i.High) || math.IsInf(i.Estimate, 0) {
					t.Errorf("%v, %+v: %s is %+v", x, c, figureNames[f], i)
				}
			}
		}
	}
}

func BenchmarkEstimateBatch(b *testing.B) {
	for _, shape := range [][2]int{{256, 650}, {64, 1 << 17}, {1 << 16, 4}} {
		b.Run(fmt.Sprint(shape[0], "x", shape[1]), func(b *testing.B) {
			g := seeds.New(0)
			s := estimator.Rows(normalRows(g, shape[0], shape[1], 0))
			b.ReportAllocs()
			for b.Loop() {
				testkit.Must(clipping.EstimateBatch(b.Context(), s, estimator.Contract{}, math.Sqrt(float64(shape[1])/32), clipping.BatchOptions{Size: 32}, g))
			}
		})
	}
}

// Exact: one row in 64 is 8 and the rest are 0, so the gradient could well be 1/8.
func TestBatchAuditOfOneLargeRow(t *testing.T) {
	rows := slices.Repeat([][]float64{{0}}, 64)
	rows[20] = []float64{8}
	if a := testkit.Must(quickAudit(rows, estimator.Contract{}, 0.1, 32)); a.GradNorm.High < 0.125 || a.Bias.High < 0.075 {
		t.Errorf("got %+v", a)
	}
}

// Statistical: at a coverage of 95%, fewer than 33 of 40 has probability 0.0007.
// The rows' sizes are lognormal, so that most samples lack the largest.
func TestBatchAuditAllowsForRowsThatItMissed(t *testing.T) {
	t.Parallel()
	const size = 8
	g := seeds.New(seeds.Derive(t.Name()))
	population := normalRows(g, 4000, 8, 0)
	for _, row := range population {
		floats.Scale(math.Exp(g.Normal(0, 0.6)), row)
	}
	mean := testkit.Must(estimator.Mean(nil, estimator.Rows(population), estimator.Contract{}))
	want, covered := testkit.ClipBatches(testkit.DrawBatches(population, size, 20_000, g), mean, 2.5), 0
	for range 40 {
		a := testkit.Must(quickAudit(testkit.DrawBatches(population, 1, 48, g), estimator.Contract{}, 2.5, size))
		if a.VarianceKept.Low <= want.VarianceKept && a.ClippedVariance.High >= want.ClippedVariance {
			covered++
		}
	}
	if covered < 33 {
		t.Errorf("%d of 40 audits allow for %+v", covered, want)
	}
}
