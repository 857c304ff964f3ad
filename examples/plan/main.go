// Plan says what loss a learning-rate schedule will reach, from the logs of
// earlier runs of the same model, data and batch size.
//
//	plan -steps 50000 LOG…                   the usual schedules, and the best cooldown
//	plan -steps 50000 -continue NOW LOG…     the same for a run that is part-way through
//	plan -predict SCHEDULE.csv LOG…          a schedule of your own
//
// With no log it works on public runs. A log gives steps, learning rates and
// losses, as CSV, TSV, JSON lines, Hugging Face's trainer_state.json or
// Lightning's metrics.csv. A schedule is the same without the losses.
//
// With -json it prints one object, whose "final_loss" is that of the chosen
// schedule: yours, or the one that -choose names, or else the best cooldown.
// -csv writes that schedule and its curve, and -out draws plan.png.
//
// docs/logs.md gives the formats, the names of columns and the limits.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"

	"github.com/gradregime/gradregime/examples/internal/cli"
	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/regime/schedule/runlog"
)

const usage = `usage: plan [flags] [LOG…]

Each LOG gives the steps, learning rates and losses of a run, as CSV, TSV, JSON
lines, trainer_state.json or metrics.csv. All must be of the same model, data
and batch size. With no log, plan works on public runs.

`

const (
	maxSteps = runlog.MaxSteps
	unknown  = -1 // a warm-up that was not given
)

func main() {
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "plan:", encode.Text(err.Error()))
		os.Exit(1)
	}
}

type options struct {
	logs             []string
	current, predict string
	read             runlog.Options
	steps, warmup    int
	peak             float64
	choose           string
	json             bool
	csv, out         string
}

func (o *options) flags() *flag.FlagSet {
	flags := flag.NewFlagSet("plan", flag.ContinueOnError)
	flags.IntVar(&o.steps, "steps", 0, "plan a run of `N` updates (default: as many as the longest log)")
	flags.Float64Var(&o.peak, "peak", 0, "the planned run's highest `RATE` (default: that of the logs)")
	flags.Func("warmup", "the `N` updates of warm-up, in the planned run and in any file that leaves it out", func(text string) error {
		steps, err := strconv.ParseFloat(text, 64)
		if o.warmup = int(steps); err != nil || steps < 0 || float64(o.warmup) != steps {
			return errors.New("it must be a whole number of at least 0")
		}
		return nil
	})
	flags.StringVar(&o.current, "continue", "", "plan the rest of the run whose log is `FILE`; its losses are fitted too")
	flags.StringVar(&o.predict, "predict", "", "forecast the schedule in `FILE`, a table of steps and rates")
	flags.StringVar(&o.choose, "choose", "", "the `NAME` of the schedule for -csv and final_loss (default: yours, or else best)")
	flags.BoolVar(&o.json, "json", false, "print one JSON object")
	flags.StringVar(&o.csv, "csv", "", "write the chosen schedule and its forecast to `FILE`")
	flags.StringVar(&o.out, "out", "", "draw plan.png in `DIR`")
	flags.IntVar(&o.read.EpochSteps, "epoch-steps", 0, "the `N` updates in an epoch, for a log that counts only epochs")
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

func (o options) validate() error {
	switch {
	case o.steps < 0 || o.steps > maxSteps:
		return fmt.Errorf("-steps is %d, must be from 1 to %d", o.steps, maxSteps)
	case !(o.peak >= 0) || math.IsInf(o.peak, 1):
		return fmt.Errorf("-peak is %g, must be positive and finite", o.peak)
	case o.predict != "" && (o.steps > 0 || o.peak > 0):
		return errors.New("the schedule of -predict sets the length and the peak; leave out -steps and -peak")
	case o.current != "" && o.peak > 0:
		return errors.New("a run goes on from its last rate; leave out -peak, or give the rest of its schedule to -predict")
	case o.current != "" && o.predict == "" && o.steps == 0:
		return errors.New("-continue needs -steps, the length of the whole run")
	}
	return cmp.Or(forecastCSV.Check(o.csv, append([]string{o.current, o.predict}, o.logs...)...), figure.Output(o.out).Check(figureName))
}

func run(args []string, stdout, stderr io.Writer) (err error) {
	o := options{warmup: unknown}
	flags := o.flags()
	flags.SetOutput(io.Discard)
	if o.logs, err = cli.Parse(flags, args); errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(stdout, usage)
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return nil
	} else if err != nil {
		return fmt.Errorf("%w; -h lists the flags", err)
	}
	if err := o.validate(); err != nil {
		return err
	}

	read := readLogs
	if len(o.logs) == 0 && o.current == "" {
		fmt.Fprintln(stderr, demoNotice)
		read = publicRuns
		if o.predict == "" {
			o.steps = cmp.Or(o.steps, demoSteps)
		}
	}
	sources, err := read(o)
	if err != nil {
		return err
	}
	p, err := newPlan(sources, o)
	if err != nil {
		return err
	}
	if err := p.draw(figure.Output(o.out)); err != nil {
		return err
	}
	if o.csv != "" {
		if err := forecastCSV.Write(o.csv, p.writeCSV); err != nil {
			return err
		}
	}
	if o.json {
		return p.printJSON(stdout)
	}
	return p.print(stdout)
}
