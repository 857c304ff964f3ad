//lint:file-ignore SA1019 Programs that use a Tracker must keep working.

package regime_test

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// These tests take Diagnose through what package estimator really measures.

func gaussianRows(g *seeds.Generator, n int, mean, sd float64) []float64 {
	values := make([]float64, n)
	g.FillNormal(values, mean, sd)
	return values
}

func require(t testkit.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Errorf("%v", err)
	}
}

// Claim: on ‖w‖²/2 with B = 1, batch 32 and every P = 98.5, the loss stops falling
// at α = 2/(98.5·(1 + 1/32)), by whatever route the noise was measured. The
// tolerance is five standard errors of B.
func TestPreconditionerIsRemembered(t *testing.T) {
	values := gaussianRows(seeds.New(seeds.Derive(t.Name())), 2*4000, 0.01, 0.01)
	all, c := estimator.Flat(values, 2), estimator.Contract{Precondition: []float64{98.5, 98.5}}
	var tracker estimator.Tracker
	var monitor estimator.Monitor
	for rows := range slices.Chunk(values, 2*100) {
		var shard, restored estimator.Accumulator
		half, step := estimator.Contract{Precondition: c.Precondition[:1]}, estimator.Flat(rows, 2)
		require(t, shard.Add(step.Columns(0, 1), half), json.Unmarshal(testkit.Must(json.Marshal(shard)), &restored))
		var moments estimator.Moments
		joined := testkit.Must(testkit.Must(restored.Moments()).Join(testkit.Must(estimator.Measure(step.Columns(1, 2), half))))
		require(t, json.Unmarshal(testkit.Must(json.Marshal(joined)), &moments), tracker.Add(moments), monitor.Add(moments))
		require(t, tracker.UnmarshalBinary(testkit.Must(tracker.MarshalBinary())), monitor.UnmarshalBinary(testkit.Must(monitor.MarshalBinary())))
	}
	probe := testkit.Must(estimator.NewProbe(estimator.Goal{}))
	testkit.Must(probe.Add(all, c))
	for name, noise := range map[string]estimator.Noise{
		"Estimate": testkit.Must(estimator.Estimate(all, c)), "Probe": testkit.Must(probe.Noise()),
		"Tracker": testkit.Must(tracker.Noise()), "Monitor": testkit.Must(monitor.Noise()),
	} {
		t.Run(name, func(t *testing.T) {
			for step, want := range map[float64]regime.Descent{0.1: regime.DescentNotPromised, 0.02: regime.DescentNotPromised, 0.019: regime.DescentPromised} {
				r := testkit.Must(regime.Diagnose(noise, regime.Run{Batch: 32, Step: step, Smoothness: 1}))
				if testkit.Close(t, "SafeStep", r.SafeStep.Estimate, 2/98.5/(1+1.0/32), 0.006); r.Descent != want {
					t.Errorf("step %v: %v, want %v", step, r.Descent, want)
				}
				requireSays(t, r, "max P = 98.5", "‖P∇f‖²")
			}
		})
	}
}

// Claim: exact. What is pooled or joined keeps the largest multiplier, which is
// 1 for a plain part, and a negative one withholds the verdict.
func TestMixedPreconditioners(t *testing.T) {
	with := func(p float64) estimator.Moments {
		return estimator.Moments{Rows: 2, ExampleVariance: 1, Signal: 1, MaxPrecondition: p}
	}
	for _, c := range [][3]float64{{0, 0, 0}, {0.5, 0, 1}, {0, 3, 3}, {0.25, 0.5, 0.5}, {9, -2, -2}} {
		testkit.Close(t, fmt.Sprint("joined ", c), testkit.Must(with(c[0]).Join(with(c[1]))).MaxPrecondition, c[2], 0)
	}
	tracker := testkit.Must(estimator.NewTracker(0.5))
	for _, c := range [][2]float64{{0, 0}, {16, 16}, {3, 8}, {0, 4}, {3, 3}} {
		require(t, tracker.Add(with(c[0])))
		testkit.Close(t, fmt.Sprint("tracked ", c), testkit.Must(tracker.Noise()).Moments.MaxPrecondition, c[1], 0)
	}

	noise := measured(2, 4, 8)
	noise.Moments.MaxPrecondition = testkit.Must(estimator.Measure(estimator.Flat([]float64{1, 2, 3, 5}, 2), estimator.Contract{Precondition: []float64{2, -1}})).MaxPrecondition
	r := testkit.Must(regime.Diagnose(noise, regime.Run{Batch: 16, Step: 1e-9, Smoothness: 1}))
	if requireSays(t, r, "negative multiplier"); r.SafeStep != nil || r.Descent != regime.DescentUndecided || r.Regime != regime.GradientDominated || strings.Contains(r.String(), "To learn more") {
		t.Errorf("got %#v", r)
	}
}

// Claim: exact verdicts.
func TestDependentRowsGetNoVerdict(t *testing.T) {
	g := seeds.New(seeds.Derive(t.Name()))
	successive := func(step float64) []float64 {
		values, weights := gaussianRows(g, 256*10, 0, 1), make([]float64, 10)
		for gradient := range slices.Chunk(values, 10) {
			floats.Add(gradient, weights)
			floats.AddScaled(weights, -step, gradient)
		}
		return values
	}
	nearly := slices.Repeat(gaussianRows(g, 32*10, 0.1, 1), 8)
	floats.Mul(nearly, gaussianRows(g, len(nearly), 1, 1e-7))
	two := gaussianRows(g, 256*10, 0.1, 1)
	copy(two[160*10:], two[64*10:96*10])
	for _, c := range []struct {
		name, says string
		values     []float64
	}{
		{"steps of 1.5", "successive steps", successive(1.5)},
		{"steps of 0.5", "successive steps", successive(0.5)},
		{"8 workers, one seed", "share a seed", slices.Repeat(gaussianRows(g, 32*10, 0.1, 1), 8)},
		{"the same, rounded differently", "share a seed", nearly},
		{"two of the 8", "share a seed", two},
		{"a tall sample, twice", "share a seed", slices.Repeat(gaussianRows(g, 5000*10, 0.1, 1), 2)},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := testkit.Must(regime.Diagnose(testkit.Must(estimator.Estimate(estimator.Flat(c.values, 10), estimator.Contract{})), regime.Run{Batch: 1}))
			if requireSays(t, r, c.says); r.Regime != regime.Undecided || r.Reason != regime.ReasonCorrelatedRows {
				t.Errorf("got %v", r)
			}
		})
	}
}

// requireOrdered requires what the library measured to be an interval that Diagnose accepts.
func requireOrdered(t testkit.T, noise estimator.Noise, err error) regime.Report {
	t.Helper()
	report, diagnosed := regime.Diagnose(noise, regime.Run{Batch: 32, Step: 0.1, Smoothness: 1})
	if b := noise.NoiseScale; err != nil || diagnosed != nil || !(0 <= b.Low && b.Low <= b.Estimate && b.Estimate <= b.High) || math.IsInf(b.Low, 1) {
		t.Errorf("%+v: %v, %v", noise, err, diagnosed)
	}
	return report
}

// Claim: exact. A spike moves V and G together, and its trace in their spread
// outlasts that in their mean.
func TestAfterASpike(t *testing.T) {
	tracker := testkit.Must(estimator.NewTracker(0.99))
	for i := range 3000 {
		step := estimator.Moments{Rows: 8, ExampleVariance: float64(100 + i%3), Signal: float64(25 + i%5)}
		if i == 300 {
			step.ExampleVariance, step.Signal = 1e6*step.ExampleVariance, 1e6*step.Signal
		}
		require(t, tracker.Add(step))
		noise, err := tracker.Noise()
		r := requireOrdered(t, noise, err)
		if i >= 300 && math.IsInf(r.NoiseScale.High, 1) && (!strings.Contains(r.String(), "pooling afresh") || !strings.Contains(r.String(), "one step or a few steps dominate")) {
			t.Fatalf("at step %d:\n%v", i, r)
		}
		if i == 2999 && r.Regime != regime.GradientDominated {
			t.Errorf("in the end:\n%v", r)
		}
	}
}

// Claim: exact, over spikes, trends and scales.
func TestEveryIntervalIsOrdered(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		g := seeds.New(rapid.Uint64().Draw(t, "seed"))
		dim, steps := rapid.IntRange(1, 3).Draw(t, "dim"), rapid.IntRange(1, 1000).Draw(t, "steps")
		mean, sd := rapid.SampledFrom([]float64{0, 0.1, 1}).Draw(t, "mean"), rapid.SampledFrom([]float64{1, 1e-9}).Draw(t, "sd")
		scale := math.Pow(10, rapid.Float64Range(-60, 60).Draw(t, "scale"))
		trend := rapid.SampledFrom([]float64{1, 0.995, 0.95, 1.02}).Draw(t, "trend")
		spike, at := math.Pow(10, rapid.Float64Range(0, 12).Draw(t, "spike")), rapid.IntRange(0, steps).Draw(t, "at")
		fresh := rapid.Bool().Draw(t, "fresh rows")

		tracker := testkit.Must(estimator.NewTracker(rapid.SampledFrom([]float64{0.7, 0.99, 1}).Draw(t, "decay")))
		probe := testkit.Must(estimator.NewProbe(estimator.Goal{}))
		var monitor estimator.Monitor
		var all []float64
		rows := gaussianRows(g, 2*dim, mean, sd)
		for i := range steps {
			if fresh {
				g.FillNormal(rows, mean, sd)
			}
			step := floats.ScaleTo(make([]float64, len(rows)), scale*math.Pow(trend, float64(i)), rows)
			if all = append(all, step...); i == at {
				floats.Scale(spike, step)
				copy(all[len(all)-dim:], step)
			}
			moments := testkit.Must(estimator.Measure(estimator.Flat(step, dim), estimator.Contract{}))
			require(t, tracker.Add(moments), monitor.Add(moments), testkit.Err(probe.Add(estimator.Flat(step, dim), estimator.Contract{})))
			if i%97 == 0 || i == at || i == steps-1 {
				whole := func() (estimator.Noise, error) {
					return estimator.Estimate(estimator.Flat(all, dim), estimator.Contract{})
				}
				for _, measure := range []func() (estimator.Noise, error){tracker.Noise, monitor.Noise, probe.Noise, whole} {
					noise, err := measure()
					requireOrdered(t, noise, err)
				}
			}
		}
	})
}

func TestReportWordsAMonitorAndAOneSidedSample(t *testing.T) {
	noise := pooled(measured(48, inf, inf))
	noise.RecentSteps, noise.Changed = 25, true
	requireSays(t, testkit.Must(regime.Diagnose(noise, regime.Run{Batch: 16})), "for the last 25 steps", "clear of a change", "more examples at each step")
	noise = measured(48, 200, inf)
	noise.MoreExamples = 1234
	requireSays(t, testkit.Must(regime.Diagnose(noise, regime.Run{Batch: 16})), "about 1200 more examples", "estimator.Probe")
}

// Claim: exact. B rises from 2 to 60 as the signal fades, so at batch 16 the last
// step has χ = 3.75, while the sums that a tracker of decay 1 keeps give χ under 1.
func TestAPooledVerdictSpeaksOfThePooledSteps(t *testing.T) {
	var tracker estimator.Tracker
	for i := range 500 {
		require(t, tracker.Add(estimator.Moments{Rows: 8, ExampleVariance: 1, Signal: 0.5 / math.Pow(30, float64(i)/499)}))
	}
	r := testkit.Must(regime.Diagnose(testkit.Must(tracker.Noise()), regime.Run{Batch: 16, Step: 0.1, Smoothness: 1}))
	requireSays(t, r, "the 500 pooled steps, taken together, are gradient-dominated", "on average over the 500 pooled steps", "lag behind")
	if strings.Contains(r.String(), "the step is") || strings.Contains(r.String(), "Warning") {
		t.Errorf("got %v", r)
	}
}

func TestZeroValuesHaveNames(t *testing.T) {
	for _, zero := range []encoding.TextUnmarshaler{new(regime.Reason), new(regime.Descent), new(estimator.Warning)} {
		data := testkit.Must(json.Marshal(zero))
		if require(t, json.Unmarshal(data, zero)); string(data) != `"none"` || fmt.Sprint(zero) != "none" {
			t.Errorf("%T is %s, and prints as %v", zero, data, zero)
		}
	}
}

// Claim: identical text.
func TestLogValues(t *testing.T) {
	noise := measured(48, 64, inf, estimator.WarnFewRowsDominate)
	var line bytes.Buffer
	slog.New(slog.NewJSONHandler(&line, nil)).Info("", "noise", noise, "report", testkit.Must(regime.Diagnose(noise, regime.Run{Batch: 16, Smoothness: 1})))
	want := `"noise":{"noise_scale":64,"noise_scale_low":48,"example_variance":8,"signal":0.5,"rows":64,"steps":0,"warnings":1},` +
		`"report":{"chi":4,"chi_low":3,"noise_scale":64,"noise_scale_low":48,"safe_step":0.4,"safe_step_low":0,"safe_step_high":0.5,"batch":16,"warnings":1}}`
	if !strings.Contains(line.String(), want) {
		t.Errorf("logged %s", &line)
	}
	doubted := testkit.Must(regime.Diagnose(heavy(measured(16, 32, 48)), regime.Run{Batch: 16, Smoothness: 1})).LogValue().String()
	if !strings.HasPrefix(doubted, "[chi=2 chi_low=1 noise_scale=32 noise_scale_low=16 safe_step=0.66") || strings.Contains(doubted, "safe_step_low") {
		t.Errorf("with a heavy tail, logged %s", doubted)
	}
}
