package clipping

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/wide"
)

// ParetoBias returns the chapter's bias of a centred [estimator.Pareto] law, of
// shape a > 1 and scale s > 0, that is clipped to [−C, C] for C = threshold > 0:
//
//	−sᵃ(m + C)^(1−a)/(a − 1)    where m = as/(a − 1)
//
// That holds for C ≥ m − s. Below, the lower side is cut too, and ParetoBias
// adds its term, so the result is always the Bias of [Exact], to rounding.
func ParetoBias(shape, scale, threshold float64) (float64, error) {
	l, err := resolve(estimator.Pareto{Shape: shape, Scale: scale})
	if err := cmp.Or(err, check.Positive("threshold", threshold)); err != nil {
		return 0, err
	}
	a, s, c := shape, scale, threshold
	m := a * s / (a - 1)
	if c < m-s || a > 4 || wide.Needed(s, c) { // a higher power could underflow, and magnifies rounding
		return l.pareto.bias(c), nil
	}
	return -s * math.Pow(s/(m+c), a-1) / (a - 1), nil
}

// pareto measures a Pareto law from its lower end in units of its scale:
// g = Mean − Scale/(a − 1) + Scale·Z, where P(Z > z) = (1 + z)^(−a).
type pareto estimator.Pareto

func (l pareto) density() density {
	return density{peak: l.Shape, power: l.Shape + 1, linear: l.Shape + 1}
}

// position returns the z at which g = x. Near a = 1 the mean lies very many
// scales above the lower end, so the terms can cancel and are summed with care.
func (l pareto) position(x float64) wide.Float {
	excess := wide.Of(l.Shape - 1)
	return wide.Of(x).Sub(wide.Of(l.Mean)).Mul(excess).Add(wide.Of(l.Scale)).Div(excess.MulFloat64(l.Scale))
}

// hazard returns −ln P(Z > z).
func (l pareto) hazard(z wide.Float) wide.Float {
	if !z.IsPositive() {
		return wide.Float{}
	}
	return log1p(z).MulFloat64(l.Shape)
}

func (l pareto) above(z wide.Float) wide.Float { return decay(l.hazard(z)) }

func (l pareto) below(z wide.Float) wide.Float {
	hazard := l.hazard(z)
	if hazard.Less(wide.Of(0x1p-64)) {
		return hazard
	}
	return wide.Of(-math.Expm1(-hazard.Round()))
}

// cutAbove returns E(g − C)₊ for the bound at z ≥ 0: s(1 + z)^(1−a)/(a − 1).
func (l pareto) cutAbove(z wide.Float) wide.Float {
	return decay(log1p(z).MulFloat64(l.Shape - 1)).MulFloat64(l.Scale).Div(wide.Of(l.Shape - 1))
}

// cutBelow returns E(−C − g)₊ for the bound at z.
func (l pareto) cutBelow(z wide.Float) wide.Float {
	return l.density().over(wide.Float{}, z).mirrored(z)[1].MulFloat64(l.Scale)
}

// clip returns the clipped mean, the clipped variance and the bias.
func (l pareto) clip(threshold float64) (mean, variance, bias float64) {
	low, high := l.position(-threshold), l.position(threshold)
	if !high.IsPositive() {
		return threshold, 0, threshold - l.Mean
	}

	// The clipped law runs from start to start + width. Its moments are taken
	// about the pivot: the upper end if most draws pile up there, else the lower.
	pivot, start, width := wide.Of(-threshold), low, wide.Of(threshold).MulFloat64(2).Div(wide.Of(l.Scale))
	if !low.IsPositive() {
		pivot, start, width = l.position(0).MulFloat64(-l.Scale), wide.Float{}, high
	}
	m, unit := l.density().over(start, width), l.Scale
	if above := l.above(high); above.Round() > 0.5 {
		m, pivot, unit = m.mirrored(width).withAtom(width, l.below(low)), wide.Of(threshold), -l.Scale
	} else {
		m = m.withAtom(width, above)
	}
	variance = m[2].Sub(m[1].Square()).MulFloat64(unit).MulFloat64(unit).Round()

	// What is left gives the mean, and what is cut off gives the bias. Either
	// gives the other too, and does so better if its terms are the smaller.
	mu, shift := wide.Of(l.Mean), m[1].MulFloat64(unit)
	raised, lowered := l.cutBelow(low), l.cutAbove(high)
	mean = leastCancelled([3]wide.Float{pivot, shift}, [3]wide.Float{raised, lowered.Neg(), mu})
	if !low.IsPositive() {
		return mean, variance, lowered.Neg().Round()
	}
	return mean, variance, leastCancelled([3]wide.Float{raised, lowered.Neg()}, [3]wide.Float{pivot.Sub(mu), shift})
}

// leastCancelled returns the sum of a or of b, which are equal but for
// rounding, from whichever has the smaller terms.
func leastCancelled(a, b [3]wide.Float) float64 {
	size := func(terms [3]wide.Float) wide.Float { return terms[0].Abs().Add(terms[1].Abs()).Add(terms[2].Abs()) }
	if size(b).Less(size(a)) {
		a = b
	}
	return a[0].Add(a[1]).Add(a[2]).Round()
}

// bias is that of clip, without the quadrature where only the upper side is cut.
func (l pareto) bias(threshold float64) float64 {
	if threshold == 0 {
		return -l.Mean
	}
	if high := l.position(threshold); high.IsPositive() && !l.position(-threshold).IsPositive() {
		return l.cutAbove(high).Neg().Round()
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
	climbing := func(c float64) bool { return !l.above(l.position(c)).Less(l.below(l.position(-c))) }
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
