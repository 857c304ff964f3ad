package clipping_test

import (
	"testing"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/reference"
	"github.com/gradregime/gradregime/internal/testkit"
)

// Rounding tolerance, against closed forms at 120 digits.
func TestAccuracyCentredPareto(t *testing.T) {
	var worst testkit.Worst
	for _, c := range reference.Cases[struct {
		Shape, Scale, Threshold, Bias float64
		ClippedVariance               float64 `json:"clipped_variance"`
	}]("pareto.json") {
		audit := testkit.Must(clipping.Exact(estimator.Pareto{Shape: c.Shape, Scale: c.Scale}, c.Threshold))
		worst.Compare(audit.Bias, c.Bias, "bias, %+v", c)
		worst.Compare(audit.ClippedVariance, c.ClippedVariance, "variance, %+v", c)
	}
	worst.Require(t, "Exact, centred Pareto, shapes 1.01 to 3, thresholds 0.01 to 1e9", 1e-13)
}
