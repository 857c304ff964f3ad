package main

import (
	"strings"
	"testing"
)

// Statistical: the two studies that have bars meet them, on every public run that
// they did not fit. With the losses to predict 2% higher, a study misses.
func TestMainStudies(t *testing.T) {
	studies := publicStudies()[:2]
	var table strings.Builder
	if !printTable(&table, studies, false) {
		t.Errorf("a figure misses its bar:\n%s", &table)
	}

	spoiled := studies[0].trials[0]
	for _, run := range spoiled.unknown {
		for i := range run.Losses {
			run.Losses[i] *= 1.02
		}
	}
	if printTable(&table, []study{{trials: []trial{spoiled}}}, true) {
		t.Errorf("want a miss in\n%s", &table)
	}
}
