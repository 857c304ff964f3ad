package runlog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/logrow"
)

// measured says whether a loss is one. Trainers write 0 for a step that they skipped.
func measured(loss float64) bool { return loss != 0 && check.IsFinite(loss) }

// commonLoss returns the kind of loss that all the logs have, since one curve
// cannot pass through both kinds. Held-out losses are the less noisy.
func (o Options) commonLoss(histories []*history) (kind int, err error) {
	for _, least := range []int{enoughValues, 2 * len(histories), 0} {
		for _, kind := range []int{heldOut, training} {
			if supply(histories, kind) >= least {
				return kind, nil
			}
		}
	}
	var found []string
	for _, h := range histories {
		s := h.series[training]
		if s.len() == 0 {
			s = cmp.Or(h.series[heldOut], s)
		}
		if s.len() == 0 {
			return 0, h.fault(cmp.Or(s.err, fmt.Errorf("no row has both a step and a value of %q", s.name)))
		}
		found = append(found, fmt.Sprintf("%s has %q", h.origin, s.name))
	}
	return 0, histories[0].fault(fmt.Errorf("the logs have no kind of loss in common: %s; if they are the same, give each name in %s",
		strings.Join(found, ", "), o.naming(logrow.Loss)))
}

// supply counts the losses of a kind, as far as it matters, or is −1 if a log has none.
func supply(histories []*history, kind int) (losses int) {
	for _, h := range histories {
		own := 0
		for i := 0; i < h.series[kind].len() && own < enoughValues; i++ {
			if measured(h.series[kind].values[i]) {
				own++
			}
		}
		if own == 0 {
			return -1
		}
		losses += own
	}
	return losses
}

// cleanLosses leaves out the losses that were not measured, unless the run ends in them.
func (h *history) cleanLosses(chosen int) error {
	if err := h.series[chosen].err; err != nil {
		return err
	}
	if s := h.series[chosen]; h.returned || s.returns > 0 {
		h.note("The log returns to step %d, as a resumed run does; later rows replace earlier ones.", cmp.Or(h.returnedTo, s.returnedTo))
	}
	h.notes = append(h.notes, h.lossNotes[chosen]...)
	for _, kind := range []int{training, heldOut} {
		s := h.series[kind]
		if s.len() == 0 || s.err != nil {
			h.series[kind] = nil
			continue
		}
		if err := checkEnd(s); err != nil {
			return err
		}
		zeros, others, err := s.dropUnmeasured()
		switch {
		case kind != chosen && (err != nil || s.len() == 0):
			h.series[kind] = nil
		case err != nil:
			return err
		case kind == chosen && zeros+others < s.len(): // more than that only fill the gaps of a table
			if others > 0 {
				h.note("Losses left out as not finite: %d.", others)
			}
			if zeros > 0 {
				h.note("Losses left out as 0, which no run reaches: %d.", zeros)
			}
		}
	}
	return nil
}

// checkEnd refuses losses that stop being numbers for longer than they ever paused.
func checkEnd(s *series) error {
	last := s.len() - 1
	for last >= 0 && !measured(s.values[last]) {
		last--
	}
	if last < 0 || s.len()-last <= 2 {
		return nil
	}
	pause, before := 0, -1
	for i, loss := range s.values[:last+1] {
		if measured(loss) {
			pause, before = max(pause, i-before), i
		}
	}
	if 2*(s.len()-1-last) <= 3*pause {
		return nil
	}
	lost := s.corner(last + 1)
	return refuse("%s is %g from step %d to the end, so the run diverged; leave it out, or cut its log at a checkpoint from well before that", s.name, lost.value, lost.step)
}

func (s *series) dropUnmeasured() (zeros, others int, err error) {
	for i, loss := range s.values {
		switch {
		case loss == 0:
			zeros++
		case !measured(loss):
			others++
		case loss < 0:
			return 0, 0, fmt.Errorf("%s is %g at step %d, must be positive; add a constant to every loss of every log", s.name, loss, s.steps.at(i))
		}
	}
	if zeros+others > 0 {
		s.keepIf(measured)
	}
	return zeros, others, nil
}
