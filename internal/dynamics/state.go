package dynamics

import "github.com/gradregime/gradregime/internal/wide"

// A Vector is a weight and its velocity.
type Vector struct{ W, V wide.Float }

// Add returns x + y.
func (x Vector) Add(y Vector) Vector { return Vector{x.W.Add(y.W), x.V.Add(y.V)} }

func (x Vector) dot(y Vector) wide.Float { return x.W.Mul(y.W).Add(x.V.Mul(y.V)) }

// A matrix is its two rows.
type matrix struct{ w, v Vector }

func (m *matrix) apply(x Vector) Vector { return Vector{m.w.dot(x), m.v.dot(x)} }

// A Covariance is that of a [Vector].
type Covariance struct{ WW, WV, VV wide.Float }

// A State is the mean and covariance of one mode's weight and velocity.
type State struct {
	Mean       Vector
	Covariance Covariance
}

// A Run is the effect of k equal updates. With f the effect of one unit of
// gradient on the update that it enters, and sums over j = 0 … k − 1,
//
//	mean ← Aᵏ·mean,    covariance ← Aᵏ·covariance·Aᵏᵀ + σ² Σ (Aʲf)(Aʲf)ᵀ
type Run struct {
	power matrix
	noise Covariance

	// Push is Σ Aʲf, which the mean gains if 1 is added to every gradient. It
	// is NaN if it overflows.
	Push Vector
}

// Repeat returns the run of k ≥ 1 updates under noise of the given variance, in
// time O(log k).
func (u *Update) Repeat(k int, variance wide.Float) Run {
	f, coast := Vector{u.step.Mul(u.Gain).Neg(), one}, u.step.Mul(u.carry).Neg()
	if k == 1 {
		return Run{
			power: matrix{Vector{one.Sub(u.Gain.Mul(u.Rate)), coast}, Vector{u.curvature, u.Beta}},
			noise: Covariance{variance.Mul(f.W).Mul(f.W), variance.Mul(f.W), variance},
			Push:  f,
		}
	}
	centre := u.Centre()
	basis := newBasis(centre, u.Discriminant(centre))
	power, sum, gram := basis.raise(k)

	// Aʲ = aⱼI + bⱼN, so Aʲf = aⱼf + bⱼNf.
	corner := basis.inUnits(centre.Sub(u.Beta))
	n := matrix{Vector{corner, basis.inUnits(coast)}, Vector{basis.inUnits(u.curvature), corner.Neg()}}
	nf := n.apply(f)
	w, v := [2]wide.Float{f.W, nf.W}, [2]wide.Float{f.V, nf.V}
	return Run{
		power: power.matrix(&n),
		noise: Covariance{variance.Mul(gram.form(w, w)), variance.Mul(gram.form(w, v)), variance.Mul(gram.form(v, v))},
		Push:  Vector{sum.form(w), sum.form(v)},
	}
}

// Advance takes s through r.
func (s *State) Advance(r *Run) {
	s.Mean = r.power.apply(s.Mean)
	c := &s.Covariance
	if *c == (Covariance{}) {
		*c = r.noise
		return
	}
	// Apply Aᵏ to the covariance's columns, and then to its rows.
	left, right := r.power.apply(Vector{c.WW, c.WV}), r.power.apply(Vector{c.WV, c.VV})
	top, bottom := Vector{left.W, right.W}, Vector{left.V, right.V}
	c.WW = r.power.w.dot(top).Add(r.noise.WW)
	c.WV = r.power.v.dot(top).Add(r.noise.WV)
	c.VV = r.power.v.dot(bottom).Add(r.noise.VV)
}
