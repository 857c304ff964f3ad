// Package dynamics is momentum on one curvature of a quadratic, as a linear
// system. Package momentum asks it for the loss, and package forecast for the
// change of the loss.
package dynamics

import (
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/wide"
)

var half, one, two = wide.Of(0.5), wide.Of(1), wide.Of(2)

// Method has the fields of momentum.Method, which converts to it.
type Method struct {
	Step, Beta float64
	Nesterov   bool
}

// CheckBeta requires 0 ≤ Beta < 1.
func (m Method) CheckBeta() error {
	if m.Beta >= 0 && m.Beta < 1 {
		return nil
	}
	return check.Invalidf("Method.Beta is %v, must be at least 0 and below 1", m.Beta)
}

// An Update is one step of a method on one curvature. It is linear:
//
//	w ← (1 − gain·αλ)w − α·carry·v − α·gain·ξ
//	v ←             λw +       βv +        ξ
//
// The matrix A of that map has the characteristic polynomial
// p(r) = r² − 2·centre·r + determinant, and p(1) = αλ.
type Update struct {
	Beta wide.Float
	Rate wide.Float // αλ
	Gain wide.Float // the weight of this step's gradient: 1, or 1 + β for Nesterov

	carry           wide.Float // the weight of the old velocity: β, or β² for Nesterov
	step, curvature wide.Float
	nesterov        bool
}

// On needs finite arguments.
func (m Method) On(curvature float64) *Update {
	u := new(Update) // On is small enough to inline, which keeps u on the caller's stack
	u.set(m, curvature)
	return u
}

func (u *Update) set(m Method, curvature float64) {
	u.step, u.curvature, u.Beta, u.nesterov = wide.Of(m.Step), wide.Of(curvature), wide.Of(m.Beta), m.Nesterov
	u.Rate, u.Gain, u.carry = u.step.Mul(u.curvature), one, u.Beta
	if m.Nesterov {
		u.Gain, u.carry = one.Add(u.Beta), u.Beta.Square()
	}
}

// Centre returns the mean of the roots.
func (u *Update) Centre() wide.Float {
	if u.nesterov {
		return one.Sub(u.Rate).Mul(u.Gain).Mul(half)
	}
	return one.Sub(u.Rate).Add(u.Beta).Mul(half)
}

// Determinant returns the product of the roots.
func (u *Update) Determinant() wide.Float {
	if u.nesterov {
		return u.Beta.Mul(one.Sub(u.Rate))
	}
	return u.Beta
}

// Margin returns p(−1), which reaches 0 at the edge of stability.
func (u *Update) Margin() wide.Float {
	return two.Sub(u.Rate).Add(two.Mul(u.Determinant()))
}

// Stable reports whether both roots are inside the unit circle.
func (u *Update) Stable() bool { return u.Rate.IsPositive() && u.Margin().IsPositive() }

// Discriminant returns Δ such that the roots are centre ± √Δ. For any x it is
// (centre − x)² − p(x), and the nearest x of −1, 0 and 1 cancels least.
func (u *Update) Discriminant(centre wide.Float) wide.Float {
	switch c := centre.Round(); {
	case c > 0.5:
		return one.Sub(u.Beta).Add(u.Gain.Mul(u.Rate)).Mul(half).Square().Sub(u.Rate)
	case c < -0.5:
		return centre.Add(one).Square().Sub(u.Margin())
	}
	return centre.Square().Sub(u.Determinant())
}

// ShareOfLimit returns the curvature as a share of that at which stability is
// lost. The margin falls linearly to there, from 2(1 + β).
func (u *Update) ShareOfLimit() float64 {
	return one.Sub(u.Margin().Div(two.Mul(one.Add(u.Beta)))).Round()
}
