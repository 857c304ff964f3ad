package forecast

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
)

const (
	// enoughGain is the share of the leader's gain at which a batch is as good.
	enoughGain = 0.9

	// maxChangeOverLoss is how far a run may go, for the model to tell that a
	// larger step would do worse.
	maxChangeOverLoss = 0.25
)

// A BestStep is the answer of a [Comparison] for one batch size.
type BestStep struct {
	Batch int `json:"batch"`

	// Leader indexes the result of least Change among those of this batch size
	// with no warning.
	Leader int `json:"leader"`

	// Step is that result's. The bounds take in the stable steps that the margins
	// cannot rank behind it, and those whose gain a warning says is understated. A
	// bound is 0 or +Inf if the step there has a warning or is the last that was tried.
	//
	// High is also +Inf if the forecast's |drift| + noise is over a quarter of the
	// loss. Real runs that go so far often find flatter ground, and do best with a
	// step several times as large.
	Step estimator.Interval `json:"step"`
}

// A ladder is the settings of one batch size.
type ladder struct {
	entries []entry // by rising step
	best    entry
	wentFar bool // the best is past maxChangeOverLoss
}

func (e entry) step() float64 { return e.course.Method.Step }

func (e entry) blowsUp() bool { return e.has(WarnUnstable) || e.has(WarnDiverged) }

// understated reports whether the gain may be far greater than forecast.
func (e entry) understated() bool {
	return e.has(WarnTooShallow) || e.has(WarnLargeDrift) && e.drift < 0
}

func (a allowance) judgeGrid(entries []entry, first entry) (byBatch []BestStep, criticalBatch estimator.Interval) {
	groups := map[int][]entry{}
	for _, e := range entries {
		groups[e.course.Batch] = append(groups[e.course.Batch], e)
	}
	var ladders []ladder
	for _, batch := range slices.Sorted(maps.Keys(groups)) {
		s := ladder{entries: groups[batch], best: leader(groups[batch])}
		if !s.best.trusted() {
			continue
		}
		slices.SortStableFunc(s.entries, func(a, b entry) int { return cmp.Compare(a.step(), b.step()) })
		s.wentFar = s.best.size() > maxChangeOverLoss*a.loss
		ladders, byBatch = append(ladders, s), append(byBatch, BestStep{batch, s.best.index, a.stepRange(s)})
	}
	return byBatch, a.criticalBatch(ladders, first)
}

func (s ladder) isLowest(e entry) bool  { return e.step() == s.entries[0].step() }
func (s ladder) isHighest(e entry) bool { return e.step() == s.entries[len(s.entries)-1].step() }

func (a allowance) stepRange(s ladder) estimator.Interval {
	contenders := slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool {
		return e.blowsUp() || !e.understated() && a.difference(e.finding, 1, s.best.finding).Low > 0
	})
	low, high := contenders[0], contenders[len(contenders)-1]
	steps := estimator.Interval{Estimate: s.best.step(), Low: low.step(), High: high.step()}
	if s.isLowest(low) || !low.trusted() {
		steps.Low = 0
	}
	if s.isHighest(high) || !high.trusted() || s.wentFar {
		steps.High = math.Inf(1)
	}
	return steps
}

// mayDoBetter reports whether a batch's gain was cut short by the steps that were
// tried or trusted, and not by its noise or by stability.
func (s ladder) mayDoBetter() bool {
	return s.wentFar || s.isLowest(s.best) || s.isHighest(s.best) || slices.ContainsFunc(s.entries, func(e entry) bool {
		promising := e.understated() || e.change.estimate < s.best.change.estimate
		return promising && !e.blowsUp() && !e.has(WarnNearlyUnstable)
	})
}

// criticalBatch walks the batches in the order in which their gain rises. The
// estimate is the first that gains enough. One bound follows the last before it that
// surely does not, and the other is the first that surely does.
func (a allowance) criticalBatch(ladders []ladder, first entry) estimator.Interval {
	before, after := 0.0, math.Inf(1) // the limits at the two ends of the walk
	if first.course.budget.Examples > 0 {
		slices.Reverse(ladders)
		before, after = after, before
	}
	leaderIsFirm := slices.ContainsFunc(ladders, func(s ladder) bool { return s.best.index == first.index && !s.mayDoBetter() })
	var estimate float64
	for i, s := range ladders {
		batch, shortfall := float64(s.best.course.Batch), a.difference(s.best.finding, enoughGain, first.finding)
		if estimate == 0 && shortfall.Estimate < 0 {
			estimate = batch
		}
		if i+1 == len(ladders) {
			break // no batch beyond the last shows that the gain has stopped rising
		}
		if estimate == 0 && shortfall.Low >= 0 && !s.mayDoBetter() {
			before = float64(ladders[i+1].best.course.Batch)
		}
		if shortfall.High < 0 && leaderIsFirm {
			after = batch
			break
		}
	}
	if estimate == 0 {
		return estimator.Interval{Estimate: math.Inf(1), High: math.Inf(1)}
	}
	return estimator.Interval{Estimate: estimate, Low: min(before, after), High: max(before, after)}
}
