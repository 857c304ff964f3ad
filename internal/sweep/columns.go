package sweep

import "gonum.org/v1/gonum/floats"

// OverColumns shares out work on vectors with a value for each column. It
// returns the results of the parts in order, which depend on cols alone.
func OverColumns[T any](cols int, work func(from, to int) T) []T {
	if cols < cachedValues {
		return []T{work(0, cols)}
	}
	results := make([]T, min(1+cols/cachedValues, maxTasks))
	inParallel(len(results), struct{}{}, func(_ *struct{}, i int) {
		part := share(cols, i, len(results))
		results[i] = work(part.from, part.to)
	})
	return results
}

// SquaredLength returns ‖v‖².
func SquaredLength(v []float64) float64 {
	return total(OverColumns(len(v), func(from, to int) float64 { return squaredNorm(v[from:to], nil) }))
}

// Scale multiplies v by a factor.
func Scale(v []float64, factor float64) {
	OverColumns(len(v), func(from, to int) []float64 { return floats.ScaleTo(v[from:to], factor, v[from:to]) })
}

// Multiply sets dst to factor·a∘b, and returns its squared length. Dst may be a or b.
func Multiply(dst []float64, factor float64, a, b []float64) float64 {
	return total(OverColumns(len(dst), func(from, to int) float64 {
		dst, a, b := dst[from:to], a[from:to], b[from:to]
		for j := range dst {
			dst[j] = factor * a[j] * b[j]
		}
		return squaredNorm(dst, nil)
	}))
}
