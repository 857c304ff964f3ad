package schedule

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/internal/check"
)

// A Run is the log of one training run. The losses may be validation losses or
// noisy training losses, at any spacing, but all runs must log the same kind. A
// run that branches from a checkpoint gives its Rates from the very beginning.
type Run struct {
	Rates  []float64 // the learning rate of every update
	Steps  []int     // how many updates came before each loss, in rising order
	Losses []float64

	Batches []float64 // the size of every update, in any one unit; nil if all runs have the same
}

func (r Run) validate() error {
	if len(r.Steps) != len(r.Losses) {
		return check.Invalidf("it has %d Steps and %d Losses", len(r.Steps), len(r.Losses))
	}
	if err := cmp.Or(checkRates(r.Rates), check.AtLeast("the number of Losses", len(r.Losses), 1)); err != nil {
		return err
	}
	for i, step := range r.Steps {
		switch loss := r.Losses[i]; {
		case step < 0 || step > len(r.Rates):
			return check.Invalidf("Steps[%d] is %d, must be from 0 to the number of Rates, %d", i, step, len(r.Rates))
		case i > 0 && step <= r.Steps[i-1]:
			return check.Invalidf("Steps[%d] is %d, must be above the %d before it", i, step, r.Steps[i-1])
		case !check.IsFinite(loss):
			return check.Errorf(check.ErrNonFinite, "Losses[%d], at step %d, is %v; if the run diverged, leave it out", i, step, loss)
		case loss <= 0:
			return check.Invalidf("Losses[%d], at step %d, is %v, must be positive", i, step, loss)
		}
	}
	return nil
}

func checkRates(rates []float64) error {
	return cmp.Or(check.NoneNegative("rates", rates), check.Data("rates", rates), check.AtLeast("the number of rates", len(rates), 1))
}

// logged returns the rates of the updates whose outcome was logged.
func (r Run) logged() []float64 { return r.Rates[:r.Steps[len(r.Steps)-1]] }

// An observation is a logged loss, or the mean of several in a row, with the
// state of its run.
type observation struct {
	state
	logLoss float64
	rate    float64 // of the last update
	held    bool    // the rate is still near the run's highest, a third of the way in or later
	cooled  bool    // the rate has fallen far enough to show what noise adds
}

const (
	maxObservations = 200 // of one run: enough for its curve, however often it was logged

	heldRate, cooledRate = 0.9, 0.7 // as shares of the run's highest rate so far
)

// observe follows the run, and averages its losses down to maxObservations.
func (r Run) observe(peak float64) []observation {
	var (
		observations  []observation
		now           state
		rate, highest float64
	)
	count := min(len(r.Steps), maxObservations)
	for i := range count {
		from, to := i*len(r.Steps)/count, (i+1)*len(r.Steps)/count
		step, loss := average(r.Steps[from:to], r.Losses[from:to])
		taken := r.Rates[now.updates:step]
		now.advance(taken, peak)
		if len(taken) > 0 {
			rate, highest = taken[len(taken)-1], max(highest, slices.Max(taken))
		}
		observations = append(observations, observation{
			state: now, logLoss: math.Log(loss), rate: rate,
			held:   rate >= heldRate*highest && 3*step >= len(r.logged()),
			cooled: rate < cooledRate*highest,
		})
	}
	return observations
}

// average returns the mean step and loss, without spikes. A median would do for
// those, but would put the skewed losses of small batches too low.
func average(steps []int, losses []float64) (step int, loss float64) {
	limit := math.Inf(1)
	if len(losses) >= 4 {
		limit = quantile(0.5, losses) + 10*(quantile(0.75, losses)-quantile(0.25, losses))
	}
	kept := 0
	for i := range steps {
		if losses[i] <= limit {
			kept++
			step += steps[i]
			loss += losses[i]
		}
	}
	return step / kept, loss / float64(kept)
}

func quantile(p float64, values []float64) float64 {
	return stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// scatter returns the standard deviation of the part of the log losses that is
// new at each one. Their second differences have √6 times as much.
func scatter(run []observation) float64 {
	var bends []float64
	for i := 2; i < len(run); i++ {
		bends = append(bends, run[i].logLoss-2*run[i-1].logLoss+run[i-2].logLoss)
	}
	return deviation(bends) / math.Sqrt(6)
}

// deviation returns the standard deviation of normal errors, from the size that
// four in five of them stay within.
func deviation(errors []float64) float64 {
	if len(errors) == 0 {
		return 0
	}
	sizes := make([]float64, len(errors))
	for i, e := range errors {
		sizes[i] = math.Abs(e)
	}
	return quantile(0.8, sizes) / 1.2816
}

// divergence is the rise of the log loss, beyond its scatter, that marks a run as lost.
const divergence = 0.05

// checkDivergence refuses a run that ends well above a loss that it had reached
// before, unless a higher rate explains that. Medians of three let a spike pass.
func checkDivergence(run []observation) error {
	if len(run) < 3 {
		return nil
	}
	around := func(i int) float64 {
		return quantile(0.5, []float64{run[i-1].logLoss, run[i].logLoss, run[i+1].logLoss})
	}
	last := len(run) - 2
	best := last
	for i := 1; i < last; i++ {
		if run[i].rate >= cooledRate*run[last].rate && around(i) < around(best) {
			best = i
		}
	}
	if around(last)-around(best) <= divergence+5*scatter(run[:best+2]) {
		return nil
	}
	return check.Errorf(ErrUndetermined, "the loss rose from %.4g at step %d to %.4g at the end, so the run diverged or overfitted; "+
		"leave it out, or run it again at a lower rate", math.Exp(around(best)), run[best].updates, math.Exp(around(last)))
}
