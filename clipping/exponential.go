package clipping

import (
	"math"

	"github.com/gradregime/gradregime/internal/wide"
)

// log1p returns ln(1 + a) for a ≥ 0, to float64's precision.
func log1p(a wide.Float) wide.Float {
	switch exp := a.Log2(); {
	case exp < -64:
		return a
	case exp > 64:
		return wide.Of(math.Log(a.In(exp).Hi) + float64(exp)*math.Ln2)
	}
	return wide.Of(math.Log1p(a.Round()))
}

// decay returns exp(−a) for a ≥ 0, to float64's precision, or 0 where no product
// of an audit could bring that back into float64's range.
func decay(a wide.Float) wide.Float {
	x := a.Round()
	if x > 1e4 {
		return wide.Float{}
	}
	const ln2High = 0x1.62e42feep-1 // short enough for an exact product
	halvings := math.Floor(x / math.Ln2)
	return wide.Of(math.Exp(halvings*ln2High - x + halvings*(math.Ln2-ln2High))).Shift(-int64(halvings))
}
