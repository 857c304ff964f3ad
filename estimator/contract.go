package estimator

import (
	"github.com/gradregime/gradregime/internal/rows"
)

// A Contract says how the rows of a [Sample] were made. The zero value means
// one independent example a row.
//
// Whatever the contract, results describe a single example's gradient, with
// Factor removed and Precondition applied.
type Contract struct {
	// RowSize is the number of examples averaged into each row; 0 means 1.
	RowSize int

	// RowSizes gives that number row by row, where it differs. RowSize must
	// then be 0.
	RowSizes []int

	// Population is the number of examples from which those in the rows were
	// drawn without replacement; 0 means with replacement.
	Population int

	// Factor is a constant that the rows carry, such as a loss scale, or the
	// 1/n of a mean loss; 0 means 1.
	Factor float64

	// Precondition multiplies each column. For Adam it is 1/(√v̂ + ε), from
	// earlier steps than the rows.
	Precondition []float64
}

// designOf checks a sample, which needs at least minRows, and its contract.
func designOf(s Sample, c Contract, minRows int) (rows.View, rows.Design, error) {
	d, err := rows.For(rows.View(s), rows.Contract(c), minRows)
	return rows.View(s), d, err
}
