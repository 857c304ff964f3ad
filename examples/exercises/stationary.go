package main

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

func stationary() answer {
	mode := momentum.Mode{Curvature: 1, EstimatorVariance: 1}
	steps, betas := []float64{0.1, 0.5, 1, 1.5}, []float64{0, 0.9}
	variances := part{
		text: "With λ = σ² = 1, the variance of w settles at ασ²(1 + β)/((1 − β)λ(2(1 + β) − αλ)), which is " +
			"ασ²/(λ(2 − αλ)) without momentum. The simulation is of 20,000 runs of 300 steps.",
		header: []string{"method", "formula", "simulated", "standard error"},
	}
	panel := figure.Panel{
		Title: "Stationary variance: formula (lines) and simulation (dots)", Legend: figure.BottomRight,
		X: figure.Axis{Label: "step α", Include: []float64{0, 2}}, Y: figure.Axis{Label: "variance of w", Log: true},
	}
	g := seeds.New(seeds.Derive("exercise 1"))
	for i, beta := range betas {
		ensemble := momentum.Ensemble{Modes: []momentum.Mode{mode}, Replicates: 20_000, Steps: 300}
		for _, step := range steps {
			ensemble.Methods = append(ensemble.Methods, momentum.Method{Step: step, Beta: beta})
		}
		dots := figure.Dots{X: steps, Color: figure.Series(i)}
		for j, outcome := range must(ensemble.Simulate(context.Background(), g)) {
			method, variance := ensemble.Methods[j], 2*outcome.Loss // the loss is w²/2
			variances.add(fmt.Sprintf("α = %g, β = %g", method.Step, beta), must(method.StationaryVariance(mode)), variance, 2*outcome.StandardError)
			dots.Y = append(dots.Y, variance)
		}
		line := figure.Line{Name: fmt.Sprintf("β = %g", beta), X: floats.Span(make([]float64, 200), 0.02, 1.95), Color: dots.Color}
		for _, step := range line.X {
			line.Y = append(line.Y, must(momentum.Method{Step: step, Beta: beta}.StationaryVariance(mode)))
		}
		panel.Marks = append(panel.Marks, line, dots)
	}

	balance := part{
		text: "That level is where Equation 13.2 predicts no change on average: with the mean of ‖∇f‖² " +
			"taken there, the safe step is the step itself.",
		header: []string{"method", "χ", "safe step"},
	}
	for _, step := range steps {
		variance := must(momentum.Method{Step: step}.StationaryVariance(mode))
		state := regime.State{GradNorm: mode.Curvature * math.Sqrt(variance), EstimatorVariance: mode.EstimatorVariance, Smoothness: mode.Curvature}
		balance.add(fmt.Sprintf("α = %g, β = 0", step), must(state.NoiseToSignal()), must(state.SafeStep()))
	}
	return answer{[]part{variances, balance}, []figure.Panel{panel}}
}
