package sweep

import (
	"math"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/kernel"
	"github.com/gradregime/gradregime/internal/rows"
)

// Powers holds the sums of the first, second and fourth powers of some columns.
type Powers struct{ First, Second, Fourth []float64 }

// origin is a tile's row of zeros, in either type. It is never written to.
var origin = make([]float64, tileWidth)

// Between these sums of squares, the fourth powers of the rows need no unit.
const leastPlainSquares, mostPlainSquares = 1e-80, 1e80

// A PowerVisitor is shown the powers of the columns from the given one on, as stored
// and divided by unit. It may be called for different columns at the same time, and
// for the same ones again in a better unit.
type PowerVisitor[T any] func(from int, powers Powers, unit float64) T

// OverPowers returns what the visitor last made of each tile of columns, in order. The
// design must have no preconditioner. The errors are those of [Measure], and of the
// moments that follow from it.
//
// Uniform rows of ordinary magnitude take one pass. Others are measured first,
// and count as ḡ + (wᵢ/w̄)(gᵢ − ḡ), with wᵢ their weight in ḡ.
func OverPowers[T any](v rows.View, d rows.Design, visit PowerVisitor[T]) ([]T, error) {
	p := newPlan(v, d)
	results, whole := make([]T, len(p.tiles)), rows.Sums{}
	if d.Uniform() {
		parts := make([]rows.Sums, len(p.tiles))
		p.eachPowers((*worker).addPlainPowers, func(t int, powers Powers) {
			results[t], parts[t] = visit(p.tiles[t].Start(), powers, 1), sumsOf(powers, d)
		})
		var total sums
		for _, part := range parts {
			total.add(part)
		}
		whole = total.value()
	}
	if size := whole.Squares + whole.MeanSquare; !(leastPlainSquares < size && size < mostPlainSquares) {
		mean := make([]float64, p.cols)
		var err error
		if whole, err = Measure(v, d, mean); err != nil {
			return nil, err
		}
		_, exponent := math.Frexp(math.Sqrt(whole.Squares/d.Examples + whole.MeanSquare))
		unit := math.Ldexp(1, exponent)
		p.eachPowers(
			func(w *worker, tile *rows.Block, powers Powers) {
				w.addStagedPowers(tile, powers, tile.Part(mean), unit)
			},
			func(t int, powers Powers) { results[t] = visit(p.tiles[t].Start(), powers, unit) },
		)
	}
	_, _, err := d.Moments(whole)
	return results, err
}

// eachPowers has add sum the powers of each tile, and shows them while they are in cache.
func (p *plan) eachPowers(add func(*worker, *rows.Block, Powers), show func(tile int, powers Powers)) {
	p.each(p.strips, func(w *worker, strip int) {
		buffer, t := make([]float64, 3*min(p.cols, tileWidth)), share(len(p.tiles), strip, p.strips).from
		for tile := range w.walk(p.strip(strip)) {
			n := tile.Width()
			clear(buffer[:3*n])
			powers := Powers{buffer[:n], buffer[n : 2*n], buffer[2*n : 3*n]}
			add(w, tile, powers)
			show(t, powers)
			t++
		}
	})
}

// sumsOf returns the sums of [Measure] for uniform rows, to within the rounding of ‖ḡ‖².
func sumsOf(powers Powers, d rows.Design) (s rows.Sums) {
	perRow := 1 / float64(d.Rows)
	for j, first := range powers.First {
		mean := first * perRow
		s.Squares += math.Abs(powers.Second[j] - first*mean) // rounding can leave it below 0
		s.MeanSquare += mean * mean
	}
	s.Squares *= float64(d.RowSize)
	return s
}

// addPlainPowers reads the rows where they lie.
func (w *worker) addPlainPowers(tile *rows.Block, powers Powers) {
	n := w.design.Rows
	for four := range (span{0, n}).cut(4) {
		q := w.load(tile, four.from, 4, n)
		w.prefetch(tile, four.from, span{0, n})
		powers.add(q, four.len())
	}
}

// addStagedPowers has a kernel write out the rows, weighted and in units, four at a time.
func (w *worker) addStagedPowers(tile *rows.Block, powers Powers, mean []float64, unit float64) {
	d, width := &w.design, tile.Width()
	meanWeight, stage := d.Examples/float64(d.Rows), resize(&w.vectors, 5*width)
	meanInUnits := floats.ScaleTo(stage[4*width:], 1/unit, mean)
	for four := range (span{0, d.Rows}).cut(4) {
		var staged kernel.Quad
		for r := range four.len() {
			q, row := w.load(tile, four.from+r, 1, d.Rows), stage[r*width:][:width]
			q.Weight[0], q.Ahead[0] = d.Weight(four.from+r)/meanWeight/unit, q.Row[0]
			kernel.Advance(q, mean, nil, meanInUnits, row, 0)
			staged.Row[r] = unsafe.Pointer(&row[0])
		}
		staged.Ahead = [4]unsafe.Pointer(staged.Row[:4])
		powers.add(&staged, four.len())
	}
}

// add takes in the first count rows of q.
func (p Powers) add(q *kernel.Quad, count int) {
	for r := count; r < 4; r++ {
		q.Row[r], q.Ahead[r] = unsafe.Pointer(&origin[0]), q.Ahead[0]
	}
	kernel.Powers(q, p.First, p.Second, p.Fourth)
}
