package momentum

import (
	"cmp"

	"github.com/gradregime/gradregime/internal/check"
)

// ExpectedLoss returns the exact mean of the loss Σλw²/2 after k = steps updates
// from rest (Equation 13.4 with noise). It is what an [Ensemble] estimates. With
// A the matrix that updates a mode's (w, v), and f the effect on them of one unit
// of noise, the mode adds
//
//	(λ/2) · ((Aᵏ(w₀, 0))₁² + σ² Σⱼ (Aʲf)₁²),    j = 0 … k − 1
//
// where the subscript 1 picks out w. The noise may follow any law of that
// variance, and may be correlated between modes. The cost is O(log k) a mode.
//
// It needs at least one mode and steps ≥ 0. Unstable modes are no error: their
// loss grows, and is +Inf once it overflows. A loss that underflows is 0.
func (m Method) ExpectedLoss(modes []Mode, steps int) (float64, error) {
	if err := cmp.Or(m.validate(), validateModes(modes), check.AtLeast("steps", steps, 0)); err != nil {
		return 0, err
	}
	var sum wide
	for _, mode := range modes {
		sum = sum.add(widen(mode.Curvature).mul(m.meanSquare(mode, steps)))
	}
	return sum.mul(half).float(), nil
}

// meanSquare returns E w² after the given number of updates.
func (m Method) meanSquare(mode Mode, steps int) wide {
	start := widen(mode.Start)
	if steps == 0 {
		return start.square()
	}
	u := m.on(mode.Curvature)
	centre := u.centre()
	basis := newBasis(centre, u.discriminant(centre))
	power, earlier := basis.raise(steps)

	// The first row of A − centre·I is (corner, −α·carry).
	corner := centre.sub(u.beta)
	mean := power.combine(basis.inUnits(corner)).mul(start)
	echo := basis.inUnits(u.gain.mul(corner).add(u.carry))
	responses := earlier.sumOfSquares(u.gain.float(), echo.float())
	return mean.square().add(responses.mul(widen(m.Step).square()).mul(widen(mode.EstimatorVariance)))
}
