package testkit

import (
	"errors"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/internal/check"
)

// HardFloats yields every tuple of n values drawn from NaN, the infinities,
// and zero, negative, subnormal, tiny, ordinary and huge numbers. It reuses
// the slice that it yields.
func HardFloats(n int) iter.Seq[[]float64] {
	values := []float64{
		math.NaN(), math.Inf(1), math.Inf(-1), 0, -1, -math.MaxFloat64,
		math.SmallestNonzeroFloat64, 1e-200, 0.5, 3, 1e200, math.MaxFloat64,
	}
	return func(yield func([]float64) bool) {
		tuple := make([]float64, n)
		for code := range int(math.Pow(float64(len(values)), float64(n))) {
			for i := range tuple {
				tuple[i], code = values[code%len(values)], code/len(values)
			}
			if !yield(tuple) {
				return
			}
		}
	}
}

// HardCounts returns the integers that guards on counts must cope with.
func HardCounts() []int { return []int{math.MinInt, -1, 0, 1, 2, 40, math.MaxInt} }

// Sound requires a call to have ended in an error of a known kind, or in a
// result that holds no NaN. The arguments only label a failure.
func Sound[V any](t T, result V, err error, arguments ...any) {
	t.Helper()
	kinds := []error{
		check.ErrInvalidArgument, check.ErrNonFinite, check.ErrTooFewRows,
		check.ErrInfiniteVariance, check.ErrOutOfRange, check.ErrUnstable,
	}
	switch {
	case err == nil && holdsNaN(reflect.ValueOf(result)):
		t.Errorf("%+v: silent NaN in %+v", arguments, result)
	case err != nil && !slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }):
		t.Errorf("%+v: error of no known kind: %v", arguments, err)
	}
}

// Fails requires an error of the given kind whose text holds every mention.
func Fails(t T, err, kind error, mentions ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("error = %v, want one of kind %q", err, kind)
		return
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			t.Errorf("error %q does not mention %q", err, mention)
		}
	}
}

// Err returns the error of a call that also has a result.
func Err[V any](_ V, err error) error { return err }

func holdsNaN(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		return math.IsNaN(v.Float())
	case reflect.Complex128:
		return math.IsNaN(real(v.Complex())) || math.IsNaN(imag(v.Complex()))
	case reflect.Pointer, reflect.Interface:
		return holdsNaN(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			if holdsNaN(field) {
				return true
			}
		}
	case reflect.Slice, reflect.Array:
		for _, element := range v.Seq2() {
			if holdsNaN(element) {
				return true
			}
		}
	}
	return false
}
