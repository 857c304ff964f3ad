package margin

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Median returns the middle value, or the lower of the two.
func Median(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// Mean is that of [MeanSD].
func Mean(values []float64) float64 {
	mean, _ := MeanSD(values)
	return mean
}

// MeanSD returns the mean of one or more values, and the root of their mean squared deviation. It
// works in units of the largest, so that squares stay in range, and sums in order, so that
// unlike gonum's its bits do not depend on alignment. The conversion forbids fusing.
func MeanSD(values []float64) (mean, sd float64) {
	unit := floats.Norm(values, math.Inf(1))
	if unit == 0 {
		return 0, 0
	}
	var scatter float64
	for i, value := range values {
		x := value / unit
		gap := x - mean
		mean += gap / float64(i+1)
		scatter += float64(gap * (x - mean))
	}
	return unit * mean, unit * math.Sqrt(scatter/float64(len(values)))
}
