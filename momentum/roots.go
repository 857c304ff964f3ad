package momentum

import (
	"math"

	"github.com/gradregime/gradregime/internal/dynamics"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/wide"
)

// Roots returns the two factors by which the parts of a noiseless mode of the
// given curvature λ ≥ 0 are multiplied at each step. They solve
//
//	r² − (1 + β − αλ)r + β = 0               heavy ball (Equation 13.4)
//	r² − (1 + β)(1 − αλ)r + β(1 − αλ) = 0    Nesterov
//
// The root of larger modulus comes first, and of a complex pair the one above
// the real axis. A root that overflows is −Inf. To judge stability use
// [Method.Radius], since the modulus of a rounded pair can fall on either side of 1.
func (m Method) Roots(curvature float64) ([2]complex128, error) {
	if err := m.validateOn(curvature); err != nil {
		return [2]complex128{}, err
	}
	u := m.on(curvature)
	centre := u.Centre()
	discriminant := u.Discriminant(centre)
	if !discriminant.IsPositive() {
		re, im := centre.Round(), discriminant.Neg().Sqrt()
		return [2]complex128{complex(re, im.Round()), complex(re, 0-im.Round())}, nil
	}
	outer := outerRoot(centre, discriminant)
	return [2]complex128{complex(keepSide(u, outer.Round()), 0), complex(u.Determinant().Div(outer).Round(), 0)}, nil
}

// outerRoot returns the real root of larger modulus, in which nothing cancels.
func outerRoot(centre, discriminant wide.Float) wide.Float {
	if centre.IsNegative() {
		return centre.Sub(discriminant.Sqrt())
	}
	return centre.Add(discriminant.Sqrt())
}

// keepSide stops rounding from putting a stable root on the unit circle.
func keepSide(u *dynamics.Update, root float64) float64 {
	if math.Abs(root) == 1 && u.Stable() {
		return math.Nextafter(root, 0)
	}
	return root
}

// Radius returns the spectral radius of a mode of the given curvature λ ≥ 0: the
// larger modulus of its [Method.Roots] (Equation 13.4). In the long run, a
// noiseless mode's size changes by this factor a step, and its loss by the
// square. For underdamped heavy ball it is √β, whatever the curvature.
//
// The result is below 1 exactly when the mode is stable, however narrowly. It is
// 1 at zero curvature, and +Inf if it overflows.
func (m Method) Radius(curvature float64) (float64, error) {
	if err := m.validateOn(curvature); err != nil {
		return 0, err
	}
	u := m.on(curvature)
	centre := u.Centre()
	if discriminant := u.Discriminant(centre); discriminant.IsPositive() {
		return keepSide(u, math.Abs(outerRoot(centre, discriminant).Round())), nil
	}
	return keepSide(u, u.Determinant().Sqrt().Round()), nil
}

// MaxCurvature returns the curvature at which the method loses stability. A mode
// is stable exactly when 0 < λ < MaxCurvature, where
//
//	α·MaxCurvature = 2(1 + β)             heavy ball (Equation 13.4)
//	α·MaxCurvature = 2(1 + β)/(1 + 2β)    Nesterov
//
// The result is rounded up, so that the statement holds to the last bit. One
// outside float64's range is an ErrOutOfRange. The range belongs to exact
// quadratics, and promises nothing for other losses.
//
// # Derivation (Exercise 2)
//
// Without noise, heavy ball has αv = w₋ − w, where w₋ is the previous iterate.
// Putting that into the update removes the velocity:
//
//	w₊ = (1 + β − αλ)w − βw₋
//
// Powers rᵏ solve this when p(r) = r² − (1 + β − αλ)r + β is zero. By Jury's
// test, both roots of a monic real quadratic lie inside the unit circle exactly
// when three conditions hold:
//
//	|p(0)| < 1    here β < 1
//	p(1) > 0      here αλ > 0
//	p(−1) > 0     here αλ < 2(1 + β)
//
// The first keeps a complex pair inside, as p(0) is its squared modulus. The
// others keep a real root from leaving through 1 or through −1.
//
// For Nesterov, p(1) is again αλ, and p(−1) = 2(1 + β) − (1 + 2β)αλ. Where both
// are positive, αλ < 2, and so |p(0)| = β|1 − αλ| < 1 asks for nothing more.
func (m Method) MaxCurvature() (float64, error) {
	if err := m.validate(); err != nil {
		return 0, err
	}
	beta := wide.Of(m.Beta)
	rate := two.Mul(one.Add(beta))
	if m.Nesterov {
		rate = rate.Div(one.Add(two.Mul(beta)))
	}
	edge := rate.Div(wide.Of(m.Step))
	curvature, err := edge.Narrow("the greatest curvature")
	if err == nil && m.on(curvature).Stable() {
		curvature = math.Nextafter(curvature, math.Inf(1))
	}
	return curvature, err
}

// A Damping is the kind of roots that a mode has. It says nothing of stability.
type Damping int

const (
	// Overdamped means two distinct real roots. If the larger is negative, as
	// it is near MaxCurvature, the mode changes sign at every step.
	Overdamped Damping = iota + 1

	// CriticallyDamped means one double root.
	CriticallyDamped

	// Underdamped means a complex pair: the mode swings about its minimum.
	Underdamped
)

var dampingNames = encode.Names[Damping]{
	0:                "none",
	Overdamped:       "overdamped",
	CriticallyDamped: "critically_damped",
	Underdamped:      "underdamped",
}

// String returns "overdamped", "critically_damped", "underdamped" or, for 0, "none".
func (d Damping) String() string { return dampingNames.String(d) }

// MarshalText writes the same word as String.
func (d Damping) MarshalText() ([]byte, error) { return dampingNames.Marshal(d) }

// UnmarshalText reverses MarshalText.
func (d *Damping) UnmarshalText(text []byte) error { return dampingNames.Unmarshal(text, d) }

// Damping classifies the [Method.Roots] of a mode of the given curvature λ ≥ 0
// (Equation 13.4). The mode is underdamped for
//
//	(1 − √β)² < αλ < (1 + √β)²     heavy ball
//	((1 − β)/(1 + β))² < αλ < 1    Nesterov
//
// critically damped at either end, and overdamped outside. There is no
// tolerance: parameters that were rounded, as those of [Polyak] usually are, fall
// on one side or the other.
func (m Method) Damping(curvature float64) (Damping, error) {
	if err := m.validateOn(curvature); err != nil {
		return 0, err
	}
	u := m.on(curvature)
	switch discriminant := u.Discriminant(u.Centre()); {
	case discriminant.IsPositive():
		return Overdamped, nil
	case discriminant.IsNegative():
		return Underdamped, nil
	}
	return CriticallyDamped, nil
}
