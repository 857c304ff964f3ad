package estimator_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

// frozenLaws has one law of each kind.
var frozenLaws = []estimator.Law{
	estimator.Gaussian{Mean: 3, SD: 0.7},
	estimator.StudentT{Nu: 2.5, Scale: 0.7, Mean: 3},
	estimator.Pareto{Shape: 1.5, Scale: 0.7, Mean: 3},
	estimator.Discrete{Values: []float64{0, 1, 2, 3, 4}, Probabilities: []float64{0.25, 0, 0.1, 0.35, 0.3}},
}

func drawsOf(t *testing.T, law estimator.Law, n int, label string) []float64 {
	t.Helper()
	draws := make([]float64, n)
	if err := law.Fill(draws, seeds.New(seeds.Derive(label))); err != nil {
		t.Fatal(err)
	}
	return draws
}

func lawError(law estimator.Law) error {
	_, _, err := law.MeanVariance()
	return err
}

// Rounding tolerance, against values worked out as fractions.
func TestLawMoments(t *testing.T) {
	for _, c := range []struct {
		law            estimator.Law
		mean, variance float64
	}{
		{estimator.Gaussian{}, 0, 0},
		{estimator.Gaussian{Mean: -2, SD: 0.8}, -2, 0.64},
		{estimator.StudentT{Nu: 5, Scale: 3, Mean: 1}, 1, 15},
		{estimator.StudentT{Nu: 2, Scale: 1e-300, Mean: 1}, 1, math.Inf(1)},
		{estimator.StudentT{Nu: math.MaxFloat64, Scale: 2}, 0, 4},
		{estimator.Pareto{Shape: 3, Scale: 2, Mean: -1}, -1, 3},
		{estimator.Pareto{Shape: 2, Scale: 1}, 0, math.Inf(1)},
		{estimator.Pareto{Shape: 1.5, Scale: 1}, 0, math.Inf(1)},
		{estimator.Pareto{Shape: 1e200, Scale: 2e200}, 0, 4},
		{estimator.Discrete{Values: []float64{-9, 19.0 / 9}, Probabilities: []float64{0.1, 0.9}}, 1, 100.0 / 9},
		{estimator.Discrete{Values: []float64{0, 2}, Probabilities: []float64{0.5 + 4e-10, 0.5 + 4e-10}}, 1, 1},
		{estimator.Discrete{Values: []float64{3}, Probabilities: []float64{1 - 9e-10}}, 3, 0},
		{estimator.Discrete{Values: []float64{0.1, 0.1, 1e308}, Probabilities: []float64{0.3, 0.7, 0}}, 0.1, 0},
		{estimator.Discrete{Values: []float64{0, 1e200}, Probabilities: []float64{1, 1e-300}}, 1e-100, 1e100},
	} {
		t.Run(fmt.Sprintf("%T%[1]v", c.law), func(t *testing.T) {
			mean, variance, err := c.law.MeanVariance()
			if err != nil || max(testkit.RelativeError(mean, c.mean), testkit.RelativeError(variance, c.variance)) > 5e-16 {
				t.Errorf("MeanVariance = %v, %v, %v; want %v, %v", mean, variance, err, c.mean, c.variance)
			}
		})
	}
}

// Rounding tolerance, against E g² − (E g)² in exact rationals.
func TestAccuracyLawMoments(t *testing.T) {
	exact := func(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }
	mul := func(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }
	sub := func(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }
	quo := func(a, b *big.Rat) *big.Rat { return new(big.Rat).Quo(a, b) }
	var worst testkit.Worst
	compare := func(law estimator.Law, wantMean, wantVariance *big.Rat) {
		mean, variance, err := law.MeanVariance()
		if err != nil {
			t.Fatal(err)
		}
		want, _ := wantMean.Float64()
		worst.Compare(mean, want, "mean, %T of mean %g and variance %g", law, mean, variance)
		want, _ = wantVariance.Float64()
		worst.Compare(variance, want, "variance, %T of mean %g and variance %g", law, mean, variance)
	}

	g := seeds.New(seeds.Derive("law moments"))
	for _, unit := range []float64{1e-100, 0.7, 1e100} {
		for _, index := range []float64{2 + 1e-12, 2.1, 3, 45.5, 1e9} {
			a, s := exact(index), exact(unit)
			second := quo(mul(a, mul(s, s)), sub(a, exact(2)))
			compare(estimator.StudentT{Nu: index, Scale: unit}, exact(0), second)
			first := quo(mul(a, s), sub(a, exact(1)))
			compare(estimator.Pareto{Shape: index, Scale: unit}, exact(0), sub(second, mul(first, first)))
		}
		for _, offset := range []float64{1e-12, 1, 1e8, 1e14} {
			for _, pairs := range []int{1, 3, 100} {
				var law estimator.Discrete
				for range pairs { // mirrored pairs leave a mean near the offset, however small
					x := g.Normal(0, 1)
					law.Values = append(law.Values, unit*(offset+x), unit*(offset-x))
				}
				law.Probabilities = slices.Repeat([]float64{0.5 / float64(pairs)}, 2*pairs)
				first, second, n := new(big.Rat), new(big.Rat), exact(float64(2*pairs))
				for _, x := range law.Values {
					first.Add(first, exact(x))
					second.Add(second, mul(exact(x), exact(x)))
				}
				first = quo(first, n)
				compare(law, first, sub(quo(second, n), mul(first, first)))
			}
		}
	}
	worst.Require(t, "Law.MeanVariance, indices 2 + 1e-12 to 1e9, mean/spread 1e-12 to 1e14, units 1e±100", 1e-15)
}

// Statistical tolerance: the share of draws below each quantile, taken from
// gonum, is within 4.5 binomial standard errors. The chance that a right
// sampler fails any of the 81 comparisons is under 0.1%.
func TestLawDrawsFollowTheDistribution(t *testing.T) {
	const n = 100_000
	pareto := func(shape, scale, mean float64) func(float64) float64 {
		return func(p float64) float64 {
			return distuv.Pareto{Xm: scale, Alpha: shape}.Quantile(p) - shape*scale/(shape-1) + mean
		}
	}
	for _, c := range []struct {
		law      estimator.Law
		quantile func(float64) float64
	}{
		{estimator.Gaussian{Mean: 3, SD: 0.7}, distuv.Normal{Mu: 3, Sigma: 0.7}.Quantile},
		{estimator.StudentT{Nu: 1.01, Scale: 2, Mean: -1}, distuv.StudentsT{Mu: -1, Sigma: 2, Nu: 1.01}.Quantile},
		{estimator.StudentT{Nu: 3, Scale: 0.5, Mean: 4}, distuv.StudentsT{Mu: 4, Sigma: 0.5, Nu: 3}.Quantile},
		{estimator.StudentT{Nu: 30, Scale: 1}, distuv.StudentsT{Sigma: 1, Nu: 30}.Quantile},
		{estimator.StudentT{Nu: math.MaxFloat64, Scale: 1}, distuv.UnitNormal.Quantile},
		{estimator.Pareto{Shape: 1.01, Scale: 1}, pareto(1.01, 1, 0)},
		{estimator.Pareto{Shape: 1.5, Scale: 2, Mean: -3}, pareto(1.5, 2, -3)},
		{estimator.Pareto{Shape: 9, Scale: 0.5, Mean: 1}, pareto(9, 0.5, 1)},
		{estimator.Pareto{Shape: 1e200, Scale: 1e200, Mean: 1}, distuv.Exponential{Rate: 1}.Quantile},
	} {
		t.Run(fmt.Sprintf("%T%[1]v", c.law), func(t *testing.T) {
			draws := drawsOf(t, c.law, n, "law draws")
			for _, p := range []float64{0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999} {
				quantile, below := c.quantile(p), 0.0
				for _, x := range draws {
					if x < quantile {
						below++
					}
				}
				if score := (below - n*p) / math.Sqrt(n*p*(1-p)); !(math.Abs(score) <= 4.5) {
					t.Errorf("%#v: the share below the %v quantile is %.1f standard errors off", c.law, p, score)
				}
			}
		})
	}
}

// Statistical tolerance: 4.5 binomial standard errors, which is none for a
// value of probability 0.
func TestDiscreteDrawsFollowTheProbabilities(t *testing.T) {
	const n = 100_000
	law := estimator.Discrete{Values: []float64{7, -1, 3, 2, 5, 9}, Probabilities: []float64{0, 0.6, 0.001, 0, 0.399, 0}}
	counts := map[float64]float64{}
	for _, x := range drawsOf(t, law, n, "discrete draws") {
		counts[x]++
	}
	for i, p := range law.Probabilities {
		if count := counts[law.Values[i]]; math.Abs(count-n*p) > 4.5*math.Sqrt(n*p*(1-p)) {
			t.Errorf("%v drawn %v times, want about %v", law.Values[i], count, n*p)
		}
	}
}

// Identical bits, and the generator is left at the same place.
func TestLawFillCanBeSplit(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		law := rapid.SampledFrom(frozenLaws).Draw(t, "law")
		lengths := rapid.SliceOfN(rapid.IntRange(0, 70), 1, 8).Draw(t, "lengths")
		seed := rapid.Uint64().Draw(t, "seed")
		fill := func(g *seeds.Generator, n int) []float64 {
			draws := make([]float64, n)
			return testkit.Must(draws, law.Fill(draws, g))
		}
		split, whole := seeds.New(seed), seeds.New(seed)
		var pieces []float64
		for _, n := range lengths {
			pieces = append(pieces, fill(split, n)...)
		}
		if !slices.Equal(pieces, fill(whole, len(pieces))) || split.Uint64() != whole.Uint64() {
			t.Errorf("splitting changed the stream")
		}
	})
}

// Draws 1, 2, 3 and 1000 are NumPy's normal, or the documented formula at 50
// digits on NumPy's uniforms, to a rounding tolerance. The discrete draws are
// those of NumPy's choice, bit for bit.
func TestLawStreamsAreFrozen(t *testing.T) {
	for i, want := range [][]float64{
		{2.1483913475362466, 3.884524762372093, 3.1726059695457662, 3.859534133403682},
		{2.6878560886503147, 3.397178803292024, 4.016525803166037, 6.199760754890661},
		{1.8311352710198245, 3.433170236928724, 4.484785698473693, 3.2422724555324063},
	} {
		draws := drawsOf(t, frozenLaws[i], 1000, "frozen laws")
		for j, place := range []int{0, 1, 2, 999} {
			if testkit.RelativeError(draws[place], want[j]) > 2e-15 {
				t.Errorf("%#v: draws[%d] = %v, want %v", frozenLaws[i], place, draws[place], want[j])
			}
		}
	}
	want := []float64{2, 4, 4, 4, 3, 3, 4, 3, 4, 0, 4, 3, 4, 2, 4, 3, 0, 3, 2, 4, 4, 4, 0, 4}
	if draws := drawsOf(t, frozenLaws[3], len(want), "frozen laws"); !slices.Equal(draws, want) {
		t.Errorf("discrete draws = %v, want %v", draws, want)
	}
}

func TestLawErrorsNameTheCauseAndChangeNothing(t *testing.T) {
	for _, c := range []struct {
		law     estimator.Law
		mention string
	}{
		{estimator.Gaussian{SD: -1}, "Gaussian.SD is -1"},
		{estimator.Gaussian{Mean: math.NaN()}, "Gaussian.Mean is NaN"},
		{estimator.StudentT{Nu: 1, Scale: 1}, "StudentT.Nu is 1"},
		{estimator.StudentT{Nu: 3}, "StudentT.Scale is 0"},
		{estimator.StudentT{Nu: 3, Scale: 1, Mean: math.Inf(1)}, "StudentT.Mean is +Inf"},
		{estimator.Pareto{}, "Pareto.Shape is 0"},
		{estimator.Pareto{Shape: math.Inf(1), Scale: 1}, "Pareto.Shape is +Inf"},
		{estimator.Pareto{Shape: 2, Scale: -1}, "Pareto.Scale is -1"},
		{estimator.Discrete{}, "0 Values"},
		{estimator.Discrete{Values: []float64{1, 2}, Probabilities: []float64{1}}, "2 Values and 1 Probabilities"},
		{estimator.Discrete{Values: []float64{1, 2}, Probabilities: []float64{1.5, -0.5}}, "probability -0.5"},
		{estimator.Discrete{Values: []float64{1, 2}, Probabilities: []float64{0.5, 0.25}}, "sum to 0.75"},
		{estimator.Discrete{Values: []float64{1}, Probabilities: []float64{1 + 1.1e-9}}, "sum to 1.0000000011"},
		{estimator.Discrete{Values: []float64{1}, Probabilities: []float64{1 - 1.1e-9}}, "sum to 0.9999999989"},
		{estimator.Discrete{Values: []float64{1, math.NaN()}, Probabilities: []float64{1, 0}}, "Values[1] is NaN"},
	} {
		t.Run(c.mention, func(t *testing.T) {
			testkit.Fails(t, lawError(c.law), estimator.ErrInvalidArgument, c.mention)
			dst, g := []float64{7}, seeds.New(1)
			testkit.Fails(t, c.law.Fill(dst, g), estimator.ErrInvalidArgument, c.mention)
			if dst[0] != 7 || g.Uint64() != seeds.New(1).Uint64() {
				t.Errorf("%#v: a refused Fill changed its arguments", c.law)
			}
		})
	}
	for _, law := range frozenLaws {
		testkit.Fails(t, law.Fill(make([]float64, 1), nil), estimator.ErrInvalidArgument, "generator is nil")
	}
}

func TestLawVarianceDoesNotPassForZeroOrInfinity(t *testing.T) {
	for _, scale := range []float64{math.SmallestNonzeroFloat64, 1e-160, 1e160, math.MaxFloat64} {
		for _, law := range []estimator.Law{
			estimator.Gaussian{SD: scale},
			estimator.StudentT{Nu: 3, Scale: scale},
			estimator.Pareto{Shape: 5, Scale: scale},
			estimator.Discrete{Values: []float64{-scale, scale}, Probabilities: []float64{0.5, 0.5}},
		} {
			testkit.Fails(t, lawError(law), estimator.ErrOutOfRange)
		}
	}
}

func TestLawHardInputs(t *testing.T) {
	g := seeds.New(seeds.Derive("hard laws"))
	for x := range testkit.HardFloats(3) {
		for _, law := range []estimator.Law{
			estimator.Gaussian{Mean: x[0], SD: x[1]},
			estimator.StudentT{Nu: x[0], Scale: x[1], Mean: x[2]},
			estimator.Pareto{Shape: x[0], Scale: x[1], Mean: x[2]},
			estimator.Discrete{Values: x[:2], Probabilities: []float64{x[2], 1 - x[2]}},
		} {
			mean, variance, err := law.MeanVariance()
			testkit.Sound(t, []float64{mean, variance}, err, law)
			draws := make([]float64, 8)
			testkit.Sound(t, draws, law.Fill(draws, g), law)
		}
	}
}

func TestLawMomentsAllocateNothing(t *testing.T) {
	for _, law := range frozenLaws {
		if n := testing.AllocsPerRun(10, func() { _ = lawError(law) }); n != 0 {
			t.Errorf("%#v: %v allocations", law, n)
		}
	}
}

func BenchmarkLawFill(b *testing.B) {
	for i, name := range []string{"Gaussian", "StudentT", "Pareto", "Discrete"} {
		b.Run(name, func(b *testing.B) {
			draws, g := make([]float64, 1000), seeds.New(1)
			for b.Loop() {
				testkit.Must(draws, frozenLaws[i].Fill(draws, g))
			}
		})
	}
}
