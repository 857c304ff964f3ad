package schedule

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime/schedule/internal/course"
	"github.com/gradregime/gradregime/regime/schedule/internal/modes"
)

// A Test is how well the law accounts for one log. A forecast that the rest of the
// logs could not make is from 0 to +Inf.
type Test struct {
	Reached float64 `json:"reached"` // the final loss; the mean of the last few, if it was logged often
	Misfit  float64 `json:"misfit"`  // the relative spread of the log about the law

	WithoutEnd estimator.Interval `json:"without_end"` // the forecast of Reached from the first part of every log
	WithoutLog estimator.Interval `json:"without_log"` // its forecast from the other logs
}

// maxFolds bounds the logs that are left out in turn, so that time is linear in their number.
const maxFolds = 12

// Backtest shows whether the law suits a model. Given the runs that l was fitted to,
// it fits again without part of them, and forecasts the final loss of each.
//
// One fit lacks the last 30% of every log. Where the rest cannot be fitted, as when
// it has no cooldown, it lacks 20%, 10% or 5%. The other fits each lack one log. Of
// more than 12 logs, 12 are left out in turn.
func (l Law) Backtest(runs ...Run) ([]Test, error) {
	if err := l.validate(); err != nil {
		return nil, err
	}
	courses, err := follow(runs)
	if err != nil {
		return nil, err
	}
	var early Law
	for _, share := range []float64{0.7, 0.8, 0.9, 0.95} {
		if early, err = fit(course.Beginnings(courses, share)); err == nil {
			break
		}
	}
	tests := make([]Test, len(courses))
	for i, c := range courses {
		var others Law
		if n := len(courses); n > 1 && i*maxFolds%n < maxFolds {
			others, _ = fit(slices.Delete(slices.Clone(courses), i, i+1)) // the zero Law forecasts nothing
		}
		tests[c.Index] = Test{math.Exp(c.Last().LogLoss), l.misfit(c.FromStart()), early.forecast(c), others.forecast(c)}
	}
	return tests, nil
}

// forecast returns the final loss of a course, as far as the law can tell.
func (l *Law) forecast(c course.Course) estimator.Interval {
	if l.validate() == nil {
		m := l.model(modes.Fine)
		if end := m.finish(state{}, c.Pieces); m.checkReach(c.Pieces, c.Peak) == nil && m.checkStarted(&end.state) == nil {
			return m.outcome(end, end).Final
		}
	}
	return interval(math.Inf(1), math.Inf(1))
}

func (l *Law) misfit(c course.Course) float64 {
	misses := make([]float64, len(c.Observed))
	l.model(modes.Fine).retrace(c, func(k int, at *point) { misses[k] = math.Log(at.loss()) - c.Observed[k].LogLoss })
	return min(course.Deviation(misses), math.MaxFloat64)
}
