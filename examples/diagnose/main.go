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
// [estimator.Contract] says how weights differ from sizes. The files of
// save_gradients.py need neither flag, as they hold these arrays where they apply:
//
//	rows/size             the examples in every row
//	rows/applied_weights  each wᵢ, for rows that were saved as ḡ + (wᵢ/w̄)(gᵢ − ḡ)
//
// # The optimiser
//
// Given an optimiser, save_gradients.py puts its state in the file. The report
// is then on its next update, before momentum and divided by the largest
// learning rate. For the layer NAME, the state is those of these arrays that
// apply:
//
//	optimizer/rate/NAME                its learning rate
//	optimizer/l2/NAME                  λw, where weight decay is added to the gradient
//	optimizer/decay/NAME               λw, where it is added to the update, as in AdamW
//	optimizer/second_moments/NAME      Adam's v, not bias-corrected
//	optimizer/max_second_moments/NAME  in place of v, its running maximum under amsgrad
//	optimizer/beta2/NAME               with v, its β₂
//	optimizer/epsilon/NAME             with v, its ε
//	optimizer/steps/NAME               with v, the count of its updates
//
// Here w is the layer's weights and λ their decay. If one layer has a rate or a
// v, all must. A layer whose rows are all zero is taken to be unused, and does
// not decay. Adam's update is that of [estimator.Adam], which needs the run's own
// -batch, and its -clip if it clips. With -ignore-optimizer the report is on the
// plain gradient.
//
// # A fixed preconditioner
//
// The file of -precondition holds a multiplier for each weight, which must not
// depend on the step's own gradient as Adam's does. It has each layer under its
// name, in the shape of one example's gradient, or is a .npy vector for all
// columns in order. A vector will not do for layers in a .safetensors file, which
// does not keep their order.
//
// # Clipping
//
// With -clip T the output ends with [clipping.EstimateBatch]'s audit of clipping
// each batch's gradient to the norm T. That is the norm of the mean loss's
// gradient, with -factor removed, before any optimiser or preconditioner.
//
// # JSON
//
// With -json the output is one object, in which null stands for +Inf. For a
// file it has "columns", the keys of [regime.Report], and where they apply:
//
//	layers             a list of such objects, each with "name" and "variance_share"
//	left_out           the names of the arrays that were not taken for layers
//	scalar_arrays      the "name" and "signal_share" of those with one number a row
//	optimizer          "Adam" or "SGD", if the report is on its update
//	clipping           the audit
//	clipping_withheld  why there is none, where the optimiser needed -clip all the same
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
	"github.com/gradregime/gradregime/internal/encode"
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
		return errors.New(encode.Text(err.Error()))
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
