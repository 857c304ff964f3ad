package momentum_test

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/reference"
	"github.com/gradregime/gradregime/momentum"
)

// Every test in this file claims a rounding tolerance against an independent reference.

const (
	closedFormTolerance = 0x1p-52 // one unit in the last place
	lossTolerance       = 1e-13
)

func TestAccuracyAgainstReferenceModes(t *testing.T) {
	var worst testkit.Worst
	for _, c := range reference.Cases[struct {
		momentum.Method
		Curvature, Radius float64
		Steps             int
		Stable            bool
		Variance          float64 `json:"stationary_variance"`
		Loss              float64 `json:"expected_loss"`
	}]("modes.json") {
		mode := momentum.Mode{Curvature: c.Curvature, Start: 1, EstimatorVariance: 1}
		worst.Compare(testkit.Must(c.Method.Radius(c.Curvature)), c.Radius, "radius of %+v", c)
		if !c.Stable {
			testkit.Fails(t, testkit.Err(c.StationaryVariance(mode)), momentum.ErrUnstable)
			continue
		}
		worst.Compare(testkit.Must(c.StationaryVariance(mode)), c.Variance, "variance of %+v", c)
		worst.Compare(testkit.Must(c.ExpectedLoss([]momentum.Mode{mode}, c.Steps)), c.Loss, "loss of %+v", c)
	}
	worst.Require(t, "Radius, StationaryVariance and ExpectedLoss on modes.json", 4e-15)
}

func TestAccuracyOfRoots(t *testing.T) {
	var roots, radius testkit.Worst
	seen := map[momentum.Damping]bool{}
	for _, c := range corners() {
		want := oracleSpectrum(c.Method, c.curvature)
		for i, got := range testkit.Must(c.Roots(c.curvature)) {
			// The reference leaves its own rounding where a root is 0.
			roots.Record(cmplx.Abs(got-want.roots[i])/max(cmplx.Abs(want.roots[i]), 1e-100), "root %d of %+v", i, c)
		}
		got := testkit.Must(c.Radius(c.curvature))
		radius.Compare(got, rounded(want.radius), "%+v", c)
		if below := c.curvature < testkit.Must(c.MaxCurvature()); got < 1 != want.stable() || below != want.stable() {
			t.Errorf("%+v: radius is %v and below MaxCurvature is %v, but stable is %v", c, got, below, want.stable())
		}
		if got := testkit.Must(c.Damping(c.curvature)); got != want.damping {
			t.Errorf("%+v is %v, want %v", c, got, want.damping)
		}
		seen[want.damping] = true
	}
	if len(seen) != 3 {
		t.Errorf("the corners reach only %v", seen)
	}
	roots.Require(t, "Roots, β ≤ 1 − 2⁻⁵³, αλ from 1e-33 to 1e3", closedFormTolerance)
	radius.Require(t, "Radius, β ≤ 1 − 2⁻⁵³, αλ from 1e-33 to 1e3", closedFormTolerance)
}

func TestAccuracyOfStationaryQuantities(t *testing.T) {
	t.Parallel()
	var variance, floor, amplification testkit.Worst
	for _, c := range corners() {
		mode := momentum.Mode{Curvature: c.curvature, EstimatorVariance: 3}
		if !oracleSpectrum(c.Method, c.curvature).stable() {
			testkit.Fails(t, testkit.Err(c.StationaryVariance(mode)), momentum.ErrUnstable)
			continue
		}
		unit := oracleVariance(c.Method, c.curvature)
		variance.Compare(testkit.Must(c.StationaryVariance(mode)), rounded(mul(exact(3), unit)), "%+v", c)
		floor.Compare(testkit.Must(c.NoiseFloor([]momentum.Mode{mode, mode})), rounded(mul(exact(3), mul(exact(c.curvature), unit))), "%+v", c)

		overPlain := func(step number) float64 { // from the geometric series α²Σ(1 − αλ)²ʲ
			root := sub(exact(1), mul(step, exact(c.curvature)))
			return max(0, rounded(quo(mul(unit, sub(exact(1), mul(root, root))), mul(step, step))))
		}
		got := testkit.Must(c.Amplification(c.curvature))
		amplification.Compare(got.EqualStep, overPlain(exact(c.Step)), "equal step, %+v", c)
		amplification.Compare(got.EqualEffectiveStep, overPlain(quo(exact(c.Step), sub(exact(1), exact(c.Beta)))), "equal effective step, %+v", c)
	}
	const span = ", β ≤ 1 − 2⁻⁵³, αλ from 1e-33 to the last stable value"
	variance.Require(t, "StationaryVariance"+span, closedFormTolerance)
	floor.Require(t, "NoiseFloor"+span, closedFormTolerance)
	amplification.Require(t, "Amplification"+span, closedFormTolerance)
}

func TestAccuracyOfMaxCurvature(t *testing.T) {
	var worst testkit.Worst
	for _, c := range corners() {
		if c.curvature != 5/c.Step { // one corner for each method
			continue
		}
		stable, unstable := 1/c.Step, c.curvature
		for middle := (stable + unstable) / 2; middle != stable && middle != unstable; middle = (stable + unstable) / 2 {
			if oracleSpectrum(c.Method, middle).stable() {
				stable = middle
			} else {
				unstable = middle
			}
		}
		worst.Compare(testkit.Must(c.MaxCurvature()), unstable, "%+v", c.Method)
	}
	worst.Require(t, "MaxCurvature against bisection on the roots, β ≤ 1 − 2⁻⁵³", 0)
}

func TestAccuracyOfPolyak(t *testing.T) {
	var worst testkit.Worst
	for _, least := range []float64{1e-300, 0.01, 3, 1e270} {
		for _, ratio := range []float64{1, 1 + 1e-15, 1.5, 100, 1e8, 1e16, 1e20, 1e24, 1e30} {
			greatest := least * ratio
			m := testkit.Must(momentum.Polyak(least, greatest))
			low, high := fresh().Sqrt(exact(least)), fresh().Sqrt(exact(greatest))
			rootStep, rootBeta := quo(exact(2), add(high, low)), quo(sub(high, low), add(high, low))
			worst.Compare(m.Step, rounded(mul(rootStep, rootStep)), "step for [%v, %v]", least, greatest)
			worst.Compare(m.Beta, rounded(mul(rootBeta, rootBeta)), "β for [%v, %v]", least, greatest)
			if !oracleSpectrum(m, greatest).stable() {
				t.Errorf("Polyak(%v, %v) = %+v is unstable at greatest", least, greatest, m)
			}
		}
	}
	worst.Require(t, "Polyak, greatest/least from 1 to 1e30", 2*closedFormTolerance)
}

// compareLoss treats losses too small for a full significand as equal.
func compareLoss(worst *testkit.Worst, got, want float64, format string, args ...any) {
	worst.Compare(max(got, 0x1p-1022), max(want, 0x1p-1022), format, args...)
	if got < 0 {
		worst.Record(math.Inf(1), format, args...)
	}
}

func TestAccuracyOfExpectedLoss(t *testing.T) {
	t.Parallel()
	var worst testkit.Worst
	for _, c := range corners() {
		growth := math.Log2(rounded(oracleSpectrum(c.Method, c.curvature).radius))
		one := newSystem(c.Method, c.curvature, exact(1))
		for _, steps := range []int{1, 2, 7, 500, 1e6 + 1, 1e12} {
			loss := func(momentum.Mode) float64 { return math.Inf(1) }
			if growth*float64(steps) < 1e4 { // or else big.Float itself may overflow
				loss = one.repeated(steps).loss
			}
			// Each part is checked alone, so that the larger cannot hide the smaller.
			for _, mode := range []momentum.Mode{{Curvature: c.curvature, Start: 3}, {Curvature: c.curvature, EstimatorVariance: 3}} {
				got := testkit.Must(c.ExpectedLoss([]momentum.Mode{mode}, steps))
				compareLoss(&worst, got, loss(mode), "%+v, %+v, %d steps", c.Method, mode, steps)
			}
		}
	}
	worst.Require(t, "ExpectedLoss, β ≤ 1 − 2⁻⁵³, αλ from 1e-33 to 1e3, up to 1e12 steps", lossTolerance)
}

func TestAccuracyOfExpectedLossAtExtremeScales(t *testing.T) {
	var worst testkit.Worst
	for _, c := range []struct {
		name  string
		m     momentum.Method
		mode  momentum.Mode
		steps int
	}{
		{"mean decays to 1e-100", plain, momentum.Mode{Curvature: 1, Start: 1}, 333},
		{"mean swings down to 1e-100", heavy, momentum.Mode{Curvature: 1, Start: 1}, 4371},
		{"mean creeps down to 1e-100", heavy, momentum.Mode{Curvature: 4.6e-11, Start: 1}, 1e12},
		{"power underflows", heavy, momentum.Mode{Curvature: 1, Start: 1e300}, 17_000},
		{"power overflows", heavy, momentum.Mode{Curvature: 9, Start: 1e-300}, 1100},
		{"response overflows", heavy, momentum.Mode{Curvature: 9, EstimatorVariance: 1e-300}, 700},
		{"αλ overflows", momentum.Method{Step: 1e200, Beta: 0.5}, momentum.Mode{Curvature: 1e110, Start: 1e-300}, 1},
		{"αλ is huge", momentum.Method{Step: 1e40, Beta: 0.5}, momentum.Mode{Curvature: 1, Start: 1e-200, EstimatorVariance: 1e-300}, 7},
		{"αλ underflows", momentum.Method{Step: 1e-200, Beta: 0.5}, momentum.Mode{Curvature: 1e-200, EstimatorVariance: 1e300}, 1e12},
		{"roots are tiny", momentum.Method{Step: 1, Beta: 1e-40}, momentum.Mode{Curvature: 1, Start: 1e150}, 11},
		{"roots are tiny, with noise", momentum.Method{Step: 1, Beta: 1e-40}, momentum.Mode{Curvature: 1, EstimatorVariance: 1}, 11},
		{"most steps", momentum.Method{Step: 1e-10, Beta: 0.9}, momentum.Mode{Curvature: 1e-10, Start: 1, EstimatorVariance: 1}, math.MaxInt},
	} {
		for _, c.m.Nesterov = range []bool{false, true} {
			got := testkit.Must(c.m.ExpectedLoss([]momentum.Mode{c.mode}, c.steps))
			want := oracleLoss(c.m, c.mode, c.steps)
			if !c.m.Nesterov && (want < 1e-307 || want > 1e307) {
				t.Errorf("%s: the loss %v is too far out to test anything", c.name, want)
			}
			compareLoss(&worst, got, want, "%s, %+v", c.name, c.m)
		}
	}
	worst.Require(t, "ExpectedLoss where means decay to 1e-100 or parts leave float64's range", lossTolerance)
}

func TestAccuracyOfTrace(t *testing.T) {
	t.Parallel()
	var worst testkit.Worst
	for name, schedule := range map[string][]momentum.Stage{
		"warm up, decay and grow": {
			{Method: momentum.Method{Beta: 0.9}, Steps: 2},
			{Method: momentum.Method{Step: 0.1, Beta: 0.9}, Batch: 2, Steps: 5},
			{Method: momentum.Method{Step: 0.5, Beta: 0.9, Nesterov: true}, Batch: 3, Steps: 300},
			{Method: momentum.Method{Step: 0.05}, Batch: 1000, Steps: 100},
			{Method: momentum.Method{Step: 0.05, Beta: 0.999}, Batch: 7, Steps: 100},
		},
		"critical, then the edge": {
			{Method: momentum.Method{Step: 0.25, Beta: 0.25}, Steps: 400},
			{Method: momentum.Method{Step: 3.8, Beta: 0.9}, Steps: 400},
		},
		"overflow and return": {
			{Method: momentum.Method{Step: 100, Beta: 0.5}, Steps: 100},
			{Method: momentum.Method{Step: 0.9, Beta: 0.1}, Steps: 700},
		},
	} {
		for _, modes := range [][]momentum.Mode{
			{{Curvature: 1, Start: 1}},
			{{Curvature: 1, Start: -2, EstimatorVariance: 0.3}, {Curvature: 1e-9, Start: 5, EstimatorVariance: 2}, {EstimatorVariance: 1}},
		} {
			got, want := testkit.Must(momentum.Trace(modes, schedule)), oracleTrace(modes, schedule)
			if len(got) != len(want) {
				t.Fatalf("%s: %d entries, want %d", name, len(got), len(want))
			}
			for k := range want {
				compareLoss(&worst, got[k].Loss, want[k].Loss, "%s, loss %d", name, k)
				compareLoss(&worst, got[k].NoiseToSignal, want[k].NoiseToSignal, "%s, χ %d", name, k)
			}
		}
	}
	worst.Require(t, "Trace, up to 800 updates, through critical damping, the edge and overflow", closedFormTolerance)
}

func oracleTrace(modes []momentum.Mode, schedule []momentum.Stage) []momentum.Point {
	var points []momentum.Point
	var states []matrix
	for _, mode := range modes {
		states = append(states, atRest(mode.Start))
	}
	var batch number
	record := func() {
		loss, signal, noise := fresh(), fresh(), fresh()
		for i, mode := range modes {
			curvature := exact(mode.Curvature)
			loss = add(loss, mul(mul(exact(0.5), curvature), states[i][0][0]))
			signal = add(signal, mul(mul(curvature, curvature), states[i][0][0]))
			noise = add(noise, quo(exact(mode.EstimatorVariance), batch))
		}
		points = append(points, momentum.Point{Loss: rounded(loss), NoiseToSignal: rounded(quo(noise, signal))})
	}
	for _, stage := range schedule {
		batch = exact(float64(max(stage.Batch, 1)))
		var systems []system
		for _, mode := range modes {
			systems = append(systems, newSystem(stage.Method, mode.Curvature, quo(exact(mode.EstimatorVariance), batch)))
		}
		for range stage.Steps {
			record()
			for i, s := range systems {
				states[i] = s.update.pushed(states[i], s.noise)
			}
		}
	}
	record()
	return points
}
