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
	return findUnderflow(v, d, s), nil
}

// findUnderflow returns what stands for sums whose squares came out as 0.
func findUnderflow(v rows.View, d rows.Design, s rows.Sums) rows.Sums {
	var value, gap float64
	var first, row [tileWidth]float64
	for tiles := v.Tiles(tileWidth); tiles.Next(); {
		tile := &tiles.Tile
		scale := tile.Part(d.Precondition)
		if tile.Float32() && scale == nil {
			continue // no float32 is small enough
		}
		tile.Copy(first[:tile.Width()], 0)
		value = max(value, largest(first[:tile.Width()], scale))
		for i := 1; i < d.Rows; i++ {
			if tile.SameBits(i, 0) {
				continue
			}
			tile.Copy(row[:tile.Width()], i)
			for j := range tile.Width() {
				row[j] -= first[j]
			}
			gap = max(gap, largest(row[:tile.Width()], scale))
		}
	}
	return rows.Sums{Squares: underflowed(gap), MeanSquare: cmp.Or(s.MeanSquare, underflowed(value))}
}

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
