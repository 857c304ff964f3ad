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
	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

const defaultRuns = 16

// A Trial measures what [Spectrum.Compare] forecasts, by running the settings
// from a checkpoint. It assumes nothing of the loss.
//
// It is paired, as the chapter's momentum experiment is: in each round every
// setting reads the same stream of examples, cut into batches of its own size.
// Much of the luck of the draw then cancels in their differences.
type Trial struct {
	// Run restores the checkpoint, with the optimiser's state. It takes one update
	// under s for each batch, at the step size [Setting.Rate], and returns the loss
	// that it ends at. That loss must come from the same examples every time, with
	// dropout off. A run that diverges may stop early and return NaN or +Inf.
	//
	// A batch lists indices of examples, and under BatchBy its length varies. Given
	// no batches, Run measures the checkpoint. It is called from one goroutine.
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
// An error from Run ends the trial. So does a Run that leaves batches unread, that
// no longer finds the checkpoint's loss after it has trained, or that ignores a
// StepBy, WeightDecay or Clip, or a part of Method in which the settings differ. To
// check those, Run is called for a few updates at two extreme values, and must not end
// at the very same loss. Randomness of its own hides all but an ignored step size.
//
// If ctx ends, the batches stop and Compare returns its error. After any error g
// is as it was.
func (t Trial) Compare(ctx context.Context, b Budget, settings []Setting, g *seeds.Generator) (Comparison, error) {
	t.Runs = cmp.Or(t.Runs, defaultRuns)
	if err := cmp.Or(check.Present("ctx", ctx != nil), check.Present("generator", g != nil), t.check(len(settings))); err != nil {
		return Comparison{}, err
	}
	courses, err := b.courses(ctx, settings)
	if err != nil {
		return Comparison{}, err
	}
	start, err := t.checkpointLoss(ctx, settings[0])
	if err != nil {
		return Comparison{}, err
	}
	if err := t.checkObeys(ctx, settings, start); err != nil {
		return Comparison{}, err
	}
	stream := *g
	losses, err := t.rounds(ctx, courses, start, &stream)
	if err != nil {
		return Comparison{}, err
	}
	*g = stream

	findings := make([]finding, len(settings))
	for i := range findings {
		findings[i] = measured(losses[i], start)
	}
	c := allowance{}.judge(courses, findings)
	c.Runs = t.Runs
	for i := range c.Results {
		c.Results[i].Losses = losses[i]
	}
	return c, nil
}

func (t Trial) check(settings int) error {
	if most := check.MaxLength / max(settings, 1); t.Runs > most {
		return check.Invalidf("Trial.Runs is %d, must be at most %d for so many settings", t.Runs, most)
	}
	return cmp.Or(check.Present("Trial.Run", t.Run != nil), check.AtLeast("Trial.Examples", t.Examples, 1), check.AtLeast("Trial.Runs", t.Runs, 2))
}

// rounds returns the losses by course and round.
func (t Trial) rounds(ctx context.Context, courses []course, start float64, stream *seeds.Generator) ([][]float64, error) {
	losses := make([][]float64, len(courses))
	for round := range t.Runs {
		seed := stream.Uint64()
		for i, c := range courses {
			loss, err := t.run(ctx, c, seed)
			if err == nil && round == 0 && i == 0 {
				err = t.checkRestores(ctx, c.Setting, start)
			}
			if err != nil {
				return nil, fmt.Errorf("%w, in run %d of settings[%d]", err, round, i)
			}
			if !check.IsFinite(loss) {
				loss = math.Inf(1)
			}
			losses[i] = append(losses[i], loss)
			if t.Progress != nil {
				t.Progress(round*len(courses)+i+1, t.Runs*len(courses))
			}
		}
	}
	return losses, nil
}

func measured(losses []float64, start float64) (f finding) {
	changes, n := make([]float64, len(losses)), float64(len(losses))
	for run, loss := range losses {
		changes[run] = loss - start
	}
	f.change = newSampled(margin.Mean(changes), slices.Clone(changes), student(len(changes))/math.Sqrt(n*(n-1)))
	f.change.runs = changes
	f.warnings.addIf(f.change.overflowed(), WarnDiverged)
	return f
}

// An update is the one that a Run is taking.
type update struct {
	rate   float64
	unread bool // Run has not asked for its rate
	read   int  // of the updates so far
}

// run returns the loss at the end of a course, on the stream of a seed.
func (t Trial) run(ctx context.Context, c course, seed uint64) (float64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	s, scheduled := c.Setting, c.StepBy != schedule.Shape{}
	current := cmp.Or(s.current, &update{rate: c.Method.Step})
	if scheduled {
		s.current = current
	}

	// The place in the course is kept out here, so that Run may pause and range again.
	nextStage, stop := iter.Pull(c.stages())
	defer stop()
	var stage momentum.Stage
	uniform, taken := rand.New(seeds.New(seed)), 0
	loss, err := t.Run(s, func(yield func([]int) bool) {
		for taken < c.steps && ctx.Err() == nil {
			if stage.Steps == 0 {
				stage, _ = nextStage()
			}
			batch := make([]int, stage.Batch)
			for i := range batch {
				batch[i] = uniform.IntN(t.Examples)
			}
			stage.Steps--
			taken++
			current.rate, current.unread = stage.Method.Step, true
			if !yield(batch) {
				return
			}
		}
	})
	switch err := cmp.Or(err, ctx.Err()); {
	case err != nil:
		return 0, err
	case scheduled && current.read < taken && (current.read == 0 || check.IsFinite(loss)):
		return 0, check.Invalidf("Trial.Run ignores StepBy: it called Setting.Rate for %d of %d batches, must call it for each", current.read, taken)
	case taken < c.steps && check.IsFinite(loss):
		return 0, check.Invalidf("Trial.Run read %d of its %d batches, must read all unless it diverges", taken, c.steps)
	}
	return loss, nil
}
