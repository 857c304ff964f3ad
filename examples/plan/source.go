package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/examples/internal/runlog"
	"github.com/gradregime/gradregime/regime/schedule"
)

// A source is a run or a schedule, with how it was read.
type source struct {
	File    string   `json:"file"`
	Columns columns  `json:"columns"`
	Updates int      `json:"steps"`
	Losses  int      `json:"losses,omitzero"`
	Notes   []string `json:"notes,omitempty"`

	run schedule.Run
}

type columns struct {
	Step string `json:"step"`
	Rate string `json:"lr"`
	Loss string `json:"loss,omitempty"`
}

const (
	demoModel  = "luo_100m"
	demoSteps  = 72000 // three times the logs; two real runs of this length check the forecast
	demoNotice = "These are public runs of a language model of 100M weights, from Luo et al. (2025). For yours, name their logs."
)

func publicRuns(options) ([]source, error) {
	names := []string{"cosine_24000", "constant_24000", "wsdcon_9"}
	runs, err := curves.Load(demoModel, names...)
	var sources []source
	for i, r := range runs {
		sources = append(sources, source{File: names[i], Columns: columns{"step", "lr", "loss"}, Updates: len(r.Rates), Losses: len(r.Losses), run: r})
	}
	return sources, err
}

// readLogs returns each log once, and first the one of -continue.
func readLogs(o options) ([]source, error) {
	paths := o.logs
	if o.current != "" {
		paths = append([]string{o.current}, paths...)
	}
	var logs []*runlog.Log
	var files []os.FileInfo
	for _, path := range paths {
		file, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(files, func(other os.FileInfo) bool { return os.SameFile(file, other) }) {
			continue
		}
		log, err := runlog.Load(path, o.names)
		if err != nil {
			return nil, err
		}
		logs, files = append(logs, log), append(files, file)
	}
	histories, err := runlog.Histories(logs...)
	if err != nil {
		return nil, err
	}
	sources := make([]source, len(histories))
	for i, h := range histories {
		if sources[i], err = newSource(h, o.warmup); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// readSchedule reads the file of -predict. It takes over from the rates of the
// updates that are past, if there are any.
func readSchedule(o options, past []float64) (source, error) {
	load := func(names runlog.Names) (runlog.History, error) {
		log, err := runlog.Load(o.predict, names)
		if err != nil {
			return runlog.History{}, err
		}
		return log.Schedule()
	}
	h, err := load(o.names)
	if err != nil && (o.names.Step != nil || o.names.Rate != nil) { // the flags may be for the logs alone
		h, err = load(runlog.Names{})
	}
	if err != nil {
		return source{}, err
	}
	if done := len(past); done > 0 {
		if slices.Max(h.Rate.Steps) <= done {
			return source{}, fmt.Errorf("%s ends by step %d, which the run has reached; count its steps from the start of the run", o.predict, done)
		}
		if h.Rate.Steps[0] >= done {
			h.Rate = prepend(h.Rate, done-1, past[done-1])
		}
		if h.Rate.Steps[0] > 0 { // the warm-up is past, and need not be asked for
			h.Rate = prepend(h.Rate, 0, past[0])
		}
	}
	s, err := newSource(h, o.warmup)
	copy(s.run.Rates, past)
	return s, err
}

func newSource(h runlog.History, warmup int) (source, error) {
	s := source{File: h.Path, Columns: columns{h.StepName, h.Rate.Name, h.Loss.Name}, Losses: len(h.Loss.Steps), Notes: h.Notes}
	lastRate := slices.Max(h.Rate.Steps)
	s.Updates = slices.Max(append([]int{lastRate}, h.Loss.Steps...))
	if s.Updates < 1 || s.Updates > maxSteps {
		return source{}, fmt.Errorf("%s: its last step is %d, must be from 1 to the limit of %d; does %q count updates?", h.Path, s.Updates, maxSteps, h.StepName)
	}
	corners, err := s.withWarmup(h.Rate, warmup)
	if err != nil {
		return source{}, fmt.Errorf("%s: %w", h.Path, err)
	}
	if s.Updates-lastRate > s.Updates/100 {
		s.note("It gives no rate after step %d, so that one is taken to hold.", lastRate)
	}
	s.run = schedule.Run{Rates: everyRate(corners, s.Updates), Steps: h.Loss.Steps, Losses: h.Loss.Values}
	return s, nil
}

func (s *source) note(format string, values ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, values...))
}

// withWarmup returns the rates with corners before them, so that they begin at
// step 0. Where a guess at the warm-up could matter, it asks.
func (s *source) withWarmup(rate runlog.Series, warmup int) (runlog.Series, error) {
	first, value := rate.Steps[0], rate.Values[0]
	stillRising := len(rate.Values) > 1 && rate.Values[1] > value
	switch {
	case first == 0:
		return rate, nil
	case first == 1:
		return prepend(rate, 0, value), nil
	case warmup == 0:
		s.note("It gives no rate before step %d; with -warmup 0, that rate is taken from the start.", first)
		return prepend(rate, 0, value), nil
	case 0 < warmup && warmup < first:
		s.note("It gives no rate before step %d; the warm-up is taken to reach that rate at step %d.", first, warmup)
		return prepend(prepend(rate, warmup, value), 0, 0), nil
	case warmup >= first, stillRising, first <= s.Updates/50:
		s.note("It gives no rate before step %d; the warm-up is taken as a straight line from 0 to there.", first)
		return prepend(rate, 0, 0), nil
	}
	return runlog.Series{}, fmt.Errorf("it gives no rate before step %d, so its warm-up is unknown: give the length with -warmup, which may be 0; "+
		"or, if it branches from another run, append it to a copy of that run's log", first)
}

func prepend(s runlog.Series, step int, value float64) runlog.Series {
	return runlog.Series{Steps: slices.Concat([]int{step}, s.Steps), Values: slices.Concat([]float64{value}, s.Values)}
}

// everyRate returns the rates on the straight lines between corners, which
// begin at step 0. Update k, counting from 0, has the rate at step k.
func everyRate(corners runlog.Series, updates int) []float64 {
	rates := make([]float64, 0, updates)
	for i := 1; i < len(corners.Steps); i++ {
		from, to, gap := corners.Values[i-1], corners.Values[i], corners.Steps[i]-corners.Steps[i-1]
		for k := range gap {
			rates = append(rates, from+(to-from)*float64(k)/float64(gap))
		}
	}
	return hold(rates, corners.Values[len(corners.Values)-1], updates)
}

// hold continues the rates at one value, to that many updates.
func hold(rates []float64, rate float64, updates int) []float64 {
	return slices.Concat(rates, slices.Repeat([]float64{rate}, updates-len(rates)))
}
