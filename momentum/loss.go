package momentum

import (
	"cmp"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/dynamics"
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
		state := mode.start()
		if steps > 0 {
			run := m.on(mode.Curvature).Repeat(steps, wide.Of(mode.EstimatorVariance))
			state.Advance(&run)
		}
		sum = sum.Add(meanSquare(&state).MulFloat64(mode.Curvature))
	}
	return sum.Mul(half).Round(), nil
}

// meanSquare returns E w².
func meanSquare(s *dynamics.State) wide.Float { return s.Mean.W.Square().Add(s.Covariance.WW) }
