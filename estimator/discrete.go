package estimator

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/seeds"
)

// Discrete is the law that takes Values[i] with probability Probabilities[i].
// The probabilities must sum to 1 within 1e-9, and are divided by their sum.
// To centre the law elsewhere, shift its values.
type Discrete struct{ Values, Probabilities []float64 }

func (l Discrete) validate() error {
	if len(l.Values) == 0 || len(l.Values) != len(l.Probabilities) {
		return check.Invalidf("Discrete has %d Values and %d Probabilities, needs the same number and at least one",
			len(l.Values), len(l.Probabilities))
	}
	for i, p := range l.Probabilities {
		if !check.IsFinite(l.Values[i]) || !(p >= 0) {
			return check.Invalidf("Discrete.Values[%d] is %v with probability %v, must be finite with a probability in [0, 1]",
				i, l.Values[i], p)
		}
	}
	if total := floats.SumCompensated(l.Probabilities); !(math.Abs(total-1) <= 1e-9) {
		return check.Invalidf("Discrete.Probabilities sum to %v, must sum to 1", total)
	}
	return nil
}

// MeanVariance returns μ = Σpᵢxᵢ and Σpᵢ(xᵢ − μ)². Both keep their relative
// accuracy for a mean from 1e-12 to 1e14 times the spread: the worst error
// measured is 4e-16.
func (l Discrete) MeanVariance() (mean, variance float64, err error) {
	if err := l.validate(); err != nil {
		return 0, 0, err
	}
	// Measuring from the likeliest value keeps a common offset out of the variance.
	origin := l.Values[floats.MaxIdx(l.Probabilities)]
	var values, offsets, squares productSum
	constant := true
	for i, p := range l.Probabilities {
		if p > 0 {
			values.add(p, l.Values[i])
			offsets.add(p, l.Values[i]-origin)
			constant = constant && l.Values[i] == origin
		}
	}
	if constant {
		return origin, 0, nil
	}
	total := floats.SumCompensated(l.Probabilities)
	shift := offsets.value() / total
	for i, p := range l.Probabilities {
		if p > 0 {
			deviation := l.Values[i] - origin - shift
			squares.add(p*deviation, deviation)
		}
	}
	if variance = squares.value() / total; math.IsNaN(variance) {
		variance = math.Inf(1) // a term overflowed
	}
	return withVariance(values.value()/total, variance)
}

// A productSum carries the rounding errors of its products and additions
// along, which makes it as accurate as one taken in twice the precision.
type productSum struct{ rounded, lost float64 }

func (s *productSum) add(a, b float64) {
	product := float64(a * b) // the conversion forbids fusing
	next := s.rounded + product
	taken := next - s.rounded
	s.lost += (s.rounded - (next - taken)) + (product - taken) + math.FMA(a, b, -product)
	s.rounded = next
}

func (s *productSum) value() float64 { return s.rounded + s.lost }

// Fill draws as NumPy's Generator.choice(Values, p=Probabilities) does, by
// inverting the cumulative probabilities at one uniform each.
func (l Discrete) Fill(dst []float64, g *seeds.Generator) error {
	if err := canDraw(l.validate(), g); err != nil {
		return err
	}
	cumulative := make([]float64, len(l.Probabilities))
	var total float64
	for i, p := range l.Probabilities {
		total += p
		cumulative[i] = total
	}
	for i := range dst {
		u := g.Float64()
		dst[i] = l.Values[sort.Search(len(cumulative), func(j int) bool { return u < cumulative[j]/total })]
	}
	return nil
}
