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

	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/internal/digits"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/regime"
)

var small = plan{steps: 100, branchSteps: 20, firstSteps: 50, replicates: 6}

// Claim: measuring leaves the run as it was, to rounding.
func TestLoopIsPlainSGD(t *testing.T) {
	tracked, plain := testkit.Must(newTraining()), testkit.Must(newTraining())
	testkit.Must(tracked.train(50))
	digits.SGD(plain.Weights, 50, digits.Step, digits.Batch, plain.Batches)
	if !floats.EqualApprox(tracked.Weights, plain.Weights, 1e-12) {
		t.Error("the tracked run left the path of plain SGD")
	}
}

// Claim: identical bits.
func TestCheckpointResumes(t *testing.T) {
	original := testkit.Must(newTraining())
	testkit.Must(original.train(20))
	resumed := testkit.Must(restore(testkit.Must(original.save())))
	want, got := testkit.Must(original.train(20)), testkit.Must(resumed.train(20))
	if !reflect.DeepEqual(got, want) || !slices.Equal(resumed.Weights, original.Weights) {
		t.Errorf("resumed:\n%v\nuninterrupted:\n%v", got, want)
	}
}

// Claims: each first step gains what the exact bound promises, within three
// standard errors, and no more than convexity allows; and at equal examples,
// decay and grow end within 1% of each other, as both follow the same path to
// first order in the step.
func TestBranches(t *testing.T) {
	e := testkit.Must(runExperiment(t.Context(), small))
	training := testkit.Must(newTraining())
	testkit.Must(training.train(small.steps))
	gradient := digits.Gradient(nil, training.Weights, digits.All())
	for _, b := range e.branches {
		mean, standardError := summary.MeanAndError(b.firstStep)
		if firstOrder := b.Step * floats.Dot(gradient, gradient); mean < b.PerStep-3*standardError || mean >= firstOrder {
			t.Errorf("%v gains %v ± %v, outside [%v, %v]", b.Lever, mean, standardError, b.PerStep, firstOrder)
		}
	}
	decayed, grown := e.branches[regime.Decay].lossesAfter(leverRatio*small.branchSteps), e.branches[regime.Grow].lossesAfter(small.branchSteps)
	for r := range decayed {
		if math.Abs(decayed[r]/grown[r]-1) > 0.01 {
			t.Errorf("replicate %d: decay ends at %v and grow at %v", r, decayed[r], grown[r])
		}
	}
}

func TestJudge(t *testing.T) {
	// The replicates differ far more than the levers, so only pairing can tell them apart.
	decisive := trial{{1, 20, 40}, {2, 21, 41.1}, {0, 19, 39}}
	tied := trial{{1, 20, 40}, {2, 19, 40.1}, {-9, 9, 30}}
	for want, trial := range map[string]trial{
		"the best is decay; the tracked bound agrees, the exact bound DISAGREES":      decisive,
		"the best is keep or decay; the tracked bound agrees, the exact bound agrees": tied,
	} {
		if got := trial.judge([]regime.Lever{regime.Decay, regime.Grow}, []regime.Lever{regime.Keep}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRunPrintsBothBudgetsAndDraws(t *testing.T) {
	var stdout strings.Builder
	dir := t.TempDir()
	if err := run(&stdout, figure.Output(dir), small); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Decrease in loss per step", "Over 20 steps", "Decrease in loss per example", "Over 2560 examples"} {
		if !strings.Contains(stdout.String(), want) {
			t.Errorf("no %q in\n%s", want, &stdout)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "train.png")); err != nil {
		t.Error(err)
	}
}
