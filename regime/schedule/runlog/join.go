package runlog

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/internal/logrow"
)

// holdOutIf takes a plain loss as held out if its file or folder is called so, as in validation/events.
func (h *history) holdOutIf(name string) {
	ending := func(name string) bool {
		return (logrow.Given{}).Meaning(name[strings.LastIndexAny(name, "/_-")+1:]).HeldOut
	}
	s := h.series[training]
	if s == nil || s.Given || h.has(heldOut) || h.has(rates) || !ending(path.Dir(name)) && !ending(strings.TrimSuffix(name, path.Ext(name))) {
		return
	}
	s.HeldOut, h.series[training], h.series[heldOut] = true, nil, s
	h.lossNotes[training], h.lossNotes[heldOut] = nil, h.lossNotes[training]
}

// joinRuns joins the parts of a folder that have the same run's name.
func (o Options) joinRuns(folder string, parts []*history) (runs []*history, err error) {
	parts = slices.DeleteFunc(parts, (*history).empty)
	if len(parts) == 0 {
		return nil, errors.New("it holds no log: no table, JSON, printed lines or events with a rate or a loss")
	}
	for len(parts) > 0 {
		var own, rest []*history
		for _, h := range parts {
			if h.run == parts[0].run {
				own = append(own, h)
			} else {
				rest = append(rest, h)
			}
		}
		run, err := o.join(origin{folder, parts[0].run}, own)
		if err != nil {
			return nil, err
		}
		runs, parts = append(runs, run), rest
	}
	return runs, nil
}

// pairHalves joins a lone file of losses with a lone file of rates, as TensorBoard
// exports them, or does so for each run that they name.
func (o Options) pairHalves(histories []*history) ([]*history, error) {
	isHalf := func(h *history) bool { return !h.has(rates) || !h.hasLoss() }
	for at := 0; at < len(histories); at++ {
		run := histories[at].run
		ofRun := func(h *history) bool { return h.run == run && isHalf(h) }
		if !ofRun(histories[at]) {
			continue
		}
		halves := slices.DeleteFunc(slices.Clone(histories), func(h *history) bool { return !ofRun(h) })
		if len(halves) != 2 || halves[0].has(rates) == halves[1].has(rates) || halves[0].stepName == "" || halves[1].stepName == "" {
			continue
		}
		if halves[0].has(rates) {
			slices.Reverse(halves)
		}
		whole, err := o.join(halves[0].origin, halves)
		if err != nil {
			return nil, err
		}
		histories = slices.Insert(slices.DeleteFunc(histories, ofRun), at, whole)
	}
	return histories, nil
}

// span returns the first and the last step of a history.
func (h *history) span() (first, last int) {
	first = math.MaxInt
	for _, s := range h.series[:examples] {
		if s.len() > 0 {
			first, last = min(first, s.steps.at(0)), max(last, s.lastStep())
		}
	}
	return first, last
}

// join makes one history of the parts of a run, the later over the earlier.
func (o Options) join(from origin, parts []*history) (*history, error) {
	stepless := func(h *history) bool { return h.stepName == "" }
	if slices.ContainsFunc(parts, func(h *history) bool { return !stepless(h) && !h.lossless }) {
		parts = slices.DeleteFunc(parts, stepless)
	}
	if i := slices.IndexFunc(parts, stepless); i >= 0 && (len(parts) == 1 || parts[i].has(training)) {
		return parts[i], nil // to be told what it lacks
	}
	parts = slices.DeleteFunc(parts, func(h *history) bool { return stepless(h) && len(parts) > 1 })
	inOrder(parts)
	if err := o.checkTables(parts); err != nil {
		return nil, from.fault(err)
	}
	whole := &history{origin: from}
	for _, kind := range []int{examples, tokens, heldOut, training, rates} { // the losses look at the rates
		dropLesser(parts, kind)
	}
	var files []string
	for _, part := range parts {
		if part.empty() {
			continue
		}
		if err := whole.append(part); err != nil {
			return nil, from.fault(err)
		}
		files = append(files, strings.TrimPrefix(part.file, path.Clean(from.file)+"/"))
	}
	whole.notes = slices.Insert(whole.notes, 0, fmt.Sprintf("It is read from %s.", list(files)))
	return whole, nil
}

// dropLesser keeps, of one kind of series, those that fit best.
func dropLesser(parts []*history, kind int) {
	const unfit = 1000
	rank := func(h *history) int {
		switch s := h.series[kind]; {
		case s == nil:
			return unfit
		case kind == training || kind == heldOut:
			if s.len() < 2 && !h.has(rates) { // an evaluation after training
				return unfit
			}
			return s.Rank / 4 // which passes over small differences of wording
		case !h.lossless:
			return unfit - 1
		case s.isSetting():
			return unfit
		default: // a table of rates or of batches was put there to be read
			return s.Rank
		}
	}
	best := unfit - 1
	for _, h := range parts {
		best = min(best, rank(h))
	}
	for _, h := range parts {
		if rank(h) > best {
			h.series[kind] = nil
		} else if kind == rates {
			h.ratesApart = h.lossless
		}
	}
}

// append puts a later part over a history.
func (h *history) append(part *history) error {
	for kind, s := range part.series[:examples] {
		if err := checkOneRun(h.series[kind], s, part.file); err != nil {
			return err
		}
	}
	if part.resumesAt > 0 {
		h.keepBefore(part.resumesAt)
	}
	if later, earlier := part.series[rates], h.series[rates]; later.len() > 0 && earlier.len() > 0 && !part.ratesApart {
		// A second record of the same steps is no return, and may lack what the first has.
		again := covers(later, earlier) && near(float64(later.lastStep()), float64(earlier.lastStep()), 0.1)
		if first := later.steps.at(0); first <= earlier.lastStep() && !again {
			h.goBack(first)
		}
	}
	for kind, s := range part.series {
		into := h.series[kind]
		switch {
		case s == nil:
			continue
		case into.len() == 0 && h.pending[kind] == nil:
			h.series[kind] = s
		case s.len() > 0:
			if h.pending[kind] != nil {
				h.judgeReturn(kind, s.values[0])
			}
			into.keepBefore(s.steps.at(0))
			for i := range s.len() {
				into.put(s.steps.at(i), s.values[i])
			}
			into.added, into.returns = into.added+s.added, into.returns+s.returns
		}
		if s.err != nil {
			h.series[kind].err = part.fault(s.err)
		}
		h.lossNotes[kind] = part.lossNotes[kind]
	}
	for _, note := range part.notes {
		h.note("%s", note)
	}
	for _, name := range part.headings {
		if len(h.headings) <= mostListed && !slices.Contains(h.headings, name) {
			h.headings = append(h.headings, name)
		}
	}
	h.returned, h.returnedTo, h.end = h.returned || part.returned, cmp.Or(part.returnedTo, h.returnedTo), part.end
	h.stepName, h.reset = cmp.Or(h.stepName, part.stepName), cmp.Or(h.reset, part.reset)
	h.abandoned = h.abandoned.or(part.abandoned)
	h.countsCalls, h.ratesApart = h.countsCalls || part.countsCalls, h.ratesApart || part.ratesApart
	h.epochs, h.byEpoch = cmp.Or(part.epochs, h.epochs), h.byEpoch || part.byEpoch
	if part.trainer.deviceBatch > 0 || h.trainer.deviceBatch == 0 {
		h.trainer = part.trainer
	}
	return nil
}
