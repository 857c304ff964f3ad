package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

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

	Peak  float64       `json:"peak"`
	Batch float64       `json:"batch,omitzero"` // the mean
	Test  schedule.Test `json:"test,omitzero"`

	run    schedule.Run
	warmup int
}

func newSource(log runlog.Log) source {
	s := source{File: log.Name, Columns: log.Columns, Updates: len(log.Rates), Losses: len(log.Losses), Notes: log.Notes, run: log.Run, warmup: log.Warmup}
	s.Peak, s.Batch = slices.Max(log.Rates), meanBatch(log.Batches)
	return s
}

// meanBatch is 0 where there are none.
func meanBatch(batches []float64) (mean float64) {
	for _, batch := range batches {
		mean += batch
	}
	return mean / float64(max(len(batches), 1))
}

func (s source) examples() float64 { return s.Batch * float64(s.Updates) }

// length is in examples, or in updates if there is no batch.
func (s source) length() float64 { return cmp.Or(s.examples(), float64(s.Updates)) }

// remarks says how the files were read. What holds for several is said once.
func remarks(files []source) (remarks []string) {
	about := map[string][]string{}
	for _, file := range files {
		c := file.Columns
		names := slices.DeleteFunc([]string{c.Step, c.Rate, c.Batch, c.Loss}, func(name string) bool { return name == "" })
		for j, name := range names {
			names[j] = strconv.Quote(name)
		}
		for _, remark := range append([]string{"It was read from the columns " + strings.Join(names, ", ") + "."}, file.Notes...) {
			if about[remark] = append(about[remark], file.File); len(about[remark]) == 1 {
				remarks = append(remarks, remark)
			}
		}
	}
	for i, remark := range remarks {
		if len(about[remark]) == len(files) && len(files) > 1 {
			about[remark] = []string{"Each file"}
		}
		remarks[i] = strings.Join(about[remark], ", ") + ": " + remark
	}
	return remarks
}

const (
	demoModel    = "bytes_3m"
	demoExamples = 262_144 // twice the longest log; many real runs of this length check the forecast
	demoNotice   = "These are runs of a transformer of 3.3M weights, from examples/curves. For yours, name their logs."
)

func demoRuns(options) ([]source, error) {
	runs, err := curves.Load(demoModel, "half_lr0.002_b16", "half_lr0.002_b64", "short_lr0.001_b32", "short_lr0.004_b32")
	var sources []source
	for _, run := range runs {
		log := runlog.Log{Run: run, Columns: runlog.Columns{Step: "step", Rate: "lr", Loss: "loss", Batch: "batch"}}
		sources = append(sources, newSource(log))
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
	if err != nil {
		return source{}, err
	}
	if o.batch > 0 && log.Batches != nil {
		return source{}, fmt.Errorf("-predict contradicts -batch: %s has a column of batches; leave out -batch", o.predict)
	} else if o.batch > 0 {
		log.Batches = []float64{o.batch}
	}
	return newSource(log), nil
}
