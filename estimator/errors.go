package estimator

import "github.com/gradregime/gradregime/internal/check"

// The kinds of error, for [errors.Is]. Every package of the library uses them,
// and packages momentum and schedule each add one of their own.
// The text of an error goes on to name the argument and its value.
var (
	// ErrInvalidArgument marks an argument outside its domain, a malformed
	// Sample or Contract, or a damaged checkpoint.
	ErrInvalidArgument = check.ErrInvalidArgument

	// ErrNonFinite marks NaN or ±Inf in data. The text gives its place,
	// counting from 0.
	ErrNonFinite = check.ErrNonFinite

	// ErrTooFewRows marks data too small for even a point estimate.
	ErrTooFewRows = check.ErrTooFewRows

	// ErrInfiniteVariance marks a request for χ or σ²/b where σ² is infinite.
	ErrInfiniteVariance = check.ErrInfiniteVariance

	// ErrOutOfRange marks valid input whose result overflows or underflows
	// float64. The same problem in other units will do.
	ErrOutOfRange = check.ErrOutOfRange
)
