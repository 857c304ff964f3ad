package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/regime/schedule"
)

const (
	figureName = "plan.png"
	mostPoints = 400 // of a curve; more cannot be seen
	mostNamed  = 5   // logs in the legend
)

func (p *plan) draw(out figure.Output) error {
	if out == "" {
		return nil
	}
	fit, err := p.fitPanel()
	if err != nil {
		return err
	}
	forecasts, rates, err := p.schedulePanels()
	if err != nil {
		return err
	}
	cooldowns, err := p.cooldownPanel()
	if err != nil {
		return err
	}
	landscape, err := p.landscapePanel()
	if err != nil {
		return err
	}
	return out.Save(figureName, fit, forecasts, cooldowns, rates, landscape)
}

// spread returns evenly spaced numbers from first to last, both included.
func spread(first, last int) (numbers []int) {
	gaps := min(last-first, mostPoints)
	for i := range gaps {
		numbers = append(numbers, first+i*(last-first)/gaps)
	}
	return append(numbers, last)
}

// trace returns a curve from a step on, wherever the law gives it bounds.
func trace(curve schedule.Curve, from int) (line figure.Line, band figure.Band) {
	for _, step := range spread(from, len(curve.Trend)-1) {
		if loss := curve.At(step); bounded(loss) {
			line.X, line.Y = append(line.X, float64(step)), append(line.Y, loss.Estimate)
			band.Low, band.High = append(band.Low, loss.Low), append(band.High, loss.High)
		}
	}
	band.X = line.X
	return line, band
}

func (p *plan) fitPanel() (figure.Panel, error) {
	var logged, fitted []figure.Mark
	for i, log := range p.Logs {
		curve, err := p.Law.Predict(log.run.Rates, log.run.Batches...)
		if errors.Is(err, schedule.ErrUndetermined) { // it ends before the law holds
			continue
		} else if err != nil {
			return figure.Panel{}, err
		}
		dots := figure.Dots{Color: figure.Series(i), Small: true}
		if len(p.Logs) <= mostNamed {
			dots.Name = label(log.File)
		}
		first := slices.IndexFunc(log.run.Steps, func(step int) bool { return bounded(curve.At(step)) })
		if first < 0 {
			continue
		}
		for _, k := range spread(first, log.Losses-1) {
			dots.X, dots.Y = append(dots.X, float64(log.run.Steps[k])), append(dots.Y, log.run.Losses[k])
		}
		line, _ := trace(curve, log.run.Steps[first])
		line.Color, line.Thin = figure.Black, true
		if fitted == nil {
			line.Name = "the law"
		}
		logged, fitted = append(logged, dots), append(fitted, line)
	}
	return figure.Panel{
		Title: "The logs, and the law fitted to them",
		X:     figure.Axis{Label: "step", Include: []float64{0}}, Y: figure.Axis{Label: "loss"},
		Marks: append(logged, fitted...),
	}, nil
}

// label returns the end of a path, in characters that the font has. It keeps
// the folder, since trainers give all their logs one name.
func label(path string) string {
	const longest = 32
	short := []rune(filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path)))
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, string(short[max(0, len(short)-longest):]))
}

// schedulePanels shows the chosen and the best schedule, beside two that everyone knows.
func (p *plan) schedulePanels() (forecasts, rates figure.Panel, err error) {
	steps := figure.Axis{Label: "step", Include: []float64{0}}
	forecasts = figure.Panel{Title: "Forecasts, with their 95% bands", X: steps, Y: figure.Axis{Label: "loss"}}
	rates = figure.Panel{Title: "The schedules of those forecasts", X: steps, Y: figure.Axis{Label: "learning rate", Include: []float64{0}}}
	var lines []figure.Mark
	for _, c := range slices.Concat(p.Schedules, p.Levers) {
		if !slices.Contains([]string{p.Chosen, ownName, bestName, "constant", "cosine-tenth"}, c.Name) {
			continue
		}
		run, curve, err := p.curve(c.plan)
		if err != nil {
			return figure.Panel{}, figure.Panel{}, err
		}
		color := figure.Series(len(lines))
		line, band := trace(curve, max(c.Steps/5, c.CoolsFrom)) // before that, it would flatten the rest or hide the constant
		line.Name, line.Color, band.Color = c.Name, color, color
		if len(band.X) > 1 {
			forecasts.Marks, lines = append(forecasts.Marks, band), append(lines, line)
		}
		rate := figure.Line{Color: color}
		for _, k := range spread(0, c.Steps-1) {
			rate.X, rate.Y = append(rate.X, float64(k)), append(rate.Y, run.Rates[k])
		}
		rates.Marks = append(rates.Marks, rate)
	}
	forecasts.Marks = append(forecasts.Marks, lines...)
	return forecasts, rates, nil
}

// cooldownPanel shows how much the length of the cooldown matters.
func (p *plan) cooldownPanel() (figure.Panel, error) {
	const lengths = 25
	panel := figure.Panel{
		Title: "How long to cool down",
		X:     figure.Axis{Label: fmt.Sprintf("cooldown, in %% of %d steps", p.Steps), Include: []float64{0, 1}},
		Y:     figure.Axis{Label: "final loss", Include: []float64{1.001 * p.FinalLoss.Estimate}},
	}
	for _, form := range []struct {
		line  figure.Line
		shape func(share float64) schedule.Shape
	}{
		{figure.Line{Name: "linear", Color: figure.Black}, schedule.Cooldown},
		{figure.Line{Name: "sqrt", Color: figure.Black, Dashed: true}, schedule.SqrtCooldown},
	} {
		for i := range lengths + 1 {
			x := float64(i) / lengths
			share := p.free() * x * x // closer together where the loss changes fast
			outcome, err := p.Law.ComparePlans(p.then(p.shaped(form.shape(share))))
			if errors.Is(err, schedule.ErrUndetermined) { // too long a cooldown leaves too short a run
				break
			} else if err != nil {
				return figure.Panel{}, err
			}
			form.line.X, form.line.Y = append(form.line.X, 100*share), append(form.line.Y, outcome[0].Final.Estimate)
		}
		panel.Marks = append(panel.Marks, form.line)
	}
	i := slices.IndexFunc(p.Schedules, func(c candidate) bool { return c.Name == bestName })
	best := p.Schedules[i]
	panel.Marks = append(panel.Marks, figure.Dots{Name: bestName, X: []float64{100 * best.Shape.Share}, Y: []float64{best.Final.Estimate}, Color: figure.Series(i)})
	return panel, nil
}
