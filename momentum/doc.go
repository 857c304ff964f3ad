// Package momentum answers the question: on a quadratic loss, what does momentum
// gain in speed, and what does it cost in noise?
//
// A [Method] is the chapter's heavy ball (Equation 13.4), or Nesterov's variant. With
// a step α, a momentum β and a gradient estimate g, on a direction of curvature λ:
//
//	v ← βv + g,  w ← w − αv        the update
//	r² − (1 + β − αλ)r + β = 0     Method.Roots
//	0 < αλ < 2(1 + β)              Method.MaxCurvature, the stable range
//
// A quadratic splits into such directions, each a [Mode], and on each the update
// is a linear map. So the answers here are exact, and need no sampling:
//
//	modes := []momentum.Mode{
//		{Curvature: 0.01, Start: 1, EstimatorVariance: 0.04},
//		{Curvature: 1, Start: 1, EstimatorVariance: 0.04},
//	}
//	heavy := momentum.Method{Step: 0.5, Beta: 0.9}
//	radius, err := heavy.Radius(0.01)           // 0.949 a step; plain descent has 0.995
//	loss, err := heavy.ExpectedLoss(modes, 500) // 0.108; plain descent has 0.0117
//
// The method that wins without noise loses with it, ninefold.
//
// # Where to look
//
//   - Is it stable, and how fast? [Method.MaxCurvature], [Method.Radius],
//     [Method.Roots], [Method.Damping] and [Polyak].
//   - Where does noise stop it? [Method.StationaryVariance], [Method.NoiseFloor]
//     and [Method.Amplification].
//   - Where is it after k steps? [Method.ExpectedLoss], or [Trace] for the whole
//     path under a schedule of step and batch size.
//   - Does a simulation agree? [Ensemble].
//
// # Limits
//
// The loss is an exact quadratic with no negative curvature, and the noise is
// additive: its variance does not depend on the weights. For a real model that is
// a local picture at best: package regime/forecast measures the modes of one, and
// warns where the picture fails.
//
// The exact results are worked in about 106 bits with an exponent of their own,
// so that they hold at critical damping, at the edge of stability, and after 10¹²
// steps. Only Trace and Ensemble allocate.
//
// Equation and exercise numbers are those of chapter 13 of Heman Shakeri, Deep
// Learning: Making It Trainable (2026), here called the chapter. Errors other than
// [ErrUnstable] are of the kinds that package estimator exports.
package momentum
