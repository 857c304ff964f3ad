package forecast

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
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

// usualBeta1 is taken to be the least with which Adam's first moment was built.
const usualBeta1 = 0.9

// A finding is what a forecast or a trial has found for one setting. A trial has
// only the change and the warnings.
type finding struct {
	change       sampled
	drift, noise float64
	coasting     float64 // what a run that keeps its velocity may gain, by making up the lag
	unbalanced   float64 // what AdamW's decay adds if it is new, and so the first moment does not offset it
	staleness    float64 // how much noisier Adam's first moment may be than its new β₁ would leave it
	crowding     float64 // the directions that the run fits, for each example behind the products
	distance
	warnings warnings
}

func (f finding) size() float64 { return math.Abs(f.drift) + f.noise }

func (f finding) has(w Warning) bool { return slices.Contains(f.warnings, w) }

// A distance is how far a run has gone.
type distance struct {
	stepSum float64 // in the units of Options.StepSum
	reach   float64 // how far a unit gradient would have moved a flat mode, at full speed
	lag     float64 // how much of that a start from rest loses
	speed   float64 // as a share of the full speed
}

// add takes in k updates, with the step that the modes feel.
func (d *distance) add(m dynamics.Method, k int) {
	fullSpeed, left := m.Step/(1-m.Beta), math.Pow(m.Beta, float64(k))
	d.reach += fullSpeed * float64(k)
	d.lag += fullSpeed * (1 - d.speed) * m.Beta * (1 - left) / (1 - m.Beta)
	d.speed = 1 - (1-d.speed)*left
}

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

// find sums the modes' changes so far, and checks them.
func (r *run) find() finding {
	s := r.spectrum
	f := finding{change: sampled{errors: make([]float64, len(s.sample.Rows))}, distance: r.distance}
	unstable := r.strain.shareOfLimit >= 1
	flat := r.response.terms(len(s.modes))
	var ifFlat float64  // what taking the negative modes as 0 would add to the drift
	var fitted float64  // −2ΣVφ
	var outward float64 // the gradient that is left, along the weights
	for j := range s.modes {
		m, t := &s.modes[j], r.response.terms(j)
		if unstable && t.signal > 0 && m.signal.estimate < 0 {
			t.signal = 0 // or a mode that blows up would pass for a gain without limit
		}
		f.drift += t.drift(m)
		fitted -= 2 * t.signal * m.variance.estimate
		f.coasting += r.response.furtherGain(j, r.distance.lag) * math.Abs(m.signal.estimate)
		outward += r.response.alongWeight(j, m)
		f.noise += t.variance * m.variance.estimate
		f.change.add(t.signal, m.signal)
		f.change.add(t.overlap, m.overlap)
		f.change.add(t.variance, m.variance)
		if m.curvature < 0 {
			ifFlat += flat.drift(m) - t.drift(m)
		}
	}
	f.staleness = 1
	if s.sample.Adam != nil {
		f.staleness = math.Sqrt(max(1, (1-usualBeta1)/(1-r.beta)))
		if pull := r.weightDecay * r.distance.lag; pull > 0 {
			f.unbalanced = -pull * outward
		}
	}
	f.crowding = s.sample.crowding(fitted)
	f.change.estimate = f.drift + f.noise
	if r.ended.change.overflowed() || f.change.overflowed() || !check.IsFinite(f.unbalanced) {
		f.change.estimate, f.drift, f.noise = math.Inf(1), math.Inf(1), math.Inf(1)
	}

	loss, size := s.sample.Loss, f.size()
	if !(f.coasting < loss) { // as when an unstable mode has made it overflow
		f.coasting = loss
	}
	f.warnings.add(slices.DeleteFunc(slices.Clone(s.warnings), func(w Warning) bool { return w == WarnAdamLeftOut && r.beta == 0 })...)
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

// crowding returns d/m, where a run fits d directions and the curvature comes from m
// examples. A sampled curvature makes the drift too large by about that share.
//
// A direction that the run fits has φ = −1/2λ, and so adds the dispersion to −2ΣVφ.
func (r *rotated) crowding(fitted float64) float64 {
	if slices.Contains(r.Warnings, WarnUnknownCurvatureExamples) {
		return math.Inf(1)
	}
	if r.CurvatureExamples == 0 || r.Loss == 0 || !(fitted > 0) {
		return 0
	}
	m, unseen := float64(r.CurvatureExamples), 1.0
	if r.Population > 0 {
		unseen = max(0, 1-m/float64(r.Population))
	}
	return fitted / r.dispersion() * unseen / m
}
