package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime/schedule/internal/course"
)

// A Run is the log of one training run. The losses may be validation losses or
// noisy training losses, at any spacing, but all runs must log the same kind. A
// run that branches from a checkpoint gives its Rates from the very beginning.
type Run struct {
	Rates  []float64 // the learning rate of every update
	Steps  []int     // how many updates came before each loss, in rising order
	Losses []float64

	// Batches is the size of every update, in any one unit; nil if all runs have the
	// same. One value holds throughout.
	Batches []float64

	Name string // what errors call the run; without one it is runs[0], and so on
}

// Fit returns the law that the runs follow. They must be runs of one model, with
// the same data and optimiser, and may differ in length, schedule, peak and batch.
// One run is enough if its rate falls or its batch grows.
//
// Every run counts. Fit leaves out the first 5% of each, its warm-up, and whatever
// comes before a sudden fall of the loss, but never its second half. Losses that
// were logged often are averaged, and spikes count for little.
//
// The error is an [ErrUndetermined] if a run diverged or overfitted, or if two
// contradict each other. It is one too if the losses that are left number under 12,
// all lie in the last fifth of the runs, include none from after the rate over the
// batch fell by 30%, or scatter too much to show what noise adds.
//
// The result does not depend on the order of the runs or, but for rounding, on the
// units of the rates, batches and losses. After one pass over the updates, the time
// does not grow with their number.
func Fit(runs ...Run) (Law, error) {
	courses, err := follow(runs)
	if err != nil {
		return Law{}, err
	}
	return fit(courses)
}

func follow(runs []Run) ([]course.Course, error) {
	plain := make([]course.Run, len(runs))
	for i, run := range runs {
		plain[i] = course.Run(run)
	}
	return course.Follow(plain)
}

func fit(courses []course.Course) (Law, error) {
	if err := course.CheckEnough(courses); err != nil {
		return Law{}, err
	}
	return newProblem(courses).solve()
}

// outline returns the part of a law that describes the logs.
func outline(courses []course.Course) (law Law) {
	r := reach{lowestPeak: math.Inf(1), leastBatch: math.Inf(1), logs: float64(len(courses)), batched: courses[0].Batched}
	for _, c := range courses {
		least, most := course.BatchRange(c.Pieces)
		r.leastBatch, r.mostBatch = min(r.leastBatch, least), max(r.mostBatch, most)
		r.lowestPeak, r.examples = min(r.lowestPeak, c.Peak), max(r.examples, c.Last().Examples)
		law.Peak, law.Updates = max(law.Peak, c.Peak), max(law.Updates, c.Last().Step)
	}
	best := slices.MinFunc(courses, func(a, b course.Course) int { return cmp.Compare(a.Last().LogLoss, b.Last().LogLoss) })
	r.shortfall, r.stretch = max(0, 1-float64(law.Updates)/youngUpdates), longerRun
	if grown := slices.DeleteFunc(slices.Clone(courses), course.Course.Young); best.Young() && 2*len(grown) <= len(courses) {
		r.stretch = longerThanYoung
	}
	law.Reach, law.Best = r.array(), nearest(best)
	law.Loose = !r.varied() && !slices.ContainsFunc(courses, course.Course.Holds)
	return law
}

// nearest returns the recipe nearest to a run: it has the same sum of rates, with a
// straight cooldown and a steady batch.
func nearest(c course.Course) Recipe {
	steps, loss := float64(c.Last().Step), math.Exp(c.Last().LogLoss)
	var area float64
	for _, p := range c.Pieces {
		area += p.Updates * p.Rate / c.Peak / steps
	}
	warmup := min(float64(c.Warmup)/steps, 1)
	r := Recipe{Steps: c.Last().Step, Peak: c.Peak, Shape: Cooldown(min(max(2*(1-area)-warmup, 0), 1-warmup)).WithWarmup(warmup)}
	r.Final = estimator.Interval{Estimate: loss, Low: loss, High: loss}
	if c.Batched {
		r.Batch = c.MeanBatch()
	}
	return r
}
