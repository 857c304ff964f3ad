package main

import (
	"errors"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/figure"
)

const figureName = "track.png"

// A curve is χ at rising steps, kept for the plot.
type curve []point

type point struct {
	step int
	chi  estimator.Interval
}

func (c *curve) add(r reading) {
	c.dropFrom(r.step)
	*c = append(*c, point{r.step, r.report.NoiseToSignal})
}

// dropFrom forgets the steps that a resumed run is taking again.
func (c *curve) dropFrom(step int) {
	for len(*c) > 0 && (*c)[len(*c)-1].step >= step {
		*c = (*c)[:len(*c)-1]
	}
}

func (c curve) save(out figure.Output) error {
	if out == "" {
		return nil
	}
	if len(c) < 2 {
		return errors.New("the plot needs at least 2 reports; lower -every")
	}
	band := figure.Band{Name: "95% band", OpenName: "no upper limit", Color: figure.Blue}
	estimates := figure.Dots{Name: "estimate", Color: figure.Blue}
	for _, p := range c {
		step := float64(p.step)
		band.X, band.Low, band.High = append(band.X, step), append(band.Low, p.chi.Low), append(band.High, p.chi.High)
		if !math.IsInf(p.chi.Estimate, 1) {
			estimates.X, estimates.Y = append(estimates.X, step), append(estimates.Y, p.chi.Estimate)
		}
	}
	marks := []figure.Mark{band, figure.Level{Name: "χ = 1", Y: 1}}
	if len(estimates.X) > 0 {
		marks = append(marks, estimates)
	}
	return out.Save(figureName, figure.Panel{
		Title: "χ through the run", Legend: figure.BottomRight,
		X:     figure.Axis{Label: "step"},
		Y:     figure.Axis{Label: "noise-to-signal ratio χ", Log: true, Include: []float64{0.1, 10}},
		Marks: marks,
	})
}
