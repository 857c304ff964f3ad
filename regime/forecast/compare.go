package forecast

import (
	"cmp"
	"context"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
)

// Compare forecasts each of one or more settings over a budget, on up to
// GOMAXPROCS workers. A constant setting costs what a stage of [Spectrum.Predict]
// does. Any other is followed update by update, or beyond 2,048 updates in short
// pieces, which moves its drift and noise by under 0.1%.
//
// It names a best only if the interval of every difference from it excludes 0, and
// no forecast has a warning: a setting that is forecast to diverge may in truth be
// the best. A wide grid therefore stays undecided, and its answers are
// [Comparison.ByBatch] and [Comparison.CriticalBatch].
func (s Spectrum) Compare(b Budget, settings []Setting) (Comparison, error) {
	courses, err := b.courses(context.Background(), settings)
	if err := cmp.Or(s.check(), err); err != nil {
		return Comparison{}, err
	}
	if err := canFollow(settings, s.sample.Weights != nil, s.sample.Version); err != nil {
		return Comparison{}, err
	}
	findings := s.followAll(context.Background(), courses)
	s.sample.warnOfOmissions(settings, findings)
	c := s.allowance.judge(courses, findings)
	c.StepSum, c.SGD = s.sample.StepSum, s.sample.Adam == nil
	return c, nil
}

// canFollow refuses settings that ask what a survey did not record.
func canFollow(settings []Setting, hasWeights bool, version int) error {
	if i := slices.IndexFunc(settings, func(s Setting) bool { return s.WeightDecay > 0 }); i >= 0 && !hasWeights {
		return check.Invalidf("settings[%d] has WeightDecay, which needs a survey with Options.Parameters", i)
	}
	if i := slices.IndexFunc(settings, func(s Setting) bool { return s.Clip > 0 }); i >= 0 && version == 1 {
		return check.Invalidf("settings[%d] has Clip, but a Spectrum of version 1 did not record the gradient's norm: survey again", i)
	}
	return nil
}

// An entry is one setting of a comparison that is being judged.
type entry struct {
	finding
	course course
	index  int
}

func (e entry) trusted() bool { return len(e.warnings) == 0 }

// leader returns the entry of least change among those with no warning, or among
// all if there are none such.
func leader(entries []entry) entry {
	if trusted := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !e.trusted() }); len(trusted) > 0 {
		entries = trusted
	}
	return slices.MinFunc(entries, func(a, b entry) int { return cmp.Compare(a.change.interval().Estimate, b.change.interval().Estimate) })
}

// judge returns all that follows from the findings.
func (a allowance) judge(courses []course, findings []finding) Comparison {
	entries := make([]entry, len(courses))
	for i := range entries {
		entries[i] = entry{findings[i], courses[i], i}
	}
	first := leader(entries)
	c := Comparison{Budget: courses[0].budget, Leader: first.index, Verdict: Decided}
	for _, e := range entries {
		r := a.result(e, first)
		c.Results = append(c.Results, r)
		switch {
		case r.RuledOut:
		case !e.trusted():
			c.Verdict = InDoubt
		case e.index != first.index && c.Verdict == Decided:
			c.Verdict = TooClose
		}
	}
	c.ByBatch, c.CriticalBatch = a.judgeGrid(entries, first)
	return c
}

func (a allowance) result(e, first entry) Result {
	o := a.outlook(e.finding, e.course.steps)
	r := Result{Setting: e.course.Setting, Steps: o.Steps, Change: o.Change, Sampling: o.Sampling, Drift: o.Drift, Noise: o.Noise, Warnings: o.Warnings}
	if e.index == first.index {
		return r
	}
	r.Behind = a.difference(e.finding, 1, first.finding)
	if behind := e.change.minus(1, first.change); !behind.overflowed() {
		r.BehindSampling = behind.margin()
	}
	alwaysDiverged := len(e.change.runs) > 0 && !slices.ContainsFunc(e.change.runs, check.IsFinite)
	r.RuledOut = e.trusted() && r.Behind.Low > 0 || alwaysDiverged
	return r
}
