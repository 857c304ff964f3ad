package forecast_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/regime/schedule"
)

// Claim: under each budget a trial takes the updates worked out by hand, from one
// stream of examples, and the forecast is that of plain updates, to rounding.
func TestShapesUnderEachBudget(t *testing.T) {
	curvatures, sample := decaying(3), normalRows(16, 3, 1, stream("shapes"))
	s := survey(diagonal(curvatures...), sample, estimator.Contract{})
	cool := forecast.Setting{Method: momentum.Method{Step: 0.8, Beta: 0.5}, Batch: 2, StepBy: schedule.Cooldown(0.5)}
	ramp := forecast.Setting{Method: momentum.Method{Step: 0.8, Beta: 0.5}, Batch: 2, StepBy: schedule.Cooldown(1), BatchBy: schedule.Ramp(5)}
	for name, c := range map[string]struct {
		setting forecast.Setting
		budget  forecast.Budget
		rates   []float64
		batches []int
	}{
		"a cooldown by steps":    {cool, forecast.Budget{Steps: 4}, []float64{0.8, 0.8, 0.8, 0.4}, []int{2, 2, 2, 2}},
		"a cooldown by examples": {cool, forecast.Budget{Examples: 9}, []float64{0.8, 0.8, 0.8, 0.4}, []int{2, 2, 2, 2}},
		"a ramp by steps":        {ramp, forecast.Budget{Steps: 4}, []float64{0.8, 0.6, 0.4, 0.2}, []int{2, 4, 6, 8}},
		"a ramp by examples":     {ramp, forecast.Budget{Examples: 16}, []float64{0.8, 0.7, 0.55}, []int{2, 3, 5}},
		"a ramp by time":         {ramp, forecast.Budget{Time: 16, TimePerStep: 2, TimePerExample: 1}, []float64{0.8, 0.6}, []int{2, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			var rates []float64
			var drawn [][]int
			trial := forecast.Trial{Examples: 1000, Runs: 2, Run: func(s forecast.Setting, stream batches) (float64, error) {
				for batch := range stream {
					rates, drawn = append(rates, s.Rate()), append(drawn, batch)
				}
				return 1, nil
			}}
			measured := testkit.Must(trial.Compare(t.Context(), c.budget, []forecast.Setting{c.setting, {Method: c.setting.Method, Batch: 1}}, stream(name)))
			var updates []momentum.Stage
			for k, rate := range c.rates {
				testkit.Close(t, "rate", rates[k], rate, 1e-15)
				if len(drawn[k]) != c.batches[k] {
					t.Errorf("batch %d is %v, want %d examples", k, drawn[k], c.batches[k])
				}
				updates = append(updates, stage(rate, 0.5, c.batches[k], 1))
			}
			n := len(c.rates)
			if own, rival := slices.Concat(drawn[:n]...), slices.Concat(drawn[n:]...); !slices.Equal(own[:4], rival[:4]) {
				t.Errorf("one round read %v and %v", own, rival)
			}

			r := testkit.Must(s.Compare(c.budget, []forecast.Setting{c.setting})).Results[0]
			drift, noise := textbook(curvatures, sample, nil, updates...)
			testkit.Close(t, "drift", r.Drift, drift, 1e-12)
			testkit.Close(t, "noise", r.Noise, noise, 1e-12)
			if r.Steps != n || measured.Results[0].Steps != n || measured.Results[0].Setting != c.setting {
				t.Errorf("got %+v and %+v", r, measured.Results[0])
			}
			requireRoundTrip(t, measured)
		})
	}
}

// Claim: a tolerance of 1%, for holding the scale in strides, against stages of one
// step at the rates of package schedule.
func TestShapesOfACrossEntropy(t *testing.T) {
	s := exactWith(forecast.Options{Loss: 4, CrossEntropy: true},
		mode{Curvature: 1, Signal: 1, ExampleVariance: 1}, mode{Curvature: 0.01, Signal: 0.02, ExampleVariance: 1})
	for _, shape := range []schedule.Shape{schedule.Cosine(0.1).WithWarmup(0.1), schedule.SqrtCooldown(0.2)} {
		var updates []momentum.Stage
		for _, rate := range testkit.Must(shape.Rates(0.02, 1000)) {
			updates = append(updates, stage(rate, 0.9, 4, 1))
		}
		now := forecast.Setting{Method: momentum.Method{Step: 0.02, Beta: 0.9}, Batch: 4, StepBy: shape}
		got, want := testkit.Must(s.Compare(forecast.Budget{Steps: 1000}, []forecast.Setting{now})).Results[0], testkit.Must(s.Predict(updates...))
		testkit.Close(t, "drift", got.Drift, want.Drift, 0.01)
		testkit.Close(t, "noise", got.Noise, want.Noise, 0.01)
	}
}

// Claim: noise that was large on the way is remembered after a cooldown has removed it.
func TestACooldownKeepsItsWarnings(t *testing.T) {
	now := forecast.Setting{Method: momentum.Method{Step: 1.4}, Batch: 1, StepBy: schedule.Cooldown(0.5)}
	r := testkit.Must(exact(2, mode{Curvature: 1, ExampleVariance: 1}).Compare(forecast.Budget{Steps: 1000}, []forecast.Setting{now})).Results[0]
	if requireWarnings(t, r.Warnings, forecast.WarnLargeNoise); r.Noise > 0.1 {
		t.Errorf("the noise is %v", r.Noise)
	}
}

func TestShapesRefused(t *testing.T) {
	s := survey(diagonal(1), slices.Repeat([][]float64{{0}}, 3), estimator.Contract{}) // no modes, so long runs are quick
	with := func(b forecast.Budget, change func(*forecast.Setting)) error {
		now := setting(0.5, 8)
		change(&now)
		return testkit.Err(s.Compare(b, []forecast.Setting{now}))
	}
	one, cool, ramp := forecast.Budget{Steps: 1}, func(s *forecast.Setting) { s.StepBy = schedule.Cooldown(1) }, func(s *forecast.Setting) { s.BatchBy = schedule.Ramp(2) }
	for mention, err := range map[string]error{
		"in Setting.StepBy":        with(one, func(s *forecast.Setting) { s.StepBy = schedule.Cooldown(2) }),
		"in Setting.BatchBy":       with(one, func(s *forecast.Setting) { s.BatchBy = schedule.Ramp(-1) }),
		"takes the batch to":       with(one, func(s *forecast.Setting) { s.BatchBy = schedule.Ramp(1e9) }),
		"Setting.Clip is NaN":      with(one, func(s *forecast.Setting) { s.Clip = math.NaN() }),
		"WeightDecay is -1":        with(one, func(s *forecast.Setting) { s.WeightDecay = -1 }),
		"Options.Parameters":       with(one, func(s *forecast.Setting) { s.WeightDecay = 1 }),
		"one step of batch 8":      with(forecast.Budget{Examples: 7}, ramp),
		"over 10000000 steps":      with(forecast.Budget{Steps: 10_000_001}, cool),
		"StepBy and BatchBy allow": with(forecast.Budget{Examples: math.MaxInt}, ramp),
	} {
		t.Run(mention, func(t *testing.T) { testkit.Fails(t, err, estimator.ErrInvalidArgument, mention) })
	}

	// A trial that fails at the checkpoint has accepted its question.
	longest := setting(0.5, 8)
	cool(&longest)
	trial := forecast.Trial{Examples: 1, Run: func(forecast.Setting, batches) (float64, error) { return inf, nil }}
	testkit.Fails(t, testkit.Err(trial.Compare(t.Context(), forecast.Budget{Steps: 10_000_000}, []forecast.Setting{longest}, stream("longest"))), estimator.ErrNonFinite)
}

// Claim: against stages of one step, to rounding at 2,048 updates, and to the
// documented 0.1% beyond, where updates are merged.
func TestLongShapes(t *testing.T) {
	var modes []mode
	for _, curvature := range []float64{1e-5, 1e-3, 0.1, 10} {
		modes = append(modes, mode{Curvature: curvature, Signal: curvature, ExampleVariance: 1})
	}
	s := exact(ample, modes...)
	for steps, tolerance := range map[int]float64{2048: 1e-12, 2049: 1e-3, 10_000: 1e-3} {
		for _, shape := range []schedule.Shape{schedule.Cosine(0).WithWarmup(0.01), schedule.SqrtCooldown(0.05), schedule.Ramp(3)} {
			now := forecast.Setting{Method: momentum.Method{Step: 0.02, Beta: 0.9}, Batch: 4, StepBy: shape, BatchBy: schedule.Ramp(2)}
			var updates []momentum.Stage
			for k, rate := range testkit.Must(shape.Rates(0.02, steps)) {
				updates = append(updates, stage(rate, 0.9, int(math.Round(4+4*float64(k)/float64(steps))), 1))
			}
			got, want := testkit.Must(s.Compare(forecast.Budget{Steps: steps}, []forecast.Setting{now})).Results[0], testkit.Must(s.Predict(updates...))
			testkit.Close(t, fmt.Sprint("drift of ", steps, " steps, ", shape), got.Drift, want.Drift, tolerance)
			testkit.Close(t, fmt.Sprint("noise of ", steps, " steps, ", shape), got.Noise, want.Noise, tolerance)
		}
	}
}

func TestReportListsEverySchedule(t *testing.T) {
	settings := slices.Repeat([]forecast.Setting{setting(0.5, 1)}, 13)
	for i := range settings {
		settings[i].StepBy = schedule.Cooldown(float64(i+1) / 20)
	}
	c := testkit.Must(exact(ample, mode{Curvature: 1, Signal: 1}).Compare(forecast.Budget{Steps: 40}, settings))
	requireMentions(t, c.String(), "last 5%", "last 35%", "last 65%")
}
