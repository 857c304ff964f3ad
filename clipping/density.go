package clipping

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/gradregime/gradregime/internal/wide"
)

// A density is that of a standardised law from its mode outwards:
//
//	f(z) = peak·(1 + q(z)/power)^(−power),    q(z) = linear·z + quadratic·z²,    z ≥ 0
//
// Student's and Pareto's have this form, and the Gaussian is its limit.
//
// Their partial moments have closed forms, but as differences that lose every
// digit in a narrow window, in a far tail or near a tail index of 1 or 2.
// Quadrature adds only positive terms, and so keeps its relative accuracy.
type density struct{ peak, power, linear, quadratic float64 }

// moments holds the integrals of f(start + u), u·f(start + u) and u²·f(start + u)
// over a span of u that begins at 0.
type moments [3]wide.Float

// unbounded is a width that no span of an audit reaches.
var unbounded = wide.Of(1).Shift(1 << 20)

// over returns the moments of the span from start to start + width. The width
// is passed, not the end, because it can be far below the rounding of start.
func (d density) over(start, width wide.Float) moments { return d.integrate(start, width, 2) }

// beyond returns P(Z > z).
func (d density) beyond(z wide.Float) wide.Float { return d.integrate(z, unbounded, 0)[0] }

// integrate adds panel after panel until the span ends, or the moment of the
// given order, and with it every lower one, has stopped growing.
func (d density) integrate(start, width wide.Float, order int) (total moments) {
	for covered := (wide.Float{}); covered.Less(width); {
		part, step := d.panel(start.Add(covered), width.Sub(covered))
		part = part.about(covered)
		for i := range total {
			total[i] = total[i].Add(part[i])
		}
		if !total[order].MulFloat64(0x1p-60).Less(part[order]) {
			break
		}
		covered = covered.Add(step)
	}
	return total
}

// panel returns the moments and the width of the widest span from z, up to
// limit, that one Gauss–Legendre rule integrates to rounding error.
func (d density) panel(z, limit wide.Float) (moments, wide.Float) {
	power := wide.Of(d.power)
	growth := z.MulFloat64(d.quadratic).Add(wide.Of(d.linear)).Mul(z).Div(power)
	height := decay(log1p(growth).Mul(power)).MulFloat64(d.peak)

	// f(z + u) = f(z)·(1 + (slope·u + bend·u²)/power)^(−power). Capping the
	// quadratic at rise keeps f's poles away and its fall below a factor of e⁸.
	base := growth.Add(wide.Of(1))
	slope := z.MulFloat64(2 * d.quadratic).Add(wide.Of(d.linear)).Div(base)
	bend := wide.Of(d.quadratic).Div(base)
	rise := min(d.power, 8)
	width := wide.Of(2 * rise).Div(slope.Add(slope.Square().Add(bend.MulFloat64(4 * rise)).Sqrt()))
	if limit.Less(width) {
		width = limit
	}

	a, b := slope.Mul(width).Round(), bend.Mul(width.Square()).Round()
	k := min(d.power, exponentialPower)
	var unit [3]float64
	for i, x := range nodes {
		mass := weights[i] * math.Exp(-k*math.Log1p((a+b*x)*x/k))
		unit[0] += mass
		unit[1] += mass * x
		unit[2] += mass * x * x
	}
	var m moments
	for i := range m {
		height = height.Mul(width)
		m[i] = height.MulFloat64(unit[i])
	}
	return m, width
}

// exponentialPower is a k at which (1 + q/k)^(−k) rounds to exp(−q) for every
// q that leaves a trace in float64.
const exponentialPower = 0x1p100

// nodes and weights are the Gauss–Legendre rule on [0, 1].
var nodes, weights = func() (x, w [16]float64) {
	quad.Legendre{}.FixedLocations(x[:], w[:], 0, 1)
	return x, w
}()

// about returns the moments of u + offset.
func (m moments) about(offset wide.Float) moments {
	first := m[1].Add(offset.Mul(m[0]))
	return moments{m[0], first, m[2].Add(offset.Mul(m[1].Add(first)))}
}

// mirrored returns the moments of width − u. Little cancels, since a falling
// density has most of its mass near u = 0.
func (m moments) mirrored(width wide.Float) moments {
	return moments{m[0], m[1].Neg(), m[2]}.about(width)
}

// withAtom adds a point mass at u = position, as clipping piles up at a bound.
func (m moments) withAtom(position, mass wide.Float) moments {
	first := position.Mul(mass)
	return moments{m[0].Add(mass), m[1].Add(first), m[2].Add(position.Mul(first))}
}
