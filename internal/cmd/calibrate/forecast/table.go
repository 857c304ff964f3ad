package main

import (
	"fmt"
	"io"
	"math"
	"slices"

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

// relativeErrors prints as its median.
type relativeErrors []float64

func (e relativeErrors) median() float64 {
	if len(e) == 0 {
		return math.NaN()
	}
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(e)), nil)
}

func (e relativeErrors) String() string { return fmt.Sprintf("%.1f%%", 100*e.median()) }

// A score is how one kind of survey did.
type score struct {
	oneStep, keep, lever, bestOfAll tally
	errors, earlyErrors             relativeErrors

	unwarned, unwarnedOff, warnedOff tally
	decided, decidedRight, covered   tally
	bestStep, stepHeld, stepBounded  tally
}

func scoreOf(contests []contest, survey int) (s score) {
	for _, c := range contests {
		results := c.forecasts[survey].Results
		if c.counts() {
			s.oneStep.count(c.isBest(int(c.oneStep), levers, 0))
			s.keep.count(c.isBest(int(regime.Keep), levers, 0))
			s.lever.count(c.isBest(c.lever(survey), levers, 0))
			s.bestOfAll.count(c.isBest(least(results), len(results), 0.1))
		}
		for lever := range levers {
			if c.counts() {
				s.errors = append(s.errors, c.relativeError(survey, lever))
			} else if c.horizon > shortest {
				s.earlyErrors = append(s.earlyErrors, c.relativeError(survey, lever))
			}
		}
		verdict := c.verdicts[survey]
		if s.decided.count(verdict.Verdict == forecast.Decided); verdict.Verdict == forecast.Decided {
			s.decidedRight.count(c.isBest(verdict.Leader, levers, 0))
		}
		for _, b := range c.sweeps[survey].ByBatch {
			s.bestStep.count(c.holdsBestStep(b.Step.Estimate, b.Step.Estimate, 0.1))
			s.stepHeld.count(c.holdsBestStep(b.Step.Low, b.Step.High, 0))
			s.stepBounded.count(!math.IsInf(b.Step.High, 1))
		}
		for i, r := range results {
			if s.unwarned.count(len(r.Warnings) == 0); len(r.Warnings) > 0 {
				s.warnedOff.count(c.isFarOff(survey, i))
				continue
			}
			s.unwarnedOff.count(c.isFarOff(survey, i))
			whole := c.forecasts[allData].Results[i].Change.Estimate
			s.covered.count(r.Change.Low <= whole && whole <= r.Change.High)
		}
	}
	return s
}

// printTables reports whether all bars are met.
func printTables(w io.Writer, contests []contest) (met bool) {
	var scores [surveys]score
	for survey := range scores {
		scores[survey] = scoreOf(contests, survey)
	}
	fmt.Fprintln(w, "| Figure | Required | Every example a row | As a plain quadratic | In 16 parts | Rows of 2,048 examples | Curvature from 512 |\n|---|---|---|---|---|---|---|")
	s, met := scores[allData], true
	for _, row := range []struct {
		figure, required string
		met              bool
		cell             func(score) fmt.Stringer
	}{
		{"right lever", "≥ 95%", s.lever.share() >= 0.95, func(s score) fmt.Stringer { return s.lever }},
		{"median error of a lever's change", "≤ 10%", s.errors.median() <= 0.1, func(s score) fmt.Stringer { return s.errors }},
		{"best of the ten settings, to within 10%", "", true, func(s score) fmt.Stringer { return s.bestOfAll }},
		{"median error at the earliest checkpoint", "", true, func(s score) fmt.Stringer { return s.earlyErrors }},
		{"forecasts with no warning", "≥ 65%", s.unwarned.share() >= 0.65, func(s score) fmt.Stringer { return s.unwarned }},
		{"of those, far off", "≤ 4%", s.unwarnedOff.share() <= 0.04, func(s score) fmt.Stringer { return s.unwarnedOff }},
		{"of the others, far off", "", true, func(s score) fmt.Stringer { return s.warnedOff }},
		{"comparisons of the levers that name a best", "", true, func(s score) fmt.Stringer { return s.decided }},
		{"of those, right", "", true, func(s score) fmt.Stringer { return s.decidedRight }},
		{"best of seven steps with no warning is the best, to within 10%", "", true, func(s score) fmt.Stringer { return s.bestStep }},
		{"its range holds the best", "", true, func(s score) fmt.Stringer { return s.stepHeld }},
		{"its range has an upper limit", "", true, func(s score) fmt.Stringer { return s.stepBounded }},
	} {
		if !row.met {
			met, row.required = false, row.required+" MISSED"
		}
		fmt.Fprintf(w, "| %s | %s |", row.figure, row.required)
		for _, s := range scores {
			fmt.Fprintf(w, " %v |", row.cell(s))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "\nThe one-step bound picks the right lever in %v, and changing nothing is right in %v.\n", s.oneStep, s.keep)
	fmt.Fprintf(w, "With no warning, the interval from 2,048 examples holds the forecast from all the data in %v.\n", scores[fewRows].covered)
	printByRun(w, contests)
	printMisses(w, contests)
	return met
}

func printByRun(w io.Writer, contests []contest) {
	fmt.Fprintln(w, "\n| Run | Right lever: one-step bound | Forecast | Median error | No warning | Of those, far off |\n|---|---|---|---|---|---|")
	for len(contests) > 0 {
		end := slices.IndexFunc(contests, func(c contest) bool { return c.run != contests[0].run })
		if end < 0 {
			end = len(contests)
		}
		s := scoreOf(contests[:end], allData)
		fmt.Fprintf(w, "| %s | %v | %v | %v | %v | %v |\n", contests[0].run, s.oneStep, s.lever, s.errors, s.unwarned, s.unwarnedOff)
		contests = contests[end:]
	}
}

func printMisses(w io.Writer, contests []contest) {
	fmt.Fprintln(w, "\nWrong levers at any checkpoint and horizon, from all the data:")
	for _, c := range contests {
		if lever := c.lever(allData); !c.isBest(lever, levers, 0) {
			fmt.Fprintf(w, "- %v: %v for %v (%v)\n", c, regime.Lever(lever), regime.Lever(least(c.measured.Results[:levers])), c.verdicts[allData].Verdict)
		}
	}
	fmt.Fprintln(w, "\nFar off with no warning:")
	for _, c := range contests {
		for i, r := range c.forecasts[allData].Results {
			if len(r.Warnings) == 0 && c.isFarOff(allData, i) {
				fmt.Fprintf(w, "- %v, %s: %+.2g for %+.2g\n", c, r.Setting.Name, r.Change.Estimate, c.measured.Results[i].Change.Estimate)
			}
		}
	}
}
