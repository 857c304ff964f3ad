package dynamics

import (
	"math"
	"math/bits"

	"github.com/gradregime/gradregime/internal/wide"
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
	centre, discriminant wide.Pair
	exp                  int64 // 0 unless the roots are very large or very small
}

func newBasis(centre, discriminant wide.Float) basis {
	exp := max(centre.Log2(), discriminant.Log2()/2)
	if -32 < exp && exp < 32 || centre.IsZero() && discriminant.IsZero() {
		exp = 0
	}
	return basis{centre.In(exp), discriminant.In(2 * exp), exp}
}

// inUnits converts an entry of A − centre·I to one of N.
func (s *basis) inUnits(x wide.Float) wide.Float { return x.Shift(-s.exp) }

// raise returns Aᵏ for k ≥ 1, and the sum and gram of the k powers before it. It
// doubles k, and adds one, as the binary digits of k direct, until the power has
// decayed past recall.
func (s *basis) raise(k int) (power, sum, gram) {
	p := &power{a: s.centre, b: wide.Pair{Hi: 1}, exp: s.exp}
	total, g := &sum{a: 1}, &gram{aa: 1}
	for digit := bits.Len(uint(k)) - 2; digit >= 0 && p.exp > -wide.MaxExp; digit-- {
		total.double(p, s.discriminant.Hi)
		g.double(p, s.discriminant.Hi)
		p.square(s)
		if k>>digit&1 != 0 {
			a, b := p.a.Hi, p.b.Hi
			total.add(a, b, p.exp)
			g.add(gram{a * a, a * b, b * b, 2 * p.exp})
			p.step(s)
		}
		// Products of a few mantissas must stay within float64's range.
		if size := p.a.Hi*p.a.Hi + p.b.Hi*p.b.Hi; size > 0x1p128 || size < 0x1p-128 && size != 0 {
			p.rescale(int64(math.Ilogb(size) / 2))
		}
	}
	return *p, *total, *g
}

// A power is the matrix 2^exp·(a·I + b·N).
type power struct {
	a, b wide.Pair
	exp  int64
}

func (p *power) square(s *basis) {
	a := p.a.Mul(p.a).Add(s.discriminant.Mul(p.b).Mul(p.b)).Normalize()
	p.a, p.b, p.exp = a, p.a.Mul(p.b).Double().Normalize(), wide.Saturate(2*p.exp)
}

// step multiplies p by A.
func (p *power) step(s *basis) {
	a := s.centre.Mul(p.a).Add(s.discriminant.Mul(p.b)).Normalize()
	p.a, p.b, p.exp = a, s.centre.Mul(p.b).Add(p.a).Normalize(), p.exp+s.exp
}

func (p *power) rescale(exp int64) {
	p.a, p.b, p.exp = p.a.Shift(-exp), p.b.Shift(-exp), p.exp+exp
}

// diagonal returns the diagonal entry of p at which N has the given entry.
func (p *power) diagonal(entry wide.Float) wide.Float {
	return wide.New(p.a, p.exp).Add(wide.New(p.b, p.exp).Mul(entry))
}

// matrix returns the entries of p, given those of N.
func (p *power) matrix(n *matrix) matrix {
	b := wide.New(p.b, p.exp)
	return matrix{Vector{p.diagonal(n.w.W), b.Mul(n.w.V)}, Vector{b.Mul(n.v.W), p.diagonal(n.v.V)}}
}

// A sum holds Σa and Σb over a run of powers.
type sum struct{ a, b float64 }

// double adds the same run again, with every power multiplied by p.
func (s *sum) double(p *power, discriminant float64) {
	a, b := p.a.Hi, p.b.Hi
	s.add(a*s.a+discriminant*b*s.b, b*s.a+a*s.b, p.exp)
}

func (s *sum) add(a, b float64, exp int64) {
	s.a, s.b = s.a+wide.Shift(a, exp), s.b+wide.Shift(b, exp)
}

// form returns Σ(x₀a + x₁b) over the run.
func (s sum) form(x [2]wide.Float) wide.Float {
	return x[0].MulFloat64(s.a).Add(x[1].MulFloat64(s.b))
}

// A gram holds Σa², Σab and Σb² over a run of powers, in units of 2^exp. Rounding
// errors in these sums add and do not compound, so float64 is enough.
type gram struct {
	aa, ab, bb float64
	exp        int64
}

// double adds the same run again, with every power multiplied by p.
func (g *gram) double(p *power, discriminant float64) {
	a, b := p.a.Hi, p.b.Hi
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
	factor := wide.Shift(1, g.exp-exp)
	return gram{g.aa * factor, g.ab * factor, g.bb * factor, exp}
}

// form returns Σ(x₀a + x₁b)(y₀a + y₁b) over the run.
func (g gram) form(x, y [2]wide.Float) wide.Float {
	withA, withB := sum{g.aa, g.ab}.form(x), sum{g.ab, g.bb}.form(x)
	return withA.Mul(y[0]).Add(withB.Mul(y[1])).Shift(g.exp)
}
