package course

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/margin"
)

// This file finds what no law describes: a run that went wrong, a sudden fall of
// the loss, and logs that cannot be of one model.

// cooled is the share of its noisiness below which a run shows what noise adds.
const cooled = 0.7

// The rise of the log loss, beyond its scatter, that marks a run as lost.
const (
	divergence   = 0.05
	riseOnceCool = 0.005 // where the noise has fallen meanwhile, and should have lowered it
)

// checkDivergence refuses a run that ends well above a loss that it had reached
// before, unless more noise explains that. Medians let a spike pass.
func (c Course) checkDivergence() error {
	n, end := len(c.Observed), c.Last()
	for _, width := range []int{3, max(5, n/10) | 1} {
		for i := 0; i+width < n; i++ {
			then := c.Observed[i+width/2]
			// Noise builds up slowly, so a loss counts as quiet for a while after a rise.
			if slices.ContainsFunc(c.Observed[max(0, i-n/5):i+width], func(o Observation) bool { return o.noisiness() < cooled*end.noisiness() }) {
				continue
			}
			before, after := medianLoss(c.Observed[i:i+width]), medianLoss(c.Observed[n-width:])
			if after-before <= riseOnceCool {
				continue
			}
			rise := after - before - 9*scatter(c.Observed[n/10:])/math.Sqrt(float64(width))
			switch {
			case rise > divergence:
				return check.Errorf(check.ErrUndetermined, "the loss rose from %.4g at step %d to %.4g at the end, so the run diverged or overfitted; "+
					"leave it out, or run it again at a lower rate", math.Exp(before), then.Step, math.Exp(after))
			case rise > 0 && width > 3 && c.Observed[n-1-width/2].noisiness() < cooled*then.noisiness():
				return check.Errorf(check.ErrUndetermined, "the loss rose from %.4g at step %d to %.4g through a cooldown, so the run overfits; "+
					"train for fewer steps or on more data", math.Exp(before), then.Step, math.Exp(after))
			}
		}
	}
	return nil
}

// At a steady rate and batch, a power law falls less in each stretch than in the one
// before, if each is longer by the same factor. A surge is a stretch that falls much
// more than an earlier one, as when a model suddenly learns to copy.
const (
	stretch    = 1.4
	surgeRatio = 1.5
	leastSurge = 0.01 // of the log loss
)

// YoungUpdates is the number within which a model may still be on its first plateau.
const YoungUpdates = 1000

// Young reports whether a surge came too late to show the trend after it.
func (c Course) Young() bool { return 3*c.surge() > float64(c.Last().Step) }

// surge returns the step by which the last surge was over, or 0.
func (c Course) surge() (step float64) {
	first := slices.IndexFunc(c.Observed, func(o Observation) bool { return o.Step >= c.Warmup })
	if first < 0 {
		return 0
	}
	steady := c.Observed[first:]
	for i, o := range steady {
		if o.rate < 0.95*c.Peak || math.Abs(math.Log(o.batch/steady[0].batch)) > math.Log(SameBatch) {
			steady = steady[:i]
			break
		}
	}
	if len(steady) < minLosses {
		return 0
	}
	smooth := func(i int) float64 {
		if i == 0 || i == len(steady)-1 {
			return steady[i].LogLoss
		}
		return medianLoss(steady[i-1 : i+2])
	}
	at := func(step float64) float64 {
		i := 1 + slices.IndexFunc(steady[1:], func(o Observation) bool { return float64(o.Step)*Rounding >= step })
		from, to := float64(steady[i-1].Step), float64(steady[i].Step)
		return smooth(i-1) + (smooth(i)-smooth(i-1))*math.Log(step/from)/math.Log(to/from)
	}
	end := float64(steady[len(steady)-1].Step)
	enough, least := max(leastSurge, 5*scatter(steady[len(steady)/3:])), math.Inf(1)
	for j := math.Floor(math.Log(end/float64(steady[0].Step))/math.Log(stretch)) - 1; j >= 0; j-- {
		to := end / math.Pow(stretch, j)
		fall := at(to/stretch) - at(to)
		if fall > surgeRatio*least && fall-least > enough {
			step = to
		}
		least = min(least, fall)
	}
	return step
}

// Two logs contradict each other if the law must leave their log losses this far
// apart, beyond their scatter. It errs more between peaks and batches.
const (
	apartIfAlike = 0.015
	apartIfNot   = 0.08
)

// CheckAgreement names the two logs that most contradict each other, given the
// law's errors on each.
func CheckAgreement(courses []Course, misses [][]float64) (err error) {
	offsets, doubts := make([]float64, len(courses)), make([]float64, len(courses))
	for i, c := range courses {
		offsets[i] = margin.Median(misses[i])
		doubts[i] = 3 * scatter(c.Observed) / math.Sqrt(float64(len(misses[i])))
	}
	var worst float64
	for i, a := range courses {
		for j, b := range courses {
			allowed := apartIfNot
			if math.Abs(math.Log(a.Peak/b.Peak)) < math.Log(SamePeak) && math.Abs(math.Log(a.MeanBatch()/b.MeanBatch())) < math.Log(SameBatch) {
				allowed = apartIfAlike
			}
			if gap := offsets[j] - offsets[i]; gap > allowed+doubts[i]+doubts[j] && gap > worst {
				remedy := "check that they are of one model, data and optimiser and log the same loss, or leave one out"
				if steps := a.Last().Step; steps < min(YoungUpdates, b.Last().Step) {
					remedy = fmt.Sprintf("its %d updates may be too few to reach the trend, so leave it out", steps)
				}
				worst, err = gap, check.Errorf(check.ErrUndetermined, "%s and %s disagree: the first lies %s%% higher than their rates and batches explain; %s",
					a.Name, b.Name, encode.Number(100*math.Expm1(gap)), remedy)
			}
		}
	}
	return err
}
