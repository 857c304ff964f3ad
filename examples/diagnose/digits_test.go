package main

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

func TestDigits(t *testing.T) {
	r, text := decoded(t, ""), output(t, "")
	t.Run("checkpoints", func(t *testing.T) { testCheckpoints(t, r.Checkpoints, text) })
	t.Run("forecast", func(t *testing.T) { testForecast(t, r, text) })
}

func trained(steps int) []float64 {
	weights := make([]float64, digits.Dim)
	digits.SGD(weights, steps, 0.5, 32, seeds.New(seeds.Derive("diagnose training")))
	return weights
}

// Rounding tolerance: the exact noise scale is E‖g‖²/‖∇f‖² − 1, here on a run
// repeated from the start for each checkpoint. Each interval holds it with
// probability 0.95 or more, over the seed.
func testCheckpoints(t *testing.T, checkpoints []record, text string) {
	if len(checkpoints) != 3 {
		t.Fatalf("checkpoints = %+v", checkpoints)
	}
	sumOfSquares := func(values []float64) (sum float64) {
		for _, x := range values {
			sum += x * x
		}
		return sum
	}
	for i, steps := range []int{10, 300, 6000} {
		c, weights := checkpoints[i], trained(steps)
		meanSquare := sumOfSquares(digits.Rows(nil, weights, digits.All())) / digits.Examples
		exact := meanSquare/sumOfSquares(digits.Gradient(nil, weights, digits.All())) - 1
		testkit.Close(t, c.Stage, c.ExactNoiseScale, exact, 1e-9)
		if exact < c.NoiseScale.Low || exact > c.NoiseScale.High {
			t.Errorf("%s: the interval %+v misses %v", c.Stage, c.NoiseScale, exact)
		}
		if probed := c.Stage != "early"; probed != (c.Examples > 256) || probed && (c.Examples != 32*c.Rows || c.NoiseScale.High > 3*c.NoiseScale.Low) {
			t.Errorf("%s: %d examples in %d rows give %+v", c.Stage, c.Examples, c.Rows, c.NoiseScale)
		}
		requireMentions(t, text, fmt.Sprintf("%s %d %d", c.Stage, steps, c.Examples), c.NoiseScale.String()+" "+encode.Number(exact)+" "+c.NoiseToSignal.String())
	}
	requireMentions(t, text, "The report at step 6000: At batch 32")
}

// Statistical tolerance: each forecast is within its sampling margin and three
// standard errors of the mean of real runs.
func testForecast(t *testing.T, r record, text string) {
	const runs, examples = 16, 12800
	start, g := trained(6000), seeds.New(seeds.Derive("diagnose levers"))
	before := digits.Loss(start, digits.All())
	for i, lever := range []struct {
		name  string
		step  float64
		batch int
	}{{"keep", 0.5, 32}, {"decay", 0.125, 32}, {"grow", 0.5, 128}} {
		changes := make([]float64, runs)
		for run := range changes {
			weights := slices.Clone(start)
			digits.SGD(weights, examples/lever.batch, lever.step, lever.batch, g)
			changes[run] = digits.Loss(weights, digits.All()) - before
		}
		mean, spread := stat.MeanStdDev(changes, nil)
		change := r.Forecast.Results[i].Change
		t.Logf("%s: forecast %+v, measured %v ± %v", lever.name, change, mean, stat.StdErr(spread, runs))
		if math.Abs(change.Estimate-mean) > r.Forecast.Results[i].Sampling+3*stat.StdErr(spread, runs) {
			t.Errorf("the forecast for %s is off", lever.name)
		}
		requireMentions(t, text, fmt.Sprintf("%s %v %d %d %.3g", lever.name, lever.step, lever.batch, examples/lever.batch, change.Estimate))
	}
}
