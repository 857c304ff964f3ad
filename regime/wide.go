package regime

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// A wide is the finite number fraction·2^exponent. Its arithmetic rounds as
// float64's does but never overflows or underflows, so a closed form is right
// whenever its result fits, whatever becomes of the squares on the way.
type wide struct {
	fraction float64 // 0, or of magnitude in [1/2, 1)
	exponent int
}

func widen(x float64) wide { return scaled(x, 0) }

func scaled(x float64, exponent int) wide {
	fraction, shift := math.Frexp(x)
	return wide{fraction, exponent + shift}
}

func product(factors ...float64) wide {
	result := widen(1)
	for _, x := range factors {
		result = result.mul(widen(x))
	}
	return result
}

// lessProduct returns c − xy for c near 1. It rounds once, and so keeps its
// digits at the edge of stability, where the terms cancel.
func lessProduct(c, x, y float64) wide {
	if difference := math.FMA(-x, y, c); check.IsFinite(difference) {
		return widen(difference)
	}
	return product(-x, y)
}

func (a wide) mul(b wide) wide { return scaled(a.fraction*b.fraction, a.exponent+b.exponent) }

// div requires b ≠ 0.
func (a wide) div(b wide) wide { return scaled(a.fraction/b.fraction, a.exponent-b.exponent) }

func (a wide) add(b wide) wide {
	if a.fraction == 0 || b.fraction != 0 && b.exponent > a.exponent {
		a, b = b, a
	}
	return scaled(a.fraction+math.Ldexp(b.fraction, b.exponent-a.exponent), a.exponent)
}

func (a wide) sub(b wide) wide { return a.add(wide{-b.fraction, b.exponent}) }

// round returns the nearest float64, which can be 0 or infinite.
func (a wide) round() float64 { return math.Ldexp(a.fraction, a.exponent) }

// narrow returns a as a float64, or an error if that would lose digits.
func (a wide) narrow(name string) (float64, error) {
	if a.fraction == 0 {
		return 0, nil
	}
	if x := a.round(); widen(x) == a {
		return x, nil
	}
	return 0, check.Errorf(check.ErrOutOfRange, "%s is about 1e%+.0f", name, float64(a.exponent)*math.Ln2/math.Ln10)
}

// A narrower narrows the fields of a result, and keeps the first error.
type narrower struct{ err error }

func (n *narrower) narrow(a wide, name string) float64 { return n.keep(a.narrow(name)) }

func (n *narrower) keep(x float64, err error) float64 {
	n.err = cmp.Or(n.err, err)
	return x
}

// finish returns result, or else the zero value and the error that n met.
func finish[T any](n *narrower, result T) (T, error) {
	if n.err != nil {
		var zero T
		return zero, n.err
	}
	return result, nil
}
