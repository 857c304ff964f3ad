package momentum_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/seeds"
)

var threeMethods = []momentum.Method{{Step: 0.3}, {Step: 0.3, Beta: 0.8}, {Step: 0.2, Beta: 0.7, Nesterov: true}}

func spreadModes(n int) []momentum.Mode {
	modes := make([]momentum.Mode, n)
	for i := range modes {
		modes[i] = momentum.Mode{Curvature: 2 / float64(i+1), Start: float64(i%3) - 1, EstimatorVariance: float64((i+1)%4) / 10}
	}
	return modes
}

// textbookLoop runs one method of an ensemble a draw at a time.
func textbookLoop(e momentum.Ensemble, m momentum.Method, g *seeds.Generator) momentum.Outcome {
	width := len(e.Modes)
	w, v := make([]float64, e.Replicates*width), make([]float64, e.Replicates*width)
	for i := range w {
		w[i] = e.Modes[i%width].Start
	}
	for range e.Steps {
		for i := range w {
			mode := e.Modes[i%width]
			gradient := mode.Curvature*w[i] + g.Normal(0, math.Sqrt(mode.EstimatorVariance))
			v[i] = m.Beta*v[i] + gradient
			if m.Nesterov {
				w[i] -= m.Step * (gradient + m.Beta*v[i])
			} else {
				w[i] -= m.Step * v[i]
			}
		}
	}
	losses := make([]float64, e.Replicates)
	for i := range w {
		losses[i/width] += e.Modes[i%width].Curvature * w[i] * w[i] / 2
	}
	mean, sd := stat.MeanStdDev(losses, nil)
	return momentum.Outcome{Loss: mean, StandardError: stat.StdErr(sd, float64(e.Replicates))}
}

// Claim: a rounding tolerance against a loop on the same draws, and identical
// bits in the generator. The shapes put block ends inside, across and beyond updates.
func TestAccuracyOfEnsemble(t *testing.T) {
	var worst testkit.Worst
	for _, shape := range [][3]int{{2, 1, 1}, {7, 3, 1000}, {5001, 5, 9}, {3, 9000, 7}, {4096, 2, 3}} {
		e := momentum.Ensemble{Methods: threeMethods, Replicates: shape[0], Modes: spreadModes(shape[1]), Steps: shape[2]}
		g := seeds.New(seeds.Derive("ensemble against a loop"))
		start := *g
		for i, got := range testkit.Must(e.Simulate(t.Context(), g)) {
			own := start
			want := textbookLoop(e, e.Methods[i], &own)
			worst.Compare(got.Loss, want.Loss, "loss, shape %v, method %d", shape, i)
			worst.Compare(got.StandardError, want.StandardError, "standard error, shape %v, method %d", shape, i)
			if own != *g {
				t.Errorf("shape %v: the generator is not where the loop leaves it", shape)
			}
		}
	}
	worst.Require(t, "Ensemble against a plain loop, up to 5001 replicates, 9000 modes or 1000 steps", 1e-12)
}

// Claim: NumPy's losses.std(ddof=1)/sqrt(20000) for the chapter's run, to 1e-12.
func TestChapterStandardErrors(t *testing.T) {
	for i, want := range []float64{8.401973039424115e-05, 0.0007718019969251614} {
		testkit.Close(t, "standard error", chapterOutcomes()[i].StandardError, want, 1e-12)
	}
}

// Claim: statistical, four standard errors, before the modes have settled.
func TestEnsembleEstimatesExpectedLoss(t *testing.T) {
	e := momentum.Ensemble{Methods: threeMethods, Modes: spreadModes(5), Replicates: 20_000, Steps: 6}
	for i, got := range testkit.Must(e.Simulate(t.Context(), seeds.New(seeds.Derive("ensemble against its expectation")))) {
		if want := testkit.Must(e.Methods[i].ExpectedLoss(e.Modes, e.Steps)); math.Abs(got.Loss-want) > 4*got.StandardError {
			t.Errorf("%+v: ensemble gives %+v, exact loss is %v", e.Methods[i], got, want)
		}
	}
}

// Claim: identical bits.
func TestEnsembleIgnoresGOMAXPROCS(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	e := momentum.Ensemble{Methods: threeMethods, Modes: spreadModes(3), Replicates: 3001, Steps: 50}
	run := func(procs int) []momentum.Outcome {
		runtime.GOMAXPROCS(procs)
		return testkit.Must(e.Simulate(t.Context(), seeds.New(seeds.Derive("any number of cores"))))
	}
	want := run(1)
	for _, procs := range []int{2, 7} {
		if got := run(procs); !slices.Equal(got, want) {
			t.Errorf("GOMAXPROCS %d gives %v, 1 gives %v", procs, got, want)
		}
	}
}

// Claim: identical bits. Scaling w by a power of two scales the outcome by its
// square, also where the squares of the losses leave float64's range.
func TestEnsembleScales(t *testing.T) {
	run := func(scale float64) momentum.Outcome {
		modes := []momentum.Mode{{Curvature: 1, Start: scale, EstimatorVariance: scale * scale}}
		e := momentum.Ensemble{Methods: []momentum.Method{heavy}, Modes: modes, Replicates: 9, Steps: 5}
		return testkit.Must(e.Simulate(t.Context(), seeds.New(seeds.Derive("scaled ensemble"))))[0]
	}
	unit := run(1)
	for _, scale := range []float64{0x1p-450, 0x1p450} {
		want := momentum.Outcome{Loss: unit.Loss * scale * scale, StandardError: unit.StandardError * scale * scale}
		if got := run(scale); got != want {
			t.Errorf("scale %v gives %+v, want %+v", scale, got, want)
		}
	}
}

// Claim: exact values, and an overflow stays within its own method.
func TestEnsembleSpecialCases(t *testing.T) {
	e := momentum.Ensemble{Methods: []momentum.Method{{Step: 9, Beta: 0.9}, {Step: 1}}, Modes: quietModes[1:], Replicates: 2}
	for steps, want := range map[int]string{0: "[{0.5 0} {0.5 0}]", 2000: "[{+Inf +Inf} {0 0}]"} {
		e.Steps = steps
		if got := fmt.Sprint(testkit.Must(e.Simulate(t.Context(), new(seeds.Generator)))); got != want {
			t.Errorf("%d steps give %s, want %s", steps, got, want)
		}
	}
}

// Claim: a run that would take hours ends with its context and changes nothing.
func TestEnsembleStopsWithItsContext(t *testing.T) {
	e := momentum.Ensemble{Methods: threeMethods, Modes: noisyModes, Replicates: 10_000, Steps: 1 << 28}
	for _, patience := range []time.Duration{0, 20 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		g := seeds.New(seeds.Derive("cancelled ensemble"))
		before := *g
		testkit.Fails(t, testkit.Err(e.Simulate(ctx, g)), context.DeadlineExceeded)
		if *g != before {
			t.Errorf("a run stopped after %v moved the generator", patience)
		}
		cancel()
	}
}
