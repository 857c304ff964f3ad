package main

import (
	"strings"
	"testing"
)

// Statistical: the studies of the project's own runs meet their bars. With the losses
// to predict 5% higher, one misses.
func TestOwnStudies(t *testing.T) {
	studies := ownStudies()
	var table strings.Builder
	if !finalLosses.print(&table, studies, false) {
		t.Errorf("a figure misses its bar:\n%s", &table)
	}

	spoiled := studies[0]
	spoiled.trials = spoiled.trials[2:3]
	for _, run := range spoiled.trials[0].unknown {
		run.Losses[len(run.Losses)-1] *= 1.05
	}
	if finalLosses.print(&table, []study{spoiled}, true) {
		t.Errorf("want a miss in\n%s", &table)
	}
}
