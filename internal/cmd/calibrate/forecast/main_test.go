package main

import (
	"strings"
	"testing"

	"github.com/gradregime/gradregime/regime"
)

// Statistical: one contest of the calibration, on softmax regression with Adam,
// meets the bars. With its forecasts of the levers spoiled, it misses them.
func TestOneContest(t *testing.T) {
	runs := trainingRuns()
	contests := runs[len(runs)-1].contests([]int{1000}, []int{2 * shortest})
	var table strings.Builder
	if !printTables(&table, contests) {
		t.Errorf("a figure misses its bar:\n%s", &table)
	}

	c := &contests[0]
	for i := range c.forecasts[allData].Results {
		c.forecasts[allData].Results[i].Change.Estimate *= -3
	}
	c.verdicts[allData].Results[regime.Grow].Change.Estimate = -9
	table.Reset()
	if printTables(&table, contests) || strings.Count(table.String(), "MISSED") != 3 {
		t.Errorf("want three misses in\n%s", &table)
	}
}
