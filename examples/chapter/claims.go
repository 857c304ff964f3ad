package main

import (
	"math"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// claims lists the chapter's numbers. Its names are cited in the docs.
func claims(r results) []claim {
	twoPoint := estimator.Discrete{Values: []float64{-9, 19.0 / 9}, Probabilities: []float64{0.1, 0.9}}
	twoPointAudit, twoPointErr := clipping.Exact(twoPoint, 2)
	ofTwoPoint := func(v float64) computed { return computed{v, twoPointErr} }

	selfCheck := regime.State{GradNorm: 2, EstimatorVariance: 12, Smoothness: 1}
	batched, batchedErr := selfCheck.Batched(4)
	ofBatched := func(quantity func() (float64, error)) computed {
		if batchedErr != nil {
			return computed{err: batchedErr}
		}
		return from(quantity())
	}

	pareto := estimator.Pareto{Shape: 1.5, Scale: 1}
	paretoBias := func(c float64) computed { return from(clipping.ParetoBias(pareto.Shape, pareto.Scale, c)) }
	_, paretoVariance, paretoErr := pareto.MeanVariance()
	paretoState := regime.State{GradNorm: 2, EstimatorVariance: paretoVariance, Smoothness: 1}

	safeStep := func(variance float64) computed {
		return from(regime.State{GradNorm: 1, EstimatorVariance: variance, Smoothness: 1}.SafeStep())
	}
	seed := func(label string) computed { return known(float64(seeds.Derive(label))) }
	slow, stiff := noiselessModes[0].Curvature, noiselessModes[1].Curvature
	edge, edgeErr := methods[heavy].MaxCurvature()

	return []claim{
		number("one-step-start", from(oneStep(0, 0)), 0.5, "0.5"),
		number("one-step-noiseless", from(oneStep(oneStepSize, 0)), 0.125, "0.125"),
		number("one-step-low-noise", from(oneStep(oneStepSize, 0.25)), 0.15625, "0.15625"),
		number("one-step-high-noise", from(oneStep(oneStepSize, 4)), 0.625, "0.625"),
		number("one-step-break-even", from(breakEven()), 3),
		number("safe-step-high-noise", safeStep(4), 0.4, "0.4"),
		number("safe-step-low-noise", safeStep(0.25), 1.6),

		number("online-seed", seed(onlineLabel), 1415369439),
		number("online-crossing", known(float64(r.online.Crossing)), 11, "11"),
		number("online-first-chi", known(r.online.NoiseToSignal[0]), 0.07836040245521463),
		number("online-loss-at-11", known(r.online.Loss[11]), 0.021410251754372635),
		number("online-final-weight", known(r.online.Final), 0.011771411385342795),

		number("batch-seed", seed(batchLabel), 2653690186),
		number("batch-law-1", from(batchLaw(1)), 0.64, "0.64"),
		number("batch-law-4", from(batchLaw(4)), 0.64/4),
		number("batch-law-16", from(batchLaw(16)), 0.64/16),
		number("batch-law-64", from(batchLaw(64)), 0.64/64),
		number("batch-variance-1", known(r.batchVariances[0]), 0.6472673667034314),
		number("batch-variance-4", known(r.batchVariances[1]), 0.15952941960998177),
		number("batch-variance-16", known(r.batchVariances[2]), 0.04019410849645711),
		number("batch-variance-64", known(r.batchVariances[3]), 0.010050895814278604),

		number("noiseless-plain", from(methods[plain].ExpectedLoss(noiselessModes, noiselessUpdates)), 0.0022421410173048876, "2.24e-3"),
		number("noiseless-heavy", from(methods[heavy].ExpectedLoss(noiselessModes, noiselessUpdates)), 0.00012047158115303945, "1.20e-4"),
		number("trace-at-79-plain", known(r.noiseless[plain][79].Loss), 0.0022647317161737205),
		number("trace-at-79-heavy", known(r.noiseless[heavy][79].Loss), 5.9560551156704246e-05),
		number("radius-plain-slow", from(methods[plain].Radius(slow)), 0.995),
		number("radius-plain-stiff", from(methods[plain].Radius(stiff)), 0.5),
		number("radius-heavy-slow", from(methods[heavy].Radius(slow)), math.Sqrt(0.9)),
		number("radius-heavy-stiff", from(methods[heavy].Radius(stiff)), math.Sqrt(0.9)),
		number("stability-edge-heavy", computed{methods[heavy].Step * edge, edgeErr}, 3.8),

		number("noisy-seed", seed(momentumLabel), 4152217678),
		number("noisy-plain", known(r.noisy[plain].Loss), 0.011734341774209093, "0.0117"),
		number("noisy-heavy", known(r.noisy[heavy].Loss), 0.10771676368479793, "0.1077", "0.108"),
		number("noisy-expected-plain", from(methods[plain].ExpectedLoss(noisyModes, noisyUpdates)), 0.01167911461192257),
		number("noisy-expected-heavy", from(methods[heavy].ExpectedLoss(noisyModes, noisyUpdates)), 0.10764163372859027),

		number("pareto-bias-2", paretoBias(2), -0.8944271909999159, "-0.894"),
		number("pareto-bias-4", paretoBias(4), -0.7559289460184545, "-0.756"),
		number("pareto-bias-16", paretoBias(16), -0.45883146774112354, "-0.459"),
		number("pareto-bias-64", paretoBias(64), -0.24433888871261045, "-0.244"),

		number("two-point-mean", ofTwoPoint(twoPointAudit.Mean), 1, "1"),
		number("two-point-variance", ofTwoPoint(twoPointAudit.Variance), 100.0/9, "100/9"),
		number("two-point-clipped-mean", ofTwoPoint(twoPointAudit.ClippedMean), 1.6, "1.6"),
		number("two-point-clipped-variance", ofTwoPoint(twoPointAudit.ClippedVariance), 1.44, "1.44"),
		number("two-point-bias", ofTwoPoint(twoPointAudit.Bias), 0.6),

		number("self-check-chi", from(selfCheck.NoiseToSignal()), 3),
		number("self-check-threshold", from(selfCheck.SafeStep()), 1.0/2),
		number("self-check-batched-chi", ofBatched(batched.NoiseToSignal), 3.0/4),
		number("self-check-batched-threshold", ofBatched(batched.SafeStep), 8.0/7),
		number("self-check-pareto-variance", computed{paretoVariance, paretoErr}, math.Inf(1)),
		undefined("self-check-pareto-chi", from(paretoState.NoiseToSignal())),
		undefined("self-check-pareto-batch", from(estimator.Batch{Size: 4}.Variance(paretoVariance))),
	}
}
