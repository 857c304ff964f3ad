package clipping_test

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// Rounding tolerance, against the laws whose bias has an algebraic inverse.
func TestAccuracyThreshold(t *testing.T) {
	t.Parallel()
	var worst testkit.Worst
	for _, unit := range []float64{1e-100, 0.7, 1e100} {
		for _, share := range []float64{0.2, 1e-3, 1e-12, 1e-60} {
			for _, mean := range []float64{0, 0.5 * unit, 1e6 * unit} {
				budget := share * unit
				b, s, mu, two := exactly(budget), exactly(unit), exactly(mean), exactly(2)
				compare := func(law estimator.Law, want precise) {
					worst.Compare(testkit.Must(clipping.Threshold(law, budget)), want.rounded(), "%+v, budget %v", law, budget)
				}

				// Pareto: b = sᵃ(m + C − μ)^(1−a)/(a − 1).
				ratio := s.over(b)
				compare(estimator.Pareto{Shape: 1.5, Scale: unit, Mean: mean},
					exactly(4).times(ratio).times(ratio).minus(exactly(3)).times(s).plus(mu))
				compare(estimator.Pareto{Shape: 2, Scale: unit, Mean: mean}, ratio.minus(two).times(s).plus(mu))
				if mean == 0 {
					continue
				}

				// Student with ν = 2: the clipped mean r = μ − b has C² = r²(1 + 2s²/(μ² − r²)).
				r := mu.minus(b)
				compare(estimator.StudentT{Nu: 2, Scale: unit, Mean: -mean},
					two.times(s).times(s).over(b.times(mu.plus(r))).plus(exactly(1)).root().times(r))

				// One value in four at 8μ: b = (8μ − C)/4.
				compare(estimator.Discrete{Values: []float64{0, 8 * mean}, Probabilities: []float64{0.75, 0.25}},
					exactly(8).times(mu).minus(exactly(4).times(b)))
			}
		}
	}
	worst.Require(t, "Threshold, Pareto 1.5 and 2, Student 2 and Discrete, budget/scale 1e-60 to 0.2, units 1e±100", 1e-13)
}

// The definition, with Exact as the judge: outside the budget one float below
// the result, and within it there and on a grid above, to a rounding tolerance.
func TestThresholdIsWhereTheBiasEntersTheBudgetForGood(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		for range 3 {
			law, budget := drawLaw(t)(1), drawDecades(t, "budget", -3, 1)
			bias := func(c float64) float64 { return math.Abs(testkit.Must(clipping.Exact(law, c)).Bias) }
			threshold := testkit.Must(clipping.Threshold(law, budget))
			if threshold > 0 && (bias(threshold) > budget || bias(math.Nextafter(threshold, 0)) <= budget) {
				t.Fatalf("%#v: the bias does not cross %v at %v", law, budget, threshold)
			}
			for c := max(threshold, 0.01); c < 100; c *= 1.5 {
				if bias(c) > budget*(1+1e-12) {
					t.Fatalf("%#v: the bias is %v at %v, beyond %v", law, bias(c), c, threshold)
				}
			}
		}
	})
}

// Rounding tolerance, against values worked out on paper; 0 and +Inf are exact.
func TestThresholdCases(t *testing.T) {
	// Its bias is 0 from 10 on, −0.8 at 2, and −0.8 + 0.4(2 − C) below.
	valley := estimator.Discrete{Values: []float64{10, -2, 0}, Probabilities: []float64{0.1, 0.5, 0.4}}
	// With mean −1 its bias is 1 at C = 0, 1/2 − 1/4 at C = 1, and −1/5 at C = 2.
	// The trough, where (3 − C)⁻² + (3 + C)⁻² = 1, is at −0.2004.
	sinking := estimator.Pareto{Shape: 2, Scale: 1, Mean: -1}
	symmetric := estimator.Discrete{Values: []float64{-0.1, 0.7, 0.1, -0.7}, Probabilities: []float64{0.2, 0.3, 0.2, 0.3}}
	for _, c := range []struct {
		law          estimator.Law
		budget, want float64
	}{
		{estimator.Gaussian{SD: 1}, 0, 0},
		{estimator.Gaussian{Mean: -2, SD: 1}, 2, 0},
		{estimator.Gaussian{Mean: 1e-300, SD: 1}, 0, math.Inf(1)},
		{estimator.Gaussian{Mean: -2}, 0.5, 1.5},
		{estimator.Gaussian{Mean: -2}, 0, 2},
		{estimator.Gaussian{Mean: 1e200, SD: 1e180}, 0.25e200, 0.75e200}, // the variance is out of range
		{estimator.StudentT{Nu: 1.5, Scale: 1}, 0, 0},
		{estimator.StudentT{Nu: 1.5, Scale: 1, Mean: 1}, 0, math.Inf(1)},
		{heavyPareto, 0, math.Inf(1)},
		{heavyPareto, 0.5, 13},
		{heavyPareto, 2, 0},
		{estimator.Pareto{Shape: 2, Scale: 1, Mean: 5}, 2, 3},
		{estimator.Pareto{Shape: 2, Scale: 1, Mean: 5}, 5, 0},
		{sinking, 0.125, 5},
		{sinking, 0.25, 1},
		{sinking, 1, 0},
		{twoPoint, 0, 9},
		{twoPoint, 0.6, 3},
		{twoPoint, 0.8, 0.25},
		{twoPoint, 1.1, 0},
		{valley, 0.5, 5},
		{valley, 0.9, 0},
		{symmetric, 0, 0},
	} {
		t.Run(fmt.Sprintf("%T%[1]v within %v", c.law, c.budget), func(t *testing.T) {
			testkit.Close(t, "the threshold", testkit.Must(clipping.Threshold(c.law, c.budget)), c.want, 1e-14)
		})
	}
}

// Rounding tolerance. A budget just short of the worst bias is broken only in
// a narrow range of thresholds, which the search must not miss. For the
// chapter's Pareto law the bias there is x + 2/√x − 3 − 2/√(6 − x), x = 3 − C.
func TestThresholdFindsANarrowTrough(t *testing.T) {
	var deepest, at float64
	for c := 1.5; c < 2; c += 1e-5 {
		if bias := 2/math.Sqrt(3-c) - c - 2/math.Sqrt(3+c); bias < deepest {
			deepest, at = bias, c
		}
	}
	testkit.Close(t, "just short", testkit.Must(clipping.Threshold(heavyPareto, -deepest-1e-9)), at, 1e-4)
	testkit.Close(t, "just over", testkit.Must(clipping.Threshold(heavyPareto, -deepest+1e-9)), 0, 0)
}

func TestThresholdErrors(t *testing.T) {
	for _, budget := range []float64{-1, math.NaN(), math.Inf(1)} {
		testkit.Fails(t, testkit.Err(clipping.Threshold(twoPoint, budget)), estimator.ErrInvalidArgument, "biasBudget")
	}
	for _, law := range []estimator.Law{estimator.Pareto{Shape: 1.01, Scale: 1}, estimator.StudentT{Nu: 1.5, Scale: 1e300, Mean: 1}} {
		testkit.Fails(t, testkit.Err(clipping.Threshold(law, 1e-100)), estimator.ErrOutOfRange, "1e-100")
	}
}

func TestThresholdHardInputs(t *testing.T) {
	t.Parallel()
	for x := range testkit.HardFloats(4) {
		laws := hardLaws(x)
		if x[2] != 0 { // a Gaussian does not use it
			laws = laws[1:]
		}
		for _, law := range laws {
			threshold, err := clipping.Threshold(law, x[3])
			testkit.Sound(t, threshold, err, law, x[3])
		}
	}
}
