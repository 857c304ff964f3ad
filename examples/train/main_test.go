package main

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/internal/testkit"
)

func train(tb testing.TB, t *training, steps int) *training {
	tb.Helper()
	for range steps {
		if err := t.step(); err != nil {
			tb.Fatal(err)
		}
	}
	return t
}

// Claim: measuring leaves the run as it was, to rounding.
func TestLoopIsPlainSGD(t *testing.T) {
	followed, plain := train(t, newTraining(), 50), newTraining()
	digits.SGD(plain.Weights, 50, digits.Step, digits.Batch, plain.Batches)
	if !floats.EqualApprox(followed.Weights, plain.Weights, 1e-12) {
		t.Error("the followed run left the path of plain SGD")
	}
}

// Claim: identical bits.
func TestCheckpointResumes(t *testing.T) {
	original := train(t, newTraining(), 20)
	resumed := train(t, testkit.Must(restore(testkit.Must(original.save()))), 20)
	want, got := testkit.Must(train(t, original, 20).Monitor.Noise()), testkit.Must(resumed.Monitor.Noise())
	if !reflect.DeepEqual(got, want) || !slices.Equal(resumed.Weights, original.Weights) {
		t.Errorf("resumed:\n%v\nuninterrupted:\n%v", got, want)
	}
}

// Claim: a rounding tolerance against every example's gradient, at the weights
// from which each of the recent steps was taken.
func TestExactChiCoversTheRecentSteps(t *testing.T) {
	const steps = 30
	last := testkit.Must(follow(newTraining(), steps))[steps/reportInterval-1]
	replay := train(t, newTraining(), steps-last.report.RecentSteps)
	var variance, signal float64
	for range last.report.RecentSteps {
		exact := testkit.Must(digits.ExactMoments(replay.Weights))
		variance, signal = variance+exact.ExampleVariance, signal+exact.Signal
		train(t, replay, 1)
	}
	testkit.Close(t, "χ", last.exactChi, variance/signal/digits.Batch, 1e-12)
}

// Claim: a statistical tolerance. Each forecast is within the calibration's 10% of
// the measurement, beyond the sampling margins of the two.
func TestExperiment(t *testing.T) {
	e := testkit.Must(runExperiment(t.Context(), plan{steps: 200, horizon: 20, runs: 6}))
	for _, c := range e.contests {
		for i, r := range c.forecast.Results {
			f, m := r.Change, c.measured.Results[i].Change
			if gap := math.Abs(f.Estimate-m.Estimate) - r.Sampling - c.measured.Results[i].Sampling; gap > 0.1*math.Abs(m.Estimate) {
				t.Errorf("%s per %s: forecast %+v, measured %+v", r.Setting.Name, c.unit, f, m)
			}
		}
	}

	var stdout strings.Builder
	e.print(&stdout)
	for _, want := range []string{"Change of the loss over 20 steps", "Change of the loss over 2560 examples", "step with no warning", "the trial finds keep."} {
		if !strings.Contains(stdout.String(), want) {
			t.Errorf("no %q in\n%s", want, &stdout)
		}
	}
	dir := t.TempDir()
	if err := e.draw(t.Context(), figure.Output(dir)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"train.png", "forecast.png", "map.png"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
}

// BenchmarkStep shows what following χ adds to a step: to one that never forms
// the rows, and to one that has them anyway.
func BenchmarkStep(b *testing.B) {
	b.Run("plain", func(b *testing.B) {
		t, gradient := newTraining(), make([]float64, digits.Dim)
		for b.Loop() {
			floats.AddScaled(t.Weights, -digits.Step, digits.Gradient(gradient, t.Weights, digits.Draw(digits.Batch, t.Batches)))
		}
	})
	b.Run("from rows", func(b *testing.B) {
		t := newTraining()
		for b.Loop() {
			t.rows = digits.Rows(t.rows, t.Weights, digits.Draw(digits.Batch, t.Batches))
			t.gradient = testkit.Must(estimator.Mean(t.gradient, estimator.Flat(t.rows, digits.Dim), estimator.Contract{}))
			floats.AddScaled(t.Weights, -digits.Step, t.gradient)
		}
	})
	b.Run("following", func(b *testing.B) {
		t := newTraining()
		for b.Loop() {
			if err := t.step(); err != nil {
				b.Fatal(err)
			}
		}
	})
}
