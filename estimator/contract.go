package estimator

import "github.com/gradregime/gradregime/internal/rows"

// A Contract says how the rows of a [Sample] were made. The zero value means
// one independent example a row. Whatever the contract, results describe a
// single example's gradient, with Factor removed and Precondition applied.
//
// It is a struct with these fields:
//
//	RowSize      int        the examples averaged into each row; 0 means 1
//	RowSizes     []int      that number row by row, where it differs
//	Population   int        the examples drawn from without replacement; 0 means with
//	Factor       float64    a constant that the rows carry; 0 means 1
//	Precondition []float64  a multiplier for each column
//	Weights      []float64  a weight for each row, where the loss divides by their total
//
// With RowSizes, RowSize must be 0. A row whose size is 0, an empty
// micro-batch, is skipped whatever it holds.
//
// Factor is a loss scale, or the 1/n of a mean loss.
//
// Precondition is the diagonal P of a step w ← w − αPg. It must come from
// earlier steps than the rows, or from [Adam.Precondition]. Results remember it,
// in [Moments].MaxPrecondition.
//
// # Weights
//
// A mean over tokens, or a loss with class weights or padding, has the gradient
//
//	ḡ = Σwᵢgᵢ/Σwᵢ
//
// where the rows are independent units such as sequences, gᵢ is the gradient of
// a row's own mean loss, and wᵢ is its count of tokens or its class weight. That
// count is no RowSize, since the tokens of a sequence are not independent. The
// rows are measured as ḡ + (wᵢ/w̄)(gᵢ − ḡ), and a batch counts rows, not tokens.
// Where a row is a micro-batch, wᵢ is the total of its examples, and wᵢ/w̄ is
// taken per example. A row of weight 0 counts as a draw, but is not read.
//
// [Measure], [Mean], [Estimate] and [EstimateLayers] honour Weights. The centre
// ḡ must be known first, so [Accumulator], [Probe] and [FromNorms] refuse them.
type Contract rows.Contract

// designOf checks a sample and its contract, and drops empty rows. At least
// minRows must be left.
func designOf(s Sample, c Contract, minRows int) (rows.View, rows.Design, error) {
	return rows.For(rows.View(s), rows.Contract(c), minRows)
}
