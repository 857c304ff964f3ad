package main

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/momentum"
)

func stability() answer {
	edges := part{
		text: "For p(r) = r² − (1 + β − αλ)r + β, Jury's conditions are β < 1, p(1) = αλ > 0 and " +
			"p(−1) = 2(1 + β) − αλ > 0. The table goes 1% to either side of that edge, and gives the spectral " +
			"radius and the loss after 1000 noiseless steps from w = 1.",
		header: []string{"momentum", "edge of αλ", "radius inside", "radius outside", "loss inside", "loss outside"},
	}
	panel := figure.Panel{
		Title: "Heavy ball is stable up to αλ = 2(1 + β)", Legend: figure.TopLeft,
		X: figure.Axis{Label: "step × curvature, αλ", Include: []float64{4}}, Y: figure.Axis{Label: "spectral radius", Include: []float64{0, 1.5}},
		Marks: []figure.Mark{figure.Level{Y: 1}},
	}
	for i, beta := range []float64{0, 0.5, 0.9} {
		method, name := momentum.Method{Step: 1, Beta: beta}, fmt.Sprintf("β = %g", beta)
		loss := func(curvature float64) float64 {
			return must(method.ExpectedLoss([]momentum.Mode{{Curvature: curvature, Start: 1}}, 1000))
		}
		edge := must(method.MaxCurvature())
		inside, outside := 0.99*edge, 1.01*edge
		edges.add(name, edge, must(method.Radius(inside)), must(method.Radius(outside)), loss(inside), loss(outside))

		line := figure.Line{Name: name, X: floats.Span(make([]float64, 2000), 0, outside), Color: figure.Series(i)}
		for _, curvature := range line.X {
			line.Y = append(line.Y, must(method.Radius(curvature)))
		}
		panel.Marks = append(panel.Marks, line, figure.Dots{X: []float64{edge}, Y: []float64{1}, Color: line.Color})
	}
	return answer{[]part{edges}, []figure.Panel{panel}}
}
