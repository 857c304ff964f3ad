package regime

import (
	"fmt"
	"log/slog"
	"math"
	"strings"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/encode"
)

// A Report is the result of [Diagnose]. Read its fields, print it for plain
// sentences, or encode it as JSON. It prescribes no learning rate.
type Report struct {
	// The measurement, as in [estimator.Noise]. Steps is 0 unless it was pooled.
	Rows            int                `json:"rows"`
	Steps           int                `json:"steps,omitzero"`
	RecentSteps     int                `json:"recent_steps,omitzero"`
	ExampleVariance float64            `json:"example_variance"`
	Signal          float64            `json:"signal"`
	NoiseScale      estimator.Interval `json:"noise_scale"`
	MoreExamples    int                `json:"more_examples,omitzero"`
	MaxPrecondition float64            `json:"max_precondition,omitzero"`

	// NoiseToSignal is χ at this Batch, and Regime the verdict on it.
	Batch         int                `json:"batch"`
	NoiseToSignal estimator.Interval `json:"noise_to_signal"`
	Regime        Regime             `json:"regime"`
	Reason        Reason             `json:"reason,omitzero"`
	Remedy        Remedy             `json:"remedy,omitzero"`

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

	// Horizon is "one step" and Budget "per step": the report looks no further
	// ahead, and does not count what a larger batch costs.
	Horizon string `json:"horizon"`
	Budget  string `json:"budget"`

	// The checks on the data, as in [estimator.Noise].
	Tail             estimator.Tail      `json:"tail"`
	TailIndex        float64             `json:"tail_index,omitzero"`
	CorrelationScore float64             `json:"correlation_score,omitzero"`
	Warnings         []estimator.Warning `json:"warnings"`
}

// MarshalJSON writes +Inf as null.
func (r Report) MarshalJSON() ([]byte, error) { return encode.MarshalJSON(r) }

// UnmarshalJSON reads null as +Inf.
func (r *Report) UnmarshalJSON(data []byte) error { return encode.UnmarshalJSON(data, r) }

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

// String returns the report as sentences, one finding a line, with no final
// newline. The wording may change; programs should read the fields.
func (r Report) String() string {
	var p page
	r.describeNoise(&p)
	r.describeStep(&p)
	r.describeDoubts(&p)
	p.say("Intervals are 95%%. This looks one step ahead, and prescribes no learning rate.")
	return strings.Join(p, "\n")
}

type page []string

func (p *page) say(format string, args ...any) { *p = append(*p, fmt.Sprintf(format, args...)) }

func (r Report) describeNoise(p *page) {
	if r.Regime == Undecided {
		p.say("At batch %d the regime is undecided: %v.", r.Batch, r.Reason)
	} else {
		p.say("At batch %d the step is %v.", r.Batch, r.Regime)
	}
	p.say("χ is %s.", describeRising(r.NoiseToSignal))
	p.say("The noise scale, the batch at which χ = 1, is %s.", describeRising(r.NoiseScale))
	source := fmt.Sprintf("%d rows", r.Rows)
	if r.Steps > 0 {
		source = fmt.Sprintf("%d pooled steps", r.Steps)
	}
	signal := "‖∇f‖²"
	if r.MaxPrecondition != 0 {
		source, signal = source+" under the preconditioner P", "‖P∇f‖²"
	}
	p.say("From %s, one example's variance is %s and the signal %s is %s.", source, encode.Number(r.ExampleVariance), signal, encode.Number(r.Signal))
	if r.NoiseScale.Low > 0 && math.IsInf(r.NoiseScale.High, 1) && !r.warned(estimator.WarnUnevenWeights) && !r.warned(estimator.WarnRecurringSpikes) {
		p.say("The signal cannot be told from zero, so χ has no upper limit.")
	}
	if r.MoreExamples > 0 {
		p.say("An upper limit would take about %.0f more examples, or far more if chance has raised the signal.", roughly(r.MoreExamples))
	}
}

// roughly rounds a positive count to two significant digits.
func roughly(count int) float64 {
	unit := math.Pow10(int(math.Log10(float64(count))) - 1)
	return math.Round(float64(count)/unit) * unit
}

func (r Report) describeStep(p *page) {
	if r.SafeStep == nil {
		if r.Smoothness > 0 {
			p.say("No step can be judged, as P has a negative multiplier.")
		} else if r.Step > 0 {
			p.say("A step of %g cannot be judged without the smoothness L.", r.Step)
		}
		return
	}
	safe := encode.Interval(*r.SafeStep).String()
	if r.SafeStep.Low == 0 && r.SafeStep.High > 0 {
		safe = "at most " + encode.Number(r.SafeStep.High)
	}
	given, product := "L = "+encode.Number(r.Smoothness), "Lα"
	if r.MaxPrecondition > 0 {
		given, product = given+" and max P = "+encode.Number(r.MaxPrecondition), "Lα·max P"
	}
	p.say("With %s the safe step is %s.", given, safe)
	if r.SmallestBatch == nil {
		return
	}
	switch r.Descent {
	case DescentPromised:
		p.say("A step of %g is below that, so the expected loss falls.", r.Step)
	case DescentNotPromised:
		p.say("A step of %g is not below that, so descent is not promised, though it may still happen.", r.Step)
	default:
		p.say("The data cannot tell whether a step of %g is below that.", r.Step)
	}
	switch {
	case r.tooCurved():
		p.say("No batch would make it safe, as %s ≥ 2: the limit is curvature, not noise.", product)
	case math.IsInf(r.SmallestBatch.Low, 1):
		p.say("No batch would make it safe, as the gradient is zero.")
	case r.trustsLow() && !r.trustsHigh():
		p.say("The smallest batch that makes it safe is at least %s.", encode.Number(r.SmallestBatch.Low))
	case r.trustsLow():
		p.say("The smallest batch that makes it safe is %s.", describeRising(*r.SmallestBatch))
	}
}

func (r Report) describeDoubts(p *page) {
	if r.Remedy != 0 {
		p.say("To learn more, %v.", r.Remedy)
	}
	if r.RecentSteps > 0 {
		p.say("The intervals are for the last %d steps, from a window that the monitor chose.", r.RecentSteps)
	} else if r.Steps > 0 {
		p.say("The intervals are for the pooled window, and lag behind a run that is changing.")
	}
	if r.Tail == estimator.TailHeavy {
		p.say("Warning: the tail is heavy (index %s): a few rows carry the variance, which may be larger than measured.", encode.Number(r.TailIndex))
	}
	for _, warning := range r.Warnings {
		p.say("Warning: %v.", warning)
	}
}

// describeRising words the interval of a quantity that grows with the noise scale.
func describeRising(i estimator.Interval) string {
	if math.IsInf(i.High, 1) && !math.IsInf(i.Estimate, 1) {
		return fmt.Sprintf("%s (point estimate %s)", encode.Interval(i).String(), encode.Number(i.Estimate))
	}
	return encode.Interval(i).String()
}
