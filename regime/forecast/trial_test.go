package forecast_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/regime/schedule"
)

type batches = iter.Seq[[]int]

// descend runs a setting on the loss w²/2 from w = 1, with gradient noise of ±1.
func descend(s forecast.Setting, stream batches) (float64, error) {
	w, v := 1.0, 0.0
	for batch := range stream {
		gradient := w
		for _, i := range batch {
			gradient += float64(2*i-1) / float64(len(batch))
		}
		v = s.Method.Beta*v + gradient
		w -= s.Rate() * v
	}
	return w * w / 2, nil
}

// scripted returns a trial whose runs of settings[i], told by Batch = i + 1, end at losses[i].
func scripted(losses ...[]float64) (forecast.Trial, []forecast.Setting) {
	var settings []forecast.Setting
	for i := range losses {
		settings = append(settings, setting(1, i+1))
	}
	return forecast.Trial{Examples: 1, Runs: len(losses[0]), Run: func(s forecast.Setting, stream batches) (loss float64, err error) {
		for range stream {
			loss, losses[s.Batch-1] = losses[s.Batch-1][0], losses[s.Batch-1][1:]
		}
		return loss, nil
	}}, settings
}

// Claim: a statistical tolerance of twice the 95% margin, against the exact expectation.
func TestTrialMeasuresTheExpectedLoss(t *testing.T) {
	now := forecast.Setting{Method: momentum.Method{Step: 0.1, Beta: 0.5}, Batch: 2}
	c := testkit.Must(forecast.Trial{Run: descend, Examples: 2, Runs: 2000}.Compare(t.Context(), forecast.Budget{Examples: 40}, now.Levers(4), stream("trial")))
	for _, r := range c.Results {
		want := testkit.Must(r.Setting.Method.ExpectedLoss([]momentum.Mode{{Curvature: 1, Start: 1, EstimatorVariance: 1 / float64(r.Setting.Batch)}}, 40/r.Setting.Batch)) - 0.5
		if math.Abs(r.Change.Estimate-want) > 2*r.Sampling || r.Sampling > 0.01 {
			t.Errorf("%s changes the loss by %+v, want %v", r.Setting.Name, r.Change, want)
		}
	}
	requireRoundTrip(t, c)
}

// Claim: identical examples within a round, whatever the batch, and fresh ones in the next.
func TestTrialSharesStreams(t *testing.T) {
	var read [][]int
	var progress [][2]int
	trial := forecast.Trial{Examples: 1000, Runs: 2, Progress: func(done, total int) { progress = append(progress, [2]int{done, total}) }}
	trial.Run = func(s forecast.Setting, stream batches) (float64, error) {
		if all := slices.Collect(stream); len(all) > 0 && len(all[0]) == s.Batch {
			read = append(read, slices.Concat(all...))
		}
		return 1, nil
	}
	g := stream("shared")
	for range 2 {
		testkit.Must(trial.Compare(t.Context(), forecast.Budget{Examples: 24}, []forecast.Setting{setting(1, 3), setting(1, 8)}, g))
	}
	if len(read) != 8 || len(read[0]) != 24 || len(slices.CompactFunc(slices.Clone(read), slices.Equal)) != 4 || !slices.Equal(read[0], read[1]) || slices.Equal(read[0], read[4]) {
		t.Errorf("the runs read %v", read)
	}
	if want := [][2]int{{1, 4}, {2, 4}, {3, 4}, {4, 4}}; !slices.Equal(progress[:4], want) {
		t.Errorf("progress was %v", progress)
	}
}

// Claim: values worked by hand. With two runs Student's t is 1/tan(π/40), or 12.706,
// so that differences of d − 1 and d + 1 decide only for d above that.
func TestTrialVerdicts(t *testing.T) {
	nan := math.NaN()
	for name, c := range map[string]struct {
		losses   [][]float64
		verdict  forecast.Verdict
		sentence string
	}{
		"just apart":           {[][]float64{{-100, -900}, {-100 + 11.71, -900 + 13.71}}, forecast.Decided, "The best is step 1 at batch 1."},
		"just too close":       {[][]float64{{-100, -900}, {-100 + 11.70, -900 + 13.70}}, forecast.TooClose, "the margins cannot tell"},
		"6 runs blew up":       {[][]float64{{9, 1e9, 1e20, 1e3, 1e80, 1e40}, make([]float64, 6)}, forecast.Decided, "(9 to 5.95e+79)"},
		"5 runs blew up":       {[][]float64{{9, 1e9, 1e20, 1e3, 1e80}, make([]float64, 5)}, forecast.TooClose, "2e+79 (-3.55e+79 to 7.55e+79)"},
		"5 of 6 runs blew up":  {[][]float64{{-9, 1e9, 1e20, 1e3, 1e80, 1e40}, make([]float64, 6)}, forecast.TooClose, "step 1 at batch 2 leads"},
		"one run diverged":     {[][]float64{{-9, nan}, {-1, -1}}, forecast.InDoubt, "Warning (diverged)"},
		"one run fell to −Inf": {[][]float64{{-inf, -9}, {-1, -1}}, forecast.InDoubt, "step 1 at batch 2 leads"},
		"one run blew up":      {[][]float64{{-9, 1e300}, {-1, -1}}, forecast.TooClose, "step 1 at batch 2 leads"},
		"a rival always did":   {[][]float64{{inf, nan}, {-1, -1}}, forecast.Decided, "The best is step 1 at batch 2."},
		"every run diverged":   {[][]float64{{inf, nan}, {nan, nan}}, forecast.InDoubt, "every setting has a warning"},
	} {
		t.Run(name, func(t *testing.T) {
			trial, settings := scripted(c.losses...)
			got, err := trial.Compare(t.Context(), forecast.Budget{Steps: 1}, settings, stream(name))
			testkit.Sound(t, got, err)
			if got.Verdict != c.verdict {
				t.Errorf("the verdict is %v, want %v", got.Verdict, c.verdict)
			}
			requireMentions(t, got.String(), c.sentence, fmt.Sprintf("in %d paired runs", trial.Runs))
			requireRoundTrip(t, got)
		})
	}
}

// Claim: a failure or cancellation in any call ends the trial there, and leaves the generator.
func TestTrialStops(t *testing.T) {
	errDevice := errors.New("device lost")
	const calls = 2 + 2 + 2*3 // the checkpoint is measured twice, and two calls check the step
	for stop := 1; stop <= calls; stop++ {
		for failure, want := range map[error]error{nil: context.Canceled, errDevice: errDevice} {
			ctx, cancel := context.WithCancel(t.Context())
			made, g := 0, stream("stops")
			_, err := forecast.Trial{Examples: 2, Runs: 2, Run: func(s forecast.Setting, stream batches) (float64, error) {
				if made++; made < stop {
					return descend(s, stream)
				}
				cancel()
				for range stream {
					t.Fatal("a batch came after the context ended")
				}
				return 0.5, failure
			}}.Compare(ctx, forecast.Budget{Steps: 3}, setting(0.1, 1).Levers(2), g)
			cancel()
			if !errors.Is(err, want) || made != stop || !reflect.DeepEqual(g, stream("stops")) {
				t.Errorf("stopping at call %d gives %v after %d", stop, err, made)
			}
		}
	}
}

func TestTrialRefuses(t *testing.T) {
	with := func(trial forecast.Trial) error {
		return testkit.Err(trial.Compare(t.Context(), forecast.Budget{Steps: 3}, []forecast.Setting{setting(0.1, 1), setting(0.1, 2)}, stream("refusals")))
	}
	// leaky forgets to restore a share of the loss.
	leaky := func(share float64) forecast.Trial {
		loss := 5.0
		return forecast.Trial{Examples: 2, Run: func(_ forecast.Setting, stream batches) (float64, error) {
			for range stream {
				loss *= 1 - share/3
			}
			return loss, nil
		}}
	}
	ending := func(loss float64) forecast.Trial {
		return forecast.Trial{Examples: 2, Run: func(_ forecast.Setting, stream batches) (float64, error) {
			for range stream {
				return loss, nil
			}
			return 1, nil
		}}
	}
	good := forecast.Trial{Run: descend, Examples: 2}
	var noContext context.Context
	for mention, err := range map[string]error{
		"Trial.Run is nil":        with(forecast.Trial{Examples: 2}),
		"Trial.Examples is 0":     with(forecast.Trial{Run: descend}),
		"Trial.Runs is 1":         with(forecast.Trial{Run: descend, Examples: 2, Runs: 1}),
		"must be at most":         with(forecast.Trial{Run: descend, Examples: 2, Runs: math.MaxInt}),
		"must restore it":         with(leaky(1.01e-5)),
		"read 1 of its 3 batches": with(ending(1)),
		"ctx is nil":              testkit.Err(good.Compare(noContext, forecast.Budget{Steps: 1}, setting(1, 1).Levers(2), stream("nil"))),
		"generator is nil":        testkit.Err(good.Compare(t.Context(), forecast.Budget{Steps: 1}, setting(1, 1).Levers(2), nil)),
		"exactly one":             testkit.Err(good.Compare(t.Context(), forecast.Budget{}, setting(1, 1).Levers(2), stream("budget"))),
	} {
		t.Run(mention, func(t *testing.T) { testkit.Fails(t, err, estimator.ErrInvalidArgument, mention) })
	}
	testkit.Fails(t, with(forecast.Trial{Examples: 2, Run: func(forecast.Setting, batches) (float64, error) { return inf, nil }}), estimator.ErrNonFinite, "at the checkpoint is +Inf")
	if err := errors.Join(with(leaky(0.99e-5)), with(ending(inf))); err != nil {
		t.Errorf("rounding in the loss, or an early end to a diverged run, gives %v", err)
	}
}

// Claim: a Run written for constant settings serves them, and is refused for each
// field that it ignores.
func TestTrialFindsWhatARunIgnores(t *testing.T) {
	constant := func(s forecast.Setting, stream batches) (float64, error) {
		w := 1.0
		for range stream {
			w -= s.Method.Step * w
		}
		return w * w / 2, nil
	}
	readsOnce := func(s forecast.Setting, stream batches) (float64, error) {
		s.Method.Step = s.Rate()
		return constant(s, stream)
	}
	obedient := func(s forecast.Setting, stream batches) (float64, error) {
		w := 1.0
		for range stream {
			w -= s.Rate() * (min(w, cmp.Or(s.Clip, inf)) + s.WeightDecay*w)
		}
		return w * w / 2, nil
	}
	with := func(run func(forecast.Setting, batches) (float64, error), s forecast.Setting) error {
		s.Method, s.Batch = momentum.Method{Step: 0.1}, 1
		return testkit.Err(forecast.Trial{Run: run, Examples: 1, Runs: 2}.Compare(t.Context(), forecast.Budget{Steps: 5}, []forecast.Setting{setting(0.1, 1), s}, stream("ignored")))
	}
	for field, s := range map[string]forecast.Setting{"StepBy": {StepBy: schedule.Cosine(0)}, "WeightDecay": {WeightDecay: 0.1}, "Clip": {Clip: 100}} {
		testkit.Fails(t, with(constant, s), estimator.ErrInvalidArgument, "ignores", field)
		testkit.Fails(t, with(readsOnce, s), estimator.ErrInvalidArgument, "ignores", field)
		if err := errors.Join(with(obedient, s), with(constant, forecast.Setting{})); err != nil {
			t.Error(err)
		}
	}
}

func TestTrialFindsARunThatIgnoresMethod(t *testing.T) {
	now := forecast.Setting{Method: momentum.Method{Step: 0.1, Beta: 0.5}, Batch: 1}
	slow, ahead := now, now
	slow.Method.Beta, ahead.Method.Nesterov = 0.51, true
	// run takes its method from the setting through a filter, and has noise of its own.
	run := func(filter func(forecast.Setting) momentum.Method, noise float64) forecast.Trial {
		g := stream("own noise")
		return forecast.Trial{Examples: 1, Runs: 2, Run: func(s forecast.Setting, stream batches) (float64, error) {
			w, v := 1.0, 0.0
			for range stream {
				m, gradient := filter(s), w+noise*g.Float64()
				if v = m.Beta*v + gradient; m.Nesterov {
					w -= m.Step * (gradient + m.Beta*v)
				} else {
					w -= m.Step * v
				}
			}
			return w * w / 2, nil
		}}
	}
	ignoring := func(forecast.Setting) momentum.Method { return now.Method }
	obeying := func(s forecast.Setting) momentum.Method { return s.Method }
	with := func(trial forecast.Trial, settings ...forecast.Setting) error {
		return testkit.Err(trial.Compare(t.Context(), forecast.Budget{Steps: 5}, settings, stream("method")))
	}
	for field, settings := range map[string][]forecast.Setting{"Method.Step": now.Levers(4), "Method.Beta": {now, slow}, "Method.Nesterov": {now, ahead}} {
		testkit.Fails(t, with(run(ignoring, 0), settings...), estimator.ErrInvalidArgument, "ignores", field)
		if err := errors.Join(with(run(obeying, 0), settings...), with(run(obeying, 0.1), settings...), with(run(ignoring, 0), now, now)); err != nil {
			t.Error(err)
		}
	}
	testkit.Fails(t, with(run(ignoring, 0.1), now.Levers(4)...), estimator.ErrInvalidArgument, "ignores", "Method.Step")
}

// countdown is a context that ends once it has been asked so many times.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

// Claim: a deadline is met while the updates of a batch ramp are being counted. Counted to
// the end, these would be refused as too many.
func TestADeadlineEndsTheCountingOfUpdates(t *testing.T) {
	ramp, budget := setting(0.1, 1), forecast.Budget{Examples: 1e9}
	ramp.BatchBy = schedule.Ramp(4)
	settings := slices.Repeat([]forecast.Setting{ramp}, 10)
	_, err := forecast.Trial{Run: descend, Examples: 2}.Compare(&countdown{t.Context(), 100}, budget, settings, stream("deadline"))
	testkit.Fails(t, err, context.DeadlineExceeded)
	_, err = forecast.Survey(&countdown{t.Context(), 100}, diagonal(1), estimator.Rows(normalRows(16, 1, 0, stream("deadline"))), estimator.Contract{}, forecast.Options{Horizon: budget, Settings: settings})
	testkit.Fails(t, err, context.DeadlineExceeded)
}

func TestTrialReturnsEachLoss(t *testing.T) {
	trial, settings := scripted([]float64{3, math.NaN(), 5}, []float64{6, 7, 8})
	c := testkit.Must(trial.Compare(t.Context(), forecast.Budget{Steps: 1}, settings, stream("losses")))
	if !slices.Equal(c.Results[0].Losses, []float64{3, inf, 5}) || !slices.Equal(c.Results[1].Losses, []float64{6, 7, 8}) {
		t.Errorf("got %+v", c.Results)
	}
}

// Claim: identical updates, whether a Run ranges over its batches once or one at a time.
func TestTrialLetsARunPause(t *testing.T) {
	now := forecast.Setting{Method: momentum.Method{Step: 0.5}, Batch: 2, StepBy: schedule.Cooldown(1), BatchBy: schedule.Ramp(4)}
	oneByOne := func(s forecast.Setting, stream batches) (float64, error) {
		return descend(s, func(yield func([]int) bool) {
			for more := true; more; {
				more = false
				for batch := range stream {
					more = yield(batch)
					break
				}
			}
		})
	}
	with := func(run func(forecast.Setting, batches) (float64, error)) forecast.Comparison {
		return testkit.Must(forecast.Trial{Run: run, Examples: 2, Runs: 2}.Compare(t.Context(), forecast.Budget{Examples: 60}, []forecast.Setting{now}, stream("pause")))
	}
	if got, want := with(oneByOne), with(descend); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
