// Package estimator answers the question: how noisy is this gradient, and how
// sure can we be?
//
// Equation 13.1 of the chapter asks two things of a gradient estimator g: that
// its mean is the gradient ∇f, and that its variance is at most σ². ("Variance"
// of a vector always means the trace of its covariance.) With V the variance of
// one example's gradient and G = ‖∇f‖², the noise scale B = V/G is the batch
// size at which noise and gradient balance, so that χ = B/b at batch size b.
//
// # A worked path
//
// Take per-example gradients at one set of weights, view them as a [Sample],
// and say in a [Contract] how they were made:
//
//	sample := estimator.Flat(gradients, dim)
//	noise, err := estimator.Estimate(sample, estimator.Contract{})
//	// noise.NoiseScale holds B with a 95% interval; noise.Warnings, any doubts.
//
// Package regime turns the [Noise] into a verdict for a batch size.
//
// # Which one to use
//
//	Estimate      one sample in memory: an interval, and every check
//	Probe         fresh rows at the same weights, until the interval is narrow
//	Measure       one training step's rows: moments alone, in one pass
//	Accumulator   the same, for rows that arrive one at a time or on several workers
//	Monitor       the moments of every step: an interval that keeps up with the run
//	Tracker       the same for a steady run, with a narrower interval
//
// Late in training one sample can only say that B is large. A [Probe] then takes
// fresh rows until its interval is narrow. To follow B through a run, take the
// cheaper [Moments] at every step, and pool them in a [Monitor]:
//
//	moments, gradient, err := estimator.MeasureMean(gradient, sample, contract)
//	err = monitor.Add(moments)
//	noise, err := monitor.Noise()
//
// Moments also come from [FromNorms], when only two scalars can cross the
// network, and from [Moments.Join], when a model is sharded. [EstimateLayers] says
// which layers the noise comes from. [Adam.Precondition] gives the contract under
// which the rows vary as that optimiser's updates do.
//
// # Laws and claims
//
// A [Law] is a distribution of noise to draw from. [Batch.Variance] is the σ²/b
// law with its exceptions, and [SimulateBatches] the chapter's experiment on it.
// [Claim.Audit] tests any estimator against Equation 13.1; its examples show
// five ways to break that equation.
//
// The chapter is chapter 13 of Heman Shakeri, Deep Learning: Making It
// Trainable (2026).
package estimator
