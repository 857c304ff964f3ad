package sweep

import (
	"math"

	"github.com/gradregime/gradregime/internal/kernel"
	"github.com/gradregime/gradregime/internal/rows"
)

// A Reader measures samples on the calling goroutine. It keeps its buffers, so
// that samples of a width it has seen allocate nothing.
type Reader struct {
	worker worker
	spread Spread
}

// Read returns the spread of v, which is valid until the next call.
func (r *Reader) Read(v rows.View, d rows.Design) (*Spread, error) {
	_, cols := v.Dims()
	w, s := &r.worker, &r.spread
	resize(&s.Centre, cols)
	resize(&s.Sum, cols)
	w.design = d
	defer r.release()
	var total sums
	tiles := v.Tiles(tileWidth)
	for tiles.Next() {
		part := s.part(&tiles.Tile)
		meanSquare := w.measure(&tiles.Tile, span{0, d.Rows}, &part)
		total.add(rows.Sums{Squares: part.Squares, MeanSquare: meanSquare})
	}
	checked, err := examine(v, d, total.value())
	s.Weight, s.Squares = d.Examples, checked.Squares
	return s, err
}

// release lets go of the caller's memory.
func (r *Reader) release() {
	r.worker.design, r.worker.quad = rows.Design{}, kernel.Quad{}
}

// row points the quad at a tile's row i, for [kernel.Advance].
func (r *Reader) row(tile *rows.Block, i int, gain, weight float64) *kernel.Quad {
	q := r.worker.load(tile, i, 1, i+1)
	q.Gain[0], q.UnitGains, q.Weight[0], q.Ahead[0] = gain, false, weight, q.Row[0]
	return q
}

// Append adds the rows of v, multiplied by gain, to s one at a time, with
// Welford's update. For a few rows that is quicker than Read and Merge.
//
// It reports false, and changes nothing, if the squares come out as 0 or not
// finite: those two find out why.
func (r *Reader) Append(s *Spread, v rows.View, d rows.Design, gain float64) bool {
	defer r.release()
	next := resize(&r.spread.Sum, len(s.Sum))
	var added compensated
	for tiles := v.Tiles(tileWidth); tiles.Next(); {
		tile := &tiles.Tile
		sum, weight := tile.Part(s.Sum), s.Weight
		for i := range d.Rows {
			size := d.Size(i)
			distance := kernel.Advance(r.row(tile, i, gain, size), tile.Part(s.Centre), tile.Part(d.Precondition), sum, tile.Part(next), 1/weight)
			added.add(weight / (weight + size) * size * distance)
			sum, weight = tile.Part(next), weight+size
		}
	}
	squares := s.Squares + added.total
	if !(0 < squares && squares <= math.MaxFloat64) {
		return false
	}
	s.Sum, r.spread.Sum = next, s.Sum
	s.Weight, s.Squares = s.Weight+d.Examples, squares
	return true
}

// Distance returns Σ rᵢ‖scale∘(gᵢ/Factor − centre)‖² over the given rows. It is
// an error if that is over limit.
func (r *Reader) Distance(v rows.View, d rows.Design, from, to int, centre []float64, limit float64) (float64, error) {
	defer r.release()
	var total compensated
	for tiles := v.Tiles(minTileWidth); tiles.Next(); {
		tile := &tiles.Tile
		c, unused := tile.Part(centre), resize(&r.spread.Sum, tile.Width())
		for i := from; i < to; i++ {
			total.add(d.Size(i) * kernel.Advance(r.row(tile, i, 1/d.Factor, 0), c, tile.Part(d.Precondition), c, unused, 0))
		}
	}
	if !(total.total <= min(limit, math.MaxFloat64)) {
		return 0, notFinite(v)
	}
	return total.total, nil
}

// Blend moves each of two means towards row i over Factor, by its own share of the way.
func (r *Reader) Blend(v rows.View, d rows.Design, i int, means [2][]float64, shares [2]float64) {
	defer r.release()
	for tiles := v.Tiles(tileWidth); tiles.Next(); {
		q := r.row(&tiles.Tile, i, 1/d.Factor, 0)
		for k := range means {
			mean := tiles.Tile.Part(means[k])
			q.Weight[0] = shares[k]
			kernel.Advance(q, mean, nil, mean, mean, 0)
		}
	}
}
