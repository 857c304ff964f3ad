// Package modes takes the schedule law's sum over all earlier updates in one pass.
//
// The sum is quadratic as written. But its lag is the average of 1 − e^(−λs) over a
// Gamma spread of curvatures λ, and a mode of one curvature needs only its last
// value. Evenly spaced in log λ, the modes make the average a trapezoid rule.
package modes

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

const (
	maxModes = 40
	steepest = 0x1p7 // settles within any update
)

// A Grid says which modes there are.
type Grid struct {
	octaves int     // between them
	still   float64 // λ times the length of a run, for the flattest
}

// At the usual γ, Fine is good to 1e-5, and Coarse to 1e-3.
var Fine, Coarse = Grid{octaves: 1}, Grid{octaves: 2, still: 0.003}

// Parameters is the number of those that move the clock or the level.
const Parameters = 7

// A Gradient holds the derivatives of a quantity by those parameters.
type Gradient = [Parameters]float64

// Levels holds the level that each mode has caught up with, and its derivatives.
type Levels struct {
	value [maxModes]float64
	by    [maxModes]Gradient
}

// A Spread is the modes, from the flattest up. It has the weight of each, and the
// derivatives of that by log τ and log γ.
type Spread struct {
	count, octaves        int
	flattest              float64
	weight, byLag, byTail [maxModes]float64
}

// Spread weighs the modes by the Gamma law of rate τ and shape γ, whose density in
// log λ is (λτ)^γ·e^(−λτ)/Γ(γ). It leaves out those that cannot move in a run of
// that length, and those too steep to have any weight.
func (at Grid) Spread(tau, gamma, length float64) Spread {
	s := Spread{octaves: at.octaves}
	logGamma, _ := math.Lgamma(gamma)
	digamma := mathext.Digamma(gamma)
	for j := maxModes - 1; j >= 0; j-- {
		curvature := math.Ldexp(steepest, -j*at.octaves)
		x := curvature * tau
		if curvature*length < at.still || x > 30+3*gamma {
			continue
		}
		if s.count == 0 {
			s.flattest = curvature
		}
		logX := math.Log(x)
		weight := float64(at.octaves) * math.Ln2 * math.Exp(gamma*logX-x-logGamma)
		s.weight[s.count], s.byLag[s.count], s.byTail[s.count] = weight, weight*(gamma-x), weight*gamma*(logX-digamma)
		s.count++
	}
	return s
}

// A Relaxation is some time on the clock, over which the level moves in a straight
// line. Level is its mean, and Rise is its change as a share of that.
type Relaxation struct {
	Time, Level, Rise float64
	TimeBy, LevelBy   Gradient
}

// Relax has each mode close the share 1 − e^(−x) of its gap, where x = λ·time. A
// steep mode ends near the last level, not the mean, and so takes half of the rise.
func (s *Spread) Relax(l *Levels, move *Relaxation, derivatives bool) {
	x := s.flattest * move.Time
	if x < 0x1p-500 {
		return
	}
	closed, perX, perTime := -math.Expm1(-x), 1/x, 1/move.Time
	ratio := float64(int(1) << s.octaves)
	perRatio := 1 / ratio
	for j := range s.count {
		open, gap := 1-closed, move.Level-l.value[j]
		tilted := move.Rise * (1 - closed*perX - closed/2)
		l.value[j] += closed*gap + tilted*move.Level
		if derivatives {
			byLevel := closed + tilted
			byTime := (x*open*gap + move.Rise*move.Level*(closed*perX-open-x*open/2)) * perTime
			by := &l.by[j]
			for i := range Parameters {
				by[i] = open*by[i] + byLevel*move.LevelBy[i] + byTime*move.TimeBy[i]
			}
		}
		for range s.octaves { // 1 − e^(−2x) = c·(2 − c) for c = 1 − e^(−x)
			closed *= 2 - closed
		}
		x, perX = x*ratio, perX*perRatio
	}
}

// Average returns the weighted level of the modes.
func (s *Spread) Average(l *Levels) (level float64) {
	for j := range s.count {
		level += s.weight[j] * l.value[j]
	}
	return level
}

// Derivatives returns those of the average.
func (s *Spread) Derivatives(l *Levels) (byLag, byTail float64, by Gradient) {
	for j := range s.count {
		byLag += s.byLag[j] * l.value[j]
		byTail += s.byTail[j] * l.value[j]
		for i := range Parameters {
			by[i] += s.weight[j] * l.by[j][i]
		}
	}
	return byLag, byTail, by
}
