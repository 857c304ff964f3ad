package clipping

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
)

type discrete estimator.Discrete

// average divides a sum that is weighted by the probabilities by their total.
func (l discrete) average(weighted sum) wide {
	return weighted.total().div(widen(floats.SumCompensated(l.Probabilities)))
}

func (l discrete) bias(threshold float64) float64 {
	var moved, lost sum
	for i, x := range l.Values {
		if math.Abs(x) > threshold {
			p := widen(l.Probabilities[i])
			var move sum
			move.add(widen(math.Copysign(threshold, x)))
			move.add(widen(-x))
			moved.addProduct(p, move.rounded)
			lost.addProduct(p, move.lost)
		}
	}
	moved.add(lost.total())
	return l.average(moved).float()
}

func (l discrete) clippedMoments(threshold float64) (mean, variance float64) {
	// Measuring from the likeliest value keeps a common offset out of the variance.
	origin := widen(clamp(l.Values[floats.MaxIdx(l.Probabilities)], threshold))
	var values, offsets, squares sum
	for i, x := range l.Values {
		p, clipped := widen(l.Probabilities[i]), widen(clamp(x, threshold))
		values.addProduct(p, clipped)
		offsets.addProduct(p, clipped.sub(origin))
	}
	shift := l.average(offsets)
	for i, x := range l.Values {
		squares.addProduct(widen(l.Probabilities[i]), widen(clamp(x, threshold)).sub(origin).sub(shift).square())
	}
	if !squares.total().positive() {
		return origin.float(), 0
	}
	return l.average(values).float(), l.average(squares).float()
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

	total := widen(floats.SumCompensated(l.Probabilities))
	meets := func(c float64) bool { return math.Abs(l.bias(c)) <= budget }
	var slope, bias sum
	for i, lower := range atoms[1:] {
		upper := atoms[i]
		slope.add(widen(upper.signedProbability))
		var stretch sum
		stretch.add(widen(lower.size))
		stretch.add(widen(-upper.size))
		bias.addProduct(slope.rounded, stretch.rounded)
		bias.add(slope.rounded.mul(stretch.lost).add(slope.lost.mul(stretch.rounded)))
		if math.Abs(bias.total().div(total).float()) > budget {
			return bisect(lower.size, upper.size, meets)
		}
	}
	return 0
}
