package momentum_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/seeds"
)

// The chapter's comparison: momentum wins without noise, and loses with it.
func Example() {
	quiet := []momentum.Mode{{Curvature: 0.01, Start: 1}, {Curvature: 1, Start: 1}}
	noisy := []momentum.Mode{
		{Curvature: 0.01, Start: 1, EstimatorVariance: 0.04},
		{Curvature: 1, Start: 1, EstimatorVariance: 0.04},
	}
	for _, beta := range []float64{0, 0.9} {
		m := momentum.Method{Step: 0.5, Beta: beta}
		without, err := m.ExpectedLoss(quiet, 80)
		if err != nil {
			log.Fatal(err)
		}
		with, err := m.ExpectedLoss(noisy, 500)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("β = %.1f: %.2e after 80 noiseless updates, %.3g after 500 noisy ones\n", beta, without, with)
	}
	// Output:
	// β = 0.0: 2.24e-03 after 80 noiseless updates, 0.0117 after 500 noisy ones
	// β = 0.9: 1.20e-04 after 80 noiseless updates, 0.108 after 500 noisy ones
}

// Equation 13.4 with β = 0.9 and αλ = 0.5 is r² − 1.4r + 0.9 = 0.
func ExampleMethod_Roots() {
	roots, err := momentum.Method{Step: 0.5, Beta: 0.9}.Roots(1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", roots)
	// Output: [(0.7000+0.6403i) (0.7000-0.6403i)]
}

// Momentum speeds the flat mode and slows the steep one, to √0.9 for both.
func ExampleMethod_Radius() {
	for _, beta := range []float64{0, 0.9} {
		for _, curvature := range []float64{0.01, 1} {
			radius, err := momentum.Method{Step: 0.5, Beta: beta}.Radius(curvature)
			if err != nil {
				log.Fatal(err)
			}
			fmt.Printf("β = %.1f, λ = %.2f: %.4f\n", beta, curvature, radius)
		}
	}
	// Output:
	// β = 0.0, λ = 0.01: 0.9950
	// β = 0.0, λ = 1.00: 0.5000
	// β = 0.9, λ = 0.01: 0.9487
	// β = 0.9, λ = 1.00: 0.9487
}

// Exercise 2: heavy ball widens the stable range of αλ, and Nesterov narrows it.
func ExampleMethod_MaxCurvature() {
	for _, m := range []momentum.Method{{Step: 0.5}, {Step: 0.5, Beta: 0.9}, {Step: 0.5, Beta: 0.9, Nesterov: true}} {
		edge, err := m.MaxCurvature()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%+v: 0 < αλ < %.3g\n", m, m.Step*edge)
	}
	// Output:
	// {Step:0.5 Beta:0 Nesterov:false}: 0 < αλ < 2
	// {Step:0.5 Beta:0.9 Nesterov:false}: 0 < αλ < 3.8
	// {Step:0.5 Beta:0.9 Nesterov:true}: 0 < αλ < 1.36
}

func ExampleMethod_Damping() {
	m := momentum.Method{Step: 1, Beta: 0.25}
	for _, curvature := range []float64{0.1, 0.25, 1} {
		damping, err := m.Damping(curvature)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(curvature, damping)
	}
	// Output:
	// 0.1 overdamped
	// 0.25 critically_damped
	// 1 underdamped
}

// For curvatures from 0.01 to 1, α = 4/1.21 and β = (9/11)².
func ExamplePolyak() {
	m, err := momentum.Polyak(0.01, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("α = %.4f, β = %.4f\n", m.Step, m.Beta)
	// Output: α = 3.3058, β = 0.6694
}

// Exercise 1: with α = 0.5 and λ = σ² = 1, plain descent settles at 1/3.
func ExampleMethod_StationaryVariance() {
	mode := momentum.Mode{Curvature: 1, EstimatorVariance: 1}
	for _, m := range []momentum.Method{{Step: 0.5}, {Step: 0.5, Beta: 0.9}, {Step: 2}} {
		switch variance, err := m.StationaryVariance(mode); {
		case errors.Is(err, momentum.ErrUnstable):
			fmt.Println("never settles")
		case err != nil:
			log.Fatal(err)
		default:
			fmt.Printf("%.4f\n", variance)
		}
	}
	// Output:
	// 0.3333
	// 2.8788
	// never settles
}

// Halving the step and doubling the batch lower the floor almost alike.
func ExampleMethod_NoiseFloor() {
	for _, c := range []struct{ step, batch float64 }{{0.5, 1}, {0.25, 1}, {0.5, 2}} {
		floor, err := momentum.Method{Step: c.step, Beta: 0.9}.NoiseFloor([]momentum.Mode{
			{Curvature: 0.01, EstimatorVariance: 0.04 / c.batch},
			{Curvature: 1, EstimatorVariance: 0.04 / c.batch},
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("α = %.2f, b = %v: %.4f\n", c.step, c.batch, floor)
	}
	// Output:
	// α = 0.50, b = 1: 0.1076
	// α = 0.25, b = 1: 0.0518
	// α = 0.50, b = 2: 0.0538
}

// On a flat mode, the tenfold noise of β = 0.9 is that of a tenfold step.
func ExampleMethod_Amplification() {
	a, err := momentum.Method{Step: 0.5, Beta: 0.9}.Amplification(0.01)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f at equal step, %.2f at equal effective step\n", a.EqualStep, a.EqualEffectiveStep)
	// Output: 9.99 at equal step, 0.98 at equal effective step
}

// A long horizon costs hardly more than a short one.
func ExampleMethod_ExpectedLoss() {
	m := momentum.Method{Step: 1e-4, Beta: 0.9}
	modes := []momentum.Mode{{Curvature: 1e-6, Start: 1000, EstimatorVariance: 1}}
	for _, steps := range []int{0, 1e9, 2e9} {
		loss, err := m.ExpectedLoss(modes, steps)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.4f\n", loss)
	}
	// Output:
	// 0.5000
	// 0.0679
	// 0.0094
}

// After 100 updates, keep going, decay the step or grow the batch, for a budget
// of 100 more updates. Growing the batch spends four times the examples on them.
func ExampleTrace() {
	modes := []momentum.Mode{
		{Curvature: 0.01, Start: 1, EstimatorVariance: 0.04},
		{Curvature: 1, Start: 1, EstimatorVariance: 0.04},
	}
	first := momentum.Stage{Method: momentum.Method{Step: 0.5, Beta: 0.9}, Batch: 1, Steps: 100}
	decay, grow := first, first
	decay.Method.Step /= 4
	grow.Batch *= 4
	for _, second := range []momentum.Stage{first, decay, grow} {
		points, err := momentum.Trace(modes, []momentum.Stage{first, second})
		if err != nil {
			log.Fatal(err)
		}
		end := points[len(points)-1]
		fmt.Printf("α = %.3f, b = %d: loss %.3f, χ %.2f\n", second.Method.Step, second.Batch, end.Loss, end.NoiseToSignal)
	}
	// Output:
	// α = 0.500, b = 1: loss 0.108, χ 0.69
	// α = 0.125, b = 1: loss 0.028, χ 3.06
	// α = 0.500, b = 4: loss 0.027, χ 0.69
}

// The noiseless curves of Figure 13.2 show the loss before each of 80 updates,
// so they end at entry 79. The chapter's text quotes entry 80.
func ExampleTrace_noiseless() {
	modes := []momentum.Mode{{Curvature: 0.01, Start: 1}, {Curvature: 1, Start: 1}}
	for _, beta := range []float64{0, 0.9} {
		points, err := momentum.Trace(modes, []momentum.Stage{{Method: momentum.Method{Step: 0.5, Beta: beta}, Steps: 80}})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("β = %.1f: %.2e, then %.2e\n", beta, points[79].Loss, points[80].Loss)
	}
	// Output:
	// β = 0.0: 2.26e-03, then 2.24e-03
	// β = 0.9: 5.96e-05, then 1.20e-04
}

// The chapter's noisy experiment, on its own random stream.
func ExampleEnsemble_Simulate() {
	e := momentum.Ensemble{
		Methods: []momentum.Method{{Step: 0.5}, {Step: 0.5, Beta: 0.9}},
		Modes: []momentum.Mode{
			{Curvature: 0.01, Start: 1, EstimatorVariance: 0.04},
			{Curvature: 1, Start: 1, EstimatorVariance: 0.04},
		},
		Replicates: 20_000,
		Steps:      500,
	}
	outcomes, err := e.Simulate(context.Background(), seeds.New(seeds.Derive("c13-momentum-noise")))
	if err != nil {
		log.Fatal(err)
	}
	for i, o := range outcomes {
		fmt.Printf("β = %.1f: %.4f ± %.4f\n", e.Methods[i].Beta, o.Loss, o.StandardError)
	}
	// Output:
	// β = 0.0: 0.0117 ± 0.0001
	// β = 0.9: 0.1077 ± 0.0008
}
