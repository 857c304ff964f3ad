package estimator

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// adamFloor is the least √v̂ that counts, as a share of their root mean square.
const adamFloor = 0.01

// AdamPrecondition returns [Contract].Precondition for Adam or RMSprop, from the
// bias-corrected second moments v̂ of earlier steps than the rows:
//
//	Pⱼ = 1/(√max(v̂ⱼ, mean(v̂)/10⁴) + ε)
//
// The floor is for a weight whose gradient has been zero so far. Adam never
// multiplies its first gradient by 1/ε, since that gradient enters v̂ before the
// step; but a measurement with yesterday's v̂ would, and see nothing else. Where
// the gradients of layers differ by more than a hundredfold, call this once for
// each layer, on its part of dst. No floor suits a large sparse embedding, whose
// v̂ is mostly stale: leave it out of the rows.
//
// The result is stored in dst, which must be nil or as long as secondMoments.
// Those must be finite and not negative, and not all 0, as they are before the
// first step. ε must be finite and not negative.
func AdamPrecondition[T ~float32 | ~float64](dst []float64, secondMoments []T, epsilon float64) ([]float64, error) {
	if err := cmp.Or(check.NonNegative("epsilon", epsilon), check.Data("secondMoments", secondMoments)); err != nil {
		return nil, err
	}
	if dst != nil && len(dst) != len(secondMoments) {
		return nil, check.Invalidf("dst has %d values for %d second moments", len(dst), len(secondMoments))
	}
	var mean float64
	for j, v := range secondMoments {
		if v < 0 {
			return nil, check.Invalidf("secondMoments[%d] is %v, must not be negative", j, v)
		}
		mean += float64(v) / float64(len(secondMoments))
	}
	if mean == 0 {
		return nil, check.Invalidf("secondMoments has no value above 0: take a step first")
	}
	if dst == nil {
		dst = make([]float64, len(secondMoments))
	}
	floor := adamFloor * math.Sqrt(mean)
	for j, v := range secondMoments {
		dst[j] = 1 / (max(math.Sqrt(float64(v)), floor) + epsilon)
	}
	return dst, nil
}
