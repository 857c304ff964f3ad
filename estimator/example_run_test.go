package estimator_test

import (
	"fmt"
	"log"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/seeds"
)

// The noise scale jumps from 4 to 25 after step 500. The monitor notices, and
// shortens its window until the jump has left it.
func ExampleMonitor() {
	const rows, dim = 32, 100
	g := seeds.New(seeds.Derive("monitor-example"))
	gradients, mean := make([]float64, rows*dim), 0.5
	var monitor estimator.Monitor
	for step := 1; step <= 520; step++ {
		g.FillNormal(gradients, mean, 1)
		m, err := estimator.Measure(estimator.Flat(gradients, dim), estimator.Contract{})
		if err != nil {
			log.Fatal(err)
		}
		if err := monitor.Add(m); err != nil {
			log.Fatal(err)
		}
		if step == 500 || step == 520 {
			noise, err := monitor.Noise()
			if err != nil {
				log.Fatal(err)
			}
			fmt.Printf("step %d: B is in [%.1f, %.1f], changed %v\n", step, noise.NoiseScale.Low, noise.NoiseScale.High, noise.Changed)
			mean = 0.2
		}
	}
	// Output:
	// step 500: B is in [3.8, 4.2], changed false
	// step 520: B is in [22.1, 29.7], changed true
}

// Micro-batches of 32 examples, until a noise scale of 2500 is known to a factor of 2.
func ExampleProbe() {
	const size, dim = 32, 100
	g := seeds.New(seeds.Derive("probe-example"))
	probe, err := estimator.NewProbe(estimator.Goal{Ratio: 2, Budget: 1_000_000})
	if err != nil {
		log.Fatal(err)
	}
	gradient := make([]float64, dim)
	for done := false; !done; {
		g.FillNormal(gradient, 0.02, 1/math.Sqrt(size)) // a fresh micro-batch, at the same weights
		if done, err = probe.Add(estimator.Flat(gradient, dim), estimator.Contract{RowSize: size}); err != nil {
			log.Fatal(err)
		}
	}
	noise, err := probe.Noise()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("After %d examples %v: B is in [%.0f, %.0f]\n", probe.Examples(), probe.StopReason(), noise.NoiseScale.Low, noise.NoiseScale.High)
	// Output:
	// After 7680 examples the interval is as narrow as asked: B is in [1911, 3521]
}

// A mean over tokens. Each row is the gradient of one sequence's own mean loss,
// and its weight is its length. B then counts sequences, and here it is 67.
func ExampleProbe_weights() {
	const dim = 100
	g := seeds.New(seeds.Derive("probe-weights-example"))
	probe, err := estimator.NewProbe(estimator.Goal{Ratio: 2, Budget: 100_000})
	if err != nil {
		log.Fatal(err)
	}
	gradient := make([]float64, dim)
	for done := false; !done; {
		tokens := 1000 * g.Float64()
		g.FillNormal(gradient, math.Sqrt(0.02), 1)
		if done, err = probe.Add(estimator.Flat(gradient, dim), estimator.Contract{Weights: []float64{tokens}}); err != nil {
			log.Fatal(err)
		}
	}
	noise, err := probe.Noise()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("After %d sequences, B is %v\n", probe.Examples(), noise.NoiseScale)
	// Output:
	// After 304 sequences, B is 56.2 (40.9 to 77.7)
}
