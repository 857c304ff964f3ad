package sweep

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/kernel"
	"github.com/gradregime/gradregime/internal/rows"
)

// Products holds, for each row's preconditioned deviation eᵢ = kᵢ(gᵢ − ḡ), its
// inner products.
type Products struct {
	Square    []float64 // ‖eᵢ‖²
	Along     []float64 // ⟨eᵢ, ḡ⟩
	Neighbour []float64 // ⟨eᵢ, eᵢ₊₁⟩, for all but the last row
}

func newProducts(rows int) Products {
	return Products{make([]float64, rows), make([]float64, rows), make([]float64, rows)}
}

// touch writes the zeros that the rows' products start from. A fresh page that
// is read before it is written faults twice, which dwarfs the work on narrow rows.
func (p *Products) touch(rows span) {
	for _, values := range [][]float64{p.Square, p.Along, p.Neighbour} {
		clear(values[rows.from:rows.to])
	}
}

// A Survey takes the sums, the products and one linear combination of a
// sample's deviations in two passes over memory.
//
// The products need the mean, and the combination needs the products. For a
// wide sample they join the first pass, tile by tile; for a tall one they join
// the second, a few whole rows at a time. Either way they are read from cache.
type Survey struct {
	Sums     rows.Sums
	Products // complete once Combine has run

	plan *plan
	mean []float64
}

// NewSurvey makes the first pass.
func NewSurvey(v rows.View, d rows.Design) (*Survey, error) {
	p := newPlan(v, d)
	s := &Survey{plan: p, mean: make([]float64, p.cols)}
	if p.bands > 1 {
		s.Sums, s.Products = p.measureBands(s.mean), newProducts(d.Rows)
	} else {
		s.measureAndProject()
	}
	var err error
	s.Sums, err = examine(v, d, p.reweigh(s.Sums, s.mean))
	return s, err
}

func (s *Survey) measureAndProject() {
	p := s.plan
	partial := make([]Products, p.strips)
	for strip := range partial {
		partial[strip] = newProducts(p.design.Rows)
	}
	s.Sums = p.measureStrips(s.mean, func(w *worker, strip int, tile *rows.Block) {
		w.project(tile, span{0, p.design.Rows}, tile.Part(s.mean), &partial[strip])
	})
	s.Products = partial[0]
	for _, part := range partial[1:] {
		floats.Add(s.Square, part.Square)
		floats.Add(s.Along, part.Along)
		floats.Add(s.Neighbour, part.Neighbour)
	}
}

// Combine makes the second pass, and returns ‖Σ coefficient(i)·eᵢ‖². Calls of
// coefficient are concurrent, and may read the products of their own row.
func (s *Survey) Combine(coefficient func(row int) float64) float64 {
	if d := &s.plan.design; d.Weights != nil {
		given := coefficient
		coefficient = func(i int) float64 { return given(i) * d.Leverage(i) }
	}
	if s.plan.bands > 1 {
		return s.projectAndCombine(coefficient)
	}
	p := s.plan
	squares := make([]float64, p.strips)
	p.each(p.strips, func(w *worker, strip int) {
		var vectors scratch
		for tile := range w.walk(p.strip(strip)) {
			mean, sum := tile.Part(s.mean), vectors.spread(tile).Sum
			clear(sum)
			w.accumulate(tile, span{0, p.design.Rows}, coefficient, mean, nil, sum)
			square, _ := kernel.Finish(mean, tile.Part(p.design.Precondition), sum, 1)
			squares[strip] += square
		}
	})
	var total float64
	for _, square := range squares {
		total += square
	}
	return total
}

// cachedValues is the size of the rows that stay in cache between two kernels.
const cachedValues = 1 << 16

func (s *Survey) projectAndCombine(coefficient func(row int) float64) float64 {
	p := s.plan
	sums := make([][]float64, p.tasks)
	run := max(4, cachedValues/p.cols&^3)
	p.each(p.tasks, func(w *worker, task int) {
		sums[task] = make([]float64, p.cols)
		band := share(p.design.Rows, task, p.tasks)
		for from := band.from; from < band.to; from += run {
			rows := span{from, min(from+run, band.to)}
			s.Products.touch(rows)
			for t := range p.tiles {
				w.project(&p.tiles[t], rows, p.tiles[t].Part(s.mean), &s.Products)
			}
			for t := range p.tiles {
				w.accumulate(&p.tiles[t], rows, coefficient, p.tiles[t].Part(s.mean), nil, p.tiles[t].Part(sums[task]))
			}
		}
	})
	for _, sum := range sums[1:] {
		floats.Add(sums[0], sum)
	}
	square, _ := kernel.Finish(s.mean, p.design.Precondition, sums[0], 1)
	return square
}

// SquaredNorms returns ‖gᵢ‖² for every preconditioned row, in one pass.
func SquaredNorms(v rows.View, d rows.Design) ([]float64, error) {
	p := newPlan(v, d)
	products, origin := newProducts(d.Rows), make([]float64, min(p.cols, tileWidth))
	tasks := min(p.tasks, (d.Rows+3)/4)
	p.each(tasks, func(w *worker, task int) {
		for t := range p.tiles {
			w.project(&p.tiles[t], share(d.Rows, task, tasks), origin[:p.tiles[t].Width()], &products)
		}
	})
	if check.Data("", products.Square) != nil {
		return nil, notFinite(v)
	}
	return products.Square, nil
}
