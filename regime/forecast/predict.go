package forecast

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/dynamics"
	"github.com/gradregime/gradregime/momentum"
)

// An Outlook is the forecast for a schedule.
type Outlook struct {
	// Change is that of the expected loss. Its bounds take in the sampling of the
	// rows and the error of the model. Sampling is the part of each margin that
	// more rows would shrink.
	Change   estimator.Interval `json:"change"`
	Sampling float64            `json:"sampling,omitzero"`

	// Drift is the change that exact gradients would bring, and Noise what batches
	// add to it. They sum to Change.Estimate, but are 0 once that has overflowed to +Inf.
	Drift float64 `json:"drift"`
	Noise float64 `json:"noise"`

	Steps    int       `json:"steps"`             // the number of updates
	Warnings []Warning `json:"warnings,omitzero"` // only those that cast doubt on this forecast
}

func (a allowance) outlook(f finding, steps int) Outlook {
	o := Outlook{Change: a.change(f), Steps: steps, Warnings: f.warnings}
	if !math.IsInf(o.Change.Estimate, 1) {
		o.Sampling, o.Drift, o.Noise = f.change.margin(), f.drift, f.noise
	}
	return o
}

// Predict forecasts a schedule that starts from rest at the surveyed weights.
// Stages follow each other as in [momentum.Trace]. Each costs O(log Steps) a mode,
// or its square under Adam or for a cross-entropy. So the horizon has no limit, but
// the model's error grows with it.
//
// Under [Options.Adam] gradients are clipped as they have been. A stage has no weight
// decay, so after a survey with [Options.Parameters] it has a [WarnDecayLeftOut]: give a
// [Setting] to [Spectrum.Compare].
//
// An unstable stage is no error, but a [WarnUnstable].
func (s Spectrum) Predict(schedule ...momentum.Stage) (Outlook, error) {
	if err := cmp.Or(s.check(), check.AtLeast("len(schedule)", len(schedule), 1)); err != nil {
		return Outlook{}, err
	}
	var total int
	var largestStep, clip float64
	for i, stage := range schedule {
		if err := dynamics.Method(stage.Method).CheckStage(stage.Batch, stage.Steps); err != nil {
			return Outlook{}, fmt.Errorf("%w, in schedule[%d]", err, i)
		}
		if stage.Steps > math.MaxInt-total {
			return Outlook{}, check.Invalidf("the schedule's total of Steps does not fit an int")
		}
		total, largestStep = total+stage.Steps, max(largestStep, stage.Method.Step)
	}
	if s.sample.Adam != nil {
		clip = s.sample.Adam.Clip
	}
	r := s.start(largestStep, 0, clip)
	for _, stage := range schedule {
		r.advance(stage)
		r.endStage()
	}
	r.ended.warnings.addIf(s.sample.Weights != nil, WarnDecayLeftOut)
	return s.allowance.outlook(r.ended, r.steps), nil
}
