package main

import (
	"math"
	"slices"
	"strings"
	"testing"
)

// Statistical: a subset of the calibration, with the same seeds, trials and bars.
func TestQuickSubset(t *testing.T) {
	var table strings.Builder
	if !calibrate(&table, slices.DeleteFunc(experiments(), func(e experiment) bool { return !e.quick })) {
		t.Errorf("a figure misses its bar")
	}
	t.Log("\n", table.String())
}

func TestTableCatchesAMiss(t *testing.T) {
	for _, c := range []struct {
		bar    bar
		values []float64
		row    string
	}{
		{atLeast(0.9, "a"), []float64{0.95, 0.8, 0.99}, "| a | ≥ 0.9 MISSED | 0.8 | 0.95 | 3 |"},
		{atMost(3, "b"), []float64{1, 4, 2}, "| b | ≤ 3 MISSED | 4 | 2 | 3 |"},
		{atMost(0, "c"), []float64{math.NaN()}, "| c |  MISSED | NaN |"},
	} {
		var readings []reading
		for _, value := range c.values {
			readings = append(readings, c.bar.read(value))
		}
		var table strings.Builder
		if printTable(&table, readings) || !strings.Contains(table.String(), c.row) {
			t.Errorf("table passes, or lacks %q:\n%s", c.row, table.String())
		}
	}
}
