package estimator

import "github.com/gradregime/gradregime/internal/encode"

// A Warning is a reason to doubt a [Noise]. Test for one with [slices.Contains];
// print it for its explanation.
type Warning int

const (
	// WarnTooFewRows: there are fewer than 16 rows, or their sizes are so
	// unequal that they count for fewer than 8. The interval is [0, +Inf].
	WarnTooFewRows Warning = iota + 1

	// WarnFewRowsDominate: fewer than 10 rows, in effect, carry the variance.
	WarnFewRowsDominate

	// WarnCorrelatedRows: neighbouring rows resemble each other. The interval
	// is kept, but it assumes independence and can be far off.
	WarnCorrelatedRows

	// WarnIdenticalRows: all rows are equal. The interval is [0, +Inf].
	WarnIdenticalRows

	// WarnTooFewSteps: a Tracker has fewer than 10 steps, or a decay so fast
	// that they count for fewer than 5. The interval is [0, +Inf].
	WarnTooFewSteps

	// WarnFewStepsDominate: a few of a Tracker's steps carry the variance.
	WarnFewStepsDominate

	// WarnIdenticalSteps: all of a Tracker's steps have the same moments. The
	// interval is [0, +Inf].
	WarnIdenticalSteps

	// WarnTailNotChecked comes with every result of a Tracker, which sees no rows.
	WarnTailNotChecked
)

var warningNames = encode.Names[Warning]{
	WarnTooFewRows:       "too_few_rows",
	WarnFewRowsDominate:  "few_rows_dominate",
	WarnCorrelatedRows:   "correlated_rows",
	WarnIdenticalRows:    "identical_rows",
	WarnTooFewSteps:      "too_few_steps",
	WarnFewStepsDominate: "few_steps_dominate",
	WarnIdenticalSteps:   "identical_steps",
	WarnTailNotChecked:   "tail_not_checked",
}

var warningExplanations = encode.Names[Warning]{
	WarnTooFewRows:       "too few rows for an interval: take at least 16 of similar size, or pool steps",
	WarnFewRowsDominate:  "fewer than 10 rows carry the variance, so it may be off by a factor of two or more: take more rows",
	WarnCorrelatedRows:   "neighbouring rows are correlated, so the interval may be far off: look for sorted or duplicated data",
	WarnIdenticalRows:    "all rows are identical, as when they are read after the all-reduce: read each worker's own gradient",
	WarnTooFewSteps:      "too few steps for an interval: pool at least 10, with a decay of 0.7 or more",
	WarnFewStepsDominate: "a few steps carry the variance, so it cannot be trusted: check one step's rows for a heavy tail",
	WarnIdenticalSteps:   "every step has the same moments, as when one batch is measured again and again: draw fresh rows",
	WarnTailNotChecked:   "pooling sees no rows, so the tail was not checked",
}

// String explains the warning and what to do about it.
func (w Warning) String() string { return warningExplanations.String(w) }

// MarshalText writes a stable key, such as "too_few_rows".
func (w Warning) MarshalText() ([]byte, error) { return warningNames.Marshal(w) }

// UnmarshalText reverses MarshalText.
func (w *Warning) UnmarshalText(text []byte) error { return warningNames.Unmarshal(text, w) }
