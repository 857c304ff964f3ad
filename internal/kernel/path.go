package kernel

import "slices"

// A path is the instructions that the kernels run on.
type path int

const (
	twin path = iota
	avx2
	avx512
	neon
)

// chosen is the widest path of this processor. The assembly reads it, and only tests change it.
var chosen = slices.Max(supportedPaths())

// stride is the number of columns in an iteration of the assembly.
const stride = 16

// vectorColumns returns how many of the columns the assembly takes.
func vectorColumns(columns []float64) int {
	if chosen == twin {
		return 0
	}
	return len(columns) &^ (stride - 1)
}
