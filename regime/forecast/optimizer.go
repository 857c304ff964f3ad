package forecast

import (
	"math"

	"github.com/gradregime/gradregime/internal/rows"
)

// norms are the moments of one example's gradient, summed over the columns.
type norms struct {
	Signal   float64 `json:"signal"`
	Variance float64 `json:"variance"`
}

// batchNorm returns the root mean square norm of a batch's gradient.
func (n norms) batchNorm(batch int) float64 { return rows.BatchNorm(n.Variance, n.Signal, batch) }

// adamSettings are what a Spectrum keeps of an estimator.Adam.
type adamSettings struct {
	Beta2   float64 `json:"beta2"`
	Steps   int     `json:"steps"`
	Batch   int     `json:"batch"`
	Clip    float64 `json:"clip,omitzero"`
	AMSGrad bool    `json:"amsgrad,omitzero"`
}

// An optimizer works out how clipping and Adam's v̂ multiply the step size. Both
// answer to the mean square of a batch's gradient, which changes with the batch
// and as the run goes.
type optimizer struct {
	adam *adamSettings // or nil
	clip float64

	plain      norms // at the survey, with no preconditioner
	start, now norms // over the modes

	// Adam's v, as a multiple of the surveyed v̂, and its bias correction 1 − β₂ᵗ.
	second, correction float64
}

func newOptimizer(s *Spectrum, clip float64) optimizer {
	o := optimizer{adam: s.sample.Adam, clip: clip, plain: s.sample.Plain, start: s.norms, now: s.norms}
	if o.adam != nil {
		o.correction = 1 - math.Pow(o.adam.Beta2, float64(o.adam.Steps))
		o.second = o.correction
	}
	return o
}

// adapts reports whether the multipliers can change as the run goes.
func (o *optimizer) adapts() bool { return o.adam != nil || o.clip > 0 }

// growth returns the norm of a batch's gradient now, over that of another
// batch at the survey.
func (o *optimizer) growth(batch, surveyedBatch int) float64 {
	if o.start == (norms{}) {
		return 1
	}
	return o.now.batchNorm(batch) / o.start.batchNorm(surveyedBatch)
}

// clipping returns κ for a batch.
func (o *optimizer) clipping(batch int) float64 {
	return rows.ClipFactor(o.clip, o.plain.batchNorm(batch)*o.growth(batch, batch))
}

// adapt takes Adam through k updates whose gradients are clipped by κ, and returns
// their mean multiplier. The preconditioner already holds the run's own κ₀, so
//
//	ρ = (growth·κ/κ₀)²,    v ← β₂v + (1 − β₂)ρ,    multiplier = (κ/κ₀)/√v̂
func (o *optimizer) adapt(kappa float64, batch, k int) float64 {
	kappa /= rows.ClipFactor(o.adam.Clip, o.plain.batchNorm(o.adam.Batch))
	growth := o.growth(batch, o.adam.Batch)
	rho := (growth * kappa) * (growth * kappa)
	after := func(updates float64) (second, correction float64) {
		kept := math.Pow(o.adam.Beta2, updates)
		second = kept*o.second + (1-kept)*rho
		if o.adam.AMSGrad {
			second = max(second, o.second)
		}
		return second, kept*o.correction + (1 - kept)
	}
	second, correction := after((float64(k) + 1) / 2)
	o.second, o.correction = after(float64(k))
	return kappa / math.Sqrt(second/correction)
}
