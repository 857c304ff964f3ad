package runlog

import (
	"fmt"

	"github.com/gradregime/gradregime/internal/logrow"
)

// A series is a column's values at rising steps.
type series struct {
	name string
	logrow.Meaning
	steps  ramp[int]
	values []float64
	err    error // matters only if it is read

	added, returns int // how many values it was given, and how many of those took the place of others
	returnedTo     int
}

// A corner is one value of a series.
type corner struct {
	step  int
	value float64
}

func (s *series) len() int {
	if s == nil {
		return 0
	}
	return len(s.values)
}

func (s *series) corner(i int) corner { return corner{s.steps.at(i), s.values[i]} }
func (s *series) lastStep() int       { return s.steps.last() }

// isSetting says whether a series is only what a file of settings gives.
func (s *series) isSetting() bool { return s.len() == 0 || s.len() == 1 && s.lastStep() > 1 }

func (s *series) put(step int, value float64) {
	s.steps.add(step)
	s.values = append(s.values, value)
}

func (s *series) keep(n int) {
	s.steps.keep(n)
	s.values = s.values[:n]
}

func (s *series) keepBefore(step int) {
	if s.len() > 0 && s.lastStep() >= step {
		s.keep(s.steps.below(step))
	}
}

func (s *series) keepIf(sound func(float64) bool) {
	steps, values := s.steps, s.values
	s.steps, s.values = ramp[int]{}, values[:0]
	for i, value := range values {
		if sound(value) {
			s.put(steps.at(i), value)
		}
	}
}

func (s *series) checkOrder() error {
	if s.returns > 3 && s.returns > s.added/10 { // no run is resumed so often
		return fmt.Errorf("its steps go back or repeat %d times under %q; it must hold one run in the order of its steps, or name each row's run in a column \"run\"", s.returns, s.name)
	}
	return nil
}

// centre moves each value to the middle of the steps since the one before it,
// and says whether any moved. The first is taken to span as many as the second.
func (s *series) centre() (moved bool) {
	if s.len() < 2 {
		return false
	}
	var centred ramp[int]
	previous := max(0, 2*s.steps.at(0)-s.steps.at(1))
	for i := range s.len() {
		step := s.steps.at(i)
		centred.add((previous + step + 1) / 2)
		previous, moved = step, moved || step > previous+1
	}
	s.steps = centred
	return moved
}

// held returns a value for every update, where each holds until the next.
func (s *series) held(updates int) []float64 {
	all, from := make([]float64, updates), 0
	for i, value := range s.values {
		to := updates
		if i+1 < s.len() {
			to = min(to, s.steps.at(i+1))
		}
		fill(all[from:to], value)
		from = to
	}
	return all
}

// lines returns a value for every update from the first step on, on straight
// lines between the series' own, of which the last holds. It uses the series up:
// since no value's step is below its index, working backwards needs no more room.
func (s *series) lines(updates int) []float64 {
	next, all := s.corner(s.len()-1), s.values[:cap(s.values)]
	if len(all) < updates {
		all = make([]float64, updates)
	}
	all = all[:updates]
	fill(all[min(next.step, updates):], next.value)
	for i := s.len() - 2; i >= 0; i-- {
		here := s.corner(i)
		draw(all, here, next)
		next = here
	}
	s.keep(0)
	return all
}

// on returns the value at a step, on straight lines between the series' own, of which the outer ones hold.
func (s *series) on(step int) float64 {
	i := s.steps.below(step)
	if i == 0 || i == s.len() {
		return s.values[max(0, i-1)]
	}
	return lineAt(s.corner(i-1), s.corner(i), step)
}

func lineAt(from, to corner, step int) float64 {
	return from.value + (to.value-from.value)*float64(step-from.step)/float64(to.step-from.step)
}

// draw puts the values from one corner up to another on a straight line.
func draw(values []float64, from, to corner) {
	for k := from.step; k < min(to.step, len(values)); k++ {
		values[k] = lineAt(from, to, k)
	}
}

func fill(values []float64, x float64) {
	for i := range values {
		values[i] = x
	}
}
