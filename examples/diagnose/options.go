package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/examples/internal/cli"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/regime"
)

const defaultMaxGiB = 4

type options struct {
	file            string // "" for the digits
	batchGiven      bool
	clip            float64 // 0 for none
	ignoreOptimizer bool
	json            bool
	run             regime.Run
	contract        estimator.Contract // but for the fields that take reading
	excluded        []string           // each a name, or a list of them
	rowSizes        string             // for readPerRow
	weights         string             // likewise
	precondition    string             // a file
	maxGiB          float64
}

func (o *options) flagSet() *flag.FlagSet {
	flags := flag.NewFlagSet("diagnose", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&o.json, "json", false, "print one JSON object, in which null stands for +Inf")
	flags.Func("batch", fmt.Sprintf("report χ for steps that average `B` examples (default %d)", digits.Batch), setCount(&o.run.Batch))
	flags.Func("epoch", "training draws its batches without replacement from `N` examples", setCount(&o.run.Population))
	flags.Func("smoothness", "report the safe step for the smoothness `L`", setPositive(&o.run.Smoothness))
	flags.Func("step", "judge the step size `α`; needs -smoothness", setPositive(&o.run.Step))

	flags.Func("clip", "training clips each batch's gradient to the norm `T`: audit that, and tell the optimiser", setPositive(&o.clip))
	flags.BoolVar(&o.ignoreOptimizer, "ignore-optimizer", false, "report on the plain gradient, though the file holds an optimiser's state")
	flags.Func("population", "the rows were drawn without replacement from `N` examples", setCount(&o.contract.Population))
	flags.Func("row-size", "each row averages `R` examples (default 1)", setCount(&o.contract.RowSize))
	flags.Func("row-sizes", "the rows average `R1,R2,…` examples; a row of size 0 is skipped", setText(&o.rowSizes))
	flags.Func("weights", "the loss is Σwℓ/Σw over the rows, for the token counts or class weights `W1,W2,…`", setText(&o.weights))
	flags.Func("factor", "the rows carry the factor `F`, such as a loss scale (default 1)", setPositive(&o.contract.Factor))
	flags.Func("precondition", "multiply each column by its fixed value in this `file`", setText(&o.precondition))
	flags.Func("exclude", "leave out the arrays `NAME,…`, such as losses or labels; may be repeated", func(names string) error {
		o.excluded = append(o.excluded, names)
		return nil
	})
	flags.Func("max-gib", fmt.Sprintf("refuse a file whose values need more than `G` GiB of memory (default %d)", defaultMaxGiB), setPositive(&o.maxGiB))
	return flags
}

// flagsByField gives the flag or array behind each field that the library's errors may name.
var flagsByField = map[string]string{
	"Contract.Population":   "-population",
	"Contract.RowSize":      "-row-size",
	"Contract.RowSizes":     "-row-sizes",
	"Contract.Weights":      "-weights",
	"Contract.Factor":       "-factor",
	"Contract.Precondition": "-precondition",
	"Adam.Beta2":            "beta2",
	"Adam.SecondMoments":    "second_moments",
	"Adam.Batch":            "-batch",
	"Adam.Clip":             "-clip",
	"BatchOptions.Size":     "-batch",
	"Run.Batch":             "-batch",
	"Run.Population":        "-epoch",
	"Run.Smoothness":        "-smoothness",
	"Run.Step":              "-step",
}

// A layer's name is in quotes, and is matched whole so that it stays as it is.
var fieldOrQuotation = regexp.MustCompile(`\w+\.\w+|"(?:[^"\\]|\\.)*"`)

func inTermsOfFlags(err error) error {
	return errors.New(fieldOrQuotation.ReplaceAllStringFunc(err.Error(), func(match string) string {
		return cmp.Or(flagsByField[match], match)
	}))
}

// digitsFlags are those that mean something without a file.
var digitsFlags = []string{"json", "batch", "epoch", "smoothness", "step"}

func parseOptions(args []string) (options, error) {
	o := options{maxGiB: defaultMaxGiB}
	flags := o.flagSet()
	files, err := cli.Parse(flags, args)
	if err != nil {
		return o, fmt.Errorf("%w; -h lists the flags", err)
	}
	o.batchGiven, o.run.Batch = o.run.Batch > 0, cmp.Or(o.run.Batch, digits.Batch)
	if len(files) > 1 {
		return o, fmt.Errorf("expected one file, got %q; layers go together in one .npz or .safetensors file", files)
	}
	if len(files) == 1 {
		o.file = files[0]
		if o.file == "" {
			return o, errors.New("the file name is empty")
		}
		return o, nil
	}
	flags.Visit(func(f *flag.Flag) {
		if !slices.Contains(digitsFlags, f.Name) {
			err = fmt.Errorf("-%s describes a file of gradients, and none was named", f.Name)
		}
	})
	return o, err
}

func usage() string {
	var text strings.Builder
	text.WriteString(`usage: diagnose [flags] [FILE]

FILE is a .npy file of gradients with examples on the first axis, or an .npz or
.safetensors file with one such array for each layer. The rows must be random
draws, all taken at the same model weights: gradients from successive steps of
training will not do. With no file, diagnose trains a small model on
handwritten digits and reports on that.

In place of a list, -row-sizes and -weights take the name of an array in FILE,
or a file of one array. With -weights, a row is the gradient of its own mean
loss ℓ, not yet weighted.

A file from save_gradients.py records those itself. If it also holds the state
of an optimiser, the report is on that optimiser's update.

`)
	flags := new(options).flagSet()
	flags.SetOutput(&text)
	flags.PrintDefaults()
	return text.String()
}

// maxBytes returns the size limit, capped so that it converts to an integer.
func (o options) maxBytes() int64 { return int64(min(o.maxGiB, 1<<32) * (1 << 30)) }

// The setters refuse 0 and "", which would otherwise pass for a flag left out.

func setCount(dst *int) func(string) error {
	return func(text string) error {
		count, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || count < 1 {
			return errors.New("must be a whole number, at least 1")
		}
		*dst = count
		return nil
	}
}

func setPositive(dst *float64) func(string) error {
	return func(text string) error {
		x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || x <= 0 || !check.IsFinite(x) {
			return errors.New("must be a positive, finite number")
		}
		*dst = x
		return nil
	}
}

func setText(dst *string) func(string) error {
	return func(text string) error {
		if text == "" {
			return errors.New("must not be empty")
		}
		*dst = text
		return nil
	}
}
