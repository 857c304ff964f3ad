package forecast

import (
	"math"

	"github.com/gradregime/gradregime/internal/dynamics"
)

// terms are the change of the loss along one mode, for a unit of each thing that
// the survey measured there. With the gradient g and the weight w, the mode moves
// by x = gd + we, and the loss by gx + λx²/2.
type terms struct {
	signal   float64 // of g²:  φ = d + λd²/2
	overlap  float64 // of gw:  e(1 + λd)
	weight   float64 // of w²:  λe²/2
	variance float64 // of V:   ψ/b = λ·Var(x)/2
}

// drift returns the change that exact gradients would bring to m.
func (t terms) drift(m *mode) float64 {
	return t.signal*m.signal.estimate + t.overlap*m.overlap.estimate + t.weight*m.weight*m.weight
}

// A response is how each mode has answered a unit gradient, weight and noise.
//
// A cross-entropy's curvature and variance are today's times a scale s. A mode's
// gradient then moves as today's would under the step sα and the variance sV,
// and each move changes the loss 1/s times as much. A quadratic keeps s = 1.
type response struct {
	tracks []track
	scale  float64

	// unit is a power of two near the step size. Moves are measured in it, so that
	// their squares stay in range whatever the units of the weights.
	unit float64
}

// A track follows one curvature.
type track struct {
	curvature float64 // |λ|·unit
	dynamics.Response

	// When the scale last changed, the terms were banked, and those at s = 1 were mark.
	banked, mark terms
}

func newResponse(modes []mode, largestStep float64) response {
	_, exponent := math.Frexp(largestStep)
	r := response{tracks: make([]track, len(modes)), scale: 1, unit: math.Ldexp(0.5, exponent)}
	for j, m := range modes {
		r.tracks[j].curvature = min(math.Abs(m.curvature)*r.unit, math.MaxFloat64)
	}
	return r
}

// balance gives each mode the velocity that holds a unit weight still against a pull.
func (r *response) balance(pull float64) {
	for j := range r.tracks {
		r.tracks[j].Pull.V = -pull * r.unit
	}
}

// move takes k equal updates, each of which takes the share decay off the weights.
func (r *response) move(method dynamics.Method, batch int, decay float64, k int) {
	method.Step *= r.scale / r.unit
	update := method.Map(0, r.scale/float64(batch), decay*r.scale)
	for j := range r.tracks {
		t := &r.tracks[j]
		update.SetCurvature(t.curvature)
		if k == 1 {
			update.Apply(&t.Response)
		} else {
			update.Repeat(&t.Response, k)
		}
	}
}

// leap is move for a quadratic with no decay, with no loss of digits however long.
func (r *response) leap(method dynamics.Method, batch, k int) {
	method.Step /= r.unit
	for j := range r.tracks {
		t := &r.tracks[j]
		updates := method.ExactMap(t.curvature, 1/float64(batch), k)
		updates.Apply(&t.Response)
	}
}

// unscaled returns the terms as they would be had s always been 1.
func (t *track) unscaled(unit float64) terms {
	d, e, curvature := t.Push.W, t.Pull.W, t.curvature
	return terms{
		signal:   unit * (d + curvature*d*d/2),
		overlap:  e * (1 + curvature*d),
		weight:   curvature * e * e / 2 / unit,
		variance: unit * (curvature * t.WW / 2),
	}
}

// terms returns those of mode j.
func (r *response) terms(j int) terms {
	t := &r.tracks[j]
	now := t.unscaled(r.unit)
	return terms{
		signal:   t.banked.signal + (now.signal-t.mark.signal)/r.scale,
		overlap:  t.banked.overlap + (now.overlap-t.mark.overlap)/r.scale,
		weight:   t.banked.weight + (now.weight-t.mark.weight)/r.scale,
		variance: now.variance / r.scale,
	}
}

// furtherGain returns what mode j would gain, for a unit signal, if it flowed on
// downhill for so much more distance.
func (r *response) furtherGain(j int, distance float64) float64 {
	t := &r.tracks[j]
	left, decays := 1+t.curvature*t.Push.W, 2*t.curvature*distance/r.unit
	if decays > 0 {
		distance *= -math.Expm1(-decays) / decays
	}
	return left * left * distance
}

// alongWeight returns the gradient that mode j has left, times its weight.
func (r *response) alongWeight(j int, m *mode) float64 {
	t := &r.tracks[j]
	return (1+t.curvature*t.Push.W)*m.overlap.estimate + t.curvature/r.unit*t.Pull.W*m.weight*m.weight
}

// rescale banks the change so far, and goes on at another scale.
func (r *response) rescale(scale float64) {
	for j := range r.tracks {
		t := &r.tracks[j]
		t.banked, t.mark = r.terms(j), t.unscaled(r.unit)
	}
	r.scale = scale
}

// totals returns the drift so far, and the squared length of the true gradient:
// the part that exact gradients would leave, and the part that noise has added.
// The signals count by their size, so that a length is never negative.
func (r *response) totals(modes []mode) (drift, steady, shaken float64) {
	for j := range modes {
		t, m := &r.tracks[j], &modes[j]
		left, pulled := 1+t.curvature*t.Push.W, t.curvature/r.unit*t.Pull.W
		drift += r.terms(j).drift(m)
		steady += left*left*math.Abs(m.signal.estimate) + 2*left*pulled*m.overlap.estimate + pulled*pulled*m.weight*m.weight
		shaken += t.curvature * t.curvature * t.WW * m.variance.estimate
	}
	return drift, max(steady, 0), shaken
}
