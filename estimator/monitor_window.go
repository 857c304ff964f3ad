package estimator

import (
	"math"
	"slices"
)

const (
	changeScore = 3.5  // standard errors between two windows that count as a change
	spikeGrowth = 1000 // of the sum of V's squared deviations, from one window to the next

	// Within a window, the level of V may move by this factor, and by this share a step.
	levelFactor, levelTrend = 3, 0.01

	// A window is too calm if V is this many times as large in most of the run.
	calmFactor = 2
)

// window chooses among the runs of newest blocks. From short to long it accepts
// them until one differs from a shorter one, or adds a spike. Of those it takes
// the longest that is within a fifth of the run, clear of the change and of any
// jump in V, and no longer than it takes to know G/V to a tenth.
func (m *Monitor) window() (chosen block, changed bool) {
	steps, _ := m.totals()
	var accepted []block
	w := m.blocks[m.count-1]
	for i := m.count - 1; i >= 0 && !changed; i-- {
		if i < m.count-1 {
			w = m.blocks[i].merge(w)
		}
		if w.Steps < min(minWindow, steps) {
			continue
		}
		if len(accepted) > 0 && 4*w.Steps > 3*steps {
			break
		}
		changed = slices.ContainsFunc(accepted, w.differsFrom) || len(accepted) > 0 && w.addsSpikeTo(accepted[len(accepted)-1])
		if !changed {
			accepted = append(accepted, w)
		}
	}
	longest, limit := accepted[len(accepted)-1], float64(steps)/5
	if changed {
		limit = min(limit, float64(longest.Steps)/2)
	}
	if θ, s := longest.slope(); θ > 0 {
		limit = min(limit, 100*s/(θ*θ))
	}
	chosen = accepted[0]
	for _, w := range accepted {
		if float64(w.Steps) > limit || m.levelJump(w) > 0 {
			break
		}
		chosen = w
	}
	return chosen, changed
}

// slope returns θ = G/V, which unlike its inverse is well behaved where G is
// near 0, and the variance s of one step's reading of it.
func (b block) slope() (θ, s float64) {
	θ = b.G / b.V
	return θ, max(0, b.GG/b.V/b.V-2*θ*(b.VG/b.V/b.V)+θ*θ*(b.VV/b.V/b.V)) / float64(b.Steps-1)
}

// differsFrom reports whether a window has another θ than a shorter one within it.
func (b block) differsFrom(shorter block) bool {
	θa, sa := shorter.slope()
	θb, sb := b.slope()
	return (θa-θb)*(θa-θb) > changeScore*changeScore*max(sa, sb)*(1/float64(shorter.Steps)-1/float64(b.Steps))
}

// addsSpikeTo reports whether a step far out of line dominates a window, and is not
// in the next shorter one. Where the signal is weak, a spike leaves θ as it was.
func (b block) addsSpikeTo(shorter block) bool {
	return b.VV > spikeGrowth*shorter.VV && b.pool(1).fewStepsDominate()
}

// levelJump returns how much further the level of ln V moved over a window than
// it may. The steps on one side of such a jump weigh far more than in ΣV/ΣG.
func (m *Monitor) levelJump(w block) float64 {
	return max(0, math.Abs(m.logLevel-w.LogLevel)-math.Log(levelFactor)-levelTrend*float64(w.Steps))
}

// tooCalm reports whether a window lacks spikes that recur through the run. They
// lift a block's V above the level, which is a geometric mean; a lone spike or a
// jump lifts too few blocks to hold half of the steps.
func (m *Monitor) tooCalm(w block) bool {
	var spiky int64
	for _, b := range m.blocks[:m.count] {
		if b.V > calmFactor*max(w.V, 1) {
			spiky += b.Steps
		}
	}
	steps, _ := m.totals()
	return 2*spiky > steps
}
