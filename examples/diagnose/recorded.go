package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/tensorfile"
	"github.com/gradregime/gradregime/internal/check"
)

// The arrays in which a file records how its rows were made.
const (
	rowSizeName        = "rows/size"
	appliedWeightsName = "rows/applied_weights"
)

// readRecorded returns nil if the file has no such array.
func (r *reader) readRecorded(name string) ([]float64, error) {
	if !slices.Contains(r.gradients.Names(), name) {
		return nil, nil
	}
	arrays, err := r.read(r.gradients, []string{name}, tensorfile.Options{Integers: true})
	if err != nil {
		return nil, err
	}
	return appendValues(nil, arrays[0]), nil
}

func (r *reader) readRowSize(c *estimator.Contract) error {
	values, err := r.readRecorded(rowSizeName)
	if values == nil {
		return err
	}
	if len(values) != 1 || !isCount(values[0]) || values[0] == 0 {
		return fmt.Errorf("%s: %s must be one whole number, at least 1", r.file, rowSizeName)
	}
	size := int(values[0])
	if c.RowSizes != nil || cmp.Or(c.RowSize, size) != size {
		return fmt.Errorf("%s says that each row averages %d examples: leave out -row-size and -row-sizes", r.file, size)
	}
	c.RowSize = size
	return nil
}

// readAppliedWeights turns the rows ḡ + (wᵢ/w̄)(gᵢ − ḡ) back into the gᵢ and their
// weights. As saved they have the right mean and variance, but they do not give
// the norms of small batches, on which clipping depends.
func (r *reader) readAppliedWeights(in *input) error {
	weights, err := r.readRecorded(appliedWeightsName)
	rows := in.layers[0].Shape[0]
	var total float64
	for _, w := range weights {
		total += w
	}
	switch {
	case weights == nil:
		return err
	case in.contract.Weights != nil || in.contract.RowSizes != nil:
		return fmt.Errorf("the rows of %s are weighted already: leave out -weights and -row-sizes", r.file)
	case len(weights) != rows || !check.IsFinite(total) || slices.Min(weights) < 0:
		return fmt.Errorf("%s: %s must be a finite number, at least 0, for each of the %d rows", r.file, appliedWeightsName, rows)
	}
	for _, layer := range in.layers {
		_, mean, err := estimator.MeasureMean(nil, sampleOf(layer), estimator.Contract{})
		if err != nil {
			return fmt.Errorf("%s: layer %.80q: %w", r.file, layer.Name, err)
		}
		rewrite(layer, func(row, column int, x float64) float64 {
			if weights[row] == 0 {
				return x
			}
			return mean[column] + (x-mean[column])*total/float64(rows)/weights[row]
		})
	}
	in.contract.Weights = weights
	return nil
}
