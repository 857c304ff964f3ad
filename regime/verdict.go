package regime

import "github.com/gradregime/gradregime/internal/encode"

// A Reason says why a [Report] is [Undecided]. It is 0 when there is a verdict.
type Reason int

const (
	// ReasonWideInterval: the interval for χ reaches both sides of 1.
	ReasonWideInterval Reason = iota + 1

	// ReasonNoInterval: the interval is [0, +Inf]. The warnings give the cause.
	ReasonNoInterval

	// ReasonCorrelatedRows: the interval assumes independent rows, and these
	// are not. Neither of its ends can be trusted.
	ReasonCorrelatedRows

	// ReasonHeavyTail: the interval lies on one side of 1, but a few rows or
	// pooled steps carry the variance, so the end that says so cannot be trusted.
	ReasonHeavyTail
)

var reasonNames = encode.Names[Reason]{
	0:                    "none",
	ReasonWideInterval:   "wide_interval",
	ReasonNoInterval:     "no_interval",
	ReasonCorrelatedRows: "correlated_rows",
	ReasonHeavyTail:      "heavy_tail",
}

var reasonExplanations = encode.Names[Reason]{
	0:                    "none",
	ReasonWideInterval:   "the interval for χ reaches both sides of 1",
	ReasonNoInterval:     "the data set no limit on χ",
	ReasonCorrelatedRows: "the rows are not independent, so neither end of the interval can be trusted",
	ReasonHeavyTail:      "a few large values carry the variance, so χ may lie above or below its interval",
}

// String explains the reason.
func (r Reason) String() string { return reasonExplanations.String(r) }

// MarshalText writes a stable key, such as "heavy_tail".
func (r Reason) MarshalText() ([]byte, error) { return reasonNames.Marshal(r) }

// UnmarshalText reverses MarshalText.
func (r *Reason) UnmarshalText(text []byte) error { return reasonNames.Unmarshal(text, r) }

// A Remedy says what would sharpen a [Report] that is undecided or one-sided.
// It is 0 when none is called for.
type Remedy int

const (
	// RemedyMoreRows: take more rows, as an estimator.Probe does, or pool steps
	// in an estimator.Monitor.
	RemedyMoreRows Remedy = iota + 1

	// RemedyMoreSteps: the noise is already pooled, but over too short a window.
	RemedyMoreSteps

	// RemedyIndependentRows: the rows are correlated or repeated, and more of
	// the same would not help.
	RemedyIndependentRows

	// RemedyFreshWindow: one step or a few dominate the pool, and a longer
	// window would only keep them longer.
	RemedyFreshWindow

	// RemedyLargerSample: pooling has done what it can. Measure more examples at
	// each step, or pause the run for an estimator.Probe.
	RemedyLargerSample
)

var remedyNames = encode.Names[Remedy]{
	0:                     "none",
	RemedyMoreRows:        "more_rows",
	RemedyMoreSteps:       "more_steps",
	RemedyIndependentRows: "independent_rows",
	RemedyFreshWindow:     "fresh_window",
	RemedyLargerSample:    "larger_sample",
}

var remedyExplanations = encode.Names[Remedy]{
	0:                     "none",
	RemedyMoreRows:        "take more rows, or pool several steps: for rows without weights, an estimator.Probe takes as many as it needs",
	RemedyMoreSteps:       "pool more steps, or measure more examples at each",
	RemedyIndependentRows: "draw each row afresh and independently, all at the same weights",
	RemedyFreshWindow:     "leave behind the step that dominates: start pooling afresh, as an estimator.Monitor soon does by itself",
	RemedyLargerSample:    "measure more examples at each step, or pause the run and measure at fixed weights, as an estimator.Probe does",
}

// String says what to do.
func (r Remedy) String() string { return remedyExplanations.String(r) }

// MarshalText writes a stable key, such as "more_rows".
func (r Remedy) MarshalText() ([]byte, error) { return remedyNames.Marshal(r) }

// UnmarshalText reverses MarshalText.
func (r *Remedy) UnmarshalText(text []byte) error { return remedyNames.Unmarshal(text, r) }

// A Descent says whether Equation 13.2 promises that the next step lowers the
// expected loss. It is 0 unless the [Run] gave both Step and Smoothness.
type Descent int

const (
	// DescentUndecided: the answer changes within the interval for χ, or rests
	// on an end of it that cannot be trusted, or the preconditioner is negative.
	DescentUndecided Descent = iota + 1

	// DescentPromised: the step is below the safe step throughout the interval.
	DescentPromised

	// DescentNotPromised: the step is nowhere below the safe step. The bound
	// is conservative, so the loss may fall all the same.
	DescentNotPromised
)

var descentNames = encode.Names[Descent]{
	0:                  "none",
	DescentUndecided:   "undecided",
	DescentPromised:    "promised",
	DescentNotPromised: "not_promised",
}

// String returns "undecided", "promised", "not_promised" or, for 0, "none".
func (d Descent) String() string { return descentNames.String(d) }

// MarshalText writes the same word as String.
func (d Descent) MarshalText() ([]byte, error) { return descentNames.Marshal(d) }

// UnmarshalText reverses MarshalText.
func (d *Descent) UnmarshalText(text []byte) error { return descentNames.Unmarshal(text, d) }
