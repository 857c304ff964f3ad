package clipping

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
)

// Threshold returns the smallest threshold from which on the bias of [Exact]
// stays within a budget:
//
//	inf { C > 0 : |Bias(C′)| ≤ biasBudget for every C′ ≥ C }
//
// "From which on" matters, because |Bias| need not fall as C grows. As C → 0
// the clipped estimator becomes 0 and the bias −Mean, so a centred law has
// little bias at a tiny threshold too, and most in between.
//
// The budget is in the units of the law, and must be finite and not negative.
// Two results are limits, which Exact, [ByValue] and [ByNorm] do not accept:
//
//   - 0 when every threshold meets the budget, as for a symmetric law with
//     |Mean| ≤ biasBudget;
//   - +Inf when none does from some point on, which takes a budget of 0 and an
//     unbounded law that is not symmetric about 0.
//
// A finite threshold beyond float64's range is an [estimator.ErrOutOfRange].
// It is soon reached with a tail index a near 1, since the threshold grows as
// biasBudget^(−1/(a − 1)) for a Pareto law.
//
// Any other result is found by bisection to the last bit: Exact reports a bias
// within the budget there, and one outside it at the float64 just below.
// It is less certain where the bias hardly depends on C: near the worst bias, and
// by a factor of 1/(a − 1) for a near 1.
func Threshold(law estimator.Law, biasBudget float64) (float64, error) {
	l, err := resolve(law)
	if err := cmp.Or(err, check.NonNegative("biasBudget", biasBudget)); err != nil {
		return 0, err
	}
	switch {
	case l.symmetric.scale > 0:
		return l.symmetric.threshold(biasBudget)
	case l.pareto.Scale > 0:
		return l.pareto.threshold(biasBudget)
	case l.discrete.Values != nil:
		return l.discrete.threshold(biasBudget), nil
	}
	return discrete{Values: []float64{l.mean}, Probabilities: []float64{1}}.threshold(biasBudget), nil
}

// firstAbove is bisect up to the largest float64. The budget only labels the error.
func firstAbove(low, budget float64, holds func(float64) bool) (float64, error) {
	if !holds(math.MaxFloat64) {
		return 0, check.Errorf(check.ErrOutOfRange, "the threshold for a biasBudget of %v", budget)
	}
	return bisect(low, math.MaxFloat64, holds), nil
}

// bisect returns the float64 at which holds turns true, given that it is false
// at low ≥ 0 and true at high. Such floats are ordered as their bits are, so
// it takes at most 63 steps in any units.
func bisect(low, high float64, holds func(float64) bool) float64 {
	no, yes := math.Float64bits(low), math.Float64bits(high)
	for yes-no > 1 {
		if middle := no + (yes-no)/2; holds(math.Float64frombits(middle)) {
			yes = middle
		} else {
			no = middle
		}
	}
	return math.Float64frombits(yes)
}
