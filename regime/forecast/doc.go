// Package forecast answers the question: over the next few hundred steps of a
// real model, is it better to decay the step, grow the batch or change the
// momentum?
//
// [Survey] measures, once, how the gradient and its noise are spread over the
// curvatures of the loss. The [Spectrum] then forecasts any setting or schedule:
//
//	spectrum, err := forecast.Survey(ctx, hessian, sample, contract, forecast.Options{Loss: loss, CrossEntropy: true})
//	now := forecast.Setting{Method: momentum.Method{Step: 0.5}, Batch: 32}
//	comparison, err := spectrum.Compare(forecast.Budget{Examples: 12800}, now.Levers(4))
//	fmt.Println(comparison)
//
// A [Trial] makes the same comparison by running the settings. A survey costs
// more than running three settings once. It pays when there are many settings,
// when seeds hide their differences, or when the split into drift and noise is
// the question. For a few settings, or when a forecast warns, run a trial.
//
// # The model
//
// Near today's weights the loss is taken to be a quadratic, and the noise to stay
// as it is. Along a mode of curvature λⱼ the gradient has squared size Gⱼ, and one
// example has variance Vⱼ. Updates from rest, on batches of b independent
// examples, then change the expected loss by
//
//	drift + noise,    drift = Σ Gⱼ·φ(λⱼ),    noise = Σ Vⱼ·ψ(λⱼ)/b
//
//	φ = d + λd²/2,    ψ = λ·Σe²/2
//
// Here d is how far a unit gradient moves the weight, and each e how far one
// update's unit of noise has moved it by the end. This is package momentum's
// linear system, written as a change so that λ = 0 is no special case.
//
// # Cross-entropy
//
// A cross-entropy flattens as it falls, so a quadratic understates what a long
// run gains, by about (|drift| + noise)²/2f at a loss of f. With
// [Options.CrossEntropy] every λⱼ and Vⱼ is scaled by 1 + drift/f as the run
// goes, kept between 1/4 and 1. That is how the curvature of the tail f = e⁻ʷ falls.
// The scale moves in strides, which mostly costs under 1% of a forecast, at times 5%.
//
// # Limits
//
// Intervals cover the sampling of the rows, and not the error of the model. A
// [Warning] marks where that error was found to be large, as it is early in
// training. Like χ, a forecast needs several times the noise scale in examples.
// Stability is judged on the mean curvature, so rare examples that are far
// sharper can blow up a step with no warning. A [Trial] shows that.
//
// # Adam
//
// With its preconditioner frozen, Adam is heavy ball. Give the preconditioner as
// Contract.Precondition, and for the learning rate lr use
//
//	momentum.Method{Step: lr * (1 - beta1), Beta: beta1}
package forecast
