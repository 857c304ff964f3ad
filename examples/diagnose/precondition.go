package main

import (
	"fmt"
	"slices"

	"github.com/gradregime/gradregime/examples/internal/npy"
	"github.com/gradregime/gradregime/internal/check"
)

// readPreconditioner returns one multiplier for each column of the layers.
func readPreconditioner(path string, limit int64, layers []npy.Array) ([]float64, error) {
	arrays, err := npy.Read(path, limit)
	if err != nil {
		return nil, fmt.Errorf("-precondition: %w", err)
	}
	multipliers, err := alignPreconditioner(arrays, layers)
	if err != nil {
		return nil, fmt.Errorf("-precondition: %s: %w", path, err)
	}
	return multipliers, nil
}

func alignPreconditioner(arrays, layers []npy.Array) (multipliers []float64, err error) {
	columns := 0
	for _, layer := range layers {
		columns += columnsOf(layer)
	}
	switch {
	case len(arrays) == 1 && len(layers) == 1:
		return appendMultipliers(nil, arrays[0], layers[0].Shape[1:], columns)
	case arrays[0].Name == "":
		return appendMultipliers(nil, arrays[0], []int{columns}, columns)
	case layers[0].Name == "":
		return nil, fmt.Errorf("holds %d layers, but the gradients are one array; save one vector of %d values with np.save", len(arrays), columns)
	}
	byName := make(map[string]npy.Array, len(arrays))
	for _, a := range arrays {
		byName[a.Name] = a
	}
	for _, layer := range layers {
		a, found := byName[layer.Name]
		if !found {
			return nil, fmt.Errorf("has no layer %.80q; give it the same names as the gradients", layer.Name)
		}
		if multipliers, err = appendMultipliers(multipliers, a, layer.Shape[1:], columnsOf(layer)); err != nil {
			return nil, fmt.Errorf("layer %.80q: %w", layer.Name, err)
		}
	}
	return multipliers, nil
}

// appendMultipliers requires the given shape, or a vector of as many columns.
// Counting alone would let a transposed matrix through.
func appendMultipliers(dst []float64, a npy.Array, shape []int, columns int) ([]float64, error) {
	if !slices.Equal(a.Shape, shape) && !slices.Equal(a.Shape, []int{columns}) {
		return nil, fmt.Errorf("has shape %v, but one example's gradient has shape %v", a.Shape, shape)
	}
	dst = append(slices.Grow(dst, columns), a.Float64...)
	for _, x := range a.Float32 {
		dst = append(dst, float64(x))
	}
	return dst, check.Data("column", dst[len(dst)-columns:])
}
