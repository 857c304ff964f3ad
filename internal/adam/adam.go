package adam

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// State has the fields of estimator.Adam, which converts to it.
type State struct {
	SecondMoments  []float64
	Beta2, Epsilon float64
	Steps, Batch   int
	Clip           float64
	AMSGrad        bool
}

// Precondition returns P, where clipping keeps the share κ of a batch's gradient.
func (a State) Precondition(sample rows.View, c rows.Contract, κ float64) ([]float64, error) {
	c.Precondition = nil
	v, d, err := rows.For(sample, c, 2)
	if err != nil {
		return nil, err
	}
	_, cols := v.Dims()
	if a.Steps == 0 && len(a.SecondMoments) == 0 {
		a.SecondMoments = make([]float64, cols)
	}
	if err := a.check(cols); err != nil {
		return nil, err
	}

	r, precondition := newRule(a, d), make([]float64, cols)
	parts, err := sweep.OverPowers(v, d, func(from int, p sweep.Powers, unit float64) (e evidence) {
		unit *= κ / d.Factor
		stored, dst := a.SecondMoments[from:], precondition[from:]
		var room [128]column // each step is a loop of its own, so that its divisions overlap
		for first := 0; first < len(p.First); first += len(room) {
			columns := room[:min(len(room), len(p.First)-first)]
			for k := range columns {
				j := first + k
				r.apply(&columns[k], stored[j], p.First[j], p.Second[j], p.Fourth[j], unit)
			}
			for k := range columns {
				c := &columns[k]
				c.inverse = 1 / (math.Sqrt(c.moment) + a.Epsilon)
				dst[first+k] = κ * c.inverse
			}
			e.note(columns, from+first, r.fresh)
		}
		return e
	})
	if err != nil {
		return nil, err
	}
	var e evidence
	for _, part := range parts {
		e.add(part)
	}
	if err := cmp.Or(e.checkRange(), e.checkScale(r), e.checkRowSize(r, c, v, d), e.checkRarity(r, d), e.checkClipping(r, κ)); err != nil {
		return nil, err
	}
	return precondition, nil
}

func (a State) check(cols int) error {
	switch {
	case !(0 < a.Beta2 && a.Beta2 < 1):
		return check.Invalidf("Adam.Beta2 is %v, must be above 0 and below 1, such as 0.999", a.Beta2)
	case len(a.SecondMoments) != cols:
		return check.Invalidf("Adam.SecondMoments has %d values for %d columns", len(a.SecondMoments), cols)
	}
	for j, v := range a.SecondMoments {
		switch {
		case !check.IsFinite(v):
			return check.Errorf(check.ErrNonFinite, "Adam.SecondMoments[%d] is %v", j, v)
		case v < 0:
			return check.Invalidf("Adam.SecondMoments[%d] is %v, must not be negative", j, v)
		case a.Steps == 0 && v > 0:
			return check.Invalidf("Adam.Steps is 0, but Adam.SecondMoments[%d] is %v: give the number of updates so far", j, v)
		}
	}
	return cmp.Or(
		check.AtLeast("Adam.Steps", a.Steps, 0), check.AtLeast("Adam.Batch", a.Batch, 1),
		check.NonNegative("Adam.Epsilon", a.Epsilon), check.NonNegative("Adam.Clip", a.Clip),
	)
}
