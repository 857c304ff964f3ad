package regime

import (
	"fmt"
	"math"
	"strings"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/encode"
)

// String returns the report as sentences, one finding a line, with no final
// newline. The wording may change; programs should read the fields.
func (r Report) String() string {
	var p page
	r.describeVerdict(&p)
	r.describeNoise(&p)
	r.describeStep(&p)
	r.describeDoubts(&p)
	p.say("Intervals are 95%%. This looks one step ahead, and prescribes no learning rate.")
	return strings.Join(p, "\n")
}

type page []string

func (p *page) say(format string, args ...any) { *p = append(*p, fmt.Sprintf(format, args...)) }

// pooledSteps names the steps that a pooled report is about.
func (r Report) pooledSteps() string {
	if r.RecentSteps > 0 {
		return fmt.Sprintf("the last %d steps", r.RecentSteps)
	}
	return fmt.Sprintf("the %d pooled steps", r.Steps)
}

func (r Report) describeVerdict(p *page) {
	switch {
	case r.Regime == Undecided:
		p.say("At batch %d the regime is undecided: %v.", r.Batch, r.Reason)
	case r.Steps > 0:
		p.say("At batch %d %s, taken together, are %v.", r.Batch, r.pooledSteps(), r.Regime)
	default:
		p.say("At batch %d the step is %v.", r.Batch, r.Regime)
	}
}

func (r Report) describeNoise(p *page) {
	if r.Population > 0 {
		p.say("χ is %v, for batches drawn without replacement from %d examples.", r.NoiseToSignal, r.Population)
		p.say("The noise scale, the batch at which χ = 1 with replacement, is %v.", r.NoiseScale)
	} else {
		p.say("χ is %v.", r.NoiseToSignal)
		p.say("The noise scale, the batch at which χ = 1, is %v.", r.NoiseScale)
	}
	source, signal := fmt.Sprintf("%d rows", r.Rows), "‖∇f‖²"
	if r.Steps > 0 {
		source = fmt.Sprintf("%d pooled steps", r.Steps)
	}
	if r.MaxPrecondition != 0 {
		source, signal = source+" under the preconditioner P", "‖P∇f‖²"
	}
	p.say("From %s, one example's variance is %s and the signal %s is %s.", source, encode.Number(r.ExampleVariance), signal, encode.Number(r.Signal))
	if !math.IsInf(r.NoiseToSignal.High, 1) {
		return
	}
	if r.NoiseScale.Low > 0 && !r.warned(estimator.WarnUnevenWeights) && !r.warned(estimator.WarnRecurringSpikes) {
		p.say("The signal cannot be told from zero, so χ has no upper limit.")
	}
	if !math.IsInf(r.NoiseToSignal.Estimate, 1) {
		p.say("The point estimate of χ is %s.", encode.Number(r.NoiseToSignal.Estimate))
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
	given, product := "L = "+encode.Number(r.Smoothness), "Lα"
	if r.MaxPrecondition > 0 {
		given, product = given+" and max P = "+encode.Number(r.MaxPrecondition), "Lα·max P"
	}
	p.say("With %s the safe step is %v.", given, *r.SafeStep)
	if r.SmallestBatch == nil {
		return
	}
	switch {
	case r.Descent == DescentPromised && r.Steps > 0:
		p.say("A step of %g is below that, so the expected loss falls on average over %s.", r.Step, r.pooledSteps())
	case r.Descent == DescentPromised:
		p.say("A step of %g is below that, so the expected loss falls.", r.Step)
	case r.Descent == DescentNotPromised:
		p.say("A step of %g is not below that, so descent is not promised, though it may still happen.", r.Step)
	default:
		p.say("The data cannot tell whether a step of %g is below that.", r.Step)
	}
	batch := *r.SmallestBatch
	if !r.trustsHigh() {
		batch.High = math.Inf(1)
	}
	switch {
	case r.tooCurved():
		p.say("No batch would make it safe, as %s ≥ 2: the limit is curvature, not noise.", product)
	case math.IsInf(batch.Low, 1):
		p.say("No batch would make it safe, as the gradient is zero.")
	case r.trustsLow():
		p.say("The smallest batch that makes it safe is %v.", batch)
	}
}

func (r Report) describeDoubts(p *page) {
	undecided := r.Regime == Undecided || r.Descent == DescentUndecided && r.SmallestBatch != nil
	oneSided := math.IsInf(r.NoiseToSignal.High, 1) && !math.IsInf(r.NoiseToSignal.Low, 1)
	if undecided || oneSided {
		p.say("To learn more, %s.", r.remedy())
	}
	switch {
	case r.Changed:
		p.say("The intervals are for %s, from a window that the monitor kept clear of a change in the noise scale.", r.pooledSteps())
	case r.RecentSteps > 0:
		p.say("The intervals are for %s, from a window that the monitor chose.", r.pooledSteps())
	case r.Steps > 0:
		p.say("The intervals are for the pooled window, and lag behind a run that is changing; an estimator.Monitor keeps up.")
	}
	if r.Tail == estimator.TailHeavy {
		p.say("Warning: the tail is heavy (index %s): a few rows carry the variance, which may be larger than measured.", encode.Number(float64(r.TailIndex)))
	}
	for _, warning := range r.Warnings {
		p.say("Warning: %v.", warning)
	}
}

// remedy says what would sharpen the report.
func (r Report) remedy() string {
	switch {
	case r.correlated(), r.warned(estimator.WarnIdenticalRows), r.warned(estimator.WarnIdenticalSteps):
		return "draw each row afresh and independently, all at the same weights"
	case r.warned(estimator.WarnFewStepsDominate):
		return "leave behind the step that dominates: start pooling afresh, as an estimator.Monitor soon does by itself"
	case r.RecentSteps > 0 && !r.warned(estimator.WarnTooFewSteps), r.Steps > 0 && r.warned(estimator.WarnUnevenWeights):
		return "measure more examples at each step, or pause the run and measure at fixed weights, as an estimator.Probe does"
	case r.Steps > 0:
		return "pool more steps, or measure more examples at each"
	}
	return "take more rows, or pool several steps: an estimator.Probe takes as many rows as it needs"
}
