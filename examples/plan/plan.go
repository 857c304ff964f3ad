package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime/schedule"
)

// A plan is a law, and what it says of the schedules that a run could follow.
type plan struct {
	FinalLoss estimator.Interval `json:"final_loss"` // of the chosen schedule
	Chosen    string             `json:"chosen"`
	frame
	Schedules []candidate  `json:"schedules"`
	Own       *source      `json:"predicted,omitempty"`
	Logs      []source     `json:"logs"`
	Law       schedule.Law `json:"law"`

	rates []float64 // of the chosen schedule
}

// A frame is what the schedules have in common.
type frame struct {
	Steps  int     `json:"steps"`
	Peak   float64 `json:"peak"`   // the rate from which they cool down
	Warmup int     `json:"warmup"` // 0 for a run that is under way
	Done   int     `json:"steps_done"`

	steady []float64 // the rates with no cooldown
}

// A candidate is one schedule.
type candidate struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Shape       schedule.Shape     `json:"shape,omitzero"`
	CoolsFrom   int                `json:"cools_from,omitzero"` // the step at which its Shape leaves the steady rate
	Final       estimator.Interval `json:"final_loss"`
	Behind      estimator.Interval `json:"behind"`

	rates []float64
}

const (
	bestName = "best"
	ownName  = "yours"
)

func newPlan(logs []source, o options) (*plan, error) {
	p := &plan{Logs: logs, Chosen: cmp.Or(o.choose, bestName)}
	var past schedule.Run
	if o.current != "" {
		past = logs[0].run
	}
	if o.predict != "" {
		own, err := readSchedule(o, past)
		if err != nil {
			return nil, err
		}
		p.Own, p.Chosen = &own, cmp.Or(o.choose, ownName)
	}
	var err error
	if p.frame, err = newFrame(logs, p.Own, past.Rates, o); err != nil {
		return nil, err
	}
	if p.Law, err = fit(logs); err != nil {
		return nil, err
	}
	if err := p.compare(); err != nil {
		return nil, err
	}
	return p, p.choose()
}

var runIndex = regexp.MustCompile(`runs\[(\d+)\]`)

// fit fits the law, and in an error calls the runs by their files.
func fit(logs []source) (schedule.Law, error) {
	var runs []schedule.Run
	for _, log := range logs {
		runs = append(runs, log.run)
	}
	law, err := schedule.Fit(runs...)
	if err != nil {
		return law, errors.New(runIndex.ReplaceAllStringFunc(err.Error(), func(run string) string {
			i, _ := strconv.Atoi(runIndex.FindStringSubmatch(run)[1])
			return logs[i].File
		}))
	}
	return law, nil
}

// newFrame takes the length, the peak and the warm-up from the flags, and what
// they leave open from the user's schedule, or else from the logs.
func newFrame(logs []source, own *source, past []float64, o options) (frame, error) {
	models := logs
	if own != nil {
		models = []source{*own}
	}
	var f frame
	for _, m := range models {
		f.Steps = max(f.Steps, m.Updates)
		if peak := slices.Max(m.run.Rates); peak > f.Peak || peak == f.Peak && m.warmup > f.Warmup {
			f.Peak, f.Warmup = peak, m.warmup
		}
	}
	f.Steps, f.Peak = cmp.Or(o.steps, f.Steps), cmp.Or(o.peak, f.Peak)
	if o.warmup != unknown && own == nil {
		f.Warmup = o.warmup
	}

	if f.Done = len(past); f.Done > 0 {
		f.Peak, f.Warmup = past[f.Done-1], 0
		if f.Steps <= f.Done {
			return frame{}, fmt.Errorf("-steps is %d, but %s has reached step %d; give the length of the whole run", f.Steps, o.current, f.Done)
		}
		if f.Peak == 0 {
			return frame{}, fmt.Errorf("%s has cooled down to a rate of 0; cut its log at the checkpoint from which it will go on", o.current)
		}
		f.steady = hold(past, f.Peak, f.Steps)
		return f, nil
	}
	if f.Steps <= f.Warmup {
		return frame{}, fmt.Errorf("a run of %d steps ends within its warm-up of %d; raise -steps or lower -warmup", f.Steps, f.Warmup)
	}
	var err error
	f.steady, err = schedule.Shape{Warmup: float64(f.Warmup) / float64(f.Steps)}.Rates(f.Peak, f.Steps)
	return f, err
}

// free is the share of the run in which a cooldown can take place.
func (f frame) free() float64 { return float64(f.Steps-f.Warmup-f.Done) / float64(f.Steps) }

// shaped returns the steady rates times a shape.
func (f frame) shaped(name string, shape schedule.Shape) candidate {
	rates := slices.Clone(f.steady)
	for k := f.Done; k < len(rates); k++ {
		rates[k] *= shape.At(float64(k) / float64(f.Steps))
	}
	c := candidate{Name: name, Description: shape.String(), Shape: shape, rates: rates}
	if shape.Share > 0 {
		c.CoolsFrom = f.Steps - int(math.Round(shape.Share*float64(f.Steps)))
	}
	return c
}

// usual returns the schedules that people use, as far as there is room for them.
func (f frame) usual() (all []candidate) {
	overTheRest := func(shape schedule.Shape) schedule.Shape {
		shape.Share = f.free()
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
		if s.shape.Share <= f.free() {
			all = append(all, f.shaped(s.name, s.shape))
		}
	}
	return all
}

// compare lists the schedules with their final losses. One that the logs cannot
// judge is an error if the user chose it, and is otherwise left out.
func (p *plan) compare() error {
	var all []candidate
	if p.Own != nil {
		all = append(all, candidate{Name: ownName, Description: "as in its file", rates: p.Own.run.Rates})
	}
	shape, _, err := p.Law.BestCooldown(p.steady, p.Warmup+p.Done)
	if err != nil {
		return err
	}
	all = slices.Concat(all, []candidate{p.shaped(bestName, shape)}, p.usual())
	if p.judge(all) == nil {
		return nil
	}
	var judged []candidate
	for _, c := range all {
		if _, err := p.Law.Compare(c.rates); err == nil {
			judged = append(judged, c)
		} else if c.Name == p.Chosen {
			return fmt.Errorf("the schedule %q: %w", c.Name, cmp.Or(errors.Unwrap(err), err))
		}
	}
	return p.judge(judged)
}

// judge makes the candidates the plan's schedules, with their outcomes.
func (p *plan) judge(candidates []candidate) error {
	var rates [][]float64
	for _, c := range candidates {
		rates = append(rates, c.rates)
	}
	outcomes, err := p.Law.Compare(rates...)
	for i, outcome := range outcomes {
		candidates[i].Final, candidates[i].Behind = outcome.Final, outcome.Behind
	}
	p.Schedules = candidates
	return err
}

func (p *plan) choose() error {
	var names []string
	for _, c := range p.Schedules {
		if names = append(names, c.Name); c.Name == p.Chosen {
			p.FinalLoss, p.rates = c.Final, c.rates
			return nil
		}
	}
	return fmt.Errorf("-choose is %q, must be one of %q", p.Chosen, names)
}
