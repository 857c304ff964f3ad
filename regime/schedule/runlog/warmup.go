package runlog

import (
	"math"
	"slices"
	"sort"
	"strconv"

	"gonum.org/v1/gonum/floats"
)

const nearPeak = 0.9

// warmupOf returns the updates of the first rise to near the peak. A later rate
// may be higher, by rounding or after a restart.
func warmupOf(rates []float64) int {
	reach := func(rate float64) int { return slices.IndexFunc(rates, func(r float64) bool { return r >= rate }) }
	highest := func(from, span int) float64 { return floats.Max(rates[from:min(len(rates), from+span+1)]) }
	k := reach(nearPeak * floats.Max(rates))
	k = reach(0.99 * highest(k, k/2))
	return reach(highest(k, k/50))
}

func rounded(x float64, digits int) float64 {
	r, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	return r
}

// isRound says whether a rate is one that a person would choose.
func isRound(rate float64) bool { return rate == rounded(rate, 2) }

// extendBack returns the rate at an earlier step, on the line or parabola of the
// falling rates from the i-th on. Unless four of them lie on one, it is the i-th.
func extendBack(s *series, i, step int) float64 {
	if i+3 >= s.len() || s.values[i+1] >= s.values[i] {
		return s.values[i]
	}
	a, b, c, d := s.corner(i), s.corner(i+1), s.corner(i+2), s.corner(i+3)
	slope := func(p, q corner) float64 { return (q.value - p.value) / float64(q.step-p.step) }
	bend := (slope(b, c) - slope(a, b)) / float64(c.step-a.step)
	at := func(k int) float64 { return a.value + float64(k-a.step)*(slope(a, b)+bend*float64(k-b.step)) }
	if a.step-step > b.step-a.step+1 || math.Abs(at(d.step)-d.value) > 0.02*(a.value-d.value) {
		return a.value
	}
	rate := max(a.value, at(step))
	if near(rate, rounded(rate, 3), 2e-6) { // events hold seven digits
		return rounded(rate, 3)
	}
	return rate
}

// risesFrom says whether the first rate lies on a warm-up that starts at that
// step: the line through them meets that of the later rates at a whole step.
func risesFrom(s *series, origin int) bool {
	if s.len() < 2 || s.steps.at(0) <= origin {
		return false
	}
	first := s.corner(0)
	rise := func(step int) float64 { return first.value * float64(step-origin) / float64(first.step-origin) }
	meet := meeting(s, 0, rise)
	return meet > first.step && near(rise(meet), extendBack(s, 1, meet), 1e-6)
}

// meeting returns the step, from that of the i-th rate to the next, at which a rise reaches the line of the later rates.
func meeting(s *series, i int, rise func(step int) float64) int {
	from := s.steps.at(i)
	below := func(step int) float64 { return extendBack(s, i+1, step) - rise(step) }
	step := from + sort.Search(s.steps.at(i+1)-from, func(k int) bool { return below(from+k) <= 0 })
	if step > from && below(step-1) < -below(step) {
		return step - 1
	}
	return step
}

// loggedLate says whether each rate stands one step late, as Hugging Face logs it.
func loggedLate(s *series) bool {
	if s.steps.at(0) == 1 {
		return s.len() > 1 && s.values[0] == 0
	}
	return s.steps.at(0) > 1 && (risesFrom(s, 1) && !risesFrom(s, 0) || !isRound(extendBack(s, 0, 0)) && isRound(extendBack(s, 0, 1)))
}

// summit returns the logged rates on either side of the end of the warm-up, and
// between them the corner where their lines meet. It is nil if there is none to add.
func summit(s *series) []corner {
	peak := floats.Max(s.values)
	top := slices.IndexFunc(s.values, func(rate float64) bool { return rate >= nearPeak*peak })
	for top+1 < s.len() && s.values[top+1] > 1.005*s.values[top] {
		top++
	}
	for i := max(0, top-1); i <= top && i+2 < s.len(); i++ {
		before, last, next := corner{}, s.corner(i), s.corner(i+1)
		if i > 0 {
			before = s.corner(i - 1)
		}
		gap := next.step - last.step
		// Uneven rows were put at the corners, and one rate alone may not lie on the rise.
		if last.value <= before.value || last.step == 0 || top == 0 && !risesFrom(s, 0) || s.steps.at(i+2)-next.step != gap {
			continue
		}
		rise := func(step int) float64 {
			return last.value + (last.value-before.value)*float64(step-last.step)/float64(last.step-before.step)
		}
		meet := meeting(s, i, rise)
		if last.step < meet && meet < next.step && extendBack(s, i+1, last.step) > 1.001*last.value {
			return []corner{last, {meet, extendBack(s, i+1, meet)}, next}
		}
	}
	return nil
}
