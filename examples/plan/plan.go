package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime/schedule"
)

// A plan is a law, and what it says of the schedules that a run could follow.
type plan struct {
	FinalLoss estimator.Interval `json:"final_loss"` // of the chosen schedule
	Chosen    string             `json:"chosen"`
	frame
	Settings  *settings   `json:"settings,omitempty"`
	Schedules []candidate `json:"schedules"`
	Levers    []candidate `json:"levers,omitempty"`

	Batches  []schedule.Recipe  `json:"batches,omitempty"`
	Critical estimator.Interval `json:"critical_batch,omitzero"`
	Next     *probe             `json:"next_run,omitempty"`

	Sound bool         `json:"sound"` // false if the back-test failed
	Own   *source      `json:"predicted,omitempty"`
	Logs  []source     `json:"logs"`
	Law   schedule.Law `json:"law"`

	chosen  candidate
	chooser schedule.Law // Law, with the planned warm-up as that of its best log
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
	if !p.batched() && (o.examples > 0 || o.batch > 0) {
		return nil, errors.New("-examples and -batch are in the logs' unit of batch, and the logs give none; name its column with -batch-column, or use -steps")
	}
	if err := p.fit(o.check); err != nil {
		return nil, err
	}
	p.chooser = p.Law
	var err error
	if o.current != "" {
		p.frame, err = p.continued(o)
	} else {
		p.frame, err = p.fresh(o)
	}
	if err != nil {
		return nil, err
	}
	if p.Schedules, err = p.compare(p.schedules()); err != nil {
		return nil, err
	}
	if o.current != "" {
		p.Levers, err = p.compare(p.levers())
	} else if o.predict == "" {
		err = p.survey(o)
	}
	if err != nil {
		return nil, err
	}
	return p, p.choose()
}

func (p *plan) batched() bool { return p.Logs[0].Batch > 0 }

// survey adds the least loss at each batch, and the run that would settle most.
func (p *plan) survey(o options) (err error) {
	p.Next = p.probe(o)
	if !p.batched() {
		return nil
	}
	p.Batches, p.Critical, err = p.chooser.ByBatch(p.Examples, schedule.Recipe{Peak: o.peak})
	if len(p.Batches) < 2 || errors.Is(err, schedule.ErrUndetermined) {
		p.Batches, p.Critical, err = nil, estimator.Interval{}, nil
	}
	return err
}

func (p *plan) choose() error {
	var names []string
	for _, c := range slices.Concat(p.Schedules, p.Levers) {
		if names = append(names, c.Name); c.Name == p.Chosen {
			p.FinalLoss, p.chosen, p.Settings = c.Final, c, p.settings(c)
			return nil
		}
	}
	return fmt.Errorf("-choose is %q, must be one of %q", p.Chosen, names)
}
