package regime_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

var noContext context.Context

func cancelled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// Claim: a rounding tolerance against the experiment written out plainly, with
// whole batches and gonum's two-pass variance.
func TestAccuracyOnline(t *testing.T) {
	laws := []estimator.Law{
		estimator.Gaussian{Mean: 0.1, SD: 0.8},
		estimator.StudentT{Nu: 3, Scale: 1},
		estimator.Pareto{Shape: 2.5, Scale: 1},
	}
	var worst testkit.Worst
	for _, law := range laws {
		for _, batch := range []int{2, 16, 1024, 2500} {
			run := regime.Online{Curvature: 3, Start: -2, Step: 0.05, Batch: batch, Steps: 20, Noise: law}
			g, twin := stream("online"), stream("online")
			trace := testkit.Must(run.Simulate(t.Context(), g))
			w, gradients := run.Start, make([]float64, batch)
			for step := range run.Steps {
				if err := law.Fill(gradients, twin); err != nil {
					t.Fatal(err)
				}
				for i := range gradients {
					gradients[i] += 3 * w
				}
				mean, variance := stat.MeanVariance(gradients, nil)
				variance /= float64(batch)
				worst.Compare(trace.Loss[step], 1.5*w*w, "loss, %T, b = %d", law, batch)
				worst.Compare(trace.EstimatorVariance[step], variance, "variance, %T, b = %d", law, batch)
				worst.Compare(trace.NoiseToSignal[step], variance/(9*w*w), "χ̂, %T, b = %d", law, batch)
				w -= run.Step * mean
			}
			worst.Compare(trace.Final, w, "final w, %T, b = %d", law, batch)
			if g.Uint64() != twin.Uint64() {
				t.Errorf("%T, b = %d: the generator is not just past the run's draws", law, batch)
			}
		}
	}
	worst.Require(t, "Online.Simulate, three laws, b from 2 to 2500, 20 steps", 2e-13)
}

// Claim: exact. NumPy gives these percentiles of the crossing over the same seeds.
func TestOnlineCrossingAcrossSeeds(t *testing.T) {
	crossings := make([]int, 2000)
	for seed := range crossings {
		crossings[seed] = testkit.Must(chapterRun().Simulate(t.Context(), seeds.New(uint64(seed)))).Crossing
	}
	slices.Sort(crossings)
	if got := [3]int{crossings[100], crossings[1000], crossings[1900]}; got != [3]int{10, 13, 16} {
		t.Errorf("the 5th, 50th and 95th percentiles are %v, want 10, 13 and 16", got)
	}
}

// Claim: statistical. Simulated steps average to the exact expectation within
// four standard errors, under skewed noise as under Gaussian.
func TestNextLossMatchesSimulation(t *testing.T) {
	g := stream("next loss")
	for _, law := range []estimator.Law{
		estimator.Gaussian{SD: math.Sqrt(100.0 / 9)},
		estimator.Discrete{Values: []float64{-10, 10.0 / 9}, Probabilities: []float64{0.1, 0.9}},
	} {
		losses := make([]float64, 20000)
		for i := range losses {
			run := regime.Online{Curvature: 2, Start: 3, Step: 0.3, Batch: 4, Steps: 2, Noise: law}
			losses[i] = testkit.Must(run.Simulate(t.Context(), g)).Loss[1]
		}
		mean, sd := stat.MeanStdDev(losses, nil)
		want := testkit.Must(regime.Quadratic{Curvature: 2, Start: 3, EstimatorVariance: 100.0 / 9 / 4}.NextLoss(0.3)).Loss
		if margin := 4 * stat.StdErr(sd, float64(len(losses))); math.Abs(mean-want) > margin {
			t.Errorf("%T: the mean loss is %v, want %v ± %v", law, mean, want, margin)
		}
	}
}

// Claim: exact, in powers of two.
func TestOnlineWithoutNoise(t *testing.T) {
	run := regime.Online{Curvature: 1, Start: 1, Step: 0.5, Batch: 2, Steps: 2, Noise: estimator.Gaussian{}}
	testkit.JSON(t, testkit.Must(run.Simulate(t.Context(), stream("quiet"))),
		`{"loss":[0.5,0.125],"estimator_variance":[0,0],"noise_to_signal":[0,0],"crossing":-1,"final":0.25}`)
}

// Claim: exact. Two draws that differ by 2 estimate a variance of 1 for their
// mean, so χ̂ is 1 at w = 1, which is a crossing, and just under 1 beyond it.
func TestOnlineCrossesAtOne(t *testing.T) {
	g := stream("crossing")
	for peek := *g; (peek.Float64()-0.5)*(peek.Float64()-0.5) > 0; {
		*g = peek // on to a pair that differs
	}
	for start, want := range map[float64]int{1: 0, math.Nextafter(1, 2): -1} {
		t.Run(fmt.Sprint("w = ", start), func(t *testing.T) {
			coin := estimator.Discrete{Values: []float64{-1, 1}, Probabilities: []float64{0.5, 0.5}}
			run := regime.Online{Curvature: 1, Start: start, Batch: 2, Steps: 1, Noise: coin}
			if trace := testkit.Must(run.Simulate(t.Context(), new(*g))); trace.Crossing != want {
				t.Errorf("with χ̂ = %v the crossing is %d, want %d", trace.NoiseToSignal[0], trace.Crossing, want)
			}
		})
	}
}

// Claim: rounding. χ̂ uses the chapter's floor at w = 0, and survives a gradient
// whose square overflows.
func TestOnlineAtExtremeGradients(t *testing.T) {
	run := regime.Online{Curvature: 1e200, Batch: 8, Steps: 1, Noise: estimator.Gaussian{SD: 1e100}}
	trace := testkit.Must(run.Simulate(t.Context(), stream("extreme")))
	testkit.Close(t, "χ̂ at w = 0", trace.NoiseToSignal[0], trace.EstimatorVariance[0]*1e30, 1e-15)
	run.Start = 1
	trace = testkit.Must(run.Simulate(t.Context(), stream("extreme")))
	testkit.Close(t, "χ̂ at w = 1", trace.NoiseToSignal[0], trace.EstimatorVariance[0]*1e-200*1e-200, 1e-15)
}

func TestOnlineRefuses(t *testing.T) {
	g := stream("refusals")
	for _, c := range []struct {
		spoil   func(*regime.Online)
		kind    error
		mention string
	}{
		{func(o *regime.Online) { *o = regime.Online{} }, estimator.ErrInvalidArgument, "Curvature is 0"},
		{func(o *regime.Online) { o.Batch = 1 }, estimator.ErrInvalidArgument, "Batch is 1"},
		{func(o *regime.Online) { o.Steps = 0 }, estimator.ErrInvalidArgument, "Steps is 0"},
		{func(o *regime.Online) { o.Noise = nil }, estimator.ErrInvalidArgument, "Noise is nil"},
		{func(o *regime.Online) { o.Noise = estimator.Gaussian{SD: -1} }, estimator.ErrInvalidArgument, "SD is -1"},
		{func(o *regime.Online) { o.Noise = estimator.Pareto{Shape: 1.5, Scale: 1} }, estimator.ErrInfiniteVariance, "Online.Noise"},
		{func(o *regime.Online) { o.Step = 1000 }, estimator.ErrOutOfRange, "αλ = 1000"},
	} {
		t.Run(c.mention, func(t *testing.T) {
			run := chapterRun()
			c.spoil(&run)
			testkit.Fails(t, testkit.Err(run.Simulate(t.Context(), g)), c.kind, c.mention)
		})
	}
	testkit.Fails(t, testkit.Err(chapterRun().Simulate(noContext, g)), estimator.ErrInvalidArgument, "ctx is nil")
	testkit.Fails(t, testkit.Err(chapterRun().Simulate(t.Context(), nil)), estimator.ErrInvalidArgument, "generator is nil")
	if _, err := chapterRun().Simulate(cancelled(), g); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gives %v", err)
	}
	if g.Uint64() != stream("refusals").Uint64() {
		t.Error("a failed call moved the generator")
	}
}

func TestOnlineHardInputs(t *testing.T) {
	g := stream("hard online")
	for x := range testkit.HardFloats(4) {
		run := regime.Online{Curvature: x[0], Start: x[1], Step: x[2], Batch: 2, Steps: 3, Noise: estimator.Gaussian{SD: x[3]}}
		trace, err := run.Simulate(t.Context(), g)
		testkit.Sound(t, trace, err, x)
	}
	for _, batch := range testkit.HardCounts() {
		for _, steps := range testkit.HardCounts() {
			run := chapterRun()
			run.Batch, run.Steps = batch, steps
			trace, err := run.Simulate(t.Context(), g)
			testkit.Sound(t, trace, err, batch, steps)
		}
	}
}
