// Package regime answers the question: is the next step of SGD ruled by its
// gradient or by its noise, and what follows for the step and the batch?
//
// # The chapter
//
// The equations are from chapter 13 of Heman Shakeri, Deep Learning: Making It
// Trainable (2026). A step is w ← w − αg, on a loss f whose gradient ∇f is
// L-Lipschitz. The estimator g has the mean ∇f and a variance of at most σ², which
// is Equation 13.1. A [State] holds ‖∇f‖, σ² and L.
//
// [State.DescentBound] is Equation 13.2, and its comment has the proof:
//
//	E f(w − αg) ≤ f − α(1 − Lα/2)‖∇f‖² + Lα²σ²/2
//
// [State.SafeStep] is Equation 13.3, the step below which that bound promises descent:
//
//	α = (2/L) / (1 + χ)
//
// [State.NoiseToSignal] is the ratio χ in it. [Classify] calls a step
// gradient-dominated below χ = 1, and noise-dominated from there on:
//
//	χ = σ² / ‖∇f‖²
//
// [Quadratic.NextLoss] is the exact step on f = λw²/2, where the bound is an equality:
//
//	E f(w − αg) = λ(1 − αλ)²w²/2 + λα²σ²/2
//
// [State.Batched] is the batch law, for the mean of b independent draws:
//
//	σ² ← σ²/b
//
// The rest of the chapter follows from those:
//
//   - [State.Compare] weighs decaying the step against growing the batch.
//   - [ScaleBatch] says where scaling the step with the batch stops working.
//   - [State.BiasedDescentBound] carries a bias, such as that of clipping.
//   - [Online.Simulate] is the experiment in which a run passes from one regime to the other.
//
// Equation 13.4 is in [github.com/gradregime/gradregime/momentum].
//
// # Real gradients
//
// A real run does not know ‖∇f‖ or σ², so measure χ from per-example gradients:
//
//	noise, err := estimator.Estimate(estimator.Flat(gradients, dim), estimator.Contract{})
//	...
//	report, err := regime.Diagnose(noise, regime.Run{Batch: 32})
//	...
//	fmt.Println(report)
//
// The [Report] of [Diagnose] gives χ with its interval and a verdict, or says why the
// data support none. Given L it also judges the step. [TopCurvature] measures a local
// L, and [PredictThreshold] gives a sharper threshold, though no guarantee, from the
// curvature that a step really meets.
//
// # Limits
//
// All of these look one step ahead. χ above 1 is normal in a run that is going
// well, and nothing here is a learning rate to adopt. For a whole run, use
// [github.com/gradregime/gradregime/regime/schedule], and for a few hundred steps
// [github.com/gradregime/gradregime/regime/forecast].
//
// For more on the bound, see Bottou, Curtis and Nocedal (2018).
package regime
