package clipping

import (
	"math"

	"github.com/gradregime/gradregime/estimator"
)

// pareto measures a Pareto law from its lower end in units of its scale:
// g = Mean − Scale/(a − 1) + Scale·Z, where P(Z > z) = (1 + z)^(−a).
type pareto estimator.Pareto

func (l pareto) density() density {
	return density{peak: l.Shape, power: l.Shape + 1, linear: l.Shape + 1}
}

// position returns the z at which g = x. Near a = 1 the mean lies very many
// scales above the lower end, so the terms can cancel and are summed with care.
func (l pareto) position(x float64) wide {
	var offset, numerator sum
	offset.add(widen(x))
	offset.add(widen(-l.Mean))
	excess := widen(l.Shape - 1)
	numerator.addProduct(offset.rounded, excess)
	numerator.add(widen(l.Scale))
	numerator.addProduct(offset.lost, excess)
	return numerator.total().div(excess.times(l.Scale))
}

// hazard returns −ln P(Z > z).
func (l pareto) hazard(z wide) wide {
	if !z.positive() {
		return wide{}
	}
	return z.log1p().times(l.Shape)
}

func (l pareto) above(z wide) wide { return l.hazard(z).decay() }

func (l pareto) below(z wide) wide {
	hazard := l.hazard(z)
	if hazard.less(widen(0x1p-64)) {
		return hazard
	}
	return widen(-math.Expm1(-hazard.float()))
}

// cutAbove returns E(g − C)₊ for the bound at z ≥ 0: the chapter's formula.
func (l pareto) cutAbove(z wide) wide {
	return z.log1p().times(l.Shape - 1).decay().times(l.Scale).div(widen(l.Shape - 1))
}

// cutBelow returns E(−C − g)₊ for the bound at z.
func (l pareto) cutBelow(z wide) wide {
	return l.density().over(wide{}, z).mirrored(z)[1].times(l.Scale)
}

// clip returns the clipped mean, the clipped variance and the bias.
func (l pareto) clip(threshold float64) (mean, variance, bias float64) {
	low, high := l.position(-threshold), l.position(threshold)
	if !high.positive() {
		return threshold, 0, threshold - l.Mean
	}

	// The clipped law runs from start to start + width. Its moments are taken
	// about the pivot: the upper end if most draws pile up there, else the lower.
	pivot, start, width := widen(-threshold), low, widen(threshold).times(2).div(widen(l.Scale))
	if !low.positive() {
		pivot, start, width = l.position(0).times(-l.Scale), wide{}, high
	}
	m, unit := l.density().over(start, width), l.Scale
	if above := l.above(high); above.float() > 0.5 {
		m, pivot, unit = m.mirrored(width).withAtom(width, l.below(low)), widen(threshold), -l.Scale
	} else {
		m = m.withAtom(width, above)
	}
	variance = m[2].sub(m[1].square()).times(unit).times(unit).float()

	// What is left gives the mean, and what is cut off gives the bias. Either
	// gives the other too, and does so better if its terms are the smaller.
	mu, shift := widen(l.Mean), m[1].times(unit)
	raised, lowered := l.cutBelow(low), l.cutAbove(high)
	mean = leastCancelled([3]wide{pivot, shift}, [3]wide{raised, lowered.neg(), mu})
	if !low.positive() {
		return mean, variance, lowered.neg().float()
	}
	return mean, variance, leastCancelled([3]wide{raised, lowered.neg()}, [3]wide{pivot.sub(mu), shift})
}

// leastCancelled returns the sum of a or of b, which are equal but for
// rounding, from whichever has the smaller terms.
func leastCancelled(a, b [3]wide) float64 {
	size := func(terms [3]wide) wide { return terms[0].abs().add(terms[1].abs()).add(terms[2].abs()) }
	if size(b).less(size(a)) {
		a = b
	}
	return a[0].add(a[1]).add(a[2]).float()
}

// bias is that of clip, without the quadrature where only the upper side is cut.
func (l pareto) bias(threshold float64) float64 {
	if threshold == 0 {
		return -l.Mean
	}
	if high := l.position(threshold); high.positive() && !l.position(-threshold).positive() {
		return l.cutAbove(high).neg().float()
	}
	_, _, bias := l.clip(threshold)
	return bias
}

// threshold relies on the shape of the bias. Its slope, P(g > C) − P(g < −C),
// changes sign at most once because the density falls. So the bias sinks from
// −Mean at C = 0 to a negative trough, and then climbs towards 0.
func (l pareto) threshold(budget float64) (float64, error) {
	if budget == 0 {
		return math.Inf(1), nil
	}
	climbing := func(c float64) bool { return !l.above(l.position(c)).less(l.below(l.position(-c))) }
	var trough float64
	if !climbing(0) {
		var err error
		if trough, err = firstAbove(0, budget, climbing); err != nil {
			return 0, err
		}
	}
	switch {
	case l.bias(trough) < -budget:
		return firstAbove(trough, budget, func(c float64) bool { return l.bias(c) >= -budget })
	case -l.Mean > budget:
		return bisect(0, trough, func(c float64) bool { return l.bias(c) <= budget }), nil
	}
	return 0, nil
}
