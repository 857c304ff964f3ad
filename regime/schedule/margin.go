package schedule

import (
	"math"

	"github.com/gradregime/gradregime/regime/schedule/internal/course"
)

// Most of a prediction's error is the law's own, which no covariance shows. These
// standard errors allow for it. They were set on the runs of docs/schedule-law.md.
const (
	runError    = 0.0015 // of the loss, from one run to the next
	variedError = 0.004  // of the loss, from one peak or batch to the next
	noiseError  = 0.025  // of what noise adds at a level of 1

	// The logarithm of the clock is in doubt by a fixed amount, by more as the
	// mean rate leaves the logs' peak, and by much more past the longest log.
	clockError, slowError, lengthError = 0.04, 0.1, 0.1

	// A model in its first updates may be on a plateau, which it will leave without
	// warning. Past its logs the log loss is in doubt by up to this much for each
	// factor of e in length, and by less as they near youngUpdates.
	plateauError, youngUpdates = 0.3, course.YoungUpdates
	briefError                 = 0.1 // the same, for a run that is shorter than the logs

	// Two schedules share most of their error. This share of the difference in each
	// of their parts remains, and this share of the loss.
	differenceError, leastDifference = 0.15, 0.0005

	// Runs at other peaks or batches share less: for each factor of e between them, so
	// many misfits remain. A few logs can all be fitted by a wrong law, so it is at least
	// this share of the loss, over the root of their number.
	settingMisfits, settingError = 1.5, 0.014

	normal95 = 1.96
)

// widening multiplies the standard errors of the parameters. The prior comes from
// runs that the law fits well, and is trusted less as the misfit grows. Where the law is
// Loose, only its exact form divides the fall of the loss between its two parts.
func (l *Law) widening() float64 {
	widening := min(1+150*l.Misfit, 2)
	if l.Loose {
		return 2 * widening
	}
	return widening
}

// earliness is the factor by which the law errs more where the loss is still far
// above the lowest in the logs: 1.4 at a fifth above, and then as the square.
func (l *Law) earliness(loss float64) float64 {
	lowest := l.Best.Final.Estimate
	if lowest == 0 || loss < lowest {
		return 1
	}
	return math.Hypot(1, square((loss/lowest-1)/0.2))
}

// margin returns the half-width of the interval of the log loss, once the law holds.
// The allowances for its form are those of one log, and shrink as more bear it out.
func (m *model) margin(s *state, p *point) float64 {
	loss, beyond := p.loss(), m.beyond(s)
	form := square(noiseError*m.Noise/loss) + square(p.slope/loss)*(square(clockError)+m.clockVariance(s))
	misfit := m.Misfit * (m.earliness(loss) + 4*beyond/(1+m.logs))
	variance := m.variance(p.gradient, loss) + form/m.logs + square(misfit) + square(runError)
	if m.varied() {
		variance += square(variedError)
	}
	return normal95 * math.Sqrt(variance+square(plateauError*m.shortfall*beyond)+square(m.brevity(s)))
}

// differenceMargin returns the half-width of the interval of a's loss less b's.
func (m *model) differenceMargin(a, b *ending) float64 {
	var gradient vector
	for i := range gradient {
		gradient[i] = a.gradient[i] - b.gradient[i]
	}
	loss := b.loss()
	clock := a.slope*math.Sqrt(m.clockVariance(&a.state)) - b.slope*math.Sqrt(m.clockVariance(&b.state))
	parts := differenceError * math.Hypot(a.trend-b.trend, a.noise-b.noise)
	apart := math.Hypot(math.Log(a.peak/b.peak), a.logBatch/a.examples-b.logBatch/b.examples)
	settings := settingMisfits * m.Misfit * math.Sqrt(1-1/m.logs) // one log's misfit shows nothing of this
	if m.varied() {
		settings = max(settings, settingError/math.Sqrt(m.logs))
	}
	variance := m.variance(gradient, loss) + square(clock/loss) + square(parts/loss) + square(settings*apart)
	return normal95 * loss * math.Sqrt(variance+square(m.brevity(&a.state)-m.brevity(&b.state))+square(leastDifference))
}

// variance returns the variance that the parameters give a quantity with that
// gradient, relative to a loss.
func (m *model) variance(gradient vector, loss float64) (sum float64) {
	for i := range gradient {
		gradient[i] /= loss
	}
	for i := range gradient {
		var row float64
		for j, g := range gradient {
			row += m.covariance[i][j] * g
		}
		sum += gradient[i] * row
	}
	return max(sum, 0) // rounding may take it below
}

// brevity is the doubt about a run that has fewer updates than the best log, and so
// few that it may still be on a plateau which that log had left.
func (m *model) brevity(s *state) float64 {
	return briefError * max(0, 1-s.updates/youngUpdates) * math.Log(max(1, float64(m.Best.Steps)/s.updates))
}

// clockVariance is the part of the log clock's variance that differs between schedules.
func (m *model) clockVariance(s *state) float64 {
	return square(slowError*math.Log(s.steady/s.clock)) + square(lengthError*square(m.beyond(s)))
}

// beyond returns the logarithm of how far a run has outgrown the longest log, or 0.
func (m *model) beyond(s *state) float64 { return max(0, math.Log(s.examples/m.examples)) }

func square(x float64) float64 { return x * x }
