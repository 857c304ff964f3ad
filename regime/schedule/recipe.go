package schedule

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/regime/schedule/internal/course"
)

// A Recipe is a run in a few numbers, with how it is forecast to end.
type Recipe struct {
	Steps int     `json:"steps"`
	Peak  float64 `json:"peak"`
	Shape Shape   `json:"shape"`          // of the rate: the warm-up and the cooldown
	Batch float64 `json:"batch,omitzero"` // at the start; 0 means the logs' own
	Ramp  Shape   `json:"ramp,omitzero"`  // of the batch

	Outcome `json:"outcome"`
}

// Plan returns the rate and the batch of every update. A steady batch is one value.
// Those of a ramp are not rounded, since their unit is the logs'.
func (r Recipe) Plan() (p Plan, err error) {
	if err := r.validate(); err != nil {
		return Plan{}, err
	}
	if p.Rates, err = r.Shape.Rates(r.Peak, r.Steps); err != nil || r.Batch == 0 {
		return p, err
	}
	if p.Batches = []float64{r.Batch}; r.Ramp != (Shape{}) {
		p.Batches, err = r.Ramp.Rates(r.Batch, r.Steps)
	}
	return p, err
}

func (r Recipe) validate() error {
	err := cmp.Or(check.AtLeast("Steps", r.Steps, 1), check.Positive("Peak", r.Peak), check.NonNegative("Batch", r.Batch), r.Shape.validate(), r.Ramp.validate())
	if err == nil && (r.Ramp.Warmup > 0 || r.Ramp.at(1) == 0) {
		return check.Invalidf("the Ramp is %q, which takes the batch to 0", r.Ramp)
	}
	if err == nil && r.Batch == 0 && r.Ramp != (Shape{}) {
		return check.Invalidf("the Ramp is %q, but there is no Batch to start from", r.Ramp)
	}
	return err
}

func (r Recipe) highestRate() float64 { return r.Peak * max(1, r.Shape.at(1)) }

// pieces cuts the warm-up, the hold and the cooldown into that many pieces each,
// without going through the updates. The pieces are shortest near the corners.
func (r Recipe) pieces(count int) (pieces []course.Piece) {
	n, from := float64(r.Steps), 0.0
	for _, corner := range []float64{r.Shape.Warmup, max(1-r.Shape.Share, r.Shape.Warmup), 1} {
		start, length := from, math.Round(corner*n)-from
		for i := 1; i <= count; i++ {
			x := float64(i) / float64(count)
			if updates := start + math.Round(length*x*x*(3-2*x)) - from; updates > 0 {
				rate, tilt := r.Shape.over(from, updates, n)
				batch, _ := r.Ramp.over(from, updates, n)
				pieces = append(pieces, course.Piece{Updates: updates, Rate: r.Peak * rate, Batch: cmp.Or(r.Batch, 1) * batch, Tilt: tilt})
				from += updates
			}
		}
	}
	return pieces
}

// over returns the mean of a shape over some updates of a run of n, by Simpson's
// rule, and its rise as a share of that.
func (s Shape) over(from, updates, n float64) (mean, tilt float64) {
	first, last := s.at(from/n), s.at((from+updates-1)/n)
	mean = (first + 4*s.at((from+(updates-1)/2)/n) + last) / 6
	if mean == 0 || updates == 1 {
		return mean, 0
	}
	return mean, (last - first) / mean * updates / (updates - 1)
}
