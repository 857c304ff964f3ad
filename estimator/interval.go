package estimator

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// margins say how far below and above its estimate a quantity may lie.
type margins struct{ below, above float64 }

// A ratio is V/G with the uncertainty of each part.
type ratio struct {
	variance, signal float64
	varianceMargins  margins // relative to variance
	signalMargins    margins
	correlation      float64 // of the errors in the two
}

// bounds solves Fieller's quadratic, (V − B·G)² = v² − 2ρ·v·B·g + B²g², once
// for each end of the interval, with the margins v and g that face that way.
//
// Each root is computed in units of V and of the larger of G and g. The
// equation reaches fourth powers of both, which would otherwise overflow.
func (r ratio) bounds() (low, high float64) {
	signal, v, g := max(r.signal, 0), r.varianceMargins.below, r.signalMargins.above
	switch unit := max(signal, g); {
	case unit == 0:
		low = math.Inf(1)
	case v < 1:
		low = r.variance / unit * ((1 - v*v) / fieller(signal/unit, v, g/unit, r.correlation))
	}

	v, g = r.varianceMargins.above, r.signalMargins.below
	if r.signal <= g || v > 1e100 {
		return low, math.Inf(1)
	}
	g /= r.signal
	return low, r.variance / r.signal * (fieller(1, v, g, r.correlation) / (1 - g*g))
}

// fieller returns q + √(q² − AC) for A = 1 − v², q = G − ρgv and C = G² − g².
// The discriminant is rearranged so that small margins do not cancel in it.
func fieller(signal, v, g, rho float64) float64 {
	lean := g - rho*signal*v
	discriminant := lean*lean + (1-rho*rho)*v*v*(signal*signal-g*g)
	return signal - rho*g*v + math.Sqrt(max(discriminant, 0))
}

// skewedMargins turns the symmetric relative margin x of a mean of squares
// into two. Such a mean is usually too low rather than too high, and 3x² is an
// empirical allowance for that.
func skewedMargins(x float64) margins {
	return margins{below: -math.Expm1(-x), above: math.Expm1(x + 3*x*x)}
}

// critical returns the two-sided 95% point of Student's law.
func critical(degreesOfFreedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}.Quantile(0.975)
}
