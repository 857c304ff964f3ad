package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime/schedule/internal/course"
	"github.com/gradregime/gradregime/regime/schedule/internal/modes"
)

// Predict returns the loss curve of a run with the given rate and batch at each
// update, in the units of the fitted runs. One batch holds throughout. With none it
// means the logs' own, which is an error if they differ. Time and memory are linear
// in the updates.
//
// The error is an [ErrUndetermined] if the logs cannot speak for the run:
//   - Its peak is over 1.5 times the highest of theirs, or under a tenth of the lowest.
//   - Its batch goes beyond theirs by over a factor of 4, or by over 10% if theirs
//     span less than a factor of 1.5.
//   - It has over 10 times the examples of the longest log, or 1.25 times if the fall of
//     the loss was still gathering pace late in the best log, and in half of all.
//   - It ends before l.Start.
func (l Law) Predict(rates []float64, batches ...float64) (Curve, error) {
	if err := l.validate(); err != nil {
		return Curve{}, err
	}
	m := l.model(modes.Fine)
	pieces, err := m.cut(Plan{Rates: rates, Batches: batches})
	if err != nil {
		return Curve{}, err
	}
	batches, _ = m.orOwn(batches...)
	n := len(rates) + 1
	curve := Curve{Trend: make([]estimator.Float, n), Noise: make([]float64, n), Margin: make([]estimator.Float, n)}

	// The loss is followed through every update. Its margin costs far more and moves
	// slowly, so it runs in a straight line over each piece.
	now, ahead := state{valuesOnly: true}, state{}
	step, margin := 0, math.Inf(1)
	record := func(margin float64) {
		p := m.at(&now)
		if now.clock < l.Start || math.IsNaN(margin) {
			margin = math.Inf(1)
		}
		curve.Trend[step], curve.Noise[step], curve.Margin[step] = estimator.Float(p.trend), p.noise, estimator.Float(margin)
	}
	record(margin)
	for _, p := range pieces {
		m.advance(&ahead, p)
		end := m.at(&ahead)
		before := margin
		if margin = m.margin(&ahead, &end); !(before < math.Inf(1)) {
			before = margin
		}
		for left := p.Updates - 1; left >= 0; left-- {
			m.advance(&now, course.Piece{Updates: 1, Rate: rates[step], Batch: batches[min(step, len(batches)-1)]})
			step++
			record(margin + (before-margin)*left/p.Updates)
		}
	}
	if err := m.checkStarted(&now); err != nil {
		return Curve{}, err
	}
	return curve, nil
}

// cut returns the pieces of a plan, if it is within reach.
func (m *model) cut(p Plan) (pieces []course.Piece, err error) {
	var peak float64
	if len(p.Rates) > 0 || p.Then.Steps == 0 {
		updates := course.Plan{Rates: p.Rates, Batches: p.Batches}
		if peak, err = updates.Peak(); err != nil {
			return nil, err
		}
		if updates.Batches, err = m.orOwn(p.Batches...); err != nil {
			return nil, err
		}
		pieces = course.Fine.Cut(nil, updates, peak, 0, len(p.Rates))
	}
	if then := p.Then; then.Steps != 0 {
		batch, err := m.orOwn(slices.DeleteFunc([]float64{then.Batch}, func(b float64) bool { return b == 0 })...)
		if err := cmp.Or(then.validate(), err); err != nil {
			return nil, err
		}
		then.Batch = batch[0]
		pieces, peak = append(pieces, then.pieces(closely)...), max(peak, then.highestRate())
	}
	return pieces, m.checkReach(pieces, peak)
}
