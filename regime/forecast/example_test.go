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
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// A paired trial of the chapter's three levers and a cooldown, from one checkpoint.
func Example() {
	start := make([]float64, digits.Dim) // softmax regression, after 1000 steps of SGD
	digits.SGD(start, 1000, 0.5, 32, seeds.New(0))

	trial := forecast.Trial{Examples: digits.Examples, Runs: 8}
	trial.Run = func(s forecast.Setting, batches iter.Seq[[]int]) (float64, error) {
		weights := slices.Clone(start)
		for batch := range batches {
			floats.AddScaled(weights, -s.Rate(), digits.Gradient(nil, weights, batch))
		}
		return digits.Loss(weights, digits.All()), nil
	}
	now := forecast.Setting{Method: momentum.Method{Step: 0.5}, Batch: 32}
	cool := now
	cool.Name, cool.StepBy = "cool", schedule.Cooldown(1)
	comparison, err := trial.Compare(context.Background(), forecast.Budget{Examples: 6400}, append(now.Levers(4), cool), seeds.New(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(comparison)
	// Output:
	// Measured change of the loss over 6400 examples, in 8 paired runs, with no momentum, weight decay or clipping:
	// setting  step                 batch  steps  change                           behind the leader
	// keep     0.5                  32     200    -0.0115 (-0.0127 to -0.0103)
	// decay    0.125                32     200    -0.00672 (-0.00692 to -0.00652)  0.00474 (0.00365 to 0.00584)
	// grow     0.5                  128    50     -0.00668 (-0.0069 to -0.00647)   0.00478 (0.00369 to 0.00586)
	// cool     0.5 × (linear to 0)  32     200    -0.00955 (-0.00971 to -0.00938)  0.00191 (0.000723 to 0.0031)
	// The best is keep.
	// Intervals are 95%.
}

func ExampleSurvey() {
	// Sixteen micro-batches of eight examples, on a quadratic with three curvatures.
	curvatures, rows := []float64{0.01, 0.1, 1}, make([]float64, 16*3)
	seeds.New(0).FillNormal(rows, 0.1, 0.05)
	hessian := regime.Products(func(dst, v []float64) { floats.MulTo(dst, curvatures, v) }, 3)
	spectrum, err := forecast.Survey(context.Background(), hessian, estimator.Flat(rows, 3),
		estimator.Contract{RowSize: 8}, forecast.Options{Loss: 2, StepSum: 100, CurvatureExamples: forecast.AllExamples})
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
	// Over 100 steps the loss is forecast to change by -0.453 (-0.818 to -0.113): drift -0.455, noise +0.00182.
	// Intervals are 95%. In the change, ±0.25 is from sampling and the rest from the model.
}

// A comparison prints as a report, and a program can act on its fields.
func ExampleSpectrum_Compare() {
	weights, all := make([]float64, digits.Dim), digits.All() // softmax regression, after 1000 steps of SGD
	digits.SGD(weights, 1000, 0.5, 32, seeds.New(0))

	// This takes every example's gradient. With more data, take 16 large micro-batches.
	hessian := regime.Products(digits.Network{}.GaussNewton(weights, all), digits.Dim)
	sample, contract := estimator.Flat(digits.Rows(nil, weights, all), digits.Dim), estimator.Contract{Population: digits.Examples}
	options := forecast.Options{Loss: digits.Loss(weights, all), CrossEntropy: true, StepSum: 1000 * 0.5, CurvatureExamples: forecast.AllExamples}
	spectrum, err := forecast.Survey(context.Background(), hessian, sample, contract, options)
	if err != nil {
		log.Fatal(err)
	}
	now := forecast.Setting{Method: momentum.Method{Step: 0.5}, Batch: 32}
	comparison, err := spectrum.Compare(forecast.Budget{Examples: 6400}, now.Levers(4))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(comparison)

	if best, decided := comparison.Best(); decided {
		fmt.Printf("Go on at the step %v, and gain at least %.4f.\n", best.Setting.Method.Step, -best.Change.High)
	}
	for _, r := range comparison.Results {
		if r.RuledOut {
			fmt.Printf("%s ends at least %.4f higher.\n", r.Setting.Name, r.Behind.Low)
		}
	}
	// Output:
	// Forecast change of the loss over 6400 examples of SGD, with no momentum, weight decay or clipping:
	// setting  step   batch  steps  change                           behind the leader            drift     noise
	// keep     0.5    32     200    -0.0114 (-0.0198 to -0.00659)                                 -0.0142   +0.00276
	// decay    0.125  32     200    -0.0066 (-0.00947 to -0.00467)   0.00482 (0.00192 to 0.0103)  -0.00723  +0.000639
	// grow     0.5    128    50     -0.00656 (-0.00946 to -0.00462)  0.00485 (0.00197 to 0.0103)  -0.00723  +0.000667
	// The best is keep.
	// Intervals are 95%. In the leader's change, ±0.00088 is from sampling and the rest from the model.
	// Go on at the step 0.5, and gain at least 0.0066.
	// decay ends at least 0.0019 higher.
	// grow ends at least 0.0020 higher.
}

func ExampleSpectrum_Compare_grid() {
	// 256 micro-batches of 64 examples, on a quadratic with 40 curvatures.
	curvatures, rows := floats.LogSpan(make([]float64, 40), 0.001, 1), make([]float64, 256*40)
	seeds.New(0).FillNormal(rows, 0.01, 0.01)
	hessian := regime.Products(func(dst, v []float64) { floats.MulTo(dst, curvatures, v) }, 40)
	spectrum, err := forecast.Survey(context.Background(), hessian, estimator.Flat(rows, 40),
		estimator.Contract{RowSize: 64}, forecast.Options{Loss: 2, StepSum: 5000, CurvatureExamples: forecast.AllExamples})
	if err != nil {
		log.Fatal(err)
	}
	var grid []forecast.Setting
	for batch := 1; batch <= 1024; batch *= 4 {
		for step := 0.05; step < 3; step *= 1.25 {
			grid = append(grid, forecast.Setting{Method: momentum.Method{Step: step}, Batch: batch})
		}
	}
	comparison, err := spectrum.Compare(forecast.Budget{Steps: 50}, grid)
	if err != nil {
		log.Fatal(err)
	}
	for _, b := range comparison.ByBatch {
		fmt.Printf("At batch %d the best step is %v.\n", b.Batch, b.Step)
	}
	fmt.Printf("More examples stop paying at a batch of %v.\n", comparison.CriticalBatch)
	// Output:
	// At batch 1 the best step is undetermined.
	// At batch 4 the best step is at least 1.42.
	// At batch 16 the best step is at least 1.42.
	// At batch 64 the best step is at least 1.42.
	// At batch 256 the best step is at least 1.42.
	// At batch 1024 the best step is at least 1.42.
	// More examples stop paying at a batch of 16 (4 to 64).
}
