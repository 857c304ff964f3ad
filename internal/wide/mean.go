package wide

import "gonum.org/v1/gonum/floats"

// Mean returns Σpᵢ·value(i)/Σpᵢ, for weights pᵢ ≥ 0 that are not all zero.
func Mean(weights []float64, value func(i int) Float) Float {
	var sum, total Float
	for i, p := range weights {
		sum, total = sum.Add(value(i).MulFloat64(p)), total.Add(Of(p))
	}
	return sum.Div(total)
}

// MeanVariance returns the [Mean] of the values and of their squared deviations.
func MeanVariance(weights []float64, value func(i int) float64) (mean, variance Float) {
	// Measuring from the likeliest value makes a constant's variance exactly 0.
	origin := Of(value(floats.MaxIdx(weights)))
	offset := func(i int) Float { return Of(value(i)).Sub(origin) }
	shift := Mean(weights, offset)
	variance = Mean(weights, func(i int) Float { return offset(i).Sub(shift).Square() })
	return Mean(weights, func(i int) Float { return Of(value(i)) }), variance
}
