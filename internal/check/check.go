// Package check holds the kinds of error that the library returns and the
// argument guards that produce them. Guards reject NaN, allocate only when
// they fail, and combine with [cmp.Or].
package check

import (
	"errors"
	"fmt"
	"math"
	"reflect"
)

// The kinds of error. Packages estimator, momentum and schedule export and document them.
var (
	ErrInvalidArgument  = errors.New("invalid argument")
	ErrNonFinite        = errors.New("non-finite data")
	ErrTooFewRows       = errors.New("too few rows")
	ErrInfiniteVariance = errors.New("infinite variance")
	ErrOutOfRange       = errors.New("out of float64's range")
	ErrUnstable         = errors.New("unstable")
	ErrUndetermined     = errors.New("the logs cannot tell")
)

// MaxLength bounds the values that a count alone can make the library
// allocate, so that a wild count is an error and not a crash.
const MaxLength = 1 << 28

// Errorf returns an error of the given kind, followed by its cause.
func Errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
}

// Invalidf returns an [ErrInvalidArgument] followed by its cause.
func Invalidf(format string, args ...any) error {
	return Errorf(ErrInvalidArgument, format, args...)
}

// IsFinite reports whether x is neither NaN nor infinite.
func IsFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// IsNormal reports whether x is finite and neither zero nor subnormal, and so
// carries a full significand.
func IsNormal(x float64) bool { return math.Abs(x) >= 0x1p-1022 && IsFinite(x) }

// Finite requires a finite x.
func Finite(name string, x float64) error {
	if IsFinite(x) {
		return nil
	}
	return Invalidf("%s is %v, must be finite", name, x)
}

// Positive requires 0 < x < +Inf.
func Positive(name string, x float64) error {
	if x > 0 && IsFinite(x) {
		return nil
	}
	return Invalidf("%s is %v, must be positive and finite", name, x)
}

// NonNegative requires 0 ≤ x < +Inf.
func NonNegative(name string, x float64) error {
	if x >= 0 && IsFinite(x) {
		return nil
	}
	return Invalidf("%s is %v, must be finite and not negative", name, x)
}

// Variance is [NonNegative], except that +Inf is an [ErrInfiniteVariance].
func Variance(name string, x float64) error {
	if math.IsInf(x, 1) {
		return Errorf(ErrInfiniteVariance, "%s is +Inf, so χ is undefined and σ²/b justifies nothing", name)
	}
	return NonNegative(name, x)
}

// AtLeast requires n ≥ least.
func AtLeast(name string, n, least int) error {
	if n >= least {
		return nil
	}
	return Invalidf("%s is %d, must be at least %d", name, n, least)
}

// Length requires least ≤ n ≤ [MaxLength], for a count that sizes an allocation.
func Length(name string, n, least int) error {
	if n > MaxLength {
		return Invalidf("%s is %d, must be at most %d", name, n, MaxLength)
	}
	return AtLeast(name, n, least)
}

// Present requires an argument that is not nil.
func Present(name string, present bool) error {
	if present {
		return nil
	}
	return Invalidf("%s is nil", name)
}

// IsNil reports whether an interface is nil or holds a nil pointer.
func IsNil[I any](argument I) bool {
	value := reflect.ValueOf(argument)
	return !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil()
}

// Data requires every value of a vector to be finite.
func Data[T ~float32 | ~float64](name string, values []T) error {
	for i, x := range values {
		if x*0 != 0 { // NaN or ±Inf; widening a float32 to ask would take several times as long
			return Errorf(ErrNonFinite, "%s[%d] is %v", name, i, x)
		}
	}
	return nil
}

// NoneNegative requires that no value of a vector is below 0. It leaves NaN to [Data].
func NoneNegative[T int | float64](name string, values []T) error {
	for i, x := range values {
		if x < 0 {
			return Invalidf("%s[%d] is %v, must not be negative", name, i, x)
		}
	}
	return nil
}
