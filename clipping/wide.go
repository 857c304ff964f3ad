package clipping

import "math"

// A wide is fraction·2^exponent: a float64 whose exponent cannot overflow.
// An audit multiplies numbers such as C² = 1e400 and P(g > C) = 1e-300, of
// which only the product need fit in a float64. Arithmetic rounds as float64's
// does, and must be given finite numbers. The zero value is 0.
type wide struct {
	fraction float64 // 0, or of magnitude in [½, 1)
	exponent int
}

func widen(x float64) wide { return scaled(x, 0) }

// scaled returns x·2^exponent.
func scaled(x float64, exponent int) wide {
	if x == 0 {
		return wide{}
	}
	fraction, more := math.Frexp(x)
	return wide{fraction, exponent + more}
}

// float rounds to float64, and so to 0 or ±Inf beyond its range.
func (a wide) float() float64 { return math.Ldexp(a.fraction, a.exponent) }

func (a wide) positive() bool   { return a.fraction > 0 }
func (a wide) less(b wide) bool { return b.sub(a).positive() }

func (a wide) neg() wide            { return wide{-a.fraction, a.exponent} }
func (a wide) abs() wide            { return wide{math.Abs(a.fraction), a.exponent} }
func (a wide) sub(b wide) wide      { return a.add(b.neg()) }
func (a wide) mul(b wide) wide      { return scaled(a.fraction*b.fraction, a.exponent+b.exponent) }
func (a wide) div(b wide) wide      { return scaled(a.fraction/b.fraction, a.exponent-b.exponent) }
func (a wide) times(x float64) wide { return a.mul(widen(x)) }
func (a wide) square() wide         { return a.mul(a) }

func (a wide) add(b wide) wide {
	if a.fraction == 0 || b.fraction != 0 && a.exponent < b.exponent {
		a, b = b, a
	}
	return scaled(a.fraction+math.Ldexp(b.fraction, b.exponent-a.exponent), a.exponent)
}

func (a wide) sqrt() wide {
	return scaled(math.Sqrt(math.Ldexp(a.fraction, a.exponent&1)), a.exponent>>1)
}

// log1p returns ln(1 + a) for a ≥ 0.
func (a wide) log1p() wide {
	switch {
	case a.exponent < -64:
		return a
	case a.exponent > 64:
		return widen(math.Log(a.fraction) + float64(a.exponent)*math.Ln2)
	}
	return widen(math.Log1p(a.float()))
}

// decay returns exp(−a) for a ≥ 0, or 0 where no product of an audit could
// bring that back into float64's range.
func (a wide) decay() wide {
	x := a.float()
	if x > 1e4 {
		return wide{}
	}
	const ln2High = 0x1.62e42feep-1 // short enough for an exact product
	halvings := math.Floor(x / math.Ln2)
	return scaled(math.Exp(halvings*ln2High-x+halvings*(math.Ln2-ln2High)), -int(halvings))
}

// A sum carries its rounding errors along, which makes it as accurate as one
// taken in twice the precision.
type sum struct{ rounded, lost wide }

func (s *sum) add(x wide) {
	large, small := s.rounded, x
	if large.exponent < small.exponent {
		large, small = small, large
	}
	s.rounded = large.add(small)
	s.lost = s.lost.add(large.sub(s.rounded).add(small))
}

func (s *sum) addProduct(a, b wide) {
	product, exponent := a.fraction*b.fraction, a.exponent+b.exponent
	s.add(scaled(product, exponent))
	s.lost = s.lost.add(scaled(math.FMA(a.fraction, b.fraction, -product), exponent))
}

func (s *sum) total() wide { return s.rounded.add(s.lost) }
