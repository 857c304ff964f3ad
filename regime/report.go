package regime

import (
	"log/slog"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/encode"
)

// A Report is the result of [Diagnose]. Read its fields, print it for plain
// sentences, or encode it as JSON. It looks one step ahead, does not count what
// a larger batch costs, and prescribes no learning rate.
//
// Where the noise was pooled, every figure and verdict is about the pooled steps
// together, and not about the latest of them.
type Report struct {
	// The measurement, as in [estimator.Noise]. Steps is 0 unless it was pooled.
	Rows            int                `json:"rows"`
	Steps           int                `json:"steps,omitzero"`
	RecentSteps     int                `json:"recent_steps,omitzero"`
	Changed         bool               `json:"changed,omitzero"`
	ExampleVariance float64            `json:"example_variance"`
	Signal          float64            `json:"signal"`
	NoiseScale      estimator.Interval `json:"noise_scale"`
	MoreExamples    int                `json:"more_examples,omitzero"`
	MaxPrecondition float64            `json:"max_precondition,omitzero"`

	// NoiseToSignal is χ at the [Run]'s Batch and Population, and Regime the verdict on it.
	Batch         int                `json:"batch"`
	Population    int                `json:"population,omitzero"`
	NoiseToSignal estimator.Interval `json:"noise_to_signal"`
	Regime        Regime             `json:"regime"`
	Reason        Reason             `json:"reason,omitzero"`

	// SafeStep is the threshold of Equation 13.3, or nil without Smoothness.
	// Its Low is 0 where χ has no upper limit. It is divided by MaxPrecondition
	// where there is one, and nil if that is negative.
	Smoothness float64             `json:"smoothness,omitzero"`
	SafeStep   *estimator.Interval `json:"safe_step,omitzero"`

	// SmallestBatch is the least batch for which Step is below that threshold,
	// with +Inf for none. It is nil without both Step and Smoothness.
	Step          float64             `json:"step,omitzero"`
	Descent       Descent             `json:"descent,omitzero"`
	SmallestBatch *estimator.Interval `json:"smallest_batch,omitzero"`

	// The checks on the data, as in [estimator.Noise].
	Tail             estimator.Tail      `json:"tail"`
	TailIndex        estimator.Float     `json:"tail_index,omitzero"`
	CorrelationScore float64             `json:"correlation_score,omitzero"`
	Warnings         []estimator.Warning `json:"warnings"`
}

// LogValue gives [log/slog] a few numbers in place of the sentences: chi,
// noise_scale and safe_step, each also with _low and _high, then batch and the
// count of warnings. One that is +Inf or unknown is left out, as slog's JSON has
// no form for it, and so are bounds that [Diagnose] does not trust. The verdict
// is no number: log Regime beside the report.
func (r Report) LogValue() slog.Value {
	var attrs []slog.Attr
	add := func(name string, i estimator.Interval, trustsLow, trustsHigh bool) {
		if !trustsLow {
			i.Low = math.Inf(1)
		}
		if !trustsHigh {
			i.High = math.Inf(1)
		}
		attrs = append(attrs, encode.Interval(i).Attrs(name)...)
	}
	add("chi", r.NoiseToSignal, r.trustsLow(), r.trustsHigh())
	add("noise_scale", r.NoiseScale, r.trustsLow(), r.trustsHigh())
	if r.SafeStep != nil {
		add("safe_step", *r.SafeStep, r.trustsHigh(), r.trustsLow())
	}
	return slog.GroupValue(append(attrs, slog.Int("batch", r.Batch), slog.Int("warnings", len(r.Warnings)))...)
}
