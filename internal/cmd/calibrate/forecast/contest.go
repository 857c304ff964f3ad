package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
)

// The settings begin with the levers, and those are the first of the changes.
const (
	levers  = 3
	changes = 10
)

// A contest is what was said and what happened, at one checkpoint and horizon.
type contest struct {
	run                 string
	checkpoint, horizon int

	oneStep   regime.Lever
	forecasts [surveys]forecast.Comparison // of the changes
	verdicts  [surveys]forecast.Comparison // of the levers alone
	sweeps    [surveys]forecast.Comparison // of the steps alone
	measured  forecast.Comparison
	losses    [][]float64 // by setting and run
}

func (c contest) String() string {
	return fmt.Sprintf("%s, step %d, horizon %d", c.run, c.checkpoint, c.horizon)
}

// counts reports whether c is among the contests for which levers are scored.
func (c contest) counts() bool { return c.checkpoint > earliest && c.horizon > shortest }

// least returns the index of the least change, whatever its warnings.
func least(results []forecast.Result) (index int) {
	for i, r := range results {
		if r.Change.Estimate < results[index].Change.Estimate {
			index = i
		}
	}
	return index
}

// isBest reports whether a setting is the best of the first few, to within two
// standard errors of the paired difference or a share of the best's change.
func (c contest) isBest(setting, among int, share float64) bool {
	return c.matches(setting, least(c.measured.Results[:among]), share)
}

func (c contest) matches(setting, best int, share float64) bool {
	behind, standardError := summary.MeanAndError(floats.SubTo(make([]float64, c.measured.Runs), c.losses[setting], c.losses[best]))
	return behind <= max(2*standardError, share*math.Abs(c.measured.Results[best].Change.Estimate))
}

// holdsBestStep reports whether a step from low to high is the best of the sweep, as in isBest.
func (c contest) holdsBestStep(low, high, share float64) bool {
	var sweep []int
	for _, s := range c.sweeps[allData].Results {
		sweep = append(sweep, slices.IndexFunc(c.measured.Results, func(r forecast.Result) bool { return r.Setting == s.Setting }))
	}
	best := slices.MinFunc(sweep, func(i, j int) int {
		return cmp.Compare(c.measured.Results[i].Change.Estimate, c.measured.Results[j].Change.Estimate)
	})
	return slices.ContainsFunc(sweep, func(i int) bool {
		step := c.measured.Results[i].Setting.Method.Step
		return low <= step && step <= high && c.matches(i, best, share)
	})
}

func (c contest) lever(survey int) int { return least(c.verdicts[survey].Results) }

func (c contest) relativeError(survey, setting int) float64 {
	return math.Abs(c.forecasts[survey].Results[setting].Change.Estimate/c.measured.Results[setting].Change.Estimate - 1)
}

// isFarOff reports whether a forecast misses by over 35% of |drift| + noise,
// beyond two standard errors of the measurement.
func (c contest) isFarOff(survey, setting int) bool {
	f := c.forecasts[survey].Results[setting]
	_, standardError := summary.MeanAndError(c.losses[setting])
	miss := math.Abs(f.Change.Estimate-c.measured.Results[setting].Change.Estimate) - 2*standardError
	return math.IsInf(f.Noise, 1) || !(miss <= 0.35*(math.Abs(f.Drift)+f.Noise))
}
