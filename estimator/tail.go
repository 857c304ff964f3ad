package estimator

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/internal/sweep/jackknife"
)

const minTailRows = 32

// judgeTail judges the k = ⌊√n⌋ largest shares of the variance by Hill's method.
//
// At the edge of infinite variance, the spacings Zⱼ = j·ln(aⱼ/aⱼ₊₁) of the
// sorted shares are standard exponential, so that their sum is Gamma(k). One
// outlier must not decide for "heavy", so that test counts the second largest
// spacing in place of the largest.
func judgeTail(j *jackknife.Jackknife, n int) (verdict Tail, index Float) {
	// Where most rows are equally far out, a fit would measure that gap, not a tail.
	if n < minTailRows || j.MostlyTied() {
		return TailInconclusive, 0
	}
	top := j.LargestShares()
	k := len(top) - 1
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
	case distuv.Gamma{Alpha: float64(k), Beta: 1}.CDF(total) < 0.01 && top[0] <= float64(n-1)/4:
		verdict = TailLight
	}
	return verdict, Float(2 * float64(k) / total)
}
