package estimator

import (
	"math"

	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/internal/rows"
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

// interval puts bounds round the estimate V/G. Each is a root of Fieller's
// quadratic, for the margins v and g that face its way:
//
//	(V − BG)² = v² − 2ρ·v·Bg + B²g²
//
// With A = V² − v², q = VG − ρgv and C = G² − g², the roots are (q ± √(q² − AC))/C.
// They are worked out in units of V and of the larger of G and g, since the
// equation reaches fourth powers of both.
func (r ratio) interval(estimate float64) Interval {
	return Interval{Estimate: estimate, Low: min(r.low(), estimate), High: max(r.high(), estimate)}
}

func (r ratio) low() float64 {
	unit := max(r.signal, r.signalMargins.above)
	if unit <= 0 {
		return math.Inf(1) // the signal is known to be 0
	}
	G, v, g := max(r.signal, 0)/unit, r.varianceMargins.below, r.signalMargins.above/unit
	q, root := fieller(G, v, g, r.correlation)
	switch A, C := 1-v*v, G*G-g*g; {
	case q < 0: // q + root would cancel, as it does when one spike moves V and G together
		return min(r.variance/unit*((q-root)/C), math.MaxFloat64)
	case A > 0:
		return min(r.variance/unit*(A/(q+root)), math.MaxFloat64)
	}
	return 0
}

func (r ratio) high() float64 {
	v, g := r.varianceMargins.above, r.signalMargins.below/r.signal
	if r.signal <= r.signalMargins.below || v > 1e100 {
		return math.Inf(1)
	}
	q, root := fieller(1, v, g, r.correlation)
	return r.variance / r.signal * ((q + root) / (1 - g*g))
}

// fieller returns q and √(q² − AC) for V = 1. The discriminant is rearranged so
// that small margins do not cancel in it.
func fieller(G, v, g, rho float64) (q, root float64) {
	discriminant := (g-rho*G*v)*(g-rho*G*v) + (1-rho*rho)*v*v*(G*G-g*g)
	return G - rho*g*v, math.Sqrt(max(discriminant, 0))
}

// moreExamples returns about how many more examples an upper bound would take,
// if the signal is as measured: enough for its margin, which falls as 1/√m, to
// be half of it. A signal under a quarter of its margin tells nothing, and gives 0.
func (r ratio) moreExamples(d rows.Design) int {
	excess := r.signalMargins.below / r.signal
	if !(1 <= excess && excess <= 4) {
		return 0
	}
	more := d.Examples * (4*excess*excess - 1)
	if d.Population > 0 {
		more = min(more, float64(d.Population)-d.Examples)
	}
	return int(min(more, math.MaxInt32))
}

func skewedMargins(x float64) margins {
	below, above := margin.Skewed(x)
	return margins{below, above}
}
