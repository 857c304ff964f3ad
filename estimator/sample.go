package estimator

import (
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/internal/view"
)

// A Sample is a view, never a copy, of gradient rows all taken at the same
// weights. Each row is one example's gradient or, as its [Contract] says, the
// mean gradient of a micro-batch. The values are read when the Sample is used,
// and must not change during that call.
//
// A malformed Sample gives its error where it is used. The zero Sample has no rows.
type Sample view.View

// Flat views data as consecutive rows of dim values each.
func Flat[T ~float32 | ~float64](data []T, dim int) Sample { return Sample(view.Flat(data, dim)) }

// Rows views slices of equal length as rows.
func Rows[T ~float32 | ~float64](rows [][]T) Sample { return Sample(view.Rows(rows)) }

// Matrix views the rows of m. A [mat.RawMatrixer], such as a *mat.Dense, is
// read in place. Any other matrix is read through At, which is much slower and
// may be called from several goroutines at once.
func Matrix(m mat.Matrix) Sample { return Sample(view.Matrix(m)) }

// Join views blocks with the same number of rows side by side, as the layers of
// one model. They may differ in width and in type.
func Join(blocks ...Sample) Sample {
	views := make([]view.View, len(blocks))
	for i, block := range blocks {
		views[i] = view.View(block)
	}
	return Sample(view.Join(views))
}

// Columns views the columns from ≤ j < to, such as one layer. There must be at
// least one.
func (s Sample) Columns(from, to int) Sample { return Sample(view.View(s).Columns(from, to)) }

// Dims returns the numbers of rows and columns, or zeros for a malformed Sample.
func (s Sample) Dims() (rows, cols int) { return view.View(s).Dims() }
