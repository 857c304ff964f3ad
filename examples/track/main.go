// Track follows χ through a run, from the run's log.
//
//	track [flags] [FILE]
//	tail -n +1 -f noise.jsonl | track -
//
// It prints χ with its 95% band as the lines arrive, and a full report when
// they end or it is interrupted. FILE may be a pipe, or "-" for standard input.
// With no file it reads a log that train.py wrote. With -out it draws track.png.
//
// The package noise_log writes the log from PyTorch. Each step is a JSON
// object on a line, or a row of CSV, with
//
//	step                  its number
//	workers               how many rows (workers or micro-batches) were averaged, at least 2
//	row_size              the examples behind each; their harmonic mean, if unequal
//	mean_squared_norm     the mean of the gradients' squared norms
//	squared_norm_of_mean  the squared norm of their mean
//	lr                    the learning rate, if it is known
//
// The norms are free of any loss scale, and taken before clipping.
//
// With -json each report is a line, in which null stands for +Inf. It has
// "training_step", the counts "overflowed", "identical", "rounded" and
// "restarts", and the keys of [regime.Report].
//
// docs/logs.md gives the formats, and says which steps are skipped and when
// the measurement starts afresh.
package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/gradregime/gradregime/examples/internal/cli"
	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/internal/encode"
)

const usage = `usage: track [flags] [FILE]

FILE is a log that noise_log wrote, the same columns as CSV, or "-" for
standard input. With no file, track reads a log of its own. To follow a run:

	tail -n +1 -f noise.jsonl | track -

`

//go:embed demo.jsonl
var demoLog string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second interrupt kills
	if err := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "track:", encode.Text(err.Error()))
		os.Exit(1)
	}
}

type options struct {
	json              bool
	every, population int
	out               string
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	var o options
	flags := flag.NewFlagSet("track", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&o.json, "json", false, "print JSON lines, in which null stands for +Inf")
	flags.IntVar(&o.every, "every", 20, "report after every `K` logged steps")
	flags.IntVar(&o.population, "population", 0, "the workers share out shuffled epochs of `N` examples, as with DistributedSampler")
	flags.StringVar(&o.out, "out", "", "draw track.png in `DIR`")

	files, err := cli.Parse(flags, args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(stdout, usage)
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return nil
	case err != nil:
		return fmt.Errorf("%w; -h lists the flags", err)
	case o.every < 1:
		return fmt.Errorf("-every is %d, must be at least 1", o.every)
	case o.population < 0:
		return fmt.Errorf("-population is %d, must not be negative", o.population)
	case len(files) > 1:
		return fmt.Errorf("expected one log, got %q", files)
	case len(files) == 0:
		fmt.Fprintln(stderr, `This is track's own log. For yours, name its file, or "-" for standard input.`)
		return track(strings.NewReader(demoLog), stdout, o)
	case files[0] == "-":
		return track(until(ctx, stdin), stdout, o)
	}
	file, err := os.Open(files[0])
	if err != nil {
		return err
	}
	defer file.Close()
	return track(until(ctx, file), stdout, o)
}

// until reads r, and fails when ctx ends, even while r is waiting for more. A
// plain end would pass off half a row of CSV as a whole one.
func until(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}

func track(log io.Reader, w io.Writer, o options) error {
	if err := figure.Output(o.out).Check(figureName); err != nil {
		return err
	}
	f := follower{population: o.population}
	p := printer{w: w, json: o.json}
	var curve curve
	unreported := 0
	report := func() error {
		unreported = 0
		r, err := f.read()
		if err != nil {
			return err
		}
		if o.out != "" {
			curve.add(r)
		}
		return p.print(r)
	}

	err := readLog(log, func(e entry) error {
		if err := f.add(e); err != nil {
			return err
		}
		if !e.overflowed {
			curve.dropFrom(e.step)
		}
		if unreported++; unreported < o.every || !f.measured() {
			return nil
		}
		return report()
	})
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	if err == nil && (unreported > 0 || !f.measured()) {
		err = report()
	}
	if err != nil {
		return err
	}
	return cmp.Or(p.conclude(), curve.save(figure.Output(o.out)))
}
