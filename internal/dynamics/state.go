package dynamics

import "github.com/gradregime/gradregime/internal/wide"

// A Vector is a weight and its velocity.
type Vector struct{ W, V wide.Float }

// Add returns x + y.
func (x Vector) Add(y Vector) Vector { return Vector{x.W.Add(y.W), x.V.Add(y.V)} }

func (x *Vector) dot(w, v wide.Float) wide.Float { return x.W.Mul(w).Add(x.V.Mul(v)) }

// A matrix is its two rows.
type matrix struct{ w, v Vector }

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
	f := u.kick()
	if k == 1 {
		return Run{
			power: matrix{Vector{one.Sub(u.Gain.Mul(u.Rate)), u.coast()}, Vector{u.curvature, u.Beta}},
			noise: Covariance{variance.Mul(f.W).Mul(f.W), variance.Mul(f.W), variance},
			Push:  f,
		}
	}
	basis, n := u.split()
	power, sum, gram := basis.raise(k)

	// Aʲ = aⱼI + bⱼN, so Aʲf = aⱼf + bⱼNf.
	w, v := [2]wide.Float{f.W, n.w.dot(f.W, f.V)}, [2]wide.Float{f.V, n.v.dot(f.W, f.V)}
	return Run{
		power: power.matrix(&n),
		noise: Covariance{variance.Mul(gram.form(w, w)), variance.Mul(gram.form(w, v)), variance.Mul(gram.form(v, v))},
		Push:  Vector{sum.form(w), sum.form(v)},
	}
}

// MeanSquare returns E w² after k ≥ 1 updates from rest at w = start. It is the
// one entry of a [Run] that such a question needs, at half the cost.
func (u *Update) MeanSquare(k int, start, variance wide.Float) wide.Float {
	basis, n := u.split()
	power, _, gram := basis.raise(k)
	f := u.kick()
	w := [2]wide.Float{f.W, n.w.dot(f.W, f.V)}
	return power.diagonal(n.w.W).Mul(start).Square().Add(variance.Mul(gram.form(w, w)))
}

// kick returns f.
func (u *Update) kick() Vector { return Vector{u.step.Mul(u.Gain).Neg(), one} }

// coast returns the entry of A by which the old velocity moves w.
func (u *Update) coast() wide.Float { return u.step.Mul(u.carry).Neg() }

// split returns the basis of A's powers, and its N.
func (u *Update) split() (basis, matrix) {
	centre := u.Centre()
	b := newBasis(centre, u.Discriminant(centre))
	corner := b.inUnits(centre.Sub(u.Beta))
	return b, matrix{Vector{corner, b.inUnits(u.coast())}, Vector{b.inUnits(u.curvature), corner.Neg()}}
}

// Advance takes s through r.
func (s *State) Advance(r *Run) {
	w, v, c := &r.power.w, &r.power.v, &s.Covariance
	s.Mean.W, s.Mean.V = w.dot(s.Mean.W, s.Mean.V), v.dot(s.Mean.W, s.Mean.V)
	if c.WW.IsZero() && c.VV.IsZero() {
		*c = r.noise
		return
	}
	// Apply Aᵏ to the covariance's columns, and then to its rows.
	ww, wv := w.dot(c.WW, c.WV), w.dot(c.WV, c.VV)
	vw, vv := v.dot(c.WW, c.WV), v.dot(c.WV, c.VV)
	c.WW = w.dot(ww, wv).Add(r.noise.WW)
	c.WV = v.dot(ww, wv).Add(r.noise.WV)
	c.VV = v.dot(vw, vv).Add(r.noise.VV)
}
