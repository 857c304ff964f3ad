package forecast

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime/schedule"
)

// maxScheduled is the most updates of a setting that is not constant, since
// those are worked out one by one.
const maxScheduled = 10_000_000

// A Budget is what every setting may spend. Give one of Steps, Examples and
// Time. A setting takes as many whole steps as that pays for, which with a StepBy
// or BatchBy may be up to ten million.
//
// Of n updates, update k from 0 takes a Shape's value at k/n, as in
// [schedule.Shape.Rates]. Where the batch varies, it takes the value at the share
// of the budget that has been spent.
type Budget struct {
	Steps    int     `json:"steps,omitzero"`
	Examples int     `json:"examples,omitzero"`
	Time     float64 `json:"time,omitzero"`

	// A step of batch b takes TimePerStep + b·TimePerExample, in the unit of
	// Time, which needs at least one of them.
	TimePerStep    float64 `json:"time_per_step,omitzero"`
	TimePerExample float64 `json:"time_per_example,omitzero"`
}

func (b Budget) check() error {
	if err := cmp.Or(
		check.AtLeast("Budget.Steps", b.Steps, 0),
		check.AtLeast("Budget.Examples", b.Examples, 0),
		check.NonNegative("Budget.Time", b.Time),
		check.NonNegative("Budget.TimePerStep", b.TimePerStep),
		check.NonNegative("Budget.TimePerExample", b.TimePerExample),
	); err != nil {
		return err
	}
	given := slices.DeleteFunc([]float64{float64(b.Steps), float64(b.Examples), b.Time}, func(x float64) bool { return x == 0 })
	if len(given) != 1 {
		return check.Invalidf("Budget has Steps %d, Examples %d and Time %v, must have exactly one", b.Steps, b.Examples, b.Time)
	}
	if b.Time > 0 && b.TimePerStep == 0 && b.TimePerExample == 0 {
		return check.Invalidf("Budget.Time is %v, which needs TimePerStep or TimePerExample", b.Time)
	}
	return nil
}

// spent returns the share of b that so many steps and examples take.
func (b Budget) spent(steps, examples float64) float64 {
	switch {
	case b.Steps > 0:
		return steps / float64(b.Steps)
	case b.Examples > 0:
		return examples / float64(b.Examples)
	}
	// The nudge lets 0.3 pay for three steps of 0.1.
	return (steps*b.TimePerStep + examples*b.TimePerExample) / b.Time / (1 + 0x1p-50)
}

// A course is the updates that a budget buys a setting. A forecast and a trial
// both follow it.
type course struct {
	Setting
	budget Budget
	steps  int
}

// courses checks a question, and returns the course of each setting. Counting the
// updates of a varying batch takes time, and so ends with ctx.
func (b Budget) courses(ctx context.Context, settings []Setting) ([]course, error) {
	if err := cmp.Or(b.check(), check.AtLeast("len(settings)", len(settings), 1)); err != nil {
		return nil, err
	}
	courses := make([]course, len(settings))
	for i, s := range settings {
		var err error
		if courses[i], err = b.course(ctx, s); err != nil {
			return nil, fmt.Errorf("%w, in settings[%d]", err, i)
		}
	}
	return courses, nil
}

func (b Budget) course(ctx context.Context, s Setting) (course, error) {
	if err := s.check(); err != nil {
		return course{}, err
	}
	s.current = nil // as in a setting that a trial's Run has kept
	c := course{Setting: s, budget: b}
	switch {
	case b.Steps > 0:
		c.steps = b.Steps
	case s.BatchBy != schedule.Shape{}:
		for range c.stages() {
			if c.steps++; ctx.Err() != nil {
				return course{}, ctx.Err()
			}
		}
	case b.Examples > 0:
		c.steps = b.Examples / s.Batch
	default:
		steps := 1 / b.spent(1, float64(s.Batch))
		if steps >= math.MaxInt {
			return course{}, check.Invalidf("Budget.Time pays for %v steps, which do not fit an int", steps)
		}
		c.steps = int(steps)
	}
	if c.steps == 0 {
		return course{}, check.Invalidf("the budget does not pay for one step of batch %d", c.at(0).Batch)
	}
	if c.steps > maxScheduled && !s.isConstant() {
		return course{}, check.Invalidf("the budget pays for over %d steps, the most that StepBy and BatchBy allow", maxScheduled)
	}
	return c, nil
}

// stages yields a constant course whole, and any other an update at a time.
func (c course) stages() iter.Seq[momentum.Stage] {
	return func(yield func(momentum.Stage) bool) {
		switch {
		case c.isConstant():
			yield(momentum.Stage{Method: c.Method, Batch: c.Batch, Steps: c.steps})
		case c.BatchBy == schedule.Shape{}:
			for k := range c.steps {
				if !yield(c.at(float64(k) / float64(c.steps))) {
					return
				}
			}
		default:
			var examples float64
			for k := range maxScheduled + 1 {
				next := c.at(c.budget.spent(float64(k), examples))
				examples += float64(next.Batch)
				if c.budget.spent(float64(k+1), examples) > 1 || !yield(next) {
					return
				}
			}
		}
	}
}

// at returns the update that comes after that share of the course.
func (c course) at(share float64) momentum.Stage {
	next := momentum.Stage{Method: c.Method, Steps: 1}
	next.Method.Step *= c.StepBy.At(share)
	next.Batch = max(1, int(math.Round(float64(c.Batch)*c.BatchBy.At(share))))
	return next
}
