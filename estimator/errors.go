package estimator

import "github.com/gradregime/gradregime/internal/check"

// The kinds of error, for [errors.Is]. Every package of the library uses them,
// and packages momentum and schedule each add one of their own.
// The text of an error goes on to name the argument and its value.
var (
	// ErrInvalidArgument marks an argument outside its domain, a malformed
	// Sample or Contract, or a damaged checkpoint.
	ErrInvalidArgument error

	// ErrNonFinite marks NaN or ±Inf in data. The text gives its place,
	// counting from 0.
	ErrNonFinite error

	// ErrTooFewRows marks data too small for even a point estimate.
	ErrTooFewRows error

	// ErrInfiniteVariance marks a request for χ or σ²/b where σ² is infinite.
	ErrInfiniteVariance error

	// ErrOutOfRange marks valid input whose result overflows or underflows
	// float64. The same problem in other units will do.
	ErrOutOfRange error

	_ bool // without a second type here, go doc lists constructors apart from their types
)

// Godoc would show an initialiser, and with it a package that users cannot import.
func init() {
	ErrInvalidArgument = check.ErrInvalidArgument
	ErrNonFinite = check.ErrNonFinite
	ErrTooFewRows = check.ErrTooFewRows
	ErrInfiniteVariance = check.ErrInfiniteVariance
	ErrOutOfRange = check.ErrOutOfRange
}
