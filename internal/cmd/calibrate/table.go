package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
)

// A bar is a row of the table: a figure, and what is required of it in every setting.
type bar struct {
	figure   string
	ceiling  bool    // higher is worse
	required float64 // 0 for a figure that is only reported
}

func atLeast(required float64, figure string) bar { return bar{figure, false, required} }
func atMost(required float64, figure string) bar  { return bar{figure, true, required} }

// A reading is a bar's figure in one setting.
type reading struct {
	bar     bar
	value   float64
	setting string // what an experiment adds to its name
}

func (b bar) read(value float64) reading { return reading{bar: b, value: value} }

func (r reading) met() bool {
	switch {
	case math.IsNaN(r.value):
		return false
	case r.bar.required == 0:
		return true
	case r.bar.ceiling:
		return r.value <= r.bar.required
	default:
		return r.value >= r.bar.required
	}
}

// printTable gives each bar its worst and median reading, and reports whether all are met.
func printTable(w io.Writer, readings []reading) (met bool) {
	var bars []bar
	byBar := map[bar][]reading{}
	for _, r := range readings {
		if byBar[r.bar] == nil {
			bars = append(bars, r.bar)
		}
		byBar[r.bar] = append(byBar[r.bar], r)
	}
	fmt.Fprintln(w, "| Figure | Required | Worst | Median | Settings | Worst setting |\n|---|---|---|---|---|---|")
	met = true
	for _, b := range bars {
		all, relation, required := byBar[b], "≥", ""
		slices.SortStableFunc(all, func(x, y reading) int { return cmp.Compare(x.value, y.value) })
		if b.ceiling {
			slices.Reverse(all)
			relation = "≤"
		}
		if b.required != 0 {
			required = fmt.Sprint(relation, " ", b.required)
		}
		if slices.ContainsFunc(all, func(r reading) bool { return !r.met() }) {
			met, required = false, required+" MISSED"
		}
		fmt.Fprintf(w, "| %s | %s | %.3g | %.3g | %d | %s |\n",
			b.figure, required, all[0].value, all[(len(all)-1)/2].value, len(all), all[0].setting)
	}
	return met
}

// A rate is the share of trials in which something happened.
type rate struct{ happened, trials float64 }

func (r *rate) count(happened bool) {
	if r.trials++; happened {
		r.happened++
	}
}

func (r rate) share() float64 { return r.happened / r.trials }
