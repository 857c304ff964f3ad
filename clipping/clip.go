package clipping

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/wide"
)

// ByValue clips each coordinate of src to [−C, C], for C = threshold:
//
//	dst[i] = max(−C, min(src[i], C))
//
// This is the clipping that [Exact] audits. Unlike [ByNorm] it can turn the
// gradient.
//
// It returns dst, which is allocated if nil and must otherwise be as long as
// src. It may be src itself, or overlap it. The threshold must be positive and
// finite. NaN or ±Inf in src is an [estimator.ErrNonFinite], so that a step
// that has overflowed is not passed off as a large one. An error leaves dst
// as it was.
func ByValue[T ~float32 | ~float64](dst, src []T, threshold T) ([]T, error) {
	if err := cmp.Or(checkClip(dst, src, threshold), check.Data("src", src)); err != nil {
		return nil, err
	}
	dst = copyInto(dst, src)
	for i, x := range dst {
		dst[i] = clamp(x, threshold)
	}
	return dst, nil
}

// ByNorm shortens src to a Euclidean norm of at most C = threshold, keeping its
// direction:
//
//	dst = src · min(1, C/‖src‖)
//
// A vector within the threshold, zero included, is copied bit for bit; no
// epsilon is added to the norm. The result is right even where ‖src‖², ‖src‖ or
// C/‖src‖ is beyond the range of T. Its coordinates are rounded to nearest, so
// its norm can exceed C by their rounding.
//
// The rules for dst, the threshold and errors are those of [ByValue].
func ByNorm[T ~float32 | ~float64](dst, src []T, threshold T) ([]T, error) {
	if err := checkClip(dst, src, threshold); err != nil {
		return nil, err
	}
	length, err := norm(src)
	if err != nil {
		return nil, err
	}
	dst = copyInto(dst, src)
	excess := length.Div(wide.Of(float64(threshold)))
	switch divisor := excess.Round(); {
	case math.IsInf(divisor, 1):
		for i, x := range dst {
			dst[i] = T(wide.Of(float64(x)).Div(excess).Round())
		}
	case divisor > 1:
		for i, x := range dst {
			dst[i] = T(float64(x) / divisor)
		}
	}
	return dst, nil
}

func clamp[T ~float32 | ~float64](x, threshold T) T { return max(-threshold, min(x, threshold)) }

func checkClip[T ~float32 | ~float64](dst, src []T, threshold T) error {
	if dst != nil && len(dst) != len(src) {
		return check.Invalidf("dst has length %d, must be nil or have src's length %d", len(dst), len(src))
	}
	return check.Positive("threshold", float64(threshold))
}

// copyInto lets the callers work in place, which makes any overlap safe.
func copyInto[T ~float32 | ~float64](dst, src []T) []T {
	if dst == nil {
		dst = make([]T, len(src))
	}
	copy(dst, src)
	return dst
}

// norm returns ‖src‖. One pass does, unless the squares leave float64's range.
func norm[T ~float32 | ~float64](src []T) (wide.Float, error) {
	exponent := 0
	switch squares := sumSquares(src, 1); {
	case squares < 0x1p-900: // squares that underflowed might have counted
		exponent = -600
	case check.IsFinite(squares):
		return wide.Of(math.Sqrt(squares)), nil
	default:
		if err := check.Data("src", src); err != nil {
			return wide.Float{}, err
		}
		exponent = 600
	}
	return wide.Of(math.Sqrt(sumSquares(src, math.Ldexp(1, -exponent)))).Shift(int64(exponent)), nil
}

// sumSquares returns Σ(factor·x)². Summing by halves keeps the rounding error
// from growing with the length, and the order does not depend on alignment.
func sumSquares[T ~float32 | ~float64](values []T, factor float64) float64 {
	if half := len(values) / 2; half > 64 {
		return sumSquares(values[:half], factor) + sumSquares(values[half:], factor)
	}
	square := func(x T) float64 { return (factor * float64(x)) * (factor * float64(x)) }
	var a, b, c, d float64
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+square(values[0]), b+square(values[1]), c+square(values[2]), d+square(values[3])
	}
	for _, x := range values {
		a += square(x)
	}
	return (a + b) + (c + d)
}
