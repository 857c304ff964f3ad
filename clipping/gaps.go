package clipping

import (
	"cmp"

	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
	"github.com/gradregime/gradregime/internal/sweep/jackknife"
)

// A clippedSample is the four sets of rows behind an audit by [Estimate].
type clippedSample struct {
	raw, clipped *scaledRows // gᵢ, and γᵢgᵢ over the largest gain
	bias, chord  gaps
	squaredMoves float64 // for varianceKept
}

// gaps are the rows (sγᵢ − 1)gᵢ, whose mean is sμ − ḡ. All that is asked of them
// follows from the raw and the clipped rows, so they are never read themselves.
type gaps struct {
	*scaledRows
	stretch float64 // s times the largest gain
}

// measure makes both passes. It returns the jackknife of the raw rows too.
func measure(v rows.View, d rows.Design, γ gains) (c clippedSample, j *jackknife.Jackknife, err error) {
	raw, clipped, err := sweep.NewSurveys(v, d, γ.relative)
	if err != nil {
		return c, nil, err
	}
	if γ.rowsClipped == 0 {
		clipped = raw // which leaves no bias at all, not even rounding
	}
	newRows := func(sums rows.Sums) *scaledRows {
		r, fault := newScaledRows(sums, d, raw.Parts())
		err = cmp.Or(err, fault)
		return r
	}
	newGaps := func(stretch float64) gaps {
		meanSquare := sweep.Gap(stretch, clipped, raw)
		squares := γ.squaredGaps(stretch/γ.largest) - float64(d.Rows)*meanSquare
		return gaps{newRows(rows.Sums{Squares: d.Size(0) * max(squares, 0), MeanSquare: meanSquare}), stretch}
	}
	c.raw, c.clipped, c.bias = newRows(raw.Sums), newRows(clipped.Sums), newGaps(γ.largest)
	if c.raw.signal > 0 && c.clipped.signal > 0 {
		c.chord = newGaps(c.raw.meanNorm.Estimate / c.clipped.meanNorm.Estimate)
	} else {
		c.chord = newGaps(γ.largest) // there is no angle, so any will do
	}
	if j = jackknife.Of(raw, d); err == nil && leavesDoubt(d) && raw.Sums.Squares > 0 {
		c.secondPass(j, clipped, γ.relative, d)
	}
	return c, j, err
}

// secondPass sets the margins.
func (c *clippedSample) secondPass(j *jackknife.Jackknife, clipped *sweep.Survey, gains []float64, d rows.Design) {
	moves := make([]float64, clipped.Parts())
	powerSteps := j.SharedSecondPass([]*sweep.Survey{clipped}, 2, func(part int, e []sweep.Products, coefficients [][]float64) {
		c.clipped.Visit(part, e[1], coefficients[1])
		for k, y := range []gaps{c.bias, c.chord} {
			y.visit(c, part, e[0], e[1], gains[e[0].From:], coefficients[2+k])
		}
		rawShare, clippedShare, squares := d.Size(0)/c.raw.sums.Squares, d.Size(0)/c.clipped.sums.Squares, 0.0
		for i := range e[0].Along {
			move := e[1].Square[i]*clippedShare - e[0].Square[i]*rawShare
			squares += move * move
		}
		moves[part] += squares
	})
	for _, part := range moves {
		c.squaredMoves += part
	}
	c.raw.setMargins(&j.Influence, d)
	for k, r := range []*scaledRows{c.clipped, c.bias.scaledRows, c.chord.scaledRows} {
		r.Finish(powerSteps[k])
		r.Λ = min(r.Λ, 1) // the trace, which rounding could pass where gaps hardly differ
		r.setMargins(&r.Influence, d)
	}
}

// visit shows some rows to the gaps' influence, and sets the coefficients of the raw
// rows. With z the clipped row, a gap is y = hg = (h/γ)z, and for their mean m
//
//	⟨y, m⟩ = (h/γ)·s⟨z, μ⟩ − h⟨g, ḡ⟩
func (y gaps) visit(c *clippedSample, part int, raw, clipped sweep.Products, gains, coefficients []float64) {
	var square, along [256]float64
	s, ḡḡ, μμ, mm := y.stretch, c.raw.sums.MeanSquare, c.clipped.sums.MeanSquare, y.sums.MeanSquare
	for from := 0; from < len(coefficients); from += len(along) {
		n := min(len(along), len(coefficients)-from)
		gains, c := gains[from:][:n], coefficients[from:][:n]
		rawAlong, clippedAlong, clippedSquare := raw.Along[from:][:n], clipped.Along[from:][:n], clipped.Square[from:][:n]
		for k, γ := range gains {
			h, zμ := s*γ-1, clippedAlong[k]+μμ
			ratio, zz := h/γ, clippedSquare[k]+2*zμ-μμ
			ym := ratio*(s*zμ) - h*(rawAlong[k]+ḡḡ)
			square[k], along[k] = ratio*(ratio*zz)-2*ym+mm, ym-mm
		}
		y.Visit(part, sweep.Products{From: raw.From + from, Square: square[:n], Along: along[:n]}, c)
		for k, γ := range gains {
			c[k] *= s*γ - 1
		}
	}
}
