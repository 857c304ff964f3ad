package clipping_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/reference"
	"github.com/gradregime/gradregime/seeds"
)

// The printed digits, and the full value to 1e-14.
func TestChapterNumbers(t *testing.T) {
	paretoBias := func(threshold float64) float64 { return testkit.Must(clipping.Exact(heavyPareto, threshold)).Bias }
	audit := testkit.Must(clipping.Exact(twoPoint, 2))
	for _, c := range []struct {
		name      string
		got, full float64
		printed   string
	}{
		{"Pareto bias at 2", paretoBias(2), -0.8944271909999159, "-0.894"},
		{"Pareto bias at 4", paretoBias(4), -0.7559289460184545, "-0.756"},
		{"Pareto bias at 16", paretoBias(16), -0.45883146774112354, "-0.459"},
		{"Pareto bias at 64", paretoBias(64), -0.24433888871261045, "-0.244"},
		{"Pareto variance", testkit.Must(clipping.Exact(heavyPareto, 2)).Variance, math.Inf(1), "+Inf"},
		{"two-point mean", audit.Mean, 1, "1"},
		{"two-point variance, in ninths", 9 * audit.Variance, 100, "100"},
		{"two-point clipped mean", audit.ClippedMean, 1.6, "1.6"},
		{"two-point clipped variance", audit.ClippedVariance, 1.44, "1.44"},
		{"two-point bias", audit.Bias, 0.6, "0.6"},
	} {
		t.Run(c.name, func(t *testing.T) {
			testkit.Close(t, "its value", c.got, c.full, 1e-14)
			if printed := fmt.Sprintf("%.3g", c.got); printed != c.printed {
				t.Errorf("it prints as %s, want %s", printed, c.printed)
			}
		})
	}
}

// Rounding tolerance, against closed forms at 120 digits.
func TestAccuracyExactCentredPareto(t *testing.T) {
	var worst testkit.Worst
	for _, c := range reference.Cases[struct {
		Shape, Scale, Threshold, Bias float64
		ClippedVariance               float64 `json:"clipped_variance"`
	}]("pareto.json") {
		law := estimator.Pareto{Shape: c.Shape, Scale: c.Scale}
		audit := testkit.Must(clipping.Exact(law, c.Threshold))
		worst.Compare(audit.Bias, c.Bias, "bias of %+v at %v", law, c.Threshold)
		worst.Compare(audit.ClippedVariance, c.ClippedVariance, "variance of %+v at %v", law, c.Threshold)
	}
	worst.Require(t, "Exact, centred Pareto, shapes 1.01 to 3, thresholds 0.01 to 1e9", 1e-14)
}

// Rounding tolerance, against the same references and, for the corners, those
// at 1200 digits. Subnormal values are held as in compareAudit.
func TestAccuracyParetoBias(t *testing.T) {
	var ordinary, corners testkit.Worst
	for _, c := range reference.Cases[struct{ Shape, Scale, Threshold, Bias float64 }]("pareto.json") {
		ordinary.Compare(testkit.Must(clipping.ParetoBias(c.Shape, c.Scale, c.Threshold)), c.Bias, "%+v", c)
	}
	for _, c := range reference.Cases[continuousCase]("clipped.json") {
		if c.Law == "pareto" && c.Mean == 0 {
			got := testkit.Must(clipping.ParetoBias(c.Index, c.Scale, c.Threshold))
			corners.Record(math.Abs(got-c.Want[2])/max(math.Abs(c.Want[2]), 0x1p-1022), "%+v", c)
		}
	}
	ordinary.Require(t, "ParetoBias, shapes 1.01 to 3, thresholds 0.01 to 1e9", 1e-14)
	corners.Require(t, "ParetoBias, shapes 1 + 1e-9 to 1e12, either side of m − s", 1e-14)
}

// Rounding tolerance, by hand, where the formula's parts leave float64's range.
func TestParetoBiasAtExtremes(t *testing.T) {
	for name, c := range map[string]struct{ shape, scale, threshold, want float64 }{
		"s/(m + C) underflows": {1.5, 0x1p-500, 0x1p600, -0x1p-1049},
		"m + C overflows":      {2, 0x1p1022, 0x1p1023, -0x1p1020},
		"the power underflows": {11, 0x1p10, 0x1p118, -0x1p-1070 / 10},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Close(t, "the bias", testkit.Must(clipping.ParetoBias(c.shape, c.scale, c.threshold)), c.want, 1e-15)
		})
	}
	testkit.Fails(t, testkit.Err(clipping.ParetoBias(1, 1, 1)), estimator.ErrInvalidArgument, "Shape is 1")
	testkit.Fails(t, testkit.Err(clipping.ParetoBias(2, 1, 0)), estimator.ErrInvalidArgument, "threshold is 0")
	for x := range testkit.HardFloats(3) {
		bias, err := clipping.ParetoBias(x[0], x[1], x[2])
		testkit.Sound(t, bias, err, x)
	}
}

// Identical bits. Quadrature rounds each of these variances to just past a limit
// that no clipped law can exceed.
func TestClippedVarianceStaysWithinItsLimits(t *testing.T) {
	for name, c := range map[string]struct {
		law              estimator.Law
		threshold, limit float64
	}{
		"the law's variance":    {estimator.Gaussian{SD: 1}, 40, 1},
		"the threshold squared": {estimator.StudentT{Nu: 5, Scale: 1}, 0x1p-70, 0x1p-140},
	} {
		t.Run(name, func(t *testing.T) {
			if got := testkit.Must(clipping.Exact(c.law, c.threshold)).ClippedVariance; got > c.limit {
				t.Errorf("ClippedVariance is %v, above %v", got, c.limit)
			}
		})
	}
}

// A continuousCase is a row of clipped.json.
type continuousCase struct {
	Law                           string
	Index, Scale, Mean, Threshold float64
	Want                          [3]float64
}

// compareAudit records the errors against a clipped mean, a clipped variance
// and a bias. Subnormal values are held to the spacing of the least normal one.
func compareAudit(worst *testkit.Worst, law estimator.Law, threshold float64, want [3]float64) {
	audit := testkit.Must(clipping.Exact(law, threshold))
	for i, got := range []float64{audit.ClippedMean, audit.ClippedVariance, audit.Bias} {
		worst.Record(math.Abs(got-want[i])/max(math.Abs(want[i]), 0x1p-1022),
			"%s of %.99s at %v", []string{"mean", "variance", "bias"}[i], fmt.Sprintf("%+v", law), threshold)
	}
}

// Rounding tolerance, against closed forms at 1200 digits. A tail as small as
// e^−1000 is the exponential of a rounded exponent, and so is off by some 1000
// roundings.
func TestAccuracyExactContinuous(t *testing.T) {
	t.Parallel()
	worst := map[string]*testkit.Worst{"gaussian": {}, "student": {}, "pareto": {}}
	for _, c := range reference.Cases[continuousCase]("clipped.json") {
		law := map[string]estimator.Law{
			"gaussian": estimator.Gaussian{Mean: c.Mean, SD: c.Scale},
			"student":  estimator.StudentT{Nu: c.Index, Scale: c.Scale, Mean: c.Mean},
			"pareto":   estimator.Pareto{Shape: c.Index, Scale: c.Scale, Mean: c.Mean},
		}[c.Law]
		compareAudit(worst[c.Law], law, c.Threshold, c.Want)
	}
	const sizes = "threshold/scale 1e-190 to 1e350, |mean|/scale 0 to 1e200, units 1e±100"
	worst["gaussian"].Require(t, "Exact, Gaussian, "+sizes, 1e-12)
	worst["student"].Require(t, "Exact, StudentT, ν 1 + 1e-9 to 1e12, "+sizes, 1e-12)
	worst["pareto"].Require(t, "Exact, Pareto, shapes 1 + 1e-9 to 1e12, "+sizes, 1e-12)
}

// Rounding tolerance, against the definitions in math/big.
func TestAccuracyExactDiscrete(t *testing.T) {
	var worst testkit.Worst
	g := seeds.New(seeds.Derive("discrete audits"))
	for _, unit := range []float64{1e-100, 1, 1e100} {
		for _, offset := range []float64{0, 1e-12, 0.5, -1e8} {
			for _, pairs := range []int{1, 3, 50} {
				var law estimator.Discrete
				for range pairs { // mirrored pairs make the sums cancel as far as they can
					x, p := g.Normal(0, 1), 0.5/float64(pairs)
					law.Values = append(law.Values, unit*(offset+x), unit*(offset-x))
					law.Probabilities = append(law.Probabilities, p, p)
				}
				for _, threshold := range []float64{1e-30 * unit, 0.3 * unit, 1.5 * unit, 1e8 * unit, 1e300} {
					raw, first, second, n := exactly(0), exactly(0), exactly(0), exactly(float64(2*pairs))
					for _, x := range law.Values {
						y := exactly(max(-threshold, min(x, threshold)))
						raw, first, second = raw.plus(exactly(x)), first.plus(y), second.plus(y.times(y))
					}
					compareAudit(&worst, law, threshold, [3]float64{
						first.over(n).rounded(),
						second.times(n).minus(first.times(first)).over(n.times(n)).rounded(),
						first.minus(raw).over(n).rounded(),
					})
				}
			}
		}
	}
	worst.Require(t, "Exact, Discrete, 2 to 100 values, |mean|/spread 0 to 1e8, units 1e±100", 1e-15)
}

// Rounding tolerance relative to the largest value: a symmetric law has no bias
// and no clipped mean, in whatever order its values come.
func TestAccuracyExactDiscreteAtSignChange(t *testing.T) {
	var worst testkit.Worst
	g := seeds.New(seeds.Derive("symmetric laws"))
	for pairs := 1; pairs <= 50; pairs++ {
		law := estimator.Discrete{Probabilities: slices.Repeat([]float64{0.5 / float64(pairs)}, 2*pairs)}
		for range pairs {
			x := g.Normal(0, 1)
			law.Values = append(law.Values, x, -x)
		}
		slices.Sort(law.Values)
		a := testkit.Must(clipping.Exact(law, 0.3))
		worst.Record(max(math.Abs(a.Mean), math.Abs(a.ClippedMean), math.Abs(a.Bias))/slices.Max(law.Values), "%d values", 2*pairs)
	}
	worst.Require(t, "Exact, Discrete of 2 to 100 values at a change of sign, as a share of the largest", 1e-30)
}

// Rounding tolerance relative to the threshold, where a skewed law's bias or
// clipped mean passes through 0. For shape 2 and scale 1 the bias is rational:
// with the bounds at x = 2 − μ − C and y = 2 − μ + C it is (x − 1)²/x − 1/y.
func TestAccuracyExactParetoAtSignChange(t *testing.T) {
	var worst testkit.Worst
	for _, threshold := range []float64{1e-6, 0.01, 0.3, 0.5} {
		c, one := exactly(threshold), exactly(1)
		bias := func(mean float64) precise {
			centre := exactly(2).minus(exactly(mean))
			x, y := centre.minus(c), centre.plus(c)
			return x.minus(one).times(x.minus(one)).over(x).minus(one.over(y))
		}
		clippedMean := func(mean float64) precise { return bias(mean).plus(exactly(mean)) }
		// The bias vanishes where x + 1/x − 1/y = 2, the clipped mean where xy = 2.
		low, high := -1.0, 0.0
		for range 100 {
			if middle := (low + high) / 2; bias(middle).Sign() > 0 {
				low = middle
			} else {
				high = middle
			}
		}
		for _, mean := range []float64{low, high, 2 - math.Sqrt(2+threshold*threshold)} {
			audit := testkit.Must(clipping.Exact(estimator.Pareto{Shape: 2, Scale: 1, Mean: mean}, threshold))
			want, got := bias(mean).rounded(), audit.Bias
			if mean > 0 {
				want, got = clippedMean(mean).rounded(), audit.ClippedMean
			}
			if math.Abs(want) > 1e-9*threshold {
				t.Errorf("mean %v and threshold %v are not at a sign change: %v", mean, threshold, want)
			}
			worst.Record(math.Abs(got-want)/threshold, "mean %v, threshold %v", mean, threshold)
		}
	}
	worst.Require(t, "Exact, Pareto of shape 2 at a change of sign, as a share of the threshold", 2e-15)
}

// Statistical tolerance: 4.5 standard errors of the clipped draws' mean, and of
// their mean square about the exact mean.
func TestExactAgreesWithClippedDraws(t *testing.T) {
	draws, g := make([]float64, 50_000), seeds.New(seeds.Derive("clipped draws"))
	agrees := func(name string, law estimator.Law, want float64) {
		mean, sd := stat.MeanStdDev(draws, nil)
		if !(math.Abs(mean-want) <= 4.5*stat.StdErr(sd, float64(len(draws)))) {
			t.Errorf("%#v: clipped %s is %v by simulation, %v by Exact", law, name, mean, want)
		}
	}
	for _, law := range sampleLaws {
		for _, threshold := range []float64{0.5, 4} {
			audit := testkit.Must(clipping.Exact(law, threshold))
			testkit.Must(draws, law.Fill(draws, g))
			testkit.Must(clipping.ByValue(draws, draws, threshold))
			agrees("mean", law, audit.ClippedMean)
			for i, x := range draws {
				draws[i] = (x - audit.ClippedMean) * (x - audit.ClippedMean)
			}
			agrees("variance", law, audit.ClippedVariance)
		}
	}
}

// Identical bits: a power of two changes nothing but exponents.
func TestExactScalesWithTheUnit(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		law, threshold := drawLaw(t), drawDecades(t, "threshold", -3, 3)
		unit := math.Ldexp(1, rapid.IntRange(-330, 330).Draw(t, "exponent"))
		a, b := testkit.Must(clipping.Exact(law(1), threshold)), testkit.Must(clipping.Exact(law(unit), unit*threshold))
		for i, field := range [][3]float64{
			{a.Mean, b.Mean, unit}, {a.ClippedMean, b.ClippedMean, unit}, {a.Bias, b.Bias, unit},
			{a.Variance, b.Variance, unit * unit}, {a.ClippedVariance, b.ClippedVariance, unit * unit},
		} {
			underflows := min(math.Abs(field[0]), math.Abs(field[1])) < 0x1p-1022
			if underflows && math.Abs(field[0]*field[2]-field[1]) > 0x1p-1022*max(1, field[2]) ||
				!underflows && field[0]*field[2] != field[1] {
				t.Errorf("field %d of %+v is not %v times that of %+v", i, b, field[2], a)
			}
		}
	})
}

// Rounding tolerance: the bias and the clipped mean come by different routes.
func TestExactBiasIsTheMoveOfTheMean(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		a := testkit.Must(clipping.Exact(drawLaw(t)(1), drawDecades(t, "threshold", -3, 3)))
		if math.Abs(a.Mean+a.Bias-a.ClippedMean) > 1e-14*(math.Abs(a.Mean)+math.Abs(a.Bias)+math.Sqrt(a.ClippedVariance)) {
			t.Errorf("Mean + Bias is not ClippedMean in %+v", a)
		}
	})
}

// Identical bits.
func TestExactSpecialCases(t *testing.T) {
	constant := estimator.Discrete{Values: []float64{0.7, 0.9, -5}, Probabilities: []float64{0.3, 0.7, 0}}
	for _, c := range []struct {
		law                  estimator.Law
		threshold            float64
		mean, variance, bias float64
	}{
		{estimator.Gaussian{}, 1, 0, 0, 0},
		{estimator.Gaussian{Mean: -3}, 2, -2, 0, 1},
		{estimator.Gaussian{Mean: 1e300, SD: 1e-100}, 2, 2, 0, -1e300},
		{estimator.Gaussian{SD: 1}, 1e-200, 0, 0, 0}, // the variance underflows
		{estimator.Pareto{Shape: 1.5, Scale: 1, Mean: 5}, 3, 3, 0, -2},
		{constant, 1e-200, 1e-200, 0, -0.84},
	} {
		t.Run(fmt.Sprintf("%T%[1]v at %v", c.law, c.threshold), func(t *testing.T) {
			a := testkit.Must(clipping.Exact(c.law, c.threshold))
			if got, want := fmt.Sprint(a.ClippedMean, a.ClippedVariance, a.Bias), fmt.Sprint(c.mean, c.variance, c.bias); got != want {
				t.Errorf("clipped mean, variance and bias are %s, want %s", got, want)
			}
		})
	}
}

// Identical bits.
func TestPointersAreTheirLaws(t *testing.T) {
	for i, pointer := range []estimator.Law{
		new(sampleLaws[0].(estimator.Gaussian)), new(sampleLaws[1].(estimator.StudentT)),
		new(sampleLaws[2].(estimator.Pareto)), new(sampleLaws[3].(estimator.Discrete)),
	} {
		if testkit.Must(clipping.Exact(pointer, 2)) != testkit.Must(clipping.Exact(sampleLaws[i], 2)) ||
			testkit.Must(clipping.Threshold(pointer, 0.1)) != testkit.Must(clipping.Threshold(sampleLaws[i], 0.1)) {
			t.Errorf("%T differs from its law", pointer)
		}
	}
}

func TestExactErrors(t *testing.T) {
	for mention, law := range map[string]estimator.Law{
		"law is nil":          nil,
		"*estimator.Gaussian": (*estimator.Gaussian)(nil),
		"*estimator.Discrete": (*estimator.Discrete)(nil),
		"struct":              struct{ estimator.Pareto }{heavyPareto},
		"Pareto.Shape is 1":   estimator.Pareto{Shape: 1, Scale: 1},
		"StudentT.Nu is -Inf": estimator.StudentT{Nu: math.Inf(-1), Scale: 1},
	} {
		t.Run(mention, func(t *testing.T) {
			testkit.Fails(t, testkit.Err(clipping.Exact(law, 1)), estimator.ErrInvalidArgument, mention)
			testkit.Fails(t, testkit.Err(clipping.Threshold(law, 1)), estimator.ErrInvalidArgument, mention)
		})
	}
	for _, threshold := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		testkit.Fails(t, testkit.Err(clipping.Exact(twoPoint, threshold)), estimator.ErrInvalidArgument, fmt.Sprint("threshold is ", threshold))
	}
	testkit.Fails(t, testkit.Err(clipping.Exact(estimator.Gaussian{SD: 1e200}, 1)), estimator.ErrOutOfRange, "variance")
	testkit.Fails(t, testkit.Err(clipping.Exact(estimator.Pareto{Shape: 1.5, Scale: 1e200}, 1e200)), estimator.ErrOutOfRange, "clipped variance")
}

func TestExactHardInputs(t *testing.T) {
	t.Parallel()
	for x := range testkit.HardFloats(4) {
		for _, law := range hardLaws(x) {
			audit, err := clipping.Exact(law, x[3])
			testkit.Sound(t, audit, err, law, x[3])
			if err == nil && (audit.ClippedVariance < 0 || math.Abs(audit.ClippedMean) > x[3]) {
				t.Errorf("%#v at %v: %+v", law, x[3], audit)
			}
		}
	}
}

func TestExactAllocatesNothing(t *testing.T) {
	shape := 1.5 // a variable, so that the law is not boxed at compile time
	if n := testing.AllocsPerRun(10, func() {
		for _, law := range sampleLaws {
			testkit.Must(clipping.Exact(law, 2))
		}
		shape += 0.1
		testkit.Must(clipping.Exact(estimator.Pareto{Shape: shape, Scale: 1}, 2))
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAuditJSON(t *testing.T) {
	testkit.JSON(t, clipping.Audit{Mean: 1, Variance: math.Inf(1), ClippedMean: 0.5, ClippedVariance: 2, Bias: -0.5},
		`{"mean":1,"variance":null,"clipped_mean":0.5,"clipped_variance":2,"bias":-0.5}`)
}

func BenchmarkExact(b *testing.B)     { benchmarkLaws(b, clipping.Exact, 2) }
func BenchmarkThreshold(b *testing.B) { benchmarkLaws(b, clipping.Threshold, 0.1) }

func benchmarkLaws[Result any](b *testing.B, f func(estimator.Law, float64) (Result, error), argument float64) {
	for i, name := range []string{"Gaussian", "StudentT", "Pareto", "Discrete"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				testkit.Must(f(sampleLaws[i], argument))
			}
		})
	}
}
