package forecast

import (
	"math"
	"slices"
)

// usualBeta1 is taken to be the least with which Adam's first moment was built.
const usualBeta1 = 0.9

// leeway is what the allowance needs to know of a run, beside its sums.
type leeway struct {
	coasting   float64 // what a run that keeps its velocity may gain, by making up the lag
	unbalanced float64 // what AdamW's decay adds if it is new, and so the first moment does not offset it
	staleness  float64 // how much noisier Adam's first moment may be than its new β₁ would leave it
	crowding   float64 // the directions that the run fits, for each example behind the products
}

// leeway works that out for the run so far. Fitted is −2ΣVφ.
func (r *run) leeway(fitted float64) leeway {
	s := r.spectrum
	l := leeway{staleness: 1, crowding: s.sample.crowding(fitted)}
	var outward float64 // the gradient that is left, along the weights
	for j := range s.modes {
		l.coasting += r.response.furtherGain(j, r.distance.lag) * math.Abs(s.modes[j].signal.estimate)
		outward += r.response.alongWeight(j, &s.modes[j])
	}
	if !(l.coasting < s.sample.Loss) { // as when an unstable mode has made it overflow
		l.coasting = s.sample.Loss
	}
	if s.sample.Adam != nil {
		l.staleness = math.Sqrt(max(1, (1-usualBeta1)/(1-r.beta)))
		if pull := r.weightDecay * r.distance.lag; pull > 0 {
			l.unbalanced = -pull * outward
		}
	}
	return l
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
