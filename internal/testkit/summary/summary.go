// Package summary reduces the replicates of an experiment to a few numbers.
package summary

import (
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Quantile returns the empirical p-quantile of values, in any order.
func Quantile(p float64, values []float64) float64 {
	return stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// MeanAndError returns the mean of independent values and its standard error.
func MeanAndError(values []float64) (mean, standardError float64) {
	mean, sd := stat.MeanStdDev(values, nil)
	return mean, stat.StdErr(sd, float64(len(values)))
}
