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
// For a whole run, see [github.com/gradregime/gradregime/regime/schedule].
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
// A real loss is no quadratic, so intervals add empirical allowances to the margin
// for sampling the rows. Let f be the present loss, S a setting's sum of step
// sizes, and S₀ that of the run so far.
//
//   - On both sides, 0.2·|drift| + 0.4·noise, because the curvature and the noise
//     change as the run goes.
//   - Below, 0.15·f·ln(1 + S/S₀), because a network keeps learning after the
//     quadratic's gradient is used up. If S₀ is unknown, this lets the loss fall at
//     today's slope for the whole run.
//   - Above, |drift|·c/(1 + c), where the run fits c directions for each of the
//     [Options.CurvatureExamples]. Some of those directions only seem flat.
//
// A forecast starts from rest, where a real run keeps its velocity. That brings
// three more allowances, which add to the others in quadrature:
//
//   - Below, the gain from starting at full speed.
//   - Above, a multiple of the noise in runs shorter than about 3/(1 − β) updates,
//     because the velocity holds the noise of earlier batches.
//   - On either side, the effect of that lag on AdamW's decay. The first moment
//     offsets the old decay, which may not be the setting's.
//
// For the difference between two settings, each allowance is taken of the difference.
// A difference is never surer than 2% of the smaller |drift| + noise.
//
// A [Warning] marks where the error was found to be larger still, and no best is
// then named. Like χ, a forecast needs several times the noise scale in examples.
// The manual says how often forecasts are [right].
//
// [right]: https://github.com/gradregime/gradregime/blob/main/docs/forecast-method.md
package forecast
