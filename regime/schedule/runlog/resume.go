package runlog

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/logrow"
	"github.com/gradregime/gradregime/internal/margin"
)

// dropAfterthoughts drops what was logged once training was over, and would
// otherwise read as a return: a last row at the first step, or an evaluation
// of some checkpoint, with the step or the value of an earlier one.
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
			sameStep := step <= before || step == before+1 && before > earlier+1
			bestAgain := f.dense[n] != f.dense[n-1] && f.dense[n] == slices.Min(f.dense[:n])
			if !sameStep && !bestAgain || math.IsNaN(f.dense[n-1]) {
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
		h.returned, h.returnedTo = true, r.step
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
// what came after. In a file with no losses, a second rate at one step is a jump.
func (h *history) add(kind, step int, value float64) {
	s := h.series[kind]
	n := s.len()
	if kind >= examples { // a batch holds, so only its changes are kept
		if s.keepBefore(step); value > 0 && (s.len() == 0 || s.values[s.len()-1] != value) {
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
		case !h.lossless:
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
			h.pending[kind] = &setback{reset{s.lastStep(), step}, s.values[s.steps.below(step)], margin.Median(s.values[s.len()-3:])}
		}
	}
	// The last step may be that of a line that was cut, and ran into the next.
	if s := h.series[rates]; s.len() > 3 && 10*step <= s.steps.at(s.len()-2) {
		cooled := s.values[s.len()-1] <= 0.15*floats.Max(s.values) // a cosine often ends at a tenth
		h.abandoned = h.abandoned.or(attempt{reset{s.lastStep(), step}, cooled})
	}
	h.keepBefore(step + 1)
}

// An attempt is a part of a log after which it returns to near the start.
type attempt struct {
	reset
	cooled bool
}

// or returns the more complete of two attempts.
func (a attempt) or(b attempt) attempt {
	if b.cooled && !a.cooled || b.cooled == a.cooled && b.from > a.from {
		return b
	}
	return a
}

// checkAttempts refuses to drop a run for a later one, unless it stopped short, as one that failed does.
func (h *history) checkAttempts() error {
	a := h.abandoned
	if _, last := h.span(); a.from == 0 || !a.cooled && 10*a.from < 9*last {
		return nil
	}
	return refuse("after step %d it starts again at step %d, and the earlier part is no mere false start, so it holds several runs; "+
		"give each a file or folder of its own, or remove the one that you do not want", a.from, a.to)
}

// judgeReturn tells a run that started again from a counter that did, by the first loss that follows.
func (h *history) judgeReturn(kind int, loss float64) {
	if b := h.pending[kind]; loss > 0 {
		if h.pending[kind] = nil; b.then > 1.05*b.lately && loss*loss < b.then*b.lately && h.reset == nil {
			h.reset = &b.reset
		}
	}
}
