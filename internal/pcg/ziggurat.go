package pcg

import "math"

// The ziggurat covers the curve exp(−x²/2) with 256 layers of equal area. A
// word picks a point in one: bits 0-7 are the layer, bit 8 the sign and bits
// 9-60 the magnitude. In 98.5% of draws the point is in the layer's core, which
// lies wholly under the curve. The rest fall in a wedge that the curve cuts
// through, or, in layer 0, stand for the tail.
const (
	tailStart        = 3.6541528853610087963519472518
	inverseTailStart = 0.27366123732975827203338247596
)

// These are indexed by sign and layer together, which saves a branch that would
// be mispredicted half the time.
var signedWidth, coreBound = func() (widths [512]float64, bounds [512]uint64) {
	for layer, width := range layerWidth {
		widths[layer], widths[256+layer] = width, -width
		bounds[layer], bounds[256+layer] = layerBound[layer], layerBound[layer]
	}
	return widths, bounds
}()

// layerHeight is the height of the curve at each layer's outer edge, except
// that entry 0 is the peak, which tops layer 1.
var layerHeight = func() (table [256]float64) {
	table[0] = 1
	for layer := 1; layer < len(table); layer++ {
		edge := layerWidth[layer] * 0x1p52
		table[layer] = math.Exp(-0.5 * edge * edge)
	}
	return table
}()

func magnitude(word uint64) uint64 { return word << 3 >> 12 }

// locate returns a word's point, and whether it is in the core of its layer.
func locate(word uint64) (x float64, inCore bool) {
	i, m := word&511, magnitude(word)
	return float64(int64(m)) * signedWidth[i], m < coreBound[i]
}

// Normal returns mean + sd·x for the next standard normal x.
func (s *Stream) Normal(mean, sd float64) float64 {
	x, inCore := locate(s.Uint64())
	if !inCore {
		x = s.finishDraw()
	}
	return scale(x, mean, sd)
}

// finishDraw returns the standard normal that begins with the word last drawn.
func (s *Stream) finishDraw() float64 {
	for word := output(s.State); ; word = s.Uint64() {
		x, inCore := locate(word)
		switch layer := uint8(word); {
		case inCore:
			return x
		case layer == 0:
			x, _ = s.tail(word)
			return x
		case underCurve(layer, x, s.Float64()):
			return x
		}
	}
}

func scale(x, mean, sd float64) float64 { return mean + float64(sd*x) }

// underCurve reports whether the point at x, a fraction u of the way up a
// layer's wedge, is under the curve.
func underCurve(layer uint8, x, u float64) bool {
	top, bottom := layerHeight[layer-1], layerHeight[layer]
	y := float64((top-bottom)*u) + bottom

	// The curve is bottom·exp(d) with 0 ≤ d < 1, where three terms of the
	// series are within d³/4. That settles nearly every case without Exp, and
	// the margin leaves to Exp all that rounding could sway.
	const margin = 1e-12
	edge := layerWidth[layer] * 0x1p52
	d := 0.5 * (edge - x) * (edge + x)
	curve := bottom * (1 + d + 0.5*d*d)
	if math.Abs(y-curve) < 0.25*bottom*d*d*d+margin {
		curve = math.Exp(-0.5 * x * x)
	}
	return y < curve
}

// tail draws a normal beyond tailStart by rejection from an exponential, and
// counts the further words that it took. NumPy takes the sign from bit 8 of the
// magnitude, not of the word.
func (s *Stream) tail(word uint64) (x float64, words int) {
	for {
		excess := float64(inverseTailStart * exponential(s.Float64()))
		limit := exponential(s.Float64())
		words += 2
		if limit+limit > excess*excess {
			if magnitude(word)>>8&1 != 0 {
				return -(tailStart + excess), words
			}
			return tailStart + excess, words
		}
	}
}
