package main

import (
	"cmp"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"

	"github.com/gradregime/gradregime/examples/internal/figure"
)

func drawFigures(out figure.Output, r results) error {
	step, stepErr := oneStepPanel()
	batch, batchErr := batchPanel(r)
	if err := cmp.Or(stepErr, batchErr); err != nil {
		return err
	}
	if err := out.Save("one-step.png", step); err != nil {
		return err
	}
	return out.Save("controls.png", onlinePanel(r), batch, noiselessPanel(r), noisyPanel(r))
}

// oneStepPanel is Figure 13.1.
func oneStepPanel() (figure.Panel, error) {
	var failure error
	loss := func(step, chi float64) float64 {
		value, err := oneStep(step, chi)
		failure = cmp.Or(failure, err)
		return value
	}
	curve := figure.Line{Name: "expected loss after the step", X: floats.Span(make([]float64, 200), 0, 5), Color: figure.Blue}
	for _, chi := range curve.X {
		curve.Y = append(curve.Y, loss(oneStepSize, chi))
	}
	marks := []figure.Mark{curve, figure.Level{Name: "loss before the step", Y: loss(0, 0)}}
	for _, chi := range []float64{0.25, 4} {
		y := loss(oneStepSize, chi)
		marks = append(marks,
			figure.Dots{X: []float64{chi}, Y: []float64{y}, Color: figure.Vermilion},
			figure.Note{Text: fmt.Sprintf("χ = %g: loss %g", chi, y), X: chi, Y: y, Side: figure.BelowRight})
	}
	even, err := breakEven()
	marks = append(marks, figure.Note{Text: fmt.Sprintf("no gain at χ = %g", even), X: even, Y: loss(0, 0), Side: figure.AboveLeft})
	return figure.Panel{
		Title:  fmt.Sprintf("One step of size %g on f(w) = w²/2, from w = 1", oneStepSize),
		X:      figure.Axis{Label: "noise-to-signal ratio χ"},
		Y:      figure.Axis{Label: "loss", Include: []float64{0, 0.8}},
		Legend: figure.TopLeft,
		Marks:  marks,
	}, cmp.Or(failure, err)
}

// The remaining panels make Figure 13.2.

func onlinePanel(r results) figure.Panel {
	chi := r.online.NoiseToSignal
	marks := []figure.Mark{figure.Level{Name: "χ = 1", Y: 1}, figure.Line{Y: chi, Color: figure.Blue}}
	if t := r.online.Crossing; t >= 0 {
		marks = append(marks, figure.Dots{Name: fmt.Sprintf("first crossing, step %d", t), X: []float64{float64(t)}, Y: chi[t : t+1], Color: figure.Vermilion})
	}
	return figure.Panel{
		Title:  "One run, two regimes",
		X:      figure.Axis{Label: "step", Include: []float64{float64(len(chi))}},
		Y:      figure.Axis{Label: "estimated χ", Log: true, Include: []float64{0.01}},
		Legend: figure.BottomRight,
		Marks:  marks,
	}
}

func batchPanel(r results) (figure.Panel, error) {
	var sizes, law []float64
	for _, size := range batchSizes {
		variance, err := batchLaw(size)
		if err != nil {
			return figure.Panel{}, err
		}
		sizes, law = append(sizes, float64(size)), append(law, variance)
	}
	return figure.Panel{
		Title: "Averaging divides the variance",
		X:     figure.Axis{Label: "batch size b", Log: true, Ticks: figure.TicksAt(sizes...), Include: []float64{0.8, 80}},
		Y:     figure.Axis{Label: "variance of the batch mean", Log: true, Include: []float64{0.007, 1}},
		Marks: []figure.Mark{
			figure.Line{Name: "σ²/b", X: sizes, Y: law, Color: figure.Grey, Dashed: true},
			figure.Dots{Name: "simulated", X: sizes, Y: r.batchVariances, Color: figure.Blue},
		},
	}, nil
}

func methodName(i int) string { return fmt.Sprintf("β = %g", methods[i].Beta) }

func noiselessPanel(r results) figure.Panel {
	panel := figure.Panel{
		Title: "Momentum without noise",
		X:     figure.Axis{Label: "updates taken", Include: []float64{noiselessUpdates}},
		Y:     figure.Axis{Label: "loss", Log: true, Include: []float64{1e-5, 1}},
	}
	for i, trace := range r.noiseless {
		line := figure.Line{Name: methodName(i), Color: figure.Series(i)}
		for _, point := range trace[:noiselessUpdates] { // the book plots the loss before each update
			line.Y = append(line.Y, point.Loss)
		}
		panel.Marks = append(panel.Marks, line)
	}
	return panel
}

func noisyPanel(r results) figure.Panel {
	panel := figure.Panel{
		Title: "Momentum with noise",
		X:     figure.Axis{Label: "momentum", Include: []float64{-0.6, float64(len(methods)) - 0.4}},
		Y:     figure.Axis{Label: fmt.Sprintf("mean loss after %d updates", noisyUpdates), Include: []float64{0.12}},
	}
	for i, outcome := range r.noisy {
		panel.X.Ticks = append(panel.X.Ticks, plot.Tick{Value: float64(i), Label: methodName(i)})
		panel.Marks = append(panel.Marks, figure.Bar{Label: fmt.Sprintf("%.4f", outcome.Loss), X: float64(i), Y: outcome.Loss, Color: figure.Series(i)})
	}
	return panel
}
