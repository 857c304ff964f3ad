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
	p := &power{a: s.centre, b: pair{hi: 1}, exp: s.exp}
	g := &gram{aa: 1}
	for digit := bits.Len(uint(k)) - 2; digit >= 0; digit-- {
		g.double(p, s.discriminant.hi)
		p.square(s)
		if k>>digit&1 != 0 {
			a, b := p.a.hi, p.b.hi
			g.add(gram{a * a, a * b, b * b, 2 * p.exp})
			p.step(s)
		}
		// Products of a few mantissas must stay within float64's range.
		if size := p.a.hi*p.a.hi + p.b.hi*p.b.hi; size > 0x1p128 || size < 0x1p-128 && size != 0 {
			p.rescale(int64(math.Ilogb(size) / 2))
		}
	}
	return *p, *g
}

// A power is the matrix 2^exp·(a·I + b·N).
type power struct {
	a, b pair
	exp  int64
}

func (p *power) square(s *basis) {
	a := p.a.times(p.a).plus(s.discriminant.times(p.b).times(p.b)).tidy()
	p.a, p.b, p.exp = a, p.a.times(p.b).scale(2).tidy(), saturate(2*p.exp)
}

// step multiplies p by A.
func (p *power) step(s *basis) {
	a := s.centre.times(p.a).plus(s.discriminant.times(p.b)).tidy()
	p.a, p.b, p.exp = a, s.centre.times(p.b).plus(p.a).tidy(), p.exp+s.exp
}

func (p *power) rescale(exp int64) {
	p.a, p.b, p.exp = p.a.shift(-exp), p.b.shift(-exp), p.exp+exp
}

// combine returns the diagonal entry of p at which N has the given entry.
func (p *power) combine(entry wide) wide {
	return newWide(p.a, p.exp).add(newWide(p.b, p.exp).mul(entry))
}

// A gram holds Σa², Σab and Σb² over a run of powers, in units of 2^exp. Rounding
// errors in these sums add and do not compound, so float64 is enough.
type gram struct {
	aa, ab, bb float64
	exp        int64
}

// double adds the same run again, with every power multiplied by p.
func (g *gram) double(p *power, discriminant float64) {
	a, b := p.a.hi, p.b.hi
	c := discriminant * b // p maps (x, y) to (ax + cy, bx + ay)
	ax, ay := a*g.aa+c*g.ab, a*g.ab+c*g.bb
	bx, by := b*g.aa+a*g.ab, b*g.ab+a*g.bb
	g.add(gram{a*ax + c*ay, b*ax + a*ay, b*bx + a*by, g.exp + 2*p.exp})
}

func (g *gram) add(h gram) {
	if g.exp < h.exp {
		*g = g.in(h.exp)
	} else if h.exp < g.exp {
		h = h.in(g.exp)
	}
	g.aa, g.ab, g.bb = g.aa+h.aa, g.ab+h.ab, g.bb+h.bb
	if size := g.aa + g.bb; size > 0x1p128 || size < 0x1p-128 {
		*g = g.in(g.exp + int64(math.Ilogb(size)))
	}
}

func (g gram) in(exp int64) gram {
	factor := shift(1, g.exp-exp)
	return gram{g.aa * factor, g.ab * factor, g.bb * factor, exp}
}

// sumOfSquares returns Σ(xa + yb)² over the run.
func (g gram) sumOfSquares(x, y float64) wide {
	return newWide(pair{hi: x*x*g.aa + 2*x*y*g.ab + y*y*g.bb}, g.exp)
}
