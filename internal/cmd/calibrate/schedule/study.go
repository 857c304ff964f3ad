package main

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime/schedule"
)

// A trial fits some runs and predicts others: their final losses and, if from is
// not 0, their curves from that step on.
type trial struct {
	name            string
	fitted, unknown []schedule.Run
	from            int
}

// A study is a row of a table: trials of one kind, and the bars that they must meet.
type study struct {
	name   string
	trials []trial
	bars   map[*figure]float64
}

// A score lists what happened in one or more trials. Errors and half-widths are
// relative, and an event is 1 if it happened and 0 if not.
type score struct {
	fitted, answered         []float64 // events
	errors, widths, held     []float64 // along curves; an error is the mean of one run
	heldInAFit               []float64
	finalErrors              []float64 // the mean of one fit
	finalWidths, finalsHeld  []float64
	gapWidths, gapsHeld      []float64 // between a final loss and the leader's of its length
	ruledOutButBetter        []float64 // an event for each run that was ruled out
	regrets, absoluteRegrets []float64 // among the longest runs of one fit
}

// refused reports whether the logs could not tell. Any other error is a fault here.
func refused(err error) bool {
	if errors.Is(err, schedule.ErrUndetermined) {
		return true
	}
	return must(false, err)
}

func (s *score) add(t trial) {
	law, err := schedule.Fit(t.fitted...)
	if s.fitted = append(s.fitted, event(err == nil)); refused(err) {
		s.answered = append(s.answered, make([]float64, len(t.unknown))...)
		return
	}
	var answered []schedule.Run
	var finalErrors []float64
	heldBefore := len(s.held)
	for _, run := range t.unknown {
		outcomes, err := law.ComparePlans(planOf(run))
		if s.answered = append(s.answered, event(err == nil)); refused(err) {
			continue
		}
		got, want := outcomes[0].Final, final(run)
		finalErrors = append(finalErrors, math.Abs(got.Estimate/want-1))
		s.finalWidths, s.finalsHeld = append(s.finalWidths, halfWidth(got)/want), append(s.finalsHeld, holds(got, want))
		if answered = append(answered, run); t.from > 0 {
			s.addCurve(must(law.Predict(run.Rates, run.Batches...)), run, t.from)
		}
	}
	if len(answered) == 0 {
		return
	}
	s.finalErrors, s.heldInAFit = append(s.finalErrors, mean(finalErrors)), append(s.heldInAFit, mean(s.held[heldBefore:]))
	slices.SortStableFunc(answered, func(a, b schedule.Run) int { return int(examples(b) - examples(a)) })
	for longest := true; len(answered) > 0; longest = false {
		alike := slices.IndexFunc(answered, func(r schedule.Run) bool { return examples(r) < 0.98*examples(answered[0]) })
		if alike < 0 {
			alike = len(answered)
		}
		if chosen, best := s.addGaps(law, answered[:alike]); longest {
			s.regrets, s.absoluteRegrets = append(s.regrets, chosen/best-1), append(s.absoluteRegrets, chosen-best)
		}
		answered = answered[alike:]
	}
}

func (s *score) addCurve(curve schedule.Curve, run schedule.Run, from int) {
	var sizes []float64
	for i, step := range run.Steps {
		if got, want := curve.At(step), run.Losses[i]; step >= from {
			sizes = append(sizes, math.Abs(got.Estimate/want-1))
			s.widths, s.held = append(s.widths, halfWidth(got)/want), append(s.held, holds(got, want))
		}
	}
	s.errors = append(s.errors, mean(sizes))
}

// addGaps ranks runs of one length. It returns the real final loss of the one that
// was predicted to lead, and of the one that did.
func (s *score) addGaps(law schedule.Law, runs []schedule.Run) (chosen, best float64) {
	var plans []schedule.Plan
	var finals []float64
	for _, run := range runs {
		plans, finals = append(plans, planOf(run)), append(finals, final(run))
	}
	outcomes := must(law.ComparePlans(plans...))
	leader := slices.IndexFunc(outcomes, func(o schedule.Outcome) bool { return o.Behind.High == 0 })
	for i, o := range outcomes {
		if o.Behind.High == 0 {
			continue
		}
		gap := finals[i] - finals[leader]
		s.gapWidths, s.gapsHeld = append(s.gapWidths, halfWidth(o.Behind)/finals[i]), append(s.gapsHeld, holds(o.Behind, gap))
		if o.Behind.Low > 0 {
			s.ruledOutButBetter = append(s.ruledOutButBetter, event(gap < 0))
		}
	}
	return finals[leader], slices.Min(finals)
}

// planOf returns a run up to its last logged loss.
func planOf(run schedule.Run) schedule.Plan {
	n := run.Steps[len(run.Steps)-1]
	return schedule.Plan{Rates: run.Rates[:n], Batches: run.Batches[:min(n, len(run.Batches))]}
}

func examples(run schedule.Run) float64 {
	if len(run.Batches) > 1 {
		return floats.Sum(run.Batches)
	}
	return float64(len(run.Rates)) * max(floats.Sum(run.Batches), 1)
}

func final(run schedule.Run) float64         { return run.Losses[len(run.Losses)-1] }
func halfWidth(i estimator.Interval) float64 { return (i.High - i.Low) / 2 }

func holds(i estimator.Interval, x float64) float64 { return event(i.Low <= x && x <= i.High) }

func event(happened bool) float64 {
	if happened {
		return 1
	}
	return 0
}

// These summaries are NaN where there are no values.

func mean(values []float64) float64 { return stat.Mean(values, nil) }

func quantile(p float64, values []float64) float64 {
	if len(values) == 0 || floats.HasNaN(values) {
		return math.NaN()
	}
	return stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}
