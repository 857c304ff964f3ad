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
	if steps == 0 {
		return wide.Of(mode.Start).Square()
	}
	return m.on(mode.Curvature).MeanSquare(steps, wide.Of(mode.Start), wide.Of(mode.EstimatorVariance))
}
