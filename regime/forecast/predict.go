package forecast

import (
	"cmp"
	"fmt"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/dynamics"
	"github.com/gradregime/gradregime/momentum"
)

// An Outlook is the forecast for a schedule. JSON writes +Inf as null.
type Outlook struct {
	// Change is that of the expected loss, and its Estimate is Drift + Noise.
	// The bounds are the jackknife's, for the sampling of the rows alone.
	Change estimator.Interval `json:"change"`

	// Drift is the change that exact gradients would bring, and Noise what
	// batches add to it.
	Drift float64 `json:"drift"`
	Noise float64 `json:"noise"`

	Steps    int       `json:"steps"`             // the number of updates
	Warnings []Warning `json:"warnings,omitzero"` // only those that cast doubt on this forecast
}

// Predict forecasts a schedule that starts from rest at the surveyed weights.
// Stages follow each other as in [momentum.Trace]. Each costs O(log Steps) a
// mode, or at most its square for a cross-entropy. So the horizon has no limit, but the
// model's error grows with it.
//
// An unstable stage is no error, but a [WarnUnstable]. The loss then grows, and
// once it has overflowed, Change, Drift and Noise are +Inf.
func (s Spectrum) Predict(schedule ...momentum.Stage) (Outlook, error) {
	if _, err := s.checkSchedule(schedule); err != nil {
		return Outlook{}, err
	}
	outlook, _ := s.follow(schedule...)
	return outlook, nil
}

const maxPath = 1 << 16

// Path returns the outlook all along a schedule: at the start, at each multiple
// of every ≥ 1 updates, and at the end. Each is what [Spectrum.Predict] gives,
// to rounding, for the schedule up to there. There may be up to 65,536 after the start.
func (s Spectrum) Path(every int, schedule ...momentum.Stage) ([]Outlook, error) {
	total, err := s.checkSchedule(schedule)
	if err := cmp.Or(err, check.AtLeast("every", every, 1)); err != nil {
		return nil, err
	}
	if least := (total-1)/maxPath + 1; every < least {
		return nil, check.Invalidf("every is %d, must be at least %d for a path of %d updates", every, least, total)
	}
	r := s.start()
	outlook, _ := r.observe()
	path := []Outlook{outlook}
	for _, stage := range schedule {
		for left := stage.Steps; left > 0; left -= stage.Steps {
			stage.Steps = min(left, every-r.steps%every)
			r.advance(stage)
			outlook, _ = r.observe()
			if r.steps%every == 0 || r.steps == total {
				path = append(path, outlook)
			}
		}
		r.endStage(outlook)
	}
	return path, nil
}

// checkSchedule also returns the number of updates.
func (s Spectrum) checkSchedule(schedule []momentum.Stage) (total int, err error) {
	if err := cmp.Or(s.check(), check.AtLeast("len(schedule)", len(schedule), 1)); err != nil {
		return 0, err
	}
	for i, stage := range schedule {
		if err := cmp.Or(
			check.NonNegative("Method.Step", stage.Method.Step),
			dynamics.Method(stage.Method).CheckBeta(),
			check.AtLeast("Stage.Batch", stage.Batch, 0),
			check.AtLeast("Stage.Steps", stage.Steps, 0),
		); err != nil {
			return 0, fmt.Errorf("%w, in schedule[%d]", err, i)
		}
		if total += stage.Steps; total < 0 {
			return 0, check.Invalidf("the schedule's total of Steps does not fit an int")
		}
	}
	return total, nil
}

func (s Spectrum) follow(schedule ...momentum.Stage) (outlook Outlook, change sampled) {
	r := s.start()
	for _, stage := range schedule {
		r.advance(stage)
		outlook, change = r.observe()
		r.endStage(outlook)
	}
	return outlook, change
}
