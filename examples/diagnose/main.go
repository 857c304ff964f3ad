// Diagnose tells whether SGD is ruled by its gradient or by its noise.
//
//	diagnose [flags] [FILE]
//
// With no file it trains softmax regression on handwritten digits, and reports
// early, midway and late, with the exact noise scale beside each estimate. It
// ends with a forecast for keeping on, a smaller step and a larger batch.
//
// FILE holds gradients that were all taken at the same weights, with examples
// on the first axis: a .npy file from numpy.save, or an .npz or .safetensors
// file with one array for each layer, which adds a table by layer. The script
// save_gradients.py writes one from PyTorch. Flags may come before or after
// the file, and -h lists them. A long read shows its progress on standard
// error, if that is a terminal.
//
// # Arrays that are not gradients
//
// Every array is taken for a layer unless -exclude names it. Losses or norms
// saved beside the gradients would pass for a strong signal, so the output
// points out each array that holds one number a row, with its share of the
// signal.
//
// # A number for each row
//
// The value of -row-sizes or -weights is a list such as 8,8,5, or else the name
// of an array in FILE, which is then no layer, or else a file of one array.
// These arrays may hold integers. So for a mean over tokens, save the gradient
// of each sequence's own mean loss, and its count of tokens beside it:
//
//	np.savez("gradients.npz", **layers, tokens=mask.sum(axis=1))
//	diagnose -weights tokens gradients.npz
//
// [estimator.Contract] says how weights differ from sizes.
//
// # Preconditioners
//
// The file of -precondition holds a multiplier for each weight, such as Adam's
// 1/(√v̂ + ε). It has each layer under its name, in the shape of one example's
// gradient, or is a .npy vector for all columns in order. A vector will not do
// for layers in a .safetensors file, which does not keep their order.
//
// # JSON
//
// With -json the output is one object, in which null stands for +Inf. For a
// file it has "columns", the keys of [regime.Report], and where they apply:
//
//	layers         a list of such objects, each with "name" and "variance_share"
//	left_out       the names of the arrays that were not taken for layers
//	scalar_arrays  the "name" and "signal_share" of those with one number a row
//
// For the digits it has "checkpoints", a list of reports with "stage",
// "training_steps", "loss", "exact_noise_scale" and "examples", the number
// behind the estimate. Its "forecast" is a [forecast.Comparison].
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

	"github.com/gradregime/gradregime/examples/internal/cli"
)

func main() {
	if err := run(os.Args[1:], os.Stdout, cli.Terminal(os.Stderr)); err != nil {
		fmt.Fprintln(os.Stderr, "diagnose:", err)
		os.Exit(1)
	}
}

// run does all of the command's work, and shows its progress on terminal. Its
// errors are one line of inert text.
func run(args []string, stdout, terminal io.Writer) error {
	output, err := execute(args, &cli.Status{Terminal: terminal})
	if err != nil {
		return errors.New(inert(err.Error()))
	}
	_, err = io.WriteString(stdout, output)
	return err
}

func execute(args []string, status *cli.Status) (string, error) {
	o, err := parseOptions(args)
	if errors.Is(err, flag.ErrHelp) {
		return usage(), nil
	}
	if err != nil {
		return "", err
	}
	var d fmt.Stringer // which also encodes as JSON
	if o.file == "" {
		d, err = diagnoseDigits(o.run)
	} else {
		d, err = diagnoseFile(o, status)
	}
	if err != nil {
		return "", err
	}
	if o.json {
		return formatJSON(d)
	}
	return d.String(), nil
}
