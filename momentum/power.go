package momentum

import (
	"math"
	"math/bits"
)

// A basis writes the powers of a 2 × 2 matrix A with two numbers each. Let
//
//	A = 2^exp·(centre·I + N),    where N² = discriminant·I
//
// by the Cayley–Hamilton theorem. Then every power of A is a·I + b·N, and powers
// multiply much as complex numbers do. Nothing divides by the gap between the
// roots, so critical damping is no special case; and nothing is held as a
// difference from I, so a power that has decayed keeps its relative accuracy.
type basis struct {
	centre, discriminant pair
	exp                  int64 // 0 unless the roots are very large or very small
}

func newBasis(centre, discriminant wide) basis {
	exp := max(centre.log2(), discriminant.log2()/2)
	if -32 < exp && exp < 32 || centre.isZero() && discriminant.isZero() {
		exp = 0
	}
	return basis{centre.in(exp), discriminant.in(2 * exp), exp}
}

// inUnits converts an entry of A − centre·I to one of N.
func (s *basis) inUnits(x wide) wide { return wide{x.pair, x.exp - s.exp} }

// raise returns Aᵏ for k ≥ 1, and the gram of the k powers before it. It doubles
// k, and adds one, as the binary digits of k direct.
func (s *basis) raise(k int) (power, gram) {
	p := power{a: s.centre, b: pair{hi: 1}, exp: s.exp}
	g := gram{aa: 1}
	for digit := bits.Len(uint(k)) - 2; digit >= 0; digit-- {
		g = g.plus(g.after(&p, s.discriminant.hi))
		p.set(p.a.times(p.a).plus(s.discriminant.times(p.b).times(p.b)), p.a.times(p.b).scale(2), 2*p.exp)
		if k>>digit&1 != 0 {
			a, b := p.a.hi, p.b.hi
			g = g.plus(gram{a * a, a * b, b * b, 2 * p.exp})
			p.set(s.centre.times(p.a).plus(s.discriminant.times(p.b)), s.centre.times(p.b).plus(p.a), p.exp+s.exp)
		}
	}
	return p, g
}

// A power is the matrix 2^exp·(a·I + b·N).
type power struct {
	a, b pair
	exp  int64
}

func (p *power) set(a, b pair, exp int64) {
	a, b = a.tidy(), b.tidy()
	if excess := excess(math.Abs(a.hi) + math.Abs(b.hi)); excess != 0 {
		a, b, exp = a.shift(-excess), b.shift(-excess), exp+excess
	}
	p.a, p.b, p.exp = a, b, saturate(exp)
}

// combine returns the diagonal entry of p at which N has the given entry.
func (p *power) combine(entry wide) wide {
	return newWide(p.a, p.exp).add(newWide(p.b, p.exp).mul(entry))
}

// excess returns the exponent to take out of a size before products of a few
// such numbers could leave float64's range. It is 0 for ordinary sizes.
func excess(size float64) int64 {
	if size > 0x1p128 || size < 0x1p-128 && size != 0 {
		return int64(math.Ilogb(size))
	}
	return 0
}

// A gram holds Σa², Σab and Σb² over a run of powers, in units of 2^exp. Rounding
// errors in these sums add and do not compound, so float64 is enough.
type gram struct {
	aa, ab, bb float64
	exp        int64
}

// after returns the gram of the same run with every power multiplied by p.
func (g gram) after(p *power, discriminant float64) gram {
	a, b := p.a.hi, p.b.hi
	c := discriminant * b // p maps (x, y) to (ax + cy, bx + ay)
	ax, ay := a*g.aa+c*g.ab, a*g.ab+c*g.bb
	bx, by := b*g.aa+a*g.ab, b*g.ab+a*g.bb
	return gram{a*ax + c*ay, b*ax + a*ay, b*bx + a*by, g.exp + 2*p.exp}
}

func (g gram) plus(h gram) gram {
	if g.exp < h.exp {
		g = g.in(h.exp)
	} else if h.exp < g.exp {
		h = h.in(g.exp)
	}
	g = gram{g.aa + h.aa, g.ab + h.ab, g.bb + h.bb, g.exp}
	if excess := excess(g.aa + g.bb); excess != 0 {
		g = g.in(g.exp + excess)
	}
	return g
}

func (g gram) in(exp int64) gram {
	factor := shift(1, g.exp-exp)
	return gram{g.aa * factor, g.ab * factor, g.bb * factor, exp}
}

// sumOfSquares returns Σ(xa + yb)² over the run.
func (g gram) sumOfSquares(x, y float64) wide {
	return newWide(pair{hi: x*x*g.aa + 2*x*y*g.ab + y*y*g.bb}, g.exp)
}
