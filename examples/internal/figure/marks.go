package figure

import (
	"fmt"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Mark is something drawn on a panel.
type Mark interface {
	addTo(p *plot.Plot) error
	text() string
}

// A Line joins points. A nil X stands for 0, 1, 2 and so on.
type Line struct {
	Name   string
	X, Y   []float64
	Color  color.NRGBA
	Dashed bool
}

func (l Line) text() string { return l.Name }

func (l Line) addTo(p *plot.Plot) error {
	points, err := pair(l.X, l.Y)
	if err != nil {
		return err
	}
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: l.Color, Width: 1.3}}
	if l.Dashed {
		line.Dashes = dashes()
	}
	add(p, l.Name, line)
	return nil
}

// Dots marks points.
type Dots struct {
	Name  string
	X, Y  []float64
	Color color.NRGBA
}

func (d Dots) text() string { return d.Name }

func (d Dots) addTo(p *plot.Plot) error {
	points, err := pair(d.X, d.Y)
	if err != nil {
		return err
	}
	add(p, d.Name, &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: d.Color, Radius: 2.6, Shape: draw.CircleGlyph{}}})
	return nil
}

// A Level is a dashed line across the panel, for a value to compare with.
type Level struct {
	Name string
	Y    float64
}

func (l Level) text() string { return l.Name }

func (l Level) addTo(p *plot.Plot) error {
	line := plotter.NewFunction(func(float64) float64 { return l.Y })
	line.Samples, line.LineStyle = 2, draw.LineStyle{Color: Grey, Width: 0.8, Dashes: dashes()}
	p.Y.Min, p.Y.Max = min(p.Y.Min, l.Y), max(p.Y.Max, l.Y)
	add(p, l.Name, line)
	return plotter.CheckFloats(l.Y)
}

// A Bar rises from 0 to Y, and is labelled on top.
type Bar struct {
	Label string
	X, Y  float64
	Color color.NRGBA
}

func (b Bar) text() string { return b.Label }

func (b Bar) addTo(p *plot.Plot) error {
	bar, err := plotter.NewBarChart(plotter.Values{b.Y}, 52)
	if err != nil {
		return err
	}
	bar.XMin, bar.Color, bar.LineStyle.Width = b.X, b.Color, 0
	p.Add(bar)
	return Note{Text: b.Label, X: b.X, Y: b.Y, Side: Above}.addTo(p)
}

// A Side is where a note stands, seen from its point.
type Side int

const (
	Above Side = iota
	AboveLeft
	BelowRight
)

// A Note is text beside a point.
type Note struct {
	Text string
	X, Y float64
	Side Side
}

func (n Note) text() string { return n.Text }

func (n Note) addTo(p *plot.Plot) error {
	labels, err := plotter.NewLabels(plotter.XYLabels{XYs: plotter.XYs{{X: n.X, Y: n.Y}}, Labels: []string{n.Text}})
	if err != nil {
		return err
	}
	style := &labels.TextStyle[0]
	style.Font = sans(9)
	switch n.Side {
	case Above:
		style.XAlign, labels.Offset = draw.XCenter, vg.Point{Y: 4}
	case AboveLeft:
		style.XAlign, labels.Offset = draw.XRight, vg.Point{X: -4, Y: 4}
	case BelowRight:
		style.YAlign, labels.Offset = draw.YTop, vg.Point{X: 5, Y: -3}
	}
	p.Add(labels)
	return nil
}

func dashes() []vg.Length { return []vg.Length{4, 3} }

type legendPlotter interface {
	plot.Plotter
	plot.Thumbnailer
}

func add(p *plot.Plot, name string, drawn legendPlotter) {
	p.Add(drawn)
	if name != "" {
		p.Legend.Add(name, drawn)
	}
}

func pair(x, y []float64) (plotter.XYs, error) {
	if len(y) == 0 || x != nil && len(x) != len(y) {
		return nil, fmt.Errorf("cannot pair %d values of x with %d of y", len(x), len(y))
	}
	points := make(plotter.XYs, len(y))
	for i := range points {
		points[i] = plotter.XY{X: float64(i), Y: y[i]}
		if x != nil {
			points[i].X = x[i]
		}
	}
	return plotter.CopyXYs(points) // which refuses NaN and ±Inf
}
