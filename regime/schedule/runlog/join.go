package runlog

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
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
func (l loader) joinRuns(folder string, parts []*history) (runs []*history, err error) {
	parts = slices.DeleteFunc(parts, func(h *history) bool { return h.series == [kinds]*series{} })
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
		run, err := l.join(origin{folder, parts[0].run}, own)
		if err != nil {
			return nil, err
		}
		runs, parts = append(runs, run), rest
	}
	return runs, nil
}

// pairHalves joins a lone file of losses with a lone file of rates, as TensorBoard exports them.
func (o Options) pairHalves(histories []*history) ([]*history, error) {
	var losses, rest []*history
	at := -1
	for _, h := range histories {
		switch hasLoss := h.has(training) || h.has(heldOut); {
		case h.has(rates) && hasLoss:
			rest = append(rest, h)
		case at < 0:
			at = len(rest)
			fallthrough
		default:
			losses = append(losses, h)
		}
	}
	if len(losses) != 2 || losses[0].has(rates) == losses[1].has(rates) || losses[0].stepName == "" || losses[1].stepName == "" {
		return histories, nil
	}
	if losses[0].has(rates) {
		slices.Reverse(losses)
	}
	whole, err := o.join(losses[0].origin, losses)
	return slices.Insert(rest, at, whole), err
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

var digits = regexp.MustCompile(`\d+`)

// inOrder sorts the parts of a run from the earlier to the later: by their
// numbers if their names differ in nothing else, and otherwise by their steps.
func inOrder(parts []*history) {
	padded := func(h *history) string {
		return digits.ReplaceAllStringFunc(h.file, func(n string) string { return fmt.Sprintf("%020s", n) })
	}
	pattern := func(h *history) string { return digits.ReplaceAllString(h.file, "0") }
	numbered := !slices.ContainsFunc(parts, func(h *history) bool { return pattern(h) != pattern(parts[0]) })
	slices.SortStableFunc(parts, func(a, b *history) int {
		if numbered {
			return strings.Compare(padded(a), padded(b))
		}
		firstA, lastA := a.span()
		firstB, lastB := b.span()
		return cmp.Or(cmp.Compare(firstA, firstB), cmp.Compare(lastA, lastB))
	})
}

// join makes one history of the parts of a run, the later over the earlier.
func (o Options) join(from origin, parts []*history) (*history, error) {
	stepless := func(h *history) bool { return h.stepName == "" }
	if slices.ContainsFunc(parts, func(h *history) bool { return !stepless(h) && (h.has(training) || h.has(heldOut)) }) {
		parts = slices.DeleteFunc(parts, stepless)
	}
	if i := slices.IndexFunc(parts, stepless); i >= 0 && (len(parts) == 1 || parts[i].has(training)) {
		return parts[i], nil // to be told what it lacks
	}
	parts = slices.DeleteFunc(parts, func(h *history) bool { return stepless(h) && len(parts) > 1 })
	inOrder(parts)
	whole := &history{origin: from}
	for kind := range kinds {
		dropLesser(parts, kind)
	}
	var files []string
	for _, part := range parts {
		if !slices.ContainsFunc(part.series[:], func(s *series) bool { return s != nil }) {
			continue
		}
		if err := o.append(whole, part); err != nil {
			return nil, from.fault(err)
		}
		files = append(files, strings.TrimPrefix(part.file, path.Clean(from.file)+"/"))
	}
	whole.notes = slices.Insert(whole.notes, 0, fmt.Sprintf("It is read from %s.", list(files)))
	return whole, nil
}

// dropLesser keeps, of one kind of series, those that fit best. A table of
// rates or of batches alone was put there to be read.
func dropLesser(parts []*history, kind int) {
	alone := func(h *history) bool { return !h.has(training) && !h.has(heldOut) }
	rank := func(h *history) int {
		s := h.series[kind]
		switch {
		case kind >= examples || kind == rates:
			if alone(h) {
				return s.Rank - 100
			}
			return 0
		case s.len() < 2:
			return 100 // a summary, or an evaluation after training
		}
		return s.Rank / 4 // whether its name has other words
	}
	best := math.MaxInt
	ranks := make([]int, len(parts))
	for i, h := range parts {
		if h.has(kind) {
			ranks[i] = rank(h)
			best = min(best, ranks[i])
		}
	}
	for i, h := range parts {
		if h.has(kind) && ranks[i] > best {
			h.series[kind] = nil
		} else if h.has(kind) && kind == rates {
			h.ratesApart = alone(h)
		}
	}
}

// append puts a later part over a history.
func (o Options) append(whole, part *history) error {
	for kind, s := range part.series[:examples] {
		if err := checkOneRun(whole.series[kind], s, part.file); err != nil {
			return err
		}
	}
	if part.resumesAt > 0 {
		whole.keepBefore(part.resumesAt)
	}
	if rate := part.series[rates]; rate.len() > 0 && !part.ratesApart && whole.series[rates].len() > 0 && rate.steps.at(0) <= whole.series[rates].lastStep() {
		whole.goBack(rate.steps.at(0))
	}
	for kind, s := range part.series {
		into := whole.series[kind]
		switch {
		case s == nil:
			continue
		case into.len() == 0 && whole.pending[kind] == nil:
			whole.series[kind] = s
		case s.len() > 0:
			if whole.pending[kind] != nil {
				whole.judgeReturn(kind, s.values[0])
			}
			into.keepBefore(s.steps.at(0))
			for i := range s.len() {
				into.put(s.steps.at(i), s.values[i])
			}
			into.added, into.returns = into.added+s.added, into.returns+s.returns
		}
		if s.err != nil {
			whole.series[kind].err = part.fault(s.err)
		}
		whole.lossNotes[kind] = part.lossNotes[kind]
	}
	for _, note := range part.notes {
		whole.note("%s", note)
	}
	whole.headings = append(whole.headings, slices.DeleteFunc(slices.Clone(part.headings), func(name string) bool { return slices.Contains(whole.headings, name) })...)
	whole.stepName, whole.reset = cmp.Or(whole.stepName, part.stepName), cmp.Or(whole.reset, part.reset)
	whole.countsCalls, whole.ratesApart = whole.countsCalls || part.countsCalls, whole.ratesApart || part.ratesApart
	whole.epochs, whole.byEpoch = cmp.Or(part.epochs, whole.epochs), whole.byEpoch || part.byEpoch
	if part.trainer.deviceBatch > 0 || whole.trainer.deviceBatch == 0 {
		whole.trainer = part.trainer
	}
	return nil
}

// checkOneRun refuses a later series that covers an earlier one from its start
// and differs from it, unless the earlier stopped short, as an attempt that failed does.
func checkOneRun(earlier, later *series, file string) error {
	if earlier.len() < 2 || later.len() < 2 || later.steps.at(0) > earlier.steps.at(1) || later.steps.at(0) > earlier.lastStep()/10 {
		return nil
	}
	share, tolerance := 0.9, 0.002 // printed losses are rounded
	if later.Role == logrow.Rate {
		share, tolerance = 0.2, 0.02
	}
	if float64(earlier.lastStep()) < share*float64(later.lastStep()) {
		return nil
	}
	scale, shared, differing := slices.Max(earlier.values), 0, 0
	for i := range earlier.len() {
		c := earlier.corner(i)
		if j := later.steps.below(c.step); j < later.len() && later.steps.at(j) == c.step {
			if later.Role != logrow.Rate {
				scale = c.value
			}
			if shared++; math.Abs(later.values[j]-c.value) > tolerance*scale {
				differing++
			}
		}
	}
	if later.Role == logrow.Rate && differing > 0 || 2*differing > shared {
		return fmt.Errorf("%q in %s differs from %q of another log over the same steps, and a folder is read as one run; name each run's file or folder, or the column to read",
			later.name, file, earlier.name)
	}
	return nil
}
