package schedule

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// ratePower turns a rate, as a share of the peak, into the effective rate. It is
// 1 for SGD on a quadratic; 0.8 is what the curves of language models show.
const ratePower = 0.8

// The law's sum over all earlier updates is quadratic as written. But its lag is
// the average of 1 − e^(−λs) over a Gamma spread of curvatures λ, and a mode of
// one curvature needs only its last value. The modes are an octave apart, which
// makes the average a trapezoid rule in log λ, good to about 1e-5 for γ up to 1.
const (
	modeCount = 40
	flattest  = 0x1p-32 // too slow to move in the longest run
)

// perMode holds a number for each curvature: flattest, twice that, and so on.
type perMode [modeCount]float64

// A state is all that the law remembers of a run. It does not depend on the
// law's parameters, so a fit goes through the updates only once.
type state struct {
	updates int
	clock   float64
	levels  perMode // the effective rate that each mode has caught up with
}

// advance takes an update at each of the rates. A stretch at one rate is a single
// relaxation, however long.
func (s *state) advance(rates []float64, peak float64) {
	s.updates += len(rates)
	for len(rates) > 0 {
		same := 1
		for same < len(rates) && rates[same] == rates[0] {
			same++
		}
		effective := math.Exp(ratePower * math.Log(rates[0]/peak))
		s.relax(float64(same)*effective, effective)
		rates = rates[same:]
	}
}

// relax moves the clock on by time, in which each mode closes the share
// 1 − e^(−λ·time) of its gap to level.
func (s *state) relax(time, level float64) {
	s.clock += time
	// Each share gives the next, since 1 − e^(−2x) = c·(2 − c) for c = 1 − e^(−x).
	// That chain is the slowest thing here, so two halves of it run side by side.
	const half = modeCount / 2
	flat, steep := -math.Expm1(-flattest*time), -math.Expm1(-flattest*(1<<half)*time)
	for j := range half {
		s.levels[j] += flat * (level - s.levels[j])
		s.levels[half+j] += steep * (level - s.levels[half+j])
		flat, steep = flat*(2-flat), steep*(2-steep)
	}
}

// A spread is the weight of each mode, with its derivatives by log τ and log γ.
type spread struct{ weight, byLag, byShape perMode }

// gammaSpread weighs the modes by the Gamma law of rate τ and shape γ, whose
// density in log λ is (λτ)^γ·e^(−λτ)/Γ(γ).
func gammaSpread(tau, gamma float64) (s spread) {
	logGamma, _ := math.Lgamma(gamma)
	digamma := mathext.Digamma(gamma)
	for j := range modeCount {
		x := math.Ldexp(flattest, j) * tau
		logX := math.Log(x)
		s.weight[j] = math.Ln2 * math.Exp(gamma*logX-x-logGamma)
		s.byLag[j] = s.weight[j] * (gamma - x)
		s.byShape[j] = s.weight[j] * gamma * (logX - digamma)
	}
	return s
}

// average returns the weighted level of the modes, and its two derivatives.
func (s *spread) average(levels *perMode) (level, byLag, byShape float64) {
	for j, y := range levels[:] {
		level += s.weight[j] * y
		byLag += s.byLag[j] * y
		byShape += s.byShape[j] * y
	}
	return level, byLag, byShape
}
