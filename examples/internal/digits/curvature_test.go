package digits_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/digits"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// Claims, early, midway and late in the reference run: the top curvature equals
// that of the dense Hessian, to rounding and by differences to truncation; the
// safe step lies below the measured step at which the expected loss stops
// falling; and the predicted threshold lies near it.
func TestCurvatureAgainstMeasuredThreshold(t *testing.T) {
	training := seeds.New(seeds.Derive("digits curvature: training"))
	weights, taken := make([]float64, digits.Dim), 0
	for _, stage := range []struct {
		name   string
		steps  int
		factor float64 // what a second-order prediction may miss by, beyond sampling error
	}{{"early", digits.Early, 1.8}, {"midway", digits.Midway, 1.07}, {"late", digits.Late, 1.07}} {
		digits.SGD(weights, stage.steps-taken, digits.Step, digits.Batch, training)
		taken = stage.steps
		weights := slices.Clone(weights)
		t.Run(stage.name, func(t *testing.T) {
			t.Parallel()
			g, all := seeds.New(seeds.Derive("digits curvature: "+stage.name)), digits.All()
			dense := mat.NewDense(digits.Dim, digits.Dim, nil)
			for j := range digits.Dim {
				unit := make([]float64, digits.Dim)
				unit[j] = 1
				digits.HessianVector(dense.RawRowView(j), weights, unit, all)
			}
			var eigen mat.EigenSym
			eigen.Factorize(mat.NewSymDense(digits.Dim, dense.RawMatrix().Data), false)
			exact := regime.Products(func(dst, v []float64) {
				mat.NewVecDense(digits.Dim, dst).MulVec(dense, mat.NewVecDense(digits.Dim, v))
			}, digits.Dim)
			differences := regime.Differences(func(grad, x []float64) { digits.Gradient(grad, x, all) }, weights, 1e-5)

			top := testkit.Must(regime.TopCurvature(t.Context(), exact, 100, g))
			byDifferences := testkit.Must(regime.TopCurvature(t.Context(), differences, 100, g))
			testkit.Close(t, "L from products", top.Top, slices.Max(eigen.RawValues()), 1e-12)
			testkit.Close(t, "L from differences", byDifferences.Top, slices.Max(eigen.RawValues()), 1e-8)

			rows, census := estimator.Flat(digits.Rows(nil, weights, all), digits.Dim), estimator.Contract{Population: digits.Examples}
			report := testkit.Must(regime.Diagnose(testkit.Must(estimator.Estimate(rows, census)), regime.Run{Batch: digits.Batch, Smoothness: top.Top}))
			prediction := testkit.Must(regime.PredictThreshold(t.Context(), exact, rows, census, digits.Batch))
			if !top.Reliable || !byDifferences.Reliable || !prediction.Reliable {
				t.Errorf("not all reliable: %+v, %+v, %+v", top, byDifferences, prediction)
			}

			safe := report.SafeStep.Estimate
			measured, spread := measureThreshold(weights, safe, g)
			t.Logf("L = %.4g in %d products, χ = %.3g, safe step %.3g, predicted %.3g, measured %.3g ± %.1f%%",
				top.Top, top.Products, report.NoiseToSignal.Estimate, safe, prediction.Threshold, measured, 100*spread)
			if safe >= measured {
				t.Errorf("the safe step %v is not below the measured threshold %v", safe, measured)
			}
			if math.Abs(math.Log(prediction.Threshold/measured)) > math.Log(stage.factor)+3*spread {
				t.Errorf("predicted %v, measured %v with relative standard error %.2g", prediction.Threshold, measured, spread)
			}
		})
	}
}

// measureThreshold returns the step at which the loss, averaged over fresh
// batches, returns to where it was, and that step's relative standard error.
// The first-order term has a known mean, so only what remains is sampled.
func measureThreshold(weights []float64, step float64, g *seeds.Generator) (threshold, spread float64) {
	all := digits.All()
	loss, gradient := digits.Loss(weights, all), digits.Gradient(nil, weights, all)
	moves := make([][]float64, 150)
	for i := range moves {
		moves[i] = digits.Gradient(nil, weights, digits.Draw(digits.Batch, g))
	}
	moved, remainders := make([]float64, digits.Dim), make([]float64, len(moves))
	for range 12 {
		for i, move := range moves {
			remainders[i] = digits.Loss(floats.AddScaledTo(moved, weights, -step, move), all) - loss + step*floats.Dot(gradient, move)
		}
		mean, sd := stat.MeanStdDev(remainders, nil)
		ratio := step * floats.Dot(gradient, gradient) / mean // 1 at the threshold
		if step *= ratio; math.Abs(ratio-1) < 0.005 {
			return step, stat.StdErr(sd, float64(len(moves))) / mean
		}
	}
	panic("the measured threshold did not settle")
}
