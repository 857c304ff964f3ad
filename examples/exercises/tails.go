package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/seeds"
)

func tails() (a answer) {
	const threshold, batches = 4, 400
	for _, noise := range []struct {
		name string
		law  estimator.Law
	}{
		{"Student t, 3 degrees of freedom", estimator.StudentT{Nu: 3, Scale: 1}},
		{"Centred Pareto, shape 1.5", estimator.Pareto{Shape: 1.5, Scale: 1}},
	} {
		exact := must(clipping.Exact(noise.law, threshold))
		table := part{
			text: fmt.Sprintf("%s: mean 0 and variance %.4g. Clipped to ±%d, it has bias %.3g and variance %.3g. "+
				"The percentiles are over %d seeds.", noise.name, exact.Variance, threshold, exact.Bias, exact.ClippedVariance, batches),
			header: []string{"estimator", "5%", "50%", "95%"},
		}
		streams := seeds.NewSequence(seeds.Derive("exercise 3")).Spawn(batches)
		for _, statistic := range []struct {
			name string
			of   func(batch []float64) float64
		}{
			{"mean", func(batch []float64) float64 { return stat.Mean(batch, nil) }},
			{"median", func(batch []float64) float64 { return summary.Quantile(0.5, batch) }},
			{"clipped mean", func(batch []float64) float64 { return stat.Mean(must(clipping.ByValue(nil, batch, threshold)), nil) }},
			{"sample variance", func(batch []float64) float64 { return stat.Variance(batch, nil) }},
		} {
			for _, size := range []int{15, 127, 1023} { // odd, so that the median is the middle draw
				var values []float64
				for _, stream := range streams {
					values = append(values, statistic.of(draw(noise.law, size, stream.Generator())))
				}
				table.add(fmt.Sprintf("%s, b = %d", statistic.name, size), summary.Quantile(0.05, values), summary.Quantile(0.5, values), summary.Quantile(0.95, values))
			}
		}
		a.parts = append(a.parts, table)
		a.panels = append(a.panels, runningVariance(noise.name, noise.law, exact.Variance, streams[:4]))
	}
	a.parts = append(a.parts, part{text: "The mean aims at the gradient under both laws, but under Pareto it closes in only as " +
		"b^(−1/3), and usually from below. The median and the clipped mean close in as b^(−1/2), on the gradient if the " +
		"law is symmetric about it and on another target if not. Pareto's sample variance grows with b: it has nothing to " +
		"settle at, so there is no χ to estimate."})
	return a
}

func draw(law estimator.Law, n int, g *seeds.Generator) []float64 {
	values := make([]float64, n)
	return must(values, law.Fill(values, g))
}

func runningVariance(title string, law estimator.Law, variance float64, streams []*seeds.Sequence) figure.Panel {
	panel := figure.Panel{
		Title: title, Legend: figure.TopLeft,
		X: figure.Axis{Label: "draws so far", Log: true}, Y: figure.Axis{Label: "sample variance", Log: true, Include: []float64{0.1, 1e4}},
	}
	for i, stream := range streams {
		values, line := draw(law, 100_000, stream.Generator()), figure.Line{Color: figure.Series(i)}
		for n := 10; n <= len(values); n += n / 10 {
			line.X, line.Y = append(line.X, float64(n)), append(line.Y, stat.Variance(values[:n], nil))
		}
		panel.Marks = append(panel.Marks, line)
	}
	if !math.IsInf(variance, 1) {
		panel.Marks = append(panel.Marks, figure.Level{Name: "true variance", Y: variance})
	}
	return panel
}
