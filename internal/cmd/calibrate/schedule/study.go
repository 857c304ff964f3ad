package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/regime/schedule"
)

// A trial fits some runs and predicts the losses of others, from a step on.
type trial struct {
	name            string
	fitted, unknown []schedule.Run
	from            int
}

// A study is a row of the table: trials of one kind, and the bars that they must meet.
type study struct {
	name                          string
	trials                        []trial
	maxError, maxWidth, maxRegret float64 // 0 sets no bar
}

// A score is how one or more trials went. Errors and half-widths are relative.
type score struct {
	fits, refused int
	errors        []float64 // the mean of each predicted run
	widths        []float64 // of each predicted loss
	held          []float64 // 1 for each loss inside its interval, else 0
	gapsHeld      []float64 // the same for the gaps between final losses
	gapWidths     []float64
	worstHeld     float64 // the lowest share held in one fit
	regret        float64 // the largest
}

func (t trial) score() score {
	s := score{fits: 1, worstHeld: 1}
	law, err := schedule.Fit(t.fitted...)
	if errors.Is(err, schedule.ErrUndetermined) {
		s.refused = 1
		return s
	}
	law = must(law, err)
	byLength := map[int][]schedule.Run{}
	longest := 0
	for _, run := range t.unknown {
		curve, err := law.Predict(run.Rates)
		if errors.Is(err, schedule.ErrUndetermined) {
			continue // it ends before the fitted losses begin
		}
		curve = must(curve, err)
		var sizes []float64
		for i, step := range run.Steps {
			if step < t.from {
				continue
			}
			got, want := curve.At(step), run.Losses[i]
			sizes = append(sizes, math.Abs(got.Estimate/want-1))
			s.widths = append(s.widths, (got.High-got.Low)/2/want)
			s.held = append(s.held, indicator(got.Low <= want && want <= got.High))
		}
		s.errors = append(s.errors, stat.Mean(sizes, nil))
		byLength[len(run.Rates)] = append(byLength[len(run.Rates)], run)
		longest = max(longest, len(run.Rates))
	}
	s.worstHeld = stat.Mean(s.held, nil)
	for length, runs := range byLength {
		if regret := s.compare(law, runs); length == longest {
			s.regret = regret
		}
	}
	return s
}

// compare ranks runs of one length at their last logged loss. It scores each gap,
// and returns the real loss of the predicted leader less that of the real one.
func (s *score) compare(law schedule.Law, runs []schedule.Run) (regret float64) {
	var schedules [][]float64
	var finals []float64
	for _, run := range runs {
		last := len(run.Steps) - 1
		schedules, finals = append(schedules, run.Rates[:run.Steps[last]]), append(finals, run.Losses[last])
	}
	outcomes := must(law.Compare(schedules...))
	leader := slices.IndexFunc(outcomes, func(o schedule.Outcome) bool { return o.Behind.High == 0 })
	for i, o := range outcomes {
		if gap := finals[i] - finals[leader]; i != leader {
			s.gapsHeld = append(s.gapsHeld, indicator(o.Behind.Low <= gap && gap <= o.Behind.High))
			s.gapWidths = append(s.gapWidths, (o.Behind.High-o.Behind.Low)/2/finals[i])
		}
	}
	return finals[leader] - slices.Min(finals)
}

func (s *score) add(t score) {
	s.fits, s.refused = s.fits+t.fits, s.refused+t.refused
	s.errors, s.widths, s.held = append(s.errors, t.errors...), append(s.widths, t.widths...), append(s.held, t.held...)
	s.gapsHeld, s.gapWidths = append(s.gapsHeld, t.gapsHeld...), append(s.gapWidths, t.gapWidths...)
	s.worstHeld, s.regret = min(s.worstHeld, t.worstHeld), max(s.regret, t.regret)
}

// meets reports whether the intervals hold 95% of losses and 90% in every fit,
// and the study's own bars are met. A study with bars may have no refusal.
func (s score) meets(bars study) bool {
	if s.refused > 0 && bars.maxError > 0 {
		return false
	}
	if s.refused == s.fits {
		return true
	}
	within := func(figure, bar float64) bool { return bar == 0 || figure <= bar }
	return stat.Mean(s.held, nil) >= 0.95 && s.worstHeld >= 0.9 && within(stat.Mean(s.errors, nil), bars.maxError) &&
		within(median(s.widths), bars.maxWidth) && within(s.regret, bars.maxRegret)
}

const header = `| Fitted on | Fits | Refused | Error | Half-width | Held | Held, worst fit | Gap's half-width | Gaps held | Regret |
|---|---|---|---|---|---|---|---|---|---|`

func (s score) String() string {
	if s.refused == s.fits {
		return fmt.Sprintf("%d | %d | | | | | | |", s.fits, s.refused)
	}
	return fmt.Sprintf("%d | %d | %.3f%% | %.2f%% | %.1f%% | %.1f%% | %.2f%% | %.0f%% | %.4f", s.fits, s.refused,
		100*stat.Mean(s.errors, nil), 100*median(s.widths), 100*stat.Mean(s.held, nil), 100*s.worstHeld,
		100*median(s.gapWidths), 100*stat.Mean(s.gapsHeld, nil), s.regret)
}

// printTable reports whether every study meets its bars.
func printTable(w io.Writer, studies []study, everyFit bool) bool {
	fmt.Fprintln(w, header)
	passed := true
	for _, study := range studies {
		total := score{worstHeld: 1}
		for _, t := range study.trials {
			s := t.score()
			total.add(s)
			if everyFit {
				fmt.Fprintf(w, "| … %s | %v |\n", t.name, s)
			}
		}
		verdict := ""
		if !total.meets(study) {
			passed, verdict = false, " MISSED"
		}
		fmt.Fprintf(w, "| %s | %v |%s\n", study.name, total, verdict)
	}
	return passed
}

func indicator(happened bool) float64 {
	if happened {
		return 1
	}
	return 0
}

func median(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}
