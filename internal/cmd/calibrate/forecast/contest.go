package main

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/regime/forecast"
)

const levers = 3

// A contest is what was said and what happened, at one checkpoint and horizon.
type contest struct {
	run                 run
	checkpoint, horizon int

	forecasts [surveys]forecast.Comparison // of all the settings
	verdicts  [surveys]forecast.Comparison // of the levers alone
	measured  forecast.Comparison
}

func (c contest) String() string {
	return fmt.Sprintf("%s, step %d, horizon %d", c.run.name, c.checkpoint, c.horizon)
}

// isSettled reports whether c is among the contests for which levers are scored.
func (c contest) isSettled() bool { return c.checkpoint > c.run.checkpoints[0] && c.horizon >= 100 }

// least returns the index of the least change, whatever its warnings.
func least(results []forecast.Result) (index int) {
	for i, r := range results {
		if r.Change.Estimate < results[index].Change.Estimate {
			index = i
		}
	}
	return index
}

// A measurement is a mean over the runs of a trial, with two standard errors.
type measurement struct{ mean, margin float64 }

func (m measurement) meets(i estimator.Interval) bool {
	return i.Low <= m.mean+m.margin && m.mean-m.margin <= i.High
}

func (c contest) change(setting int) measurement {
	r := c.measured.Results[setting]
	_, standardError := summary.MeanAndError(r.Losses)
	return measurement{r.Change.Estimate, 2 * standardError}
}

func (c contest) behind(setting, other int) measurement {
	results := c.measured.Results
	mean, standardError := summary.MeanAndError(floats.SubTo(make([]float64, c.measured.Runs), results[setting].Losses, results[other].Losses))
	return measurement{mean, 2 * standardError}
}

// matches reports whether a setting does as well as another, to within the runs' own error.
func (c contest) matches(setting, other int) bool {
	m := c.behind(setting, other)
	return m.mean <= m.margin
}

func (c contest) isBestLever(lever int) bool {
	return c.matches(lever, least(c.measured.Results[:levers]))
}

// holdsBestStep reports whether a range of steps holds one that matches the best
// setting of that batch size.
func (c contest) holdsBestStep(b forecast.BestStep) bool {
	var best forecast.Result
	var bestIndex int
	for i, r := range c.measured.Results {
		if r.Setting.Batch == b.Batch && (best.Steps == 0 || r.Change.Estimate < best.Change.Estimate) {
			best, bestIndex = r, i
		}
	}
	for i, r := range c.measured.Results {
		if step := r.Setting.Method.Step; r.Setting.Batch == b.Batch && b.Step.Low <= step && step <= b.Step.High && c.matches(i, bestIndex) {
			return true
		}
	}
	return false
}

func warnsOf(r forecast.Result, w forecast.Warning) bool { return slices.Contains(r.Warnings, w) }
