package runlog

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/regime/schedule"
)

// A course is the logarithm of a loss through a run, averaged down to a few hundred values.
type course struct {
	*series // as it was logged
	at      []int
	logs    []float64
	scatter float64 // the standard deviation of what is new in each value
}

const maxCourse = 400

func courseOf(s *series) *course {
	if s == nil {
		return nil
	}
	c, n := &course{series: s}, min(s.len(), maxCourse)
	for i := range n {
		from, to := i*s.len()/n, (i+1)*s.len()/n
		sum := 0.0
		for _, loss := range s.values[from:to] {
			sum += loss
		}
		c.at, c.logs = append(c.at, s.steps.at((from+to-1)/2)), append(c.logs, math.Log(sum/float64(to-from)))
	}
	var bends []float64
	for i := 2; i < n; i++ {
		bends = append(bends, math.Abs(c.logs[i]-2*c.logs[i-1]+c.logs[i-2]))
	}
	if bends != nil { // second differences have √6 times the deviation, and half of normal errors lie within 0.6745 of theirs
		c.scatter = margin.Median(bends) / 0.6745 / math.Sqrt(6)
	}
	return c
}

// index returns the first value at or after a step.
func (c *course) index(step int) int {
	i, _ := slices.BinarySearch(c.at, step)
	return i
}

// around returns the median of so many values around the i-th, which a spike does not move.
func (c *course) around(i, width int) float64 {
	from := max(0, min(i-width/2, len(c.logs)-width))
	return margin.Median(c.logs[from:min(len(c.logs), from+width)])
}

func (c *course) level(i int) float64 { return c.around(i, 3) }

func (c *course) mean(from, to int) float64 { return margin.Mean(c.logs[from:to]) }

// checkCourse refuses a run whose loss shows that something other than its schedule moved it.
func (h *history) checkCourse(kind int, run schedule.Run) error {
	courses := [kinds]*course{training: courseOf(h.series[training]), heldOut: courseOf(h.series[heldOut])}
	c := courses[kind]
	err := cmp.Or(c.checkStandstill(run.Rates), c.checkJumps(run, true), checkOverfit(courses[heldOut], courses[training], run.Rates))
	if err == nil && kind == heldOut && h.has(training) { // which is logged more often
		err = courses[training].checkJumps(run, false)
	}
	if err == nil && !c.HeldOut && !h.byEpoch {
		return c.checkStairs(h.epochs.steps, run)
	}
	return err
}

// checkStandstill refuses a loss that falls while the rate is said to be 0.
func (c *course) checkStandstill(rates []float64) error {
	for from := 0; from < len(c.at); {
		moves := slices.IndexFunc(rates[c.at[from]:], func(rate float64) bool { return rate > 0 })
		to := len(c.at)
		if moves >= 0 {
			to = c.index(c.at[from] + moves + 1)
		}
		if third := max(1, (to-from)/3); to-from > 2 && c.mean(from, from+third)-c.mean(to-third, to) > leastFall+6*c.scatter/math.Sqrt(float64(third)) {
			return refuse("the loss falls from %.4g to %.4g between steps %d and %d, where the rate is logged as 0; "+
				"log the rate that the optimiser uses, with more digits, or put a table of step and lr in a folder with this log",
				math.Exp(c.logs[from]), math.Exp(c.logs[to-1]), c.at[from], c.at[to-1])
		}
		from = to
	}
	return nil
}

// noiseRatio returns the factor by which the rate over the batch changes from one step to another.
func noiseRatio(run schedule.Run, from, to int) float64 {
	from, to = min(from, len(run.Rates)-1), min(to, len(run.Rates)-1)
	ratio := run.Rates[to] / run.Rates[from]
	if run.Batches != nil {
		ratio *= run.Batches[from] / run.Batches[to]
	}
	return ratio
}

// The least changes of the log loss, beyond its scatter, that mark a fault.
const (
	leastJump  = 0.1  // lost weights
	leastStair = 0.03 // memorising
	leastRise  = 0.01 // overfitting
	leastFall  = 0.01 // a rate that is not 0
)

// checkJumps refuses a loss that jumps up and has to be learnt again. A spike is
// gone much sooner, though distant losses cannot show that. A jump of less than
// half of all that was learnt counts only if small is set, and no restart of the rate explains it.
func (c *course) checkJumps(run schedule.Run, small bool) error {
	for i := 3; i+3 <= len(c.logs); i++ {
		before := c.level(i - 2)
		jump := c.level(i+1) - before
		if jump < leastJump+8*c.scatter || c.logs[i]-before < jump/2 || 6*(c.at[i]-c.at[i-1]) > c.at[i-1] {
			continue
		}
		if !(small && noiseRatio(run, c.at[i-2], c.at[i+1]) < 1.5) && jump < (c.logs[0]-before)/2 {
			continue
		}
		// A run that starts over is, a while later, where it was that long after its start.
		later := min(len(c.at)-1, max(i+2, c.index(c.at[i]+c.at[i]/4)))
		relearnt := c.level(c.index(c.at[later]-c.at[i])) - before
		if c.level(later)-before > max(min(jump, relearnt)/2, 3*c.scatter) {
			from, to := c.largestRise(c.at[i-1], c.at[i+1])
			return refuse("the loss jumps from %.4g at step %d to %.4g at step %d and stays up, so the weights were lost at a resume, "+
				"or the data changed, or the run diverged; cut the log before that step", from.value, from.step, to.value, to.step)
		}
	}
	return nil
}

func (c *course) largestRise(from, to int) (before, after corner) {
	for i := c.steps.below(from) + 1; i < c.len() && c.steps.at(i) <= to; i++ {
		if after.step == 0 || c.values[i]-c.values[i-1] > after.value-before.value {
			before, after = c.corner(i-1), c.corner(i)
		}
	}
	return before, after
}

// checkOverfit refuses a held-out loss that rises while the training loss falls.
func checkOverfit(held, trained *course, rates []float64) error {
	if held == nil || trained == nil || len(held.logs) < 3 {
		return nil
	}
	width := max(3, len(held.logs)/8|1)
	scatter := held.scatter * math.Sqrt(3/float64(width))
	if len(held.logs) < 8 { // too few to smooth, or to tell their scatter from their bend
		width, scatter = 1, min(scatter, 0.01)
	}
	levels := make([]float64, len(held.logs))
	for i := range levels {
		levels[i] = held.around(i, width)
	}
	last, best := len(levels)-1, floats.MinIdx(levels)
	from, to := trained.index(held.at[best]), min(len(trained.at), trained.index(held.at[last])+1)
	third := (to - from) / 3
	if third == 0 || levels[last]-levels[best] <= leastRise+3*scatter || trained.mean(from, from+third) <= trained.mean(to-third, to)+trained.scatter {
		return nil
	}
	through := ""
	if rates[min(held.at[last], len(rates)-1)] < rates[min(held.at[best], len(rates)-1)]/2 {
		through = ", through a cooldown,"
	}
	return refuse("%s rose%s from %.4g at step %d to %.4g at step %d while the training loss fell, so the run overfits, which the law does not describe; "+
		"train on more data, or for fewer steps", held.name, through, math.Exp(levels[best]), held.at[best], math.Exp(levels[last]), held.at[last])
}

// checkStairs refuses a training loss that drops as each epoch begins. Where the
// length of an epoch is unknown, it takes a drop at some step and at twice that.
func (c *course) checkStairs(epoch float64, run schedule.Run) error {
	found := 0
	for step := epoch; epoch >= 1 && step < float64(c.lastStep()) && step < maxCourse*epoch && found == 0; step += epoch {
		if c.dropsAt(int(step), int(epoch), run) {
			found = int(step)
		}
	}
	for _, step := range c.at {
		if epoch == 0 && found == 0 && c.dropsAt(step, step, run) && c.dropsAt(2*step, step, run) {
			found = step
		}
	}
	if found == 0 {
		return nil
	}
	return refuse("the training loss drops as an epoch begins, near step %d, so the model is memorising its data; "+
		"log a held-out loss, 20 times or more, or cut the log at the end of the first epoch", found)
}

// dropsAt says whether the loss falls across a step by far more than it does just before and after, at much the same rate and batch.
func (c *course) dropsAt(step, epoch int, run schedule.Run) bool {
	i := c.index(step)
	width := max(2, i-c.index(step-epoch/10))
	// The values next to the step may lie on either side of it.
	from, to := i-1-2*width, i+1+2*width
	if from < 0 || to > len(c.logs) || c.at[from] < step-epoch {
		return false
	}
	earlier, before := c.mean(from, from+width), c.mean(from+width, i-1)
	after, later := c.mean(i+1, to-width), c.mean(to-width, to)
	trend := max(0, earlier-before, after-later) * float64(width+2) / float64(width)
	return before-after-trend > leastStair+6*c.scatter/math.Sqrt(float64(width)) && noiseRatio(run, c.at[i-2], c.at[i+1]) > 0.7
}
