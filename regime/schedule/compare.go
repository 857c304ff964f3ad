package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
)

// An Outcome is how one schedule ends, in a comparison.
type Outcome struct {
	Final estimator.Interval `json:"final"` // the loss after the last update

	// Behind is that loss less the leader's, and exactly 0 for the leader. It is
	// far surer than the two losses, whose errors mostly cancel. If Low is below 0,
	// the logs cannot tell this schedule from the leader.
	Behind estimator.Interval `json:"behind"`
}

// An ending is the last moment of a run.
type ending struct {
	state
	point
}

// Compare returns the outcome of each schedule, in the order given. A schedule is
// the rate of every update, and they may differ in length. The limits are those
// of [Law.Predict].
func (l Law) Compare(schedules ...[]float64) ([]Outcome, error) {
	if err := cmp.Or(l.validate(), check.AtLeast("the number of schedules", len(schedules), 1)); err != nil {
		return nil, err
	}
	endings := make([]ending, len(schedules))
	for i, rates := range schedules {
		end, err := l.endOf(rates)
		if err != nil {
			return nil, fmt.Errorf("schedules[%d]: %w", i, err)
		}
		endings[i] = end
	}
	leader := slices.MinFunc(endings, func(a, b ending) int { return cmp.Compare(a.loss(), b.loss()) })
	outcomes := make([]Outcome, len(endings))
	for i, end := range endings {
		outcomes[i].Final = interval(end.loss(), l.margin(&end.state, end.point))
		if end != leader {
			gap, margin := end.loss()-leader.loss(), l.differenceMargin(end, leader)
			outcomes[i].Behind = estimator.Interval{Estimate: gap, Low: gap - margin, High: gap + margin}
		}
	}
	return outcomes, nil
}

// endOf returns how a schedule ends, if the law can tell.
func (l *Law) endOf(rates []float64) (ending, error) {
	if err := cmp.Or(l.validate(), l.checkSchedule(rates)); err != nil {
		return ending{}, err
	}
	end := l.finish(state{}, rates)
	return end, l.checkStarted(&end.state)
}

// finish takes a run from a state through the rest of its rates.
func (l *Law) finish(s state, rest []float64) ending {
	s.advance(rest, l.Peak)
	modes := gammaSpread(l.Lag, l.Tail)
	return ending{s, l.at(&s, &modes)}
}

// BestCooldown returns the [Cooldown] or [SqrtCooldown] that gives the lowest final
// loss, and the rates multiplied by it. The argument rates is the whole run
// without a cooldown: usually a warm-up and then a constant. Its first done
// updates have been taken, and stay as they are; so does the warm-up.
//
// It tries every multiple of 5% of the run, and the longest cooldown that there is
// room for. The minimum is flat, and [Law.Compare] shows how little a neighbour
// loses. If no cooldown helps, the Shape is the zero value. The limits are those
// of [Law.Predict].
func (l Law) BestCooldown(rates []float64, done int) (Shape, []float64, error) {
	bestEnd, err := l.endOf(rates)
	if err != nil {
		return Shape{}, nil, err
	}
	n := len(rates)
	if done < 0 || done >= n {
		return Shape{}, nil, check.Invalidf("done is %d, must be from 0 to %d, to leave an update to plan", done, n-1)
	}
	warmup := slices.Index(rates, slices.Max(rates))
	room := float64(n-max(done, warmup)) / float64(n)

	var best Shape
	var before state // the run up to the cooldown, which the shorter ones carry on
	cooled := make([]float64, n)
	for twentieths := int(math.Ceil(20 * room)); twentieths > 0; twentieths-- {
		share := min(float64(twentieths)/20, room)
		start := n - int(math.Round(share*float64(n)))
		before.advance(rates[before.updates:start], l.Peak)
		for _, shape := range []Shape{Cooldown(share), SqrtCooldown(share)} {
			shape.apply(cooled, rates, start)
			end := l.finish(before, cooled[start:])
			if end.clock >= l.Start && end.loss() < bestEnd.loss() {
				best, bestEnd = shape, end
			}
		}
	}
	copy(cooled, rates)
	best.apply(cooled, rates, done)
	return best, cooled, nil
}

// apply sets dst to the rates times the shape, from update start on.
func (s Shape) apply(dst, rates []float64, start int) {
	for k := start; k < len(rates); k++ {
		dst[k] = rates[k] * s.at(float64(k)/float64(len(rates)))
	}
}
