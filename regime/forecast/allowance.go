package forecast

import (
	"math"

	"github.com/gradregime/gradregime/estimator"
)

// The allowance for the model's own error. Its constants are empirical.
const (
	driftError   = 0.2
	noiseError   = 0.4
	leastError   = 0.02 // of a difference, however alike the two forecasts are
	keptLearning = 0.15
	keptNoise    = 4
)

// An allowance widens intervals by the error of the model. The zero value serves
// a trial, which has none.
type allowance struct {
	loss    float64 // f
	stepSum float64 // S₀, or 0 if it is unknown
	slope   float64 // today's squared gradient
}

// change returns the interval of one setting's change. No loss falls by more than itself.
func (a allowance) change(f finding) estimator.Interval {
	i := a.difference(f, 0, f)
	if a.loss > 0 && i.Estimate > -a.loss {
		i.Low = max(i.Low, -a.loss)
	}
	return i
}

// difference returns the interval of f's change, less a share of other's.
func (a allowance) difference(f finding, share float64, other finding) estimator.Interval {
	i := f.change.minus(share, other.change).interval()
	if math.IsInf(i.Estimate, 1) {
		return i
	}
	eitherSide := driftError*math.Abs(f.drift-share*other.drift) + noiseError*math.Abs(f.noise-share*other.noise)
	eitherSide = max(eitherSide, share*leastError*min(f.size(), other.size()))
	learning := oneWay(share*a.unforeseen(other, f) - a.unforeseen(f, other))
	mirage := oneWay(f.mirage() - share*other.mirage())
	coasting := oneWay(share*other.coasting - f.coasting)
	oldNoise := oneWay(f.oldNoise() - share*other.oldNoise())
	oldDecay := oneWay(f.unbalanced - share*other.unbalanced)

	// The three errors of a kept velocity are seldom large when the others are.
	i.Low -= math.Hypot(eitherSide+learning.below+mirage.below, coasting.below+oldNoise.below+oldDecay.below)
	i.High += math.Hypot(eitherSide+learning.above+mirage.above, coasting.above+oldNoise.above+oldDecay.above)
	if a.stepSum == 0 && share == 1 && f.reach > other.reach*(1+1e-9) {
		i.Low = min(i.Low, 0)
	}
	return i
}

type margins struct{ below, above float64 }

// oneWay returns the margins for an error between 0 and shift.
func oneWay(shift float64) margins { return margins{max(-shift, 0), max(shift, 0)} }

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

// oldNoise returns what a run that keeps its velocity may lose by the noise in it.
// That shows only where the lag is over half of the distance that the run does go.
func (f finding) oldNoise() float64 {
	lag, gone := f.lag*f.staleness, f.reach-f.lag
	if !(0 < gone && gone < 2*lag) {
		return 0
	}
	return keptNoise * (lag/gone - 0.5) * math.Abs(f.noise)
}

// mirage returns the part of the drift that a sampled curvature may have made up.
func (f finding) mirage() float64 { return math.Abs(f.drift) / (1 + 1/f.crowding) }
