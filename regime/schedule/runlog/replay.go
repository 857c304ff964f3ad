package runlog

import (
	"slices"

	"github.com/gradregime/gradregime/internal/logrow"
)

// A feed walks down a column, to fill a series.
type feed struct {
	*column
	kind   int
	next   int
	placed int
}

// replay goes through a table's rows in their order, as the run did.
func (l loader) replay(t *table) (*history, error) {
	h := &history{origin: t.origin, headings: t.headings, notes: slices.Clone(t.notes), trainer: t.trainer}
	steps, err := l.clock(t, h)
	if err != nil {
		return nil, err
	}
	var feeds []*feed
	for kind, c := range l.chooseAll(t, steps) {
		if c != nil {
			// A series takes over its column's room, and never overtakes the reading of it.
			h.series[kind] = &series{name: c.name, Meaning: c.Meaning, values: c.dense[:0], err: c.err}
			feeds = append(feeds, &feed{column: c, kind: kind})
		}
	}
	if h.lossless = !h.hasLoss(); steps == nil || steps.rows.len == 0 {
		return h, nil
	}
	h.stepName = steps.name
	h.noteOtherRates(t, l.Options)
	var may bool
	if may, h.countsCalls = t.countsCalls(steps); may {
		h.note("%q may count calls of wandb.log; it is taken to count updates.", steps.name)
	}
	steps = h.alignEpochs(steps, feeds)
	for _, f := range feeds {
		if f.Role == logrow.Loss && f.averageRepeats(steps) {
			h.noteLoss(f.kind, "Each step has several losses, as from several workers, so their mean is taken.")
		}
	}
	dropAfterthoughts(steps, feeds)

	restarts := t.restarts
	for i := range steps.rows.len {
		row, step := steps.rows.at(i), int(steps.regular.at(i))
		for ; len(restarts) > 0 && restarts[0].row <= row; restarts = restarts[1:] {
			h.restart(restarts[0])
		}
		for _, f := range feeds {
			for f.next < f.rows.len && f.rows.at(f.next) < row {
				f.next++
			}
			if f.next < f.rows.len && f.rows.at(f.next) == row {
				h.add(f.kind, step, f.at(f.next))
				f.next, f.placed = f.next+1, f.placed+1
			}
		}
	}
	for _, r := range restarts {
		h.restart(r)
	}
	if !l.forSchedule {
		h.dropCutRates()
	}
	h.conclude(feeds)
	return h, nil
}

// chooseAll returns the column for each kind of series, or nil.
func (l loader) chooseAll(t *table, steps *column) (chosen [kinds]*column) {
	chosen[rates] = l.choose(t, ofRole(logrow.Rate))
	if !l.forSchedule { // a loss that the user names is the only one, whatever its kind
		chosen[training] = l.choose(t, func(c *column) bool { return c.Role == logrow.Loss && (c.Given || !c.HeldOut) })
		chosen[heldOut] = l.choose(t, func(c *column) bool { return c.Role == logrow.Loss && !c.Given && c.HeldOut })
	}
	if steps != nil {
		chosen[examples], chosen[tokens] = l.batchColumn(t, steps, false), l.batchColumn(t, steps, true)
	}
	return chosen
}

// noteOtherRates tells of a rate that fits less well by its name, and differs.
func (h *history) noteOtherRates(t *table, o Options) {
	best := t.best(ofRole(logrow.Rate))
	var others []string
	for _, c := range t.where(ofRole(logrow.Rate)) {
		if _, same := best[0].compare(c); !same && c.good > 1 {
			others = append(others, c.name)
		}
	}
	if others != nil {
		h.note("It also has another rate, in %s; %q is taken, and %s chooses.", list(others), best[0].name, o.naming(logrow.Rate))
	}
}

// conclude says what the replay left out, and moves means to where they belong.
func (h *history) conclude(feeds []*feed) {
	for _, f := range feeds {
		s := h.series[f.kind]
		if f.kind == rates && s.returns > 0 {
			h.returned, h.returnedTo = true, s.returnedTo
		}
		if f.kind == rates && h.byEpoch && s.len() > 0 {
			h.end = s.lastStep()
			s.centre()
		}
		if f.Role != logrow.Loss {
			continue
		}
		if unplaced := f.rows.len - f.placed; unplaced > 0 {
			h.noteLoss(f.kind, "Losses left out for want of a step: %d.", unplaced)
		}
		if (s.Mean || !s.HeldOut && (h.byEpoch || h.logsMeans(s))) && s.centre() {
			h.noteLoss(f.kind, "Each loss is a mean since the one before, so it is placed midway between them.")
		}
	}
}
