package clipping

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// gains are the γᵢ by which clipping to a threshold C multiplies the rows. Lengths are
// those of the rows as stored, with their factor.
type gains struct {
	relative []float64 // over the largest, so that a low threshold's squares do not underflow
	largest  float64   // among rows that are not zero

	threshold   float64
	rowsClipped int
	kept        float64 // Σ‖γᵢgᵢ‖²/C²

	// The sum, the sum of squares and the greatest of what is taken off a row's norm.
	cut, squaredCut, mostCut float64
}

func clipRows(v rows.View, d rows.Design, threshold float64) (gains, error) {
	values, err := sweep.SquaredNorms(v, d)
	if err != nil {
		return gains{}, err
	}
	threshold = min(threshold*math.Abs(d.Factor), math.MaxFloat64)
	γ := gains{relative: values, threshold: threshold}
	for _, part := range sweep.OverParts(d.Rows, func(from, to int) gains { return gainsOf(values[from:to], threshold) }) {
		γ.largest, γ.rowsClipped, γ.kept = max(γ.largest, part.largest), γ.rowsClipped+part.rowsClipped, γ.kept+part.kept
		γ.cut, γ.squaredCut, γ.mostCut = γ.cut+part.cut, γ.squaredCut+part.squaredCut, max(γ.mostCut, part.mostCut)
	}
	if γ.rowsClipped == 0 {
		γ.largest = 1 // even if every row is zero
	}
	if !check.IsNormal(γ.largest * γ.largest) {
		return gains{}, check.Errorf(check.ErrOutOfRange, "the threshold is %v of the shortest row's norm", γ.largest)
	}
	for i := 0; γ.largest < 1 && i < len(values); i++ {
		values[i] = min(values[i]/γ.largest, 1)
	}
	return γ, nil
}

// gainsOf overwrites the squared norms of some rows with their gains.
func gainsOf(squaredNorms []float64, threshold float64) gains {
	var largest, kept, cuts, squaredCuts, mostCut float64
	rowsClipped, inverse := 0, 1/threshold
	for i, squaredNorm := range squaredNorms {
		norm := math.Sqrt(squaredNorm)
		shortened := min(norm, threshold)
		gain, share, cut := threshold/max(norm, threshold), shortened*inverse, norm-shortened
		squaredNorms[i] = gain
		if gain > largest && norm > 0 {
			largest = gain
		}
		if cut > mostCut {
			mostCut = cut
		}
		rowsClipped += int(math.Float64bits(threshold-norm) >> 63) // a branch here could not be predicted
		kept, cuts, squaredCuts = kept+share*share, cuts+cut, squaredCuts+cut*cut
	}
	return gains{largest: largest, rowsClipped: rowsClipped, kept: kept, cut: cuts, squaredCut: squaredCuts, mostCut: mostCut}
}

// squaredGaps returns Σ‖(sγᵢ − 1)gᵢ‖². Each of those lengths is |(s − 1)‖γᵢgᵢ‖ − cutᵢ|.
func (γ gains) squaredGaps(s float64) float64 {
	t := (s - 1) * γ.threshold
	return t*t*γ.kept - 2*t*γ.cut + γ.squaredCut
}
