package schedule

import "math"

// Most of a prediction's error is the law's own, which no covariance shows. These
// standard errors allow for it. They were set on the runs of docs/schedules.md.
const (
	runError   = 0.0015 // of the loss, from one run to the next
	noiseError = 0.025  // of what noise adds at the peak

	// The logarithm of the clock is in doubt by a fixed amount, by more as the
	// mean rate falls below the peak, and by much more past the longest log.
	clockError, slowError, lengthError = 0.04, 0.1, 0.1

	// Two schedules share most of their error. This share of the difference
	// in each of their parts remains.
	differenceError = 0.15

	// More logs move a parameter by about so many times its standard error.
	parameterInflation = 2

	normal95 = 1.96
)

// margin returns the half-width of the interval of the log loss.
func (l *Law) margin(s *state, p point) float64 {
	if s.clock < l.Start {
		return math.Inf(1)
	}
	clock := square(p.slope) * (square(clockError) + l.clockVariance(s))
	variance := l.variance(&p.gradient) + square(noiseError*l.Noise) + clock
	misfit := l.Misfit * (1 + 2*l.beyond(s))
	return normal95 * math.Sqrt(variance/square(p.loss())+square(misfit)+square(runError))
}

// differenceMargin returns the half-width of the interval of a's loss less b's.
func (l *Law) differenceMargin(a, b ending) float64 {
	var gradient vector
	for i := range gradient {
		gradient[i] = a.gradient[i] - b.gradient[i]
	}
	clock := a.slope*math.Sqrt(l.clockVariance(&a.state)) - b.slope*math.Sqrt(l.clockVariance(&b.state))
	parts := differenceError * math.Hypot(a.trend-b.trend, a.noise-b.noise)
	return normal95 * math.Sqrt(l.variance(&gradient)+square(clock)+square(parts)+square(leastMisfit*b.loss()))
}

// parameterMargin returns the half-width of the interval of a parameter's logarithm.
func (l *Law) parameterMargin(place int) float64 {
	variance := square(parameterInflation) * l.Covariance[place][place]
	if place == noiseAt { // B is the difference that a whole cooldown would make
		variance += square(differenceError)
	}
	return normal95 * math.Sqrt(variance)
}

// variance returns the variance that the parameters give a quantity with that gradient.
func (l *Law) variance(gradient *vector) (sum float64) {
	for i := range gradient {
		var row float64
		for j, g := range gradient {
			row += l.Covariance[i][j] * g
		}
		sum += gradient[i] * row
	}
	return max(sum, 0) // rounding may take it below
}

// clockVariance is the part of the log clock's variance that differs between schedules.
func (l *Law) clockVariance(s *state) float64 {
	slowness := math.Log(float64(s.updates) / s.clock)
	return square(slowError*slowness) + square(lengthError*square(l.beyond(s)))
}

// beyond returns the logarithm of how far a run has outgrown the longest log, or 0.
func (l *Law) beyond(s *state) float64 {
	if s.updates <= l.Updates {
		return 0
	}
	return math.Log(float64(s.updates) / float64(l.Updates))
}
