package forecast

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/dynamics"
)

// The thresholds of the warnings.
const (
	maxShareOfLimit      = 0.75
	maxShareOfBatchLimit = 0.5
	maxDriftOverLoss     = 0.5
	maxNoiseOverLoss     = 0.25
	maxNegativeModeUse   = 0.25
	maxUnresolvedDrift   = 0.5
	maxClippedSpread     = 1
)

// A finding is what a forecast or a trial has found for one setting. A trial has
// only the change and the warnings.
type finding struct {
	change       sampled
	drift, noise float64
	distance
	warnings warnings
}

func (f finding) has(w Warning) bool { return slices.Contains(f.warnings, w) }

// A distance is how far a run has gone.
type distance struct {
	stepSum float64 // in the units of Options.StepSum
	reach   float64 // how far a unit gradient would have moved a flat mode
}

// strain is the most that any update so far has asked of the model.
type strain struct {
	shareOfLimit      float64 // of stability, on the top mode
	shareOfBatchLimit float64 // of the stability of a batch that holds the sharpest examples
	clippedSpread     float64 // of the norms of batches that were clipped
}

// note takes in an update, with the step that the modes feel. Examples of the
// curvature L add αL/(2(1 − β)b) to the share of the limit, for the mean square of
// the weights.
func (s *strain) note(spectrum *Spectrum, m dynamics.Method, batch int, kappa float64) {
	m.Step = min(m.Step, math.MaxFloat64)
	sample, b := &spectrum.sample, float64(batch)
	s.shareOfLimit = max(s.shareOfLimit, m.On(spectrum.top).ShareOfLimit())
	s.shareOfBatchLimit = max(s.shareOfBatchLimit, m.Step*sample.Sharpness/(2*(1-m.Beta)*b))
	if kappa < 1 {
		s.clippedSpread = max(s.clippedSpread, sample.Spread*min(1, sample.RowSize/b))
	}
}

// find sums the modes' changes so far, and checks them.
func (r *run) find() finding {
	s := r.spectrum
	f := finding{change: sampled{errors: make([]float64, len(s.sample.Rows))}, distance: r.distance}
	unstable := r.strain.shareOfLimit >= 1
	flat := r.response.terms(len(s.modes))
	var ifFlat float64 // what taking the negative modes as 0 would add to the drift
	for j := range s.modes {
		m, t := &s.modes[j], r.response.terms(j)
		if unstable && t.signal > 0 && m.signal.estimate < 0 {
			t.signal = 0 // or a mode that blows up would pass for a gain without limit
		}
		f.drift += t.drift(m)
		f.noise += t.variance * m.variance.estimate
		f.change.add(t.signal, m.signal)
		f.change.add(t.overlap, m.overlap)
		f.change.add(t.variance, m.variance)
		if m.curvature < 0 {
			ifFlat += flat.drift(m) - t.drift(m)
		}
	}
	f.change.estimate = f.drift + f.noise
	if r.ended.change.overflowed() || f.change.overflowed() {
		f.change.estimate, f.drift, f.noise = math.Inf(1), math.Inf(1), math.Inf(1)
	}

	loss, size := s.sample.Loss, math.Abs(f.drift)+f.noise
	f.warnings = slices.Clone(s.warnings)
	f.warnings.add(r.ended.warnings...)
	f.warnings.addIf(unstable, WarnUnstable)
	f.warnings.addIf(!unstable && r.strain.shareOfLimit > maxShareOfLimit, WarnNearlyUnstable)
	f.warnings.addIf(r.strain.shareOfBatchLimit > maxShareOfBatchLimit, WarnSharpExamples)
	f.warnings.addIf(r.strain.clippedSpread > maxClippedSpread, WarnUnevenClipping)
	f.warnings.addIf(loss > 0 && math.Abs(f.drift) > maxDriftOverLoss*loss, WarnLargeDrift)
	f.warnings.addIf(loss > 0 && f.noise > maxNoiseOverLoss*loss, WarnLargeNoise)
	f.warnings.addIf(math.Abs(ifFlat) > maxNegativeModeUse*size, WarnNegativeCurvature)
	f.warnings.addIf(math.Abs(flat.drift(&s.tracked[len(s.modes)])) > maxUnresolvedDrift*size, WarnTooShallow)
	return f
}
