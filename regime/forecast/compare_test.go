package forecast_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/forecast"
)

func requireMentions(t *testing.T, text string, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if !strings.Contains(text, mention) {
			t.Errorf("no %q in\n%s", mention, text)
		}
	}
}

// Claim: each budget buys the steps worked out by hand, and a result is the forecast for them.
func TestBudgets(t *testing.T) {
	s := survey(diagonal(decaying(3)...), normalRows(16, 3, 1, stream("budgets")), estimator.Contract{})
	for name, c := range map[string]struct {
		budget forecast.Budget
		steps  [3]int
	}{
		"steps":           {forecast.Budget{Steps: 7}, [3]int{7, 7, 7}},
		"examples":        {forecast.Budget{Examples: 100}, [3]int{50, 50, 12}},
		"time":            {forecast.Budget{Time: 60, TimePerStep: 4, TimePerExample: 1}, [3]int{10, 10, 5}},
		"time in decimal": {forecast.Budget{Time: 0.3, TimePerStep: 0.1}, [3]int{3, 3, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			got := testkit.Must(s.Compare(c.budget, setting(0.4, 2).Levers(4)))
			for i, want := range []forecast.Setting{setting(0.4, 2), setting(0.1, 2), setting(0.4, 8)} {
				r, o := got.Results[i], testkit.Must(s.Predict(stage(want.Method.Step, 0, want.Batch, c.steps[i])))
				if r.Steps != c.steps[i] || r.Change != o.Change || r.Drift != o.Drift || r.Noise != o.Noise {
					t.Errorf("got %+v, want %+v", r, o)
				}
			}
		})
	}
}

// Claim: a rounding tolerance against a jackknife of the difference, written out.
func TestBehindIsPaired(t *testing.T) {
	const t975 = 2.131449545559323 // Student's, on 15 degrees of freedom
	curvatures, sample := decaying(3), normalRows(16, 3, 1, stream("paired"))
	difference := func(sample [][]float64) float64 {
		drift, noise := textbook(curvatures, sample, nil, stage(0.5, 0, 1, 50))
		bestDrift, bestNoise := textbook(curvatures, sample, nil, stage(0.5, 0, 4, 50))
		return drift + noise - bestDrift - bestNoise
	}
	var sum, squares float64
	for i := range sample {
		x := difference(slices.Concat(sample[:i], sample[i+1:]))
		sum, squares = sum+x, squares+x*x
	}
	c := testkit.Must(survey(diagonal(curvatures...), sample, estimator.Contract{}).Compare(forecast.Budget{Steps: 50}, []forecast.Setting{setting(0.5, 1), setting(0.5, 4)}))
	testkit.Close(t, "difference", c.Results[0].Behind.Estimate, difference(sample), 1e-12)
	testkit.Close(t, "margin", c.Results[0].BehindSampling, t975*math.Sqrt((squares-sum*sum/16)*15/16), 1e-9)
	if best, ok := c.Best(); !ok || best.Setting.Batch != 4 || best.Change.High < c.Results[0].Change.Low {
		t.Errorf("want batch 4 to win although the intervals overlap:\n%v", c)
	}
}

func TestVerdicts(t *testing.T) {
	known := exact(100, mode{Curvature: 1, Signal: 1, ExampleVariance: 1})
	// With no sign of a gradient, sampling cannot tell whether a longer step gains.
	unsure := survey(diagonal(0.01), normalRows(16, 1, 0, stream("verdicts")), estimator.Contract{})
	for name, c := range map[string]struct {
		spectrum forecast.Spectrum
		settings []forecast.Setting
		verdict  forecast.Verdict
		sentence string
	}{
		"clear":           {known, setting(0.5, 1).Levers(4), forecast.Decided, "The best is grow."},
		"one setting":     {exact(100, mode{Curvature: 1, ExampleVariance: 1}), []forecast.Setting{setting(1.4, 1)}, forecast.Decided, "The best is step 1.4 at batch 1, though the loss rises even so."},
		"twice the same":  {known, []forecast.Setting{setting(0.5, 1), setting(0.5, 1)}, forecast.TooClose, "the margins cannot tell it from step 0.5 at batch 1."},
		"no signal":       {unsure, []forecast.Setting{setting(0.5, 99), setting(1, 99)}, forecast.TooClose, "paired trial can settle it."},
		"a rival warns":   {known, []forecast.Setting{setting(3, 1), setting(0.5, 1)}, forecast.InDoubt, "step 0.5 at batch 1 leads, but warnings leave the place of step 3 at batch 1 in doubt."},
		"the least warns": {known, []forecast.Setting{setting(1.6, 1000), setting(0.01, 1)}, forecast.InDoubt, "step 0.01 at batch 1 leads"},
		"all warn":        {exact(0, mode{Curvature: 1, Signal: 1, ExampleVariance: 1}), setting(0.5, 1).Levers(4), forecast.InDoubt, "Undecided: every setting has a warning."},
		"all overflow":    {known, setting(1e300, 1).Levers(4), forecast.InDoubt, "Warning (unstable)"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.spectrum.Compare(forecast.Budget{Steps: 10}, c.settings)
			testkit.Sound(t, got, err)
			if _, ok := got.Best(); got.Verdict != c.verdict || ok != (c.verdict == forecast.Decided) {
				t.Errorf("the verdict is %v, want %v", got.Verdict, c.verdict)
			}
			requireMentions(t, got.String(), c.sentence)
			requireRoundTrip(t, got)
		})
	}
}

func grid(steps []float64, batches ...int) (settings []forecast.Setting) {
	for _, batch := range batches {
		for _, step := range steps {
			settings = append(settings, setting(step, batch))
		}
	}
	return settings
}

// powers returns 2^(k/per) for from ≤ k ≤ to.
func powers(from, to, per int) (values []float64) {
	for k := from; k <= to; k++ {
		values = append(values, math.Exp2(float64(k)/float64(per)))
	}
	return values
}

// Claim: for one step on one mode, the best step is 1/(λ(1 + B/b)) and it gains in
// proportion, so that a batch of 9B gains 90% of what an endless one does. The
// allowance for the model, about 0.03 there, is more than 144 has to spare and less than 64 or 1000.
func TestGridAgainstOneStep(t *testing.T) {
	steps, batches := powers(-124, 0, 16), []int{1, 4, 16, 64, 143, 144, 1000, 1 << 16}
	for i := range steps {
		steps[i] *= 1.4
	}
	c := testkit.Must(exact(ample, mode{Curvature: 1, Signal: 1, ExampleVariance: 16}).Compare(forecast.Budget{Steps: 1}, grid(steps, batches...)))
	if len(c.Results) != 1000 || len(c.ByBatch) != len(batches) {
		t.Fatalf("%d results and %d batches", len(c.Results), len(c.ByBatch))
	}
	for i, b := range c.ByBatch {
		testkit.Close(t, "best step", b.Step.Estimate, 1/(1+16/float64(batches[i])), 0.022) // half of the grid's spacing
		contenders := slices.DeleteFunc(slices.Clone(steps), func(step float64) bool {
			best := b.Step.Estimate
			drift, noise := (step*step-best*best)/2-(step-best), 8*(step*step-best*best)/float64(b.Batch)
			size := func(step float64) float64 { return step - step*step/2 + 8*step*step/float64(b.Batch) }
			return drift+noise > max(0.2*math.Abs(drift)+0.4*math.Abs(noise), 0.02*min(size(step), size(best)))
		})
		if contenders[0] == steps[0] {
			contenders[0] = 0
		}
		if b.Step.Low != contenders[0] || b.Step.High != slices.Max(contenders) {
			t.Errorf("got %+v, want the steps %v", b, contenders)
		}
		if b.Batch != batches[i] || c.Results[b.Leader].Setting != setting(b.Step.Estimate, b.Batch) {
			t.Errorf("got %+v", b)
		}
	}
	if want := (estimator.Interval{Estimate: 144, Low: 143, High: 1000}); c.CriticalBatch != want {
		t.Errorf("the critical batch is %+v, want %+v", c.CriticalBatch, want)
	}
	requireMentions(t, c.String(), "step with no warning", "more examples stop paying is 144 (143 to 1000).")
}

// Claim: the grid's answers are open on each side where they were cut short.
func TestGridLimits(t *testing.T) {
	mode, oneStep := mode{Curvature: 1, Signal: 1, ExampleVariance: 16}, forecast.Budget{Steps: 1}
	wide, batches := powers(-32, 8, 4), []int{16, 64, 256, 1024, 4096}
	for name, c := range map[string]struct {
		loss           float64
		budget         forecast.Budget
		settings       []forecast.Setting
		step, critical estimator.Interval // the step is that of the largest batch
	}{
		"nothing cuts it":     {ample, oneStep, grid(wide, batches...), estimator.Interval{Estimate: 1, Low: 1, High: 1}, estimator.Interval{Estimate: 256, Low: 256, High: 1024}},
		"batches too small":   {ample, oneStep, grid(wide, 1, 4, 16), estimator.Interval{Estimate: 0.5, Low: 0.25, High: math.Exp2(-0.5)}, estimator.Interval{Estimate: 16, Low: 16, High: inf}},
		"batches too large":   {ample, oneStep, grid(wide, 1024, 4096), estimator.Interval{Estimate: 1, Low: 1, High: 1}, estimator.Interval{Estimate: 1024, High: 1024}},
		"steps too small":     {ample, oneStep, grid(powers(-9, -4, 1), batches...), estimator.Interval{Estimate: 0.0625, Low: 0.0625, High: inf}, estimator.Interval{Estimate: 16, High: inf}},
		"steps too large":     {ample, oneStep, grid([]float64{1.25, 1.4}, 1024, 4096), estimator.Interval{Estimate: 1.25, High: 1.25}, estimator.Interval{Estimate: 1024, High: inf}},
		"the best steps warn": {0.5, oneStep, grid(powers(-9, 2, 1), batches...), estimator.Interval{Estimate: 0.25, Low: 0.25, High: inf}, estimator.Interval{Estimate: 64, High: inf}},
		"no step gains":       {ample, oneStep, grid([]float64{1, 1.25}, 1, 2), estimator.Interval{Estimate: 1, High: 1}, estimator.Interval{Estimate: inf, High: inf}},
		// One batch of all 64 examples gains 0.8 of 1/2, which no method can better.
		"a budget of examples": {ample, forecast.Budget{Examples: 64}, grid(wide, 1, 16, 64), estimator.Interval{Estimate: math.Exp2(-0.25), Low: math.Exp2(-0.75), High: math.Exp2(-0.25)}, estimator.Interval{Estimate: 64, Low: 64, High: inf}},
	} {
		t.Run(name, func(t *testing.T) {
			got := testkit.Must(exact(c.loss, mode).Compare(c.budget, c.settings))
			if step := got.ByBatch[len(got.ByBatch)-1].Step; step != c.step || got.CriticalBatch != c.critical {
				t.Errorf("the step is %#v and the critical batch %#v", step, got.CriticalBatch)
			}
		})
	}
}

// Claim: values worked by hand. With G = V = λ = 1, one step of α changes the loss by
// α² − α. The best is 1/2, and its |drift| + noise of 1/2 is a quarter of a loss of 2.
func TestGridTrustsOnlyAShortReach(t *testing.T) {
	for loss, want := range map[float64]float64{1.99: inf, 2.01: 0.5} {
		c := testkit.Must(exact(loss, mode{Curvature: 1, Signal: 1, ExampleVariance: 1}).Compare(forecast.Budget{Steps: 1}, grid([]float64{0.1, 0.5, 1}, 1)))
		if got := c.ByBatch[0].Step; got != (estimator.Interval{Estimate: 0.5, Low: 0.5, High: want}) {
			t.Errorf("at a loss of %v the best step is %#v", loss, got)
		}
	}
}

// Claim: a shallow survey sees no gain from larger steps, which in truth reach flat
// modes. So it sets no limit on the step, nor on the batch that would allow it.
func TestGridLeavesShallowForecastsOpen(t *testing.T) {
	curvatures, sample := fourDecades()
	c := testkit.Must(survey(diagonal(curvatures...), sample, estimator.Contract{}).Compare(forecast.Budget{Steps: 256}, grid(powers(-9, 0, 1), 1, 4, 16, 64)))
	for _, b := range c.ByBatch {
		drift, noise := textbook(curvatures, sample, nil, stage(b.Step.Estimate, 0, b.Batch, 256))
		fartherDrift, fartherNoise := textbook(curvatures, sample, nil, stage(2*b.Step.Estimate, 0, b.Batch, 256))
		if fartherDrift+fartherNoise < drift+noise && b.Step.High < 2*b.Step.Estimate {
			t.Errorf("twice the step does better than %+v", b)
		}
	}
	if len(c.ByBatch) != 4 || c.CriticalBatch.High != inf {
		t.Errorf("got %v", c)
	}
}

// Claim: where stability caps the step, a flat mode gains in proportion to the
// number of steps. Beside a batch of 100, one of 111 gains 90.1% and one of 112 gains 89.3%.
// Those two are within the least error of a difference, and 105 and 200 are not.
func TestCriticalBatchAtEqualExamples(t *testing.T) {
	s := exact(ample, mode{Signal: 1}, mode{Curvature: 1, Signal: 1})
	c := testkit.Must(s.Compare(forecast.Budget{Examples: 1e6}, grid([]float64{0.5, 1, 1.9, 4}, 100, 105, 111, 112, 200)))
	if c.CriticalBatch != (estimator.Interval{Estimate: 111, Low: 105, High: 112}) {
		t.Errorf("the critical batch is %+v", c.CriticalBatch)
	}
}

func TestReportKeepsNamesAsText(t *testing.T) {
	named := setting(0.5, 1)
	named.Name = "a\tb\x1b[2J\n"
	c := testkit.Must(exact(9, mode{Curvature: 1, Signal: 1}).Compare(forecast.Budget{Steps: 1}, []forecast.Setting{named}))
	if text := c.String(); strings.Count(text, `a\tb\x1b[2J\n`) != 2 || strings.ContainsAny(text, "\t\x1b") {
		t.Errorf("got %q", text)
	}
	requireMentions(t, forecast.Comparison{}.String(), "No settings")
}

func TestCompareRefuses(t *testing.T) {
	s, good := exact(1, mode{Curvature: 1, Signal: 1}), setting(0.5, 8)
	with := func(b forecast.Budget, settings ...forecast.Setting) error {
		return testkit.Err(s.Compare(b, settings))
	}
	steps := forecast.Budget{Steps: 1}
	for mention, err := range map[string]error{
		"zero value":                          testkit.Err(forecast.Spectrum{}.Compare(steps, good.Levers(2))),
		"len(settings) is 0":                  with(steps),
		"Steps 0, Examples 0 and Time 0":      with(forecast.Budget{}, good),
		"Steps 1, Examples 0 and Time 0.5":    with(forecast.Budget{Steps: 1, Time: 0.5}, good),
		"Budget.Examples is -1":               with(forecast.Budget{Examples: -1}, good),
		"Budget.Time is NaN":                  with(forecast.Budget{Time: math.NaN()}, good),
		"needs TimePerStep or TimePerExample": with(forecast.Budget{Time: 1}, good),
		"do not fit an int":                   with(forecast.Budget{Time: 1e300, TimePerStep: 1}, good),
		"one step of batch 8":                 with(forecast.Budget{Examples: 7}, good),
		"Setting.Batch is 0":                  with(steps, setting(1, 0)),
		"must be at most":                     with(steps, good.Levers(1<<61+1)...),
		"Method.Step is +Inf":                 with(steps, good.Levers(0)...),
		"finite, in settings[1]":              with(steps, good, setting(0, 1)),
	} {
		t.Run(mention, func(t *testing.T) { testkit.Fails(t, err, estimator.ErrInvalidArgument, mention) })
	}
}

func BenchmarkCompareGrid(b *testing.B) {
	settings := grid(powers(-91, 8, 8), 1, 2, 4, 8, 16, 32, 64, 128, 256, 512)
	benchmarkHorizons(b, func(s forecast.Spectrum, steps int) { testkit.Must(s.Compare(forecast.Budget{Steps: steps}, settings)) })
}
