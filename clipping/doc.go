// Package clipping answers the question: what does clipping a gradient do to
// its mean and its variance?
//
// Clipping bounds an estimator and so tames its variance, but it moves the
// mean. The contract of Equation 13.1, E g = ∇f, then fails, and a descent
// bound has to carry the bias. An audit keeps the two effects apart:
//
//	law := estimator.Pareto{Shape: 1.5, Scale: 1} // mean 0, infinite variance
//	audit, err := clipping.Exact(law, 4)          // Bias −0.756, ClippedVariance 2.55
//	threshold, err := clipping.Threshold(law, 0.1) // 397: from there on, |Bias| ≤ 0.1
//
// [Exact] and [Threshold] start from a known law of one coordinate. [ParetoBias] is
// the chapter's formula for a Pareto law of shape a, scale s and mean m, which is
// centred and then clipped to [−C, C]:
//
//	bias = −sᵃ(m + C)^(1−a)/(a − 1)    for C ≥ m − s
//
// [ByValue], [ByNorm] and [ByGlobalNorm] do the clipping itself.
//
// # Real gradients
//
// Two audits start from real gradient rows instead, and both give a [BatchAudit]
// of 95% intervals. Which one applies depends on where the run clips:
//
//   - [EstimateBatch] if it clips the batch's gradient, after averaging, as most
//     trainers do with ByGlobalNorm or torch.nn.utils.clip_grad_norm_;
//   - [Estimate] if it clips each example or micro-batch before averaging, as
//     private SGD does.
//
// Errors are of the kinds that package estimator exports. "The chapter" is
// chapter 13 of Heman Shakeri, Deep Learning: Making It Trainable (2026).
package clipping
