package main

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/tensorfile"
)

func columnsOf(a tensorfile.Array) int { return a.Len() / a.Shape[0] }

// sampleOf sets the arrays side by side.
func sampleOf(arrays ...tensorfile.Array) estimator.Sample {
	samples := make([]estimator.Sample, len(arrays))
	for i, a := range arrays {
		if a.Float64 != nil {
			samples[i] = estimator.Flat(a.Float64, columnsOf(a))
		} else {
			samples[i] = estimator.Flat(a.Float32, columnsOf(a))
		}
	}
	return estimator.Join(samples...)
}

func appendValues(dst []float64, a tensorfile.Array) []float64 {
	dst = append(slices.Grow(dst, a.Len()), a.Float64...)
	for _, x := range a.Float32 {
		dst = append(dst, float64(x))
	}
	return dst
}

// rewrite changes the values in place, since a copy may not fit in memory.
func rewrite(a tensorfile.Array, f func(row, column int, x float64) float64) {
	columns := columnsOf(a)
	for i, x := range a.Float64 {
		a.Float64[i] = f(i/columns, i%columns, x)
	}
	for i, x := range a.Float32 {
		a.Float32[i] = float32(f(i/columns, i%columns, float64(x)))
	}
}

// isCount reports whether x is a whole number that is not negative and fits an int.
func isCount(x float64) bool { return x == math.Trunc(x) && 0 <= x && x < math.MaxInt }
