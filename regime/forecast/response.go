package forecast

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/dynamics"
	"github.com/gradregime/gradregime/internal/wide"
	"github.com/gradregime/gradregime/momentum"
)

// The thresholds of the warnings.
const (
	maxShareOfLimit    = 0.75
	maxDriftOverLoss   = 0.5
	maxNoiseOverLoss   = 0.25
	maxNegativeModeUse = 0.25
	maxUnresolvedDrift = 0.5
)

const (
	minScale       = 0.25  // where a cross-entropy stops flattening; a warning comes well before
	smallScaleMove = 0.005 // one that is not worth following
)

// A response is how each mode has answered a unit gradient and unit noise.
//
// A cross-entropy's curvature and variance are today's times a scale s. A mode's
// gradient then moves as today's would under the step sα and the variance sV,
// and each move changes the loss 1/s times as much. A quadratic keeps s = 1.
type response struct {
	*Spectrum
	tracks []track // by mode, and last for λ = 0

	steps                  int
	scale                  float64
	stageStart, scaleUntil int // in steps

	warnings   warnings // from the stages so far
	overflowed bool
}

// A track follows one curvature.
type track struct {
	curvature float64
	state     dynamics.State

	// When the scale last changed, φ was banked, and the state's own was mark.
	banked, mark float64
}

// changes returns φ = d + λd²/2 and ψ/b = λ·Var(d)/2, as they are at s = 1.
func (t *track) changes() (phi, psi float64) {
	d, half := t.state.Mean.W, wide.Product(t.curvature, 0.5)
	return d.Add(half.Mul(d).Mul(d)).Round(), half.Mul(t.state.Covariance.WW).Round()
}

func (t *track) scaledChanges(scale float64) (phi, psi float64) {
	phi, psi = t.changes()
	return t.banked + (phi-t.mark)/scale, psi / scale
}

func (s Spectrum) start() *response {
	r := &response{Spectrum: &s, tracks: make([]track, len(s.modes)+1), scale: 1, warnings: s.warnings}
	for j, m := range s.modes {
		r.tracks[j].curvature = math.Abs(m.curvature)
	}
	return r
}

// advance takes a stage, or the next part of one.
func (r *response) advance(stage momentum.Stage) {
	for left := stage.Steps; left > 0; left -= stage.Steps {
		if stage.Steps = left; r.sample.CrossEntropy {
			if r.steps >= r.scaleUntil {
				r.rescale(stage.Method)
			}
			stage.Steps = min(left, r.scaleUntil-r.steps)
		}
		r.move(stage)
	}
}

// rescale sets the scale from the drift. It holds it for a quarter of the stage so
// far, which keeps the cost logarithmic, or for longer if it is slow to move.
func (r *response) rescale(method momentum.Method) {
	for j := range r.tracks {
		t := &r.tracks[j]
		phi, _ := t.changes()
		t.banked, t.mark = t.banked+(phi-t.mark)/r.scale, phi
	}
	var drift, squaredGradient float64
	for j, m := range r.modes {
		t := &r.tracks[j]
		drift += t.banked * m.signal.estimate
		gradient := 1 + t.curvature*t.state.Mean.W.Round()
		squaredGradient += gradient * gradient * math.Abs(m.signal.estimate)
	}
	if !math.IsNaN(drift) {
		r.scale = max(minScale, min(1+drift/r.sample.Loss, 1))
	}
	hold, driftPerStep := 1+(r.steps-r.stageStart)/4, method.Step/(1-method.Beta)*squaredGradient
	if still := smallScaleMove * r.sample.Loss / driftPerStep; still >= math.MaxInt || r.scale == minScale {
		hold = math.MaxInt
	} else if still > float64(hold) {
		hold = int(still)
	}
	r.scaleUntil = r.steps + min(hold, math.MaxInt-r.steps)
}

func (r *response) move(stage momentum.Stage) {
	method, variance := dynamics.Method(stage.Method), wide.Of(r.scale/float64(max(stage.Batch, 1)))
	method.Step = min(method.Step*r.scale, math.MaxFloat64)
	for j := range r.tracks {
		t := &r.tracks[j]
		run := method.On(t.curvature).Repeat(stage.Steps, variance)
		t.state.Advance(&run)
		t.state.Mean = t.state.Mean.Add(run.Push)
	}
	r.steps += stage.Steps

	share := method.On(r.top).ShareOfLimit()
	r.warnings.addIf(share >= 1, WarnUnstable)
	r.warnings.addIf(share < 1 && share > maxShareOfLimit, WarnNearlyUnstable)
}

func (r *response) observe() (Outlook, sampled) {
	o, change := Outlook{Steps: r.steps}, sampled{errors: make([]float64, len(r.sample.Rows))}
	unstable := slices.Contains(r.warnings, WarnUnstable)
	flatPhi, _ := r.tracks[len(r.modes)].scaledChanges(r.scale)
	var ifFlat float64 // what taking the negative modes as 0 would add to the drift
	for j, m := range r.modes {
		phi, psi := r.tracks[j].scaledChanges(r.scale)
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

	set, loss, reach := r.warnings, r.sample.Loss, math.Abs(o.Drift)+o.Noise
	set.addIf(loss > 0 && math.Abs(o.Drift) > maxDriftOverLoss*loss, WarnLargeDrift)
	set.addIf(loss > 0 && o.Noise > maxNoiseOverLoss*loss, WarnLargeNoise)
	set.addIf(math.Abs(ifFlat) > maxNegativeModeUse*reach, WarnNegativeCurvature)
	set.addIf(-flatPhi*r.sample.Unresolved > maxUnresolvedDrift*reach, WarnTooShallow)
	o.Warnings = slices.Clone(set)
	return o, change
}

// endStage keeps the doubts at the end of a stage, since a run that has left the
// model does not come back to it.
func (r *response) endStage(o Outlook) {
	r.warnings, r.overflowed = o.Warnings, math.IsInf(o.Change.Low, 1)
	r.stageStart, r.scaleUntil = r.steps, r.steps
}
