package runlog

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/internal/logrow"
)

// epochs is what a log shows of its passes over the data.
type epochs struct {
	steps      float64 // in one; 0 if unknown
	fractional bool    // they are logged to a fraction, so that the steps in one are exact
	rounding   float64 // the share by which those may still be off
}

// clock returns a column of the updates since the start of the run, or nil.
func (l loader) clock(t *table, h *history) (*column, error) {
	epoch := cmp.Or(t.best(func(c *column) bool { return c.Role == logrow.Epoch && c.err == nil })...)
	h.countsEpochs = epoch != nil
	h.epochs.fractional = epoch != nil && slices.ContainsFunc(epoch.regular.stretches, func(s stretch[float64]) bool {
		return s.first != math.Trunc(s.first) || s.to-s.from > 1 && s.stride != math.Trunc(s.stride)
	})
	found := t.best(func(c *column) bool {
		return c.Role == logrow.Step && (c.Given || !c.constant() || c.good == t.rows && (epoch == nil || epoch.constant()))
	})
	if len(found) == 0 {
		if epoch == nil || l.EpochSteps == 0 {
			return nil, nil
		}
		return l.fromEpochs(epoch, h), nil
	}
	steps := found[0]
	for _, other := range found {
		if other.err != nil {
			return nil, other.err
		}
		if _, same := steps.compare(other); !same {
			return nil, l.rivals(found)
		}
		steps = steps.union(other) // one kind of line may say "step", and another "iter"
	}
	if epoch != nil && !h.epochs.fractional {
		steps = l.acrossEpochs(steps, epoch, h)
	}
	if epoch != nil {
		h.epochs.measure(steps, epoch)
	}
	return steps, nil
}

// constant says whether a column is a setting, and no count.
func (c *column) constant() bool {
	s := c.regular.stretches
	return c.err == nil && len(s) == 1 && s[0].stride == 0
}

// union returns a column with the rows of both.
func (c *column) union(other *column) *column {
	if c == other {
		return c
	}
	both := &column{name: c.name, Meaning: c.Meaning}
	j := 0
	for i := 0; i <= c.rows.len; i++ {
		for ; j < other.rows.len && (i == c.rows.len || other.rows.at(j) <= c.rows.at(i)); j++ {
			if i == c.rows.len || other.rows.at(j) < c.rows.at(i) {
				both.put(other.rows.at(j), other.at(j))
			}
		}
		if i < c.rows.len {
			both.put(c.rows.at(i), c.at(i))
		}
	}
	return both
}

// fromEpochs counts steps in a log that has none. A whole epoch is logged at its end.
func (l loader) fromEpochs(epoch *column, h *history) *column {
	h.epochs.steps, h.byEpoch = float64(l.EpochSteps), !h.epochs.fractional
	unfinished := 0.0
	if h.byEpoch && epoch.at(0) == 0 {
		unfinished = 1
	}
	steps := &column{name: epoch.name, Meaning: logrow.Meaning{Role: logrow.Step}}
	for i := range epoch.rows.len {
		steps.put(epoch.rows.at(i), min(1<<53, math.Round((epoch.at(i)+unfinished)*h.epochs.steps)))
	}
	if h.byEpoch {
		h.note("Each row is taken to end an epoch of %d steps, and its rate to be that of the epoch's middle.", l.EpochSteps)
	} else {
		h.note("Its steps are taken from its epochs, at %d each.", l.EpochSteps)
	}
	return steps
}

// acrossEpochs carries on a count of steps that starts again with each epoch.
func (l loader) acrossEpochs(steps, epoch *column, h *history) *column {
	var (
		starts                 []int // the indexes at which the count starts again
		before, epochBefore    float64
		longest, withinAnEpoch = 0.0, true
	)
	for i, j := range steps.beside(epoch) {
		step, now := steps.at(i), epoch.at(j)
		if now > epochBefore && before > 0 {
			withinAnEpoch, starts = withinAnEpoch && step < before, append(starts, i)
		}
		before, epochBefore, longest = step, now, max(longest, step)
	}
	if !withinAnEpoch || starts == nil {
		return steps
	}
	length, first := longest, -1.0
	if l.EpochSteps > 0 {
		length = float64(l.EpochSteps)
	} else if steps.at(starts[0]) == 0 { // it counts from 0, so the highest is one short
		length++
	}
	h.note("Its steps start again with each epoch, so an epoch is taken as %.0f steps; %s corrects that.", length, l.called(epochOption))
	carried := &column{name: steps.name, Meaning: steps.Meaning}
	for i, j := range steps.beside(epoch) {
		if first < 0 {
			first = min(1, epoch.at(j))
		}
		carried.put(steps.rows.at(i), min(1<<53, max(0, epoch.at(j)-first)*length+steps.at(i)))
	}
	return carried
}

func (e *epochs) measure(steps, epoch *column) {
	first, before := math.NaN(), math.NaN()
	for i, j := range steps.beside(epoch) {
		switch now := epoch.at(j); {
		case e.fractional && now > 0:
			if e.steps, e.rounding = steps.at(i)/now, 0; near(100*now, math.Round(100*now), 1e-6) {
				e.rounding = 0.005 / now
			}
		case math.IsNaN(first):
			first, before = min(1, now), now
		case now > before:
			e.steps, before = steps.at(i)/(now-first), now
		}
	}
}

// countsCalls says whether a column is the step of Weights & Biases, which rises by one
// at each call of log unless it is told otherwise, and whether it does rise so: mostly
// by a few a row. Ten is far more often an interval than a number of calls.
func (t *table) countsCalls(steps *column) (may, does bool) {
	chart := steps.name == "Step" && slices.ContainsFunc(t.headings, func(name string) bool { return strings.HasSuffix(name, "__MIN") })
	if steps.Given || steps.name != "_step" && !chart {
		return false, false
	}
	const mostCalls = 19
	few, many, before := 0, 0, steps.at(0)
	for i := range steps.regular.len {
		step := steps.at(i)
		if rise := step - before; rise > mostCalls || rise == 10 {
			many++
		} else if rise > 0 {
			few++
		}
		before = step
	}
	return true, few > many
}

// checkSteps refuses steps that may not be the run's.
func (h *history) checkSteps(o Options) error {
	switch {
	case h.countsCalls:
		return refuse("%q rises by only a few a row, so it may count calls of wandb.log and not updates; export the trainer's own step too, "+
			"or, if it does count updates, name it with %s", h.stepName, o.naming(logrow.Step))
	case h.reset != nil:
		return refuse("after step %d its steps start again at %d while the loss carries on, so the counter was reset and not the run; "+
			"add the step of the checkpoint to those of the later rows", h.reset.from, h.reset.to)
	}
	return nil
}
