package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime/schedule"
)

// A candidate is one schedule.
type candidate struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Steps       int                `json:"steps"`
	Shape       schedule.Shape     `json:"shape,omitzero"`
	CoolsFrom   int                `json:"cools_from,omitzero"` // the step at which its Shape leaves the steady rate
	Ramp        schedule.Shape     `json:"ramp,omitzero"`       // of its batch
	Final       estimator.Interval `json:"final_loss"`
	Behind      estimator.Interval `json:"behind"`
	Refusal     string             `json:"refusal,omitempty"` // why a lever has no forecast

	plan  schedule.Plan
	lever bool
}

func (f frame) candidate(name string, rest schedule.Recipe) candidate {
	c := candidate{Name: name, Steps: f.Done + rest.Steps, Ramp: rest.Ramp, plan: f.then(rest)}
	if decay := int(math.Round(rest.Shape.Share * float64(rest.Steps))); decay > 0 {
		c.Shape, c.CoolsFrom = rest.Shape.WithWarmup(0), c.Steps-decay
		c.Shape.Share = rest.Shape.Share * (float64(rest.Steps) / float64(c.Steps))
	}
	c.Description = c.Shape.String()
	return c
}

// schedules returns the user's, the best, and those that people use, as far as there is room for them.
func (p *plan) schedules() (all []candidate) {
	if p.Own != nil {
		all = append(all, candidate{Name: ownName, Description: "as in its file", Steps: p.Own.Updates, plan: p.Own.plan()})
	}
	all = append(all, p.candidate(bestName, p.best))
	overTheRest := func(shape schedule.Shape) schedule.Shape {
		shape.Share = p.free()
		return shape
	}
	for _, s := range []struct {
		name  string
		shape schedule.Shape
	}{
		{"constant", schedule.Shape{}},
		{"linear10", schedule.Cooldown(0.1)},
		{"linear20", schedule.Cooldown(0.2)},
		{"sqrt20", schedule.SqrtCooldown(0.2)},
		{"linear", overTheRest(schedule.Ramp(0))},
		{"cosine", overTheRest(schedule.Cosine(0))},
		{"cosine-tenth", overTheRest(schedule.Cosine(0.1))},
	} {
		if s.shape.Share <= p.free() {
			all = append(all, p.candidate(s.name, p.shaped(s.shape)))
		}
	}
	return all
}

// leverage is the factor by which the step is divided, or the batch multiplied.
const leverage = 4

// levers returns the chapter's three choices for a run that is under way, on equal examples.
func (p *plan) levers() []candidate {
	lever := func(name, description string, rest schedule.Recipe) candidate {
		c := p.candidate(name, rest)
		c.Description, c.lever = description, true
		return c
	}
	keep := p.shaped(schedule.Shape{})
	decay, grow := keep, keep
	decay.Peak /= leverage
	grow.Batch, grow.Steps = leverage*cmp.Or(keep.Batch, 1), max(1, (keep.Steps+leverage/2)/leverage)
	return []candidate{
		lever("keep", fmt.Sprintf("a rate of %.4g from now on", keep.Peak), keep),
		lever("decay", fmt.Sprintf("a rate of %.4g from now on", decay.Peak), decay),
		lever("grow", fmt.Sprintf("%d times the batch from now on", leverage), grow),
	}
}

// compare gives the candidates their outcomes. One that the logs cannot judge is an
// error if the user chose it. Otherwise a lever says why, and a schedule is left out.
func (p *plan) compare(all []candidate) (listed []candidate, err error) {
	var plans []schedule.Plan
	for _, c := range all {
		_, err := p.Law.ComparePlans(c.plan)
		switch {
		case err == nil:
			listed, plans = append(listed, c), append(plans, c.plan)
		case c.Name == p.Chosen || !errors.Is(err, schedule.ErrUndetermined):
			return nil, fmt.Errorf("the schedule %q: %w", c.Name, withFlags(err))
		case c.lever:
			if c.Refusal = withFlags(err).Error(); !p.batched() {
				c.Refusal = "the logs give no batch; log it, or name its column with -batch-column"
			}
			c.Final.High, c.Behind.High = math.Inf(1), math.Inf(1)
			listed = append(listed, c)
		}
	}
	outcomes, err := p.Law.ComparePlans(plans...)
	for i := range listed {
		if c := &listed[i]; err == nil && c.Refusal == "" {
			c.Final, c.Behind, outcomes = outcomes[0].Final, outcomes[0].Behind, outcomes[1:]
			if c.Name == bestName {
				c.Final = cmp.Or(p.best.Final, c.Final) // which allows for having been chosen
			}
		}
	}
	return listed, err
}

// withFlags puts an error of ComparePlans, for one plan, in the command's terms.
func withFlags(err error) error {
	if err = cmp.Or(errors.Unwrap(err), err); errors.Is(err, estimator.ErrInvalidArgument) {
		return fmt.Errorf("%w; give -batch, or a column of batches", err)
	}
	return err
}
