package schedule

import (
	"math"

	"github.com/gradregime/gradregime/regime/schedule/internal/course"
	"github.com/gradregime/gradregime/regime/schedule/internal/modes"
)

// A model is a Law made ready to follow runs.
type model struct {
	*Law
	dynamics
	reach
	spread     modes.Spread
	covariance [parameters]vector

	rate, batch, length float64 // the units of r and b, and N
	usual               size    // n̄
}

func (l *Law) model(grid modes.Grid) *model {
	m := &model{Law: l, dynamics: l.dynamics(), reach: l.reach(), covariance: l.covariance()}
	m.rate, m.batch, m.length = m.units()
	m.usual = m.grow(size{}, 1, m.length)
	m.spread = grid.Spread(l.Lag, l.Tail, m.length)
	return m
}

// A size is n − 1, so that its zero value is the start, with its derivatives.
type size struct{ excess, byGrowth, byDecay float64 }

// grow solves line 1 of the law over some updates at one rate.
func (d *dynamics) grow(from size, r, updates float64) size {
	n, decayed, added := 1+from.excess, r*d.decay*updates, r*r*d.growth*updates
	lost, stayed := -math.Expm1(-decayed), added
	if decayed > 0 {
		stayed *= lost / decayed
	}
	return size{
		excess:   from.excess + stayed - n*lost,
		byGrowth: (1-lost)*from.byGrowth + stayed,
		byDecay:  (1 - lost) * (from.byDecay + added - n*decayed),
	}
}

// A state is all that the law remembers of a run. Its zero value is the start.
type state struct {
	size
	clock      float64
	clockBy    modes.Gradient
	levels     modes.Levels
	valuesOnly bool // only the values are wanted, and no derivatives

	updates, examples float64
	steady            float64 // what the clock would be at ρ = 1, with no stall
	peak              float64 // the highest rate so far
	logBatch          float64 // the sum over examples of log b
}

// advance takes the state through a piece of a run, by lines 1 to 4 of the law.
func (m *model) advance(s *state, p course.Piece) {
	r, b := p.Rate/m.rate, p.Batch/m.batch
	logB := math.Log(b)
	effective := b * (1 + m.crowding) / (1 + b*m.crowding)
	logEffective := math.Log(effective)
	pace := math.Exp(m.speedUp * logEffective)

	s.updates += p.Updates
	s.examples += p.Updates * p.Batch
	s.logBatch += p.Updates * p.Batch * logB
	s.steady += p.Updates * pace
	s.peak = max(s.peak, p.Rate)
	if r == 0 {
		return
	}

	before := s.size
	s.size = m.grow(before, r, p.Updates)
	n, usual := 1+(before.excess+s.excess)/2, 1+m.usual.excess
	rho := math.Exp(m.response * math.Log(r*math.Sqrt(usual/n)))
	driven := rho * math.Exp(-m.quieting*logB)
	move := modes.Relaxation{
		Level: driven + m.residue/b,
		Time:  p.Updates * rho * pace * math.Exp(-m.stall*driven),
		Rise:  m.response * p.Tilt,
	}
	s.clock += move.Time
	if !s.valuesOnly {
		logRho := modes.Gradient{
			growthAt: m.response / 2 * (m.usual.byGrowth/usual - (before.byGrowth+s.byGrowth)/2/n),
			decayAt:  m.response / 2 * (m.usual.byDecay/usual - (before.byDecay+s.byDecay)/2/n),
		}
		logPace := modes.Gradient{
			stallAt:    -m.stall * driven,
			sumAt:      logEffective,
			quietingAt: -logEffective,
			crowdingAt: m.speedUp * m.crowding * (1/(1+m.crowding) - b/(1+b*m.crowding)),
		}
		move.LevelBy = modes.Gradient{growthAt: driven * logRho[growthAt], decayAt: driven * logRho[decayAt], quietingAt: -driven * logB}
		for i := range inner {
			move.TimeBy[i] = move.Time * (logRho[i] + logPace[i] - m.stall*move.LevelBy[i])
			s.clockBy[i] += move.TimeBy[i]
		}
		move.LevelBy[residueAt] = m.residue / b
	}
	m.spread.Relax(&s.levels, &move, !s.valuesOnly)
}

// A point is the law's account of one moment of a run.
type point struct {
	trend, noise float64
	slope        float64 // how fast the trend falls with the logarithm of the clock
	gradient     vector  // of the loss, by the parameters
}

func (p *point) loss() float64 { return p.trend + p.noise }

// at gives lines 5 and 6 of the law.
func (m *model) at(s *state) point {
	noise := m.Noise * m.spread.Average(&s.levels)
	age := (s.clock + m.Offset) / m.length
	if age <= 0 {
		return point{trend: math.Inf(1), noise: noise}
	}
	logAge := math.Log(age)
	above := m.Gain * math.Exp(-m.Power*logAge)
	p := point{trend: m.Floor + above, noise: noise, slope: m.Power * above}
	if s.valuesOnly {
		return p
	}
	byLag, byTail, by := m.spread.Derivatives(&s.levels)
	p.gradient = vector{
		floorAt:  m.Floor,
		gainAt:   above,
		powerAt:  -p.slope * logAge,
		offsetAt: -p.slope / age,
		noiseAt:  noise,
		lagAt:    m.Noise * byLag,
		tailAt:   m.Noise * byTail,
	}
	for i := range inner {
		p.gradient[outer+i] = m.Noise*by[i] - p.slope*s.clockBy[i]/(s.clock+m.Offset)
	}
	return p
}

// An ending is the last moment of a run.
type ending struct {
	state
	point
}

// finish takes a run from a state through the rest of its pieces.
func (m *model) finish(s state, rest []course.Piece) *ending {
	for _, p := range rest {
		m.advance(&s, p)
	}
	return &ending{s, m.at(&s)}
}

// retrace follows a logged run, and visits the point of each of its observations.
func (m *model) retrace(c course.Course, visit func(k int, at *point)) {
	var now ending
	taken := 0
	for k, o := range c.Observed {
		for ; taken < o.Pieces; taken++ {
			m.advance(&now.state, c.Pieces[taken])
		}
		now.point = m.at(&now.state)
		visit(k, &now.point)
	}
}
