package estimator_test

import (
	"fmt"
	"log"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/seeds"
)

// Every law has a mean, but a tail index of 2 or less leaves it no variance.
func ExampleLaw() {
	for _, law := range []estimator.Law{
		estimator.Gaussian{Mean: 1, SD: 0.8},
		estimator.StudentT{Nu: 3, Scale: 1, Mean: 1},
		estimator.Pareto{Shape: 3, Scale: 1, Mean: 1},
		estimator.Pareto{Shape: 1.5, Scale: 1, Mean: 1},
	} {
		mean, variance, err := law.MeanVariance()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%T: mean %g, variance %.3g\n", law, mean, variance)
	}
	// Output:
	// estimator.Gaussian: mean 1, variance 0.64
	// estimator.StudentT: mean 1, variance 3
	// estimator.Pareto: mean 1, variance 0.75
	// estimator.Pareto: mean 1, variance +Inf
}

// The chapter's two-point estimator is unbiased for a gradient of 1, with
// variance 100/9.
func ExampleDiscrete() {
	law := estimator.Discrete{Values: []float64{-9, 19.0 / 9}, Probabilities: []float64{0.1, 0.9}}
	mean, variance, err := law.MeanVariance()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("mean %.4g, variance %.4g/9\n", mean, 9*variance)
	// Output: mean 1, variance 100/9
}

// Most draws of a centred Pareto law are below its mean of 0. With shape 1.5
// their share is 1 − 3^(−1.5) = 0.81, and rare large draws make up for them.
func ExamplePareto_Fill() {
	law := estimator.Pareto{Shape: 1.5, Scale: 1}
	draws := make([]float64, 100_000)
	if err := law.Fill(draws, seeds.New(seeds.Derive("heavy tail"))); err != nil {
		log.Fatal(err)
	}
	negative := 0
	for _, x := range draws {
		if x < 0 {
			negative++
		}
	}
	fmt.Printf("%.2f of the draws are negative\n", float64(negative)/float64(len(draws)))
	// Output: 0.81 of the draws are negative
}
