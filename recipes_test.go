package gradregime_test

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/seeds"
)

// A model stands for yours. It is softmax regression on handwritten digits,
// after 300 steps of SGD.
type model struct {
	digits.Network
	weights []float64
	g       *seeds.Generator
}

func newModel() model {
	m := model{weights: make([]float64, digits.Dim), g: seeds.New(seeds.Derive("recipes"))}
	digits.SGD(m.weights, digits.Midway, digits.Step, digits.Batch, m.g)
	return m
}

// rows returns the gradients of n fresh micro-batches.
func (m model) rows(n, size int) estimator.Sample {
	return estimator.Flat(m.Rows(nil, m.weights, digits.Draw(n*size, m.g), size), digits.Dim)
}

func (m model) loss() float64 { return m.Loss(m.weights, digits.All()) }

func (m model) gaussNewton() func(dst, v []float64) { return m.GaussNewton(m.weights, digits.All()) }

// lossAfter trains a copy of the weights.
func (m model) lossAfter(method momentum.Method, batches iter.Seq[[]int]) float64 {
	m.weights = slices.Clone(m.weights)
	optimizer := digits.Optimizer{Method: method}
	for batch := range batches {
		optimizer.Update(m.weights, m.Gradient(nil, m.weights, batch))
	}
	return m.loss()
}

func (m model) exactNoiseScale() float64 {
	variance, signal := m.ExactMoments(m.weights, nil)
	return variance / signal
}

// Follow χ through a run, on the gradients that it takes anyway.
func Example_monitor() {
	model := newModel()
	var gradient []float64
	var monitor estimator.Monitor
	for range 200 {
		moments, mean, err := estimator.MeasureMean(gradient, model.rows(8, 16), estimator.Contract{RowSize: 16})
		check(err)
		check(monitor.Add(moments))
		gradient = mean
		floats.AddScaled(model.weights, -0.5, gradient)
	}
	noise, err := monitor.Noise()
	check(err)
	report, err := regime.Diagnose(noise, regime.Run{Batch: 8 * 16})
	check(err)
	fmt.Println(report)
	fmt.Printf("The exact noise scale is now %.0f.\n", model.exactNoiseScale())
	// Output:
	// At batch 128 the step is noise-dominated.
	// χ is at least 2.61 (point estimate 6.81).
	// The noise scale, the batch at which χ = 1, is at least 334 (point estimate 871).
	// From 40 pooled steps, one example's variance is 1.03 and the signal ‖∇f‖² is 0.00119.
	// The signal cannot be told from zero, so χ has no upper limit.
	// To learn more, measure more examples at each step, or pause the run and measure at fixed weights, as an estimator.Probe does.
	// The intervals are for the last 20 steps, from a window that the monitor chose.
	// Warning: no rows were kept, so the tail was not checked.
	// Intervals are 95%. This looks one step ahead, and prescribes no learning rate.
	// The exact noise scale is now 1333.
}

// Measure until the interval is narrow.
func Example_probe() {
	model := newModel()
	probe, err := estimator.NewProbe(estimator.Goal{Ratio: 3, Budget: 100_000})
	check(err)
	for done := false; !done; {
		done, err = probe.Add(model.rows(1, 32), estimator.Contract{RowSize: 32})
		check(err)
	}
	noise, err := probe.Noise()
	check(err)
	fmt.Printf("%v: %.0f, where the truth is %.0f\n", probe.StopReason(), noise.NoiseScale, model.exactNoiseScale())
	// Output:
	// the interval is as narrow as asked: {543 351 872}, where the truth is 426
}

// Judge the next step under Adam's preconditioner.
func Example_step() {
	ctx, model, adam := context.Background(), newModel(), digits.Optimizer{Method: momentum.Method{Step: 1e-3}, Adam: true}
	for range 20 {
		adam.Update(model.weights, model.Gradient(nil, model.weights, digits.Draw(32, model.g)))
	}
	precondition, err := estimator.AdamPrecondition(nil, adam.SecondMoments(), 1e-8)
	check(err)
	sample, contract := model.rows(256, 64), estimator.Contract{RowSize: 64, Precondition: precondition}
	noise, err := estimator.Estimate(sample, contract)
	check(err)
	hessian := regime.Products(model.gaussNewton(), digits.Dim)
	curvature, err := regime.TopCurvature(ctx, hessian, 100, seeds.New(1))
	check(err)
	report, err := regime.Diagnose(noise, regime.Run{Batch: 32, Step: 1e-3, Smoothness: curvature.Top})
	check(err)
	fmt.Printf("the safe step is %.1e, and descent is %v\n", report.SafeStep.Estimate, report.Descent)
	// Output:
	// the safe step is 1.6e-05, and descent is not_promised
}

// Forecast the three levers, and check by running them.
func Example_forecast() {
	ctx, model := context.Background(), newModel()
	hessian := regime.Products(model.gaussNewton(), digits.Dim)
	spectrum, err := forecast.Survey(ctx, hessian, model.rows(16, 1024), estimator.Contract{RowSize: 1024}, forecast.Options{Loss: model.loss(), CrossEntropy: true})
	check(err)
	budget, levers := forecast.Budget{Examples: 3200}, forecast.Setting{Method: momentum.Method{Step: 0.5}, Batch: 32}.Levers(4)
	forecasts, err := spectrum.Compare(budget, levers)
	check(err)

	trial := forecast.Trial{Examples: digits.Examples, Run: func(s forecast.Setting, batches iter.Seq[[]int]) (float64, error) {
		return model.lossAfter(s.Method, batches), nil
	}}
	measured, err := trial.Compare(ctx, budget, levers, seeds.New(1))
	check(err)
	fmt.Printf("%v\n\n%v\n", forecasts, measured)
	// Output:
	// Forecast change of the loss over 3200 examples:
	// setting  step   batch  steps  change             behind the leader  drift    noise
	// keep     0.5    32     100    -0.0275 ± 0.0018                      -0.0323  +0.00472
	// decay    0.125  32     100    -0.0107 ± 0.00087  +0.0169 ± 0.0012   -0.0118  +0.00111
	// grow     0.5    128    25     -0.0106 ± 0.00088  +0.017 ± 0.0012    -0.0118  +0.0012
	// The best is keep.
	// Margins are 95%, for the sampling of the rows; they leave out the model's own error.
	//
	// Measured change of the loss over 3200 examples, in 16 paired runs:
	// setting  step   batch  steps  change             behind the leader
	// keep     0.5    32     100    -0.0293 ± 0.0014
	// decay    0.125  32     100    -0.0114 ± 0.00031  +0.0179 ± 0.0012
	// grow     0.5    128    25     -0.0113 ± 0.00035  +0.018 ± 0.0011
	// The best is keep.
	// Margins are 95%.
}

// One threshold clips many examples, and no batch.
func Example_clipping() {
	ctx, sample := context.Background(), newModel().rows(256, 1)
	each, err := clipping.Estimate(sample, estimator.Contract{}, 1)
	check(err)
	batch, err := clipping.EstimateBatch(ctx, sample, estimator.Contract{}, 1, clipping.BatchOptions{Size: 32}, seeds.New(1))
	check(err)
	fmt.Printf("%.0f%% of examples, %.0f%% of steps\n", 100*each.ShareClipped, 100*batch.ShareClipped.Estimate)
	// Output:
	// 25% of examples, 0% of steps
}
