package clipping_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/reference"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// auditByCopy clips a copy of a whole population, and compares the two directly.
func auditByCopy(rows [][]float64, threshold float64) clipping.SampleAudit {
	summarise := func(rows [][]float64) (mean []float64, variance float64) {
		mean = make([]float64, len(rows[0]))
		for _, row := range rows {
			floats.AddScaled(mean, 1/float64(len(rows)), row)
		}
		for _, row := range rows {
			variance += math.Pow(floats.Distance(row, mean, 2), 2)
		}
		return mean, variance
	}
	var audit clipping.SampleAudit
	var clipped [][]float64
	for _, row := range rows {
		clipped = append(clipped, testkit.Must(clipping.ByNorm(nil, row, threshold)))
		if floats.Norm(row, 2) > threshold {
			audit.ShareClipped += 1 / float64(len(rows))
		}
	}
	mean, variance := summarise(rows)
	clippedMean, clippedVariance := summarise(clipped)
	audit.VarianceKept, audit.Bias = clippedVariance/variance, floats.Distance(mean, clippedMean, 2)
	audit.ClippedVariance = clippedVariance / float64(len(rows))
	audit.GradNorm, audit.ClippedMeanNorm = floats.Norm(mean, 2), floats.Norm(clippedMean, 2)
	audit.Cosine = floats.Dot(mean, clippedMean) / audit.GradNorm / audit.ClippedMeanNorm
	return audit
}

// diabetesRows returns real gradients, each repeated side by side so that the
// rows are long enough for the assembly, and one zero row.
func diabetesRows() (rows [][]float64) {
	for single := range slices.Chunk(reference.LeastSquares(), reference.LeastSquaresColumns) {
		var row []float64
		for _, x := range slices.Repeat(single, 4) {
			row = append(row, float64(x)/2)
		}
		rows = append(rows, row)
	}
	return append(rows, make([]float64, len(rows[0])))
}

// Rounding tolerance, against clipping a copy.
func TestAccuracySampleAudit(t *testing.T) {
	rows := diabetesRows()
	var worst testkit.Worst
	for _, threshold := range []float64{1e-100, 1e-9, 0.1, 1, 3, 8, 1e9} {
		want := auditByCopy(rows, threshold)
		for _, unit := range []float64{1, -1e-30, 1e100} {
			var stored []float64
			for _, row := range rows {
				stored = append(stored, floats.ScaleTo(make([]float64, len(row)), unit/4, row)...)
			}
			c := estimator.Contract{Population: len(rows), Factor: unit, Precondition: slices.Repeat([]float64{4}, len(rows[0]))}
			got := testkit.Must(clipping.Estimate(estimator.Flat(stored, len(rows[0])), c, threshold))
			if !got.BiasResolved || !got.CosineResolved || !got.ClippedMeanResolved {
				t.Errorf("threshold %v: %+v is unresolved for a whole population", threshold, got)
			}
			worst.Compare(got.ShareClipped, want.ShareClipped, "share, threshold %v", threshold)
			worst.Compare(got.VarianceKept, want.VarianceKept, "variance, threshold %v", threshold)
			worst.Compare(got.Bias, want.Bias, "bias, threshold %v", threshold)
			worst.Compare(got.Cosine, want.Cosine, "cosine, threshold %v", threshold)
			worst.Compare(got.GradNorm, want.GradNorm, "‖∇f‖, threshold %v", threshold)
			worst.Compare(got.ClippedMeanNorm, want.ClippedMeanNorm, "‖μ‖, threshold %v", threshold)
			worst.Compare(got.ClippedVariance, want.ClippedVariance, "clipped variance, threshold %v", threshold)
		}
	}
	worst.Require(t, "clipping.Estimate", 1e-12)
}

// Rounding tolerance, against clipping a copy, on rows of several tiles.
func TestSampleAuditOfLongRows(t *testing.T) {
	const count, dim, threshold = 20, 10_000, 141
	values := make([]float64, count*dim)
	seeds.New(seeds.Derive(t.Name())).FillNormal(values, 1, 1)
	want := auditByCopy(slices.Collect(slices.Chunk(values, dim)), threshold)
	got := testkit.Must(clipping.Estimate(estimator.Flat(values, dim), estimator.Contract{Population: count}, threshold))
	testkit.Close(t, "ShareClipped", got.ShareClipped, want.ShareClipped, 1e-12)
	testkit.Close(t, "VarianceKept", got.VarianceKept, want.VarianceKept, 1e-12)
	testkit.Close(t, "Bias", got.Bias, want.Bias, 1e-12)
}

// Rounding tolerance: on f(w) = ‖w‖²/2 the biased bound is an equality, so the
// audit must lead to the mean loss after a step along each clipped row.
func TestSampleAuditFeedsBiasedDescentBound(t *testing.T) {
	const step, threshold = 0.3, 1.5
	rows := diabetesRows()
	w := testkit.Must(estimator.Mean(nil, estimator.Rows(rows), estimator.Contract{})) // ∇f = w
	var want float64
	for _, row := range rows {
		next := floats.AddScaledTo(make([]float64, len(w)), w, -step, testkit.Must(clipping.ByNorm(nil, row, threshold)))
		want += floats.Dot(next, next) / 2 / float64(len(rows))
	}
	audit := testkit.Must(clipping.Estimate(estimator.Rows(rows), estimator.Contract{Population: len(rows)}, threshold))
	state := regime.State{GradNorm: audit.GradNorm, EstimatorVariance: audit.ClippedVariance, Smoothness: 1}
	got := testkit.Must(state.BiasedDescentBound(floats.Dot(w, w)/2, step, audit.ClippedMeanNorm, audit.Cosine))
	testkit.Close(t, "the bound", got, want, 1e-14)
}

// Rounding tolerance, by hand: the rows 1, 2, 4 and 9 clip to 1, 2, 2 and 2. A row
// at the threshold is not clipped, and a row's variance does not depend on its size.
func TestSampleAuditOfFourRows(t *testing.T) {
	got := testkit.Must(clipping.Estimate(estimator.Flat([]float64{1, 2, 4, 9}, 1), estimator.Contract{RowSize: 8}, 2))
	testkit.Close(t, "ShareClipped", got.ShareClipped, 0.5, 0)
	testkit.Close(t, "ClippedVariance", got.ClippedVariance, 0.25, 1e-15)
}

// Identical bits: another shuffle would make other micro-batches, and clip them
// otherwise, so even a whole epoch of them is only a sample.
func TestMicroBatchesAreNoCensus(t *testing.T) {
	values := make([]float64, 64)
	seeds.New(seeds.Derive(t.Name())).FillNormal(values, 3, 1)
	audit := func(population int) clipping.SampleAudit {
		return testkit.Must(clipping.Estimate(estimator.Flat(values, 1), estimator.Contract{RowSize: 4, Population: population}, 3))
	}
	if epoch, sample := audit(256), audit(0); epoch.Bias != sample.Bias || epoch.Cosine != sample.Cosine {
		t.Errorf("an epoch gives %+v, a sample %+v", epoch, sample)
	}
}

// Statistical: clipping moves no symmetric law's mean, so every resolved bias
// is a false alarm. At the nominal 2.5%, 12 or more of 200 has probability 0.005.
func TestSampleAuditFindsNoBiasInPureNoise(t *testing.T) {
	g := seeds.New(seeds.Derive(t.Name()))
	values := make([]float64, 64*20)
	var biases, cosines int
	for range 200 {
		g.FillNormal(values, 0, 1)
		audit := testkit.Must(clipping.Estimate(estimator.Flat(values, 20), estimator.Contract{}, 4))
		if audit.BiasResolved {
			biases++
		}
		if audit.CosineResolved {
			cosines++
		}
	}
	if biases >= 12 || cosines >= 12 {
		t.Errorf("of 200 samples, %d resolved a bias and %d a cosine", biases, cosines)
	}
}

func TestSampleAuditSaysWhenItCannotTell(t *testing.T) {
	values := make([]float64, 200)
	seeds.New(seeds.Derive(t.Name())).FillNormal(values, 10, 1)
	for _, c := range []struct {
		name         string
		values       []float64
		threshold    float64
		bias, cosine bool
	}{
		{"plenty of rows", values, 10, true, true},
		{"clipped rows all alike", values, 2, true, true},
		{"nothing clipped", values, 100, false, true},
		{"too few rows", values[:15], 2, false, false},
		{"sorted rows", slices.Sorted(slices.Values(values)), 10, false, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := testkit.Must(clipping.Estimate(estimator.Flat(c.values, 1), estimator.Contract{}, c.threshold))
			if got.BiasResolved != c.bias || (got.Bias != 0) != c.bias {
				t.Errorf("%+v: want a bias: %v", got, c.bias)
			}
			if slices.Contains([]bool{got.CosineResolved, got.ClippedMeanResolved, got.Cosine != 0, got.GradNorm != 0, got.ClippedMeanNorm != 0}, !c.cosine) {
				t.Errorf("%+v: want a cosine and norms: %v", got, c.cosine)
			}
		})
	}
}

// As the mean of these rows grows, their signal first excludes zero, and only
// later carries a cosine.
func TestCosineNeedsMoreThanAResolvedSignal(t *testing.T) {
	var barely, firmly int
	for mean := 0.2; mean < 1; mean += 0.02 {
		s := estimator.Flat(slices.Repeat([]float64{mean + 1, mean + 1, mean - 1, mean - 1}, 16), 1)
		scale := testkit.Must(estimator.Estimate(s, estimator.Contract{})).NoiseScale
		if math.IsInf(scale.High, 1) {
			continue
		}
		want := scale.High <= 4*scale.Estimate
		if got := testkit.Must(clipping.Estimate(s, estimator.Contract{}, 100)); got.CosineResolved != want {
			t.Errorf("noise scale %+v: %+v", scale, got)
		}
		if want {
			firmly++
		} else {
			barely++
		}
	}
	if barely == 0 || firmly == 0 {
		t.Errorf("%d signals were barely resolved and %d firmly; want some of each", barely, firmly)
	}
}

func TestSampleAuditOnHardInputs(t *testing.T) {
	audit := func(values []float64, c estimator.Contract, threshold float64) error {
		return testkit.Err(clipping.Estimate(estimator.Flat(values, 1), c, threshold))
	}
	testkit.Fails(t, audit([]float64{1}, estimator.Contract{}, 1), estimator.ErrTooFewRows)
	testkit.Fails(t, audit([]float64{1, 2}, estimator.Contract{}, 0), estimator.ErrInvalidArgument, "threshold is 0")
	testkit.Fails(t, audit([]float64{1, 1}, estimator.Contract{}, 1), estimator.ErrInvalidArgument, "identical")
	testkit.Fails(t, audit([]float64{1, math.NaN()}, estimator.Contract{}, 1), estimator.ErrNonFinite, "row 1")
	testkit.Fails(t, audit([]float64{1, 2}, estimator.Contract{RowSizes: []int{1, 2}}, 1), estimator.ErrInvalidArgument, "from 1 to 2")
	for x := range testkit.HardFloats(4) {
		c := estimator.Contract{Factor: x[2], Population: 18}
		got, err := clipping.Estimate(estimator.Flat(slices.Repeat(x[:2], 9), 1), c, x[3])
		testkit.Sound(t, got, err, x)
	}
}

// The chapter's two-point law, seen only through draws. Clipping at 2 has a bias
// of exactly 0.6 and keeps 13% of the variance.
func ExampleEstimate() {
	law := estimator.Discrete{Values: []float64{-9, 19.0 / 9}, Probabilities: []float64{0.1, 0.9}}
	draws := make([]float64, 100_000)
	if err := law.Fill(draws, seeds.New(seeds.Derive("clipping-rows"))); err != nil {
		panic(err)
	}
	for _, rows := range []int{20, len(draws)} {
		audit, err := clipping.Estimate(estimator.Flat(draws[:rows], 1), estimator.Contract{}, 2)
		if err != nil {
			panic(err)
		}
		fmt.Printf("%d rows: variance kept %.2f, ", rows, audit.VarianceKept)
		if audit.BiasResolved {
			fmt.Printf("bias %.1f\n", audit.Bias)
		} else {
			fmt.Println("bias unresolved")
		}
	}
	// Output:
	// 20 rows: variance kept 0.13, bias unresolved
	// 100000 rows: variance kept 0.13, bias 0.6
}

func BenchmarkEstimate(b *testing.B) {
	const rows, dim = 64, 1 << 20
	values := make([]float32, rows*dim)
	g := seeds.New(0)
	for i := range values {
		values[i] = float32(g.Float64())
	}
	b.SetBytes(4 * rows * dim)
	b.ReportAllocs()
	for b.Loop() {
		testkit.Must(clipping.Estimate(estimator.Flat(values, dim), estimator.Contract{}, math.Sqrt(dim/3.0)))
	}
}

func TestARowAtTheThresholdIsNotClipped(t *testing.T) {
	s := estimator.Flat([]float64{3, 4, -6, 8, 0, 1, 0, 0}, 2)
	for threshold, want := range map[float64]float64{5: 0.25, math.Nextafter(5, 0): 0.5} {
		if got := testkit.Must(clipping.Estimate(s, estimator.Contract{}, threshold)); got.ShareClipped != want {
			t.Errorf("threshold %v: ShareClipped = %v, want %v", threshold, got.ShareClipped, want)
		}
	}
}

// In one dimension the unbiased signals always put an uphill cosine below −1.
func TestCosineStopsAtMinusOne(t *testing.T) {
	g, values := seeds.New(seeds.Derive(t.Name())), make([]float64, 1000)
	for i := range values {
		if values[i] = -1; g.Float64() < 0.25 {
			values[i] = 9
		}
	}
	if got := testkit.Must(clipping.Estimate(estimator.Flat(values, 1), estimator.Contract{}, 1)); !got.CosineResolved || got.Cosine != -1 {
		t.Errorf("got %+v, want a cosine of −1", got)
	}
}

// As the mean of skewed rows grows, the audit resolves each figure just where
// estimator.Estimate does on a clipped copy.
func TestSampleAuditResolvesAsEstimateDoes(t *testing.T) {
	const threshold = 2
	noise := make([]float64, 150)
	seeds.New(seeds.Derive(t.Name())).FillNormal(noise, 0, 1)
	seen := map[[2]bool]bool{}
	for mean := -4.0; mean < 1; mean += 0.004 {
		var raw, clipped, bias []float64
		for _, x := range noise {
			x = mean + math.Exp(x/2)
			c := max(-threshold, min(x, threshold))
			raw, clipped, bias = append(raw, x), append(clipped, c), append(bias, c-x)
		}
		scale := func(values []float64) estimator.Interval {
			return testkit.Must(estimator.Estimate(estimator.Flat(values, 1), estimator.Contract{})).NoiseScale
		}
		b, c := scale(bias), scale(clipped)
		want := [2]bool{!math.IsInf(b.High, 1), !math.IsInf(c.High, 1) && c.High <= 4*c.Estimate}
		got := testkit.Must(clipping.Estimate(estimator.Flat(raw, 1), estimator.Contract{}, threshold))
		if seen[want] = true; want != [2]bool{got.BiasResolved, got.ClippedMeanResolved} {
			t.Fatalf("mean %v: %+v, where the bias has the noise scale %+v and the clipped rows %+v", mean, got, b, c)
		}
	}
	if len(seen) < 3 {
		t.Errorf("only %v came up", seen)
	}
}

// As neighbours grow less alike, the audit warns just where estimator.Estimate does.
func TestSampleAuditHasTheWarningsOfEstimate(t *testing.T) {
	const count, dim = 64, 20
	noise, seen := make([]float64, (count+1)*dim), map[bool]bool{}
	seeds.New(seeds.Derive(t.Name())).FillNormal(noise, 0, 1)
	for rho := 0.0; rho > -0.6; rho -= 0.02 {
		s := estimator.Flat(floats.AddScaledTo(make([]float64, count*dim), noise[dim:], rho, noise[:count*dim]), dim)
		want := testkit.Must(estimator.Estimate(s, estimator.Contract{})).Warnings
		if got := testkit.Must(clipping.Estimate(s, estimator.Contract{}, 4)).Warnings; !slices.Equal(got, want) {
			t.Errorf("ρ = %v: warnings %q, want %q", rho, got, want)
		}
		seen[slices.Contains(want, estimator.WarnAlternatingRows)] = true
	}
	if len(seen) < 2 {
		t.Errorf("only %v came up", seen)
	}
}
