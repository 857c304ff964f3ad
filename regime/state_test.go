package regime_test

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
)

// times, plus and over are arithmetic with 600 bits and no overflow.
func times(factors ...float64) *big.Float {
	result := big.NewFloat(1).SetPrec(600)
	for _, x := range factors {
		result.Mul(result, big.NewFloat(x))
	}
	return result
}

func plus(terms ...*big.Float) *big.Float {
	sum := times(0)
	for _, term := range terms {
		sum.Add(sum, term)
	}
	return sum
}

func over(a, b *big.Float) float64 {
	quotient, _ := times(1).Quo(a, b).Float64()
	return quotient
}

// Claim: a rounding tolerance against expanded formulas in math/big. A bound
// is a difference, so its error is relative to the size of its two terms.
func TestAccuracyClosedForms(t *testing.T) {
	var ratios, bounds, quadratic, batches, scaling testkit.Worst
	one := times(1)
	for _, size := range [][2]float64{{1.1e-160, 1e-290}, {0.37, 1e-9}, {1.3, 0.7}, {3, 1e11}, {7e160, 1e300}} {
		g, v := size[0], size[1]
		for _, reach := range []float64{1e-9, 0.3, 1 - 1e-12, 1.7, 2 - 1e-12, 2 + 1e-12, 50} { // Lα
			l := 0.9 * g
			a := reach / l
			s := regime.State{GradNorm: g, EstimatorVariance: v, Smoothness: l}
			const at = "%+v, Lα = %v"
			ratios.Compare(testkit.Must(s.NoiseToSignal()), over(times(v), times(g, g)), at, s, reach)
			ratios.Compare(testkit.Must(s.SafeStep()), over(times(2, g, g), plus(times(l, g, g), times(l, v))), at, s, reach)
			ratios.Compare(testkit.Must(s.BestStep()), over(times(g, g), plus(times(l, g, g), times(l, v))), at, s, reach)

			progress, penalty := over(plus(times(a, g, g), times(-0.5, l, a, a, g, g)), one), over(times(0.5, l, a, a, v), one)
			bounds.Record(math.Abs(testkit.Must(s.DescentBound(0, a))-(penalty-progress))/(math.Abs(progress)+penalty), at, s, reach)
			grown := testkit.Must(s.Compare(regime.Choice{Step: a, Batch: 5, Ratio: 4, TimePerStep: 1})).Outcomes[regime.Grow]
			bounds.Record(math.Abs(20*grown.PerExample-(progress-penalty/4))/(math.Abs(progress)+penalty/4), at, s, reach)
			progress, penalty = over(times(a, 0.6, g, g/4), one), over(plus(times(0.5, l, a, a, g/4, g/4), times(0.5, l, a, a, v)), one)
			bounds.Record(math.Abs(testkit.Must(s.BiasedDescentBound(0, a, g/4, 0.6))-(penalty-progress))/(progress+penalty), at, s, reach)

			next := testkit.Must(regime.Quadratic{Curvature: l, Start: 3, EstimatorVariance: v}.NextLoss(a))
			deterministic, noise := plus(times(4.5, l), times(-9, l, l, a), times(4.5, l, l, l, a, a)), times(0.5, l, a, a, v)
			quadratic.Compare(next.Deterministic, over(deterministic, one), at, s, reach)
			quadratic.Compare(next.NoisePenalty, over(noise, one), at, s, reach)
			quadratic.Compare(next.Loss, over(plus(deterministic, noise), one), at, s, reach)

			want := inf
			if reach < 2 {
				want = math.Floor(over(times(l, a, v), plus(times(2, g, g), times(-l, a, g, g)))) + 1
				if want < 1e15 && a >= testkit.Must(testkit.Must(s.Batched(int(want))).SafeStep()) {
					want++ // the documented rule for a tie
				}
			}
			batches.Compare(testkit.Must(s.SmallestBatch(a)), want, at, s, reach)
		}
		got := testkit.Must(regime.ScaleBatch(v, 3, 700))
		scaling.Compare(got.Steps, over(plus(times(700), times(v)), times(700)), "B = %v", v)
		scaling.Compare(got.Examples, over(plus(times(700), times(v)), times(v)), "B = %v", v)
		scaling.Compare(got.StepMultiplier, over(plus(times(2100), times(700, v)), plus(times(2100), times(3, v))), "B = %v", v)
	}
	const span = ", ‖∇f‖ from 1e-160 to 7e160, Lα from 1e-9 to 50 and within 1e-12 of 1 and 2"
	ratios.Require(t, "NoiseToSignal, SafeStep and BestStep"+span, 1e-15)
	bounds.Require(t, "DescentBound, BiasedDescentBound and Compare, relative to their terms"+span, 1e-15)
	quadratic.Require(t, "Quadratic.NextLoss"+span, 1e-15)
	batches.Require(t, "SmallestBatch"+span, 1e-15)
	scaling.Require(t, "ScaleBatch, B from 1e-290 to 1e300", 1e-15)
}

func decades(t *rapid.T, name string) float64 {
	return math.Pow(10, rapid.Float64Range(-2, 2).Draw(t, name))
}

func drawState(t *rapid.T) regime.State {
	return regime.State{GradNorm: decades(t, "‖∇f‖"), EstimatorVariance: decades(t, "σ²"), Smoothness: decades(t, "L")}
}

// Claim: to rounding, the bound equals the exact quadratic at L = λ and the
// biased bound at μ = ∇f, and it lies above the quadratic for a larger L.
func TestBoundAgainstQuadratic(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		s, step := drawState(t), decades(t, "α")
		q := regime.Quadratic{Curvature: s.Smoothness, Start: s.GradNorm / s.Smoothness, EstimatorVariance: s.EstimatorVariance}
		loss, exact := testkit.Must(q.NextLoss(0)).Loss, testkit.Must(q.NextLoss(step)).Loss
		tolerance := 1e-14 * (1 + loss/exact)
		testkit.Close(t, "the bound", testkit.Must(s.DescentBound(loss, step)), exact, tolerance)
		testkit.Close(t, "the biased bound", testkit.Must(s.BiasedDescentBound(loss, step, s.GradNorm, 1)), exact, tolerance)
		s.Smoothness *= 1.5
		if bound := testkit.Must(s.DescentBound(loss, step)); bound <= exact {
			t.Errorf("the bound %v is not above the exact %v", bound, exact)
		}
	})
}

// Claim: each lever does to the bound what its name says, to rounding.
func TestLeversAgainstBound(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		s := drawState(t)
		batched := func(b int) regime.State { return testkit.Must(s.Batched(b)) }
		change := func(s regime.State, step float64) float64 { return testkit.Must(s.DescentBound(0, step)) }
		safe, best := testkit.Must(s.SafeStep()), testkit.Must(s.BestStep())
		if change(s, safe*(1-1e-9)) >= 0 || change(s, safe*(1+1e-9)) <= 0 {
			t.Errorf("the bound does not change sign at the safe step %v", safe)
		}
		if change(s, best) >= min(change(s, best*0.999), change(s, best*1.001)) {
			t.Errorf("the bound is not least at the best step %v", best)
		}
		if b := testkit.Must(s.SmallestBatch(safe)); b != 2 {
			t.Errorf("the safe step itself needs a batch of %v, want 2", b)
		}
		step := rapid.Float64Range(0.01, 1.99).Draw(t, "Lα") / s.Smoothness
		b := int(testkit.Must(s.SmallestBatch(step)))
		if change(batched(b), step*(1-1e-12)) >= 0 || b > 1 && change(batched(b-1), step*(1+1e-12)) < 0 {
			t.Errorf("%d is not the smallest batch that descends", b)
		}

		from, to := rapid.IntRange(1, 999).Draw(t, "from"), rapid.IntRange(1, 999).Draw(t, "to")
		scaling := testkit.Must(regime.ScaleBatch(testkit.Must(s.NoiseToSignal()), from, to))
		before, after := testkit.Must(batched(from).BestStep()), testkit.Must(batched(to).BestStep())
		testkit.Close(t, "StepMultiplier", scaling.StepMultiplier, after/before, 1e-14)
		testkit.Close(t, "Steps", scaling.Steps, s.GradNorm*s.GradNorm/(2*s.Smoothness)/-change(batched(to), after), 1e-14)
		limit := s
		limit.EstimatorVariance /= scaling.LinearLimit
		testkit.Close(t, "the linear step at its limit", before*scaling.LinearLimit/float64(from), testkit.Must(limit.SafeStep()), 1e-14)
	})
}

// Claim: identical bits when gradients are scaled by a power of two.
func TestRatiosIgnoreScale(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		s, power := drawState(t), rapid.IntRange(-500, 500).Draw(t, "power")
		scaled := regime.State{GradNorm: math.Ldexp(s.GradNorm, power), EstimatorVariance: math.Ldexp(s.EstimatorVariance, 2*power), Smoothness: s.Smoothness}
		testkit.Close(t, "χ", testkit.Must(scaled.NoiseToSignal()), testkit.Must(s.NoiseToSignal()), 0)
		testkit.Close(t, "the safe step", testkit.Must(scaled.SafeStep()), testkit.Must(s.SafeStep()), 0)
	})
}

// Claim: exact, by hand, in powers of two.
func TestCompare(t *testing.T) {
	s := regime.State{GradNorm: 2, EstimatorVariance: 12, Smoothness: 1}
	testkit.JSON(t, testkit.Must(s.Compare(regime.Choice{Step: 0.25, Batch: 4, Ratio: 2, TimePerExample: 1, TimePerStep: 4})),
		`{"outcomes":[`+
			`{"lever":"keep","step":0.25,"batch":4,"per_step":0.5,"per_example":0.125,"per_time":0.0625},`+
			`{"lever":"decay","step":0.125,"batch":4,"per_step":0.375,"per_example":0.09375,"per_time":0.046875},`+
			`{"lever":"grow","step":0.25,"batch":8,"per_step":0.6875,"per_example":0.0859375,"per_time":0.057291666666666664}],`+
			`"best_per_step":"grow","best_per_example":"keep","best_per_time":"keep"}`)
	for mention, c := range map[string]regime.Choice{
		"Step is 0":  {},
		"Ratio is 1": {Step: 1, Batch: 1, Ratio: 1, TimePerStep: 1},
		"fit an int": {Step: 1, Batch: math.MaxInt, Ratio: 2, TimePerStep: 1},
	} {
		t.Run(mention, func(t *testing.T) { testkit.Fails(t, testkit.Err(s.Compare(c)), estimator.ErrInvalidArgument, mention) })
	}
}

func TestSpecialCases(t *testing.T) {
	still := regime.State{EstimatorVariance: 1, Smoothness: 1}
	testkit.Close(t, "χ without a gradient", testkit.Must(still.NoiseToSignal()), inf, 0)
	testkit.Close(t, "the safe step without a gradient", testkit.Must(still.SafeStep()), 0, 0)
	testkit.Close(t, "the best step without a gradient", testkit.Must(still.BestStep()), 0, 0)
	testkit.Close(t, "the smallest batch without a gradient", testkit.Must(still.SmallestBatch(0.1)), inf, 0)
	testkit.JSON(t, testkit.Must(regime.ScaleBatch(inf, 2, 8)), `{"steps":null,"examples":1,"step_multiplier":4,"linear_limit":null}`)
	testkit.JSON(t, testkit.Must(regime.ScaleBatch(0, 2, 8)), `{"steps":1,"examples":null,"step_multiplier":1,"linear_limit":4}`)

	testkit.Fails(t, testkit.Err(regime.State{}.NoiseToSignal()), estimator.ErrInvalidArgument, "undefined")
	testkit.Fails(t, testkit.Err(regime.State{GradNorm: 1}.SafeStep()), estimator.ErrInvalidArgument, "Smoothness is 0")
	testkit.Fails(t, testkit.Err(still.Batched(0)), estimator.ErrInvalidArgument, "b is 0")
	testkit.Fails(t, testkit.Err(still.BiasedDescentBound(0, 1, 1, 1.5)), estimator.ErrInvalidArgument, "cosine is 1.5")
	testkit.Fails(t, testkit.Err(regime.Classify(math.NaN())), estimator.ErrInvalidArgument, "NaN")
	for _, norm := range []float64{1e-200, 1e200} {
		testkit.Fails(t, testkit.Err(regime.State{GradNorm: norm, EstimatorVariance: 1}.NoiseToSignal()), estimator.ErrOutOfRange, "χ")
	}
}

// Claim: exact, by hand, on both sides of each documented limit, and in powers of
// two where plain float64 would overflow or underflow on the way.
func TestClosedFormsAtTheirLimits(t *testing.T) {
	state := func(gradNorm, variance, smoothness float64) regime.State {
		return regime.State{GradNorm: gradNorm, EstimatorVariance: variance, Smoothness: smoothness}
	}
	must, unit := testkit.Must[float64], state(1, 1, 1)
	for _, c := range []struct {
		name      string
		got, want float64
	}{
		{"no batch helps at Lα = 2", must(unit.SmallestBatch(2)), inf},
		{"without noise one does just below", must(state(1, 0, 1).SmallestBatch(math.Nextafter(2, 0))), 1},
		{"even where 2/L rounds to the step", must(state(1, 0, 3).SmallestBatch(2.0 / 3)), 1},
		{"a batch at the safe step", must(unit.SmallestBatch(1)), 2},
		{"a batch just below the safe step", must(unit.SmallestBatch(math.Nextafter(1, 0))), 1},
		{"a batch whose safe step overflows", must(state(1, 1, 0x1p-1030).SmallestBatch(1)), 1},
		{"a cosine of −1", must(unit.BiasedDescentBound(0, 1, 1, -1)), 2},
		{"a cosine of 1", must(unit.BiasedDescentBound(0, 1, 1, 1)), 0},
		{"χ of a subnormal variance", must(state(0x3p-30, 0x1p-1074, 1).NoiseToSignal()), 0x1p-1014 / 9},
		{"a safe step where χ overflows", must(state(0x1p-600, 1, 0x1p-1000).SafeStep()), 0x1p-199},
		{"a safe step where 2/L overflows", must(state(1, 7, 0x1p-1025).SafeStep()), 0x1p1023},
		{"a best step where χ overflows", must(state(0x1p-600, 1, 0x1p-1000).BestStep()), 0x1p-200},
		{"a bound where Lα overflows", must(state(0x1p-900, 0, 0x1p600).DescentBound(0, 0x1p600)), 0.5},
		{"a bound whose terms overflow and cancel", must(state(0x1p500, 0x1p1000, 0x1p-100).DescentBound(3, 0x1p100)), 3},
		{"a loss where αλ overflows", testkit.Must(regime.Quadratic{Curvature: 0x1p600, Start: 0x1p-1000}.NextLoss(0x1p600)).Loss, 0x1p999},
		{"examples at a noise scale of −0", testkit.Must(regime.ScaleBatch(math.Copysign(0, -1), 1, 2)).Examples, inf},
		{"examples that just fit", testkit.Must(regime.ScaleBatch(0x1p-1022, 1, 2)).Examples, 0x1p1023},
	} {
		t.Run(c.name, func(t *testing.T) { testkit.Close(t, "the result", c.got, c.want, 0) })
	}
	for _, cosine := range []float64{math.Nextafter(-1, -2), math.Nextafter(1, 2), math.NaN()} {
		testkit.Fails(t, testkit.Err(unit.BiasedDescentBound(0, 1, 1, cosine)), estimator.ErrInvalidArgument, "cosine")
	}
	testkit.Fails(t, testkit.Err(regime.ScaleBatch(0x1p-1023, 1, 2)), estimator.ErrOutOfRange, "to/noiseScale")
	testkit.Fails(t, testkit.Err(state(1, 0, 0x1p-1023).SafeStep()), estimator.ErrOutOfRange, "the safe step")
	testkit.Fails(t, testkit.Err(state(1e-200, 1, 1).SmallestBatch(1)), estimator.ErrOutOfRange, "the smallest batch")
}

func TestClosedFormsHardInputs(t *testing.T) {
	for x := range testkit.HardFloats(4) {
		s, y := regime.State{GradNorm: x[0], EstimatorVariance: x[1], Smoothness: x[2]}, x[3]
		sound := func(result any, err error) { testkit.Sound(t, result, err, x) }
		sound(s.NoiseToSignal())
		sound(s.SafeStep())
		sound(s.BestStep())
		sound(s.SmallestBatch(y))
		sound(s.DescentBound(x[0], y))
		sound(s.BiasedDescentBound(1, y, x[1], -1))
		sound(s.Batched(math.MaxInt))
		sound(s.Compare(regime.Choice{Step: y, Batch: 3, Ratio: 3, TimePerExample: x[0], TimePerStep: x[1]}))
		sound(regime.Quadratic{Curvature: x[0], Start: x[1], EstimatorVariance: x[2]}.NextLoss(y))
		sound(regime.ScaleBatch(y, 1, math.MaxInt))
	}
}

func closedForms() {
	s := regime.State{GradNorm: 2, EstimatorVariance: 12, Smoothness: 1}
	testkit.Must(regime.Classify(testkit.Must(s.NoiseToSignal())))
	testkit.Must(s.SmallestBatch(testkit.Must(s.SafeStep())))
	testkit.Must(s.DescentBound(1, testkit.Must(s.BestStep())))
	testkit.Must(s.BiasedDescentBound(1, 0.5, 1, 0.5))
	testkit.Must(s.Compare(regime.Choice{Step: 1, Batch: 1, Ratio: 2, TimePerStep: 1}))
	testkit.Must(regime.Quadratic{Curvature: 1}.NextLoss(1))
	testkit.Must(regime.ScaleBatch(100, 1, 2))
}

func TestClosedFormsAllocateNothing(t *testing.T) {
	if allocations := testing.AllocsPerRun(10, closedForms); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkClosedForms(b *testing.B) {
	for b.Loop() {
		closedForms()
	}
}
