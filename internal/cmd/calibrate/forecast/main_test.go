package main

import (
	"strings"
	"testing"

	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
)

// Statistical: one contest of the calibration, on softmax regression with Adam,
// meets the bars. With its forecasts spoiled, it misses each of them.
func TestOneContest(t *testing.T) {
	runs := trainingRuns()
	contests := runs[len(runs)-1].contests([]int{1000}, []int{2 * shortest})
	var table strings.Builder
	if !printTables(&table, contests) {
		t.Errorf("a figure misses its bar:\n%s", &table)
	}

	c := &contests[0]
	for i := range changes {
		r := &c.forecasts[allData].Results[i]
		if r.Change.Estimate = 1; i%2 == 0 {
			r.Warnings = []forecast.Warning{forecast.WarnLargeNoise}
		}
	}
	for run := range c.losses[regime.Grow] {
		c.losses[regime.Grow][run]++
	}
	c.measured.Results[regime.Grow].Change.Estimate++
	c.verdicts[allData].Results[regime.Grow].Change.Estimate = -9
	table.Reset()
	if printTables(&table, contests) || strings.Count(table.String(), "MISSED") != 4 {
		t.Errorf("want four misses in\n%s", &table)
	}
}
