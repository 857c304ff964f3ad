// Diagnose tells whether SGD is ruled by its gradient or by its noise.
//
//	diagnose [flags] [FILE]
//
// With no file it trains softmax regression on handwritten digits, and reports
// early, midway and late, with the exact noise scale beside each estimate.
//
// FILE holds gradients that were all taken at the same weights, with examples
// on the first axis: a .npy file from numpy.save, or an .npz file from
// numpy.savez with one array for each layer, which adds a table by layer. The
// script save_gradients.py writes one from PyTorch. Flags may come before or
// after the file, and -h lists them.
//
// # Preconditioners
//
// The file of -precondition holds a multiplier for each weight, such as Adam's
// 1/(√v̂ + ε). It is one vector for all columns in order, or an .npz file that
// has each layer under its name, in the shape of one example's gradient.
//
// # JSON
//
// With -json the output is one object, in which null stands for +Inf. For a
// file it has "columns" and the keys of [regime.Report]; an .npz file adds
// "layers", a list of such objects with a "name". For the digits it has
// "checkpoints", a list of reports with "stage", "training_steps", "loss" and
// "exact_noise_scale".
//
// An error is one line on standard error, with exit status 1. Rows and columns
// count from 0, and a layer's columns are its later axes flattened in C order.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "diagnose:", err)
		os.Exit(1)
	}
}

// run does all of the command's work. Its errors are one line of inert text.
func run(args []string, stdout io.Writer) error {
	output, err := execute(args)
	if err != nil {
		return errors.New(inert(err.Error()))
	}
	_, err = io.WriteString(stdout, output)
	return err
}

// A diagnosis prints for people, or encodes as JSON.
type diagnosis interface {
	fmt.Stringer
	MarshalJSON() ([]byte, error)
}

func execute(args []string) (string, error) {
	o, err := parseOptions(args)
	if errors.Is(err, flag.ErrHelp) {
		return usage(), nil
	}
	if err != nil {
		return "", err
	}
	var d diagnosis
	if o.file == "" {
		d, err = diagnoseDigits(o.run)
	} else {
		d, err = diagnoseFile(o)
	}
	if err != nil {
		return "", err
	}
	if o.json {
		return formatJSON(d)
	}
	return d.String(), nil
}
