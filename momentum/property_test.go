package momentum_test

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
)

// drawMethod keeps β large enough for 1 + β to be exact in the 512-bit reference.
func drawMethod(t *rapid.T) momentum.Method {
	return momentum.Method{
		Step:     rapid.Float64Range(1e-3, 4).Draw(t, "step"),
		Beta:     rapid.OneOf(rapid.Just(0.0), rapid.Float64Range(1e-40, 0.99)).Draw(t, "beta"),
		Nesterov: rapid.Bool().Draw(t, "nesterov"),
	}
}

func drawMode(t *rapid.T) momentum.Mode {
	return momentum.Mode{
		Curvature:         rapid.Float64Range(1e-3, 4).Draw(t, "curvature"),
		Start:             float64(rapid.IntRange(-9, 9).Draw(t, "start")),
		EstimatorVariance: rapid.Float64Range(1e-3, 9).Draw(t, "variance"),
	}
}

// Claim: exact agreement among every way to ask about stability, near its edge and far from it.
func TestStabilityAgreesWithRoots(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		m := drawMethod(t)
		edge := testkit.Must(m.MaxCurvature())
		curvature := edge * rapid.OneOf(rapid.Float64Range(1e-30, 2), rapid.Float64Range(1-1e-15, 1+1e-15)).Draw(t, "share")
		stable := oracleSpectrum(m, curvature).stable()
		for name, got := range map[string]bool{
			"MaxCurvature":       curvature < edge,
			"Radius":             testkit.Must(m.Radius(curvature)) < 1,
			"Roots":              cmplx.Abs(testkit.Must(m.Roots(curvature))[0]) < 1,
			"StationaryVariance": !errors.Is(testkit.Err(m.StationaryVariance(momentum.Mode{Curvature: curvature})), momentum.ErrUnstable),
		} {
			if got != stable {
				t.Errorf("%s says stable is %v, want %v", name, got, stable)
			}
		}
	})
}

// Claim: a rounding tolerance between doubling and stepping, stable or not, and
// identical bits when a stage is cut in two.
func TestTraceEndsAtExpectedLoss(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		m, modes := drawMethod(t), rapid.SliceOfN(rapid.Custom(drawMode), 1, 4).Draw(t, "modes")
		first, second := rapid.IntRange(0, 200).Draw(t, "first"), rapid.IntRange(1, 200).Draw(t, "second")
		whole := testkit.Must(momentum.Trace(modes, []momentum.Stage{{Method: m, Steps: first + second}}))
		for _, k := range []int{0, first, first + second} {
			testkit.Close(t, "expected loss", testkit.Must(m.ExpectedLoss(modes, k)), whole[k].Loss, lossTolerance)
		}
		cut := testkit.Must(momentum.Trace(modes, []momentum.Stage{{Method: m, Steps: first}, {Method: m, Steps: second}}))
		if !slices.Equal(cut, whole) {
			t.Errorf("cutting the stage changed the trace")
		}
	})
}

// Claim: a rounding tolerance. A stable run ends at its floor, and an unstable one at +Inf.
func TestExpectedLossTendsToNoiseFloor(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		m, modes := drawMethod(t), []momentum.Mode{drawMode(t)}
		floor, err := m.NoiseFloor(modes)
		if radius := testkit.Must(m.Radius(modes[0].Curvature)); math.Abs(radius-1) < 1e-15 {
			t.Skip("no count of steps reaches the limit")
		} else if errors.Is(err, momentum.ErrUnstable) {
			floor = math.Inf(1)
		}
		testkit.Close(t, "final loss", testkit.Must(m.ExpectedLoss(modes, math.MaxInt)), floor, lossTolerance)
	})
}

// Claim: a rounding tolerance. Measuring w in other units changes neither loss nor χ.
func TestUnitsOfWeightsDoNotMatter(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		m, mode := drawMethod(t), drawMode(t)
		unit := math.Ldexp(1, rapid.IntRange(-500, 500).Draw(t, "exponent"))
		scaled := momentum.Method{Step: m.Step / unit / unit, Beta: m.Beta, Nesterov: m.Nesterov}
		modes := []momentum.Mode{{Curvature: mode.Curvature * unit * unit, Start: mode.Start / unit, EstimatorVariance: mode.EstimatorVariance * unit * unit}}

		want := testkit.Must(momentum.Trace([]momentum.Mode{mode}, []momentum.Stage{{Method: m, Steps: 30}}))[30]
		got := testkit.Must(momentum.Trace(modes, []momentum.Stage{{Method: scaled, Steps: 30}}))[30]
		testkit.Close(t, "traced loss", got.Loss, want.Loss, closedFormTolerance)
		testkit.Close(t, "χ", got.NoiseToSignal, want.NoiseToSignal, closedFormTolerance)
		testkit.Close(t, "expected loss", testkit.Must(scaled.ExpectedLoss(modes, 30)), want.Loss, lossTolerance)
	})
}

// Claim: Polyak's tuning has the radius √β at both ends, and a change of 1% in
// either parameter is slower. Rounding splits a double root by about 1e-8.
func TestPolyakIsFastest(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		least := rapid.Float64Range(1e-3, 1e3).Draw(t, "least")
		greatest := least * rapid.Float64Range(2, 1e4).Draw(t, "ratio")
		slowest := func(m momentum.Method) float64 {
			return max(testkit.Must(m.Radius(least)), testkit.Must(m.Radius(greatest)))
		}
		best := testkit.Must(momentum.Polyak(least, greatest))
		testkit.Close(t, "radius", slowest(best), math.Sqrt(best.Beta), 1e-7)
		for _, factor := range []float64{0.99, 1.01} {
			for _, rival := range []momentum.Method{{Step: best.Step * factor, Beta: best.Beta}, {Step: best.Step, Beta: best.Beta * factor}} {
				if slowest(rival) <= slowest(best) {
					t.Errorf("%+v is as fast as %+v", rival, best)
				}
			}
		}
	})
}
