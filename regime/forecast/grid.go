package forecast

import (
	"maps"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
)

const (
	// enoughGain is the share of the leader's gain at which a batch is as good.
	enoughGain = 0.9

	// maxReachOverLoss is how far a run may go, for the model to tell that a
	// larger step would do worse.
	maxReachOverLoss = 0.25
)

// A BestStep is the answer of a [Comparison] for one batch size.
type BestStep struct {
	Batch int `json:"batch"`

	// Leader indexes the result of least Change among those of this batch size
	// with no warning.
	Leader int `json:"leader"`

	// Step is that result's. The bounds take in the stable steps that sampling
	// error cannot rank behind it, and those whose gain a warning says is
	// understated. A bound is 0 or +Inf if the step there has a warning or is the
	// last that was tried.
	//
	// High is also +Inf if the forecast's |drift| + noise is over a quarter of the
	// loss. Real runs that go so far often find flatter ground, and do best with a
	// step several times as large.
	Step estimator.Interval `json:"step"`
}

func (c *Comparison) judgeGrid(changes []sampled, loss float64) {
	groups := map[int][]int{}
	for i, r := range c.Results {
		groups[r.Setting.Batch] = append(groups[r.Setting.Batch], i)
	}
	understated := map[int]bool{}
	for _, batch := range slices.Sorted(maps.Keys(groups)) {
		leader := c.leaderAmong(groups[batch])
		r := c.Results[leader]
		if !r.trusted() {
			continue
		}
		best := BestStep{batch, leader, c.stepRange(groups[batch], leader, changes)}
		understated[batch] = c.mayDoBetter(groups[batch], leader)
		if math.Abs(r.Drift)+r.Noise > maxReachOverLoss*loss {
			best.Step.High, understated[batch] = math.Inf(1), true
		}
		c.ByBatch = append(c.ByBatch, best)
	}
	c.CriticalBatch = c.criticalBatch(changes, understated)
}

func (r Result) blowsUp() bool {
	return slices.Contains(r.Warnings, WarnUnstable) || slices.Contains(r.Warnings, WarnDiverged)
}

// understated reports whether the gain may be far greater than forecast.
func (r Result) understated() bool {
	return slices.Contains(r.Warnings, WarnTooShallow) || slices.Contains(r.Warnings, WarnLargeDrift) && r.Drift < 0
}

// isEdge reports whether no step of a group is below, or above, that of result i.
func (c *Comparison) isEdge(group []int, i int) (lowest, highest bool) {
	step := c.Results[i].Setting.Method.Step
	return !slices.ContainsFunc(group, func(j int) bool { return c.Results[j].Setting.Method.Step < step }),
		!slices.ContainsFunc(group, func(j int) bool { return c.Results[j].Setting.Method.Step > step })
}

func (c *Comparison) stepRange(group []int, leader int, changes []sampled) estimator.Interval {
	step := func(i int) float64 { return c.Results[i].Setting.Method.Step }
	low, high := leader, leader
	for _, i := range group {
		switch r := c.Results[i]; {
		case r.blowsUp() || !r.understated() && changes[i].minus(1, changes[leader]).Low > 0:
		case step(i) < step(low):
			low = i
		case step(i) > step(high):
			high = i
		}
	}
	steps := estimator.Interval{Estimate: step(leader), Low: step(low), High: step(high)}
	if lowest, _ := c.isEdge(group, low); lowest || !c.Results[low].trusted() {
		steps.Low = 0
	}
	if _, highest := c.isEdge(group, high); highest || !c.Results[high].trusted() {
		steps.High = math.Inf(1)
	}
	return steps
}

// mayDoBetter reports whether a batch's gain was cut short by the steps that were
// tried or trusted, and not by its noise or by stability.
func (c *Comparison) mayDoBetter(group []int, leader int) bool {
	lowest, highest := c.isEdge(group, leader)
	return lowest || highest || slices.ContainsFunc(group, func(i int) bool {
		r := c.Results[i]
		return (r.understated() || r.Change.Estimate < c.Results[leader].Change.Estimate) && !r.blowsUp() && !slices.Contains(r.Warnings, WarnNearlyUnstable)
	})
}

func (c *Comparison) criticalBatch(changes []sampled, understated map[int]bool) estimator.Interval {
	// In this order the gain rises, from the limit before the first to that after the last.
	batches, before, after := slices.Clone(c.ByBatch), 0.0, math.Inf(1)
	if c.Budget.Examples > 0 {
		slices.Reverse(batches)
		before, after = after, before
	}
	shortfall := func(b BestStep) estimator.Interval { return changes[b.Leader].minus(enoughGain, changes[c.Leader]) }
	likely := slices.IndexFunc(batches, func(b BestStep) bool { return shortfall(b).Estimate < 0 })
	if likely < 0 {
		return estimator.Interval{Estimate: math.Inf(1), High: math.Inf(1)}
	}
	for i := likely; i > 0; i-- {
		if b := batches[i-1]; shortfall(b).Low >= 0 && !understated[b.Batch] {
			before = float64(batches[i].Batch)
			break
		}
	}
	sure := slices.IndexFunc(batches[:len(batches)-1], func(b BestStep) bool { return shortfall(b).High < 0 })
	if sure >= 0 && !understated[c.Results[c.Leader].Setting.Batch] {
		after = float64(batches[sure].Batch)
	}
	return estimator.Interval{Estimate: float64(batches[likely].Batch), Low: min(before, after), High: max(before, after)}
}
