package forecast_test

import (
	"context"
	"fmt"
	"iter"
	"log"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/seeds"
)

// checkpoint stands for your model: softmax regression after 1000 steps of SGD.
func checkpoint() []float64 {
	weights := make([]float64, digits.Dim)
	digits.SGD(weights, 1000, 0.5, 32, seeds.New(0))
	return weights
}

// surveyed takes every example's gradient. With more data, take 16 large micro-batches.
func surveyed() forecast.Spectrum {
	weights, all := checkpoint(), digits.All()
	hessian := regime.Products(digits.Network{}.GaussNewton(weights, all), digits.Dim)
	sample := estimator.Flat(digits.Rows(nil, weights, all), digits.Dim)
	spectrum, err := forecast.Survey(context.Background(), hessian, sample,
		estimator.Contract{Population: digits.Examples}, forecast.Options{Loss: digits.Loss(weights, all), CrossEntropy: true})
	if err != nil {
		log.Fatal(err)
	}
	return spectrum
}

func ExampleSpectrum_Compare() {
	now := forecast.Setting{Method: momentum.Method{Step: 0.5}, Batch: 32}
	comparison, err := surveyed().Compare(forecast.Budget{Examples: 6400}, now.Levers(4))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(comparison)
	// Output:
	// Forecast change of the loss over 6400 examples:
	// setting  step   batch  steps  change              behind the leader   drift     noise
	// keep     0.5    32     200    -0.0114 ± 0.00088                       -0.0142   +0.00276
	// decay    0.125  32     200    -0.0066 ± 0.00022   +0.00482 ± 0.00066  -0.00723  +0.000639
	// grow     0.5    128    50     -0.00656 ± 0.00023  +0.00485 ± 0.00065  -0.00723  +0.000667
	// The best is keep.
	// Margins are 95%, for the sampling of the rows; they leave out the model's own error.
}

func ExampleSpectrum_Compare_grid() {
	var grid []forecast.Setting
	for batch := 4; batch <= 4096; batch *= 4 {
		for step := 0.05; step < 20; step *= 1.25 {
			grid = append(grid, forecast.Setting{Method: momentum.Method{Step: step}, Batch: batch})
		}
	}
	comparison, err := surveyed().Compare(forecast.Budget{Steps: 50}, grid)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(comparison)
	// Output:
	// Forecast change of the loss over 50 steps:
	// batch  steps  best step with no warning  the best may be  change
	// 4      50     0.05                       at most 0.0625   -0.00236 ± 0.00052
	// 16     50     0.122                      0.0781 to 0.238  -0.0038 ± 0.00041
	// 64     50     2.22                       at least 0.298   -0.00757 ± 0.0025
	// 256    50     3.47                       at least 3.47    -0.0163 ± 0.0012
	// 1024   50     3.47                       at least 3.47    -0.0189 ± 0.00031
	// 4096   50     3.47                       at least 3.47    -0.0195 ± 7.7e-05
	// The batch beyond which more examples stop paying is 1024.
	// Undecided: step 3.47 at batch 4096 leads, but warnings leave the place of 51 others in doubt. A paired trial can settle it.
	// Margins are 95%, for the sampling of the rows; they leave out the model's own error.
	// Warning (unstable): the step is unstable on the sharpest mode, though a real network may adapt to it.
	// Warning (nearly_unstable): the step is near the limit of stability, where a small change of curvature has a large effect.
	// Warning (large_drift): the drift is over half of the loss, so the run leaves the model behind and progress is likely understated.
	// Warning (large_noise): the noise is over a quarter of the loss, and noise grows with the loss, so the rise may be far greater.
}

func ExampleSurvey() {
	// Sixteen micro-batches of eight examples, on a quadratic with three curvatures.
	curvatures, rows := []float64{0.01, 0.1, 1}, make([]float64, 16*3)
	seeds.New(0).FillNormal(rows, 0.1, 0.05)
	hessian := regime.Products(func(dst, v []float64) { floats.MulTo(dst, curvatures, v) }, 3)
	spectrum, err := forecast.Survey(context.Background(), hessian, estimator.Flat(rows, 3),
		estimator.Contract{RowSize: 8}, forecast.Options{Loss: 2})
	if err != nil {
		log.Fatal(err)
	}
	outlook, err := spectrum.Predict(
		momentum.Stage{Method: momentum.Method{Step: 0.1, Beta: 0.9}, Batch: 4, Steps: 80},
		momentum.Stage{Method: momentum.Method{Step: 0.01, Beta: 0.9}, Batch: 4, Steps: 20},
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outlook)
	// Output:
	// Over 100 steps the loss is forecast to change by -0.453 ± 0.25: drift -0.455, noise +0.00182.
	// Margins are 95%, for the sampling of the rows; they leave out the model's own error.
}

func ExampleTrial() {
	start := checkpoint()
	trial := forecast.Trial{Examples: digits.Examples, Runs: 8}
	trial.Run = func(s forecast.Setting, batches iter.Seq[[]int]) (float64, error) {
		weights := slices.Clone(start)
		for batch := range batches {
			floats.AddScaled(weights, -s.Method.Step, digits.Gradient(nil, weights, batch))
		}
		return digits.Loss(weights, digits.All()), nil
	}
	now := forecast.Setting{Method: momentum.Method{Step: 0.5}, Batch: 32}
	comparison, err := trial.Compare(context.Background(), forecast.Budget{Examples: 6400}, now.Levers(4), seeds.New(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(comparison)
	// Output:
	// Measured change of the loss over 6400 examples, in 8 paired runs:
	// setting  step   batch  steps  change              behind the leader
	// keep     0.5    32     200    -0.0115 ± 0.0012
	// decay    0.125  32     200    -0.00672 ± 0.0002   +0.00474 ± 0.0011
	// grow     0.5    128    50     -0.00668 ± 0.00021  +0.00478 ± 0.0011
	// The best is keep.
	// Margins are 95%.
}
