package estimator

import (
	"math"
	"math/bits"

	"github.com/gradregime/gradregime/internal/check"
)

const (
	minWindow   = 20  // steps
	levelShare  = 0.1 // of each step in the running level of V
	maxOffLevel = 1e70

	// maxPassedOver is how many of the last 20 steps may have had a signal that
	// was left out for want of a variance.
	maxPassedOver = 2

	// Up to four blocks have each length, a power of two, so that T steps take
	// O(log T) blocks. The lengths here reach past any run.
	blocksPerLength = 4
	maxMonitorSteps = 1 << 40
	maxBlocks       = blocksPerLength*40 + 1
)

// A Monitor follows the noise scale through a training run, and resolves a signal
// that no single step can. It pools the moments of the newest steps: as many as
// agree with each other and are needed, and at most a fifth of the run. So it has
// nothing to tune, keeps up with a change, and rids its interval of a spike within
// about 25 steps.
//
// Its interval is for ΣV/ΣG over the newer half of the window, and at least the
// last 20 steps: see [Noise].RecentSteps. Noise can hide a change, so call
// [Monitor.Reset] after one that you made, such as a drop in the step size.
//
// The zero value is ready to use. A copy is an independent monitor.
type Monitor struct {
	// logLevel follows ln V. Each step is stored in units of the level before
	// it, so that gradients which shrink all along still weigh alike.
	logLevel float64

	passedOver passedOver

	count  int
	blocks [maxBlocks]block // oldest first
}

// passedOver has a bit for each of the last 20 steps, newest lowest, that had no
// variance. It is also part of a checkpoint.
type passedOver struct{ All, WithSignal uint32 }

const last20 = 1<<minWindow - 1

func (p *passedOver) note(step Moments) {
	p.All, p.WithSignal = p.All<<1&last20, p.WithSignal<<1&last20
	if step.ExampleVariance == 0 {
		p.All++
		if step.Signal != 0 {
			p.WithSignal++
		}
	}
}

// matters reports whether the pooled steps no longer stand for the run. Where
// rows take few values, the steps whose rows agree can hold all of the signal.
func (p passedOver) matters() bool {
	return p.All == last20 || bits.OnesCount32(p.WithSignal) > maxPassedOver
}

// A block sums up consecutive steps. It is also part of a checkpoint.
type block struct {
	Steps, Rows int64
	V, G        float64 // means
	VV, GG, VG  float64 // sums of products about those means
	LogLevel    float64 // before the first step

	MaxPrecondition                 float64
	VarianceShortfall, SignalExcess float64 // means
}

// merge returns the block of the steps of a and then b.
func (a block) merge(b block) block {
	share := float64(b.Steps) / float64(a.Steps+b.Steps)
	dV, dG, weight := b.V-a.V, b.G-a.G, float64(a.Steps)*share
	return block{
		Steps: a.Steps + b.Steps, Rows: a.Rows + b.Rows,
		V: a.V + share*dV, G: a.G + share*dG,
		VV: a.VV + b.VV + weight*dV*dV, GG: a.GG + b.GG + weight*dG*dG, VG: a.VG + b.VG + weight*dV*dG,
		LogLevel: a.LogLevel,

		MaxPrecondition:   joinPrecondition(a.MaxPrecondition, b.MaxPrecondition),
		VarianceShortfall: a.VarianceShortfall + share*(b.VarianceShortfall-a.VarianceShortfall),
		SignalExcess:      a.SignalExcess + share*(b.SignalExcess-a.SignalExcess),
	}
}

// pool returns the steps of b, evenly weighted, with V and G multiplied by level.
func (b block) pool(level float64) pool {
	n := float64(b.Steps)
	p := pool{
		mean: Moments{
			Rows: int(b.Rows), ExampleVariance: b.V * level, Signal: b.G * level, MaxPrecondition: b.MaxPrecondition,
			VarianceShortfall: b.VarianceShortfall * level, SignalExcess: b.SignalExcess * level,
		},
		steps: int(b.Steps), effectiveSteps: n, stepsCarryingVariance: n,
		varianceSD: math.Sqrt(b.VV/n) * level, signalSD: math.Sqrt(b.GG/n) * level,
	}
	if b.VV > 0 && b.GG > 0 {
		p.correlation = max(-1, min(1, b.VG/math.Sqrt(b.VV)/math.Sqrt(b.GG)))
	}
	return p
}

// Add pools one step. It allocates nothing, and on error changes nothing, so a
// step that overflowed can just be skipped. A step with no variance has no
// scale, and is passed over.
//
// Moments over 1e70 times the recent variance, or a variance as far below it,
// are an [ErrOutOfRange].
func (m *Monitor) Add(step Moments) error {
	if err := step.validate(); err != nil {
		return err
	}
	if step.ExampleVariance == 0 {
		if m.count > 0 {
			m.passedOver.note(step)
		}
		return nil
	}
	logV, logLevel := math.Log(step.ExampleVariance), m.logLevel
	if m.count == 0 {
		logLevel = logV
	}
	level := math.Exp(logLevel)
	b := block{
		Steps: 1, Rows: int64(step.Rows), V: step.ExampleVariance / level, G: step.Signal / level,
		LogLevel:          logLevel,
		MaxPrecondition:   step.MaxPrecondition,
		VarianceShortfall: step.VarianceShortfall / level, SignalExcess: step.SignalExcess / level,
	}
	if !b.possible() {
		return check.Errorf(ErrOutOfRange, "pooling %+v with steps whose variance is about %.3g", step, level)
	}
	if steps, rows := m.totals(); steps == maxMonitorSteps || b.Rows > math.MaxInt-rows {
		return check.Errorf(ErrOutOfRange, "%d more rows after %d in %d steps", b.Rows, rows, steps)
	}
	m.logLevel = logLevel + levelShare*(logV-logLevel)
	m.passedOver.note(step)
	m.push(b)
	return nil
}

// push adds the newest block, and wherever five then have one length, merges
// the oldest two.
func (m *Monitor) push(b block) {
	m.blocks[m.count] = b
	m.count++
	for newest := m.count - 1; newest >= blocksPerLength; newest -= blocksPerLength {
		oldest := newest - blocksPerLength
		if m.blocks[oldest].Steps != m.blocks[newest].Steps {
			return
		}
		m.blocks[oldest] = m.blocks[oldest].merge(m.blocks[oldest+1])
		copy(m.blocks[oldest+1:], m.blocks[oldest+2:m.count])
		m.count--
		m.blocks[m.count] = block{}
	}
}

func (m *Monitor) totals() (steps, rows int64) {
	for i := range m.count {
		steps, rows = steps+m.blocks[i].Steps, rows+m.blocks[i].Rows
	}
	return steps, rows
}

// Reset forgets all steps.
func (m *Monitor) Reset() { *m = Monitor{} }

// Noise returns the moments of the window, in the units of today's gradients,
// and a 95% interval for their ratio. Steps is the length of the window, and
// Changed says that a longer one disagreed with it.
//
// The interval is Fieller's, with margins from the spread of V and G between steps.
// They are widened for the jitter of G within a long window, or for a jump of V
// within a short one. With fewer than 10 steps, or no spread, the bounds are 0 and
// +Inf and a warning says why. So they are, with [WarnIdenticalRows], if the last
// 20 steps were all passed over, or over 2 of them that had a signal. The tail is never
// checked, but [WarnRecurringSpikes] withholds High between spikes that keep coming.
//
// MaxPrecondition is the largest in the window. An empty monitor gives [ErrTooFewRows].
func (m *Monitor) Noise() (Noise, error) {
	if m.count == 0 {
		return Noise{}, check.Errorf(ErrTooFewRows, "the Monitor has had no step whose rows differ")
	}
	w, changed := m.window()
	level, jump := math.Exp(m.logLevel), m.levelJump(w)
	p := w.pool(level)
	p.jitter = max(0, 1-minWindow/p.effectiveSteps)/4 + jump*jump/2
	p.identicalRows = m.passedOver.matters()
	if p.mean.validate() != nil || !check.IsFinite(p.varianceSD+p.signalSD) {
		return Noise{}, check.Errorf(ErrOutOfRange, "the pooled moments, with a variance of about %.3g", level)
	}
	noise, err := p.noise()
	if err != nil {
		return Noise{}, err
	}
	noise.RecentSteps = min(noise.Steps, max(minWindow, noise.Steps/2))
	if m.tooCalm(w) { // then the next spike is no change either
		noise.NoiseScale.High = math.Inf(1)
		noise.Warnings = append(noise.Warnings, WarnRecurringSpikes)
	} else {
		noise.Changed = changed
	}
	return noise, nil
}

// possible reports whether b is within the ranges that Add keeps, in which no
// product overflows.
func (b block) possible() bool {
	const most, mostSum = maxOffLevel, 4 * maxMonitorSteps * maxOffLevel * maxOffLevel
	return b.Steps > 0 && b.Rows/2 >= b.Steps && within(b.V, 1/most, most) && within(b.G, -most, most) &&
		within(b.VV, 0, mostSum) && within(b.GG, 0, mostSum) && within(b.VG, -mostSum, mostSum) && within(b.LogLevel, -750, 710) &&
		check.IsFinite(b.MaxPrecondition) && within(b.VarianceShortfall, 0, most) && within(b.SignalExcess, 0, most)
}

func within(x, least, most float64) bool { return least <= x && x <= most }
