package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/cli"
	"github.com/gradregime/gradregime/examples/internal/tensorfile"
)

// An input is what the file and the flags together say about the gradients.
type input struct {
	layers    []tensorfile.Array
	leftOut   []string // the file's other arrays
	contract  estimator.Contract
	optimizer optimizer // nil if the report is on the gradient itself
}

// A reader gathers the input.
type reader struct {
	options
	gradients *tensorfile.File
	isLayer   map[string]bool // for every array of that file that is not reserved
	status    *cli.Status
}

func readInput(o options, status *cli.Status) (input, error) {
	file, err := tensorfile.Open(o.file)
	if err != nil {
		return input{}, err
	}
	defer file.Close()
	r := reader{options: o, gradients: file, isLayer: map[string]bool{}, status: status}
	arrays := slices.DeleteFunc(file.Names(), isReserved)
	for _, name := range arrays {
		r.isLayer[name] = true
	}
	in := input{contract: o.contract}
	if err := r.exclude(); err != nil {
		return input{}, fmt.Errorf("-exclude: %w", err)
	}
	if in.contract.RowSizes, err = r.readRowSizes(); err != nil {
		return input{}, fmt.Errorf("-row-sizes: %w", err)
	}
	if in.contract.Weights, err = r.readPerRow(r.weights); err != nil {
		return input{}, fmt.Errorf("-weights: %w", err)
	}
	in.leftOut = slices.DeleteFunc(arrays, func(name string) bool { return r.isLayer[name] })
	if in.layers, err = r.readLayers(); err != nil {
		return input{}, err
	}
	if err := cmp.Or(r.readRowSize(&in.contract), r.readAppliedWeights(&in)); err != nil {
		return input{}, err
	}
	if in.optimizer, err = r.readOptimizer(in.layers); err != nil {
		return input{}, err
	}
	if in.contract.Precondition, err = r.readPreconditioner(in.layers); err != nil {
		return input{}, fmt.Errorf("-precondition: %w", err)
	}
	return in, nil
}

// isReserved reports whether an array describes the rows or the optimiser.
func isReserved(name string) bool {
	return name == rowSizeName || name == appliedWeightsName || stateName.MatchString(name)
}

// exclude leaves out the arrays that -exclude names.
func (r *reader) exclude() error {
	for _, list := range r.excluded {
		names := []string{list}
		if !r.holds(list) { // a name may have commas of its own
			names = strings.Split(list, ",")
		}
		for _, name := range names {
			if !r.holds(name) {
				return fmt.Errorf("%s has no array %.80q; %s", r.file, name, r.contents())
			}
			r.isLayer[name] = false
		}
	}
	return nil
}

func (r *reader) holds(name string) bool {
	_, found := r.isLayer[name]
	return found && name != ""
}

// contents lists the file's arrays, for someone who has misnamed one.
func (r *reader) contents() string {
	const most = 12
	switch names := slices.DeleteFunc(r.gradients.Names(), isReserved); {
	case slices.Contains(names, ""):
		return "it is one array, with no name"
	case len(names) > most:
		return fmt.Sprintf("it holds %.80q and %d more", names[:most], len(names)-most)
	default:
		return fmt.Sprintf("it holds %.80q", names)
	}
}

func (r *reader) readLayers() ([]tensorfile.Array, error) {
	names := slices.DeleteFunc(r.gradients.Names(), func(name string) bool { return !r.isLayer[name] })
	if len(names) == 0 {
		return nil, fmt.Errorf("%s: the flags leave out every array, so there are no gradients", r.file)
	}
	layers, err := r.read(r.gradients, names, tensorfile.Options{ByRow: true})
	if _, unfit := errors.AsType[tensorfile.UnfitError](err); unfit && len(names) > 1 {
		err = fmt.Errorf("%w; if an array is not a gradient, leave it out with -exclude NAME", err)
	}
	return layers, err
}

// longRead is the number of bytes from which reading shows its progress.
const longRead = 32 << 20

// read keeps to -max-gib, and shows its progress.
func (r *reader) read(file *tensorfile.File, names []string, o tensorfile.Options) ([]tensorfile.Array, error) {
	defer r.status.Show("")
	o.Limit = r.maxBytes()
	o.Progress = func(done, total int64) {
		if total >= longRead {
			r.status.Show(fmt.Sprintf("reading %d MiB: %d%%", total>>20, 100*done/total))
		}
	}
	arrays, err := file.Read(names, o)
	if errors.Is(err, tensorfile.ErrTooLarge) {
		err = fmt.Errorf("%w with -max-gib", err)
	}
	return arrays, err
}
