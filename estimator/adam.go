package estimator

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/sweep"
)

// Adam is that optimiser's state, as PyTorch stores it. AdamW's is the same. Before
// the first step, SecondMoments may be nil.
//
// optax's amsgrad keeps in nu_max a maximum that is already corrected for bias. After
// t steps, give nu_max·(1 − β₂ᵗ⁺¹), or it would be corrected twice.
type Adam struct {
	SecondMoments  []float64 // v, not bias-corrected; its running maximum under amsgrad
	Beta2, Epsilon float64   // β₂ must be given
	Steps, Batch   int       // the updates taken so far, and their batch size
	Clip           float64   // the global norm to which its gradients are clipped; 0 means none
	AMSGrad        bool      // SecondMoments is a running maximum, which never falls
}

// Precondition returns the [Contract].Precondition under which the rows vary as
// Adam's next update would, before momentum and the learning rate. For a column
// whose bias-corrected second moment is v̂ after t steps,
//
//	P = κ/(√((1 − c)·v̂ + c·κ²·s) + ε)        c = (1 − β₂)/(1 − β₂ᵗ⁺¹)
//
// Adam puts a gradient into v before it steps along it, and so tames a rare one
// whose v̂ is stale. s is the square of a batch's gradient where it counts, as the
// rows show it; the manual has the [rule] and its calibration. κ is the share of
// a batch's gradient that clipping leaves, min(1, Clip/√(G + V/b)).
//
// Give all columns at once, from rows taken before clipping, of examples that
// Adam did not just step on. P belongs to these rows and this batch size: it is 0
// where every row is 0, so call this again for each new sample.
//
// Besides the errors of [Measure], four findings are an [ErrInvalidArgument]:
//   - The rows imply a gradient over 5 times as long as those in v̂, as when Clip
//     or a loss scale in c.Factor is left out. The first 4 steps are allowed more.
//   - c does not give the rows' size, and they imply under a fifth of the mean square in v̂,
//     as micro-batches would. This waits until β₂ᵗ < 0.01, and a RowSize of 1 turns it off.
//   - A row holds over 4 batches, and so hides how rare a feature is, where v̂ is
//     stale enough for that to matter.
//   - Clipping cuts the gradient by over a fifth, and one column holds over four
//     fifths of its squared norm. The update is then far from any P times a row.
//
// The result is stored in dst, which must be nil or have a value for each column.
// c.Precondition is ignored, and dst may be it. The rows are read once. Clip adds
// the cost of a Measure, and so do rows that differ in size or weight.
//
// [rule]: https://github.com/gradregime/gradregime/blob/main/docs/adam.md
func (a Adam) Precondition(dst []float64, s Sample, c Contract) ([]float64, error) {
	c.Precondition = nil
	v, d, err := designOf(s, c, 2)
	if err != nil {
		return nil, err
	}
	_, cols := v.Dims()
	if a.Steps == 0 && len(a.SecondMoments) == 0 {
		a.SecondMoments = make([]float64, cols)
	}
	if err := a.check(cols); err != nil {
		return nil, err
	}
	kept := 1.0
	if a.Clip > 0 {
		m, err := Measure(s, c)
		if err != nil {
			return nil, err
		}
		kept = min(1, a.Clip/math.Sqrt(max(m.Signal, 0)+m.ExampleVariance/float64(a.Batch)))
	}

	rule, precondition := newAdamRule(a, d, kept), make([]float64, cols)
	parts, err := sweep.OverPowers(v, d, func(from int, powers []sweep.Powers, unit float64) adamEvidence {
		return rule.apply(precondition[from:], powers, from, kept*unit/d.Factor)
	})
	if err != nil {
		return nil, err
	}
	var total adamEvidence
	for _, part := range parts {
		total.add(part)
	}
	if err := cmp.Or(total.checkRange(), total.checkScale(a), total.checkRowSize(a, c, v, d), total.checkRarity(a, d), total.checkClipping(a, kept)); err != nil {
		return nil, err
	}
	return deliver(dst, precondition)
}

func (a Adam) check(cols int) error {
	switch {
	case !(0 < a.Beta2 && a.Beta2 < 1):
		return check.Invalidf("Adam.Beta2 is %v, must be above 0 and below 1, such as 0.999", a.Beta2)
	case len(a.SecondMoments) != cols:
		return check.Invalidf("Adam.SecondMoments has %d values for %d columns", len(a.SecondMoments), cols)
	}
	for j, v := range a.SecondMoments {
		if !check.IsFinite(v) {
			return check.Errorf(ErrNonFinite, "Adam.SecondMoments[%d] is %v", j, v)
		}
		if v < 0 {
			return check.Invalidf("Adam.SecondMoments[%d] is %v, must not be negative", j, v)
		}
		if v > 0 && a.Steps == 0 {
			return check.Invalidf("Adam.Steps is 0, but Adam.SecondMoments[%d] is %v: give the number of updates so far", j, v)
		}
	}
	return cmp.Or(
		check.AtLeast("Adam.Steps", a.Steps, 0), check.AtLeast("Adam.Batch", a.Batch, 1),
		check.NonNegative("Adam.Epsilon", a.Epsilon), check.NonNegative("Adam.Clip", a.Clip),
	)
}
