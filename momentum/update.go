package momentum

import (
	"cmp"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/wide"
)

var half, one, two = wide.Of(0.5), wide.Of(1), wide.Of(2)

// An update is one step of a method on one curvature. It is linear:
//
//	w ← (1 − gain·αλ)w − α·carry·v − α·gain·ξ
//	v ←             λw +       βv +        ξ
//
// The matrix A of that map has the characteristic polynomial
// p(r) = r² − 2·centre·r + determinant, and p(1) = αλ.
type update struct {
	beta     wide.Float
	rate     wide.Float // αλ
	gain     wide.Float // the weight of this step's gradient: 1, or 1 + β for Nesterov
	carry    wide.Float // the weight of the old velocity: β, or β² for Nesterov
	nesterov bool
}

// on needs finite arguments.
func (m Method) on(curvature float64) *update {
	u := new(update) // on is small enough to inline, which keeps u on the caller's stack
	u.set(m, curvature)
	return u
}

func (u *update) set(m Method, curvature float64) {
	beta := wide.Of(m.Beta)
	u.beta, u.rate, u.nesterov = beta, wide.Of(m.Step).Mul(wide.Of(curvature)), m.Nesterov
	u.gain, u.carry = one, beta
	if m.Nesterov {
		u.gain, u.carry = one.Add(beta), beta.Square()
	}
}

func (m Method) validateOn(curvature float64) error {
	return cmp.Or(m.validate(), check.NonNegative("curvature", curvature))
}

// centre returns the mean of the roots.
func (u *update) centre() wide.Float {
	if u.nesterov {
		return one.Sub(u.rate).Mul(u.gain).Mul(half)
	}
	return one.Sub(u.rate).Add(u.beta).Mul(half)
}

// determinant returns the product of the roots.
func (u *update) determinant() wide.Float {
	if u.nesterov {
		return u.beta.Mul(one.Sub(u.rate))
	}
	return u.beta
}

// margin returns p(−1), which reaches 0 at the edge of stability.
func (u *update) margin() wide.Float {
	return two.Sub(u.rate).Add(two.Mul(u.determinant()))
}

func (u *update) stable() bool { return u.rate.IsPositive() && u.margin().IsPositive() }

// discriminant returns Δ such that the roots are centre ± √Δ. For any x it is
// (centre − x)² − p(x), and the nearest x of −1, 0 and 1 cancels least.
func (u *update) discriminant(centre wide.Float) wide.Float {
	switch c := centre.Round(); {
	case c > 0.5:
		return one.Sub(u.beta).Add(u.gain.Mul(u.rate)).Mul(half).Square().Sub(u.rate)
	case c < -0.5:
		return centre.Add(one).Square().Sub(u.margin())
	}
	return centre.Square().Sub(u.determinant())
}
