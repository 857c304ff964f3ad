package runlog

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/logrow"
)

// The kinds of series.
const (
	rates = iota
	training
	heldOut
	examples // the batch, in examples
	tokens   // the batch, in tokens
	kinds
)

// A history is what the logs say of one run, without the steps that a resumed run took again.
type history struct {
	origin
	headings  []string
	stepName  string // "" if it has no steps
	series    [kinds]*series
	lossNotes [kinds][]string // told only for the loss that is read
	notes     []string
	trainer   trainer
	epochs    epochs

	countsEpochs bool
	byEpoch      bool            // it has one row an epoch
	countsCalls  bool            // its steps may count something else
	ratesApart   bool            // its rates come from a file with no losses
	reset        *reset          // where its steps start again and its loss does not
	pending      [kinds]*setback // returns that await their first loss
	resumesAt    int             // if not 0, earlier files are void from this step on

	rates []float64 // of every update, once they are worked out
	batch *series   // in the unit that all the logs share
}

type reset struct{ from, to int }

func (h *history) has(kind int) bool { return h.series[kind] != nil }

func (h *history) note(format string, values ...any) {
	if note := fmt.Sprintf(format, values...); !slices.Contains(h.notes, note) {
		h.notes = append(h.notes, note)
	}
}

func (h *history) noteLoss(kind int, format string, values ...any) {
	h.lossNotes[kind] = append(h.lossNotes[kind], fmt.Sprintf(format, values...))
}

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
	if steps == nil || steps.rows.len == 0 {
		return h, nil
	}
	h.stepName = steps.name
	h.noteOtherRates(t, l.Options)
	var may bool
	if may, h.countsCalls = t.countsCalls(steps); may {
		h.note("%q may count calls of wandb.log; it is taken to count updates.", steps.name)
	}
	dropAfterthoughts(steps, feeds)

	jumps, restarts := l.forSchedule || !h.has(training) && !h.has(heldOut), t.restarts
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
				h.add(f.kind, step, f.at(f.next), jumps)
				f.next, f.placed = f.next+1, f.placed+1
			}
		}
	}
	for _, r := range restarts {
		h.restart(r)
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

// dropAfterthoughts drops what was logged once training was over, and would
// otherwise read as a return: a last row at the first step, or an evaluation
// of some checkpoint, at the step of an earlier one.
func dropAfterthoughts(steps *column, feeds []*feed) {
	if n := steps.rows.len; n > 3 && steps.at(n-1) <= steps.at(0) && steps.at(n-2) > steps.at(0) {
		steps.rows.keep(n - 1)
	}
	lastRate := -1
	if len(feeds) > 0 && feeds[0].kind == rates && feeds[0].rows.len > 0 {
		lastRate = feeds[0].rows.last()
	}
	stepOf := func(row int) float64 {
		if i := steps.rows.below(row); i < steps.rows.len && steps.rows.at(i) == row {
			return steps.at(i)
		}
		return math.NaN()
	}
	const most = 3 // such as of the last weights, the best, and their average
	for _, f := range feeds {
		for try := 0; try < most && f.Role == logrow.Loss && f.HeldOut && f.rows.len > 2 && f.rows.last() > lastRate; try++ {
			n := f.rows.len - 1
			step, before, earlier := stepOf(f.rows.at(n)), stepOf(f.rows.at(n-1)), stepOf(f.rows.at(n-2))
			// Lightning logs an evaluation in training one step early, and one after it at the true step.
			if again := step <= before || step == before+1 && before > earlier+1; !again || math.IsNaN(f.dense[n-1]) {
				break
			}
			f.rows.keep(n)
		}
	}
}

func (h *history) restart(r restart) {
	if r.row == 0 {
		h.resumesAt = r.step
	} else {
		h.noteReturn(r.step)
	}
	h.keepBefore(r.step)
}

func (h *history) keepBefore(step int) {
	for _, s := range h.series {
		s.keepBefore(step)
	}
}

// add appends a value to a series. Each has its own order, since an evaluation
// may be logged late; but when training goes back, the run has, and all lose
// what came after. With jumps, a second rate at one step moves the first back.
func (h *history) add(kind, step int, value float64, jumps bool) {
	s := h.series[kind]
	n := s.len()
	if kind >= examples { // a batch holds, so only its changes are kept
		if s.keepBefore(step); s.len() == 0 || s.values[s.len()-1] != value {
			s.put(step, value)
		}
		return
	}
	if s.added++; n > 0 && step <= s.lastStep() {
		switch last := s.corner(n - 1); {
		case math.IsNaN(value): // it fills a gap
			return
		case step < last.step:
			if s.returns, s.returnedTo = s.returns+1, step; !s.HeldOut {
				h.goBack(step)
			}
		case value == last.value || math.IsNaN(last.value):
		case !jumps:
			s.returns, s.returnedTo = s.returns+1, step
		case n > 1 && s.steps.at(n-2) < step-1:
			s.keep(n - 1)
			s.put(step-1, last.value)
		}
		s.keepBefore(step)
	}
	if kind != rates && h.pending[kind] != nil {
		h.judgeReturn(kind, value)
	}
	s.put(step, value)
}

// A setback is a return to near the start of a run, and the losses that it had then and lately.
type setback struct {
	reset
	then, lately float64
}

// goBack drops what came after a step.
func (h *history) goBack(step int) {
	for _, kind := range []int{training, heldOut} {
		if s := h.series[kind]; s.len() > 3 && 10*step <= s.lastStep() && !(h.has(training) && kind == heldOut) {
			h.pending[kind] = &setback{reset{s.lastStep(), step}, s.values[s.steps.below(step)], median(s.values[s.len()-3:])}
		}
	}
	h.keepBefore(step + 1)
}

// judgeReturn tells a run that started again from a counter that did, by the first loss that follows.
func (h *history) judgeReturn(kind int, loss float64) {
	if b := h.pending[kind]; loss > 0 {
		if h.pending[kind] = nil; b.then > 1.05*b.lately && loss*loss < b.then*b.lately && h.reset == nil {
			h.reset = &b.reset
		}
	}
}

// conclude says what the replay left out, and moves means to where they belong.
func (h *history) conclude(feeds []*feed) {
	for _, f := range feeds {
		s := h.series[f.kind]
		if f.kind == rates && s.returns > 0 {
			h.noteReturn(s.returnedTo)
		}
		if f.kind == rates && h.byEpoch {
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

func (h *history) noteReturn(step int) {
	h.note("The log returns to step %d, as a resumed run does; later rows replace earlier ones.", step)
}
