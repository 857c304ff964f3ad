package estimator

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/wide"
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
// accuracy when the mean is tiny or huge beside the spread.
func (l Discrete) MeanVariance() (mean, variance float64, err error) {
	if err := l.validate(); err != nil {
		return 0, 0, err
	}
	m, v := wide.MeanVariance(l.Probabilities, func(i int) float64 { return l.Values[i] })
	if v.IsZero() {
		return m.Round(), 0, nil
	}
	return withVariance(m.Round(), v.Round())
}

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
