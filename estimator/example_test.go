package estimator_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/seeds"
)

// The same noise around a strong and a faint gradient. Sixty-four rows bracket
// the first noise scale, and can only bound the second from below.
func Example() {
	const rows, dim = 64, 100
	g := seeds.New(seeds.Derive("estimator-example"))
	gradients := make([]float64, rows*dim)
	for _, mean := range []float64{0.25, 0.01} {
		g.FillNormal(gradients, mean, 1)
		noise, err := estimator.Estimate(estimator.Flat(gradients, dim), estimator.Contract{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("B = %.0f is in [%.0f, %.0f]\n", 1/(mean*mean), noise.NoiseScale.Low, noise.NoiseScale.High)
	}
	// Output:
	// B = 16 is in [15, 22]
	// B = 10000 is in [111, +Inf]
}

// Rows read after the all-reduce are all the same, and Estimate says so.
func ExampleEstimate_warnings() {
	averaged := []float32{0.5, -1, 2}
	noise, err := estimator.Estimate(estimator.Rows(slices.Repeat([][]float32{averaged}, 16)), estimator.Contract{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(slices.Contains(noise.Warnings, estimator.WarnIdenticalRows))
	fmt.Println(noise.Warnings[0])
	// Output:
	// true
	// all rows are identical, as when they are read after the all-reduce: read each worker's own gradient
}

// Backpropagating a mean loss over four examples leaves 1/4 in each row. The
// contract takes it out again.
func ExampleMeasure() {
	rows := [][]float64{{0.25, 0.5}, {0.75, 0}, {0.5, 1}, {1.5, 0.5}}
	m, err := estimator.Measure(estimator.Rows(rows), estimator.Contract{Factor: 1.0 / 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("V = %.3f, G = %.3f\n", m.ExampleVariance, m.Signal)
	// Output: V = 7.333, G = 11.167
}

// The last micro-batch of an epoch is often short.
func ExampleMean() {
	mean, err := estimator.Mean(nil, estimator.Flat([]float64{2, 4}, 1), estimator.Contract{RowSizes: []int{3, 1}})
	fmt.Println(mean, err)
	// Output: [2.5] <nil>
}

// A mean over tokens: each row is one sequence's own mean gradient, and its
// weight is its length. The all-padding sequence has no gradient to read.
func ExampleContract_weights() {
	sequences := estimator.Flat([]float64{1, 5, math.NaN(), 2}, 1)
	m, gradient, err := estimator.MeasureMean(nil, sequences, estimator.Contract{Weights: []float64{20, 10, 0, 10}})
	fmt.Printf("ḡ = %v, V = %.3f, %v\n", gradient, m.ExampleVariance, err)
	// Output: ḡ = [2.25], V = 4.625, <nil>
}

// Under weight decay a run settles where the decay balances the loss's gradient.
// That gradient looks like a strong signal, though the step has none left.
func ExampleSample_Plus() {
	const rows, dim, decay = 256, 100, 0.5
	gradients := make([]float64, rows*dim)
	seeds.New(seeds.Derive("decay-example")).FillNormal(gradients, -decay, 1)
	offset := slices.Repeat([]float64{decay}, dim) // every weight is 1
	sample := estimator.Flat(gradients, dim)
	for _, s := range []estimator.Sample{sample, sample.Plus(offset)} {
		noise, err := estimator.Estimate(s, estimator.Contract{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("B is", noise.NoiseScale)
	}
	// Output:
	// B is 3.91 (3.71 to 4.12)
	// B is at least 539
}

func ExampleEstimateLayers() {
	g := seeds.New(seeds.Derive("layers-example"))
	hidden, output := make([]float64, 256*300), make([]float64, 256*100)
	g.FillNormal(hidden, 0.1, 1) // B = 100
	g.FillNormal(output, 0.5, 1) // B = 4
	table, err := estimator.EstimateLayers([]estimator.Layer{
		{Name: "hidden", Sample: estimator.Flat(hidden, 300)},
		{Name: "output", Sample: estimator.Flat(output, 100)},
	}, estimator.Contract{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table)
	// Output:
	// layer   columns  share of variance  noise scale          warnings
	// hidden  300      75.3%              88.4 (75.4 to 104)   none
	// output  100      24.7%              3.88 (3.68 to 4.1)   none
	// (all)   400      100.0%             13.8 (13.2 to 14.5)  none
}

// Layers kept in separate arrays are joined without copying, and any range of
// columns is a sample again. A layer's signal can be negative; never floor it.
func ExampleJoin() {
	weights, biases := []float32{1, 3}, []float64{-1, 1}
	model := estimator.Join(estimator.Flat(weights, 1), estimator.Flat(biases, 1))
	for _, s := range []estimator.Sample{model.Columns(0, 1), model.Columns(1, 2), model} {
		m, err := estimator.Measure(s, estimator.Contract{})
		fmt.Println(m.ExampleVariance, m.Signal, err)
	}
	// Output:
	// 2 3 <nil>
	// 2 -1 <nil>
	// 4 2 <nil>
}

// Each shard of a model measures its own columns, and sends only its moments.
func ExampleMoments_Join() {
	first := estimator.Moments{Rows: 2, ExampleVariance: 2, Signal: 3}
	whole, err := first.Join(estimator.Moments{Rows: 2, ExampleVariance: 2, Signal: -1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(whole.NoiseScale())
	// Output: 2 <nil>
}

// Four workers average 32 examples each. Each appends the squared norm of its
// own gradient to the buffer that is all-reduced anyway.
func ExampleFromNorms() {
	gradients := [][]float64{{1, 2}, {3, 0}, {2, 4}, {6, 2}}
	var reduced [3]float64
	for _, g := range gradients {
		for j, x := range append(g, g[0]*g[0]+g[1]*g[1]) {
			reduced[j] += x / 4
		}
	}
	squaredNormOfMean := reduced[0]*reduced[0] + reduced[1]*reduced[1]
	m, err := estimator.FromNorms(4, reduced[2], squaredNormOfMean, estimator.Contract{RowSize: 32})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("V = %.1f, G = %.1f\n", m.ExampleVariance, m.Signal)
	// Output: V = 234.7, G = 11.2
}

// Two workers see two rows each, one at a time.
func ExampleAccumulator() {
	var workers [2]estimator.Accumulator
	for i, row := range [][]float32{{1, 2}, {3, 0}, {2, 4}, {6, 2}} {
		if err := workers[i%2].Add(estimator.Flat(row, len(row)), estimator.Contract{}); err != nil {
			log.Fatal(err)
		}
	}
	if err := workers[0].Merge(&workers[1]); err != nil {
		log.Fatal(err)
	}
	m, err := workers[0].Moments()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("V = %.3f, G = %.3f\n", m.ExampleVariance, m.Signal)
	// Output: V = 7.333, G = 11.167
}

// New code should use a Monitor, as in its example.
func ExampleTracker() {
	const rows, dim = 8, 100
	g := seeds.New(seeds.Derive("tracker-example"))
	tracker, err := estimator.NewTracker(0.99)
	if err != nil {
		log.Fatal(err)
	}
	gradients := make([]float64, rows*dim)
	for step := 1; step <= 500; step++ {
		g.FillNormal(gradients, 0.1, 1)
		m, err := estimator.Measure(estimator.Flat(gradients, dim), estimator.Contract{})
		if err != nil {
			log.Fatal(err)
		}
		if err := tracker.Add(m); err != nil {
			log.Fatal(err)
		}
		if step == 1 || step == 10 || step == 500 {
			noise, err := tracker.Noise()
			if err != nil {
				log.Fatal(err)
			}
			fmt.Printf("step %d: B is in [%.0f, %.0f]\n", step, noise.NoiseScale.Low, noise.NoiseScale.High)
		}
	}
	// Output:
	// step 1: B is in [0, +Inf]
	// step 10: B is in [57, +Inf]
	// step 500: B is in [65, 107]
}

// The batch law, its two exceptions, and the case that it cannot cover.
func ExampleBatch_Variance() {
	fmt.Println(estimator.Batch{Size: 4}.Variance(12))
	fmt.Println(estimator.Batch{Size: 4, Population: 7}.Variance(12))
	fmt.Println(estimator.Batch{Size: 4, Correlation: 0.5}.Variance(12))
	fmt.Println(estimator.Batch{Size: 4}.Variance(math.Inf(1)))
	// Output:
	// 3 <nil>
	// 1.5 <nil>
	// 7.5 <nil>
	// 0 infinite variance: exampleVariance is +Inf, so χ is undefined and σ²/b justifies nothing
}

// The chapter's experiment, on NumPy's own streams.
func ExampleSimulateBatches() {
	streams := seeds.NewSequence(seeds.Derive("c13-batch-scaling")).Spawn(4)
	for i, b := range []int{1, 4, 16, 64} {
		variance, err := estimator.SimulateBatches(context.Background(), estimator.Gaussian{SD: 0.8}, b, 20_000, streams[i].Generator())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("b = %2d: %.6f beside 0.64/b = %.2f\n", b, variance, 0.64/float64(b))
	}
	// Output:
	// b =  1: 0.647267 beside 0.64/b = 0.64
	// b =  4: 0.159529 beside 0.64/b = 0.16
	// b = 16: 0.040194 beside 0.64/b = 0.04
	// b = 64: 0.010051 beside 0.64/b = 0.01
}
