package gradregime_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/regime"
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

func (m model) exactNoiseScale() float64 {
	variance, signal := m.ExactMoments(m.weights, nil)
	return variance / signal
}

// Follow χ through a run, on the gradients that it takes anyway.
func Example_monitor() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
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
	// At batch 128 the last 20 steps, taken together, are noise-dominated.
	// χ is at least 2.61.
	// The noise scale, the batch at which χ = 1, is at least 334.
	// From 40 pooled steps, one example's variance is 1.03 and the signal ‖∇f‖² is 0.00119.
	// The signal cannot be told from zero, so χ has no upper limit.
	// The point estimate of χ is 6.81.
	// To learn more, measure more examples at each step, or pause the run and measure at fixed weights, as an estimator.Probe does.
	// The intervals are for the last 20 steps, from a window that the monitor chose.
	// Intervals are 95%. This looks one step ahead, and prescribes no learning rate.
	// The exact noise scale is now 1333.
}

// Measure until the interval is narrow.
func Example_probe() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	model := newModel()
	probe, err := estimator.NewProbe(estimator.Goal{Ratio: 3, Budget: 100_000})
	check(err)
	for done := false; !done; {
		done, err = probe.Add(model.rows(1, 32), estimator.Contract{RowSize: 32})
		check(err)
	}
	noise, err := probe.Noise()
	check(err)
	fmt.Printf("%v: %v, where the truth is %.0f\n", probe.StopReason(), noise.NoiseScale, model.exactNoiseScale())
	// Output:
	// the interval is as narrow as asked: 543 (351 to 872), where the truth is 426
}
