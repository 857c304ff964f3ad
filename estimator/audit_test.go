package estimator_test

import (
	"context"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// Statistical: at a true rate of 1/40, 22 or more of 400 has probability 0.0003.
func TestAuditErrorRates(t *testing.T) {
	g := generator(t.Name())
	for _, dim := range []int{1, 30} {
		for _, bias := range []float64{0, 1} {
			claim := estimator.Claim{Gradient: make([]float64, dim), EstimatorVariance: float64(dim)}
			squaredBias := bias * bias * float64(dim)
			var wrongBias, wrongNoise, missedBias, missedError int
			count := func(counter *int, wrong bool) {
				if wrong {
					*counter++
				}
			}
			for range 400 {
				f := testkit.Must(claim.Audit(t.Context(), 200, func(dst []float64) error { return estimator.Gaussian{Mean: bias, SD: 1}.Fill(dst, g) }))
				count(&wrongBias, f.Biased != (bias != 0))
				count(&wrongNoise, f.TooNoisy != (bias != 0))
				count(&missedBias, f.SquaredBias.High < squaredBias)
				count(&missedError, f.SquaredError.High < squaredBias+float64(dim))
			}
			if max(wrongBias, wrongNoise, missedBias, missedError) >= 22 {
				t.Errorf("d = %d, bias %v: of 400 audits, %d and %d verdicts are wrong, and %d and %d upper bounds too low",
					dim, bias, wrongBias, wrongNoise, missedBias, missedError)
			}
		}
	}
}

// Rounding tolerance, against 256-bit arithmetic on the errors g − ∇f.
func TestAccuracyAudit(t *testing.T) {
	const draws = 100
	var worst testkit.Worst
	g := generator(t.Name())
	for _, dim := range []int{1, 40} {
		for _, gradient := range []float64{0, 1e8} {
			var residuals []float64
			claim := estimator.Claim{Gradient: slices.Repeat([]float64{gradient}, dim)}
			got := testkit.Must(claim.Audit(t.Context(), draws, func(dst []float64) error {
				g.FillNormal(dst, gradient+1, 1)
				for _, x := range dst {
					residuals = append(residuals, x-gradient) // exact, as the two are close or one is 0
				}
				return nil
			}))
			variance, signal, _ := exactMoments(residuals, dim, estimator.Contract{})
			worst.Compare(got.SquaredBias.Estimate, signal, "bias, d = %d, gradient %v", dim, gradient)
			worst.Compare(got.SquaredError.Estimate, signal+variance, "error, d = %d, gradient %v", dim, gradient)
		}
	}
	worst.Require(t, "Claim.Audit, estimates", 5e-15)
}

func TestAuditOfDeterministicEstimators(t *testing.T) {
	claim := estimator.Claim{Gradient: []float64{0.3}}
	for value, wrong := range map[float64]bool{0.3: false, math.Nextafter(0.3, 1): false, 0.25: true} {
		f := testkit.Must(claim.Audit(t.Context(), 16, func(dst []float64) error { dst[0] = value; return nil }))
		if f.Biased != wrong || f.TooNoisy != wrong || len(f.Warnings) != 0 {
			t.Errorf("always %v: %+v", value, f)
		}
		testkit.Close(t, "SquaredBias", f.SquaredBias.Estimate, (value-0.3)*(value-0.3), 1e-15)
	}
}

func TestAuditNamesTheCause(t *testing.T) {
	claim, zero := estimator.Claim{Gradient: []float64{1}}, func([]float64) error { return nil }
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Fails(t, testkit.Err(estimator.Claim{}.Audit(t.Context(), 16, zero)), estimator.ErrInvalidArgument, "Gradient")
	testkit.Fails(t, testkit.Err(claim.Audit(t.Context(), 15, zero)), estimator.ErrInvalidArgument, "draws is 15")
	testkit.Fails(t, testkit.Err(claim.Audit(t.Context(), 16, nil)), estimator.ErrInvalidArgument, "draw is nil")
	testkit.Fails(t, testkit.Err(claim.Audit(cancelled, 16, zero)), context.Canceled)
	testkit.Fails(t, testkit.Err(claim.Audit(t.Context(), 16, func([]float64) error { return io.EOF })), io.EOF, "draw 0")
	testkit.Fails(t, testkit.Err(claim.Audit(t.Context(), 16, func(dst []float64) error { dst[0] = math.NaN(); return nil })), estimator.ErrNonFinite)
}
