package figure

import (
	"fmt"
	"image/color"
	"math"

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
	Thin   bool // so that dots show from under it
}

func (l Line) text() string { return l.Name }

func (l Line) addTo(p *plot.Plot) error {
	points, err := pair(l.X, l.Y)
	if err != nil {
		return err
	}
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: l.Color, Width: 1.3}}
	if l.Thin {
		line.Width = 0.6
	}
	if l.Dashed {
		line.Dashes = dashes()
	}
	add(p, l.Name, line)
	return nil
}

// Dots marks points. With a Margin for each, it adds error bars.
type Dots struct {
	Name         string
	X, Y, Margin []float64
	Color        color.NRGBA
	Hollow       bool // a wider ring, which shows around another dot
	Small        bool // for hundreds of them
}

func (d Dots) text() string { return d.Name }

func (d Dots) addTo(p *plot.Plot) error {
	points, err := pair(d.X, d.Y)
	if err != nil {
		return err
	}
	if d.Margin != nil && len(d.Margin) != len(points) {
		return fmt.Errorf("cannot pair %d margins with %d dots", len(d.Margin), len(points))
	}
	for i, margin := range d.Margin {
		if err := (Line{X: []float64{points[i].X, points[i].X}, Y: []float64{d.Y[i] - margin, d.Y[i] + margin}, Color: d.Color}).addTo(p); err != nil {
			return err
		}
	}
	style := draw.GlyphStyle{Color: d.Color, Radius: 2.6, Shape: draw.CircleGlyph{}}
	if d.Small {
		style.Radius = 1.3
	}
	if d.Hollow {
		style.Radius, style.Shape = 4, draw.RingGlyph{}
	}
	add(p, d.Name, &plotter.Scatter{XYs: points, GlyphStyle: style})
	return nil
}

// Tiles fills a cell around each point, on two log axes. Width and Height are the
// ratios between a cell's opposite edges.
type Tiles struct {
	Name          string
	X, Y          []float64
	Width, Height float64
	Color         color.NRGBA
}

func (t Tiles) text() string { return t.Name }

func (t Tiles) addTo(p *plot.Plot) error {
	centres, err := pair(t.X, t.Y)
	if err != nil {
		return err
	}
	cells := &plotter.Polygon{Color: t.Color} // one path, so that no seams show
	w, h := math.Sqrt(t.Width), math.Sqrt(t.Height)
	for _, c := range centres {
		cells.XYs = append(cells.XYs, plotter.XYs{{X: c.X / w, Y: c.Y / h}, {X: c.X * w, Y: c.Y / h}, {X: c.X * w, Y: c.Y * h}, {X: c.X / w, Y: c.Y * h}})
	}
	add(p, t.Name, cells)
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
