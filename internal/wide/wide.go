// Package wide is the arithmetic for closed forms that float64 cannot carry:
// twice its precision, with an exponent that cannot overflow.
//
// The precision keeps the digits of a difference at the edge of stability, and
// of a root raised to the power 10¹². The exponent lets a formula multiply
// 1e400 by 1e-300 when only the product need fit. Unlike math/big it allocates
// nothing.
package wide

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
)

// A Float is the number pair·2^exp. The zero value is 0.
//
// The exponent moves in large strides, so that it is 0, and costs nothing, for
// numbers of ordinary size.
type Float struct {
	pair Pair
	exp  int64
}

// Needed reports whether any of the values is so large or so small, 0 aside,
// that a product or quotient of seven such could leave float64's range.
func Needed(values ...float64) bool {
	return slices.ContainsFunc(values, func(x float64) bool { return math.Abs(x) > 0x1p128 || math.Abs(x) < 0x1p-128 && x != 0 })
}

// Of converts x. Arithmetic on one that is not finite gives NaN.
func Of(x float64) Float { return New(Pair{x, 0}, 0) }

// New returns x·2^exp.
func New(x Pair, exp int64) Float {
	// Comparing squares keeps this small enough to inline.
	for x.Hi*x.Hi > 0x1p512 && x.Hi-x.Hi == 0 {
		x.Hi *= 0x1p-256
		x.Lo *= 0x1p-256
		exp += 256
	}
	for x.Hi*x.Hi < 0x1p-512 && x.Hi != 0 {
		x.Hi *= 0x1p256
		x.Lo *= 0x1p256
		exp -= 256
	}
	return Float{x, exp}
}

// Product returns the product of the factors, which is exact for two.
func Product(first float64, others ...float64) Float {
	product := Of(first)
	for _, x := range others {
		product = product.MulFloat64(x)
	}
	return product
}

func (x Float) IsZero() bool      { return x.pair.Hi == 0 }
func (x Float) IsPositive() bool  { return x.pair.Hi > 0 }
func (x Float) IsNegative() bool  { return x.pair.Hi < 0 }
func (x Float) Less(y Float) bool { return x.Sub(y).IsNegative() }

func (x Float) Neg() Float { return Float{Pair{-x.pair.Hi, -x.pair.Lo}, x.exp} }

func (x Float) Abs() Float {
	if x.IsNegative() {
		return x.Neg()
	}
	return x
}

// Shift returns x·2^exp.
func (x Float) Shift(exp int64) Float { return Float{x.pair, x.exp + exp} }

// Add is accurate relative to the sum, so it gets the sign of a difference right.
func (x Float) Add(y Float) Float {
	if x.exp != y.exp {
		if x.IsZero() || x.exp < y.exp && !y.IsZero() {
			x, y = y, x
		}
		y.pair = y.pair.Shift(y.exp - x.exp)
	}
	high, low := exactSum(x.pair.Hi, y.pair.Hi), exactSum(x.pair.Lo, y.pair.Lo)
	sum := Pair{high.Hi, high.Lo + low.Hi}.Normalize()
	return New(Pair{sum.Hi, sum.Lo + low.Lo}.Normalize(), x.exp)
}

func (x Float) Sub(y Float) Float          { return x.Add(y.Neg()) }
func (x Float) Mul(y Float) Float          { return New(x.pair.Mul(y.pair).Normalize(), x.exp+y.exp) }
func (x Float) MulFloat64(y float64) Float { return x.Mul(Of(y)) }
func (x Float) Square() Float              { return x.Mul(x) }

// Div needs a y that is not zero.
func (x Float) Div(y Float) Float {
	rough := func(x Float) Float { return New(Pair{x.pair.Hi / y.pair.Hi, 0}, x.exp-y.exp) }
	quotient := rough(x)
	return quotient.Add(rough(x.Sub(quotient.Mul(y))))
}

// Sqrt needs an x that is not negative.
func (x Float) Sqrt() Float {
	if x.IsZero() {
		return x
	}
	root := New(Pair{math.Sqrt(Shift(x.pair.Hi, x.exp&1)), 0}, x.exp>>1)
	return root.Add(x.Sub(root.Square()).Div(root).MulFloat64(0.5))
}

// Log2 returns the floor of log₂|x|, or a very negative number for zero.
func (x Float) Log2() int64 { return int64(math.Ilogb(x.pair.Hi)) + x.exp }

// In returns x in units of 2^exp.
func (x Float) In(exp int64) Pair { return x.pair.Shift(x.exp - exp) }

// Round returns x as a float64, which is ±Inf or 0 if it is out of range.
func (x Float) Round() float64 { return Shift(x.pair.Hi, x.exp) }

// Narrow is Round, except that overflow, or a loss of digits to underflow, is an
// ErrOutOfRange that names the quantity.
func (x Float) Narrow(name string) (float64, error) {
	if rounded := x.Round(); Shift(rounded, -x.exp) == x.pair.Hi {
		return rounded, nil
	}
	return 0, check.Errorf(check.ErrOutOfRange, "%s is about 1e%+.0f", name, float64(x.Log2())*math.Ln2/math.Ln10)
}
