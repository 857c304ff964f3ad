// Package testkit holds the assertions that the library's tests share.
package testkit

import (
	"fmt"
	"math"
	"testing"
)

// T is the part of a test that assertions need; *testing.T and *rapid.T have it.
type T interface {
	Helper()
	Errorf(format string, args ...any)
}

// Must returns value, and panics on an error, which fails the test or Example.
func Must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// RelativeError returns |got − want|/|want|. It is 0 for equal values, also
// infinite ones, and +Inf where the quotient is undefined.
func RelativeError(got, want float64) float64 {
	if got == want {
		return 0
	}
	if relative := math.Abs((got - want) / want); !math.IsNaN(relative) {
		return relative
	}
	return math.Inf(1)
}

// Close requires got to be within a relative tolerance of want.
func Close(t T, name string, got, want, tolerance float64) {
	t.Helper()
	if relative := RelativeError(got, want); relative > tolerance {
		t.Errorf("%s = %v, want %v (relative error %.2g, tolerance %.2g)", name, got, want, relative, tolerance)
	}
}

// Worst keeps the largest error of a sweep. Tests named TestAccuracy… use it,
// and what they log is the source of docs/accuracy.md.
type Worst struct {
	error float64
	where string
	cases int
}

// Compare records the relative error of one case, which format describes.
func (w *Worst) Compare(got, want float64, format string, args ...any) {
	w.Record(RelativeError(got, want), format, args...)
}

// Record is Compare for an error that the caller has scaled.
func (w *Worst) Record(size float64, format string, args ...any) {
	if math.IsNaN(size) {
		size = math.Inf(1)
	}
	if w.cases++; w.cases == 1 || size > w.error {
		w.error, w.where = size, fmt.Sprintf(format, args...)
	}
}

// Require logs the worst error, and fails if it exceeds tolerance or no case ran.
func (w *Worst) Require(t *testing.T, name string, tolerance float64) {
	t.Helper()
	t.Logf("accuracy: %s: %.1e over %d cases, worst at %s", name, w.error, w.cases, w.where)
	if w.cases == 0 || w.error > tolerance {
		t.Errorf("%s: worst error %.2g over %d cases, tolerance %.2g", name, w.error, w.cases, tolerance)
	}
}
