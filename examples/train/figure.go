package main

import (
	"cmp"
	"context"
	"fmt"
	"image/color"
	"slices"

	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
)

func (e experiment) draw(ctx context.Context, out figure.Output) error {
	var paths []figure.Panel
	for _, c := range e.contests {
		panel, err := e.pathPanel(ctx, c)
		if err != nil {
			return err
		}
		paths = append(paths, panel)
	}
	return cmp.Or(out.Save("train.png", e.historyPanels()...), out.Save("forecast.png", paths...), out.Save("map.png", e.mapPanel()))
}

func (e experiment) historyPanels() []figure.Panel {
	band := figure.Band{Name: "95% interval", OpenName: "no upper limit", Color: figure.Blue}
	exact := figure.Line{Name: "exact, over the same steps", Color: figure.Vermilion}
	loss := figure.Line{Color: figure.Blue}
	for _, r := range e.history {
		chi := r.report.NoiseToSignal
		band.X, band.Low, band.High = append(band.X, float64(r.step)), append(band.Low, chi.Low), append(band.High, chi.High)
		exact.Y, loss.Y = append(exact.Y, r.exactChi), append(loss.Y, r.loss)
	}
	exact.X, loss.X = band.X, band.X
	steps := figure.Axis{Label: "step", Include: []float64{0}}
	return []figure.Panel{
		{
			Title: "χ, as the monitor follows it", Legend: figure.BottomRight,
			X: steps, Y: figure.Axis{Label: "noise-to-signal ratio χ", Log: true, Include: []float64{0.03}},
			Marks: []figure.Mark{band, exact, figure.Level{Y: 1}},
		},
		{
			Title: "The loss goes on falling at χ > 1",
			X:     steps, Y: figure.Axis{Label: "loss", Log: true, Include: []float64{0.1, 2}, Ticks: figure.TicksAt(0.1, 0.2, 0.5, 1, 2)},
			Marks: []figure.Mark{loss},
		},
	}
}

// pathPanel draws each lever's forecast, and trials of a part of the budget and of all of it.
func (e experiment) pathPanel(ctx context.Context, c contest) (figure.Panel, error) {
	sizes, trials := []int{c.size / 10, c.size / 4, c.size / 2}, []forecast.Comparison{}
	for _, size := range sizes {
		trial, err := measure(ctx, e.weights, c.budget(size), e.runs)
		if err != nil {
			return figure.Panel{}, err
		}
		trials = append(trials, trial)
	}
	sizes, trials = append(sizes, c.size), append(trials, c.measured)

	var lines, points []figure.Mark
	for lever, r := range c.forecast.Results {
		// Decay and grow can coincide; dashes and rings let both show.
		last := regime.Lever(lever) == regime.Grow
		line := figure.Line{Name: r.Setting.Name, Color: figure.Series(lever), Dashed: last}
		for steps := range r.Steps + 1 {
			o, err := e.spectrum.Predict(momentum.Stage{Method: r.Setting.Method, Batch: r.Setting.Batch, Steps: steps})
			if err != nil {
				return figure.Panel{}, err
			}
			line.X, line.Y = append(line.X, float64(o.Steps*c.size/r.Steps)), append(line.Y, o.Change.Estimate)
		}
		dots := figure.Dots{Color: figure.Series(lever), Hollow: last && c.unit == "example"}
		if regime.Lever(lever) == regime.Keep {
			dots.Name = "measured"
		}
		for i, trial := range trials {
			change := trial.Results[lever].Change
			dots.X, dots.Y, dots.Margin = append(dots.X, float64(sizes[i])), append(dots.Y, change.Estimate), append(dots.Margin, change.High-change.Estimate)
		}
		lines, points = append(lines, line), append(points, dots)
	}
	lowest := c.measured.Results[c.measured.Leader].Change.Low
	return figure.Panel{
		Title: fmt.Sprintf("Forecast at equal %ss", c.unit),
		X:     figure.Axis{Label: c.unit + "s after the checkpoint"},
		Y:     figure.Axis{Label: "change of the loss", Include: []float64{1.08 * lowest, -0.1 * lowest}},
		Marks: append(lines, points...),
	}, nil
}

// mapPanel shades each setting of the grid by its share of the greatest gain that has no warning.
func (e experiment) mapPanel() figure.Panel {
	tiles := func(name string, c color.NRGBA, opacity uint8) figure.Tiles {
		c.A = opacity
		return figure.Tiles{Name: name, Width: 2, Height: gridStepRatio, Color: c}
	}
	shares := []float64{0.9, 0.5, 0.25, 0}
	classes := []figure.Tiles{
		tiles("over 90% of the best gain", figure.Blue, 0xe0), tiles("50% to 90%", figure.Blue, 0x90),
		tiles("25% to 50%", figure.Blue, 0x50), tiles("under 25%", figure.Blue, 0x20),
		tiles("the loss rises", figure.Vermilion, 0x70), tiles("untrusted: it has a warning", figure.Grey, 0x70),
	}
	for _, r := range e.grid.Results {
		share := r.Change.Estimate / e.grid.Results[e.grid.Leader].Change.Estimate
		class := slices.IndexFunc(shares, func(least float64) bool { return share > least })
		switch {
		case len(r.Warnings) > 0:
			class = len(shares) + 1
		case class < 0:
			class = len(shares)
		}
		classes[class].X, classes[class].Y = append(classes[class].X, float64(r.Setting.Batch)), append(classes[class].Y, r.Setting.Method.Step)
	}
	panel := figure.Panel{
		Title: fmt.Sprintf("Forecast gain over %d examples", e.grid.Budget.Examples),
		X:     figure.Axis{Label: "batch size", Log: true, Ticks: figure.TicksAt(1, 4, 16, 64, 256, 1024)},
		Y:     figure.Axis{Label: "step size", Log: true, Ticks: figure.TicksAt(0.01, 0.03, 0.1, 0.3, 1, 3, 10), Include: []float64{10}}, Legend: figure.Beside,
	}
	for _, class := range classes {
		if class.X != nil {
			panel.Marks = append(panel.Marks, class)
		}
	}
	best := figure.Line{Name: "best step with no warning", Color: figure.Black}
	for _, b := range e.grid.ByBatch {
		best.X, best.Y = append(best.X, float64(b.Batch)), append(best.Y, b.Step.Estimate)
	}
	panel.Marks = append(panel.Marks, best)
	for _, s := range levers() {
		x, y := float64(s.Batch), s.Method.Step
		panel.Marks = append(panel.Marks, figure.Dots{X: []float64{x}, Y: []float64{y}, Color: figure.Black}, figure.Note{Text: s.Name, X: x, Y: y, Side: figure.BelowRight})
	}
	return panel
}
