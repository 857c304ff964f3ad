package estimator

import (
	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/internal/rows"
)

// A Contract says how the rows of a [Sample] were made. The zero value means
// one independent example a row. Whatever the contract, results describe a
// single example's gradient, with Factor removed and Precondition applied.
type Contract struct {
	// RowSize is the number of examples averaged into each row; 0 means 1.
	RowSize int

	// RowSizes gives that number row by row, in place of RowSize. A row whose
	// size is 0, an empty micro-batch, is skipped whatever it holds.
	RowSizes []int

	// Population is the number of examples that the rows were drawn from
	// without replacement, as in a shuffled epoch; 0 means with replacement.
	Population int

	// Factor is a constant that the rows carry, such as a loss scale or the 1/n
	// of a mean loss; 0 means 1.
	Factor float64

	// Precondition is the diagonal P of a step w ← w − αPg: a multiplier for each
	// column. [Adam.Precondition] makes Adam's. Results remember it, in
	// [Moments].MaxPrecondition.
	Precondition []float64

	// Weights has a weight for each row, for a loss that is divided by their
	// total: a mean over tokens, or a loss with class weights or padding. Its
	// gradient is
	//
	//	ḡ = Σwᵢgᵢ/Σwᵢ
	//
	// The rows are independent units such as sequences, gᵢ is the gradient of a
	// row's own mean loss, and wᵢ is its count of tokens or its class weight. That
	// count is no RowSize, since the tokens of a sequence are not independent.
	//
	// With w̄ the mean weight, the rows are measured as ḡ + (wᵢ/w̄)(gᵢ − ḡ), and a
	// batch counts rows, not tokens. Where a row is a micro-batch, wᵢ is the total
	// of its examples, and wᵢ/w̄ is taken per example. A row of weight 0 counts as
	// a draw, but is not read. [Accumulator] and [FromNorms] refuse Weights.
	Weights []float64
}

// designOf checks a sample and its contract, and drops empty rows. At least
// minRows must be left.
func designOf(s Sample, c Contract, minRows int) (rows.View, rows.Design, error) {
	return rows.For(opaque.Open(s), rows.Contract(c), minRows)
}
