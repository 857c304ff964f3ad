package estimator

import (
	"github.com/gradregime/gradregime/internal/adam"
	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/internal/rows"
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
	κ := 1.0
	if a.Clip > 0 {
		m, err := Measure(s, c)
		if err != nil {
			return nil, err
		}
		κ = rows.ClipFactor(a.Clip, rows.BatchNorm(m.ExampleVariance, m.Signal, a.Batch))
	}
	precondition, err := adam.State(a).Precondition(opaque.Open(s), rows.Contract(c), κ)
	if err != nil {
		return nil, err
	}
	return deliver(dst, precondition)
}
