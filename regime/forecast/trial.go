package forecast

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/seeds"
)

const (
	defaultRuns = 16

	// maxRestoreError lets a loss in float32 be summed in any order.
	maxRestoreError = 1e-5
)

// A Trial measures what [Spectrum.Compare] forecasts, by running the settings
// from a checkpoint. It assumes nothing of the loss.
//
// It is paired, as the chapter's momentum experiment is: in each round every
// setting reads the same stream of examples, cut into batches of its own size.
// Much of the luck of the draw then cancels in their differences.
type Trial struct {
	// Run restores the checkpoint, takes one update under s for each batch, and
	// returns the loss that it ends at. That loss must come from the same
	// examples every time, with dropout off. To match a forecast, start from
	// zero velocity. A run that diverges may stop early and return NaN or +Inf.
	//
	// A batch lists indices of examples. Given no batches, Run measures the
	// checkpoint. It is called from one goroutine. For Adam, the learning rate
	// of a forecast's setting is s.Method.Step/(1 − β₁).
	Run func(s Setting, batches iter.Seq[[]int]) (loss float64, err error)

	// Examples is the size of the data set. Indices below it are drawn uniformly,
	// with replacement.
	Examples int

	// Runs is the number of runs of each setting, at least 2; 0 means 16.
	Runs int

	// Progress, unless nil, is called after each run.
	Progress func(done, total int)
}

// Compare runs each of one or more settings over a budget, with streams of
// examples seeded from g. Intervals are Student's, over the runs. From 6 runs on,
// none reaches below its least run, so a setting that blows up in every run is
// ruled out even if its loss stays finite.
//
// A setting with a run that diverged has a Change of +Inf and a [WarnDiverged].
// Unless all its runs did, that leaves the comparison undecided. No interval
// allows for what no run met: 16 runs often miss a blow-up of 1 run in 20.
//
// An error from Run ends the trial. So does a Run that leaves batches unread, or
// that no longer finds the checkpoint's loss after it has trained. If ctx ends,
// the batches stop and Compare returns its error. After any error g is as it was.
func (t Trial) Compare(ctx context.Context, b Budget, settings []Setting, g *seeds.Generator) (Comparison, error) {
	c, err := plan(b, settings)
	c.Runs = cmp.Or(t.Runs, defaultRuns)
	if err := cmp.Or(check.Present("ctx", ctx != nil), check.Present("generator", g != nil), err, t.check(len(settings))); err != nil {
		return Comparison{}, err
	}
	start, err := t.run(ctx, settings[0], 0, 0)
	if err != nil {
		return Comparison{}, fmt.Errorf("%w, at the checkpoint", err)
	}
	if !check.IsFinite(start) {
		return Comparison{}, check.Errorf(check.ErrNonFinite, "the loss at the checkpoint is %v", start)
	}

	stream, observed := *g, make([][]float64, len(settings))
	for round := range c.Runs {
		seed := stream.Uint64()
		for i, r := range c.Results {
			loss, err := t.run(ctx, r.Setting, r.Steps, seed)
			if err == nil && round == 0 && i == 0 {
				err = t.checkRestore(ctx, r.Setting, start)
			}
			if err != nil {
				return Comparison{}, fmt.Errorf("%w, in run %d of settings[%d]", err, round, i)
			}
			observed[i] = append(observed[i], loss-start)
			if t.Progress != nil {
				t.Progress(round*len(settings)+i+1, c.Runs*len(settings))
			}
		}
	}
	*g = stream

	changes, n := make([]sampled, len(settings)), float64(c.Runs)
	for i, values := range observed {
		r := &c.Results[i]
		r.RuledOut = !slices.ContainsFunc(values, check.IsFinite)
		changes[i] = newSampled(mean(values), slices.Clone(values), 1/math.Sqrt(n*(n-1)))
		changes[i].runs = values
		if r.Change = changes[i].interval(); changes[i].overflowed() {
			r.Warnings = []Warning{WarnDiverged}
		}
	}
	c.judge(changes, 0)
	return c, nil
}

func (t Trial) check(settings int) error {
	runs := cmp.Or(t.Runs, defaultRuns)
	if most := check.MaxLength / max(settings, 1); runs > most {
		return check.Invalidf("Trial.Runs is %d, must be at most %d for so many settings", runs, most)
	}
	return cmp.Or(check.Present("Trial.Run", t.Run != nil), check.AtLeast("Trial.Examples", t.Examples, 1), check.AtLeast("Trial.Runs", runs, 2))
}

// run returns the loss after that many steps on the stream of a seed.
func (t Trial) run(ctx context.Context, s Setting, steps int, seed uint64) (float64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	uniform, taken := rand.New(seeds.New(seed)), 0
	loss, err := t.Run(s, func(yield func([]int) bool) {
		for taken < steps && ctx.Err() == nil {
			batch := make([]int, s.Batch)
			for i := range batch {
				batch[i] = uniform.IntN(t.Examples)
			}
			if taken++; !yield(batch) {
				return
			}
		}
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return 0, err
	}
	if taken < steps && check.IsFinite(loss) {
		return 0, check.Invalidf("Trial.Run read %d of its %d batches, must read all unless it diverges", taken, steps)
	}
	return loss, nil
}

func (t Trial) checkRestore(ctx context.Context, s Setting, start float64) error {
	again, err := t.run(ctx, s, 0, 0)
	if err == nil && !(math.Abs(again-start) <= maxRestoreError*math.Abs(start)) {
		return check.Invalidf("Trial.Run gave the checkpoint a loss of %v and then %v, must restore it and measure on fixed examples", start, again)
	}
	return err
}
