package forecast_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime/forecast"
)

// Claim: a rounding tolerance against momentum.ExpectedLoss, whose own rounding
// is that of the loss and not of its change.
func TestAccuracyAgainstExpectedLoss(t *testing.T) {
	var modes []mode
	var twins []momentum.Mode
	var loss float64
	for j, curvature := range []float64{1e-3, 0.03, 0.3, 1} {
		start, variance := 1+float64(j), 4-float64(j)
		modes = append(modes, mode{Curvature: curvature, Signal: curvature * curvature * start * start, ExampleVariance: variance})
		twins = append(twins, momentum.Mode{Curvature: curvature, Start: start, EstimatorVariance: variance / 64})
		loss += curvature * start * start / 2
	}
	s := exact(loss, modes...)
	var worst testkit.Worst
	for _, m := range []momentum.Method{{Step: 0.5}, {Step: 1}, {Step: 2.01}, {Step: 0.25, Beta: 0.25}, {Step: 0.01, Beta: 0.999}, {Step: 3, Beta: 0.9}, {Step: 0.5, Beta: 0.9, Nesterov: true}, {Step: 1, Beta: 0.5, Nesterov: true}} {
		for _, steps := range []int{1, 2, 3, 100, 1e6, 1e12, math.MaxInt} {
			got := testkit.Must(s.Predict(momentum.Stage{Method: m, Batch: 64, Steps: steps})).Change.Estimate
			want := testkit.Must(m.ExpectedLoss(twins, steps)) - loss
			worst.Compare(got, want, "%+v, %d steps", m, steps)
		}
	}
	worst.Require(t, "forecast.Spectrum.Predict against momentum.ExpectedLoss, up to 9e18 steps", 1e-12)
}

// Claim: a rounding tolerance against plain updates, on curvatures down to 0.
func TestSchedules(t *testing.T) {
	anyStage := rapid.Custom(func(t *rapid.T) momentum.Stage {
		s := stage(float64(rapid.IntRange(0, 10).Draw(t, "step"))/10, rapid.SampledFrom([]float64{0, 0.25, 0.9}).Draw(t, "beta"), rapid.IntRange(0, 9).Draw(t, "batch"), rapid.IntRange(0, 20).Draw(t, "steps"))
		s.Method.Nesterov = rapid.Bool().Draw(t, "nesterov")
		return s
	})
	testkit.Property(t, func(t *rapid.T) {
		curvature := rapid.SampledFrom([]float64{0, 1e-200, 1e-17, 1e-6, 0.1, 0.25, 1}).Draw(t, "curvature")
		schedule := rapid.SliceOfN(anyStage, 1, 4).Draw(t, "schedule")
		s := exact(ample, mode{Curvature: curvature, Signal: 1, ExampleVariance: 1})
		var updates []momentum.Stage
		for _, stage := range schedule {
			for range stage.Steps {
				updates = append(updates, momentum.Stage{Method: stage.Method, Batch: stage.Batch, Steps: 1})
			}
		}
		o := testkit.Must(s.Predict(schedule...))
		phi, psi := byStepping(curvature, updates)
		if o.Steps != len(updates) || math.Abs(o.Drift-phi) > 1e-12*(1+math.Abs(phi)) || o.Change.Estimate != o.Drift+o.Noise {
			t.Errorf("got %+v, want drift %v after %d steps", o, phi, len(updates))
		}
		testkit.Close(t, "noise", o.Noise, psi, 1e-11)
	})
}

// Claim: a rounding tolerance. On a flat mode momentum settles at the speed α/(1 − β).
func TestFlatModeAtAnyHorizon(t *testing.T) {
	s := exact(ample, mode{Signal: 1, ExampleVariance: 1})
	o := testkit.Must(s.Predict(stage(1, 0.5, 1, 1e18), stage(3, 0.75, 1, 2e18)))
	testkit.Close(t, "change", o.Change.Estimate, -2e18-24e18, 1e-14)
}

// Claim: a tolerance of 2%, for holding the scale over a quarter of the steps, against
// descent on the loss e⁻ʷ itself. A quadratic is off by several times that.
func TestCrossEntropyFollowsAnExponentialTail(t *testing.T) {
	const loss = 0.01
	tail := mode{Curvature: loss, Signal: loss * loss}
	for name, s := range map[string]momentum.Stage{"plain": stage(0.2, 0, 1, 400), "momentum": stage(0.02, 0.9, 1, 400)} {
		t.Run(name, func(t *testing.T) {
			w, v := -math.Log(loss), 0.0
			for range s.Steps {
				v = s.Method.Beta*v - math.Exp(-w)
				w -= s.Method.Step * v
			}
			want := math.Exp(-w) - loss
			testkit.Close(t, "change", testkit.Must(exactWith(forecast.Options{Loss: loss, CrossEntropy: true}, tail).Predict(s)).Drift, want, 0.02)
			if plain := testkit.Must(exact(loss, tail).Predict(s)).Drift; testkit.RelativeError(plain, want) < 3*0.02 {
				t.Errorf("the quadratic gives %v for %v", plain, want)
			}
		})
	}
}

// Claim: a tolerance of 2%, as above, against stages of one step, each of which takes
// a fresh scale. Momentum that gathers speed outruns the scale, by the 5% of the godoc.
func TestCrossEntropyAgainstAFreshScaleEachStep(t *testing.T) {
	s := exactWith(forecast.Options{Loss: 4, CrossEntropy: true},
		mode{Curvature: 1, Signal: 1, ExampleVariance: 1}, mode{Curvature: 0.01, Signal: 0.02, ExampleVariance: 1})
	for whole, tolerance := range map[momentum.Stage]float64{
		stage(1e-3, 0, 1, 400): 0.02, stage(1e-3, 0.9, 1, 4000): 0.02, stage(0.1, 0, 1, 4000): 0.02, stage(0.01, 0.99, 8, 4000): 0.05,
	} {
		one := whole
		one.Steps = 1
		got, want := testkit.Must(s.Predict(whole)), testkit.Must(s.Predict(slices.Repeat([]momentum.Stage{one}, whole.Steps)...))
		testkit.Close(t, fmt.Sprint("drift of ", whole), got.Drift, want.Drift, tolerance)
		testkit.Close(t, fmt.Sprint("noise of ", whole), got.Noise, want.Noise, tolerance)
	}
}

// Claim: a rounding tolerance. A first step of 1 takes all the drift of 1/2, and leaves
// the scale s = 3/4. Noise then settles at the quadratic's αV/(2(2 − αλ)), for sλ and sV.
func TestCrossEntropyScalesTheNoise(t *testing.T) {
	s := exactWith(forecast.Options{Loss: 2, CrossEntropy: true}, mode{Curvature: 1, Signal: 1, ExampleVariance: 1})
	o := testkit.Must(s.Predict(stage(1, 0, 1, math.MaxInt)))
	testkit.Close(t, "drift", o.Drift, -0.5, 1e-12)
	testkit.Close(t, "noise", o.Noise, 0.75/(2*(2-0.75)), 1e-12)
}

// Claim: a rounding tolerance. Beside a vast loss a cross-entropy is a quadratic.
func TestAVastCrossEntropy(t *testing.T) {
	modes := []mode{{Curvature: 1, Signal: 0.1, ExampleVariance: 1}, {Curvature: -0.01, Signal: 0.001, ExampleVariance: 1}}
	schedule := []momentum.Stage{stage(0.1, 0.9, 8, 61), stage(1, 0, 1, 0), stage(0.02, 0.5, 4, 40)}
	vast := exactWith(forecast.Options{Loss: 1e20, CrossEntropy: true}, modes...)
	requireSame(t, testkit.Must(vast.Predict(schedule...)), testkit.Must(exact(1e20, modes...).Predict(schedule...)), 1e-12)
}

// Claim: values worked by hand. The scale stops at 1/4 and at 1.
func TestCrossEntropyScaleIsBounded(t *testing.T) {
	o := forecast.Options{Loss: 1e-9, CrossEntropy: true, CurvatureExamples: forecast.AllExamples}
	// After a first step of 1/2, a quarter of the gradient's square is left to gain 1/(2λ/4) on.
	testkit.Close(t, "drift", testkit.Must(exactWith(o, mode{Curvature: 1, Signal: 1}).Predict(stage(0.5, 0, 1, 1000))).Drift, -0.375-0.5, 1e-12)
	// Steps of 2.5 multiply the gradient by −1.5, and the loss rises.
	testkit.Close(t, "rise", testkit.Must(exactWith(o, mode{Curvature: 1, Signal: 1}).Predict(stage(2.5, 0, 1, 2))).Drift, (2.25*2.25-1)/2, 1e-12)
}

func TestInstability(t *testing.T) {
	// These rows have no mean, so that the signal is estimated below zero.
	s := survey(diagonal(1), slices.Repeat([][]float64{{1}, {-1}}, 4), estimator.Contract{})
	if drift := testkit.Must(s.Predict(stage(0.1, 0, 1, 1))).Drift; drift <= 0 {
		t.Fatalf("a short step has the drift %v", drift)
	}
	if o := testkit.Must(s.Predict(stage(3, 0, 1e6, 50))); !(o.Change.Estimate > 1e20) || math.IsInf(o.Change.High, 1) {
		t.Errorf("50 unstable steps give %v", o)
	}
	for name, schedule := range map[string][]momentum.Stage{
		"many steps":        {stage(3, 0, 1, 2000)},
		"the most steps":    {stage(4, 0.9, 1, math.MaxInt)},
		"the largest step":  {stage(math.MaxFloat64, 0.9, 1, 3)},
		"and then a stable": {stage(3, 0, 1, 600), stage(1, 0, 1, 1e9)},
	} {
		t.Run(name, func(t *testing.T) {
			o := testkit.Must(s.Predict(schedule...))
			if o.Change != (estimator.Interval{Estimate: inf, Low: inf, High: inf}) || o.Drift != 0 || o.Noise != 0 || o.Warnings[0] != forecast.WarnUnstable {
				t.Errorf("got %+v", o)
			}
		})
	}
}

// Claim: each threshold warns just beyond its documented value, and not just short of it.
func TestPredictWarns(t *testing.T) {
	sharp, flat := exact(ample, mode{Curvature: 2, Signal: 1}), exact(10, mode{Signal: 1})
	nesterov := func(step float64) momentum.Stage {
		return momentum.Stage{Method: momentum.Method{Step: step, Beta: 0.5, Nesterov: true}, Steps: 1}
	}
	// One step of α changes the loss by G(λα²/2 − α) + Vλα²/2.
	noisy, concave := exact(2, mode{Curvature: 1, ExampleVariance: 1}), exact(ample, mode{Curvature: -1, Signal: 1, ExampleVariance: 1})
	for name, c := range map[string]struct {
		spectrum forecast.Spectrum
		at       func(x float64) momentum.Stage
		edge     float64
		below    []forecast.Warning
		above    forecast.Warning
	}{
		"0.75 of the limit":      {sharp, func(x float64) momentum.Stage { return stage(x, 0.5, 1, 1) }, 0.75 * 1.5, nil, forecast.WarnNearlyUnstable},
		"0.75 of Nesterov's":     {sharp, nesterov, 0.75 * 0.75, nil, forecast.WarnNearlyUnstable},
		"the limit":              {sharp, func(x float64) momentum.Stage { return stage(x, 0, 1, 1) }, 1, []forecast.Warning{forecast.WarnNearlyUnstable}, forecast.WarnUnstable},
		"half of the loss":       {flat, func(x float64) momentum.Stage { return stage(x, 0, 1, 1) }, 5, nil, forecast.WarnLargeDrift},
		"a quarter of the loss":  {noisy, func(x float64) momentum.Stage { return stage(x, 0, 1, 1) }, 1, nil, forecast.WarnLargeNoise},
		"a quarter of the whole": {concave, func(x float64) momentum.Stage { return stage(x, 0, 1, 1) }, 0.5, nil, forecast.WarnNegativeCurvature},
	} {
		t.Run(name, func(t *testing.T) {
			requireWarnings(t, testkit.Must(c.spectrum.Predict(c.at(c.edge*(1-1e-9)))).Warnings, c.below...)
			requireWarnings(t, testkit.Must(c.spectrum.Predict(c.at(c.edge*(1+1e-9)))).Warnings, c.above)
		})
	}
	t.Run("a stage that is over", func(t *testing.T) {
		schedule := []momentum.Stage{stage(1.4, 0, 1, 20), stage(0.1, 0, 1, 500)}
		requireWarnings(t, testkit.Must(noisy.Predict(schedule...)).Warnings, forecast.WarnLargeNoise)
	})
	t.Run("a stage with no steps", func(t *testing.T) {
		requireWarnings(t, testkit.Must(sharp.Predict(stage(9, 0, 1, 0))).Warnings)
	})
}

func TestPredictRefuses(t *testing.T) {
	s := exact(1, mode{Curvature: 1, Signal: 1})
	for mention, err := range map[string]error{
		"zero value":                 testkit.Err(forecast.Spectrum{}.Predict(usual)),
		"len(schedule) is 0":         testkit.Err(s.Predict()),
		"Method.Step is NaN":         testkit.Err(s.Predict(stage(math.NaN(), 0, 1, 1))),
		"Method.Beta is 1":           testkit.Err(s.Predict(stage(1, 1, 1, 1))),
		"Stage.Batch is -1":          testkit.Err(s.Predict(stage(1, 0, -1, 1))),
		"at least 0, in schedule[1]": testkit.Err(s.Predict(usual, stage(1, 0, 1, -1))),
		"does not fit":               testkit.Err(s.Predict(usual, stage(1, 0, 1, math.MaxInt))),
	} {
		t.Run(mention, func(t *testing.T) { testkit.Fails(t, err, estimator.ErrInvalidArgument, mention) })
	}
}

func TestHardInputs(t *testing.T) {
	crossEntropy := false
	for x := range testkit.HardFloats(3) {
		crossEntropy = !crossEntropy
		sample := estimator.Rows([][]float64{{x[0], 1}, {0, 2}, {1, -x[0]}})
		s, err := forecast.Survey(t.Context(), diagonal(x[1], 1), sample, estimator.Contract{}, forecast.Options{Loss: 1, CrossEntropy: crossEntropy, CurvatureExamples: forecast.AllExamples})
		testkit.Sound(t, 0, cmp.Or(err, testkit.Err(s.MarshalJSON())), x) // which refuses NaN and ±Inf
		for _, steps := range testkit.HardCounts() {
			o, err := s.Predict(stage(x[2], 0.9, 1, steps), stage(0.1, 0, 1, 0))
			testkit.Sound(t, o, err, x, steps)
			if c := o.Change; !(-inf < c.Low && c.Low <= c.Estimate && c.Estimate <= c.High) {
				t.Errorf("%v, %d steps: %+v", x, steps, c)
			}
		}
	}
}

// Claim: values worked by hand. Equal rows g = (1, 1) on the curvatures 1 and 3 give
// one mode at depth 1, with λ = 2 and G = 2. Of g, a square of 2/5 is orthogonal to Hg.
// Steps of 1/2 gain 1/2 at once, and k of them would gain k/5 on that part.
func TestTooShallowThreshold(t *testing.T) {
	for depth, want := range map[int][2]bool{1: {false, true}, 2: {false, false}} {
		rows := estimator.Rows(slices.Repeat([][]float64{{1, 1}}, 16))
		s := testkit.Must(forecast.Survey(t.Context(), diagonal(1, 3), rows, estimator.Contract{}, forecast.Options{Depth: depth, CurvatureExamples: forecast.AllExamples}))
		for i, next := range []float64{0.124, 0.126} { // the steps add up to 5/8 at the threshold
			o := testkit.Must(s.Predict(stage(0.5, 0, 1, 1), stage(next, 0, 1, 1)))
			if slices.Contains(o.Warnings, forecast.WarnTooShallow) != want[i] {
				t.Errorf("depth %d, and a second step of %v: %v", depth, next, o)
			}
		}
	}
}

// Claim: against plain updates on every column. Curvatures over four decades are more
// than a survey resolves, and a forecast is then within a fifth, or warns.
func TestTooShallowWarnsInTime(t *testing.T) {
	curvatures, sample := fourDecades()
	for depth, reach := range map[int]int{2: 4, 6: 32, 24: 256} {
		o := forecast.Options{Loss: ample, Depth: depth, CurvatureExamples: forecast.AllExamples}
		s := testkit.Must(forecast.Survey(t.Context(), diagonal(curvatures...), estimator.Rows(sample), estimator.Contract{}, o))
		for steps := 1; steps <= 256; steps *= 2 {
			got := testkit.Must(s.Predict(stage(1, 0, 32, steps)))
			drift, noise := textbook(curvatures, sample, nil, stage(1, 0, 32, steps))
			if !slices.Contains(got.Warnings, forecast.WarnTooShallow) {
				testkit.Close(t, fmt.Sprint("depth ", depth, ", steps ", steps), got.Change.Estimate, drift+noise, 0.2)
			} else if steps <= reach {
				t.Errorf("depth %d warns already: %v", depth, got)
			}
		}
	}
}

// benchmarkHorizons gives a cross-entropy a loss of which a long run gains over a quarter.
func benchmarkHorizons(b *testing.B, ask func(s forecast.Spectrum, steps int)) {
	h, sample := diagonal(decaying(1000)...), estimator.Rows(normalRows(16, 1000, 1, stream("benchmark")))
	for name, crossEntropy := range map[string]bool{"quadratic": false, "cross-entropy": true} {
		s := testkit.Must(forecast.Survey(b.Context(), h, sample, estimator.Contract{}, forecast.Options{Loss: 1e6, CrossEntropy: crossEntropy, CurvatureExamples: forecast.AllExamples}))
		for _, steps := range []int{400, 1e9, math.MaxInt} {
			b.Run(fmt.Sprintf("%s/%.0e steps", name, float64(steps)), func(b *testing.B) {
				for b.Loop() {
					ask(s, steps)
				}
			})
		}
	}
}

// BenchmarkPredict makes a thousand forecasts from 96 modes.
func BenchmarkPredict(b *testing.B) {
	benchmarkHorizons(b, func(s forecast.Spectrum, steps int) {
		for i := range 1000 {
			testkit.Must(s.Predict(stage(float64(i+1)/1000, 0.9, 32, steps)))
		}
	})
}
