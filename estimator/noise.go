package estimator

import (
	"github.com/gradregime/gradregime/internal/encode"
)

// An Interval is an estimate with its 95% bounds. Estimate and High are +Inf
// where the data set no limit; JSON writes that as null.
type Interval struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// MarshalJSON writes +Inf as null.
func (i Interval) MarshalJSON() ([]byte, error) { return encode.MarshalJSON(i) }

// UnmarshalJSON reads null as +Inf.
func (i *Interval) UnmarshalJSON(data []byte) error { return encode.UnmarshalJSON(data, i) }

// Noise is a measurement of gradient noise with what is needed to judge it.
// [Estimate] makes one from a sample, and [Tracker.Noise] from many steps.
type Noise struct {
	Moments Moments `json:"moments"`

	// NoiseScale is B = ExampleVariance/‖∇f‖², the batch size at which χ = 1.
	// High is +Inf when the signal cannot be told from zero, and the bounds
	// are 0 and +Inf when a warning says that the data support none.
	NoiseScale Interval `json:"noise_scale"`

	// Steps counts the steps that a Tracker pooled. It is 0 for one sample.
	Steps int `json:"steps,omitzero"`

	// Tail is the verdict on the largest rows, and TailIndex the Hill index of
	// the rows' distances from their mean, or 0 where none was fitted. A
	// Pareto law's index is its shape; smaller is heavier.
	Tail      Tail    `json:"tail"`
	TailIndex float64 `json:"tail_index,omitzero"`

	// CorrelationScore is near standard normal for independent rows, and large
	// when neighbours resemble each other. It is 0 where it was not computed.
	CorrelationScore float64 `json:"correlation_score,omitzero"`

	Warnings []Warning `json:"warnings,omitempty"`
}

// MarshalJSON writes +Inf as null.
func (n Noise) MarshalJSON() ([]byte, error) { return encode.MarshalJSON(n) }

// UnmarshalJSON reads null as +Inf.
func (n *Noise) UnmarshalJSON(data []byte) error { return encode.UnmarshalJSON(data, n) }

// A Tail is a verdict on whether the largest rows let the variance be trusted.
type Tail int

const (
	// TailInconclusive means that the rows are too few, too tied or too
	// borderline for a verdict.
	TailInconclusive Tail = iota

	// TailLight means that the largest rows fall off faster than those of any
	// law of infinite variance would.
	TailLight

	// TailHeavy means that a few rows carry the variance, which cannot be
	// trusted at this sample size. It is no claim of infinite variance:
	// bounded gradients often earn it late in training.
	TailHeavy
)

var tailNames = encode.Names[Tail]{TailInconclusive: "inconclusive", TailLight: "light", TailHeavy: "heavy"}

// String returns "inconclusive", "light" or "heavy".
func (t Tail) String() string { return tailNames.String(t) }

// MarshalText writes the same word as String.
func (t Tail) MarshalText() ([]byte, error) { return tailNames.Marshal(t) }

// UnmarshalText reverses MarshalText.
func (t *Tail) UnmarshalText(text []byte) error { return tailNames.Unmarshal(text, t) }
