package estimator

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const minTailRows = 32

// tail judges the k = ⌊√n⌋ largest shares of the variance by Hill's method.
//
// At the edge of infinite variance, the spacings Zⱼ = j·ln(aⱼ/aⱼ₊₁) of the
// sorted shares are standard exponential, so that their sum is Gamma(k). One
// outlier must not decide for "heavy", so that test counts the second largest
// spacing in place of the largest.
func (j *jackknife) tail() (verdict Tail, index float64) {
	if j.design.Rows < minTailRows || mostlyTied(j.survey.Square) {
		return TailInconclusive, 0
	}
	k := int(math.Sqrt(j.n))
	top := largest(k+1, j.design.Rows, j.a)
	if top[k] == 0 {
		return TailInconclusive, 0
	}
	spacings := make([]float64, k)
	var total float64
	for i := range spacings {
		spacings[i] = float64(i+1) * (math.Log(top[i]) - math.Log(top[i+1]))
		total += spacings[i]
	}
	slices.Sort(spacings)
	switch {
	case distuv.Gamma{Alpha: float64(k - 1), Beta: 1}.CDF(total-spacings[k-1]+spacings[k-2]) > 0.95:
		verdict = TailHeavy
	case distuv.Gamma{Alpha: float64(k), Beta: 1}.CDF(total) < 0.01 && top[0] <= (j.n-1)/4:
		verdict = TailLight
	}
	return verdict, 2 * float64(k) / total
}

// mostlyTied reports whether more than half of the values are equal, as the
// deviations of mostly zero rows are. A fit would measure that gap, not a tail.
func mostlyTied(values []float64) bool {
	var candidate float64
	var lead, count int
	for _, x := range values { // Boyer and Moore's majority vote
		if lead == 0 {
			candidate = x
		}
		if lead--; x == candidate {
			lead += 2
		}
	}
	for _, x := range values {
		if x == candidate {
			count++
		}
	}
	return 2*count > len(values)
}

// largest returns the k greatest of n values, greatest first, in O(k) memory.
func largest(k, n int, value func(int) float64) []float64 {
	top, cutoff := make([]float64, 0, 2*k), math.Inf(-1)
	prune := func() {
		slices.Sort(top)
		slices.Reverse(top)
		top, cutoff = top[:k], top[k-1]
	}
	for i := range n {
		if x := value(i); x > cutoff {
			if top = append(top, x); len(top) == cap(top) {
				prune()
			}
		}
	}
	prune()
	return top
}
