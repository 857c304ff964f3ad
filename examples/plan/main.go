// Plan says which peak rate, batch and schedule to train with, and what loss they
// will reach, from the logs of earlier runs of the same model and data.
//
//	plan -examples 1e9 LOG…                  the best plan, the usual schedules, and each batch
//	plan -steps 50000 LOG…                   the same for a number of steps
//	plan -target 2.8 LOG…                    the shortest run that reaches a loss
//	plan -steps 50000 -continue NOW LOG…     keep going, decay the step or grow the batch?
//	plan -predict SCHEDULE.csv LOG…          a schedule of your own
//	plan -check LOG…                         whether the law suits your model
//
// With no log it works on runs of its own. docs/plan.md gives the flags and the
// output, and docs/logs.md the logs that it reads.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/gradregime/gradregime/examples/internal/cli"
	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/internal/encode"
)

const usage = `usage: plan [flags] [LOG…]

Each LOG is a file or a folder with the steps, learning rates and losses of a run:
a table, JSON, TensorBoard's events or console lines. All must be of the same model,
data and optimiser. With no log, plan works on runs of its own.

`

func main() {
	debug.SetGCPercent(20) // a long log is a few huge slices of numbers, which cost nothing to mark
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "plan:", encode.Text(err.Error()))
		os.Exit(1)
	}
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
		defer fmt.Fprintln(stderr, demoNotice)
		read = demoRuns
		if o.predict == "" && o.steps == 0 && o.examples == 0 && o.target == 0 {
			o.examples = demoExamples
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
	return p.print(stdout, o.check)
}
