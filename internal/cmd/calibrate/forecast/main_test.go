package main

import (
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime/forecast"
)

// Statistical: one short contest of the calibration, on softmax regression with
// Adam, meets the bars. With its forecasts spoiled, it misses them.
func TestOneContest(t *testing.T) {
	runs := trainingRuns()
	r, brief := runs[len(runs)-1], *small
	brief.checkpoints, brief.horizons, brief.curvatureExamples = []int{1000}, []int{48}, 1024
	r.family = &brief
	contests := r.contests(folder(t.TempDir()))
	if s := scoreOf(contests, allData); s.unwarned.share() < 0.65 || s.covered.share() < 0.93 || s.behindCovered.share() < 0.9 || s.wronglyOut.happened > 0 {
		t.Errorf("a figure misses its bar: %+v", s)
	}

	results := contests[0].forecasts[allData].Results
	for i := range results {
		results[i].Change, results[i].Behind = estimator.Interval{Estimate: 2, Low: 1, High: 3}, estimator.Interval{Estimate: 1, Low: 1, High: 1}
		results[i].RuledOut = false
		if i%2 == 0 {
			results[i].Warnings = []forecast.Warning{forecast.WarnLargeNoise}
		}
	}
	var table strings.Builder
	if printTable(&table, contests) || strings.Count(table.String(), "MISSED") != 5 {
		t.Errorf("want five misses in\n%s", &table)
	}
}
