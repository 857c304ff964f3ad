package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
)

// A tally counts how often something happened.
type tally struct{ happened, trials int }

func (t *tally) count(happened bool) {
	if t.trials++; happened {
		t.happened++
	}
}

func (t tally) share() float64 { return float64(t.happened) / float64(t.trials) }

func (t tally) String() string {
	if t.trials < 200 {
		return fmt.Sprintf("%d of %d", t.happened, t.trials)
	}
	return fmt.Sprintf("%.1f%% of %d", 100*t.share(), t.trials)
}

// ratios print as their median.
type ratios []float64

func (r ratios) median() float64 {
	if len(r) == 0 {
		return math.NaN()
	}
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(r)), nil)
}

func (r ratios) String() string { return fmt.Sprintf("%.2g", r.median()) }

// A score is how one kind of survey did.
type score struct {
	keep, lever, decided, decidedRight, stepHeld tally
	errors, halfWidths                           ratios

	unwarned, sharp                              tally
	covered, behindCovered, ruledOut, wronglyOut tally // among the unwarned
}

func scoreOf(contests []contest, survey int) (s score) {
	for _, c := range contests {
		s.addLevers(c, c.verdicts[survey])
		all := c.forecasts[survey]
		for _, b := range all.ByBatch {
			if b.Batch == batch {
				s.stepHeld.count(c.holdsBestStep(b))
			}
		}
		for i, r := range all.Results {
			s.unwarned.count(len(r.Warnings) == 0)
			if len(r.Warnings) > 0 {
				continue
			}
			s.covered.count(c.change(i).meets(r.Change))
			s.halfWidths = append(s.halfWidths, (r.Change.High-r.Change.Low)/2/(math.Abs(r.Drift)+r.Noise))
			if i == all.Leader {
				continue
			}
			s.behindCovered.count(c.behind(i, all.Leader).meets(r.Behind))
			s.ruledOut.count(r.RuledOut)
			if r.RuledOut {
				s.wronglyOut.count(!c.matches(all.Leader, i))
			}
		}
	}
	return s
}

func (s *score) addLevers(c contest, verdict forecast.Comparison) {
	s.decided.count(verdict.Verdict == forecast.Decided)
	if verdict.Verdict == forecast.Decided {
		s.decidedRight.count(c.isBestLever(verdict.Leader))
	}
	s.sharp.count(slices.ContainsFunc(verdict.Results, func(r forecast.Result) bool { return warnsOf(r, forecast.WarnSharpExamples) }))
	if !c.isSettled() {
		return
	}
	s.keep.count(c.isBestLever(int(regime.Keep)))
	s.lever.count(c.isBestLever(least(verdict.Results)))
	for lever, r := range verdict.Results {
		s.errors = append(s.errors, math.Abs(r.Change.Estimate-c.change(lever).mean)/(math.Abs(r.Drift)+r.Noise))
	}
}

// A line of a table may have a bar for the first survey. One that begins with "aim"
// is for how much the forecast says, and not for whether that is true.
type line struct {
	figure, bar string
	misses      bool
	cell        func(score) fmt.Stringer
}

func lines(s score) []line {
	return []line{
		{"Forecasts with no warning", "aim: ≥ 65%", s.unwarned.share() < 0.65, func(s score) fmt.Stringer { return s.unwarned }},
		{"Of those, the interval holds the real change", "≥ 93%", s.covered.share() < 0.93, func(s score) fmt.Stringer { return s.covered }},
		{"Of those, the interval holds the real distance behind the leader", "≥ 90%", s.behindCovered.share() < 0.9, func(s score) fmt.Stringer { return s.behindCovered }},
		{"Their median half-width, over the size", "aim: ≤ 0.4", s.halfWidths.median() > 0.4, func(s score) fmt.Stringer { return s.halfWidths }},
		{"Rivals ruled out", "aim: ≥ 45%", s.ruledOut.share() < 0.45, func(s score) fmt.Stringer { return s.ruledOut }},
		{"Of those, really better than the leader", "≤ 1%", s.wronglyOut.share() > 0.01, func(s score) fmt.Stringer { return s.wronglyOut }},
		{"Comparisons of the levers that name a best", "", false, func(s score) fmt.Stringer { return s.decided }},
		{"Of those, right", "", false, func(s score) fmt.Stringer { return s.decidedRight }},
		{"Comparisons of the levers that warn of sharp examples", "< 5%", s.sharp.share() >= 0.05, func(s score) fmt.Stringer { return s.sharp }},
		{"The range of steps holds the best", "", false, func(s score) fmt.Stringer { return s.stepHeld }},
		{"The lever of least forecast is right", "", false, func(s score) fmt.Stringer { return s.lever }},
		{"Changing nothing is right", "", false, func(s score) fmt.Stringer { return s.keep }},
		{"Median error of a lever's change, over the size", "", false, func(s score) fmt.Stringer { return s.errors }},
	}
}

// printTable reports whether all bars but the aims are met.
func printTable(w io.Writer, contests []contest) (met bool) {
	var scores [surveys]score
	for survey := range scores {
		scores[survey] = scoreOf(contests, survey)
	}
	fmt.Fprintln(w, "| Figure | Bar | All the data | No `CrossEntropy` | No `StepSum` | Rows of 2,048 examples | Curvature from 512 |\n|---|---|---|---|---|---|---|")
	met = true
	for _, l := range lines(scores[allData]) {
		if l.misses {
			met = met && strings.HasPrefix(l.bar, "aim")
			l.bar += ", MISSED"
		}
		fmt.Fprintf(w, "| %s | %s |", l.figure, l.bar)
		for _, s := range scores {
			fmt.Fprintf(w, " %v |", l.cell(s))
		}
		fmt.Fprintln(w)
	}
	return met
}

func printByRun(w io.Writer, runs [][]contest) {
	fmt.Fprintln(w, "| Run | No warning | Change held | Distance held | Half-width | Ruled out | Wrongly | Right lever | Median error |\n|---|---|---|---|---|---|---|---|---|")
	for _, contests := range runs {
		s := scoreOf(contests, allData)
		fmt.Fprintf(w, "| %s | %v | %v | %v | %v | %v | %v | %v | %v |\n", contests[0].run.name,
			s.unwarned, s.covered, s.behindCovered, s.halfWidths, s.ruledOut, s.wronglyOut, s.lever, s.errors)
	}
}

func printMisses(w io.Writer, contests []contest) {
	fmt.Fprintln(w, "Intervals with no warning that miss, from all the data:")
	for _, c := range contests {
		for i, r := range c.forecasts[allData].Results {
			if len(r.Warnings) == 0 && !c.change(i).meets(r.Change) {
				fmt.Fprintf(w, "- %v, %s: %v for %.3g\n", c, r.Setting.Name, r.Change, c.change(i).mean)
			}
		}
	}
}
