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

	// WarnCorrelatedRows: the rows are not independent draws. The interval is
	// kept, but it assumes independence and can be far off. Alone, this says
	// that neighbours resemble each other; it also comes with WarnAlternatingRows
	// and WarnRepeatedRows, so it is the one to test for.
	WarnCorrelatedRows

	// WarnIdenticalRows: all rows are equal. The interval is [0, +Inf].
	WarnIdenticalRows

	// WarnTooFewSteps: there are fewer than 10 steps, or a Tracker's decay is so
	// fast that they count for fewer than 5. The interval is [0, +Inf].
	WarnTooFewSteps

	// WarnFewStepsDominate: one or a few of the pooled steps carry the variance
	// or its spread, as after a spike.
	WarnFewStepsDominate

	// WarnIdenticalSteps: all pooled steps have the same moments. The
	// interval is [0, +Inf].
	WarnIdenticalSteps

	// WarnTailNotChecked comes with every result of a Tracker, Monitor or Probe,
	// which keep no rows.
	WarnTailNotChecked

	// WarnAlternatingRows: neighbouring rows oppose each other, as the gradients
	// of successive steps do.
	WarnAlternatingRows

	// WarnRepeatedRows: a block of rows occurs again, in the same order.
	WarnRepeatedRows

	// WarnDrifting: a Monitor saw the noise scale change, and shortened its
	// window. The absence of this warning does not show that a run is steady.
	WarnDrifting

	// WarnUnevenWeights: a few rows hold so much of the weight that V may be over
	// a quarter too low. High cannot be trusted, and a pool makes it +Inf.
	WarnUnevenWeights

	// WarnRecurringSpikes: rare large steps have at least doubled V through most
	// of a Monitor's run, and its window lacks them. High is +Inf.
	WarnRecurringSpikes
)

var warningNames = encode.Names[Warning]{
	0:                    "none",
	WarnTooFewRows:       "too_few_rows",
	WarnFewRowsDominate:  "few_rows_dominate",
	WarnCorrelatedRows:   "correlated_rows",
	WarnIdenticalRows:    "identical_rows",
	WarnTooFewSteps:      "too_few_steps",
	WarnFewStepsDominate: "few_steps_dominate",
	WarnIdenticalSteps:   "identical_steps",
	WarnTailNotChecked:   "tail_not_checked",
	WarnAlternatingRows:  "alternating_rows",
	WarnRepeatedRows:     "repeated_rows",
	WarnDrifting:         "drifting",
	WarnUnevenWeights:    "uneven_weights",
	WarnRecurringSpikes:  "recurring_spikes",
}

var warningExplanations = encode.Names[Warning]{
	0:                    "none",
	WarnTooFewRows:       "too few rows for an interval: take at least 16 of similar size, or pool steps",
	WarnFewRowsDominate:  "fewer than 10 rows carry the variance, so it may be off by a factor of two or more: take more rows",
	WarnCorrelatedRows:   "the rows are correlated, so the interval may be far off: look for sorted or duplicated data, or parts of one sequence",
	WarnIdenticalRows:    "all rows are identical, as when they are read after the all-reduce: read each worker's own gradient",
	WarnTooFewSteps:      "too few steps for an interval: pool at least 10, and give a Tracker a decay of 0.7 or more",
	WarnFewStepsDominate: "one step or a few steps dominate the window, so the variance cannot be trusted: look for a spike, or check one step's rows for a heavy tail",
	WarnIdenticalSteps:   "every step has the same moments, as when one batch is measured again and again: draw fresh rows",
	WarnTailNotChecked:   "no rows were kept, so the tail was not checked",
	WarnAlternatingRows:  "neighbouring rows are negatively correlated, as the gradients of successive steps are: take all rows at the same weights",
	WarnRepeatedRows:     "a block of rows is repeated, as when workers share a seed: give each worker its own",
	WarnDrifting:         "the noise scale is drifting, so the window was shortened",
	WarnUnevenWeights:    "a few rows hold so much of the weight that the variance may be far too low: measure more rows at once, or larger ones",
	WarnRecurringSpikes:  "spikes in the variance keep coming and this window lacks them, so there is no upper limit: look for rare large examples, and reset the monitor once they are gone",
}

// String explains the warning and what to do about it.
func (w Warning) String() string { return warningExplanations.String(w) }

// MarshalText writes a stable key, such as "too_few_rows".
func (w Warning) MarshalText() ([]byte, error) { return warningNames.Marshal(w) }

// UnmarshalText reverses MarshalText.
func (w *Warning) UnmarshalText(text []byte) error { return warningNames.Unmarshal(text, w) }
