// Package forecast answers the question: over the next few hundred steps of a
// real model, is it better to cool down, grow the batch, change the momentum or
// keep going?
//
// For a few settings, run them. A [Trial] does that in pairs and assumes nothing,
// and one run of each costs far less than a survey.
//
// For many settings, or to split a change into drift and noise, take a [Survey].
// It measures, once, how the gradient and its noise are spread over the curvatures
// of the loss. The [Spectrum] then forecasts any setting:
//
//	options := forecast.Options{Loss: loss, StepSum: stepSum, CurvatureExamples: 4096}
//	spectrum, err := forecast.Survey(ctx, hessian, sample, contract, options)
//	now := forecast.Setting{Method: momentum.Method{Step: 0.5}, Batch: 32}
//	comparison, err := spectrum.Compare(forecast.Budget{Examples: 12800}, now.Levers(4))
//	fmt.Println(comparison)
//
// For a whole run, see package schedule.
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
// # AdamW and clipping
//
// With its preconditioner frozen, Adam is heavy ball with the step lr·(1 − β₁).
// Given [Options.Adam], the preconditioner keeps its shape, and its size follows
// the mean square of a batch's gradient at the pace of β₂. So a larger batch comes
// to take longer steps, as it really does.
//
// Decoupled weight decay pulls on each mode in proportion to its part of the
// weights. Clipping multiplies the gradient by min(1, threshold/√(G + V/b)).
//
// # The model's own error
//
// Intervals add an empirical allowance to the margin for sampling the rows. With S
// a setting's sum of steps, and S₀ that of the run so far, it is
//
//	on either side:  0.2·|drift| + 0.4·noise
//	further down:    0.15·f·ln(1 + S/S₀)
//
// The second part is for what a network goes on learning after the quadratic's
// gradient is used up. The difference between two settings takes the differences
// of drift, of noise, and of the second part, which favours the one that goes further.
//
// The intervals also allow for a run that keeps its velocity, where a forecast starts
// from rest, and for a curvature that comes from [Options.CurvatureExamples].
//
// A [Warning] marks where the error was found to be larger still, and no best is
// then named. Like χ, a forecast needs several times the noise scale in examples.
package forecast
