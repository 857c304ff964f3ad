package runlog

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

const maxRate = 1e100 // so that no line through the rates overflows

func checkRates(s *series) error {
	for i, rate := range s.values {
		if rate < 0 || rate > maxRate {
			return fmt.Errorf("%s is %g at step %d, must be from 0 to %g", s.name, rate, s.steps.at(i), maxRate)
		}
	}
	return nil
}

// A rate is out of line if it is over this many times its neighbours and all that are in line.
const outOfLine = 5

// dropCutRates leaves out the rates that are out of line, as is one whose exponent
// was never written. The first may be so high by design, and so may one of a few.
func (h *history) dropCutRates() {
	s := h.series[rates]
	if s.len() < enoughValues/2 {
		return
	}
	values, peak, highest := s.values, 0.0, 0.0
	for i, rate := range values {
		if highest = max(highest, rate); i == 0 || rate <= outOfLine*values[i-1] || i+1 < len(values) && rate <= outOfLine*values[i+1] {
			peak = max(peak, rate)
		}
	}
	if peak <= 0 || highest <= outOfLine*peak {
		return
	}
	at := s.corner(floats.MaxIdx(values))
	s.keepIf(func(rate float64) bool { return rate <= outOfLine*peak })
	h.note("Rates left out as far above all the others, like a number that was cut short: %d, such as %g at step %d.", len(values)-s.len(), at.value, at.step)
}

// A rate that is printed to under this many parts of its peak loses the shape of its fall.
const fewestLevels = 20

// checkResolution refuses rates that were rounded into stairs of one in their last decimal.
func checkResolution(s *series) error {
	unit := coarseUnit(s)
	if unit == 0 {
		return nil
	}
	return refuse("its rates are too coarse: %s is rounded to multiples of %.3g, and its peak is %g, so true stairs look the same as a smooth fall; "+
		"put a table of step and lr in a folder with this log, with only the schedule's corners and two rows at the step of each true jump, and give the folder; "+
		"or log the rate with more digits", s.name, unit, floats.Max(s.values))
}

// coarseUnit returns the height of such stairs, or 0.
func coarseUnit(s *series) float64 {
	peak := floats.Max(s.values)
	for unit := math.Pow(10, math.Ceil(math.Log10(peak/fewestLevels)-1e-9)); 0 < unit && unit/peak <= 1.001; unit *= 10 {
		if roundedTo(s, unit, peak) {
			return unit
		}
	}
	return 0
}

// roundedTo says whether all rates are multiples of a unit, and move by one in three stairs, or in one down to 0.
func roundedTo(s *series, unit, peak float64) bool {
	stairs, endsAtZero := 0, false
	for i := 1; i < s.len(); i++ {
		rate, before := s.values[i], s.values[i-1]
		if rate == before {
			continue
		}
		if levels := rate / unit; math.Abs(levels-math.Round(levels)) > 1e-5 {
			return false
		}
		if held := i+1 < s.len() && s.values[i+1] == rate && rate != peak; !held || !near(math.Abs(rate-before), unit, 1e-3) {
			continue
		}
		// Rows on both sides of a jump, and nowhere near, were put there to show it.
		if step := s.steps.at(i); step > s.steps.at(i-1)+1 || s.steps.at(i+1) == step+1 {
			stairs, endsAtZero = stairs+1, endsAtZero || rate == 0
		}
	}
	return stairs >= 3 || endsAtZero
}

// fillRates works out the rate of every update. In a log, unlike a schedule, the
// end of the warm-up may lie between two rows.
func (h *history) fillRates(o Options, updates int, isLog bool) error {
	s := h.series[rates]
	logged := s.steps.at(0)
	if isLog && loggedLate(s) {
		s.steps.shift(-1)
	}
	start, err := h.beginning(o, s, logged, updates, isLog)
	if err != nil {
		return err
	}
	var top []corner
	if isLog {
		top = summit(s)
	}
	if last := s.lastStep(); updates-last > max(1, updates/100) {
		h.note("It gives no rate after step %d, so that one is taken to hold.", last)
	}
	h.rates = s.lines(updates)
	for _, corners := range [][]corner{start, top} {
		for i := 1; i < len(corners); i++ {
			draw(h.rates, corners[i-1], corners[i])
		}
	}
	return nil
}

// beginning returns corners from step 0 to the first rate, which was logged at that step. Where a guess
// at the warm-up could matter, it asks.
func (h *history) beginning(o Options, s *series, logged, updates int, isLog bool) ([]corner, error) {
	first := s.corner(0)
	back := func(step int) corner { return corner{step, first.value} }
	if isLog {
		back = func(step int) corner { return corner{step, extendBack(s, 0, step)} }
	}
	switch {
	case first.step <= 1:
		return []corner{{0, first.value}, first}, nil
	case o.Warmup == NoWarmup:
		h.note("It gives no rate before step %d; with no warm-up, the line of its rates is taken from the start.", logged)
		return []corner{back(0), first}, nil
	case 0 < o.Warmup && o.Warmup < first.step:
		h.note("It gives no rate before step %d; the warm-up is taken to end at step %d.", logged, o.Warmup)
		return []corner{{}, back(o.Warmup), first}, nil
	case o.Warmup == 0 && back(0).value > first.value && isRound(back(0).value):
		h.note("It gives no rate before step %d; its rates lead back to %g at the start, so it is taken to have had no warm-up.", logged, back(0).value)
		return []corner{back(0), first}, nil
	case o.Warmup > 0, s.len() > 1 && s.values[1] > first.value, isLog && risesFrom(s, 0), first.step <= updates/50:
		h.note("It gives no rate before step %d; the warm-up is taken as a straight line from 0 to there.", logged)
		return []corner{{}, first}, nil
	}
	return nil, fmt.Errorf("it gives no rate before step %d, so its warm-up is unknown: if it resumes or branches from another run, "+
		"give a folder with both logs, such as the one above Lightning's version_N; only if it began at step 0, give the length with %s, which may be %s",
		logged, o.called(warmupOption), o.called(noWarmupOption))
}
