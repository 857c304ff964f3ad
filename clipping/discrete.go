package clipping

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/wide"
)

type discrete estimator.Discrete

func (l discrete) bias(threshold float64) float64 {
	moved := func(i int) wide.Float { return wide.Of(clamp(l.Values[i], threshold)).Sub(wide.Of(l.Values[i])) }
	return wide.Mean(l.Probabilities, moved).Round()
}

func (l discrete) clippedMoments(threshold float64) (mean, variance float64) {
	m, v := wide.MeanVariance(l.Probabilities, func(i int) float64 { return clamp(l.Values[i], threshold) })
	return m.Round(), v.Round()
}

// threshold follows the bias down from the largest value, where it is 0. It is
// linear between the values' magnitudes, so it can leave the budget only on a
// stretch whose lower end is outside it.
func (l discrete) threshold(budget float64) float64 {
	type atom struct{ size, signedProbability float64 }
	atoms := make([]atom, 1, len(l.Values)+1) // the first, at 0, ends the last stretch
	for i, x := range l.Values {
		atoms = append(atoms, atom{math.Abs(x), math.Copysign(l.Probabilities[i], x)})
	}
	slices.SortStableFunc(atoms, func(a, b atom) int { return cmp.Compare(b.size, a.size) })

	total := wide.Of(floats.SumCompensated(l.Probabilities))
	meets := func(c float64) bool { return math.Abs(l.bias(c)) <= budget }
	var slope, bias wide.Float
	for i, lower := range atoms[1:] {
		upper := atoms[i]
		slope = slope.Add(wide.Of(upper.signedProbability))
		bias = bias.Add(slope.Mul(wide.Of(lower.size).Sub(wide.Of(upper.size))))
		if math.Abs(bias.Div(total).Round()) > budget {
			return bisect(lower.size, upper.size, meets)
		}
	}
	return 0
}
