package schedule

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/regime/schedule/internal/course"
	"github.com/gradregime/gradregime/regime/schedule/internal/modes"
)

// Choose returns the peak, batch, ramp and cooldown that end lowest after so many
// examples, among those that the logs can judge. If they gave no batches, examples
// counts updates. Any Peak, Batch, Ramp, warm-up or cooldown that within sets is kept, and its
// Steps is a cap. Its zero value leaves everything open.
//
// Choose tries other peaks and batches only where the logs differ in them, and never
// a peak above theirs. The batch may rise in a straight line to 2 or 4 times its start.
//
// The best of many forecasts is flattered by its errors, and Choose allows for that
// twice. A peak or batch must beat l.Best, made as long, by enough to pay for half a
// standard error of the gap, so that among plans that the logs cannot tell apart
// the one nearest to what was run wins. And the upper end of the interval gives all of that
// gain back.
//
// The limits are those of [Law.Predict]. The time does not grow with the length.
func (l Law) Choose(examples float64, within Recipe) (Recipe, error) {
	s, err := l.search(examples, within)
	if err != nil {
		return Recipe{}, err
	}
	best, _, err := s.choose()
	return best, err
}

const caution = 0.5 // standard errors

// Pieces to each part of a recipe, in a search and in its answer.
const roughly, closely = 10, 500

// A search looks for the best recipe of one length.
type search struct {
	rough, exact  *model
	examples      float64
	within, given Recipe // the second is as the caller gave it
}

func (l *Law) search(examples float64, within Recipe) (search, error) {
	filled := within
	filled.Steps, filled.Peak, filled.Batch = cmp.Or(within.Steps, 1), cmp.Or(within.Peak, 1), cmp.Or(within.Batch, 1)
	err := cmp.Or(l.validate(), check.Positive("examples", examples), filled.validate())
	switch {
	case err != nil:
		return search{}, err
	case l.Best.Steps == 0:
		return search{}, check.Errorf(ErrUndetermined, "the law does not record its logs' warm-up; fit it again")
	case !l.reach().batched && (within.Batch > 0 || within.Ramp != Shape{}):
		return search{}, errNoBatches
	}
	return search{l.model(modes.Coarse), l.model(modes.Fine), examples, within, within}, nil
}

// peaks returns those to try: half an octave apart, from the highest logged to half the lowest.
func (s search) peaks() (peaks []float64) {
	if s.within.Peak > 0 || !s.exact.severalPeaks() {
		return []float64{cmp.Or(s.within.Peak, s.exact.Peak)}
	}
	for peak := s.exact.Peak; 2*peak*rounding >= s.exact.lowestPeak; peak /= math.Sqrt2 {
		peaks = append(peaks, peak)
	}
	return append(peaks, s.exact.Best.Peak)
}

// batches returns those to try: an octave apart, from half the least logged to the limit.
func (s search) batches() (batches []float64) {
	if s.within.Batch > 0 || !s.exact.severalBatches() {
		return []float64{cmp.Or(s.within.Batch, s.exact.Best.Batch)}
	}
	_, most := s.exact.batchLimits()
	for batch := s.exact.leastBatch / 2; batch <= most*rounding; batch *= 2 {
		batches = append(batches, batch)
	}
	return batches
}

func (s search) ramps() []Shape {
	if s.within.Batch > 0 || s.within.Ramp != (Shape{}) || !s.exact.severalBatches() {
		return []Shape{s.within.Ramp}
	}
	return []Shape{{}, Ramp(2), Ramp(4)}
}

func (s search) shapes() []Shape {
	if s.within.Shape.Form != "" {
		return []Shape{s.within.Shape}
	}
	return append(cooldowns(1), Shape{})
}

// sized gives a recipe the steps that its examples take, and its warm-up.
func (s search) sized(r Recipe) Recipe {
	var growth float64
	for i := range 100 {
		growth += r.Ramp.at((float64(i)+0.5)/100) / 100
	}
	steps := min(max(math.Floor(s.examples/cmp.Or(r.Batch, 1)/growth*rounding), 1), math.MaxInt32)
	logged := math.Round(s.exact.Best.Shape.Warmup * float64(s.exact.Best.Steps))
	r.Steps, r.Shape.Warmup = int(steps), cmp.Or(s.given.Shape.Warmup, min(logged/steps, 1))
	return r
}

// check says why a recipe will not do.
func (s search) check(r Recipe, pieces []course.Piece) error {
	switch {
	case s.within.Steps > 0 && r.Steps > s.within.Steps && s.given.Batch == 0 && s.exact.batched:
		return check.Errorf(ErrUndetermined, "%s examples take %d steps at the largest batch that the logs can judge, over the cap of %d; "+
			"raise the cap, or add a run at a larger batch", encode.Number(s.examples), r.Steps, s.within.Steps)
	case s.within.Steps > 0 && r.Steps > s.within.Steps:
		return check.Invalidf("the run takes %d steps, over the cap of %d", r.Steps, s.within.Steps)
	case r.Shape.Warmup == 1:
		return check.Errorf(ErrUndetermined, "a run of %d steps ends within its warm-up; lengthen the run or shorten the warm-up", r.Steps)
	}
	return s.exact.checkReach(pieces, r.highestRate())
}

// familiar returns the end of the best log, were it as long as the plan and so
// constrained, under a shape.
func (s search) familiar(m *model, within Recipe, shape Shape, count int) *ending {
	r := Recipe{Peak: cmp.Or(within.Peak, m.Best.Peak), Batch: cmp.Or(within.Batch, m.Best.Batch), Shape: shape}
	return m.finish(state{}, s.sized(r).pieces(count))
}

// price is the final loss of a recipe, and what it must pay for being unlike the familiar run of its shape.
func (s search) price(r Recipe, familiar *ending) float64 {
	m := s.rough
	end := m.finish(state{}, r.pieces(roughly))
	switch {
	case end.clock < m.Start:
		return math.MaxFloat64
	case familiar.clock < m.Start:
		return end.loss()
	}
	// The law overrates a ramp, so each factor of e in it must also pay for a misfit.
	ramp := m.Misfit * math.Abs(math.Log(r.Ramp.at(1))) * end.loss()
	return end.loss() + caution*m.differenceMargin(end, familiar)/normal95 + ramp
}

func (s search) choose() (best Recipe, end *ending, err error) {
	lowest := math.Inf(1)
	for _, batch := range s.batches() {
		for _, ramp := range s.ramps() {
			r := s.sized(Recipe{Peak: cmp.Or(s.within.Peak, s.exact.Best.Peak), Shape: s.shapes()[0], Batch: batch, Ramp: ramp})
			if refusal := s.check(r, r.pieces(roughly)); refusal != nil {
				// Of the steady batches, the largest comes nearest to a cap, and the least to a warm-up.
				if ramp == s.within.Ramp && (err == nil || r.Shape.Warmup < 1) {
					err = refusal
				}
				continue
			}
			if r, cost := s.tune(r); cost < lowest {
				best, lowest = r, cost
			}
		}
	}
	if best.Steps == 0 {
		return Recipe{}, nil, err
	}
	return s.judge(best)
}

// tune finds the cooldown that ends lowest and the peak of least price, in turn. They barely interact.
func (s search) tune(r Recipe) (Recipe, float64) {
	loss := func(r Recipe) float64 {
		if end := s.rough.finish(state{valuesOnly: true}, r.pieces(roughly)); end.clock >= s.rough.Start {
			return end.loss()
		}
		return math.MaxFloat64
	}
	coolDown := func() {
		least, other := math.Inf(1), r
		for _, shape := range s.shapes() {
			other.Shape = shape.WithWarmup(r.Shape.Warmup)
			other.Shape.Share = min(shape.Share, 1-r.Shape.Warmup)
			if end := loss(other); end < least {
				r, least = other, end
			}
		}
	}
	coolDown()
	for range 2 {
		familiar := s.familiar(s.rough, s.within, r.Shape, roughly)
		lowest, other := s.price(r, familiar), r
		for _, other.Peak = range s.peaks() {
			if cost := s.price(other, familiar); cost < lowest {
				r, lowest = other, cost
			}
		}
		coolDown()
	}
	return r, s.price(r, s.familiar(s.rough, s.within, r.Shape, roughly))
}

// judge gives a chosen recipe its final loss.
func (s search) judge(r Recipe) (Recipe, *ending, error) {
	pieces := r.pieces(closely)
	end := s.exact.finish(state{}, pieces)
	if err := cmp.Or(s.check(r, pieces), s.exact.checkStarted(&end.state)); err != nil {
		return Recipe{}, nil, err
	}
	r.Outcome = s.exact.outcome(end, end)
	if familiar := s.familiar(s.exact, s.given, cmp.Or(s.given.Shape, s.exact.Best.Shape), closely); familiar.clock >= s.exact.Start {
		r.Final.High += max(0, familiar.loss()-end.loss())
	}
	return r, end, nil
}
