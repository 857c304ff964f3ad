// Package course cuts the log of a run down to a size that does not grow with its
// length, and finds in it what no law describes.
package course

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/internal/check"
)

// The factors within which two runs have the same peak or batch. Sparse logs can miss the very peak.
const SamePeak, SameBatch = 1.05, 1.1

// Rounding is the slack by which a value at a limit stays within it in any unit.
const Rounding = 1 + 1e-9

// A Run is a schedule.Run.
type Run struct {
	Rates           []float64
	Steps           []int
	Losses, Batches []float64
	Name            string
}

func (r Run) checkLosses() error {
	if len(r.Steps) != len(r.Losses) {
		return check.Invalidf("it has %d Steps and %d Losses", len(r.Steps), len(r.Losses))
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
	return check.AtLeast("the number of Losses", len(r.Losses), 1)
}

// A Course is a Run, cut down.
type Course struct {
	Name     string
	Index    int // among the runs as they were given
	Pieces   []Piece
	Observed []Observation
	Peak     float64
	Warmup   int
	Batched  bool
}

// An Observation is a logged loss, or the mean of several in a row.
type Observation struct {
	Step, Pieces int // how many came before it
	Examples     float64
	LogLoss      float64
	rate         float64 // of the last piece
	batch        float64 // the mean since the observation before
}

// noisiness is what the chapter's noise floor is in proportion to.
func (o Observation) noisiness() float64 { return o.rate / o.batch }

// Last returns the final observation.
func (c Course) Last() Observation { return c.Observed[len(c.Observed)-1] }

// MeanBatch is over the updates that were logged.
func (c Course) MeanBatch() float64 { return c.Last().Examples / float64(c.Last().Step) }

// Follow returns the runs' courses, in an order of their own, since sums round
// differently in another.
func Follow(runs []Run) ([]Course, error) {
	if err := check.AtLeast("the number of runs", len(runs), 1); err != nil {
		return nil, err
	}
	courses := make([]Course, len(runs))
	for i, run := range runs {
		run.Name = cmp.Or(run.Name, fmt.Sprintf("runs[%d]", i))
		c, err := run.follow(min(max(400/len(runs), 40), 200))
		if err == nil {
			err = c.checkDivergence()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", run.Name, err)
		}
		c.Index = i
		if courses[i] = c; c.Batched != courses[0].Batched {
			return nil, check.Invalidf("only one of %s and %s has Batches; give them for every run, or for none", courses[0].Name, c.Name)
		}
	}
	slices.SortFunc(courses, func(a, b Course) int {
		return slices.CompareFunc(a.Observed, b.Observed, func(a, b Observation) int {
			return cmp.Or(a.Step-b.Step, cmp.Compare(a.LogLoss, b.LogLoss), cmp.Compare(a.rate, b.rate), cmp.Compare(a.batch, b.batch))
		})
	})
	return courses, nil
}

// warmup returns the updates of the first rise to within 1% of the peak.
func warmup(rates []float64, peak float64) int {
	k := slices.IndexFunc(rates, func(rate float64) bool { return rate*Rounding >= 0.99*peak })
	for k+1 < len(rates) && rates[k+1] > 1.00001*rates[k] {
		k++
	}
	return k
}

// follow cuts the run into pieces, and averages its losses down to at most count.
func (r Run) follow(count int) (Course, error) {
	plan := Plan{r.Rates, r.Batches}
	peak, err := plan.Peak()
	if err := cmp.Or(err, r.checkLosses()); err != nil {
		return Course{}, err
	}
	if plan.Rates = r.Rates[:r.Steps[len(r.Steps)-1]]; len(plan.Rates) < len(r.Rates) {
		peak, _ = Plan{Rates: plan.Rates}.Peak() // 0 if there are none
	}
	if err := check.Positive("the largest rate before a logged loss", peak); err != nil {
		return Course{}, err
	}
	c := Course{Name: r.Name, Peak: peak, Batched: len(r.Batches) > 0}
	c.Warmup = warmup(plan.Rates, peak)
	if !c.Batched {
		plan.Batches = []float64{1}
	}
	var now Observation
	for _, group := range groups(len(r.Steps), count) {
		step, loss := average(r.Steps[group[0]:group[1]], r.Losses[group[0]:group[1]])
		c.Pieces = Coarse.Cut(c.Pieces, plan, peak, now.Step, step)
		var examples float64
		for _, p := range c.Pieces[now.Pieces:] {
			examples, now.rate = examples+p.Updates*p.Batch, p.Rate
		}
		now.Examples, now.batch = now.Examples+examples, examples/float64(step-now.Step)
		if now.Step, now.Pieces, now.LogLoss = step, len(c.Pieces), math.Log(loss); step > 0 {
			c.Observed = append(c.Observed, now)
		}
	}
	if len(c.Observed) == 0 {
		return Course{}, check.Invalidf("it has no loss after step 0 but a spike")
	}
	return c, nil
}

// groups divides n losses into at most count spans. The final loss is what plans
// are judged by, so it stands alone unless there are many to a span.
func groups(n, count int) (spans [][2]int) {
	const many = 6
	alone := 0
	if count < n && n < many*count {
		alone = 1
	}
	count = min(n, count) - alone
	for i := range count {
		spans = append(spans, [2]int{i * (n - alone) / count, (i + 1) * (n - alone) / count})
	}
	if alone > 0 {
		spans = append(spans, [2]int{n - 1, n})
	}
	return spans
}

// average returns the mean step and loss, without spikes. A median would do for
// those, but would put the skewed losses of small batches too low.
func average(steps []int, losses []float64) (step int, loss float64) {
	limit := math.Inf(1)
	if n := len(losses); n >= 4 {
		sample := make([]float64, min(n, 101))
		for i := range sample {
			sample[i] = losses[i*n/len(sample)]
		}
		limit = quantile(0.5, sample) + 10*(quantile(0.75, sample)-quantile(0.25, sample))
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

// quantile sorts the values.
func quantile(p float64, values []float64) float64 {
	slices.Sort(values)
	return stat.Quantile(p, stat.Empirical, values, nil)
}

// medianLoss returns that of the log losses.
func medianLoss(observed []Observation) float64 {
	logLosses := make([]float64, len(observed))
	for i, o := range observed {
		logLosses[i] = o.LogLoss
	}
	return quantile(0.5, logLosses)
}

// Scatter is that of all the course's observations.
func (c Course) Scatter() float64 { return scatter(c.Observed) }

// scatter returns the standard deviation of the part of the log losses that is
// new at each one. Their second differences have √6 times as much.
func scatter(observed []Observation) float64 {
	var bends []float64
	for i := 2; i < len(observed); i++ {
		bends = append(bends, observed[i].LogLoss-2*observed[i-1].LogLoss+observed[i-2].LogLoss)
	}
	return Deviation(bends) / math.Sqrt(6)
}

// Deviation returns the standard deviation of normal errors, from the size that
// four in five of them stay within.
func Deviation(errors []float64) float64 {
	if len(errors) == 0 {
		return 0
	}
	sizes := make([]float64, len(errors))
	for i, e := range errors {
		sizes[i] = math.Abs(e)
	}
	return quantile(0.8, sizes) / 1.2816
}
