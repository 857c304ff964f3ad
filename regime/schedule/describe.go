package schedule

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/regime/schedule/internal/course"
	"github.com/gradregime/gradregime/regime/schedule/internal/modes"
)

// String says how well the law fits and what it can judge. For a run like the best
// of the logs, it also gives what a cooldown gains, and what twice the length does.
func (l Law) String() string {
	if err := l.validate(); err != nil {
		return err.Error()
	}
	m, n := l.model(modes.Fine), encode.Number
	lowest, highest := m.peakLimits()
	least, most := m.batchLimits()
	judged := fmt.Sprintf("It can judge runs of up to %s %s, at peaks from %.3g to %.3g", n(m.mostExamples()), m.unit(), lowest, highest)
	if m.severalBatches() {
		judged += fmt.Sprintf(" and batches from %s to %s", n(least), n(most))
	} else if m.batched {
		judged += " and a batch of " + n(m.batch)
	}
	lines := []string{fmt.Sprintf("The law fits its logs to %.2g%%.", 100*l.Misfit), judged + "."}

	run := cmp.Or(l.Best, Recipe{Steps: l.Updates, Peak: l.Peak})
	end := func(times int, shape Shape) *ending {
		r := Recipe{Steps: times * run.Steps, Peak: run.Peak, Batch: run.Batch, Shape: shape.WithWarmup(run.Shape.Warmup / float64(times))}
		return m.finish(state{}, r.pieces(closely))
	}
	if kept, cooled := end(1, Shape{}), end(1, Cooldown(0.2)); cooled.clock >= l.Start && *kept != *cooled {
		gains := fmt.Sprintf("Over %d updates at a peak of %.3g, a 20%% cooldown gains %v.", run.Steps, run.Peak, m.outcome(kept, cooled).Behind)
		if !m.young() {
			gains += fmt.Sprintf(" Twice the length gains a further %v.", m.outcome(cooled, end(2, Cooldown(0.2))).Behind)
		}
		lines = append(lines, gains)
	}
	if m.young() {
		lines = append(lines, "It cannot go far, since "+tooYoung+"; add a longer run.")
	}
	if l.Loose {
		lines = append(lines, "The logs barely tell the trend from the noise, so the intervals are wide; "+course.RunCooldown+".")
	}
	return strings.Join(lines, "\n")
}
