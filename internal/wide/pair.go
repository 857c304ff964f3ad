package wide

import "math"

// A Pair is the unevaluated sum Hi + Lo, which carries about 106 bits. It is
// for inner loops that watch their own exponent; elsewhere use a [Float].
type Pair struct{ Hi, Lo float64 }

// exactSum returns a + b without error.
func exactSum(a, b float64) Pair {
	sum := a + b
	part := sum - a
	return Pair{sum, (a - (sum - part)) + (b - part)}
}

// Normalize moves all that it can of Lo into Hi, which must be the larger.
func (x Pair) Normalize() Pair {
	sum := x.Hi + x.Lo
	return Pair{sum, x.Lo - (sum - x.Hi)}
}

// Add errs by about 2⁻¹⁰⁶ of the larger operand, and its result needs normalizing.
func (x Pair) Add(y Pair) Pair {
	sum := exactSum(x.Hi, y.Hi)
	return Pair{sum.Hi, sum.Lo + (x.Lo + y.Lo)}
}

// Mul leaves normalizing to the caller, who may need it only once for several terms.
func (x Pair) Mul(y Pair) Pair {
	product := float64(x.Hi * y.Hi) // the conversion forbids fusing
	return Pair{product, math.FMA(x.Hi, y.Hi, -product) + (float64(x.Hi*y.Lo) + float64(x.Lo*y.Hi))}
}

// Double returns 2x.
func (x Pair) Double() Pair { return Pair{2 * x.Hi, 2 * x.Lo} }

// Shift returns x·2^exp.
func (x Pair) Shift(exp int64) Pair {
	if exp == 0 {
		return x
	}
	return Pair{Shift(x.Hi, exp), Shift(x.Lo, exp)}
}

// Shift returns x·2^exp.
func Shift(x float64, exp int64) float64 {
	if -1022 <= exp && exp <= 1023 { // 2^exp is a float64, and a product is much quicker
		return x * math.Float64frombits(uint64(exp+1023)<<52)
	}
	return math.Ldexp(x, int(Saturate(exp)))
}

// MaxExp is an exponent that no product of a few float64 values can bring back into range.
const MaxExp = 1 << 20

// Saturate limits an exponent to ±MaxExp.
func Saturate(exp int64) int64 { return max(-MaxExp, min(exp, MaxExp)) }
