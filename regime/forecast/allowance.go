package forecast

import (
	"math"

	"github.com/gradregime/gradregime/estimator"
)

// The allowance for the model's own error. Its constants are empirical.
const (
	driftError   = 0.2
	noiseError   = 0.5
	keptLearning = 0.15
)

// An allowance widens intervals by the error of the model. The zero value serves
// a trial, which has none.
type allowance struct {
	loss    float64 // f
	stepSum float64 // S₀, or 0 if it is unknown
	slope   float64 // today's squared gradient
}

// change returns the interval of one setting's change.
func (a allowance) change(f finding) estimator.Interval { return a.difference(f, 0, f) }

// difference returns the interval of f's change, less a share of other's.
func (a allowance) difference(f finding, share float64, other finding) estimator.Interval {
	i := f.change.minus(share, other.change).interval()
	if math.IsInf(i.Estimate, 1) {
		return i
	}
	eitherSide := driftError*math.Abs(f.drift-share*other.drift) + noiseError*math.Abs(f.noise-share*other.noise)
	further := a.unforeseen(f, other) - share*a.unforeseen(other, f)
	i.Low, i.High = i.Low-eitherSide-max(further, 0), i.High+eitherSide-min(further, 0)
	if a.stepSum == 0 && share == 1 && f.reach > other.reach*(1+1e-9) {
		i.Low = min(i.Low, 0)
	}
	return i
}

// unforeseen returns the most that a run may gain beyond the forecast, since a
// network keeps learning after the quadratic's gradient is used up. For the sum of
// steps S, and S₀ before it, that is
//
//	0.15·f·ln(1 + S/S₀)
//
// A rival may go further for each unit of step, by its momentum. S is then counted
// as the slower of the two would need it. With S₀ unknown, the loss may go on
// falling at today's slope, down to its floor.
func (a allowance) unforeseen(f, rival finding) float64 {
	if f.reach == 0 {
		return 0
	}
	if a.stepSum == 0 {
		return max(0, min(a.loss, a.slope*f.reach)+min(f.drift, 0))
	}
	stepSum := f.stepSum
	if rival.reach > 0 {
		stepSum = max(stepSum, f.reach/rival.reach*rival.stepSum)
	}
	return min(a.loss, keptLearning*a.loss*math.Log1p(stepSum/a.stepSum))
}
