package sweep

import (
	"math"

	"github.com/gradregime/gradregime/internal/rows"
)

// Measure returns the sums of squares of v in one pass over memory, or two if
// the rows have weights. If mean is not nil it receives the weighted mean of the
// rows as they are stored.
func Measure(v rows.View, d rows.Design, mean []float64) (rows.Sums, error) {
	s := &Survey{plan: newPlan(v, d), mean: mean}
	err := s.plan.firstPass(v, s)
	return s.Sums, err
}

// firstPass fills in surveys of one sample, each with the mean and the products that it has
// room for. Of a wide sample they share a pass.
func (p *plan) firstPass(v rows.View, surveys ...*Survey) (err error) {
	for _, r := range surveys {
		if r.mean == nil && p.design.Weights != nil {
			r.mean = make([]float64, p.cols)
		}
		if p.tall() {
			r.Sums = p.measureBands(r.gains, r.mean)
		}
	}
	if !p.tall() {
		p.measureStrips(surveys)
	}
	for _, r := range surveys {
		if p.design.Weights != nil {
			r.Sums.Squares = p.weightedSquares(r.gains, r.mean)
		}
		if r.products != nil {
			r.gatherProducts()
		}
		if r.Sums, err = examine(v, p.design, r.Sums); err != nil {
			return err
		}
	}
	return nil
}

// weightedSquares takes the squares again where the rows have weights, since a
// row's leverage counts once in the mean but twice in the squares.
func (p *plan) weightedSquares(gains []float64, mean []float64) float64 {
	weigh := func(dst []float64, from int) {
		for k := range dst {
			dst[k] = p.design.Weight(from+k) * p.design.Leverage(from+k)
		}
	}
	squares := make([]float64, p.bands*p.strips)
	p.each(len(squares), func(w *worker, task int) {
		var vectors scratch
		w.gains = gains
		band := share(p.design.Rows, task/p.strips, p.bands)
		for tile := range w.walk(p.strip(task % p.strips)) {
			squares[task] += w.accumulate(tile, band, weigh, tile.Part(mean), tile.Part(p.design.Precondition), vectors.spread(tile).Sum)
		}
	})
	return total(squares)
}

// measureStrips takes all rows of a tile at once, and does all that the surveys
// ask of it while it is in cache.
func (p *plan) measureStrips(surveys []*Survey) {
	all := span{0, p.design.Rows}
	partial := make([]sums, len(surveys)*p.strips)
	p.each(p.strips, func(w *worker, strip int) {
		var vectors scratch
		if surveys[0].products != nil {
			w.visits = 2 * len(surveys)
		}
		for tile := range w.walk(p.strip(strip)) {
			for k, r := range surveys {
				w.gains = r.gains
				s := vectors.spread(tile)
				meanSquare := w.measure(tile, all, &s)
				partial[k*p.strips+strip].add(rows.Sums{Squares: s.Squares, MeanSquare: meanSquare})
				mean := s.Centre
				if r.mean != nil {
					mean = tile.Part(r.mean)
				}
				if r.mean != nil || r.products != nil {
					s.Mean(mean)
				}
				if r.products != nil {
					w.project(tile, all, all.to, mean, r.products[strip])
				}
			}
		}
	})
	for k, r := range surveys {
		var total sums
		for _, part := range partial[k*p.strips:][:p.strips] {
			total.add(part.value())
		}
		r.Sums = total.value()
	}
}

// measureBands is for samples with too few tiles to share out: bands of rows
// are measured apart and merged.
func (p *plan) measureBands(gains []float64, mean []float64) rows.Sums {
	bands := make([]Spread, p.bands)
	for band := range bands {
		bands[band] = newSpread(p.cols)
	}
	squares := make([]float64, p.bands*p.strips)
	p.each(len(squares), func(w *worker, task int) {
		band := task / p.strips
		w.gains = gains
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

// total adds values in order, as floats.Sum does not.
func total(values []float64) (sum float64) {
	for _, x := range values {
		sum += x
	}
	return sum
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
