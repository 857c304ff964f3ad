package estimator

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
)

// adamFloor is the least √v̂ that counts, as a share of the ninth decile.
const adamFloor = 0.01

// AdamPrecondition returns [Contract].Precondition for Adam or RMSprop, from the
// bias-corrected second moments v̂ of earlier steps than the rows:
//
//	Pⱼ = 1/(√max(v̂ⱼ, q/10⁴) + ε)
//
// The floor is for a weight whose gradient has been zero so far. Adam never
// multiplies its first gradient by 1/ε, since that gradient enters v̂ before the
// step; but a measurement with yesterday's v̂ would, and see nothing else.
//
// Its scale q is the ninth decile of the v̂ above 0, so that a few weights with
// large gradients cannot lift the floor over the rest. If over a tenth of the
// weights have a hundred times the gradients of others, call this once for each
// layer, on its part of dst. Finding q sorts a copy of v̂.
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
	positive := make([]T, 0, len(secondMoments))
	for j, v := range secondMoments {
		if v < 0 {
			return nil, check.Invalidf("secondMoments[%d] is %v, must not be negative", j, v)
		}
		if v > 0 {
			positive = append(positive, v)
		}
	}
	if len(positive) == 0 {
		return nil, check.Invalidf("secondMoments has no value above 0: take a step first")
	}
	if dst == nil {
		dst = make([]float64, len(secondMoments))
	}
	slices.Sort(positive)
	floor := adamFloor * math.Sqrt(float64(positive[(len(positive)-1)*9/10]))
	for j, v := range secondMoments {
		dst[j] = 1 / (max(math.Sqrt(float64(v)), floor) + epsilon)
	}
	return dst, nil
}
