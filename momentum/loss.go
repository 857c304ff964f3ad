package momentum

import (
	"cmp"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/wide"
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
	var sum wide.Float
	for _, mode := range modes {
		sum = sum.Add(wide.Of(mode.Curvature).Mul(m.meanSquare(mode, steps)))
	}
	return sum.Mul(half).Round(), nil
}

// meanSquare returns E w² after the given number of updates.
func (m Method) meanSquare(mode Mode, steps int) wide.Float {
	start := wide.Of(mode.Start)
	if steps == 0 {
		return start.Square()
	}
	u := m.on(mode.Curvature)
	centre := u.centre()
	basis := newBasis(centre, u.discriminant(centre))
	power, earlier := basis.raise(steps)

	// The first row of A − centre·I is (corner, −α·carry).
	corner := centre.Sub(u.beta)
	mean := power.combine(basis.inUnits(corner)).Mul(start)
	secondResponse := basis.inUnits(u.gain.Mul(corner).Add(u.carry))
	responses := earlier.sumOfSquares(u.gain.Round(), secondResponse.Round())
	return mean.Square().Add(responses.Mul(wide.Of(m.Step).Square()).Mul(wide.Of(mode.EstimatorVariance)))
}
