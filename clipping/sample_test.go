package clipping_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/reference"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// auditByCopy clips a copy of a whole population, and compares the two directly.
func auditByCopy(rows [][]float64, threshold float64) testkit.Clipped {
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
	var audit testkit.Clipped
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
			for f, i := range intervals(got) {
				if i.Low != i.High {
					t.Errorf("threshold %v: %s of a whole population is %v", threshold, figureNames[f], i)
				}
			}
			worst.Compare(got.ShareClipped.Estimate, want.ShareClipped, "share, threshold %v", threshold)
			worst.Compare(got.VarianceKept.Estimate, want.VarianceKept, "variance, threshold %v", threshold)
			worst.Compare(got.Bias.Estimate, want.Bias, "bias, threshold %v", threshold)
			worst.Compare(got.Cosine.Estimate, want.Cosine, "cosine, threshold %v", threshold)
			worst.Compare(got.GradNorm.Estimate, want.GradNorm, "‖∇f‖, threshold %v", threshold)
			worst.Compare(got.ClippedMeanNorm.Estimate, want.ClippedMeanNorm, "‖μ‖, threshold %v", threshold)
			worst.Compare(got.ClippedVariance.Estimate, want.ClippedVariance, "clipped variance, threshold %v", threshold)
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
	testkit.Close(t, "ShareClipped", got.ShareClipped.Estimate, want.ShareClipped, 1e-12)
	testkit.Close(t, "VarianceKept", got.VarianceKept.Estimate, want.VarianceKept, 1e-12)
	testkit.Close(t, "Bias", got.Bias.Estimate, want.Bias, 1e-12)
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
	state := regime.State{GradNorm: audit.GradNorm.Estimate, EstimatorVariance: audit.ClippedVariance.Estimate, Smoothness: 1}
	got := testkit.Must(state.BiasedDescentBound(floats.Dot(w, w)/2, step, audit.ClippedMeanNorm.Estimate, audit.Cosine.Estimate))
	testkit.Close(t, "the bound", got, want, 1e-14)
}

// Rounding tolerance, by hand: the rows 1, 2, 4 and 9 clip to 1, 2, 2 and 2. A row
// at the threshold is not clipped, and a row's variance does not depend on its size.
func TestSampleAuditOfFourRows(t *testing.T) {
	got := testkit.Must(clipping.Estimate(estimator.Flat([]float64{1, 2, 4, 9}, 1), estimator.Contract{RowSize: 8}, 2))
	testkit.Close(t, "ShareClipped", got.ShareClipped.Estimate, 0.5, 0)
	testkit.Close(t, "ClippedVariance", got.ClippedVariance.Estimate, 0.25, 1e-15)
}

// Identical bits: another shuffle would make other micro-batches, and clip them
// otherwise, so even a whole epoch of them is only a sample.
func TestMicroBatchesAreNoCensus(t *testing.T) {
	values := make([]float64, 64)
	seeds.New(seeds.Derive(t.Name())).FillNormal(values, 3, 1)
	audit := func(population int) clipping.BatchAudit {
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
		if audit.Bias.Low > 0 {
			biases++
		}
		if audit.Cosine != noCosine {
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
	sorted := slices.Sorted(slices.Values(values))
	effects := []string{"VarianceKept", "Bias", "Cosine"}
	for _, c := range []struct {
		name      string
		values    []float64
		threshold float64
		withheld  []string
	}{
		{"plenty of rows", values, 10, nil},
		{"clipped rows all alike", values, 2, nil},
		{"five rows clipped", values, sorted[194], nil},
		{"four rows clipped", values, sorted[195], effects},
		{"nothing clipped", values, 100, effects},
		{"16 rows", values[:16], 9, nil},
		{"15 rows", values[:15], 9, figureNames},
		{"sorted rows", sorted, 10, figureNames},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := testkit.Must(clipping.Estimate(estimator.Flat(c.values, 1), estimator.Contract{}, c.threshold))
			if names := withheld(got); !slices.Equal(names, c.withheld) {
				t.Errorf("%v are withheld, want %v:\n%v", names, c.withheld, got)
			}
		})
	}
}

// withheld names the figures whose bounds claim nothing.
func withheld(a clipping.BatchAudit) (names []string) {
	inf := math.Inf(1)
	for f, widest := range [][2]float64{{0, 1}, {0, 1}, {0, inf}, {0, inf}, {0, inf}, {0, inf}, {-1, 1}} {
		if i := intervals(a)[f]; [2]float64{i.Low, i.High} == widest {
			names = append(names, figureNames[f])
		}
	}
	return names
}

// Rounding tolerance: at each of Clopper and Pearson's bounds, a count as extreme
// as the one seen has a binomial probability of 0.025.
func TestBoundsOfTheShareClipped(t *testing.T) {
	values := make([]float64, 50)
	seeds.New(seeds.Derive(t.Name())).FillNormal(values, 10, 1)
	share := func(threshold float64) estimator.Interval {
		return testkit.Must(clipping.Estimate(estimator.Flat(values, 1), estimator.Contract{}, threshold)).ShareClipped
	}
	seven := share(slices.Sorted(slices.Values(values))[42])
	var atMostSix, atMostSeven float64
	for k := range 7 {
		atMostSix += distuv.Binomial{N: 50, P: seven.Low}.Prob(float64(k))
	}
	for k := range 8 {
		atMostSeven += distuv.Binomial{N: 50, P: seven.High}.Prob(float64(k))
	}
	testkit.Close(t, "7 or more at Low", 1-atMostSix, 0.025, 1e-9)
	testkit.Close(t, "7 or fewer at High", atMostSeven, 0.025, 1e-9)
	testkit.Close(t, "none at High", math.Pow(1-share(100).High, 50), 0.025, 1e-9)
	testkit.Close(t, "all at Low", math.Pow(share(1).Low, 50), 0.025, 1e-9)
}

// Statistical: at a coverage of 95%, fewer than 180 of 200 has probability 0.001.
// Each figure must also exclude something, or covering would be no feat.
func TestSampleAuditCoversThePopulation(t *testing.T) {
	t.Parallel()
	const threshold = 1.5
	population, g := diabetesRows(), seeds.New(seeds.Derive(t.Name()))
	truth := figuresOf(auditByCopy(population, threshold))
	covered, narrow := make([]int, len(truth)), make([]int, len(truth))
	for range 200 {
		rows := testkit.DrawBatches(population, 1, 512, g)
		for f, i := range intervals(testkit.Must(clipping.Estimate(estimator.Rows(rows), estimator.Contract{}, threshold))) {
			if i.Low <= truth[f] && truth[f] <= i.High {
				covered[f]++
			}
			if i.High < 2*i.Low {
				narrow[f]++
			}
		}
	}
	if slices.Min(covered) < 180 || slices.Min(narrow) < 180 {
		t.Errorf("of 200 intervals for %v, %v hold the truth and %v span less than a factor of 2", figureNames, covered, narrow)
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
	testkit.Fails(t, audit([]float64{1, 2}, estimator.Contract{Weights: []float64{1, 2}}, 1), estimator.ErrInvalidArgument, "Contract.Weights", "EstimateBatch")
	testkit.Fails(t, audit([]float64{1, 2}, estimator.Contract{RowSizes: []int{1, 2}}, 1), estimator.ErrInvalidArgument, "from 1 to 2")
	for x := range testkit.HardFloats(4) {
		c := estimator.Contract{Factor: x[2], Population: 18}
		got, err := clipping.Estimate(estimator.Flat(slices.Repeat(x[:2], 9), 1), c, x[3])
		testkit.Sound(t, got, err, x)
	}
}

func TestARowAtTheThresholdIsNotClipped(t *testing.T) {
	s := estimator.Flat([]float64{3, 4, -6, 8, 0, 1, 0, 0}, 2)
	for threshold, want := range map[float64]float64{5: 0.25, math.Nextafter(5, 0): 0.5} {
		if got := testkit.Must(clipping.Estimate(s, estimator.Contract{}, threshold)); got.ShareClipped.Estimate != want {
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
	if got := testkit.Must(clipping.Estimate(estimator.Flat(values, 1), estimator.Contract{}, 1)); got.Cosine.Estimate != -1 || got.Cosine.High >= 0 {
		t.Errorf("got %+v, want a cosine of −1", got)
	}
}

// As the mean of skewed rows grows, the audit tells each norm from zero just where
// estimator.Estimate does on a clipped copy.
func TestSampleAuditResolvesAsEstimateDoes(t *testing.T) {
	const threshold = 2
	noise := make([]float64, 150)
	seeds.New(seeds.Derive(t.Name())).FillNormal(noise, 0, 1)
	seen := map[[2]bool]bool{}
	for mean := -4.0; mean < 1; mean += 0.01 {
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
		want := [2]bool{!math.IsInf(b.High, 1), !math.IsInf(c.High, 1)}
		got := testkit.Must(clipping.Estimate(estimator.Flat(raw, 1), estimator.Contract{}, threshold))
		want[0] = want[0] && got.ShareClipped.Estimate >= 5.0/150
		seen[want] = true
		if want != [2]bool{got.Bias.Low > 0, got.ClippedMeanNorm.Low > 0} {
			t.Fatalf("mean %v: %+v, where the bias has the noise scale %+v and the clipped rows %+v", mean, got, b, c)
		}
	}
	if len(seen) < 3 {
		t.Errorf("only %v came up", seen)
	}
}

// Rows this many are clipped in parts. Each value is worked by hand, with the only
// short row in neither the first part nor the last.
func TestEveryPartOfATallSampleIsClipped(t *testing.T) {
	const n = 100_000
	values := slices.Repeat([]float64{2}, n)
	values[n/2] = 0.5
	got := testkit.Must(clipping.Estimate(estimator.Flat(values, 1), estimator.Contract{Population: n}, 1))
	testkit.Close(t, "ShareClipped", got.ShareClipped.Estimate, (n-1.0)/n, 1e-15)
	testkit.Close(t, "ClippedMeanNorm", got.ClippedMeanNorm.Estimate, (n-0.5)/n, 1e-12)
}

// Rounding tolerance, against clipping a copy, where one row is a trillion times too long or all
// share a large offset. The bias and the angle come from sums that either could cancel.
func TestSampleAuditSurvivesAnOutlierAndAnOffset(t *testing.T) {
	const count, dim = 40, 50
	for _, c := range []struct{ offset, outlier, tolerance float64 }{{1, 1e12, 1e-12}, {1e6, 1, 1e-8}} { // ‖g‖ − C has lost six digits
		values := make([]float64, count*dim)
		seeds.New(seeds.Derive(t.Name())).FillNormal(values, c.offset, 1)
		floats.Scale(c.outlier, values[dim:2*dim])
		threshold := floats.Norm(values[:dim], 2) * (1 - 1e-9)
		want := figuresOf(auditByCopy(slices.Collect(slices.Chunk(values, dim)), threshold))
		for f, i := range intervals(testkit.Must(clipping.Estimate(estimator.Flat(values, dim), estimator.Contract{Population: count}, threshold))) {
			testkit.Close(t, figureNames[f], i.Estimate, want[f], c.tolerance)
		}
	}
}
