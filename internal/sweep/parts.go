package sweep

import "gonum.org/v1/gonum/floats"

// OverParts shares out work on vectors of length n. It returns the results of the
// parts in order, which depend on n alone.
func OverParts[T any](n int, work func(from, to int) T) []T {
	if n < cachedValues {
		return []T{work(0, n)}
	}
	results := make([]T, min(1+n/cachedValues, maxTasks))
	Each(len(results), func(i int) {
		part := share(n, i, len(results))
		results[i] = work(part.from, part.to)
	})
	return results
}

// SquaredLength returns ‖v‖².
func SquaredLength(v []float64) float64 {
	return total(OverParts(len(v), func(from, to int) float64 { return squaredNorm(v[from:to], nil) }))
}

// Scale multiplies v by a factor.
func Scale(v []float64, factor float64) {
	OverParts(len(v), func(from, to int) []float64 { return floats.ScaleTo(v[from:to], factor, v[from:to]) })
}

// Multiply sets dst to factor·a∘b, and returns its squared length. Dst may be a or b.
func Multiply(dst []float64, factor float64, a, b []float64) float64 {
	return total(OverParts(len(dst), func(from, to int) float64 {
		dst, a, b := dst[from:to], a[from:to], b[from:to]
		for j := range dst {
			dst[j] = factor * a[j] * b[j]
		}
		return squaredNorm(dst, nil)
	}))
}
