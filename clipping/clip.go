package clipping

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"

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
	length, finite := euclidean(src)
	if !finite {
		return nil, check.Data("src", src)
	}
	dst = copyInto(dst, src)
	shorten(length, threshold, dst)
	return dst, nil
}

// ByGlobalNorm is [ByNorm], in place, for one gradient that is held in several
// tensors. It multiplies them all by
//
//	min(1, C/‖g‖)    where ‖g‖² = Σ‖dst[k]‖²
//
// and returns ‖g‖ as it was before, as torch.nn.utils.clip_grad_norm_ does.
// A norm beyond float64's range comes back as +Inf, and the clipping is still
// right.
//
// Tensors may be empty, but must not share memory, or it would be counted and
// shrunk twice: pass the gradient of tied weights once. The threshold must be
// positive and finite, and NaN or ±Inf is an [estimator.ErrNonFinite]. An error
// leaves every tensor as it was.
func ByGlobalNorm[T ~float32 | ~float64](threshold T, dst ...[]T) (norm float64, err error) {
	if err := cmp.Or(check.Positive("threshold", float64(threshold)), checkDisjoint(dst)); err != nil {
		return 0, err
	}
	length, finite := euclidean(dst...)
	if !finite {
		for k, tensor := range dst {
			err = cmp.Or(err, check.Data(fmt.Sprintf("dst[%d]", k), tensor))
		}
		return 0, err
	}
	shorten(length, threshold, dst...)
	return length.Round(), nil
}

// shorten multiplies the tensors by min(1, threshold/length).
func shorten[T ~float32 | ~float64](length wide.Float, threshold T, tensors ...[]T) {
	excess := length.Div(wide.Of(float64(threshold)))
	divisor := excess.Round()
	for _, dst := range tensors {
		switch {
		case math.IsInf(divisor, 1):
			for i, x := range dst {
				dst[i] = T(wide.Of(float64(x)).Div(excess).Round())
			}
		case divisor > 1:
			for i, x := range dst {
				dst[i] = T(float64(x) / divisor)
			}
		}
	}
}

func clamp[T ~float32 | ~float64](x, threshold T) T { return max(-threshold, min(x, threshold)) }

func checkClip[T ~float32 | ~float64](dst, src []T, threshold T) error {
	if dst != nil && len(dst) != len(src) {
		return check.Invalidf("dst has length %d, must be nil or have src's length %d", len(dst), len(src))
	}
	return check.Positive("threshold", float64(threshold))
}

// checkDisjoint requires that no two tensors share a value.
func checkDisjoint[T ~float32 | ~float64](tensors [][]T) error {
	type span struct {
		index       int
		first, last uintptr
	}
	address := func(x *T) uintptr { return reflect.ValueOf(x).Pointer() }
	spans := make([]span, 0, len(tensors))
	for k, tensor := range tensors {
		if len(tensor) > 0 {
			spans = append(spans, span{k, address(&tensor[0]), address(&tensor[len(tensor)-1])})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	for i := 1; i < len(spans); i++ {
		if a, b := spans[i-1], spans[i]; b.first <= a.last {
			return check.Invalidf("dst[%d] and dst[%d] share memory, must hold each value once", min(a.index, b.index), max(a.index, b.index))
		}
	}
	return nil
}

// copyInto lets the callers work in place, which makes any overlap safe.
func copyInto[T ~float32 | ~float64](dst, src []T) []T {
	if dst == nil {
		dst = make([]T, len(src))
	}
	copy(dst, src)
	return dst
}

// euclidean returns the norm of the tensors taken as one vector, and whether
// all their values are finite. One pass does, unless the squares leave
// float64's range.
func euclidean[T ~float32 | ~float64](tensors ...[]T) (norm wide.Float, finite bool) {
	exponent := 600
	switch squares := sumTensors(tensors, 1); {
	case squares < 0x1p-900: // squares that underflowed might have counted
		exponent = -600
	case check.IsFinite(squares):
		return wide.Of(math.Sqrt(squares)), true
	}
	squares := sumTensors(tensors, math.Ldexp(1, -exponent))
	return wide.Of(math.Sqrt(squares)).Shift(int64(exponent)), check.IsFinite(squares)
}

// sumTensors adds up the tensors' [sumSquares], by halves too.
func sumTensors[T ~float32 | ~float64](tensors [][]T, factor float64) float64 {
	switch len(tensors) {
	case 0:
		return 0
	case 1:
		return sumSquares(tensors[0], factor)
	}
	half := len(tensors) / 2
	return sumTensors(tensors[:half], factor) + sumTensors(tensors[half:], factor)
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
