package sweep

import (
	"math"

	"github.com/gradregime/gradregime/internal/rows"
)

// Distance returns Σ rᵢ‖scale∘(gᵢ/Factor − centre)‖² over the given rows, on the
// calling goroutine. It is an error if that is over limit.
func (r *Reader) Distance(v rows.View, d rows.Design, from, to int, centre []float64, limit float64) (float64, error) {
	var total compensated
	var row [chunk]float64
	gain := 1 / d.Factor
	for tiles := v.Tiles(chunk); tiles.Next(); {
		tile := &tiles.Tile
		c, scale := tile.Part(centre), tile.Part(d.Precondition)
		for i := from; i < to; i++ {
			tile.Copy(row[:len(c)], i)
			var squares float64
			for j := range c {
				e := gain*row[j] - c[j]
				if scale != nil {
					e *= scale[j]
				}
				squares += e * e
			}
			total.add(d.Size(i) * squares)
		}
	}
	if !(total.total <= min(limit, math.MaxFloat64)) {
		return 0, notFinite(v)
	}
	return total.total, nil
}

// Blend moves each of two means towards row i over Factor, by its own share of the way.
func (r *Reader) Blend(v rows.View, d rows.Design, i int, means [2][]float64, shares [2]float64) {
	var row [chunk]float64
	gain := 1 / d.Factor
	for tiles := v.Tiles(chunk); tiles.Next(); {
		tile := &tiles.Tile
		tile.Copy(row[:tile.Width()], i)
		for k, mean := range means {
			for j, m := range tile.Part(mean) {
				tile.Part(mean)[j] = m + shares[k]*(gain*row[j]-m)
			}
		}
	}
}
