package sweep

import (
	"slices"
	"unsafe"

	"github.com/gradregime/gradregime/internal/kernel"
	"github.com/gradregime/gradregime/internal/rows"
)

// Narrow rows are too short to keep the quads busy. Where all are alike to the
// kernel they are folded into long ones, and otherwise they go as runs.
const (
	maxFoldedWidth = 64
	foldedWidth    = 512

	maxRunWidth = 31
	maxRunRows  = 256 // bounds the rounding error of a run's plain sums
)

// unitGains serves a run and its last row's neighbour. It is never written to.
var unitGains = slices.Repeat([]float64{1}, maxRunRows+1)

// run returns a tile's rows as they lie in memory, or else a copy of them.
func (w *worker) run(tile *rows.Block, rows span) kernel.Run {
	r := kernel.Run{Stride: tile.Stride(), Float32: tile.Float32()}
	if r.Stride > 0 {
		var first [1]unsafe.Pointer
		tile.Point(first[:], rows.from, rows.from)
		r.First = first[0]
	} else {
		width := tile.Width()
		stage := resize(&w.stage, rows.len()*width)
		for k := range rows.len() {
			tile.Copy(stage[k*width:][:width], rows.from+k)
		}
		r = kernel.Run{First: unsafe.Pointer(&stage[0]), Stride: width}
	}
	if r.Gain = unitGains[:rows.len()]; w.gains != nil {
		r.Gain = w.gains[rows.from:rows.to]
	}
	return r
}

func (w *worker) accumulateRuns(tile *rows.Block, rows span, weigh weigher, centre, scale, sum []float64) float64 {
	var squares compensated
	for part := range rows.cut(maxRunRows) {
		run, weights := w.run(tile, part), resize(&w.runWeights, part.len())
		weigh(weights, part.from)
		squares.add(run.Accumulate(weights, centre, scale, sum))
	}
	return squares.total
}

func (w *worker) projectRuns(tile *rows.Block, rows span, end int, mean, scale []float64, out Products) {
	project := func(run kernel.Run, from int) {
		at := from - out.From
		run.Project(mean, scale, out.Square[at:], out.Along[at:], out.Neighbour[at:])
	}
	for part := range (span{rows.from, min(rows.to, end-1)}).cut(maxRunRows) {
		project(w.run(tile, span{part.from, part.to + 1}), part.from)
	}
	if rows.len() > 0 && rows.to == end { // the last row is its own neighbour
		last := w.run(tile, span{end - 1, end})
		last.Stride, last.Gain = 0, []float64{last.Gain[0], last.Gain[0]}
		project(last, end-1)
	}
}

// accumulateFolded is accumulate for many narrow rows, all of one size and
// adjacent in memory. It returns the rows that it left, which may be all.
func (w *worker) accumulateFolded(tile *rows.Block, rows span, s *Spread, scale []float64) (rest span, squares float64) {
	width := tile.Width()
	k := max(16, foldedWidth/width&^15)
	count := rows.len() / k
	if width > maxFoldedWidth || count < 8 || w.gains != nil || !w.design.Uniform() {
		return rows, 0
	}
	long, ok := tile.Fold(rows.from, k)
	if !ok {
		return rows, 0
	}
	n := k * width
	vectors := resize(&w.vectors, 3*n)
	centre, sum, longScale := vectors[:n], vectors[n:2*n], vectors[2*n:]
	clear(sum)
	for at := 0; at < n; at += width {
		copy(centre[at:], s.Centre)
		copy(longScale[at:], scale)
	}
	if scale == nil {
		longScale = nil
	}
	squares = w.accumulate(&long, span{0, count}, w.weigh, centre, longScale, sum)
	for at := 0; at < n; at += width {
		for j, x := range sum[at : at+width] { // floats.Add would move the scratch to the heap
			s.Sum[j] += x
		}
	}
	return span{rows.from + count*k, rows.to}, squares
}
