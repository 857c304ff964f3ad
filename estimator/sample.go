package estimator

import (
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/internal/rows"
)

// A Sample is a view, never a copy, of gradient rows all taken at the same
// weights. Each row is one example's gradient or, as its [Contract] says, the
// mean gradient of a micro-batch. The values are read when the Sample is used,
// and must not change during that call.
//
// A malformed Sample gives its error where it is used. The zero Sample has no rows.
type Sample struct{ sealedView }

type sealedView = opaque.Box[rows.View]

func sampleOf(v rows.View) Sample { return Sample{opaque.Hold(v)} }

// Flat views data as consecutive rows of dim values each.
func Flat[T ~float32 | ~float64](data []T, dim int) Sample { return sampleOf(rows.Flat(data, dim)) }

// Rows views slices of equal length as rows.
func Rows[T ~float32 | ~float64](data [][]T) Sample { return sampleOf(rows.Rows(data)) }

// Matrix views the rows of m. A [mat.RawMatrixer], such as a *mat.Dense, is
// read in place. Any other matrix is read through At, which is much slower and
// may be called from several goroutines at once.
func Matrix(m mat.Matrix) Sample { return sampleOf(rows.Matrix(m)) }

// Join views blocks with the same number of rows side by side, as the layers of
// one model. They may differ in width and in type.
func Join(blocks ...Sample) Sample {
	views := make([]rows.View, len(blocks))
	for i, block := range blocks {
		views[i] = opaque.Open(block)
	}
	return sampleOf(rows.Join(views))
}

// Columns views the columns from ≤ j < to, such as one layer. There must be at
// least one.
func (s Sample) Columns(from, to int) Sample { return sampleOf(opaque.Open(s).Columns(from, to)) }

// Plus views the rows with offset, a value for each column, added to every one.
// It is for weight decay λ that the optimiser applies. Without that term, the
// gradient that the decay holds in balance passes for signal.
//
// For the weights w the offset is λw. For decoupled decay, as in AdamW, it is λw/P
// under the preconditioner P, and 0 where P is 0. Multiply it by any
// [Contract].Factor, which the rows carry too.
func (s Sample) Plus(offset []float64) Sample { return sampleOf(opaque.Open(s).Plus(offset)) }

// Dims returns the numbers of rows and columns, or zeros for a malformed Sample.
func (s Sample) Dims() (r, c int) { return opaque.Open(s).Dims() }
