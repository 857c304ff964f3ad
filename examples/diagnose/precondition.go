package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gradregime/gradregime/examples/internal/tensorfile"
	"github.com/gradregime/gradregime/internal/check"
)

// readPreconditioner returns one multiplier for each column of the layers, or
// nil without -precondition.
func (r *reader) readPreconditioner(layers []tensorfile.Array) ([]float64, error) {
	if r.precondition == "" {
		return nil, nil
	}
	file, err := tensorfile.Open(r.precondition)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	parts, err := r.matchParts(file.Names(), layers)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.precondition, err)
	}
	names := make([]string, len(parts))
	for i, p := range parts {
		names[i] = p.name
	}
	arrays, err := r.read(file, names, tensorfile.Options{})
	if err != nil {
		return nil, err
	}
	var multipliers []float64
	for i, a := range arrays {
		if multipliers, err = parts[i].append(multipliers, a); err != nil {
			if a.Name != "" {
				err = fmt.Errorf("layer %.80q: %w", a.Name, err)
			}
			return nil, fmt.Errorf("%s: %w", r.precondition, err)
		}
	}
	return multipliers, nil
}

// A part is an array that has a value for each weight, with the columns that it must cover.
type part struct {
	name    string
	shape   []int
	columns int
}

func partFor(layer tensorfile.Array) part { return part{layer.Name, layer.Shape[1:], columnsOf(layer)} }

// matchParts chooses, from the names in the preconditioner's file, those that cover the layers in turn.
func (r *reader) matchParts(names []string, layers []tensorfile.Array) ([]part, error) {
	parts, columns := make([]part, len(layers)), 0
	for i, layer := range layers {
		parts[i] = partFor(layer)
		columns += columnsOf(layer)
	}
	switch {
	case len(names) == 1 && len(layers) == 1:
		parts[0].name = names[0]
	case names[0] == "" && r.gradients.Sorted():
		return nil, errors.New("is one vector, but safetensors has reordered the layers of the gradients; save each layer's multipliers under its name")
	case names[0] == "":
		parts = []part{{"", []int{columns}, columns}}
	case layers[0].Name == "":
		return nil, fmt.Errorf("holds %d layers, but the gradients are one array; save one vector of %d values with np.save", len(names), columns)
	}
	return parts, nil
}

// append requires the part's shape, or a vector of as many columns. Counting
// alone would let a transposed matrix through.
func (p part) append(dst []float64, a tensorfile.Array) ([]float64, error) {
	if !slices.Equal(a.Shape, p.shape) && !slices.Equal(a.Shape, []int{p.columns}) {
		return nil, fmt.Errorf("has shape %v, but one example's gradient has shape %v", a.Shape, p.shape)
	}
	dst = appendValues(dst, a)
	return dst, check.Data("column", dst[len(dst)-p.columns:])
}
