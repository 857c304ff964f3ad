// Package sweep drives the kernels over a whole sample.
//
// Columns are cut into tiles, whose per-column vectors stay in cache while the
// rows stream past. A task is a strip of adjacent tiles over a band of rows.
// Tasks depend on the sample's shape alone, and their results are added in a
// fixed order, so the bits are the same for any number of workers.
package sweep

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gradregime/gradregime/internal/rows"
)

const (
	tileWidth     = 4096    // columns; memory streams fastest in long runs, and a centre and a sum still fit in L2
	minTileWidth  = 1024    // where full tiles would leave workers idle, or fall out of cache
	minStripWidth = 256     // keeps a strip's own products small beside its rows
	enoughTasks   = 8       // more would not be worth narrower tiles
	maxTasks      = 32      // bounds the partial results, and so the extra memory
	minBandRows   = 512     // makes merging two bands cheap beside measuring them
	minTaskValues = 1 << 18 // makes a task worth waking a worker for

	cachedValues  = 1 << 15 // stay in L2 between two kernels, beside as many to come
	cachedTile    = 1 << 16 // values that stay in L2 for as long as a tile is visited
	minCallValues = 1 << 11 // repay starting on a tile
	maxBatchRows  = 1024    // keeps their products in L1
)

// A plan cuts a sample into tasks.
type plan struct {
	design        rows.Design
	cols          int
	tiles         []rows.Block
	tasks         int // as many as the sample's size is worth
	strips, bands int
}

func newPlan(v rows.View, d rows.Design) *plan {
	n, cols := v.Dims()
	p := &plan{design: d, cols: cols}
	p.tasks = int(max(1, min(float64(n)*float64(cols)/minTaskValues, maxTasks)))
	bands := max(1, min(p.tasks, n/minBandRows))
	width := tileWidth
	for width > minTileWidth && (n*width > cachedTile || max(1, cols/width)*bands < min(p.tasks, enoughTasks)) {
		width /= 2
	}
	p.tiles = make([]rows.Block, 0, cols/width+1)
	for tiles := v.Tiles(width); tiles.Next(); {
		p.tiles = append(p.tiles, tiles.Tile)
	}
	p.strips = min(p.tasks, len(p.tiles), max(1, cols/minStripWidth))
	p.bands = min(p.tasks/p.strips, bands)
	return p
}

// tall reports whether the rows are shared out in bands, so that no task has a
// whole column.
func (p *plan) tall() bool { return p.bands > 1 }

// batchRows returns how many whole rows to take through one kernel after
// another: few enough to stay in cache, but enough to repay a call for each tile.
func (p *plan) batchRows() int {
	return min(max(max(cachedValues, minCallValues*len(p.tiles))/p.cols&^3, 4), maxBatchRows)
}

// A span is the rows from ≤ i < to.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// cut yields s in parts of the given length, but for the last.
func (s span) cut(length int) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from := s.from; from < s.to; from += length {
			if !yield(span{from, min(from+length, s.to)}) {
				return
			}
		}
	}
}

// share returns part i of n things cut into near-equal parts.
func share(n, i, parts int) span {
	edge := func(i int) int { return int(int64(n) * int64(i) / int64(parts)) }
	return span{edge(i), edge(i + 1)}
}

func (p *plan) strip(i int) []rows.Block {
	s := share(len(p.tiles), i, p.strips)
	return p.tiles[s.from:s.to]
}

// each runs tasks 0 to n−1 on up to GOMAXPROCS workers, the caller among them.
// A mat.Matrix can panic on any worker; the panic goes on in the caller's
// goroutine, once all have stopped.
func (p *plan) each(n int, task func(w *worker, i int)) {
	inParallel(n, worker{design: p.design}, task)
}

// Each runs tasks 0 to n−1, of any kind, as the tasks of a plan are run.
func Each(n int, task func(i int)) {
	inParallel(n, struct{}{}, func(_ *struct{}, i int) { task(i) })
}

// inParallel is each for any kind of worker. Every goroutine has a copy of blank.
func inParallel[W any](n int, blank W, task func(w *W, i int)) {
	var shared struct {
		next    atomic.Int32
		failure atomic.Pointer[any]
		helpers sync.WaitGroup
	}
	work := func() {
		defer func() {
			if cause := recover(); cause != nil {
				shared.next.Store(int32(n))
				shared.failure.CompareAndSwap(nil, new(cause))
			}
		}()
		w := blank
		for i := int(shared.next.Add(1)); i <= n; i = int(shared.next.Add(1)) {
			task(&w, i-1)
		}
	}
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		shared.helpers.Go(work)
	}
	work()
	shared.helpers.Wait()
	if failure := shared.failure.Load(); failure != nil {
		panic(*failure)
	}
}
