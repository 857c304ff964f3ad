package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime"
)

func selfCheck() answer {
	table := part{
		text: "A batch of 4 divides χ by 4 and crosses into the gradient-dominated regime. Under Pareto 1.5 noise " +
			"the variance is infinite, and the library refuses both χ and the division.",
		header: []string{"noise", "σ²/b", "χ", "safe step"},
	}
	_, paretoVariance, err := estimator.Pareto{Shape: 1.5, Scale: 1}.MeanVariance()
	for _, noise := range []struct {
		name     string
		variance float64
	}{{"σ² = 12", 12}, {"Pareto 1.5", must(paretoVariance, err)}} {
		for _, batch := range []int{1, 4} {
			// Dividing an infinite variance by hand gets no further.
			state := regime.State{GradNorm: 2, EstimatorVariance: noise.variance / float64(batch), Smoothness: 1}
			table.add(fmt.Sprintf("%s, b = %d", noise.name, batch),
				ifDefined(estimator.Batch{Size: batch}.Variance(noise.variance)), ifDefined(state.NoiseToSignal()), ifDefined(state.SafeStep()))
		}
	}
	return answer{parts: []part{table}}
}

func ifDefined(value float64, err error) float64 {
	if errors.Is(err, estimator.ErrInfiniteVariance) {
		return math.NaN()
	}
	return must(value, err)
}
