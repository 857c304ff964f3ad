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
		readings[k] = p.newReading(gains[k])
	}
	if err := p.firstPass(v, readings...); err != nil {
		return nil, err
	}
	surveys := make([]*Survey, len(readings))
	for k, r := range readings {
		surveys[k] = &Survey{Sums: r.sums, plan: p, gains: r.gains, mean: r.mean}
		if !p.tall() {
			surveys[k].products = p.wholeProducts(r.products)
		}
	}
	return surveys, nil
}

// newReading asks the first pass for the mean of a tall sample, and for the
// products of a wide one.
func (p *plan) newReading(gains Gains) *reading {
	if p.tall() {
		return &reading{gains: gains, mean: make([]float64, p.cols)}
	}
	r := &reading{gains: gains, products: make([]Products, p.strips)}
	for strip := range r.products {
		r.products[strip] = newProducts(p.design.Rows)
	}
	return r
}

// wholeProducts adds up the strips' products of gᵢ − ḡ, and returns those of eᵢ.
func (p *plan) wholeProducts(strips []Products) Products {
	whole := strips[0]
	for _, part := range strips[1:] {
		whole.add(part)
	}
	whole.lever(&p.design, span{0, p.design.Rows})
	return whole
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
	if !s.plan.tall() {
		visit(0, s.products, make([]float64, s.plan.design.Rows))
		return
	}
	s.plan.each(s.Parts(), func(w *worker, part int) {
		for b := s.batches(w, part, 1); b.next(); {
			visit(part, b.products(), b.coefficients)
		}
	})
}

// Combine makes the second pass. It shows the products, and returns ‖Σ cᵢeᵢ‖² for
// the coefficients cᵢ that the visitor sets.
func (s *Survey) Combine(visit Visitor) float64 {
	if s.plan.tall() {
		return s.combineTall(visit)
	}
	return s.combineWide(visit)
}

// combineTall sums cᵢkᵢ(gᵢ − ḡ) over each part of the rows, and then over the parts.
func (s *Survey) combineTall(visit Visitor) float64 {
	p, sums := s.plan, make([][]float64, s.Parts())
	p.each(s.Parts(), func(w *worker, part int) {
		sums[part] = make([]float64, p.cols)
		for b := s.batches(w, part, 2); b.next(); {
			visit(part, b.products(), b.coefficients)
			lever(b.coefficients, &p.design, b.rows.from)
			b.accumulate(sums[part])
		}
	})
	for _, sum := range sums[1:] {
		floats.Add(sums[0], sum)
	}
	return squaredNorm(sums[0], p.design.Precondition)
}

// combineWide can do without the mean, for which fresh memory is slow to come
// by. With Wᵢ a row's share of the weight and C = Σcᵢ, for any centre z,
//
//	Σ cᵢ(gᵢ − ḡ) = Σ (cᵢ − C·Wᵢ)(gᵢ − z)
func (s *Survey) combineWide(visit Visitor) float64 {
	p, d := s.plan, &s.plan.design
	c := make([]float64, d.Rows)
	visit(0, s.products, c)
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
			// The centre is the first row, or under Weights the mean: a light row can be too far out.
			about := vectors.spread(tile)
			kernel.Start(w.load(tile, 0, 1, d.Rows), about.Centre, about.Sum)
			copy(about.Centre, tile.Part(s.mean))
			w.accumulate(tile, span{0, d.Rows}, listed(c, 0), about.Centre, nil, about.Sum)
			squares[strip] += squaredNorm(about.Sum, tile.Part(d.Precondition))
		}
	})
	return total(squares)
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
