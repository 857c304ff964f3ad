package digits

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// Claims, early, midway and late in the reference run: the top curvature equals
// that of the dense Hessian, to rounding and by differences to truncation; the
// safe step lies below the measured step at which the expected loss stops
// falling; and the predicted threshold lies within 7% of it, give or take three
// standard errors.
func TestCurvatureAgainstMeasuredThreshold(t *testing.T) {
	training := seeds.New(seeds.Derive("digits curvature: training"))
	weights, taken := make([]float64, Dim), 0
	for _, stage := range []struct {
		name  string
		steps int
	}{{"early", Early}, {"midway", Midway}, {"late", Late}} {
		SGD(weights, stage.steps-taken, Step, Batch, training)
		taken = stage.steps
		weights := slices.Clone(weights)
		t.Run(stage.name, func(t *testing.T) {
			t.Parallel()
			g, all := seeds.New(seeds.Derive("digits curvature: "+stage.name)), All()
			dense := denseHessian(weights)
			var eigen mat.EigenSym
			eigen.Factorize(dense, false)
			full := mat.DenseCopyOf(dense) // gonum multiplies by this much faster
			exact := regime.Products(func(dst, v []float64) {
				mat.NewVecDense(Dim, dst).MulVec(full, mat.NewVecDense(Dim, v))
			}, Dim)
			differences := regime.Differences(func(grad, x []float64) { Gradient(grad, x, all) }, weights, 1e-5)

			top := testkit.Must(regime.TopCurvature(t.Context(), exact, 100, g))
			byDifferences := testkit.Must(regime.TopCurvature(t.Context(), differences, 100, g))
			testkit.Close(t, "L from products", top.Top, slices.Max(eigen.RawValues()), 1e-12)
			testkit.Close(t, "L from differences", byDifferences.Top, slices.Max(eigen.RawValues()), 1e-8)

			rows, census := estimator.Flat(Rows(nil, weights, all), Dim), estimator.Contract{Population: Examples}
			report := testkit.Must(regime.Diagnose(testkit.Must(estimator.Estimate(rows, census)), regime.Run{Batch: Batch, Smoothness: top.Top}))
			prediction := testkit.Must(regime.PredictThreshold(t.Context(), exact, rows, census, Batch))
			if !top.Reliable || !byDifferences.Reliable || !prediction.Reliable {
				t.Errorf("not all reliable: %+v, %+v, %+v", top, byDifferences, prediction)
			}

			safe := report.SafeStep.Estimate
			measured, spread := measureThreshold(weights, prediction.Threshold, g)
			t.Logf("L = %.4g in %d products, χ = %.3g, safe step %.3g, predicted %.3g, measured %.3g ± %.1f%%",
				top.Top, top.Products, report.NoiseToSignal.Estimate, safe, prediction.Threshold, measured, 100*spread)
			if safe >= measured {
				t.Errorf("the safe step %v is not below the measured threshold %v", safe, measured)
			}
			if math.Abs(math.Log(prediction.Threshold/measured)) > math.Log(1.07)+3*spread {
				t.Errorf("predicted %v, measured %v with relative standard error %.2g", prediction.Threshold, measured, spread)
			}
		})
	}
}

// denseHessian writes out the mean of (diag p − ppᵀ) ⊗ xxᵀ.
func denseHessian(weights []float64) *mat.SymDense {
	upper := make([]float64, Dim*Dim)
	for _, e := range examples() {
		p := e.probabilities(weights)
		for c := range classes {
			for k := c; k < classes; k++ {
				weight := -p[c] * p[k]
				if k == c {
					weight += p[c]
				}
				for j, x := range e.x {
					if x != 0 {
						floats.AddScaled(upper[(c*features+j)*Dim+k*features:][:features], weight*x/Examples, e.x[:])
					}
				}
			}
		}
	}
	return mat.NewSymDense(Dim, upper)
}

// measureThreshold returns the step at which the loss, averaged over fresh
// batches, returns to where it was, and that step's relative standard error.
// The search starts from step. The first-order term has a known mean, so only
// what remains is sampled.
func measureThreshold(weights []float64, step float64, g *seeds.Generator) (threshold, spread float64) {
	all := All()
	loss, gradient := Loss(weights, all), Gradient(nil, weights, all)
	moves := make([][]float64, 150)
	for i := range moves {
		moves[i] = Gradient(nil, weights, Draw(Batch, g))
	}
	moved, remainders := make([]float64, Dim), make([]float64, len(moves))
	for range 12 {
		for i, move := range moves {
			remainders[i] = Loss(floats.AddScaledTo(moved, weights, -step, move), all) - loss + step*floats.Dot(gradient, move)
		}
		mean, sd := stat.MeanStdDev(remainders, nil)
		ratio := step * floats.Dot(gradient, gradient) / mean // 1 at the threshold
		if step *= ratio; math.Abs(ratio-1) < 0.005 {
			return step, stat.StdErr(sd, float64(len(moves))) / mean
		}
	}
	panic("the measured threshold did not settle")
}
