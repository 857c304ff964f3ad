// Package margin holds what the library's intervals have in common.
package margin

import "gonum.org/v1/gonum/stat/distuv"

// Student returns a quantile of Student's law.
func Student(probability, degreesOfFreedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}.Quantile(probability)
}
