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

	storedTailNotChecked // only in stored results; now TailNotChecked

	// WarnAlternatingRows: neighbouring rows oppose each other, as the gradients
	// of successive steps do.
	WarnAlternatingRows

	// WarnRepeatedRows: a block of rows occurs again, in the same order.
	WarnRepeatedRows

	storedChanged // only in stored results; now Noise.Changed

	// WarnUnevenWeights: a few rows hold so much of the weight that V may be over
	// a quarter too low. High cannot be trusted, and a pool makes it +Inf.
	WarnUnevenWeights

	// WarnRecurringSpikes: rare large steps have at least doubled V through most
	// of a Monitor's run, and its window lacks them. High is +Inf.
	WarnRecurringSpikes
)

var warningGlossary = encode.Glossary[Warning]{
	0:                    {Key: "none", Text: "none"},
	WarnTooFewRows:       {Key: "too_few_rows", Text: "too few rows for an interval: take at least 16 of similar size, or pool steps"},
	WarnFewRowsDominate:  {Key: "few_rows_dominate", Text: "fewer than 10 rows carry the variance, so it may be off by a factor of two or more: take more rows"},
	WarnCorrelatedRows:   {Key: "correlated_rows", Text: "the rows are correlated, so the interval may be far off: look for sorted or duplicated data, or parts of one sequence"},
	WarnIdenticalRows:    {Key: "identical_rows", Text: "all rows are identical, as when they are read after the all-reduce: read each worker's own gradient"},
	WarnTooFewSteps:      {Key: "too_few_steps", Text: "too few steps for an interval: pool at least 10, and give a Tracker a decay of 0.7 or more"},
	WarnFewStepsDominate: {Key: "few_steps_dominate", Text: "one step or a few steps dominate the window, so the variance cannot be trusted: look for a spike, or check one step's rows for a heavy tail"},
	WarnIdenticalSteps:   {Key: "identical_steps", Text: "every step has the same moments, as when one batch is measured again and again: draw fresh rows"},
	storedTailNotChecked: {Key: "tail_not_checked", Text: "no rows were kept, so the tail was not checked"},
	WarnAlternatingRows:  {Key: "alternating_rows", Text: "neighbouring rows are negatively correlated, as the gradients of successive steps are: take all rows at the same weights"},
	WarnRepeatedRows:     {Key: "repeated_rows", Text: "a block of rows is repeated, as when workers share a seed: give each worker its own"},
	storedChanged:        {Key: "drifting", Text: "the noise scale was changing, so the window was shortened"},
	WarnUnevenWeights:    {Key: "uneven_weights", Text: "a few rows hold so much of the weight that the variance may be far too low: measure more rows at once, or larger ones"},
	WarnRecurringSpikes:  {Key: "recurring_spikes", Text: "spikes in the variance keep coming and this window lacks them, so there is no upper limit: look for rare large examples, and reset the monitor once they are gone"},
}

// String explains the warning and what to do about it.
func (w Warning) String() string { return warningGlossary.String(w) }

// MarshalText writes a stable key, such as "too_few_rows".
func (w Warning) MarshalText() ([]byte, error) { return warningGlossary.Keys().Marshal(w) }

// UnmarshalText reverses MarshalText.
func (w *Warning) UnmarshalText(text []byte) error { return warningGlossary.Keys().Unmarshal(text, w) }
