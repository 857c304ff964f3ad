package sweep

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/kernel"
	"github.com/gradregime/gradregime/internal/rows"
)

// A Visitor is shown each survey's products of every row once, and sets those rows'
// coefficients in each combination. Each part of the sample is shown in order, and
// different parts perhaps at the same time.
type Visitor func(part int, p []Products, coefficients [][]float64)

// Parts returns the number of parts that a [Visitor] is shown. It depends on
// the sample's shape alone.
func (s *Survey) Parts() int {
	if s.plan.tall() {
		return s.plan.bands * s.plan.strips
	}
	return 1
}

// Combine makes one second pass for surveys of one sample, and returns the squared
// length of each combination that the visitor sets. There is Σ cᵢeᵢ for each survey,
// and then so many more Σ cᵢgᵢ of the rows as they are.
func Combine(surveys []*Survey, more int, visit Visitor) []float64 {
	if p := surveys[0].plan; p.tall() {
		return p.combineTall(surveys, len(surveys)+more, visit)
	}
	return surveys[0].plan.combineWide(surveys, len(surveys)+more, visit)
}

// combineTall sums cᵢkᵢ(gᵢ − ḡ) over each part of the rows, and then over the parts.
func (p *plan) combineTall(surveys []*Survey, count int, visit Visitor) []float64 {
	sums := make([][][]float64, surveys[0].Parts())
	p.each(len(sums), func(w *worker, part int) {
		sums[part], w.visits = Zeros(count, p.cols), len(surveys)+count
		band, room := share(p.design.Rows, part, len(sums)), Zeros(count, p.batchRows())
		windows, products, c := make([]window, len(surveys)), make([]Products, len(surveys)), make([][]float64, count)
		for batch := range band.cut(p.batchRows()) {
			for k, s := range surveys {
				products[k] = windows[k].moveTo(w, s, batch)
			}
			for k := range c {
				c[k] = room[k][:batch.len()]
			}
			visit(part, products, c)
			for k, sum := range sums[part] {
				var mean []float64
				if w.gains = nil; k < len(surveys) {
					w.gains, mean = surveys[k].gains, surveys[k].mean
					lever(c[k], &p.design, batch.from)
				}
				for t := range p.tiles {
					tile := &p.tiles[t]
					w.prefetchFrom(tile, batch.to+batch.len()/2) // the second half of the next batch
					w.accumulate(tile, batch, listed(c[k], batch.from), centreOf(tile, mean), nil, tile.Part(sum))
				}
			}
		}
	})
	squares := make([]float64, count)
	for k, sum := range totalOf(sums) {
		squares[k] = squaredNorm(sum, p.design.Precondition)
	}
	return squares
}

// centreOf returns a tile's part of a mean, or the origin if that is nil.
func centreOf(tile *rows.Block, mean []float64) []float64 {
	if mean == nil {
		return origin[:tile.Width()]
	}
	return tile.Part(mean)
}

// combineWide can do without the mean, for which fresh memory is slow to come
// by. With Wᵢ a row's share of the weight and C = Σcᵢ, for any centre z,
//
//	Σ cᵢ(gᵢ − ḡ) = Σ (cᵢ − C·Wᵢ)(gᵢ − z)
func (p *plan) combineWide(surveys []*Survey, count int, visit Visitor) []float64 {
	d := &p.design
	c, products := Zeros(count, d.Rows), make([]Products, len(surveys))
	for k, s := range surveys {
		products[k] = s.products[0]
	}
	visit(0, products, c)
	for _, c := range c[:len(surveys)] {
		lever(c, d, 0)
		perExample := total(c) / d.Examples
		for i := range c {
			c[i] -= perExample * d.Weight(i)
		}
	}
	parts := Zeros(p.strips, count)
	p.each(p.strips, func(w *worker, strip int) {
		var vectors scratch
		w.visits = count
		for tile := range w.walk(p.strip(strip)) {
			for k := range c {
				// The centre is the mean if that was kept, as under Weights, where a light first row can be too far out.
				about := vectors.spread(tile)
				kernel.Start(w.load(tile, 0, 1, d.Rows), about.Centre, about.Sum)
				if w.gains = nil; k >= len(surveys) {
					about.Centre = centreOf(tile, nil)
				} else if s := surveys[k]; s.mean != nil {
					w.gains, about.Centre = s.gains, tile.Part(s.mean)
				}
				w.accumulate(tile, span{0, d.Rows}, listed(c[k], 0), about.Centre, nil, about.Sum)
				parts[strip][k] += squaredNorm(about.Sum, tile.Part(d.Precondition))
			}
		}
	})
	for _, part := range parts[1:] {
		floats.Add(parts[0], part)
	}
	return parts[0]
}

// squaredNorm returns ‖scale∘v‖².
func squaredNorm(v, scale []float64) float64 {
	square, _ := kernel.Finish(v, scale, v, 1)
	return square
}

// lever turns coefficients of eᵢ, for the rows from first on, into those of gᵢ − ḡ.
func lever(coefficients []float64, d *rows.Design, first int) {
	if d.Weights != nil {
		for k := range coefficients {
			coefficients[k] *= d.Leverage(first + k)
		}
	}
}
