package dynamics

import (
	"math/bits"

	"github.com/gradregime/gradregime/internal/wide"
)

// A Shift is how far a weight has moved, and its velocity.
type Shift struct{ W, V float64 }

// A Response is what updates from rest have done to one mode, in plain float64.
type Response struct {
	Push       Shift   // by 1 added to every gradient
	Pull       Shift   // by weight decay, on a weight that began at 1
	WW, WV, VV float64 // the covariance that noise has built
}

// A Map is the effect of some updates on a [Response]. Their matrix A multiplies
// it, and they add their own.
//
// It keeps A − I, since 1 − αλ would round away the curvature of a flat mode.
type Map struct {
	ww, wv, vw, vv float64
	own            Response
}

// Map returns one update on a curvature, under noise of the given variance. The
// update also takes the share decay off the weight.
func (m Method) Map(curvature, variance, decay float64) Map {
	gain, carry := 1.0, m.Beta
	if m.Nesterov {
		gain, carry = 1+m.Beta, m.Beta*m.Beta
	}
	kick := -m.Step * gain
	return Map{
		ww: kick*curvature - decay, wv: -m.Step * carry,
		vw: curvature, vv: m.Beta - 1,
		own: Response{Push: Shift{kick, 1}, Pull: Shift{W: -decay}, WW: variance * kick * kick, WV: variance * kick, VV: variance},
	}
}

// SetCurvature moves a map of one update to another mode, which is quicker than
// making it anew.
func (m *Map) SetCurvature(curvature float64) {
	kick, decay := m.own.Push.W, -m.own.Pull.W
	m.ww, m.vw = kick*curvature-decay, curvature
}

// ExactMap returns k ≥ 1 updates with no decay. It is right to its last digits
// even where the roots meet or near the unit circle, at ten times the cost of [Map.Repeat].
func (m Method) ExactMap(curvature, variance float64, k int) Map {
	r := m.On(curvature).Repeat(k, wide.Of(variance))
	return Map{
		ww: r.power.w.W.Sub(one).Round(), wv: r.power.w.V.Round(),
		vw: r.power.v.W.Round(), vv: r.power.v.V.Sub(one).Round(),
		own: Response{
			Push: Shift{r.Push.W.Round(), r.Push.V.Round()},
			WW:   r.noise.WW.Round(), WV: r.noise.WV.Round(), VV: r.noise.VV.Round(),
		},
	}
}

// Apply takes r through the updates.
func (m *Map) Apply(r *Response) {
	a, b, c, d := 1+m.ww, m.wv, m.vw, 1+m.vv
	r.Push = Shift{a*r.Push.W + b*r.Push.V + m.own.Push.W, c*r.Push.W + d*r.Push.V + m.own.Push.V}
	r.Pull = Shift{a*r.Pull.W + b*r.Pull.V + m.own.Pull.W, c*r.Pull.W + d*r.Pull.V + m.own.Pull.V}

	// Apply A to the covariance's columns, and then to its rows.
	ww, wv := a*r.WW+b*r.WV, a*r.WV+b*r.VV
	vw, vv := c*r.WW+d*r.WV, c*r.WV+d*r.VV
	r.WW, r.WV, r.VV = a*ww+b*wv+m.own.WW, c*ww+d*wv+m.own.WV, c*vw+d*vv+m.own.VV
}

// Repeat takes r through the updates k times, in time O(log k).
func (m Map) Repeat(r *Response, k int) {
	for bit := range bits.Len(uint(k)) {
		if bit > 0 {
			m.double()
		}
		if m.forgets() {
			*r = m.own
			return
		}
		if k>>bit&1 == 1 {
			m.Apply(r)
		}
	}
}

// double follows m by itself. For E = A − I, A² − I = E(2I + E).
func (m *Map) double() {
	m.Apply(&m.own)
	cross, trace := m.wv*m.vw, 2+m.ww+m.vv
	m.ww, m.wv, m.vw, m.vv = m.ww*(2+m.ww)+cross, m.wv*trace, m.vw*trace, m.vv*(2+m.vv)+cross
}

// forgets reports whether A is 0.
func (m *Map) forgets() bool { return m.ww == -1 && m.vv == -1 && m.wv == 0 && m.vw == 0 }
