package sweep

import (
	"math"

	"github.com/gradregime/gradregime/internal/rows"
)

// Measure returns the sums of squares of v in one pass over memory, or two if
// the rows have weights. If mean is not nil it receives the weighted mean of the
// rows as they are stored.
func Measure(v rows.View, d rows.Design, mean []float64) (rows.Sums, error) {
	p := newPlan(v, d)
	if mean == nil && d.Weights != nil {
		mean = make([]float64, p.cols)
	}
	if p.bands > 1 {
		return examine(v, d, p.reweigh(p.measureBands(mean), mean))
	}
	return examine(v, d, p.reweigh(p.measureStrips(mean, nil), mean))
}

// reweigh takes the squares again where the rows have weights, since a row's
// leverage counts once in the mean but twice in the squares.
func (p *plan) reweigh(s rows.Sums, mean []float64) rows.Sums {
	if p.design.Weights == nil {
		return s
	}
	weight := func(i int) float64 { return p.design.Weight(i) * p.design.Leverage(i) }
	squares := make([]float64, p.bands*p.strips)
	p.each(len(squares), func(w *worker, task int) {
		var vectors scratch
		band := share(p.design.Rows, task/p.strips, p.bands)
		for tile := range w.walk(p.strip(task % p.strips)) {
			squares[task] += w.accumulate(tile, band, weight, tile.Part(mean), tile.Part(p.design.Precondition), vectors.spread(tile).Sum)
		}
	})
	s.Squares = 0
	for _, part := range squares {
		s.Squares += part
	}
	return s
}

// measureStrips takes all rows of a tile at once, and then calls visit, if there
// is one, while the tile is still in cache.
func (p *plan) measureStrips(mean []float64, visit func(w *worker, strip int, tile *rows.Block)) rows.Sums {
	partial := make([]sums, p.strips)
	p.each(p.strips, func(w *worker, strip int) {
		var total sums
		var vectors scratch
		for tile := range w.walk(p.strip(strip)) {
			s := vectors.spread(tile)
			meanSquare := w.measure(tile, span{0, p.design.Rows}, &s)
			total.add(rows.Sums{Squares: s.Squares, MeanSquare: meanSquare})
			if mean != nil {
				s.Mean(tile.Part(mean))
			}
			if visit != nil {
				visit(w, strip, tile)
			}
		}
		partial[strip] = total
	})
	var total sums
	for _, part := range partial {
		total.add(part.value())
	}
	return total.value()
}

// measureBands is for samples with too few tiles to share out: bands of rows
// are measured apart and merged.
func (p *plan) measureBands(mean []float64) rows.Sums {
	bands := make([]Spread, p.bands)
	for band := range bands {
		bands[band] = newSpread(p.cols)
	}
	squares := make([]float64, p.bands*p.strips)
	p.each(len(squares), func(w *worker, task int) {
		band := task / p.strips
		for tile := range w.walk(p.strip(task % p.strips)) {
			s := bands[band].part(tile)
			w.measure(tile, share(p.design.Rows, band, p.bands), &s)
			squares[task] += s.Squares
			if task%p.strips == 0 {
				bands[band].Weight = s.Weight
			}
		}
	})
	for task, part := range squares {
		bands[task/p.strips].Squares += part
	}
	whole := &bands[0]
	for band := 1; band < p.bands; band++ {
		if !whole.Merge(&bands[band], 1, p.design.Precondition) {
			return rows.Sums{Squares: math.Inf(1)}
		}
	}
	if mean != nil {
		whole.Mean(mean)
	}
	return whole.Sums(p.design.Precondition)
}

// sums adds up the sums of squares of many tiles.
type sums struct{ squares, meanSquare compensated }

func (s *sums) add(part rows.Sums) {
	s.squares.add(part.Squares)
	s.meanSquare.add(part.MeanSquare)
}

func (s *sums) value() rows.Sums {
	return rows.Sums{Squares: s.squares.total, MeanSquare: s.meanSquare.total}
}
