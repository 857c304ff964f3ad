package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/regime/schedule/internal/course"
	"github.com/gradregime/gradregime/regime/schedule/internal/modes"
)

// A Plan is a run that is yet to be made.
type Plan struct {
	Rates []float64 // the learning rate of every update

	// Batches is the size of every update, in the unit of the logs. One value holds
	// throughout. None means the logs' own, which is an error if they differ.
	Batches []float64

	// Then, if it has Steps, is how the run goes on after its Rates, which may be
	// none. A Recipe takes no time or memory for its length.
	Then Recipe
}

// An Outcome is how one schedule ends, in a comparison.
type Outcome struct {
	Final estimator.Interval `json:"final"` // the loss after the last update

	// Behind is that loss less the leader's, and exactly 0 for the leader. It is
	// surer than the two losses where the plans share a peak and batch. If Low is below 0,
	// the logs cannot tell this schedule from the leader.
	Behind estimator.Interval `json:"behind"`
}

// Compare is [Law.ComparePlans] at the logs' own batch. A schedule is the rate of
// every update.
func (l Law) Compare(schedules ...[]float64) ([]Outcome, error) {
	plans := make([]Plan, len(schedules))
	for i, rates := range schedules {
		plans[i].Rates = rates
	}
	return l.compare("schedules", plans)
}

// ComparePlans returns the outcome of each plan, in the order given. They may differ
// in length. The limits are those of [Law.Predict].
func (l Law) ComparePlans(plans ...Plan) ([]Outcome, error) { return l.compare("plans", plans) }

func (l *Law) compare(name string, plans []Plan) ([]Outcome, error) {
	if err := cmp.Or(l.validate(), check.AtLeast("the number of "+name, len(plans), 1)); err != nil {
		return nil, err
	}
	m := l.model(modes.Fine)
	endings := make([]*ending, len(plans))
	for i, plan := range plans {
		pieces, err := m.cut(plan)
		if err == nil {
			endings[i] = m.finish(state{}, pieces)
			err = m.checkStarted(&endings[i].state)
		}
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", name, i, err)
		}
	}
	leader := slices.MinFunc(endings, func(a, b *ending) int { return cmp.Compare(a.loss(), b.loss()) })
	outcomes := make([]Outcome, len(endings))
	for i, end := range endings {
		outcomes[i] = m.outcome(end, leader)
	}
	return outcomes, nil
}

func (m *model) outcome(end, leader *ending) Outcome {
	o := Outcome{Final: interval(end.loss(), m.margin(&end.state, &end.point))}
	if *end != *leader {
		gap, margin := end.loss()-leader.loss(), m.differenceMargin(end, leader)
		o.Behind = estimator.Interval{Estimate: gap, Low: gap - margin, High: gap + margin}
	}
	return o
}

// BestCooldown returns the [Cooldown] or [SqrtCooldown] that gives the lowest final
// loss, and the rates multiplied by it. The argument rates is the whole run
// without a cooldown: usually a warm-up and then a constant. Its first done
// updates have been taken, and stay as they are; so does the warm-up.
//
// It tries every multiple of 5% of the run, and the longest cooldown that there is
// room for. The minimum is flat, and [Law.Compare] shows how little a neighbour
// loses. If no cooldown helps, the Shape is the zero value. The batches and the
// limits are those of [Law.Predict].
func (l Law) BestCooldown(rates []float64, done int, batches ...float64) (Shape, []float64, error) {
	if err := l.validate(); err != nil {
		return Shape{}, nil, err
	}
	m := l.model(modes.Fine)
	pieces, err := m.cut(Plan{Rates: rates, Batches: batches})
	if err != nil {
		return Shape{}, nil, err
	}
	bestEnd, n := m.finish(state{valuesOnly: true}, pieces), len(rates)
	if err := m.checkStarted(&bestEnd.state); err != nil {
		return Shape{}, nil, err
	}
	if done < 0 || done >= n {
		return Shape{}, nil, check.Invalidf("done is %d, must be from 0 to %d, to leave an update to plan", done, n-1)
	}
	warmup := slices.Index(rates, slices.Max(rates))

	var best Shape
	for _, shape := range cooldowns(float64(n-max(done, warmup)) / float64(n)) {
		end := m.finish(state{valuesOnly: true}, shape.times(pieces, float64(n)))
		if end.clock >= l.Start && end.loss() < bestEnd.loss() {
			best, bestEnd = shape, end
		}
	}
	cooled := slices.Clone(rates)
	for k := done; k < n; k++ {
		cooled[k] *= best.at(float64(k) / float64(n))
	}
	return best, cooled, nil
}

// cooldowns returns both forms at every multiple of 5% of a run, up to all the room there is.
func cooldowns(room float64) (shapes []Shape) {
	for twentieths := range int(math.Ceil(20 * room)) {
		share := min(float64(twentieths+1)/20, room)
		shapes = append(shapes, Cooldown(share), SqrtCooldown(share))
	}
	return shapes
}

// times returns the pieces of a run of n updates, with their rates times the shape.
func (s Shape) times(pieces []course.Piece, n float64) []course.Piece {
	pieces = slices.Clone(pieces)
	var from float64
	for i := range pieces {
		p := &pieces[i]
		mean, tilt := s.over(from, p.Updates, n)
		p.Rate, p.Tilt, from = p.Rate*mean, p.Tilt+tilt, from+p.Updates
	}
	return pieces
}
