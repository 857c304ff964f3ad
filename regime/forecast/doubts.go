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
	tamedSharpness       = 0.25 // of its share, where no example's step is unbounded
	maxDriftOverLoss     = 0.5
	maxNoiseOverLoss     = 0.25
	maxNegativeModeUse   = 0.25
	maxUnresolvedDrift   = 0.5
	maxClippedSpread     = 1
)

// strain is the most that any update so far has asked of the model.
type strain struct {
	shareOfLimit      float64 // of stability, on the top mode
	shareOfBatchLimit float64 // of the stability of a batch that holds the sharpest examples
	clippedSpread     float64 // of the norms of batches that were clipped
}

// note takes in an update, with the step that the modes feel. Examples of the
// curvature L add αL/(2(1 − β)b) to the share of the limit, for the mean square of
// the weights. A cross-entropy, Adam and clipping each bound what one example can do.
func (s *strain) note(spectrum *Spectrum, m dynamics.Method, batch int, kappa float64) {
	m.Step = min(m.Step, math.MaxFloat64)
	sample, b := &spectrum.sample, float64(batch)
	s.shareOfLimit = max(s.shareOfLimit, m.On(spectrum.top).ShareOfLimit())
	share := m.Step * sample.Sharpness / (2 * (1 - m.Beta) * b)
	if sample.CrossEntropy || sample.Adam != nil || kappa < 1 {
		share *= tamedSharpness
	}
	s.shareOfBatchLimit = max(s.shareOfBatchLimit, share)
	if kappa < 1 {
		s.clippedSpread = max(s.clippedSpread, sample.Spread*min(1, sample.RowSize/b))
	}
}

// doubts returns the warnings of a finding. Flattening is what taking the negative
// modes as 0 would add to its drift.
func (r *run) doubts(f finding, flattening float64) (w warnings) {
	s, unstable := r.spectrum, r.strain.shareOfLimit >= 1
	loss, unresolved := s.sample.Loss, r.response.terms(len(s.modes)).drift(&s.tracked[len(s.modes)])
	w.add(slices.DeleteFunc(slices.Clone(s.warnings), func(w Warning) bool { return w == WarnAdamLeftOut && r.beta == 0 })...)
	w.add(r.ended.warnings...)
	w.addIf(unstable, WarnUnstable)
	w.addIf(!unstable && r.strain.shareOfLimit > maxShareOfLimit, WarnNearlyUnstable)
	w.addIf(r.strain.shareOfBatchLimit > maxShareOfBatchLimit, WarnSharpExamples)
	w.addIf(r.strain.clippedSpread > maxClippedSpread, WarnUnevenClipping)
	w.addIf(loss > 0 && math.Abs(f.drift) > maxDriftOverLoss*loss, WarnLargeDrift)
	w.addIf(loss > 0 && f.noise > maxNoiseOverLoss*loss, WarnLargeNoise)
	w.addIf(math.Abs(flattening) > maxNegativeModeUse*f.size(), WarnNegativeCurvature)
	w.addIf(math.Abs(unresolved) > maxUnresolvedDrift*f.size(), WarnTooShallow)
	return w
}
