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

var reasonGlossary = encode.Glossary[Reason]{
	0:                    {Key: "none", Text: "none"},
	ReasonWideInterval:   {Key: "wide_interval", Text: "the interval for χ reaches both sides of 1"},
	ReasonNoInterval:     {Key: "no_interval", Text: "the data set no limit on χ"},
	ReasonCorrelatedRows: {Key: "correlated_rows", Text: "the rows are not independent, so neither end of the interval can be trusted"},
	ReasonHeavyTail:      {Key: "heavy_tail", Text: "a few large values carry the variance, so χ may lie above or below its interval"},
}

// String explains the reason.
func (r Reason) String() string { return reasonGlossary.String(r) }

// MarshalText writes a stable key, such as "heavy_tail".
func (r Reason) MarshalText() ([]byte, error) { return reasonGlossary.Keys().Marshal(r) }

// UnmarshalText reverses MarshalText.
func (r *Reason) UnmarshalText(text []byte) error { return reasonGlossary.Keys().Unmarshal(text, r) }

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
