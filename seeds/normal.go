package seeds

import "math"

// Normal returns a draw of NumPy's Generator.normal(mean, sd).
func (g *Generator) Normal(mean, sd float64) float64 {
	return mean + float64(sd*g.standardNormal()) // the conversion forbids fusing
}

// FillNormal sets dst to the values that as many calls of Normal would return.
func (g *Generator) FillNormal(dst []float64, mean, sd float64) {
	for i := range dst {
		dst[i] = g.Normal(mean, sd)
	}
}

const (
	tailStart        = 3.6541528853610087963519472518
	inverseTailStart = 0.27366123732975827203338247596
)

func (g *Generator) standardNormal() float64 {
	for {
		word := g.Uint64()
		layer, magnitude := uint8(word), word>>9&(1<<52-1)
		x := float64(magnitude) * layerWidth[layer]
		if word>>8&1 != 0 {
			x = -x
		}
		if magnitude < layerBound[layer] {
			return x
		}
		if layer == 0 {
			for {
				a := float64(-inverseTailStart * math.Log1p(-g.Float64()))
				if b := -math.Log1p(-g.Float64()); b+b > a*a {
					return math.Copysign(tailStart+a, 0.5-float64(magnitude>>8&1))
				}
			}
		}
		if top, bottom := height(layer-1), height(layer); float64((top-bottom)*g.Float64())+bottom < math.Exp(-0.5*x*x) {
			return x
		}
	}
}

func height(layer uint8) float64 {
	if layer == 0 {
		return 1
	}
	edge := layerWidth[layer] * 0x1p52
	return math.Exp(-0.5 * edge * edge)
}
