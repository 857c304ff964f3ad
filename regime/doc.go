// Package regime answers the question: is the next step of SGD ruled by its
// gradient or by its noise, and what follows for the step and the batch?
//
// One ratio decides it: χ = σ²/‖∇f‖², the variance of the gradient estimator
// over the squared true gradient. From per-example gradients of a real run:
//
//	noise, err := estimator.Estimate(estimator.Flat(gradients, dim), estimator.Contract{})
//	...
//	report, err := regime.Diagnose(noise, regime.Run{Batch: 32})
//	...
//	fmt.Println(report)
//
// The [Report] gives χ with its interval and a verdict, or says why the data
// support none. Given the smoothness L it also judges the step. [TopCurvature]
// measures a local L, and [PredictThreshold] gives a sharper threshold, though
// no guarantee, from the curvature that a step really meets.
//
// # What if
//
// A [State] holds known values of ‖∇f‖, σ² and L. Its methods are the descent
// bound, the safe step, and the choice between decaying the step and growing the
// batch ([State.Compare]). [ScaleBatch] trades steps against examples.
// [Quadratic] and [Online] are the model problem, exactly and by simulation.
//
// All of these look one step ahead. χ above 1 is normal in a run that is going
// well, and nothing here is a learning rate to adopt. To look hundreds of steps
// ahead, use [github.com/gradregime/gradregime/regime/forecast].
//
// # Source
//
// "The chapter" is chapter 13 of Heman Shakeri, Deep Learning: Making It
// Trainable (2026). Its Theorem 13.1 is stated and proved on [State.DescentBound].
// See also Bottou, Curtis and Nocedal (2018).
package regime
