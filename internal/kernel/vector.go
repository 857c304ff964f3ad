//go:build (amd64 || arm64) && !purego

package kernel

// vectorColumns returns how many of the columns the assembly takes.
func vectorColumns(columns []float64) int {
	if chosen == twin {
		return 0
	}
	return len(columns) &^ (stride - 1)
}
