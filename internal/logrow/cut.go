package logrow

import (
	"bytes"
	"math"
)

// An Ending says how far a row can be believed. A last line with no line end
// may be whole, or a writer may have got no further, and only the look of its
// last number beside those above it can tell.
type Ending int

// The endings.
const (
	Whole Ending = iota
	Short        // its last number has fewer digits than a program would have written
	Cut          // its last number has lost its exponent, or is no number
)

// A tail is what is kept of a column to judge its last cell.
type tail struct {
	texts    [2][]byte // the last two that were not empty, in turn
	count    int
	shortest int
	hasGaps  bool
}

func (t *tail) add(text []byte) {
	if len(text) == 0 {
		t.hasGaps = true
		return
	}
	if len(text) > 1 && (t.shortest == 0 || len(text) < t.shortest) {
		t.shortest = len(text)
	}
	t.count++
	t.texts[t.count%2] = append(t.texts[t.count%2][:0], text...)
}

// ending judges a cell at which the text ends.
func (c *Cell) ending() Ending {
	t := &c.recent
	above, higher := *c, *c
	above.Text, higher.Text = t.texts[t.count%2], t.texts[(t.count+1)%2]
	previous, err := above.Number()
	switch {
	case err != nil:
		return Whole
	case len(c.Text) == 0 && !t.hasGaps:
		return Short
	case c.Empty():
		return Whole
	}
	x, err := c.Number()
	if err != nil {
		return Cut
	}
	exponent, mantissa := bytes.ContainsAny(above.Text, "eE"), 1 <= x && x < 10
	switch ratio := x / previous; {
	case previous == 0:
	case mantissa && previous < 0.01, exponent && (ratio > 1e5 || mantissa && (ratio > 3 || ratio < 0.3)):
		return Cut
	case x == 0 && exponent: // no such number begins with 0
		return Whole
	}
	earlier, err := higher.Number()
	if err != nil {
		earlier, higher = previous, above
	}
	switch {
	case c.Role == Rate && earlier != previous && math.Abs(2*previous-earlier-x) <= 1e-6*previous: // it goes on in a straight line
		return Whole
	case len(c.Text) < t.shortest, len(c.Text) < min(len(above.Text), len(higher.Text)) && math.Abs(x-previous) > 0.01*previous:
		return Short
	}
	return Whole
}
