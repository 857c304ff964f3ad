// Package estimator answers the question: how noisy is this gradient, and how
// sure can we be?
//
// # The chapter
//
// The equations are from chapter 13 of Heman Shakeri, Deep Learning: Making It
// Trainable (2026). The variance of a vector always means the trace of its covariance.
//
// A [Claim] is Equation 13.1, which asks two things of an estimator g of the gradient ∇f:
//
//	E g = ∇f        E‖g − ∇f‖² ≤ σ²
//
// [Claim.Audit] tests any estimator against it, and its examples show five ways to break it.
//
// [Batch.Variance] is the batch law, with its exceptions. For the mean of b
// independent examples, each of variance V,
//
//	σ² = V/b
//
// [SimulateBatches] is the chapter's experiment on that law. It draws its noise from
// a [Law], which is a [Gaussian], [StudentT], [Pareto] or [Discrete].
//
// [Moments.NoiseScale] is the batch size B at which noise and gradient balance. With
// the signal G = ‖∇f‖², it gives the χ of Equation 13.3:
//
//	B = V/G        χ = σ²/‖∇f‖² = B/b
//
// # Real gradients
//
// Take per-example gradients at one set of weights, view them as a [Sample],
// and say in a [Contract] how they were made:
//
//	sample := estimator.Flat(gradients, dim)
//	noise, err := estimator.Estimate(sample, estimator.Contract{})
//	// noise.NoiseScale holds B with a 95% interval; noise.Warnings, any doubts.
//
// Package regime turns the [Noise] into a verdict for a batch size. [EstimateLayers]
// says which layers the noise comes from. [Adam.Precondition] gives the contract under
// which the rows vary as that optimiser's updates do.
//
// # Which one to take
//
// Three tools give B with an interval:
//
//   - Take [Estimate] for one sample that fits in memory. It makes every check.
//   - Take a [Probe] when you can draw fresh rows at fixed weights. It goes on until
//     the interval is narrow, even late in training, when one sample can only say
//     that B is large.
//   - Take a [Monitor] to follow B through a run. It pools the [Moments] of every
//     step, which are V and G with no interval.
//
// Three give a Monitor those moments:
//
//   - Take [Measure] when a step's rows are in memory, or [MeasureMean] to get the
//     step's gradient from the same pass.
//   - Take an [Accumulator] when they arrive one at a time, or on several workers.
//   - Take [FromNorms] when only two scalars can cross the network.
//
// [Moments.Join] puts together the moments of a model's shards.
package estimator
