package main

import (
	"fmt"
	"slices"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/regime/schedule/runlog"
)

// A source is a run or a schedule, with how it was read.
type source struct {
	File    string         `json:"file"`
	Columns runlog.Columns `json:"columns"`
	Updates int            `json:"steps"`
	Losses  int            `json:"losses,omitzero"`
	Notes   []string       `json:"notes,omitempty"`

	run    schedule.Run
	warmup int
}

func newSource(log runlog.Log) source {
	return source{File: log.Name, Columns: log.Columns, Updates: len(log.Rates), Losses: len(log.Losses), Notes: log.Notes, run: log.Run, warmup: log.Warmup}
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
		warmup := slices.Index(r.Rates, slices.Max(r.Rates))
		sources = append(sources, newSource(runlog.Log{Run: r, Name: names[i], Columns: runlog.Columns{Step: "step", Rate: "lr", Loss: "loss"}, Warmup: warmup}))
	}
	return sources, err
}

// reading returns the options as the reader takes them.
func (o options) reading() runlog.Options {
	reading := o.read
	reading.Flags = true
	switch o.warmup {
	case unknown:
	case 0:
		reading.Warmup = runlog.NoWarmup
	default:
		reading.Warmup = o.warmup
	}
	return reading
}

// readLogs returns each log once, and first the one of -continue.
func readLogs(o options) ([]source, error) {
	paths := o.logs
	if o.current != "" {
		paths = append([]string{o.current}, paths...)
	}
	logs, err := runlog.Load(o.reading(), paths...)
	if len(logs) > 1 && logs[1].File == o.current {
		return nil, fmt.Errorf("%s holds several runs; give -continue the rows of one", o.current)
	}
	var sources []source
	for _, log := range logs {
		sources = append(sources, newSource(log))
	}
	return sources, err
}

// readSchedule reads the file of -predict. It takes over from the run that is past, if there is one.
func readSchedule(o options, past schedule.Run) (source, error) {
	log, err := runlog.LoadSchedule(o.reading(), o.predict, past)
	return newSource(log), err
}

// hold continues the rates at one value, to that many updates.
func hold(rates []float64, rate float64, updates int) []float64 {
	return slices.Concat(rates, slices.Repeat([]float64{rate}, updates-len(rates)))
}
