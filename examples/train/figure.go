package main

import (
	"fmt"

	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/examples/internal/figure"
)

func (e experiment) panels(p plan) []figure.Panel {
	band := figure.Band{Name: "95% interval", OpenName: "no upper limit", Color: figure.Blue}
	exact := figure.Line{Name: "exact, at that step", Color: figure.Vermilion}
	loss := figure.Line{Color: figure.Blue}
	for _, r := range e.history {
		step, chi := float64(r.report.Steps), r.report.NoiseToSignal
		band.X, band.Low, band.High = append(band.X, step), append(band.Low, chi.Low), append(band.High, chi.High)
		exact.Y, loss.Y = append(exact.Y, r.exactChi), append(loss.Y, r.loss)
	}
	exact.X, loss.X = band.X, band.X
	steps := figure.Axis{Label: "step", Include: []float64{0}}
	panels := []figure.Panel{
		{
			Title: "χ, pooled by the tracker", Legend: figure.BottomRight,
			X: steps, Y: figure.Axis{Label: "noise-to-signal ratio χ", Log: true, Include: []float64{0.05}},
			Marks: []figure.Mark{band, exact, figure.Level{Y: 1}},
		},
		{
			Title: "The loss goes on falling at χ > 1",
			X:     steps, Y: figure.Axis{Label: "loss", Log: true, Include: []float64{0.1, 2}, Ticks: figure.TicksAt(0.1, 0.2, 0.5, 1, 2)},
			Marks: []figure.Mark{loss},
		},
	}
	for _, b := range budgets(p) {
		panels = append(panels, b.panel(e.branches))
	}
	return panels
}

func (b budget) panel(branches [3]branch) figure.Panel {
	panel := figure.Panel{
		Title: fmt.Sprintf("Branches at equal %ss", b.unit),
		X:     figure.Axis{Label: b.unit + "s after the checkpoint"},
		Y:     figure.Axis{Label: "mean loss"},
	}
	for i, branch := range branches {
		// Decay and grow can coincide; dashes let both show.
		line := figure.Line{Name: branch.Lever.String(), Color: figure.Series(i), Dashed: i == len(branches)-1}
		for steps, cost := 0, b.cost(branch.Outcome); steps*cost <= b.horizon; steps += lossInterval {
			line.X, line.Y = append(line.X, float64(steps*cost)), append(line.Y, stat.Mean(branch.lossesAfter(steps), nil))
		}
		panel.Marks = append(panel.Marks, line)
	}
	return panel
}
