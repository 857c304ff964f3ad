package runlog

import (
	"iter"
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// alignEpochs returns the steps, where the rows of a rate or a loss that was
// logged against epochs have the step that the others had reached.
func (h *history) alignEpochs(steps *column, feeds []*feed) *column {
	var fullest *column
	for _, f := range feeds {
		if f.isDense() && (fullest == nil || f.rows.len > fullest.rows.len) {
			fullest = f.column
		}
	}
	for _, f := range feeds {
		if !f.isDense() || f.column == fullest || !f.countsEpochs(steps, fullest) {
			continue
		}
		aligned := &column{name: steps.name, Meaning: steps.Meaning}
		for i, reached := range f.reached(steps, fullest) {
			for aligned.rows.len < i {
				aligned.put(steps.rows.at(aligned.rows.len), steps.at(aligned.rows.len))
			}
			aligned.put(steps.rows.at(i), reached)
		}
		for i := aligned.rows.len; i < steps.rows.len; i++ {
			aligned.put(steps.rows.at(i), steps.at(i))
		}
		steps = aligned
		h.note("%q is logged against epochs, so each value is placed at the step of the %q before it.", f.name, fullest.name)
	}
	return steps
}

// reached yields, for each of a column's rows, its index among the steps and the step of the other's last row up to it.
func (c *column) reached(steps, other *column) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		next, at, step := 0, 0, 0.0
		for _, i := range c.beside(steps) {
			for ; at <= i; at++ {
				row := steps.rows.at(at)
				for next < other.rows.len && other.rows.at(next) < row {
					next++
				}
				if next < other.rows.len && other.rows.at(next) == row {
					step = steps.at(at)
				}
			}
			if !yield(i, step) {
				return
			}
		}
	}
}

// countsEpochs says whether a column's steps rise by one while those of the rows around it run far ahead.
func (c *column) countsEpochs(steps, other *column) bool {
	values, epochs := 0, 0
	var ownBefore, reachedBefore float64
	for i, reached := range c.reached(steps, other) {
		own := steps.at(i)
		if values++; own == ownBefore+1 && reached > reachedBefore+2 && reached > 2*own {
			epochs++
		}
		if ownBefore, reachedBefore = own, reached; values > 10+2*epochs {
			return false
		}
	}
	return 2*epochs > values
}

// averageRepeats replaces the losses of each step by their mean if most steps have several,
// and says whether it did. It does not if the later ones lie apart, as another run's would.
func (c *column) averageRepeats(steps *column) bool {
	var repeats, sum, squares float64
	seen, before, stepBefore := 0, 0.0, -1.0
	for i, j := range c.beside(steps) {
		loss, step := c.dense[i], steps.at(j)
		if step != stepBefore {
			seen, before, stepBefore = seen+1, loss, step
		} else if gap := math.Log(loss / before); gap != 0 && check.IsFinite(gap) {
			repeats, sum, squares = repeats+1, sum+gap, squares+gap*gap
		}
		if float64(seen) > 100+2*repeats {
			return false
		}
	}
	if mean := sum / repeats; seen <= 3 || 2*repeats < float64(seen) || apart(mean, math.Sqrt(max(0, squares/repeats-mean*mean)), seen) {
		return false
	}
	means, count := column{name: c.name, Meaning: c.Meaning, err: c.err}, 0.0
	stepBefore = -1
	for i, j := range c.beside(steps) {
		switch loss, last := c.dense[i], len(means.dense)-1; {
		case steps.at(j) != stepBefore:
			means.put(c.rows.at(i), loss)
			count, stepBefore = 1, steps.at(j)
		case !measured(means.dense[last]):
			means.dense[last] = loss
		case measured(loss):
			count++
			means.dense[last] += (loss - means.dense[last]) / count
		}
	}
	*c = means
	return true
}
