package course

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
)

// This file picks the part of a course that is fitted, and says what it shows.

const (
	minLosses = 12

	// minSpan is the least ratio of the last fitted step to the first that shows a trend.
	minSpan = 1.25

	// A run is fitted from this share of its examples, and from this many warm-ups.
	startShare, startWarmups = 0.05, 1.4
)

// FromStart drops the observations that come before the law holds.
func (c Course) FromStart() Course {
	end := c.Last()
	start := min(max(startWarmups*float64(c.Warmup), c.surge()), float64(end.Step)/2)
	c.Observed = c.Observed[slices.IndexFunc(c.Observed, func(o Observation) bool {
		return float64(o.Step) >= start && o.Examples > startShare*Rounding*end.Examples
	}):]
	return c
}

// CheckEnough refuses courses from whose starts on too little can be learnt.
func CheckEnough(courses []Course) error {
	count, first, last := 0, math.MaxInt, 0
	for _, c := range courses {
		c = c.FromStart()
		count, first, last = count+len(c.Observed), min(first, c.Observed[0].Step), max(last, c.Last().Step)
	}
	switch {
	case count < minLosses:
		return check.Errorf(check.ErrUndetermined, "%d losses come after the start of training, and the law needs %d; log the loss more often", count, minLosses)
	case float64(last) < minSpan*float64(first):
		return check.Errorf(check.ErrUndetermined, "the losses begin at step %d, too late to show the trend; add the log from before the checkpoint", first)
	case !slices.ContainsFunc(courses, Course.showsNoise):
		return check.Errorf(check.ErrUndetermined, "no loss was logged after the rate fell by %.0f%%, so noise looks the same as the trend; %s",
			100*(1-cooled), RunCooldown)
	}
	return nil
}

// RunCooldown is the advice for logs that do not show their noise.
const RunCooldown = "add a run that holds the peak rate and then cools down to 0, as from a checkpoint of a constant run"

// showsNoise reports whether a fitted loss comes after the noise has fallen.
func (c Course) showsNoise() bool {
	var noisiest float64
	start := c.FromStart().Observed[0].Step
	return slices.ContainsFunc(c.Observed, func(o Observation) bool {
		noisiest = max(noisiest, o.noisiness())
		return o.Step >= start && o.noisiness() < cooled*noisiest
	})
}

// Holds reports whether the rate is still near its peak a third of the way in, or later.
func (c Course) Holds() bool {
	return slices.ContainsFunc(c.Observed, func(o Observation) bool { return o.rate >= 0.9*c.Peak && 3*o.Step >= c.Last().Step })
}

// Beginnings returns the courses up to a share of their examples.
func Beginnings(courses []Course, share float64) (cut []Course) {
	for _, c := range courses {
		if count := slices.IndexFunc(c.Observed, func(o Observation) bool { return o.Examples > share*Rounding*c.Last().Examples }); count > 0 {
			c.Observed = c.Observed[:count]
			c.Pieces = c.Pieces[:c.Last().Pieces]
			cut = append(cut, c)
		}
	}
	return cut
}
