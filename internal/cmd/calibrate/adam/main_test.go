package main

import (
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
)

// Statistical: a short run on the embedding meets the bars. With its readings
// spoiled, it misses each of them.
func TestOneRun(t *testing.T) {
	s, r := study{trials: 8}, newRun(models()[4], estimator.Adam{Beta2: 0.95, Batch: batch}, t.Name())
	s.follow(r, 100)
	s.measure(r, lot{unclipped, usualRows[:2]})
	var table strings.Builder
	if !printTables(&table, s.readings) {
		t.Errorf("a figure misses its bar:\n%s", &table)
	}

	for i := range s.readings {
		r := &s.readings[i]
		if r.group.measured {
			r.ratios, r.covered = float64(r.trials*(i%2*2)), 0
		} else {
			r.refused = r.trials - r.refused
		}
	}
	table.Reset()
	if printTables(&table, s.readings) || strings.Count(table.String(), "MISSED") != 6 {
		t.Errorf("want six misses in\n%s", &table)
	}
}
