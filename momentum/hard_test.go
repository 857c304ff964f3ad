package momentum_test

import (
	"context"
	"math"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/seeds"
)

// Claim: no panic, hang or silent NaN.
func TestHardCurvatures(t *testing.T) {
	for x := range testkit.HardFloats(3) {
		for _, nesterov := range []bool{false, true} {
			m, curvature := momentum.Method{Step: x[0], Beta: x[1], Nesterov: nesterov}, x[2]
			roots, err := m.Roots(curvature)
			testkit.Sound(t, roots, err, m, curvature)
			radius, err := m.Radius(curvature)
			testkit.Sound(t, radius, err, m, curvature)
			damping, err := m.Damping(curvature)
			testkit.Sound(t, damping, err, m, curvature)
			amplification, err := m.Amplification(curvature)
			testkit.Sound(t, amplification, err, m, curvature)
			edge, err := m.MaxCurvature()
			testkit.Sound(t, edge, err, m)
		}
		tuned, err := momentum.Polyak(x[0], x[1])
		testkit.Sound(t, tuned, err, x)
	}
}

// Claim: an error, or else the 512-bit reference to a rounding tolerance; for the
// ensemble, no panic, hang or silent NaN.
func TestHardModes(t *testing.T) {
	t.Parallel()
	var worst testkit.Worst
	count := 0
	for x := range testkit.HardFloats(4) {
		count++
		m := momentum.Method{Step: x[0], Beta: 0.3, Nesterov: count%5 < 2} // 5 is coprime to the number of hard values
		modes := []momentum.Mode{{Curvature: x[1], Start: x[2], EstimatorVariance: x[3]}}
		const steps = 3
		loss, err := m.ExpectedLoss(modes, steps)
		testkit.Sound(t, loss, err, m, modes)
		if err == nil {
			want := oracleLoss(m, modes[0], steps)
			compareLoss(&worst, loss, want, "ExpectedLoss, %+v, %+v", m, modes)
			traced := testkit.Must(momentum.Trace(modes, []momentum.Stage{{Method: m, Steps: steps}}))
			compareLoss(&worst, traced[steps].Loss, want, "Trace, %+v, %+v", m, modes)
		}
		variance, err := m.StationaryVariance(modes[0])
		testkit.Sound(t, variance, err, m, modes)
		floor, err := m.NoiseFloor(modes)
		testkit.Sound(t, floor, err, m, modes)
		points, err := momentum.Trace(modes, []momentum.Stage{{Method: m, Steps: steps}})
		testkit.Sound(t, points, err, m, modes)
		e := momentum.Ensemble{Methods: []momentum.Method{m}, Modes: modes, Replicates: 2, Steps: steps}
		outcomes, err := e.Simulate(t.Context(), new(seeds.Generator))
		testkit.Sound(t, outcomes, err, m, modes)
	}
	worst.Require(t, "three updates with every argument from 0 to the largest float64", lossTolerance)
}

// Claim: no panic, hang or silent NaN.
func TestHardCounts(t *testing.T) {
	for _, n := range testkit.HardCounts() {
		for x := range testkit.HardFloats(3) {
			m := momentum.Method{Step: x[0], Beta: x[1], Nesterov: n%2 == 0}
			loss, err := m.ExpectedLoss([]momentum.Mode{{Curvature: x[2], Start: 1, EstimatorVariance: 1}}, n)
			testkit.Sound(t, loss, err, x, n)
			if loss < 0 {
				t.Errorf("%v, %d steps: the loss is %v", x, n, loss)
			}
		}
		for _, other := range testkit.HardCounts() {
			stage := momentum.Stage{Method: heavy, Batch: other, Steps: n}
			points, err := momentum.Trace(noisyModes, []momentum.Stage{stage, stage})
			testkit.Sound(t, points, err, stage)
			e := momentum.Ensemble{Methods: threeMethods, Modes: noisyModes, Replicates: other, Steps: n}
			outcomes, err := e.Simulate(t.Context(), new(seeds.Generator))
			testkit.Sound(t, outcomes, err, e)
		}
	}
}

// Claim: each error has the right kind, and names the argument and its value.
func TestErrors(t *testing.T) {
	simulate := func(ctx context.Context, g *seeds.Generator, methods []momentum.Method, replicates int) error {
		return testkit.Err(momentum.Ensemble{Methods: methods, Modes: noisyModes, Replicates: replicates}.Simulate(ctx, g))
	}
	trace := func(schedule ...momentum.Stage) error { return testkit.Err(momentum.Trace(noisyModes, schedule)) }
	second := func(mode momentum.Mode) []momentum.Mode { return []momentum.Mode{noisyModes[0], mode} }
	ctx, g := t.Context(), new(seeds.Generator)

	for kind, cases := range map[error]map[string]error{
		estimator.ErrInvalidArgument: {
			"Method.Step is 0":    testkit.Err(momentum.Method{}.Radius(1)),
			"Method.Beta is 1":    testkit.Err(momentum.Method{Step: 1, Beta: 1}.MaxCurvature()),
			"curvature is -2":     testkit.Err(heavy.Roots(-2)),
			"Mode.Start is NaN":   testkit.Err(heavy.StationaryVariance(momentum.Mode{Start: math.NaN()})),
			"modes is empty":      testkit.Err(heavy.NoiseFloor(nil)),
			"in modes[1]":         testkit.Err(heavy.ExpectedLoss(second(momentum.Mode{Curvature: -1}), 1)),
			"steps is -1":         testkit.Err(heavy.ExpectedLoss(noisyModes, -1)),
			"least is 2":          testkit.Err(momentum.Polyak(2, 1)),
			"schedule is empty":   trace(),
			"total of Steps is 0": trace(momentum.Stage{}),
			"total of Steps must be at most 268435456": trace(momentum.Stage{Steps: 1 << 28}, momentum.Stage{Steps: 1}),
			"Stage.Batch is -3":                        trace(momentum.Stage{Batch: -3}),
			"Ensemble.Methods is empty":                simulate(ctx, g, nil, 2),
			"Ensemble.Replicates is 1":                 simulate(ctx, g, threeMethods, 1),
			"Ensemble.Replicates is 67108":             simulate(ctx, g, threeMethods, 1<<26),
			"ctx is nil":                               simulate(nil, g, threeMethods, 2),
			"generator is nil":                         simulate(ctx, nil, threeMethods, 2),
		},
		estimator.ErrInfiniteVariance: {
			"Mode.EstimatorVariance is +Inf": testkit.Err(heavy.ExpectedLoss(second(momentum.Mode{EstimatorVariance: math.Inf(1)}), 1)),
		},
		estimator.ErrOutOfRange: {
			"stationary variance": testkit.Err(heavy.StationaryVariance(momentum.Mode{Curvature: 1e-200, EstimatorVariance: 1e200})),
			"noise floor":         testkit.Err(momentum.Method{Step: 1e-200}.NoiseFloor([]momentum.Mode{{Curvature: 1, EstimatorVariance: 1e-200}})),
			"greatest curvature":  testkit.Err(momentum.Method{Step: 1e-310}.MaxCurvature()),
			"β rounds to 1":       testkit.Err(momentum.Polyak(1, 1e40)),
		},
		momentum.ErrUnstable: {
			"curvature 8": testkit.Err(heavy.Amplification(8)),
			"curvature 0": testkit.Err(heavy.StationaryVariance(momentum.Mode{})),
			"in modes[1]": testkit.Err(plain.NoiseFloor(second(momentum.Mode{Curvature: 4}))),
		},
	} {
		for mention, err := range cases {
			testkit.Fails(t, err, kind, mention)
		}
	}
}

// Claim: exact values.
func TestSpecialValues(t *testing.T) {
	wild := momentum.Method{Step: 1e200, Beta: 0.5}
	for name, c := range map[string][2]float64{
		"radius of a flat mode":        {testkit.Must(heavy.Radius(0)), 1},
		"radius that overflows":        {testkit.Must(wild.Radius(1e200)), math.Inf(1)},
		"root that overflows":          {real(testkit.Must(wild.Roots(1e200))[0]), math.Inf(-1)},
		"variance without noise":       {testkit.Must(heavy.StationaryVariance(quietModes[0])), 0},
		"loss of a flat mode":          {testkit.Must(wild.ExpectedLoss([]momentum.Mode{{Start: 1, EstimatorVariance: 1}}, math.MaxInt)), 0},
		"unstable mode left at rest":   {testkit.Must(wild.ExpectedLoss([]momentum.Mode{{Curvature: 1}}, math.MaxInt)), 0},
		"loss that underflows":         {testkit.Must(heavy.ExpectedLoss(quietModes, math.MaxInt)), 0},
		"random walk on the very edge": {testkit.Must(plain.ExpectedLoss([]momentum.Mode{{Curvature: 4, EstimatorVariance: 2}}, 1<<30)), 1 << 30},
	} {
		if c[0] != c[1] {
			t.Errorf("%s = %v, want %v", name, c[0], c[1])
		}
	}
}

// Claim: exact counts.
func TestClosedFormsDoNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() {
		testkit.Must(heavy.Roots(1))
		testkit.Must(heavy.Radius(1))
		testkit.Must(heavy.Damping(1))
		testkit.Must(heavy.MaxCurvature())
		testkit.Must(heavy.Amplification(1))
		testkit.Must(heavy.StationaryVariance(noisyModes[0]))
		testkit.Must(heavy.NoiseFloor(noisyModes))
		testkit.Must(heavy.ExpectedLoss([]momentum.Mode{{Curvature: 1, Start: 1}}, 500))
		testkit.Must(momentum.Polyak(0.01, 1))
	}); n != 0 {
		t.Errorf("%v allocations, want none", n)
	}
}

// Claim: exact text, which decodes to the same value.
func TestJSON(t *testing.T) {
	testkit.JSON(t, heavy, `{"step":0.5,"beta":0.9,"nesterov":false}`)
	testkit.JSON(t, noisyModes[1], `{"curvature":1,"start":1,"estimator_variance":0.04}`)
	testkit.JSON(t, []momentum.Damping{momentum.Overdamped, momentum.CriticallyDamped, momentum.Underdamped}, `["overdamped","critically_damped","underdamped"]`)
	testkit.JSON(t, momentum.Amplification{EqualStep: 2, EqualEffectiveStep: 1}, `{"equal_step":2,"equal_effective_step":1}`)
	testkit.JSON(t, momentum.Point{Loss: 1, NoiseToSignal: math.Inf(1)}, `{"loss":1,"noise_to_signal":null}`)
	testkit.JSON(t, momentum.Outcome{Loss: math.Inf(1), StandardError: math.Inf(1)}, `{"loss":null,"standard_error":null}`)
}
