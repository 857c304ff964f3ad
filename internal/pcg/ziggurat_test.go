package pcg

import (
	"math"
	"testing"
)

// Claim: the shortcut gives the verdict of the plain comparison in every wedge,
// from points far from the curve to points within rounding of it.
func TestUnderCurveMatchesPlainComparison(t *testing.T) {
	for layer := 1; layer < 256; layer++ {
		top, bottom := layerHeight[layer-1], layerHeight[layer]
		for _, across := range []float64{0, 1e-9, 0.1, 0.5, 0.9, 1 - 1e-9, 1} {
			inner := float64(layerBound[layer])
			x := (inner + across*(1<<52-1-inner)) * layerWidth[layer]
			curve := math.Exp(-0.5 * x * x)
			for gap := 1.0; math.Abs(gap) > 1e-17; gap *= -0.7 {
				u := min(max((curve-bottom)/(top-bottom)+gap, 0), 1)
				want := float64((top-bottom)*u)+bottom < curve
				if underCurve(uint8(layer), x, u) != want || underCurve(uint8(layer), -x, u) != want {
					t.Fatalf("layer %d, x = ±%v, u = %v: want %t", layer, x, u, want)
				}
			}
		}
	}
}

// Claim: a draw ends after one word exactly if its magnitude is below the bound.
func TestCoreEndsAtBound(t *testing.T) {
	for layer, bound := range layerBound {
		for _, m := range []uint64{max(bound, 1) - 1, bound} {
			word := m<<9 | uint64(layer)
			s := yielding(word)
			s.Normal(0, 1)
			if oneWord := s.State == (Uint128{Low: word}); oneWord != (m < bound) {
				t.Errorf("layer %d, magnitude %d: took one word: %t", layer, m, oneWord)
			}
		}
	}
}
