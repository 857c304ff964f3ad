package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/regime"
)

// A budget is what the levers must spend equally.
type budget struct {
	unit    string                   // "step" or "example"
	horizon int                      // how many units the long comparison spends
	cost    func(regime.Outcome) int // the units in one step
	best    func(regime.Comparison) regime.Lever
}

func budgets(p plan) []budget {
	return []budget{
		{"step", p.branchSteps, func(regime.Outcome) int { return 1 }, func(c regime.Comparison) regime.Lever { return c.BestPerStep }},
		{"example", p.branchExamples(), func(o regime.Outcome) int { return o.Batch }, func(c regime.Comparison) regime.Lever { return c.BestPerExample }},
	}
}

// A trial holds each lever's decrease in loss per unit of a budget, by replicate.
type trial [3][]float64

func (b budget) trials(branches [3]branch) (oneStep, long trial) {
	for lever, branch := range branches {
		cost := b.cost(branch.Outcome)
		oneStep[lever], long[lever] = branch.decreasePerStep(1), branch.decreasePerStep(b.horizon/cost)
		floats.Scale(1/float64(cost), oneStep[lever])
		floats.Scale(1/float64(cost), long[lever])
	}
	return oneStep, long
}

// leaders returns the levers that trail no other by more than two standard
// errors of the paired difference.
func (t trial) leaders() (levers []regime.Lever) {
	for lever, own := range t {
		beats := func(other []float64) bool {
			lead, standardError := summary.MeanAndError(floats.SubTo(make([]float64, len(own)), other, own))
			return lead > 2*standardError
		}
		if !slices.ContainsFunc(t[:], beats) {
			levers = append(levers, regime.Lever(lever))
		}
	}
	return levers
}

func (t trial) cell(lever int) string {
	mean, standardError := summary.MeanAndError(t[lever])
	return fmt.Sprintf("%+.2e ± %.0e", mean, standardError)
}

// judge says whether the trial bore out each bound's choice of levers.
func (t trial) judge(tracked, exact []regime.Lever) string {
	leaders := t.leaders()
	stance := func(predicted []regime.Lever) string {
		if slices.ContainsFunc(predicted, func(l regime.Lever) bool { return slices.Contains(leaders, l) }) {
			return "agrees"
		}
		return "DISAGREES"
	}
	return fmt.Sprintf("the best is %s; the tracked bound %s, the exact bound %s", anyOf(leaders), stance(tracked), stance(exact))
}

func anyOf(levers []regime.Lever) string {
	var names []string
	for _, lever := range levers {
		names = append(names, lever.String())
	}
	return strings.Join(names, " or ")
}

func (b budget) print(w io.Writer, p prediction, branches [3]branch) {
	oneStep, long := b.trials(branches)
	span := fmt.Sprintf("%d %ss", b.horizon, b.unit)
	fmt.Fprintf(w, "\nDecrease in loss per %s\n", b.unit)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "lever\tstep\tbatch\tbound, tracked\tbound, exact\tmeasured, one step\tmeasured, %s\n", span)
	for lever, branch := range branches {
		cost := float64(b.cost(branch.Outcome))
		fmt.Fprintf(table, "%v\t%g\t%d\t%+.1e to %+.1e\t%+.2e\t%s\t%s\n", branch.Lever, branch.Step, branch.Batch,
			p.noisiest.Outcomes[lever].PerStep/cost, p.calmest.Outcomes[lever].PerStep/cost, p.exact.Outcomes[lever].PerStep/cost,
			oneStep.cell(lever), long.cell(lever))
	}
	table.Flush()
	tracked, exact := slices.Compact([]regime.Lever{b.best(p.noisiest), b.best(p.calmest)}), []regime.Lever{b.best(p.exact)}
	fmt.Fprintf(w, "The tracked bound predicts %s, and the exact bound %s.\n", anyOf(tracked), anyOf(exact))
	fmt.Fprintf(w, "Over one step %s.\nOver %s %s.\n", oneStep.judge(tracked, exact), span, long.judge(tracked, exact))
}
