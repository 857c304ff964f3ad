package clipping_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// Noise of mean 0 and infinite variance. Clipping makes the variance finite, at
// the price of a bias that only a far higher threshold removes.
func Example() {
	law := estimator.Pareto{Shape: 1.5, Scale: 1}
	audit, err := clipping.Exact(law, 4)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Clipping at 4 takes the variance from %v to %.2f, and moves the mean by %.3f.\n", audit.Variance, audit.ClippedVariance, audit.Bias)

	threshold, err := clipping.Threshold(law, 0.1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("A bias within 0.1 takes a threshold of %.0f.\n", threshold)
	// Output:
	// Clipping at 4 takes the variance from +Inf to 2.55, and moves the mean by -0.756.
	// A bias within 0.1 takes a threshold of 397.
}

// The chapter's two-point estimator. Clipping removes most of its variance,
// and with it the contract of Equation 13.1: the mean is no longer the gradient.
func ExampleExact() {
	law := estimator.Discrete{Values: []float64{-9, 19.0 / 9}, Probabilities: []float64{0.1, 0.9}}
	audit, err := clipping.Exact(law, 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("raw:     mean %.3g, variance %.4g/9\n", audit.Mean, 9*audit.Variance)
	fmt.Printf("clipped: mean %.3g, variance %.3g, bias %.3g\n", audit.ClippedMean, audit.ClippedVariance, audit.Bias)
	// Output:
	// raw:     mean 1, variance 100/9
	// clipped: mean 1.6, variance 1.44, bias 0.6
}

// Centred Pareto noise of infinite variance. A higher threshold C buys less
// bias with more variance. The chapter's formula, −sᵃ(m + C)^(1−a)/(a − 1),
// holds from C = m − s = 2; below that the lower side is cut too.
func ExampleExact_pareto() {
	law := estimator.Pareto{Shape: 1.5, Scale: 1} // a = 1.5, s = 1, m = 3
	fmt.Println("   C    bias  formula  variance")
	for _, c := range []float64{0.5, 2, 4, 16, 64} {
		audit, err := clipping.Exact(law, c)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%4g  %.3f  %7.3f  %8.2f\n", c, audit.Bias, -2/math.Sqrt(3+c), audit.ClippedVariance)
	}
	// Output:
	//    C    bias  formula  variance
	//  0.5  -0.304   -1.069      0.14
	//    2  -0.894   -0.894      1.51
	//    4  -0.756   -0.756      2.55
	//   16  -0.459   -0.459      7.98
	//   64  -0.244   -0.244     22.15
}

// The chapter's four numbers.
func ExampleParetoBias() {
	for _, threshold := range []float64{2, 4, 16, 64} {
		bias, err := clipping.ParetoBias(1.5, 1, threshold)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.3f ", bias)
	}
	// Output: -0.894 -0.756 -0.459 -0.244
}

// Symmetric noise can only shrink a gradient when it is clipped. Skewed noise
// can reverse it, so that the clipped step goes uphill on average.
func ExampleExact_uphill() {
	const gradient = 0.5
	for _, law := range []estimator.Law{
		estimator.StudentT{Nu: 1.5, Scale: 1, Mean: gradient},
		estimator.Pareto{Shape: 1.5, Scale: 1, Mean: gradient},
	} {
		audit, err := clipping.Exact(law, 2)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%T: clipped mean %+.2f\n", law, audit.ClippedMean)
	}
	// Output:
	// estimator.StudentT: clipped mean +0.39
	// estimator.Pareto: clipped mean -0.44
}

func ExampleAudit_String() {
	audit, err := clipping.Exact(estimator.Pareto{Shape: 1.5, Scale: 1}, 4)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(audit)
	// Output: Clipping takes the mean from 0 to -0.756, a bias of -0.756, and the variance from infinite to 2.55.
}

// JSON has no infinity, so a divergent variance is null.
func ExampleAudit_MarshalJSON() {
	data, err := json.Marshal(clipping.Audit{Variance: math.Inf(1), ClippedMean: -0.25, ClippedVariance: 0.71, Bias: -0.25})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(data))
	// Output: {"mean":0,"variance":null,"clipped_mean":-0.25,"clipped_variance":0.71,"bias":-0.25}
}

// A heavy tail makes a small bias dear. This law's bias is never beyond −0.92,
// so every threshold meets a budget of 1, and none meets a budget of 0.
func ExampleThreshold() {
	law := estimator.Pareto{Shape: 1.5, Scale: 1}
	for _, budget := range []float64{1, 0.5, 0.1, 0.01, 0} {
		threshold, err := clipping.Threshold(law, budget)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("budget %g: from %.6g on\n", budget, threshold)
	}
	// Output:
	// budget 1: from 0 on
	// budget 0.5: from 13 on
	// budget 0.1: from 397 on
	// budget 0.01: from 39997 on
	// budget 0: from +Inf on
}

func ExampleByValue() {
	gradient := []float32{-5, 0.5, 5}
	if _, err := clipping.ByValue(gradient, gradient, 2); err != nil { // in place
		log.Fatal(err)
	}
	fmt.Println(gradient)
	// Output: [-2 0.5 2]
}

// The squares of this gradient overflow float32, which does no harm. A
// gradient that has itself overflowed is refused.
func ExampleByNorm() {
	fmt.Println(clipping.ByNorm(nil, []float32{3e19, 4e19}, 1))
	fmt.Println(clipping.ByNorm(nil, []float32{3, float32(math.Inf(1))}, 1))
	// Output:
	// [0.6 0.8] <nil>
	// [] non-finite data: src[1] is +Inf
}

// One norm is taken over all layers, so the gradient keeps its direction.
func ExampleByGlobalNorm() {
	weights, bias := []float32{3, 0}, []float32{4}
	norm, err := clipping.ByGlobalNorm(1, weights, bias)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(norm, weights, bias)
	// Output: 5 [0.6 0] [0.8]
}

// The chapter's two-point law, seen only through draws. Clipping at 2 has a bias
// of exactly 0.6 and keeps 13% of the variance.
func ExampleEstimate() {
	law := estimator.Discrete{Values: []float64{-9, 19.0 / 9}, Probabilities: []float64{0.1, 0.9}}
	draws := make([]float64, 100_000)
	if err := law.Fill(draws, seeds.New(seeds.Derive("clipping-rows"))); err != nil {
		log.Fatal(err)
	}
	for _, rows := range []int{20, len(draws)} {
		audit, err := clipping.Estimate(estimator.Flat(draws[:rows], 1), estimator.Contract{}, 2)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d rows: variance kept %v, bias %v\n", rows, audit.VarianceKept, audit.Bias)
	}
	// Output:
	// 20 rows: variance kept 0.13, bias 0.757 (0 to 3.3)
	// 100000 rows: variance kept 0.13, bias 0.595 (0.582 to 0.609)
}

// A threshold that every example exceeds leaves most batches alone. The
// audit also gives all that the descent bound needs to carry the bias.
func ExampleEstimateBatch() {
	const dim, threshold = 50, 2.5
	g := seeds.New(seeds.Derive("clipping-batches"))
	gradients := make([]float64, 256*dim)
	g.FillNormal(gradients, 0.2, 1)
	sample := estimator.Flat(gradients, dim)

	each, err := clipping.Estimate(sample, estimator.Contract{}, threshold)
	if err != nil {
		log.Fatal(err)
	}
	batch, err := clipping.EstimateBatch(context.Background(), sample, estimator.Contract{}, threshold, clipping.BatchOptions{Size: 16}, g)
	if err != nil {
		log.Fatal(err)
	}
	share := batch.ShareClipped
	fmt.Printf("clipped: %.0f%% of examples, %.0f%% of batches (%.0f%% to %.0f%%)\n",
		100*each.ShareClipped.Estimate, 100*share.Estimate, 100*share.Low, 100*share.High)

	if batch.Cosine.Low > 0 {
		state := regime.State{GradNorm: batch.GradNorm.Estimate, EstimatorVariance: batch.ClippedVariance.Estimate, Smoothness: 1}
		change, err := state.BiasedDescentBound(0, 0.1, batch.ClippedMeanNorm.Estimate, batch.Cosine.Estimate)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("a clipped step of 0.1 changes the expected loss by at most %.2f\n", change)
	}
	// Output:
	// clipped: 100% of examples, 12% of batches (6% to 28%)
	// a clipped step of 0.1 changes the expected loss by at most -0.17
}
