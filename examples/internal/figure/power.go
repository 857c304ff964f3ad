package figure

import (
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// powers draws a tick label "10^−3" with its exponent raised. The font has no
// superscript minus or zero.
type powers struct{ text.Plain }

const exponentScale = 0.75

func (h powers) Box(label string, f font.Font) (width, height, depth vg.Length) {
	base, exponent, _ := strings.Cut(label, "^")
	width, height, depth = h.Plain.Box(base, f)
	extra, _, _ := h.Plain.Box(exponent, f)
	return width + exponentScale*extra, height, depth
}

func (h powers) Draw(c vg.Canvas, label string, style text.Style, at vg.Point) {
	base, exponent, _ := strings.Cut(label, "^")
	at.X += vg.Length(style.XAlign) * style.Width(label)
	style.XAlign = text.XLeft
	rise := 0.3 * style.Font.Size
	if exponent != "" && style.YAlign == text.YTop {
		at.Y -= rise // or it would touch the ticks above it
	}
	h.Plain.Draw(c, base, style, at)
	at = at.Add(vg.Point{X: style.Width(base), Y: rise})
	style.Font.Size *= exponentScale
	h.Plain.Draw(c, exponent, style, at)
}
