package main

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

func crossing() answer {
	const runs = 2000
	noise := estimator.Gaussian{SD: 0.8}
	table := part{
		text: fmt.Sprintf("The first step with estimated χ ≥ 1, over seeds 0 to %d. Each seed gives every batch size "+
			"the same sequence of noise. The examples are those consumed before the median crossing.", runs-1),
		header: []string{"batch", "crossing: 5%", "50%", "95%", "examples", "estimator variance", "σ²/b"},
	}
	loss := figure.Axis{Label: "mean loss", Log: true}
	byStep := figure.Panel{Title: "By steps, the large batch wins", X: figure.Axis{Label: "step"}, Y: loss}
	byExample := figure.Panel{Title: "By examples, it starts far behind", X: figure.Axis{Label: "examples consumed", Log: true}, Y: loss}
	for i, batch := range []int{4, 16, 64, 256} {
		online := regime.Online{Curvature: 1, Start: 1, Step: 0.12, Batch: batch, Steps: 80, Noise: noise}
		var crossings, variances []float64
		line := figure.Line{Name: fmt.Sprintf("b = %d", batch), Y: make([]float64, online.Steps), Color: figure.Series(i)}
		for seed := range uint64(runs) {
			trace := must(online.Simulate(context.Background(), seeds.New(seed)))
			step := trace.Crossing
			if step < 0 {
				step = online.Steps // later than any that was seen, which is all that a percentile needs
			}
			crossings, variances = append(crossings, float64(step)), append(variances, stat.Mean(trace.EstimatorVariance, nil))
			for t, loss := range trace.Loss {
				line.Y[t] += loss / runs
			}
		}
		median := summary.Quantile(0.5, crossings)
		table.add(line.Name, summary.Quantile(0.05, crossings), median, summary.Quantile(0.95, crossings), median*float64(batch),
			stat.Mean(variances, nil), must(estimator.Batch{Size: batch}.Variance(noise.SD*noise.SD)))

		spent := figure.Line{Y: line.Y[1:], Color: line.Color} // a log axis has no place for step 0
		for t := range spent.Y {
			spent.X = append(spent.X, float64((t+1)*batch))
		}
		byStep.Marks, byExample.Marks = append(byStep.Marks, line), append(byExample.Marks, spent)
	}
	moral := part{text: "The squared gradient shrinks by 0.88² a step, so four times the batch puts the crossing off by " +
		"only about five steps, and pays four times as many examples for every step."}
	return answer{[]part{table, moral}, []figure.Panel{byStep, byExample}}
}
