package figure

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Band shades the intervals from Low to High along increasing X. Where High
// is +Inf the shade runs to the top of the panel and carries arrowheads, so
// that the edge of the picture is not taken for a bound. A Low of 0 runs to
// the foot of a log axis.
type Band struct {
	Name         string
	OpenName     string // the legend's entry for the arrowheads
	X, Low, High []float64
	Color        color.NRGBA
}

func (b Band) text() string { return b.Name + b.OpenName }

func (b Band) addTo(p *plot.Plot) error {
	if len(b.X) < 2 || len(b.Low) != len(b.X) || len(b.High) != len(b.X) {
		return fmt.Errorf("a band has %d values of x, %d low and %d high", len(b.X), len(b.Low), len(b.High))
	}
	for i, x := range b.X {
		if !(0 <= b.Low[i] && b.Low[i] <= b.High[i]) {
			return fmt.Errorf("a band runs from %g to %g at %g", b.Low[i], b.High[i], x)
		}
		p.X.Min, p.X.Max = min(p.X.Min, x), max(p.X.Max, x)
		for _, y := range []float64{b.Low[i], b.High[i]} {
			if y > 0 && !math.IsInf(y, 1) {
				p.Y.Min, p.Y.Max = min(p.Y.Min, y), max(p.Y.Max, y)
			}
		}
	}
	add(p, b.Name, shade(b))
	if slices.Contains(b.High, math.Inf(1)) {
		add(p, b.OpenName, arrowheads(b))
	}
	return nil
}

type shade Band

func (s shade) tint() color.NRGBA {
	s.Color.A = 0x40
	return s.Color
}

func (s shade) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	edge := func(values []float64) (points []vg.Point) {
		for i, y := range values {
			points = append(points, vg.Point{X: toX(s.X[i]), Y: toY(max(p.Y.Min, min(y, p.Y.Max)))})
		}
		return points
	}
	upper := edge(s.High)
	slices.Reverse(upper)
	c.FillPolygon(s.tint(), append(edge(s.Low), upper...))
}

func (s shade) Thumbnail(c *draw.Canvas) {
	c.SetColor(s.tint())
	c.Fill(c.Rectangle.Path())
}

type arrowheads Band

func (a arrowheads) drawAt(c *draw.Canvas, at vg.Point) {
	draw.PyramidGlyph{}.DrawGlyph(c, draw.GlyphStyle{Color: a.Color, Radius: 3}, at)
}

func (a arrowheads) Plot(c draw.Canvas, p *plot.Plot) {
	const gap = 6 // closer ones would merge into a line, which reads as a bound
	toX, _ := p.Transforms(&c)
	c.SetColor(a.Color)
	next := c.Min.X
	for i, high := range a.High {
		if x := toX(a.X[i]); math.IsInf(high, 1) && x >= next {
			a.drawAt(&c, vg.Point{X: x, Y: c.Max.Y + 1})
			next = x + gap
		}
	}
}

func (a arrowheads) Thumbnail(c *draw.Canvas) {
	c.SetColor(a.Color)
	a.drawAt(c, c.Center())
}
