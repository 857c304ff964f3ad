package regime

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// A Bracket is a [Comparison] at each end of a measured interval.
type Bracket struct {
	Calmest  Comparison `json:"calmest"`  // at the least noise scale
	Noisiest Comparison `json:"noisiest"` // at the greatest, where the gradient may be 0

	// The lever that is best at both ends, and so throughout, since every
	// decrease is linear in ‖∇f‖². It is NoLever where the ends disagree, and per
	// time without timings.
	BestPerStep    Lever `json:"best_per_step"`
	BestPerExample Lever `json:"best_per_example"`
	BestPerTime    Lever `json:"best_per_time"`
}

// Compare is [State.Compare] for measured noise. At each end B of the interval
// for the noise scale it takes
//
//	‖∇f‖² = V/B        σ² = V/b
//
// The square root of Signal would not do: late in training that is often
// negative. An upper end that [Diagnose] does not trust counts as +Inf.
//
// The report must have a Smoothness. Where c leaves Step or Batch 0, they are the
// report's. A lower end that is not trusted and a negative preconditioner are
// refused, and a report with no interval is an [estimator.ErrTooFewRows].
//
// This looks one step ahead. To choose a lever for the next few hundred, use
// [github.com/gradregime/gradregime/regime/forecast].
func (r Report) Compare(c Choice) (Bracket, error) {
	c.Step, c.Batch = cmp.Or(c.Step, r.Step), cmp.Or(c.Batch, r.Batch)
	switch err := cmp.Or(check.Positive("Report.Smoothness", r.Smoothness), c.check(),
		check.NonNegative("Report.MaxPrecondition", r.MaxPrecondition)); {
	case err != nil:
		return Bracket{}, err
	case r.correlated():
		return Bracket{}, check.Invalidf("no levers can be compared: %v", ReasonCorrelatedRows)
	case !r.trustsLow():
		return Bracket{}, check.Invalidf("no levers can be compared: %v", ReasonHeavyTail)
	case !(r.NoiseScale.Low > 0):
		return Bracket{}, check.Errorf(check.ErrTooFewRows, "no levers can be compared: %v", ReasonNoInterval)
	}
	// Under a preconditioner the decrease is at least α‖P∇f‖²/max P − Lα²(‖P∇f‖² + σ²)/2.
	variance := r.ExampleVariance / cmp.Or(r.MaxPrecondition, 1)
	at := func(noiseScale float64) (Comparison, error) {
		return State{
			GradNorm:          math.Sqrt(variance) / math.Sqrt(noiseScale),
			EstimatorVariance: variance / float64(c.Batch),
			Smoothness:        r.boundSmoothness(),
		}.Compare(c)
	}
	high := r.NoiseScale.High
	if !r.trustsHigh() {
		high = math.Inf(1)
	}
	calmest, calmErr := at(r.NoiseScale.Low)
	noisiest, err := at(high)
	if err := cmp.Or(calmErr, err); err != nil {
		return Bracket{}, err
	}
	return Bracket{
		Calmest: calmest, Noisiest: noisiest,
		BestPerStep:    agreed(calmest.BestPerStep, noisiest.BestPerStep),
		BestPerExample: agreed(calmest.BestPerExample, noisiest.BestPerExample),
		BestPerTime:    agreed(calmest.BestPerTime, noisiest.BestPerTime),
	}, nil
}

func agreed(a, b Lever) Lever {
	if a != b {
		return NoLever
	}
	return a
}

// String returns both tables, and what they agree on.
func (b Bracket) String() string {
	word := func(l Lever) string {
		if l == NoLever {
			return "undecided"
		}
		return l.String()
	}
	verdict := fmt.Sprintf("%s per step, %s per example", word(b.BestPerStep), word(b.BestPerExample))
	if b.Calmest.BestPerTime != NoLever {
		verdict += fmt.Sprintf(", %s per unit time", word(b.BestPerTime))
	}
	return fmt.Sprintf("At the least noise that the data allow. %v\n\nAt the most. %v\n\nOne step ahead, the best is %s.", b.Calmest, b.Noisiest, verdict)
}
