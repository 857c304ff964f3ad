package estimator

import (
	"math"

	"github.com/gradregime/gradregime/internal/margin"
)

const (
	// The pooled interval is calibrated from this many steps, and this many in effect.
	minSteps          = 10
	minEffectiveSteps = 5

	// The bias that weights leave is known only roughly, so High allows for
	// three times as much.
	biasAllowance = 3
)

// A pool is what a Tracker or a Monitor knows of its window of steps.
type pool struct {
	mean           Moments
	steps          int
	effectiveSteps float64

	varianceSD, signalSD, correlation float64 // of V and G, between steps
	stepsCarryingVariance             float64 // (ΣwV)²/Σ(wV)²

	jitter        float64 // a squared relative margin for what the window's mean hides
	identicalRows bool    // in steps that the window lacks
}

func (p pool) noise() (Noise, error) {
	noise, err := unbounded(p.mean)
	if err != nil {
		return Noise{}, err
	}
	noise.Steps, noise.Tail = p.steps, TailNotChecked
	switch {
	case p.steps < minSteps || p.effectiveSteps < minEffectiveSteps:
		noise.Warnings = []Warning{WarnTooFewSteps}
	case p.mean.ExampleVariance == 0 || p.identicalRows:
		noise.Warnings = []Warning{WarnIdenticalRows}
	case p.signalSD == 0:
		noise.Warnings = []Warning{WarnIdenticalSteps}
	default:
		noise.NoiseScale = p.interval(noise.NoiseScale.Estimate)
		noise.warnIf(p.fewStepsDominate(), WarnFewStepsDominate)
		noise.warnIf(p.mean.unevenWeights(), WarnUnevenWeights)
	}
	return noise, nil
}

func (p pool) interval(estimate float64) Interval {
	b := p.ratio(p.mean.ExampleVariance, p.mean.Signal).interval(estimate)
	switch m := p.mean; {
	case m.unevenWeights():
		b.High = math.Inf(1)
	case m.VarianceShortfall > 0:
		corrected := p.ratio(m.ExampleVariance+biasAllowance*m.VarianceShortfall, m.Signal-biasAllowance*m.SignalExcess)
		b.High = max(b.High, corrected.high())
	}
	return b
}

// ratio returns V and G with their margins. Both are skewed to the right, so
// their upper margins are wider, by the factor f.
func (p pool) ratio(V, G float64) ratio {
	m, unit := p.effectiveSteps, max(V, math.Abs(G), p.signalSD)
	t := margin.Student(0.975, m-1)
	f := 1 + t/math.Sqrt(m)
	x := t * (p.varianceSD / V) / math.Sqrt(m-1)
	h := t * (p.signalSD / unit) / math.Sqrt(m-1)
	xBelow, xAbove := math.Hypot(x, math.Sqrt(p.jitter)), math.Hypot(f*x, math.Sqrt(p.jitter))
	r := ratio{
		variance: V / unit, varianceMargins: margins{below: -math.Expm1(-xBelow), above: math.Expm1(xAbove)},
		signal: G / unit, signalMargins: margins{below: h, above: f * h},
	}
	if x > 0 {
		r.correlation = x / xBelow * p.correlation
	}
	return r
}

// fewStepsDominate looks at the mean of V and at its spread, in which a spike
// lasts twice as long. Even steps all alike count for only m, so a short window
// gets a lower bar.
func (p pool) fewStepsDominate() bool {
	m, variation := p.effectiveSteps, p.varianceSD/p.mean.ExampleVariance
	return min(p.stepsCarryingVariance, m/(1+variation*variation)) < min(minRowsCarryingVariance, m/2)
}
