package sweep

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
)

// examine looks into the two results that a fast pass cannot explain: a sum
// that is not finite, and squares of exactly 0, which may have underflowed.
func examine(v rows.View, d rows.Design, s rows.Sums) (rows.Sums, error) {
	if !check.IsFinite(s.Squares + s.MeanSquare) {
		return rows.Sums{}, notFinite(v)
	}
	if s.Squares > 0 || d.Rows == 1 {
		return s, nil
	}
	var value, gap float64
	var first, row [chunk]float64
	tiles := v.Tiles(chunk)
	for tiles.Next() {
		tile := &tiles.Tile
		scale := tile.Part(d.Precondition)
		tile.Copy(first[:tile.Width()], 0)
		value = max(value, largest(first[:tile.Width()], scale))
		for i := 1; i < d.Rows; i++ {
			tile.Copy(row[:tile.Width()], i)
			for j := range tile.Width() {
				row[j] -= first[j]
			}
			gap = max(gap, largest(row[:tile.Width()], scale))
		}
	}
	return rows.Sums{Squares: underflowed(gap), MeanSquare: cmp.Or(s.MeanSquare, underflowed(value))}, nil
}

// chunk is the number of columns that examine keeps on the stack.
const chunk = 256

// notFinite names the first value that is NaN or infinite. If there is none,
// the squares overflowed.
func notFinite(v rows.View) error {
	n, cols := v.Dims()
	row := make([]float64, cols)
	for i := range n {
		v.Row(row, i)
		for j, x := range row {
			if !check.IsFinite(x) {
				return check.Errorf(check.ErrNonFinite, "row %d, column %d is %v", v.Source(i), j, x)
			}
		}
	}
	return rows.ErrOverflow
}

// largest returns the greatest magnitude in scale∘values, which is 0 only if
// every product is exactly so.
func largest(values, scale []float64) (most float64) {
	for j, x := range values {
		if x == 0 || scale != nil && scale[j] == 0 {
			continue
		}
		if scale != nil {
			x *= scale[j]
		}
		most = max(most, math.Abs(x), math.SmallestNonzeroFloat64)
	}
	return most
}

// underflowed returns what [rows.Sums] asks in place of a sum of squares that
// came out as 0, given the largest of the numbers squared.
func underflowed(largest float64) float64 {
	if largest > 0 && largest < 0x1p-500 {
		return math.SmallestNonzeroFloat64
	}
	return 0
}
