package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"strconv"

	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/regime/schedule/runlog"
)

const unknown = -1 // a warm-up that was not given

type options struct {
	logs                          []string
	current, predict              string
	read                          runlog.Options
	steps, maxSteps, warmup       int
	examples, target, peak, batch float64
	choose                        string
	check, json                   bool
	csv, out                      string
}

func (o *options) flags() *flag.FlagSet {
	flags := flag.NewFlagSet("plan", flag.ContinueOnError)
	count := func(to *int, name, usage string) {
		flags.Func(name, usage, func(text string) error {
			n, err := strconv.ParseFloat(text, 64)
			if err != nil || n < 0 || n != math.Trunc(n) || n > runlog.MaxSteps {
				return fmt.Errorf("it must be a whole number from 0 to %d", runlog.MaxSteps)
			}
			*to = int(n)
			return nil
		})
	}
	size := func(to *float64, name, usage string) {
		flags.Func(name, usage, func(text string) (err error) {
			if *to, err = strconv.ParseFloat(text, 64); err != nil || !(*to > 0) || math.IsInf(*to, 1) {
				return errors.New("it must be a positive and finite number")
			}
			return nil
		})
	}
	size(&o.examples, "examples", "plan a run of `N` examples, in the logs' unit of batch (default: as many as the longest log)")
	count(&o.steps, "steps", "plan a run of `N` updates")
	size(&o.target, "target", "plan the shortest run that reaches `LOSS`")
	count(&o.maxSteps, "max-steps", "choose a batch that takes at most `N` updates")
	size(&o.peak, "peak", "the planned run's highest `RATE` (default: the best that the logs can judge)")
	size(&o.batch, "batch", "its batch `B` (default: the best that the logs can judge)")
	count(&o.warmup, "warmup", "the `N` updates of warm-up, in the planned run and in any file that leaves it out")
	flags.StringVar(&o.current, "continue", "", "plan the rest of the run whose log is `FILE`; its losses are fitted too")
	flags.StringVar(&o.predict, "predict", "", "forecast the schedule in `FILE`, a table of steps, rates and perhaps batches")
	flags.StringVar(&o.choose, "choose", "", "the `NAME` of the schedule for -csv, final_loss and the settings (default: yours, or else best)")
	flags.BoolVar(&o.check, "check", false, "print the back-test, and the forecast even if it fails")
	flags.BoolVar(&o.json, "json", false, "print one JSON object")
	flags.StringVar(&o.csv, "csv", "", "write the chosen schedule and its forecast to `FILE`")
	flags.StringVar(&o.out, "out", "", "draw plan.png in `DIR`")
	count(&o.read.EpochSteps, "epoch-steps", "the `N` updates in an epoch, for a log that counts only epochs")
	for column, names := range map[string]*[]string{
		"step": &o.read.StepColumns, "lr": &o.read.RateColumns, "loss": &o.read.LossColumns, "batch": &o.read.BatchColumns,
	} {
		flags.Func(column+"-column", "read the "+column+" from the column `NAME`; repeat it if logs differ", func(name string) error {
			*names = append(*names, name)
			return nil
		})
	}
	return flags
}

// conflicts lists the flags that cannot be given together.
var conflicts = []struct {
	flag   string
	others []string
	why    string
}{
	{"predict", []string{"steps", "examples", "target", "max-steps", "peak"}, "a schedule sets its own length and peak"},
	{"continue", []string{"peak", "batch"}, "a run goes on from its last rate and batch, unless -predict gives the rest of its schedule"},
	{"continue", []string{"target", "max-steps"}, "the batch and the length are chosen only for a new run"},
	{"target", []string{"steps", "examples"}, "the target sets the length"},
	{"target", []string{"choose"}, "it is the best plan that reaches the target"},
}

func (o options) validate() error {
	given := map[string]bool{
		"predict": o.predict != "", "continue": o.current != "", "steps": o.steps > 0, "examples": o.examples > 0,
		"target": o.target > 0, "max-steps": o.maxSteps > 0, "peak": o.peak > 0, "batch": o.batch > 0, "choose": o.choose != "",
	}
	for _, c := range conflicts {
		for _, other := range c.others {
			if given[c.flag] && given[other] {
				return fmt.Errorf("-%s contradicts -%s: %s; leave out -%[2]s", c.flag, other, c.why)
			}
		}
	}
	switch {
	case o.steps > 0 && o.examples > 0:
		return errors.New("-steps and -examples both give the length; leave out one, and use -max-steps or -batch to bound the steps")
	case o.maxSteps > 0 && o.steps > o.maxSteps:
		return fmt.Errorf("-steps %d is over -max-steps %d", o.steps, o.maxSteps)
	case o.maxSteps > 0 && o.batch > 0 && math.Floor(o.examples/o.batch) > float64(o.maxSteps):
		return fmt.Errorf("-examples %g at -batch %g take %.0f steps, which is over -max-steps %d", o.examples, o.batch, math.Floor(o.examples/o.batch), o.maxSteps)
	case o.steps > 0 && o.current == "" && o.warmup >= o.steps:
		return fmt.Errorf("-steps %d ends within its -warmup %d", o.steps, o.warmup)
	case o.maxSteps > 0 && o.warmup >= o.maxSteps:
		return fmt.Errorf("-max-steps %d ends within its -warmup %d", o.maxSteps, o.warmup)
	case o.current != "" && o.predict == "" && o.steps == 0 && o.examples == 0:
		return errors.New("-continue needs -steps or -examples, the length of the whole run")
	}
	return cmp.Or(forecastCSV.Check(o.csv, append([]string{o.current, o.predict}, o.logs...)...), figure.Output(o.out).Check(figureName))
}
