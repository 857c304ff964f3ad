package forecast

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/dynamics"
	"github.com/gradregime/gradregime/internal/wide"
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
// mode, so the horizon has no limit, but the model's error grows with it.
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
		r.remember(outlook)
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
		r.remember(outlook)
	}
	return outlook, change
}

// A response is how each mode has answered a unit gradient and unit noise.
type response struct {
	*Spectrum
	states []dynamics.State // by mode
	flat   dynamics.State   // for λ = 0

	steps      int
	warnings   warnings // from the stages so far
	overflowed bool
}

func (s Spectrum) start() *response {
	return &response{Spectrum: &s, states: make([]dynamics.State, len(s.modes)), warnings: s.warnings}
}

// The thresholds of the warnings.
const (
	maxShareOfLimit    = 0.75
	maxDriftOverLoss   = 0.5
	maxNoiseOverLoss   = 0.25
	maxNegativeModeUse = 0.25
)

func (r *response) advance(stage momentum.Stage) {
	if stage.Steps == 0 {
		return
	}
	method, variance := dynamics.Method(stage.Method), wide.Of(1/float64(max(stage.Batch, 1)))
	move := func(state *dynamics.State, curvature float64) {
		run := method.On(curvature).Repeat(stage.Steps, variance)
		state.Advance(&run)
		state.Mean = state.Mean.Add(run.Push)
	}
	for j, m := range r.modes {
		move(&r.states[j], math.Abs(m.curvature))
	}
	move(&r.flat, 0)
	r.steps += stage.Steps

	share := method.On(r.top).ShareOfLimit()
	r.warnings.addIf(share >= 1, WarnUnstable)
	r.warnings.addIf(share < 1 && share > maxShareOfLimit, WarnNearlyUnstable)
}

// changes returns φ = d + λd²/2 and ψ/b = λ·Var(d)/2.
func changes(s *dynamics.State, curvature float64) (phi, psi float64) {
	d, half := s.Mean.W, wide.Product(curvature, 0.5)
	return d.Add(half.Mul(d).Mul(d)).Round(), half.Mul(s.Covariance.WW).Round()
}

func (r *response) observe() (Outlook, sampled) {
	o, change := Outlook{Steps: r.steps}, sampled{errors: make([]float64, len(r.sample.Rows))}
	unstable := slices.Contains(r.warnings, WarnUnstable)
	flatPhi, _ := changes(&r.flat, 0)
	var ifFlat float64 // what taking the negative modes as 0 would add to the drift
	for j, m := range r.modes {
		phi, psi := changes(&r.states[j], math.Abs(m.curvature))
		if unstable && phi > 0 && m.signal.estimate < 0 {
			phi = 0 // or a mode that blows up would pass for a gain without limit
		}
		o.Drift += phi * m.signal.estimate
		o.Noise += psi * m.variance.estimate
		change.add(phi, m.signal)
		change.add(psi, m.variance)
		if m.curvature < 0 {
			ifFlat += (flatPhi - phi) * m.signal.estimate
		}
	}
	if change.estimate = o.Drift + o.Noise; r.overflowed || change.overflowed() {
		o.Drift, o.Noise, change.estimate = math.Inf(1), math.Inf(1), math.Inf(1)
	}
	o.Change = change.interval()

	set, loss := r.warnings, r.sample.Loss
	set.addIf(loss > 0 && math.Abs(o.Drift) > maxDriftOverLoss*loss, WarnLargeDrift)
	set.addIf(loss > 0 && o.Noise > maxNoiseOverLoss*loss, WarnLargeNoise)
	set.addIf(math.Abs(ifFlat) > maxNegativeModeUse*(math.Abs(o.Drift)+o.Noise), WarnNegativeCurvature)
	o.Warnings = slices.Clone(set)
	return o, change
}

// remember keeps the doubts at the end of a stage, since a run that has left the
// model does not come back to it.
func (r *response) remember(o Outlook) {
	r.warnings, r.overflowed = o.Warnings, math.IsInf(o.Change.Low, 1)
}
