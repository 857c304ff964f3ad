package forecast

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/dynamics"
)

// A finding is what a forecast or a trial has found for one setting. A trial has
// only the change and the warnings.
type finding struct {
	change       sampled
	drift, noise float64
	leeway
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

// find sums the modes' changes so far, and checks them.
func (r *run) find() finding {
	s := r.spectrum
	f := finding{change: sampled{errors: make([]float64, len(s.sample.Rows))}, distance: r.distance}
	flat := r.response.terms(len(s.modes))
	var flattening, fitted float64
	for j := range s.modes {
		m, t := &s.modes[j], r.response.terms(j)
		if r.strain.shareOfLimit >= 1 && t.signal > 0 && m.signal.estimate < 0 {
			t.signal = 0 // or a mode that blows up would pass for a gain without limit
		}
		f.drift += t.drift(m)
		f.noise += t.variance * m.variance.estimate
		f.change.add(t.signal, m.signal)
		f.change.add(t.overlap, m.overlap)
		f.change.add(t.variance, m.variance)
		fitted -= 2 * t.signal * m.variance.estimate
		if m.curvature < 0 {
			flattening += flat.drift(m) - t.drift(m)
		}
	}
	f.change.estimate, f.leeway = f.drift+f.noise, r.leeway(fitted)
	if r.ended.change.overflowed() || f.change.overflowed() || !check.IsFinite(f.unbalanced) {
		f.change.estimate, f.drift, f.noise = math.Inf(1), math.Inf(1), math.Inf(1)
	}
	f.warnings = r.doubts(f, flattening)
	return f
}
