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

// chosen is the widest path of this processor. Only tests change it.
var chosen = slices.Max(supportedPaths())

// stride is the number of columns in an iteration of the assembly.
const stride = 16
