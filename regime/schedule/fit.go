package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
)

const (
	minLosses = 12 // for seven parameters, and a misfit

	// minSpan is the least ratio of the last fitted clock to the first that shows a trend.
	minSpan = 1.25

	// unknownNoise is the standard error of log B at which the logs have added
	// little to the prior's 2.
	unknownNoise = 1.5

	// leastMisfit is the closest that the law is trusted to follow real losses.
	leastMisfit = 0.0005
)

// Fit returns the law that the runs follow. They must be runs of one model, with
// the same data, batch size and optimiser. One run with a cooldown is enough.
//
// The first part of a run does not follow the law, and Fit leaves it out: 5% of
// the longest clock, or up to 40% where the rest then fits much better. Losses
// that were logged often are averaged, and spikes count for little.
//
// The error is an [ErrUndetermined] if a run diverged, or if the losses that are
// left number under 12, all lie in the last fifth of the clock, include none from
// after the rate fell by 30%, or scatter too much to show what noise adds.
//
// The result does not depend on the order of the runs or, but for rounding, on
// the units of the rates and losses. Time is linear in the number of updates.
func Fit(runs ...Run) (Law, error) {
	if err := check.AtLeast("the number of runs", len(runs), 1); err != nil {
		return Law{}, err
	}
	var law Law
	for i, run := range runs {
		if err := run.validate(); err != nil {
			return Law{}, fmt.Errorf("runs[%d]: %w", i, err)
		}
		law.Updates = max(law.Updates, len(run.logged()))
		for _, rate := range run.logged() {
			law.Peak = max(law.Peak, rate)
		}
	}
	if err := check.Positive("the largest rate before a logged loss", law.Peak); err != nil {
		return Law{}, err
	}
	observed := make([][]observation, len(runs))
	for i, run := range runs {
		observed[i] = run.observe(law.Peak)
		if err := checkDivergence(observed[i]); err != nil {
			return Law{}, fmt.Errorf("runs[%d]: %w", i, err)
		}
	}
	// Sums round differently in another order.
	slices.SortFunc(observed, func(a, b []observation) int {
		return slices.CompareFunc(a, b, func(a, b observation) int {
			return cmp.Or(cmp.Compare(a.clock, b.clock), cmp.Compare(a.logLoss, b.logLoss))
		})
	})
	law, err := fitFromBestStart(law, observed)
	if err == nil && law.Covariance[noiseAt][noiseAt] > square(unknownNoise) {
		return Law{}, check.Errorf(ErrUndetermined, "the losses stray %s%% from the law, which hides what noise adds; "+
			"log the loss of one fixed set of examples or cool down for longer, and check that the runs are of one model", encode.Number(100*law.Misfit))
	}
	return law, err
}

// fitFromBestStart fits from several starts, and keeps the earliest whose misfit
// is near the least: early losses say most about the trend, if they follow the law.
func fitFromBestStart(law Law, runs [][]observation) (Law, error) {
	var longest float64
	for _, run := range runs {
		longest = max(longest, run[len(run)-1].clock)
	}
	var laws []Law
	for _, share := range []float64{0.05, 0.1, 0.2, 0.4} {
		late := after(share*longest, runs)
		if err := checkEnough(slices.Concat(late...)); err != nil {
			if len(laws) == 0 {
				return Law{}, err
			}
			break
		}
		fitted, err := newProblem(law, late).solve()
		if err != nil {
			return Law{}, err
		}
		laws = append(laws, fitted)
		if fitted.Misfit <= 2*leastMisfit {
			break // no later start could be chosen
		}
	}
	least := slices.MinFunc(laws, func(a, b Law) int { return cmp.Compare(a.Misfit, b.Misfit) }).Misfit
	return laws[slices.IndexFunc(laws, func(l Law) bool { return l.Misfit <= 2*max(least, leastMisfit) })], nil
}

// after returns what is left of the runs once their clocks have passed start.
func after(start float64, runs [][]observation) (late [][]observation) {
	for _, run := range runs {
		if first := slices.IndexFunc(run, func(o observation) bool { return o.clock > start }); first >= 0 {
			late = append(late, run[first:])
		}
	}
	return late
}

func checkEnough(observations []observation) error {
	if len(observations) < minLosses {
		return check.Errorf(ErrUndetermined, "%d losses come after the first 5%% of training, and the law needs %d; log the loss more often",
			len(observations), minLosses)
	}
	byClock := func(a, b observation) int { return cmp.Compare(a.clock, b.clock) }
	first, last := slices.MinFunc(observations, byClock), slices.MaxFunc(observations, byClock)
	if last.clock < minSpan*first.clock {
		return check.Errorf(ErrUndetermined, "the losses begin at step %d, too late to show the trend; add the log from before the checkpoint",
			first.updates)
	}
	if !slices.ContainsFunc(observations, func(o observation) bool { return o.cooled }) {
		return check.Errorf(ErrUndetermined, "no loss was logged after the rate fell by %.0f%%, so noise looks the same as the trend; %s",
			100*(1-cooledRate), runCooldown)
	}
	return nil
}
