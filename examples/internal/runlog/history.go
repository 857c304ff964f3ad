package runlog

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// A History is what a log says of one run, without the steps that a resumed
// run took again.
type History struct {
	Path       string
	StepName   string
	Rate, Loss Series
	Notes      []string // what was left out or moved, in sentences
}

// A Series is a column's finite values, at rising steps.
type Series struct {
	Name   string
	Steps  []int
	Values []float64
}

// Histories returns the rates and losses of logs that were loaded with the same
// names. It prefers a held-out loss, if every log has one and together they
// have 20 values of it.
func Histories(logs ...*Log) ([]History, error) {
	if len(logs) == 0 {
		return nil, nil
	}
	r, err := lossRole(logs)
	if err != nil {
		return nil, err
	}
	histories := make([]History, len(logs))
	for i, l := range logs {
		loss, err := l.choose(r)
		if err == nil {
			histories[i], err = l.history(loss)
		}
		if err != nil {
			return nil, l.fault(err)
		}
	}
	return histories, nil
}

// Schedule returns a history of the rates alone. Two rates at one step are a
// jump, and the first is moved to the step before.
func (l *Log) Schedule() (History, error) {
	h, err := l.history(nil)
	if err != nil {
		return History{}, l.fault(err)
	}
	return h, nil
}

// history replays the log. For a schedule, loss is nil.
func (l *Log) history(loss *column) (History, error) {
	r := replay{jumps: loss == nil}
	if loss == nil {
		loss = &column{}
	}
	step, err := l.choose(l.names.step())
	if err != nil {
		return History{}, err
	}
	rate, err := l.choose(l.names.rate())
	if err != nil {
		return History{}, err
	}
	r.History = History{Path: l.path, StepName: step.name, Rate: Series{Name: rate.name}, Loss: Series{Name: loss.name}}
	rates, losses := cursor{column: rate}, cursor{column: loss}
	nonFinite := loss.nans
	for i, row := range step.rows {
		if value, ok := rates.at(row); ok {
			r.add(&r.Rate, int(step.values[i]), value)
		}
		if value, ok := losses.at(row); math.IsInf(value, 0) {
			nonFinite++
		} else if ok {
			r.add(&r.Loss, int(step.values[i]), value)
		}
	}
	if err := r.check(); err != nil {
		return History{}, err
	}
	if unplaced := len(loss.rows) - losses.found; unplaced > 0 {
		r.note("Losses left out for want of a step: %d.", unplaced)
	}
	if r.returns > 0 {
		r.note("The log returns to step %d, as a resumed run does; later rows replace earlier ones.", r.returnedTo)
	}
	if nonFinite > 0 {
		r.note("Losses left out as not finite: %d.", nonFinite)
	}
	if loss.averaged() {
		r.Loss.centre()
		r.note("Each loss is a mean since the one before, so it is placed midway between them.")
	}
	return r.History, nil
}

// A cursor walks down a column.
type cursor struct {
	*column
	next, found int
}

// at returns the column's value in a row, if it has one. Rows must be asked for in order.
func (c *cursor) at(row int) (float64, bool) {
	for c.next < len(c.rows) && c.rows[c.next] < row {
		c.next++
	}
	if c.next == len(c.rows) || c.rows[c.next] > row {
		return 0, false
	}
	c.found++
	return c.values[c.next], true
}

// A replay builds a history from values in the order of the log.
type replay struct {
	History
	jumps      bool // whether a repeated step is a jump, and no return
	added      int
	returns    int // how often a value took the place of others
	returnedTo int // the step at which that last happened
}

func (r *replay) note(format string, values ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, values...))
}

// add appends a value to one of the two series. Each has its own order, since
// an evaluation may be logged late; but when one goes back, the run has, and
// both lose what came after.
func (r *replay) add(s *Series, step int, value float64) {
	r.added++
	switch last := len(s.Steps) - 1; {
	case last < 0 || step > s.Steps[last]:
	case step < s.Steps[last]:
		r.returns, r.returnedTo = r.returns+1, step
		r.Rate.keepBefore(step + 1)
		r.Loss.keepBefore(step + 1)
	case value == s.Values[last]:
	case !r.jumps:
		r.returns, r.returnedTo = r.returns+1, step
	case last > 0 && s.Steps[last-1] < step-1:
		s.Steps[last]--
	}
	s.keepBefore(step)
	s.Steps, s.Values = append(s.Steps, step), append(s.Values, value)
}

func (r *replay) check() error {
	// No run is resumed so often.
	if r.returns > 3 && r.returns > r.added/10 {
		return fmt.Errorf("its steps go back or repeat %d times; it must hold one run, in the order of its steps", r.returns)
	}
	if len(r.Rate.Steps) == 0 {
		return errors.New("no row has both a step and a learning rate")
	}
	for i, rate := range r.Rate.Values {
		if rate < 0 || math.IsInf(rate, 1) {
			return fmt.Errorf("%s is %g at step %d, must be finite and not negative", r.Rate.Name, rate, r.Rate.Steps[i])
		}
	}
	return nil
}

func (s *Series) keepBefore(step int) {
	n, _ := slices.BinarySearch(s.Steps, step)
	s.Steps, s.Values = s.Steps[:n], s.Values[:n]
}

// centre moves each value to the middle of the steps since the one before it.
// The first is taken to span as many as the second.
func (s *Series) centre() {
	if len(s.Steps) < 2 {
		return
	}
	previous := max(0, 2*s.Steps[0]-s.Steps[1])
	for i, step := range s.Steps {
		s.Steps[i], previous = (previous+step+1)/2, step
	}
}
