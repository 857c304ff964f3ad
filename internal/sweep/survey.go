package sweep

import (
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
	gains    []float64  // multiply the rows as they are read; may be nil
	mean     []float64  // may be nil for a wide sample without Weights
	products []Products // of a wide sample: one for each strip, until the first holds them all
}

// NewSurvey makes the first pass.
func NewSurvey(v rows.View, d rows.Design) (*Survey, error) {
	p := newPlan(v, d)
	s := p.newSurvey(nil, p.tall())
	return s, p.firstPass(v, s)
}

// NewSurveys makes the first pass over v, and over v with each row times its gain.
// For a wide sample that is one pass in all.
func NewSurveys(v rows.View, d rows.Design, gains []float64) (plain, scaled *Survey, err error) {
	p := newPlan(v, d)
	plain, scaled = p.newSurvey(nil, true), p.newSurvey(gains, true)
	return plain, scaled, p.firstPass(v, plain, scaled)
}

// newSurvey asks the first pass for the products of a wide sample.
func (p *plan) newSurvey(gains []float64, keepMean bool) *Survey {
	s := &Survey{plan: p, gains: gains}
	if keepMean {
		s.mean = make([]float64, p.cols)
	}
	for strip := 0; strip < p.strips && !p.tall(); strip++ {
		s.products = append(s.products, newProducts(p.design.Rows))
	}
	return s
}

// gatherProducts adds up the strips' products of gᵢ − ḡ, and turns them into those of eᵢ.
func (s *Survey) gatherProducts() {
	for _, part := range s.products[1:] {
		s.products[0].add(part)
	}
	s.products[0].lever(&s.plan.design, span{0, s.plan.design.Rows})
}

// Gap returns ‖stretch·μ − ḡ‖², for the means of two surveys that [NewSurveys] made.
func Gap(stretch float64, scaled, plain *Survey) float64 {
	gaps := OverParts(len(plain.mean), func(from, to int) float64 {
		var scale []float64
		if p := plain.plan.design.Precondition; p != nil {
			scale = p[from:to]
		}
		_, square := kernel.Finish(plain.mean[from:to], scale, scaled.mean[from:to], -1/stretch)
		return square
	})
	return total(gaps)
}
