// Package figure draws the plots of the example programs in one style, and
// gives those programs their command line, whose -out flag says where plots go.
//
// A program describes each [Panel] as plain values, and hands them to
// [Output.Save]. Every fault in a description is reported there.
package figure

import (
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// The colours are Okabe and Ito's, which stay apart under colour blindness.
var (
	Blue      = color.NRGBA{R: 0x00, G: 0x72, B: 0xb2, A: 0xff}
	Vermilion = color.NRGBA{R: 0xd5, G: 0x5e, B: 0x00, A: 0xff}
	Green     = color.NRGBA{R: 0x00, G: 0x9e, B: 0x73, A: 0xff}
	Purple    = color.NRGBA{R: 0xcc, G: 0x79, B: 0xa7, A: 0xff}
	Grey      = color.NRGBA{R: 0x55, G: 0x55, B: 0x55, A: 0xff}
	Black     = color.NRGBA{A: 0xff}
)

// Series returns the colour of the ith of several series.
func Series(i int) color.NRGBA {
	palette := [...]color.NRGBA{Blue, Vermilion, Green, Purple, Grey}
	return palette[i%len(palette)]
}

// A Corner is where a panel puts its legend.
type Corner int

const (
	TopRight Corner = iota
	TopLeft
	BottomRight
	Beside // outside the axes, for a lone panel that its marks fill
)

// A Panel is one pair of axes. Its marks are drawn in order, and those with a
// name enter the legend.
type Panel struct {
	Title  string
	X, Y   Axis
	Legend Corner
	Marks  []Mark
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func (panel Panel) plot() (*plot.Plot, error) {
	p := plot.New()
	p.Legend.TextStyle.Font = sans(9)
	p.Legend.Top = panel.Legend == TopRight || panel.Legend == TopLeft
	p.Legend.Left = panel.Legend == TopLeft
	p.Legend.Padding, p.Legend.XOffs, p.Legend.YOffs = 2, -4, 5
	if p.Legend.Left {
		p.Legend.XOffs = 8
	}
	if p.Legend.Top {
		p.Legend.YOffs = -2
	}
	if panel.Legend == Beside {
		p.Legend.Top, p.Legend.Left, p.Legend.XOffs, p.Legend.YOffs = true, true, 10, -12
	}
	texts := []string{panel.Title, panel.X.Label, panel.Y.Label}
	for _, mark := range panel.Marks {
		if err := mark.addTo(p); err != nil {
			return nil, err
		}
		texts = append(texts, mark.text())
	}
	if err := panel.X.apply(&p.X); err != nil {
		return nil, err
	}
	if err := panel.Y.apply(&p.Y); err != nil {
		return nil, err
	}
	p.Y.Label.Text = " " // keeps the room; see drawLabels
	return p, requireGlyphs(texts...)
}

// draw draws p, which is the panel's plot.
func (panel Panel) draw(p *plot.Plot, c draw.Canvas) {
	if panel.Legend == Beside {
		const width = 145
		p.Legend.Draw(draw.Crop(c, c.Size().X-width, 0, 0, 0))
		p.Legend, c = plot.NewLegend(), draw.Crop(c, 0, -width, 0, 0)
	}
	p.Draw(c)
	panel.drawLabels(p, c)
}

// drawLabels adds the title and the vertical label. gonum would centre the
// first over the tick labels too, and leave a gap above a log axis for the second.
func (panel Panel) drawLabels(p *plot.Plot, c draw.Canvas) {
	data := p.DataCanvas(c)
	title := p.Title.TextStyle
	title.Font, title.XAlign, title.YAlign = sans(10.5), draw.XLeft, draw.YTop
	c.FillText(title, vg.Point{X: data.Min.X, Y: data.Max.Y + titleHeight}, panel.Title)
	label := p.Y.Label.TextStyle
	label.Rotation, label.XAlign, label.YAlign = math.Pi/2, draw.XCenter, draw.YTop
	c.FillText(label, vg.Point{X: c.Min.X, Y: data.Center().Y}, panel.Y.Label)
}

// requireGlyphs refuses text that would be drawn with empty boxes in it.
func requireGlyphs(texts ...string) error {
	face := font.DefaultCache.Lookup(sans(10), 10).Face
	for _, text := range texts {
		for _, r := range text {
			if glyph, err := face.GlyphIndex(nil, r); r != '\n' && (err != nil || glyph == 0) {
				return fmt.Errorf("the font has no %q, in %q", r, text)
			}
		}
	}
	return nil
}
