package estimator_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/seeds"
)

// audit prints the findings on a scalar estimator.
func audit(gradient, variance float64, draw func() float64) {
	claim := estimator.Claim{Gradient: []float64{gradient}, EstimatorVariance: variance}
	findings, err := claim.Audit(context.Background(), 100_000, func(dst []float64) error {
		dst[0] = draw()
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("biased: %v (bias² %.1f), too noisy: %v (E‖g − ∇f‖² %.1f)\n",
		findings.Biased, math.Abs(findings.SquaredBias.Estimate), findings.TooNoisy, findings.SquaredError.Estimate)
}

// Equation 13.1 holds for one example drawn uniformly. These five have mean 0
// and variance 2, within the 2.5 claimed.
func ExampleClaim_Audit() {
	examples := []float64{-2, -1, 0, 1, 2}
	random := rand.New(seeds.New(seeds.Derive("audit-uniform")))
	claim := estimator.Claim{Gradient: []float64{0}, EstimatorVariance: 2.5}
	findings, err := claim.Audit(context.Background(), 1000, func(dst []float64) error {
		dst[0] = examples[random.IntN(len(examples))]
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(findings.Biased, findings.TooNoisy)
	// Output: false false
}

// Equation 13.1 is conditional on the past. Part-way through an epoch the next
// example comes from those that are left, whose mean is not the gradient.
func ExampleClaim_Audit_withoutReplacement() {
	examples := []float64{-2, -1, 0, 1, 2}
	left := examples[2:]
	random := rand.New(seeds.New(seeds.Derive("audit-epoch")))
	audit(0, 2, func() float64 { return left[random.IntN(len(left))] })
	// Output: biased: true (bias² 1.0), too noisy: false (E‖g − ∇f‖² 1.7)
}

// Eight examples of variance 1 promise 1/8. If they share 30% of it, as frames
// of one video might, their mean is unbiased but far noisier.
func ExampleClaim_Audit_correlation() {
	g := seeds.New(seeds.Derive("audit-correlation"))
	audit(1, 1.0/8, func() float64 {
		shared, mean := g.Normal(1, math.Sqrt(0.3)), 0.0
		for range 8 {
			mean += g.Normal(shared, math.Sqrt(0.7)) / 8
		}
		return mean
	})
	// Output: biased: false (bias² 0.0), too noisy: true (E‖g − ∇f‖² 0.4)
}

// Training on the harder of two examples changes the target.
func ExampleClaim_Audit_adaptiveSelection() {
	g := seeds.New(seeds.Derive("audit-selection"))
	audit(5, 1.5, func() float64 { return max(g.Normal(5, 1), g.Normal(5, 1)) })
	// Output: biased: true (bias² 0.3), too noisy: false (E‖g − ∇f‖² 1.0)
}

// The chapter's two-point law has mean 1 and variance 100/9. Clipping it to
// [−2, 2] calms it, and moves its mean by 0.6.
func ExampleClaim_Audit_clipping() {
	g := seeds.New(seeds.Derive("audit-clipping"))
	audit(1, 100.0/9, func() float64 {
		gradient := 19.0 / 9
		if g.Float64() < 0.1 {
			gradient = -9
		}
		return max(-2, min(2, gradient))
	})
	// Output: biased: true (bias² 0.4), too noisy: false (E‖g − ∇f‖² 1.8)
}

// Rounding a gradient near 0.3 to the nearest whole number loses it. Rounding
// at random keeps the mean, and breaks the other half of the claim.
func ExampleClaim_Audit_quantization() {
	g := seeds.New(seeds.Derive("audit-quantization"))
	audit(0.3, 0.01, func() float64 { return math.Round(g.Normal(0.3, 0.1)) })
	audit(0.3, 0.01, func() float64 { return math.Floor(g.Normal(0.3, 0.1) + g.Float64()) })
	// Output:
	// biased: true (bias² 0.1), too noisy: true (E‖g − ∇f‖² 0.1)
	// biased: false (bias² 0.0), too noisy: true (E‖g − ∇f‖² 0.2)
}
