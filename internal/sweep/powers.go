package sweep

import (
	"math"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/kernel"
	"github.com/gradregime/gradregime/internal/rows"
)

// Powers holds the sums of the first, second and fourth powers of a column.
type Powers struct{ First, Second, Fourth float64 }

// Between these sums of squares, the fourth powers of the rows need no unit.
const leastPlainSquares, mostPlainSquares = 1e-80, 1e80

// ColumnPowers returns the powers of each column, as stored and divided by unit,
// and the sums of [Measure] to within the rounding of ‖ḡ‖². The design must have
// no preconditioner.
//
// Uniform rows of ordinary magnitude take one pass. Others are measured first,
// and count as ḡ + (wᵢ/w̄)(gᵢ − ḡ), with wᵢ their weight in ḡ.
func ColumnPowers(v rows.View, d rows.Design) (powers []Powers, unit float64, sums rows.Sums, err error) {
	p := newPlan(v, d)
	powers = make([]Powers, p.cols)
	if d.Uniform() {
		sums = p.plainPowers(powers)
		if size := sums.Squares + sums.MeanSquare; leastPlainSquares < size && size < mostPlainSquares {
			return powers, 1, sums, nil
		}
		clear(powers)
	}
	mean := make([]float64, p.cols)
	if sums, err = Measure(v, d, mean); err != nil {
		return nil, 0, rows.Sums{}, err
	}
	_, exponent := math.Frexp(math.Sqrt(sums.Squares/d.Examples + sums.MeanSquare))
	unit = math.Ldexp(1, exponent)
	p.stagedPowers(powers, mean, unit)
	return powers, unit, sums, nil
}

// plainPowers reads the rows where they lie.
func (p *plan) plainPowers(powers []Powers) rows.Sums {
	n, partial := p.design.Rows, make([]sums, p.strips)
	perRow := 1 / float64(n)
	p.each(p.strips, func(w *worker, strip int) {
		for tile := range w.walk(p.strip(strip)) {
			columns := powers[tile.Start():][:tile.Width()]
			clear(columns) // fresh memory that is read first takes two page faults
			for four := range (span{0, n}).cut(4) {
				if q := w.load(tile, four.from, 4, n); q.Float32 {
					addQuad[float32](columns, q, four.len())
				} else {
					addQuad[float64](columns, q, four.len())
				}
			}
			var part rows.Sums
			for _, c := range columns {
				mean := c.First * perRow
				part.Squares += math.Abs(c.Second - c.First*mean) // rounding can leave it below 0
				part.MeanSquare += mean * mean
			}
			part.Squares *= float64(p.design.RowSize)
			partial[strip].add(part)
		}
	})
	var total sums
	for _, part := range partial {
		total.add(part.value())
	}
	return total.value()
}

// stagedPowers has a kernel write out the rows, weighted and in units, four at a time.
func (p *plan) stagedPowers(powers []Powers, mean []float64, unit float64) {
	d := &p.design
	meanWeight := d.Examples / float64(d.Rows)
	p.each(p.strips, func(w *worker, strip int) {
		var buffer []float64
		for tile := range w.walk(p.strip(strip)) {
			width := tile.Width()
			stage := resize(&buffer, 5*width)
			meanInUnits := floats.ScaleTo(stage[4*width:], 1/unit, tile.Part(mean))
			for four := range (span{0, d.Rows}).cut(4) {
				var staged kernel.Quad
				for r := range four.len() {
					q, row := w.load(tile, four.from+r, 1, d.Rows), stage[r*width:][:width]
					q.Weight[0], q.Ahead[0] = d.Weight(four.from+r)/meanWeight/unit, q.Row[0]
					kernel.Advance(q, tile.Part(mean), nil, meanInUnits, row, 0)
					staged.Row[r] = unsafe.Pointer(&row[0])
				}
				addQuad[float64](powers[tile.Start():][:width], &staged, four.len())
			}
		}
	})
}

// addQuad adds the powers of the first count rows of q to sums.
func addQuad[T float32 | float64](sums []Powers, q *kernel.Quad, count int) {
	row := func(r int) []T { return unsafe.Slice((*T)(q.Row[r]), len(sums)) }
	if count == 4 {
		addFour(sums, row(0), row(1), row(2), row(3))
		return
	}
	for r := range count {
		for j, value := range row(r) {
			s, x := &sums[j], float64(value)
			s.First, s.Second, s.Fourth = s.First+x, s.Second+x*x, s.Fourth+(x*x)*(x*x)
		}
	}
}

func addFour[T float32 | float64](sums []Powers, x0, x1, x2, x3 []T) {
	x0, x1, x2, x3 = x0[:len(sums)], x1[:len(sums)], x2[:len(sums)], x3[:len(sums)]
	for j := range sums {
		s, a, b, c, d := &sums[j], float64(x0[j]), float64(x1[j]), float64(x2[j]), float64(x3[j])
		s.First += (a + b) + (c + d)
		a, b, c, d = a*a, b*b, c*c, d*d
		s.Second += (a + b) + (c + d)
		s.Fourth += (a*a + b*b) + (c*c + d*d)
	}
}
