package main

import (
	"fmt"
	"io"
	"math"
	"strings"
)

// A figure is a column of a table. A bar on it is a most, or else a least.
type figure struct {
	name, format string
	least        bool
	of           func(*score) float64
}

var (
	fits          = &figure{"Fits", "%.0f", true, func(s *score) float64 { return float64(len(s.fitted)) }}
	refusedFits   = &figure{"Refused", "%.0f", false, func(s *score) float64 { return float64(len(s.fitted)) * (1 - mean(s.fitted)) }}
	answered      = &figure{"Answered", "%.0f%%", true, func(s *score) float64 { return 100 * mean(s.answered) }}
	curveError    = &figure{"Error", "%.3f%%", false, func(s *score) float64 { return 100 * mean(s.errors) }}
	curveWidth    = &figure{"Half-width", "%.2f%%", false, func(s *score) float64 { return 100 * quantile(0.5, s.widths) }}
	curveHeld     = &figure{"Held", "%.1f%%", true, func(s *score) float64 { return 100 * mean(s.held) }}
	worstHeld     = &figure{"Held, worst fit", "%.1f%%", true, func(s *score) float64 { return 100 * quantile(0, s.heldInAFit) }}
	worstRegret   = &figure{"Worst regret", "%.4f", false, func(s *score) float64 { return quantile(1, s.absoluteRegrets) }}
	finalError    = &figure{"Error", "%.2f%%", false, func(s *score) float64 { return 100 * mean(s.finalErrors) }}
	finalWidth    = &figure{"Half-width", "%.1f%%", false, func(s *score) float64 { return 100 * quantile(0.5, s.finalWidths) }}
	finalsHeld    = &figure{"Held", "%.0f%%", true, func(s *score) float64 { return 100 * mean(s.finalsHeld) }}
	gapWidth      = &figure{"Gap's half-width", "%.2f%%", false, func(s *score) float64 { return 100 * quantile(0.5, s.gapWidths) }}
	gapsHeld      = &figure{"Gaps held", "%.0f%%", true, func(s *score) float64 { return 100 * mean(s.gapsHeld) }}
	wronglyBarred = &figure{"Wrongly ruled out", "%.1f%%", false, func(s *score) float64 { return 100 * mean(s.ruledOutButBetter) }}
	regret        = &figure{"Regret", "%.2f%%", false, func(s *score) float64 { return 100 * mean(s.regrets) }}
)

type table []*figure

var (
	finalLosses = table{fits, answered, finalError, finalWidth, finalsHeld, gapWidth, gapsHeld, wronglyBarred, regret}
	wholeCurves = table{fits, refusedFits, curveError, curveWidth, curveHeld, worstHeld, gapWidth, gapsHeld, worstRegret}
)

// print reports whether every study meets its bars.
func (t table) print(w io.Writer, studies []study, everyFit bool) bool {
	fmt.Fprint(w, "| Fitted on |")
	for _, f := range t {
		fmt.Fprintf(w, " %s |", f.name)
	}
	fmt.Fprintf(w, "\n|%s\n", strings.Repeat("---|", len(t)+1))
	passed := true
	for _, study := range studies {
		var total score
		for _, trial := range study.trials {
			if total.add(trial); everyFit {
				var one score
				one.add(trial)
				t.printRow(w, "… "+trial.name, &one, nil)
			}
		}
		passed = t.printRow(w, study.name, &total, study.bars) && passed
	}
	return passed
}

func (t table) printRow(w io.Writer, name string, s *score, bars map[*figure]float64) bool {
	passed := true
	fmt.Fprintf(w, "| %s |", name)
	for _, f := range t {
		value := f.of(s)
		if !math.IsNaN(value) {
			fmt.Fprintf(w, " "+f.format, value)
		}
		if bar, set := bars[f]; set && !(f.least && value >= bar || !f.least && value <= bar) {
			passed = false
			fmt.Fprint(w, " MISSED")
		}
		fmt.Fprint(w, " |")
	}
	fmt.Fprintln(w)
	return passed
}
