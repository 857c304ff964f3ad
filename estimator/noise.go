package estimator

import (
	"log/slog"

	"github.com/gradregime/gradregime/internal/encode"
)

// A Float is a figure of a result that may be +Inf. JSON has no infinity, and
// writes it as null.
type Float float64

// MarshalJSON writes +Inf as null.
func (f Float) MarshalJSON() ([]byte, error) { return encode.Float(f).MarshalJSON() }

// UnmarshalJSON reads null as +Inf.
func (f *Float) UnmarshalJSON(data []byte) error { return (*encode.Float)(f).UnmarshalJSON(data) }

// An Interval is an estimate with its 95% bounds. Estimate and High are +Inf
// where the data set no limit; JSON writes that as null.
type Interval struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// String gives as many of the bounds as say anything, as in "4.2 (2.4 to 7.6)"
// or "at least 2.4".
func (i Interval) String() string { return encode.Interval(i).String() }

// MarshalJSON writes +Inf as null.
func (i Interval) MarshalJSON() ([]byte, error) { return encode.MarshalJSON(i) }

// UnmarshalJSON reads null as +Inf.
func (i *Interval) UnmarshalJSON(data []byte) error { return encode.UnmarshalJSON(data, i) }

// Noise is a measurement of gradient noise with what is needed to judge it.
// [Estimate] makes one from a sample, a [Probe] from a stream of rows, and a
// [Monitor] from many steps.
type Noise struct {
	Moments Moments `json:"moments"`

	// NoiseScale is B = ExampleVariance/‖∇f‖², the batch size at which χ = 1.
	// High is +Inf when the signal cannot be told from zero, and the bounds
	// are 0 and +Inf when a warning says that the data support none.
	NoiseScale Interval `json:"noise_scale"`

	// MoreExamples is about how many more examples would give High a finite
	// value, if the signal is as measured; if chance has raised it, far more are
	// needed. It is 0 where High has one, and where the rows cannot tell.
	MoreExamples int `json:"more_examples,omitzero"`

	// Steps counts the steps that were pooled: those in a Monitor's window.
	// It is 0 at one set of weights.
	Steps int `json:"steps,omitzero"`

	// RecentSteps is set by a Monitor: its interval claims to hold ΣV/ΣG over this
	// many of the newest steps.
	RecentSteps int `json:"recent_steps,omitzero"`

	// Changed says that a Monitor saw the noise scale change, and kept its window
	// clear of the change. Noise hides most changes, so false proves nothing.
	Changed bool `json:"changed,omitzero"`

	// Tail is the verdict on the largest rows, and TailIndex the Hill index of
	// the rows' distances from their mean, or 0 where none was fitted. A
	// Pareto law's index is its shape; smaller is heavier.
	Tail      Tail  `json:"tail"`
	TailIndex Float `json:"tail_index,omitzero"`

	// CorrelationScore is near standard normal for independent rows, positive when
	// neighbours resemble each other, and negative when they oppose each other.
	// It is 0 where it was not computed.
	CorrelationScore float64 `json:"correlation_score,omitzero"`

	// Warnings are the reasons to doubt the interval. A healthy run has none.
	Warnings []Warning `json:"warnings,omitempty"`
}

// LogValue gives [log/slog] a few numbers in place of the whole: noise_scale,
// noise_scale_low, noise_scale_high, example_variance, signal, rows, steps and
// the count of warnings. One that is +Inf is left out, as slog's JSON has no
// form for it.
func (n Noise) LogValue() slog.Value {
	return slog.GroupValue(append(encode.Interval(n.NoiseScale).Attrs("noise_scale"),
		slog.Float64("example_variance", n.Moments.ExampleVariance), slog.Float64("signal", n.Moments.Signal),
		slog.Int("rows", n.Moments.Rows), slog.Int("steps", n.Steps), slog.Int("warnings", len(n.Warnings)))...)
}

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

	// TailNotChecked comes from a [Monitor] or a [Probe], which keep no rows.
	TailNotChecked
)

var tailNames = encode.Names[Tail]{TailInconclusive: "inconclusive", TailLight: "light", TailHeavy: "heavy", TailNotChecked: "not_checked"}

// String returns "inconclusive", "light", "heavy" or "not_checked".
func (t Tail) String() string { return tailNames.String(t) }

// MarshalText writes the same word as String.
func (t Tail) MarshalText() ([]byte, error) { return tailNames.Marshal(t) }

// UnmarshalText reverses MarshalText.
func (t *Tail) UnmarshalText(text []byte) error { return tailNames.Unmarshal(text, t) }
