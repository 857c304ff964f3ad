package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/regime/forecast"
)

// A contest sets two ways to choose a lever side by side, under one budget.
type contest struct {
	unit               string // "step" or "example"
	size               int    // of the budget, in that unit
	forecast, measured forecast.Comparison
}

// budget returns that many of c's units.
func (c contest) budget(size int) forecast.Budget {
	if c.unit == "step" {
		return forecast.Budget{Steps: size}
	}
	return forecast.Budget{Examples: size}
}

func (c *contest) hold(ctx context.Context, s forecast.Spectrum, weights []float64, runs int) (err error) {
	if c.forecast, err = s.Compare(c.budget(c.size), levers()); err != nil {
		return err
	}
	c.measured, err = measure(ctx, weights, c.budget(c.size), runs)
	return err
}

func (c contest) print(w io.Writer) {
	lines := [][]string{{"lever", "step", "batch", "drift", "noise", "forecast", "measured"}}
	for i, f := range c.forecast.Results {
		lines = append(lines, []string{f.Setting.Name, fmt.Sprint(f.Setting.Method.Step), fmt.Sprint(f.Setting.Batch),
			fmt.Sprintf("%+.4f", f.Drift), fmt.Sprintf("%+.4f", f.Noise), f.Change.String(), c.measured.Results[i].Change.String()})
	}
	fmt.Fprintf(w, "\nChange of the loss over %d %ss\n%s", c.size, c.unit, encode.Table(lines))
	fmt.Fprintf(w, "The forecast picks %s, and the trial finds %s.\n", contenders(c.forecast), contenders(c.measured))
	for _, r := range c.forecast.Results {
		for _, warning := range r.Warnings {
			fmt.Fprintf(w, "Warning for %s: %v.\n", r.Setting.Name, warning)
		}
	}
}

func contenders(c forecast.Comparison) string {
	var names []string
	for _, r := range c.Results {
		if !r.RuledOut {
			names = append(names, r.Setting.Name)
		}
	}
	return strings.Join(names, " or ")
}
