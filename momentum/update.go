package momentum

import (
	"cmp"

	"github.com/gradregime/gradregime/internal/check"
)

// An update is one step of a method on one curvature. It is linear:
//
//	w ← (1 − gain·αλ)w − α·carry·v − α·gain·ξ
//	v ←             λw +       βv +        ξ
//
// The matrix A of that map has the characteristic polynomial
// p(r) = r² − 2·centre·r + determinant, and p(1) = αλ.
type update struct {
	beta     wide
	rate     wide // αλ
	gain     wide // the weight of this step's gradient: 1, or 1 + β for Nesterov
	carry    wide // the weight of the old velocity: β, or β² for Nesterov
	nesterov bool
}

// on needs finite arguments.
func (m Method) on(curvature float64) *update {
	u := new(update) // on is small enough to inline, which keeps u on the caller's stack
	u.set(m, curvature)
	return u
}

func (u *update) set(m Method, curvature float64) {
	beta := widen(m.Beta)
	u.beta, u.rate, u.nesterov = beta, widen(m.Step).mul(widen(curvature)), m.Nesterov
	u.gain, u.carry = one, beta
	if m.Nesterov {
		u.gain, u.carry = one.add(beta), beta.square()
	}
}

func (m Method) validateOn(curvature float64) error {
	return cmp.Or(m.validate(), check.NonNegative("curvature", curvature))
}

// centre returns the mean of the roots.
func (u *update) centre() wide {
	if u.nesterov {
		return one.sub(u.rate).mul(u.gain).mul(half)
	}
	return one.sub(u.rate).add(u.beta).mul(half)
}

// determinant returns the product of the roots.
func (u *update) determinant() wide {
	if u.nesterov {
		return u.beta.mul(one.sub(u.rate))
	}
	return u.beta
}

// margin returns p(−1), which reaches 0 at the edge of stability.
func (u *update) margin() wide {
	return two.sub(u.rate).add(two.mul(u.determinant()))
}

func (u *update) stable() bool { return u.rate.isPositive() && u.margin().isPositive() }

// discriminant returns Δ such that the roots are centre ± √Δ. For any x it is
// (centre − x)² − p(x), and the nearest x of −1, 0 and 1 cancels least.
func (u *update) discriminant(centre wide) wide {
	switch c := centre.float(); {
	case c > 0.5:
		return one.sub(u.beta).add(u.gain.mul(u.rate)).mul(half).square().sub(u.rate)
	case c < -0.5:
		return centre.add(one).square().sub(u.margin())
	}
	return centre.square().sub(u.determinant())
}
