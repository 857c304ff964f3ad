package main

import (
	"cmp"
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"

	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/regime/schedule"
)

// shades are the bands of the final loss, by the share that it lies above the least.
var shades = []struct {
	name  string
	above float64
	color color.NRGBA
}{
	{"within 0.3%", 0.003, color.NRGBA{0x21, 0x71, 0xb5, 0xff}},
	{"within 1%", 0.01, color.NRGBA{0x6b, 0xae, 0xd6, 0xff}},
	{"within 3%", 0.03, color.NRGBA{0xb5, 0xd4, 0xe9, 0xff}},
	{"worse", math.MaxFloat64, color.NRGBA{0xe6, 0xf0, 0xfa, 0xff}},
	{"cannot be judged", math.Inf(1), color.NRGBA{0xc4, 0xc4, 0xc4, 0xff}},
}

// landscapePanel shows the final loss by peak and batch, for a new run of the plan's
// length with the best cooldown of each.
func (p *plan) landscapePanel() (figure.Panel, error) {
	logged := figure.Dots{Name: "logged", Color: figure.Black}
	for _, log := range p.Logs {
		logged.X, logged.Y = append(logged.X, log.Peak), append(logged.Y, cmp.Or(log.Batch, 1))
	}
	peaks, batches := ladder(slices.Min(logged.X)/16, 4*slices.Max(logged.X), math.Sqrt2), ladder(slices.Min(logged.Y)/8, 8*slices.Max(logged.Y), 2)
	losses := make([]float64, len(peaks)*len(batches))
	for i := range losses {
		within := schedule.Recipe{Peak: peaks[i%len(peaks)], Batch: batches[i/len(peaks)]}
		if !p.batched() && within.Batch == 1 {
			within.Batch = 0
		}
		r, err := p.chooser.Choose(p.length(), within)
		if losses[i] = r.Final.Estimate; errors.Is(err, schedule.ErrUndetermined) {
			losses[i] = math.Inf(1)
		} else if err != nil {
			return figure.Panel{}, err
		}
	}
	least := min(slices.Min(losses), math.MaxFloat64)
	panel := figure.Panel{
		Title: fmt.Sprintf("Final loss, against the least of %.4g", least), Legend: figure.Beside,
		X: figure.Axis{Label: "peak rate", Log: true}, Y: figure.Axis{Label: "batch", Log: true},
	}
	if batches[len(batches)-1] < 1e5 && batches[0] == math.Round(8*batches[0])/8 {
		panel.Y.Ticks = figure.TicksAt(batches...)
	}
	if !p.batched() {
		panel.Y.Label = "batch, over that of the logs"
	}
	below := -1.0
	for _, shade := range shades {
		tiles := figure.Tiles{Name: shade.name, Width: math.Sqrt2, Height: 2, Color: shade.color}
		for i, loss := range losses {
			if above := loss/least - 1; below < above && above <= shade.above {
				tiles.X, tiles.Y = append(tiles.X, peaks[i%len(peaks)]), append(tiles.Y, batches[i/len(peaks)])
			}
		}
		if below = shade.above; tiles.X != nil {
			panel.Marks = append(panel.Marks, tiles)
		}
	}
	planned := figure.Dots{Name: "planned", X: []float64{p.Peak}, Y: []float64{cmp.Or(p.Batch, 1)}, Color: figure.Vermilion, Hollow: true}
	panel.Marks = append(panel.Marks, logged, planned)
	return panel, nil
}

// ladder returns the values a factor apart that span from low to high. Where that
// would be over 40, they are too many to tell apart, and it stops short.
func ladder(low, high, factor float64) (rungs []float64) {
	for x := low; x < 1.01*high && len(rungs) < 40; x *= factor {
		rungs = append(rungs, x)
	}
	return rungs
}
