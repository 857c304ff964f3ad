package sweep

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/kernel"
	"github.com/gradregime/gradregime/internal/rows"
)

// A Survey takes the sums, the products and one linear combination of a
// sample's deviations in two passes over memory.
//
// The products need the mean, and the combination needs the products. For a
// wide sample they join the first pass, tile by tile; for a tall one they join
// the second, a batch of rows at a time, and are not kept. Either way they are
// read from cache.
type Survey struct {
	Sums rows.Sums

	plan     *plan
	gains    Gains
	mean     []float64 // nil for a wide sample without Weights
	products Products  // of a wide sample
}

// Gains multiply row i by Values[i] + Offset as it is read. Nil Values leave the
// rows as they are.
type Gains struct {
	Values []float64
	Offset float64
}

// NewSurvey makes the first pass.
func NewSurvey(v rows.View, d rows.Design) (*Survey, error) {
	surveys, err := NewSurveys(v, d, Gains{})
	if err != nil {
		return nil, err
	}
	return surveys[0], nil
}

// NewSurveys makes the first pass over v under each of several gains, which for
// a wide sample is one pass in all.
func NewSurveys(v rows.View, d rows.Design, gains ...Gains) ([]*Survey, error) {
	p, readings := newPlan(v, d), make([]*reading, len(gains))
	for k := range readings {
		r := &reading{gains: gains[k]}
		if p.tall() {
			r.mean = make([]float64, p.cols)
		} else {
			r.products = make([]Products, p.strips)
			for strip := range r.products {
				r.products[strip] = newProducts(d.Rows)
			}
		}
		readings[k] = r
	}
	if err := p.firstPass(v, readings...); err != nil {
		return nil, err
	}
	surveys := make([]*Survey, len(readings))
	for k, r := range readings {
		s := &Survey{Sums: r.sums, plan: p, gains: r.gains, mean: r.mean}
		if !p.tall() {
			s.products = r.products[0]
			for _, part := range r.products[1:] {
				s.products.add(part)
			}
			s.products.lever(&p.design, span{0, p.design.Rows})
		}
		surveys[k] = s
	}
	return surveys, nil
}

// A Visitor is shown the products of every row once, and sets the coefficients
// of those rows. Each part of the sample is shown in order, and different parts
// perhaps at the same time.
type Visitor func(part int, p Products, coefficients []float64)

// Parts returns the number of parts that a [Visitor] is shown. It depends on
// the sample's shape alone.
func (s *Survey) Parts() int {
	if s.plan.tall() {
		return s.plan.bands * s.plan.strips
	}
	return 1
}

// Visit shows the products. Only a tall sample takes a second pass for that.
func (s *Survey) Visit(visit Visitor) {
	if s.plan.tall() {
		s.visitBands(visit, nil)
	} else {
		visit(0, s.products, make([]float64, s.plan.design.Rows))
	}
}

// Combine makes the second pass. It shows the products, and returns ‖Σ coefficientᵢ·eᵢ‖².
func (s *Survey) Combine(visit Visitor) float64 {
	p := s.plan
	if !p.tall() {
		coefficients := make([]float64, p.design.Rows)
		visit(0, s.products, coefficients)
		return s.combineStrips(coefficients)
	}
	sums := make([][]float64, s.Parts())
	s.visitBands(visit, sums)
	for _, sum := range sums[1:] {
		floats.Add(sums[0], sum)
	}
	square, _ := kernel.Finish(s.mean, p.design.Precondition, sums[0], 1)
	return square
}

// combineStrips can do without the mean, for which fresh memory is slow to come
// by. With Wᵢ a row's share of the weight and C = Σcᵢ,
//
//	Σ cᵢ(gᵢ − ḡ) = Σ (cᵢ − C·Wᵢ)(gᵢ − g₀)
func (s *Survey) combineStrips(c []float64) float64 {
	p, d := s.plan, &s.plan.design
	lever(c, d, 0)
	perExample := total(c) / d.Examples
	for i := range c {
		c[i] -= perExample * d.Weight(i)
	}
	squares := make([]float64, p.strips)
	p.each(p.strips, func(w *worker, strip int) {
		var vectors scratch
		w.gains = s.gains
		for tile := range w.walk(p.strip(strip)) {
			about := vectors.spread(tile)
			kernel.Start(w.load(tile, 0, 1, d.Rows), about.Centre, about.Sum)
			copy(about.Centre, tile.Part(s.mean)) // under Weights, a light g₀ can be too far out
			w.accumulate(tile, span{0, d.Rows}, listed(c, 0), about.Centre, nil, about.Sum)
			square, _ := kernel.Finish(about.Centre, tile.Part(d.Precondition), about.Sum, 1)
			squares[strip] += square
		}
	})
	return total(squares)
}

// lever turns coefficients of eᵢ, for the rows from first on, into those of gᵢ − ḡ.
func lever(coefficients []float64, d *rows.Design, first int) {
	if d.Weights != nil {
		for k := range coefficients {
			coefficients[k] *= d.Leverage(first + k)
		}
	}
}

// listed is the weigher for a list of the weights of the rows from first on.
func listed(weights []float64, first int) weigher {
	return func(dst []float64, from int) { copy(dst, weights[from-first:]) }
}

// visitBands sets each band's share of the combination in sums, unless that is nil.
func (s *Survey) visitBands(visit Visitor, sums [][]float64) {
	p, n := s.plan, s.plan.design.Rows
	p.each(s.Parts(), func(w *worker, task int) {
		w.gains = s.gains
		if sums != nil {
			sums[task], w.visits = make([]float64, p.cols), 2
		}
		band := share(n, task, s.Parts())
		batch, coefficients := newProducts(p.batchRows()+1), make([]float64, p.batchRows())
		project := func(rows span) {
			for t := range p.tiles {
				tile := &p.tiles[t]
				w.next, w.nextRow = tile, 2*rows.to // the first half of the next batch
				w.project(tile, rows, n, tile.Part(s.mean), batch)
			}
			batch.lever(&p.design, rows)
		}
		// The products run one row ahead, and that row is carried into the next batch.
		batch.From = band.from
		project(span{band.from, band.from + 1})
		for rows := range band.cut(p.batchRows()) {
			count, ahead := rows.len(), span{rows.from + 1, min(rows.to+1, n)}
			project(ahead)
			visit(task, Products{rows.from, batch.Square[:1+ahead.len()], batch.Along[:count], batch.Neighbour[:count]}, coefficients[:count])
			lever(coefficients[:count], &p.design, rows.from)
			for t := 0; sums != nil && t < len(p.tiles); t++ {
				tile := &p.tiles[t]
				w.next, w.nextRow = tile, 2*ahead.to+count // and the second
				w.accumulate(tile, rows, listed(coefficients, rows.from), tile.Part(s.mean), nil, tile.Part(sums[task]))
			}
			batch.From = rows.to
			for _, values := range batch.vectors() {
				values[0] = values[count]
				clear(values[1:])
			}
		}
	})
}
