package momentum

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/dynamics"
	"github.com/gradregime/gradregime/internal/wide"
)

var half, one, two = wide.Of(0.5), wide.Of(1), wide.Of(2)

// ErrUnstable marks a request for a stationary quantity of a mode that has
// none, because its curvature is 0 or at least [Method.MaxCurvature]. The other
// kinds of error are those of package estimator.
var (
	ErrUnstable error

	_ bool // without a second type here, go doc lists constructors apart from their types
)

func init() { ErrUnstable = check.ErrUnstable } // here, to keep the internal name out of godoc

// A Method is gradient descent with momentum, as torch.optim.SGD has it without
// dampening. With α = Step, β = Beta and g the gradient estimate at w:
//
//	v ← βv + g,  w ← w − αv          heavy ball (Equation 13.4)
//	v ← βv + g,  w ← w − α(g + βv)   Nesterov
//
// Step must be positive and finite, and 0 ≤ Beta < 1. With Beta = 0 both are
// plain descent.
//
// Beware of look-alikes. The moving average v ← βv + (1 − β)g is heavy ball with
// the step α(1 − β). Keras folds the step into the velocity, v ← βv − αg, which
// is the same method only for as long as α stays the same.
//
// For PyTorch's dampening d, give the step α(1 − d). That is exact from the second
// update on, as PyTorch does not dampen its very first gradient.
type Method struct {
	Step     float64 `json:"step"`
	Beta     float64 `json:"beta"`
	Nesterov bool    `json:"nesterov"`
}

func (m Method) validate() error {
	return cmp.Or(check.Positive("Method.Step", m.Step), dynamics.Method(m).CheckBeta())
}

func (m Method) validateOn(curvature float64) error {
	return cmp.Or(m.validate(), check.NonNegative("curvature", curvature))
}

func (m Method) on(curvature float64) *dynamics.Update { return dynamics.Method(m).On(curvature) }

// A Mode is one eigendirection of a quadratic loss. It adds λw²/2 to the loss,
// and its gradient estimate is λw + ξ, where the noise ξ has mean 0 and variance
// σ², whatever w is, and is independent from step to step.
//
// Every field must be finite, and only Start may be negative.
type Mode struct {
	Curvature         float64 `json:"curvature"`          // λ, an eigenvalue of the Hessian
	Start             float64 `json:"start"`              // w before the first update, when v = 0
	EstimatorVariance float64 `json:"estimator_variance"` // σ², after any batch averaging
}

func (m Mode) validate() error {
	return cmp.Or(
		check.NonNegative("Mode.Curvature", m.Curvature),
		check.Finite("Mode.Start", m.Start),
		check.Variance("Mode.EstimatorVariance", m.EstimatorVariance),
	)
}

func validateModes(modes []Mode) error {
	return validateEach("modes", modes, Mode.validate)
}

// validateEach requires at least one element, and names the first bad one.
func validateEach[T any](name string, list []T, validate func(T) error) error {
	if len(list) == 0 {
		return check.Invalidf("%s is empty", name)
	}
	for i, element := range list {
		if err := validate(element); err != nil {
			return fmt.Errorf("%w, in %s[%d]", err, name, i)
		}
	}
	return nil
}

// Polyak returns the heavy-ball method that converges fastest, without noise,
// on the worst curvature in [μ, L] = [least, greatest] (Polyak, 1964):
//
//	α = 4/(√L + √μ)²,    β = ((√L − √μ)/(√L + √μ))²
//
// Both ends are then critically damped, and every curvature between them has
// the radius √β. The tuning ignores noise, and leaves L close to the edge of
// stability: look at [Method.NoiseFloor] before using it.
//
// It needs 0 < least ≤ greatest < +Inf. The step is rounded so that greatest is
// stable. A step outside float64's range, or a β that rounds to 1, is an
// ErrOutOfRange.
func Polyak(least, greatest float64) (Method, error) {
	if err := cmp.Or(check.Positive("least", least), check.Positive("greatest", greatest)); err != nil {
		return Method{}, err
	}
	if least > greatest {
		return Method{}, check.Invalidf("least is %v, must be at most greatest, %v", least, greatest)
	}
	low, high := wide.Of(least), wide.Of(greatest)
	sumSquared := low.Sqrt().Add(high.Sqrt()).Square()
	step, err := wide.Of(4).Div(sumSquared).Narrow("Polyak's step")
	if err != nil {
		return Method{}, err
	}
	m := Method{Step: step, Beta: high.Sub(low).Div(sumSquared).Square().Round()}
	if m.Beta == 1 {
		return Method{}, check.Errorf(check.ErrOutOfRange, "Polyak's β rounds to 1 for least %v and greatest %v", least, greatest)
	}
	for !m.on(greatest).Stable() { // the margin, about 4μ/L, can be below one rounding
		m.Step = math.Nextafter(m.Step, 0)
	}
	return m, nil
}
