package sweep

import (
	"iter"
	"math"
	"slices"
	"unsafe"

	"github.com/gradregime/gradregime/internal/kernel"
	"github.com/gradregime/gradregime/internal/rows"
)

// maxCancellation is how much larger than their difference two sums of squares
// may be before a tile is measured again about its mean.
const maxCancellation = 16

// A worker feeds tiles to the kernels. Its buffers grow on first use.
type worker struct {
	design rows.Design
	gains  []float64 // multiply the rows as they are read; may be nil

	// While the kernels visit some rows several times, they prefetch the rows to
	// come at a fraction of their own pace, so that memory is never idle.
	next    *rows.Block // the tile to come, if it is worth prefetching
	visits  int
	nextRow int // in units of 1/visits

	quad           kernel.Quad
	vectors, stage []float64
	runWeights     []float64
}

// resize returns *buffer with n values, whatever they hold.
func resize(buffer *[]float64, n int) []float64 {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return *buffer
}

// A scratch holds one tile's spread. It is meant for the stack: allocating it
// would take longer than measuring a small sample.
type scratch [2*tileWidth + lineValues]float64

const lineValues = 8 // in a cache line

// spread starts on a cache line, so that no vector load straddles two.
func (s *scratch) spread(tile *rows.Block) Spread {
	aligned := s[-uintptr(unsafe.Pointer(s))/8%lineValues:]
	return Spread{Centre: aligned[:tile.Width()], Sum: aligned[tileWidth:][:tile.Width()]}
}

// load points the quad at count rows from i on, repeating the last row of the
// sample where they run out.
func (w *worker) load(tile *rows.Block, i, count, rows int) *kernel.Quad {
	q := &w.quad
	q.Float32 = tile.Float32()
	if tile.Staged() {
		stage := resize(&w.stage, len(q.Row)*tile.Width())
		for r := range count {
			row := stage[r*tile.Width():][:tile.Width()]
			tile.Copy(row, min(i+r, rows-1))
			q.Row[r] = unsafe.Pointer(&row[0])
		}
	} else {
		tile.Point(q.Row[:count], i, rows-1)
	}
	q.Gain, q.UnitGains = [...]float64{1, 1, 1, 1, 1}, w.gains == nil
	if !q.UnitGains {
		for r := range count {
			q.Gain[r] = w.gains[min(i+r, rows-1)]
		}
	}
	return q
}

// prefetchFrom names the rows to come, for kernels that visit theirs several times.
func (w *worker) prefetchFrom(tile *rows.Block, row int) {
	w.next, w.nextRow = tile, row*w.visits
}

// prefetch has the kernel that takes a tile's rows from i on ask for what comes next.
// Where nothing does, it asks for the rows just loaded.
func (w *worker) prefetch(tile *rows.Block, i int, rows span) {
	switch {
	case w.visits > 1 && w.next != nil:
		tile, i, rows.to = w.next, w.nextRow/w.visits, w.design.Rows
		w.nextRow += 4
	case i+4 < rows.to:
		i += 4
	default:
		tile, i = w.next, rows.from
	}
	if tile != nil && !tile.Staged() {
		tile.Point(w.quad.Ahead[:], i, rows.to-1)
	} else {
		w.quad.Ahead = [4]unsafe.Pointer(w.quad.Row[:4])
	}
}

// walk yields the tiles of a strip, and keeps w.next one ahead.
func (w *worker) walk(tiles []rows.Block) iter.Seq[*rows.Block] {
	return func(yield func(*rows.Block) bool) {
		for t := range tiles {
			w.next = nil
			if t+1 < len(tiles) {
				w.prefetchFrom(&tiles[t+1], 0)
			}
			if !yield(&tiles[t]) {
				return
			}
		}
	}
}

// A weigher sets dst to the weights of the rows from the given one on.
type weigher func(dst []float64, from int)

// listed is the weigher for a list of the weights of the rows from first on.
func listed(weights []float64, first int) weigher {
	return func(dst []float64, from int) { copy(dst, weights[from-first:]) }
}

// weigh is the weigher of the mean.
func (w *worker) weigh(dst []float64, from int) {
	for k := range dst {
		dst[k] = w.design.Weight(from + k)
	}
}

// accumulate adds Σ weightᵢ·(gᵢ − centre) to sum, and returns the like sum of
// scaled squares.
func (w *worker) accumulate(tile *rows.Block, rows span, weigh weigher, centre, scale, sum []float64) float64 {
	if tile.Width() <= maxRunWidth {
		return w.accumulateRuns(tile, rows, weigh, centre, scale, sum)
	}
	var squares compensated
	for i := rows.from; i < rows.to; i += 4 {
		q := w.load(tile, i, 4, rows.to)
		w.prefetch(tile, i, rows)
		q.Weight = [4]float64{}
		weigh(q.Weight[:min(4, rows.to-i)], i)
		squares.add(kernel.Accumulate(q, centre, scale, sum))
	}
	return squares.total
}

// measure sets s to the spread of a tile's rows, and returns ‖mean‖².
//
// Sums are taken about the first row, which removes any common offset. If that
// row is an outlier they cancel, and are taken again about the mean.
func (w *worker) measure(tile *rows.Block, rows span, s *Spread) (meanSquare float64) {
	scale := tile.Part(w.design.Precondition)
	s.Weight = max(w.weight(rows), 0x1p-1000) // a band of weightless rows must not give 0/0
	kernel.Start(w.load(tile, rows.from, 1, rows.to), s.Centre, s.Sum)
	for recentred := false; ; recentred = true {
		rest, squares := w.accumulateFolded(tile, rows, s, scale)
		squares += w.accumulate(tile, rest, w.weigh, s.Centre, scale, s.Sum)
		sumSquare, meanSquare := kernel.Finish(s.Centre, scale, s.Sum, s.Weight)
		s.Squares = squares - sumSquare/s.Weight
		cancelled := s.Squares < squares/maxCancellation
		if recentred || !cancelled {
			s.Squares = math.Abs(s.Squares) // rounding can leave it a hair below 0
			return meanSquare
		}
		s.Mean(s.Centre)
		clear(s.Sum)
	}
}

// weight returns the weight of the rows together.
func (w *worker) weight(rows span) float64 {
	if w.design.Uniform() {
		return float64(rows.len()) * float64(w.design.RowSize)
	}
	var total float64
	for i := rows.from; i < rows.to; i++ {
		total += w.design.Weight(i)
	}
	return total
}

// project adds a tile's share of the given rows' products to out. It reads no
// row from end on.
func (w *worker) project(tile *rows.Block, rows span, end int, mean []float64, out Products) {
	scale := tile.Part(w.design.Precondition)
	if tile.Width() <= maxRunWidth { // however few the rows, so that equal ones get equal products
		w.projectRuns(tile, rows, end, mean, scale, out)
		return
	}
	var four kernel.Products
	for i := rows.from; i < rows.to; i += 4 {
		q := w.load(tile, i, 5, end)
		w.prefetch(tile, i, span{rows.from, end})
		kernel.Project(q, mean, scale, &four)
		for r := range min(4, rows.to-i) {
			out.Square[i+r-out.From] += four.Square[r]
			out.Along[i+r-out.From] += four.Along[r]
			out.Neighbour[i+r-out.From] += four.Neighbour[r]
		}
	}
}

// compensated is Kahan's running sum, whose error does not grow with its length.
type compensated struct{ total, excess float64 }

func (c *compensated) add(x float64) {
	x -= c.excess
	total := c.total + x
	c.total, c.excess = total, (total-c.total)-x
}
