package momentum

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// A pair is the unevaluated sum hi + lo, which carries about 106 bits. Raising
// a root to the power k multiplies its rounding error by k, so float64 alone
// would leave four digits after 10¹² steps.
type pair struct{ hi, lo float64 }

// exactSum returns a + b without error.
func exactSum(a, b float64) pair {
	sum := a + b
	part := sum - a
	return pair{sum, (a - (sum - part)) + (b - part)}
}

// tidy moves all that it can of lo into hi, which must be the larger.
func (x pair) tidy() pair {
	sum := x.hi + x.lo
	return pair{sum, x.lo - (sum - x.hi)}
}

// plus errs by about 2⁻¹⁰⁶ of the larger operand, and its result needs tidying.
func (x pair) plus(y pair) pair {
	sum := exactSum(x.hi, y.hi)
	return pair{sum.hi, sum.lo + (x.lo + y.lo)}
}

// times leaves tidying to the caller, who may need it only once for several terms.
func (x pair) times(y pair) pair {
	product := float64(x.hi * y.hi) // the conversion forbids fusing
	return pair{product, math.FMA(x.hi, y.hi, -product) + (float64(x.hi*y.lo) + float64(x.lo*y.hi))}
}

func (x pair) scale(powerOfTwo float64) pair { return pair{x.hi * powerOfTwo, x.lo * powerOfTwo} }

func (x pair) shift(exp int64) pair {
	if exp == 0 {
		return x
	}
	return pair{shift(x.hi, exp), shift(x.lo, exp)}
}

// shift returns x·2^exp.
func shift(x float64, exp int64) float64 {
	if -1022 <= exp && exp <= 1023 { // 2^exp is a float64, and a product is much quicker
		return x * math.Float64frombits(uint64(exp+1023)<<52)
	}
	return math.Ldexp(x, int(saturate(exp)))
}

// saturate limits an exponent to a size from which no product of a few float64
// values can bring it back into range.
func saturate(exp int64) int64 { return max(-1<<20, min(exp, 1<<20)) }

// A wide is the number pair·2^exp. Formulas written in it neither overflow nor
// underflow on the way to a result. The exponent moves in large strides, so
// that it is 0, and costs nothing, for numbers of ordinary size.
type wide struct {
	pair pair
	exp  int64
}

var (
	half = widen(0.5)
	one  = widen(1)
	two  = widen(2)
)

// widen converts a finite x.
func widen(x float64) wide { return newWide(pair{x, 0}, 0) }

// newWide compares squares, which keeps it small enough to inline.
func newWide(x pair, exp int64) wide {
	for x.hi*x.hi > 0x1p512 {
		x.hi *= 0x1p-256
		x.lo *= 0x1p-256
		exp += 256
	}
	for x.hi*x.hi < 0x1p-512 && x.hi != 0 {
		x.hi *= 0x1p256
		x.lo *= 0x1p256
		exp -= 256
	}
	return wide{x, exp}
}

func (x wide) isZero() bool     { return x.pair.hi == 0 }
func (x wide) isPositive() bool { return x.pair.hi > 0 }
func (x wide) isNegative() bool { return x.pair.hi < 0 }

func (x wide) neg() wide { return wide{pair{-x.pair.hi, -x.pair.lo}, x.exp} }

// add is accurate relative to the sum, so it gets the sign of a difference right.
func (x wide) add(y wide) wide {
	if x.exp != y.exp {
		if x.isZero() || x.exp < y.exp && !y.isZero() {
			x, y = y, x
		}
		y.pair = y.pair.shift(y.exp - x.exp)
	}
	high, low := exactSum(x.pair.hi, y.pair.hi), exactSum(x.pair.lo, y.pair.lo)
	sum := pair{high.hi, high.lo + low.hi}.tidy()
	return newWide(pair{sum.hi, sum.lo + low.lo}.tidy(), x.exp)
}

func (x wide) sub(y wide) wide { return x.add(y.neg()) }

func (x wide) mul(y wide) wide { return newWide(x.pair.times(y.pair).tidy(), x.exp+y.exp) }

func (x wide) square() wide { return x.mul(x) }

// div needs a y that is not zero.
func (x wide) div(y wide) wide {
	rough := func(x wide) wide { return newWide(pair{x.pair.hi / y.pair.hi, 0}, x.exp-y.exp) }
	quotient := rough(x)
	return quotient.add(rough(x.sub(quotient.mul(y))))
}

// sqrt needs an x that is not negative and has an even exp.
func (x wide) sqrt() wide {
	if x.isZero() {
		return x
	}
	root := newWide(pair{math.Sqrt(x.pair.hi), 0}, x.exp/2)
	return root.add(x.sub(root.square()).div(root).mul(half))
}

// log2 returns the floor of log₂|x|, or a very negative number for zero.
func (x wide) log2() int64 { return int64(math.Ilogb(x.pair.hi)) + x.exp }

// in returns x in units of 2^exp.
func (x wide) in(exp int64) pair { return x.pair.shift(x.exp - exp) }

// float rounds x, to ±Inf or 0 if it is out of range.
func (x wide) float() float64 { return shift(x.pair.hi, x.exp) }

// inRange rounds x, refusing to let a finite result pass for 0 or +Inf.
func (x wide) inRange(name string) (float64, error) {
	if rounded := x.float(); x.isZero() || check.IsNormal(rounded) {
		return rounded, nil
	}
	return 0, check.Errorf(check.ErrOutOfRange, "%s is about 2^%d", name, x.log2())
}
