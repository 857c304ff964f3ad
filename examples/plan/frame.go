package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/regime/schedule/runlog"
)

// A frame is what the schedules have in common.
type frame struct {
	Steps    int     `json:"steps"`
	Examples float64 `json:"examples,omitzero"`
	Peak     float64 `json:"peak"`           // the rate from which they cool down
	Batch    float64 `json:"batch,omitzero"` // the mean
	Warmup   int     `json:"warmup"`         // 0 for a run that is under way
	Done     int     `json:"steps_done"`

	Target float64            `json:"target,omitzero"`
	Needed estimator.Interval `json:"target_length,omitzero"` // in examples, or in steps if the logs give no batch

	past   schedule.Plan
	moving bool            // the past ends while its rate is still rising or falling
	best   schedule.Recipe // the rest of the run, with the cooldown that ends lowest
}

// fresh chooses a new run, as far as the flags and the user's schedule leave it open.
func (p *plan) fresh(o options) (f frame, err error) {
	within, steps := schedule.Recipe{Steps: o.maxSteps, Peak: o.peak, Batch: o.batch}, o.steps
	if own := p.Own; own != nil {
		if _, err := p.Law.ComparePlans(own.plan()); err != nil {
			return f, fmt.Errorf("%s: %w", own.File, withFlags(err))
		}
		within.Peak, within.Batch, steps, o.warmup = own.Peak, own.Batch, own.Updates, own.warmup
	}
	if o.warmup != unknown {
		p.chooser.Best.Shape.Warmup = float64(o.warmup) / float64(p.Law.Best.Steps)
	}
	length := o.examples
	switch {
	case steps > 0 && p.batched(): // steps are no measure of work until the batch is fixed
		within.Batch = cmp.Or(within.Batch, p.whole(p.Law.Best.Batch))
		length = float64(steps) * within.Batch
	case steps > 0:
		length = float64(steps)
	case length == 0:
		for _, log := range p.Logs {
			length = max(length, log.length())
		}
	}
	choose := func() (err error) {
		if f.Target = o.target; o.target > 0 {
			f.best, f.Needed, err = p.chooser.Shortest(o.target, within)
		} else {
			f.best, err = p.chooser.Choose(length, within)
		}
		if errors.Is(err, estimator.ErrInvalidArgument) && o.maxSteps > 0 {
			return fmt.Errorf("-max-steps contradicts the length and the batch: %w; raise it, or change -examples, -steps or -batch", err)
		}
		return err
	}
	if err := choose(); err != nil {
		return f, err
	}
	if batch, chosen := p.whole(f.best.Batch), f.best.Final; within.Batch == 0 && batch != f.best.Batch {
		if within.Batch, within.Ramp = batch, f.best.Ramp; choose() != nil {
			within.Batch++ // rounding down may break the cap on the steps
			if err := choose(); err != nil {
				return f, err
			}
		}
		f.best.Final.High = max(f.best.Final.High, chosen.High) // the batch was chosen all the same
	}
	if f.best.Steps > runlog.MaxSteps {
		return f, fmt.Errorf("the run takes %d steps, over the limit of %d; shorten it, or give -max-steps or a larger -batch", f.best.Steps, runlog.MaxSteps)
	}
	f.Steps, f.Peak, f.Warmup = f.best.Steps, f.best.Peak, int(math.Round(f.best.Shape.Warmup*float64(f.best.Steps)))
	f.Batch = f.best.Batch * (1 + f.best.Ramp.At(1-1/float64(f.Steps))) / 2
	f.Examples = f.Batch * float64(f.Steps)
	return f, nil
}

// whole rounds a batch, if the logs count theirs in whole numbers.
func (p *plan) whole(batch float64) float64 {
	if !p.batched() || slices.ContainsFunc(p.Logs, func(log source) bool { return log.run.Batches[0] != math.Round(log.run.Batches[0]) }) {
		return batch
	}
	return max(1, math.Round(batch))
}

// continued has the first log go on from its last rate and batch.
func (p *plan) continued(o options) (f frame, err error) {
	now := p.Logs[0]
	f = frame{Steps: o.steps, Done: now.Updates, Peak: now.run.Rates[now.Updates-1], past: now.plan()}
	var batch float64
	if p.batched() { // the very last may be the short one of an epoch
		batch = slices.Max(now.run.Batches[max(0, len(now.run.Batches)-2):])
	}
	if own := p.Own; own != nil { // its rivals read as many examples
		if f.Steps = own.Updates; p.batched() && own.Batch > 0 {
			f.Steps = f.Done + max(1, int(min(math.Round((own.examples()-now.examples())/batch), runlog.MaxSteps)))
		}
	} else if o.examples > 0 {
		f.Steps = f.Done + int(min((o.examples-now.examples())/batch, runlog.MaxSteps))
	}
	f.moving = math.Abs(now.run.Rates[f.Done-1-f.Done/50]/f.Peak-1) > 0.005 || now.warmup >= f.Done-1
	switch {
	case f.Steps <= f.Done && o.examples > 0:
		return f, fmt.Errorf("-examples is %g, but %s has read %.0f; give the length of the whole run", o.examples, o.current, now.examples())
	case f.Steps <= f.Done:
		return f, fmt.Errorf("-steps is %d, but %s has reached step %d; give the length of the whole run", f.Steps, o.current, f.Done)
	case f.Peak == 0:
		return f, fmt.Errorf("%s has cooled down to a rate of 0; cut its log at the checkpoint from which it will go on", o.current)
	}
	f.best = schedule.Recipe{Steps: f.Steps - f.Done, Peak: f.Peak, Batch: batch}
	f.Examples = now.examples() + batch*float64(f.best.Steps)
	f.Batch = f.Examples / float64(f.Steps)

	steady, err := updatesOf(f.then(f.best))
	if err != nil {
		return f, err
	}
	shape, _, err := p.Law.BestCooldown(steady.Rates, f.Done, steady.Batches...)
	f.best = f.shaped(shape)
	return f, err
}

// then returns the whole run that goes on as a recipe. Its cooldown takes whole steps, as a trainer's does.
func (f frame) then(rest schedule.Recipe) schedule.Plan {
	rest.Shape.Share = math.Round(rest.Shape.Share*float64(rest.Steps)) / float64(rest.Steps)
	if rest.Shape.Share == 0 {
		rest.Shape = schedule.Shape{Warmup: rest.Shape.Warmup}
	}
	f.past.Then = rest
	return f.past
}

// shaped returns the rest of the run under a shape whose Share is of the whole run.
func (f frame) shaped(shape schedule.Shape) schedule.Recipe {
	rest := f.best
	rest.Shape, rest.Outcome = shape.WithWarmup(rest.Shape.Warmup), schedule.Outcome{}
	rest.Shape.Share = min(shape.Share*(float64(f.Steps)/float64(rest.Steps)), 1)
	return rest
}

// length is in the unit of [source.length].
func (f frame) length() float64 { return cmp.Or(f.Examples, float64(f.Steps)) }

// free is the share of the run in which a cooldown can take place.
func (f frame) free() float64 { return float64(f.Steps-f.Warmup-f.Done) / float64(f.Steps) }

func (s source) plan() schedule.Plan {
	return schedule.Plan{Rates: s.run.Rates, Batches: s.run.Batches}
}

// updatesOf spells out the rate of every update of a plan, and the batch unless there is only one.
func updatesOf(plan schedule.Plan) (schedule.Plan, error) {
	if plan.Then.Steps == 0 {
		return plan, nil
	}
	rest, err := plan.Then.Plan()
	if err != nil || len(plan.Rates) == 0 {
		return rest, err
	}
	each := func(p schedule.Plan) []float64 { return slices.Repeat(p.Batches, len(p.Rates)/max(len(p.Batches), 1)) }
	return schedule.Plan{Rates: slices.Concat(plan.Rates, rest.Rates), Batches: slices.Concat(each(plan), each(rest))}, nil
}

// curve returns the updates of a plan, and its forecast after each.
func (p *plan) curve(plan schedule.Plan) (run schedule.Plan, curve schedule.Curve, err error) {
	if run, err = updatesOf(plan); err == nil {
		curve, err = p.Law.Predict(run.Rates, run.Batches...)
	}
	return run, curve, err
}
