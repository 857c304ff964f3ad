package regime_test

import (
	"encoding/json"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
)

var inf = math.Inf(1)

// measured returns a Noise with the given interval for the noise scale.
func measured(low, estimate, high float64, warnings ...estimator.Warning) estimator.Noise {
	return estimator.Noise{
		Moments:    estimator.Moments{Rows: 64, ExampleVariance: 8, Signal: 0.5},
		NoiseScale: estimator.Interval{Estimate: estimate, Low: low, High: high},
		Warnings:   warnings,
	}
}

func heavy(n estimator.Noise) estimator.Noise {
	n.Tail, n.TailIndex = estimator.TailHeavy, 1.4
	return n
}

func pooled(n estimator.Noise) estimator.Noise {
	n.Steps = 50
	return n
}

func requireSays(t *testing.T, report regime.Report, phrases ...string) {
	t.Helper()
	text := report.String()
	for _, phrase := range append(phrases, "one step ahead") {
		if !strings.Contains(text, phrase) {
			t.Errorf("the report does not say %q:\n%s", phrase, text)
		}
	}
	for _, debris := range []string{"Inf", "NaN", "%!", "regime."} {
		if strings.Contains(text, debris) {
			t.Errorf("the report shows %q:\n%s", debris, text)
		}
	}
}

// Claim: exact verdicts, and the words that explain them, at batch 16.
func TestDiagnoseVerdicts(t *testing.T) {
	const correlated = estimator.WarnCorrelatedRows
	for _, c := range []struct {
		name   string
		noise  estimator.Noise
		regime regime.Regime
		reason regime.Reason
		remedy string // how "To learn more," goes on
		says   string
	}{
		{"below 1", measured(2, 4, 15.9), regime.GradientDominated, 0, "", "gradient-dominated"},
		{"from 1 up", measured(16, 32, 64), regime.NoiseDominated, 0, "", "χ is 2 (1 to 4)"},
		{"up to 1", measured(2, 4, 16), regime.Undecided, regime.ReasonWideInterval, "take more rows", "more rows, or pool"},
		{"across 1", measured(15, 32, 64), regime.Undecided, regime.ReasonWideInterval, "take more rows", "both sides of 1"},
		{"one-sided", measured(48, inf, inf), regime.NoiseDominated, 0, "take more rows", "χ is at least 3."},
		{"one-sided across 1", measured(8, 64, inf), regime.Undecided, regime.ReasonWideInterval, "take more rows", "point estimate of χ is 4."},
		{"exactly no gradient", measured(inf, inf, inf), regime.NoiseDominated, 0, "", "χ is infinite"},
		{"exact", measured(4, 4, 4), regime.GradientDominated, 0, "", "χ is 0.25."},
		{"too few rows", measured(0, 4, inf, estimator.WarnTooFewRows), regime.Undecided, regime.ReasonNoInterval, "take more rows", "at least 16"},
		{"identical rows", measured(0, 0, inf, estimator.WarnIdenticalRows), regime.Undecided, regime.ReasonNoInterval, "draw each row afresh", "all-reduce"},
		{"correlated below 1", measured(2, 4, 8, correlated), regime.Undecided, regime.ReasonCorrelatedRows, "draw each row afresh", "neither end"},
		{"correlated above 1", measured(32, 64, 128, correlated), regime.Undecided, regime.ReasonCorrelatedRows, "draw each row afresh", "χ is 4 (2 to 8)"},
		{"heavy below 1", heavy(measured(2, 4, 8)), regime.Undecided, regime.ReasonHeavyTail, "take more rows", "may lie above"},
		{"heavy above 1", heavy(measured(32, 64, 128)), regime.NoiseDominated, 0, "", "tail is heavy"},
		{"pooled", pooled(measured(2, 4, 8)), regime.GradientDominated, 0, "", "pooled window, and lag"},
		{"pooled one-sided", pooled(measured(48, inf, inf)), regime.NoiseDominated, 0, "pool more steps", "pool more steps"},
		{"pooled heavy", pooled(measured(2, 4, 8, estimator.WarnFewStepsDominate)), regime.Undecided, regime.ReasonHeavyTail, "leave behind", "a few steps"},
		{"a spike from 1 up", pooled(measured(16, 64, 128, estimator.WarnFewStepsDominate)), regime.Undecided, regime.ReasonHeavyTail, "leave behind", "afresh"},
		{"uneven weights below 1", measured(2, 4, 8, estimator.WarnUnevenWeights), regime.Undecided, regime.ReasonHeavyTail, "take more rows", "much of the weight"},
		{"uneven weights above 1", measured(32, 64, 128, estimator.WarnUnevenWeights), regime.NoiseDominated, 0, "", "much of the weight"},
		{"between spikes", pooled(measured(2, 4, inf, estimator.WarnRecurringSpikes)), regime.Undecided, regime.ReasonWideInterval, "pool more steps", "keep coming"},
		{"pooled identical", pooled(measured(0, 4, inf, estimator.WarnIdenticalSteps)), regime.Undecided, regime.ReasonNoInterval, "draw each row afresh", "afresh"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := testkit.Must(regime.Diagnose(c.noise, regime.Run{Batch: 16}))
			if r.Regime != c.regime || r.Reason != c.reason {
				t.Errorf("got %v, %v; want %v, %v", r.Regime, r.Reason, c.regime, c.reason)
			}
			if _, remedy, advises := strings.Cut(r.String(), "To learn more, "); advises != (c.remedy != "") || !strings.HasPrefix(remedy, c.remedy) {
				t.Errorf("want the remedy %q in:\n%v", c.remedy, r)
			}
			if r.SafeStep != nil || r.SmallestBatch != nil || r.Descent != 0 {
				t.Errorf("a report without Smoothness judges the step: %#v", r)
			}
			requireSays(t, r, c.says)
		})
	}
}

// Claim: exact. With L = 1 and b = 4, χ from 1 to 7 puts the safe step between
// 1/4 and 1, and a step α needs a batch above Bα/(2 − α).
func TestDiagnoseStep(t *testing.T) {
	plain, correlated := measured(4, 12, 28), measured(4, 12, 28, estimator.WarnCorrelatedRows)
	for _, c := range []struct {
		name    string
		noise   estimator.Noise
		step    float64
		descent regime.Descent
		batches [3]float64 // low, estimate, high
		says    string
	}{
		{"small", plain, 0.125, regime.DescentPromised, [3]float64{1, 1, 2}, "safe step is 0.5 (0.25 to 1)"},
		{"just below the low end", plain, 0.249, regime.DescentPromised, [3]float64{1, 2, 4}, "expected loss falls"},
		{"at the low end", plain, 0.25, regime.DescentUndecided, [3]float64{1, 2, 5}, "take more rows"},
		{"just below the high end", plain, 0.999, regime.DescentUndecided, [3]float64{4, 12, 28}, "cannot tell"},
		{"at the high end", plain, 1, regime.DescentNotPromised, [3]float64{5, 13, 29}, "is 13 (5 to 29)"},
		{"Lα = 2", plain, 2, regime.DescentNotPromised, [3]float64{inf, inf, inf}, "curvature, not noise"},
		{"one-sided", measured(4, inf, inf), 0.125, regime.DescentUndecided, [3]float64{1, inf, inf}, "safe step is at most 1."},
		{"no gradient", measured(inf, inf, inf), 0.125, regime.DescentNotPromised, [3]float64{inf, inf, inf}, "gradient is zero"},
		{"heavy, small", heavy(plain), 0.125, regime.DescentUndecided, [3]float64{1, 1, 2}, "cannot tell"},
		{"heavy, large", heavy(plain), 1, regime.DescentNotPromised, [3]float64{5, 13, 29}, "not promised"},
		{"heavy, no upper limit to the batch", heavy(plain), 1, regime.DescentNotPromised, [3]float64{5, 13, 29}, "makes it safe is at least 5."},
		{"correlated, small", correlated, 0.125, regime.DescentUndecided, [3]float64{1, 1, 2}, "cannot tell"},
		{"correlated, large", correlated, 1, regime.DescentUndecided, [3]float64{5, 13, 29}, "cannot tell"},
		{"correlated, Lα = 2", correlated, 2, regime.DescentNotPromised, [3]float64{inf, inf, inf}, "No batch"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := testkit.Must(regime.Diagnose(c.noise, regime.Run{Batch: 4, Step: c.step, Smoothness: 1}))
			if got := r.SmallestBatch; r.Descent != c.descent || [3]float64{got.Low, got.Estimate, got.High} != c.batches {
				t.Errorf("got %v, %+v; want %v, %v", r.Descent, got, c.descent, c.batches)
			}
			requireSays(t, r, c.says)
		})
	}
	if text := testkit.Must(regime.Diagnose(correlated, regime.Run{Batch: 4, Step: 0.125, Smoothness: 1})).String(); strings.Contains(text, "makes it safe") {
		t.Errorf("correlated rows name a safe batch:\n%s", text)
	}
	requireSays(t, testkit.Must(regime.Diagnose(plain, regime.Run{Batch: 4, Step: 0.1})), "without the smoothness")
	requireSays(t, testkit.Must(regime.Diagnose(plain, regime.Run{Batch: 4, Smoothness: 2})), "0.25 (0.125 to 0.5)")
}

// Claim: a rounding tolerance, against every batch of the examples −3, −1, 0, 2,
// 5, whose gradient is 3/5 and whose noise scale is (186/25)/(9/25).
func TestDiagnoseWithoutReplacement(t *testing.T) {
	examples, exact := []float64{-3, -1, 0, 2, 5}, measured(186.0/9, 186.0/9, 186.0/9)
	var chi, batches [6]float64
	for members := 1; members < 1<<5; members++ {
		size, mean := bits.OnesCount(uint(members)), 0.0
		for i, g := range examples {
			mean += float64(members>>i&1) * g / float64(size)
		}
		chi[size], batches[size] = chi[size]+(mean/0.6-1)*(mean/0.6-1), batches[size]+1
	}
	floats.Div(chi[1:], batches[1:])
	chi[5] = 0 // but for rounding
	for batch := 1; batch <= 5; batch++ {
		for _, step := range []float64{0.05, 0.2, 0.3, 0.5, 1, 1.99} {
			r := testkit.Must(regime.Diagnose(exact, regime.Run{Batch: batch, Population: 5, Step: step, Smoothness: 1}))
			testkit.Close(t, "χ", r.NoiseToSignal.Estimate, chi[batch], 1e-14)
			smallest := 1 + slices.IndexFunc(chi[1:], func(chi float64) bool { return step < 2/(1+chi) })
			if r.SmallestBatch.Estimate != float64(smallest) || (r.Descent == regime.DescentPromised) != (batch >= smallest) {
				t.Errorf("batch %d, step %v: %v; want a smallest batch of %d", batch, step, r, smallest)
			}
		}
	}
	full := testkit.Must(regime.Diagnose(measured(48, inf, inf), regime.Run{Batch: 5, Population: 5, Step: 1, Smoothness: 1}))
	requireSays(t, full, "gradient-dominated", "χ is 0, for batches drawn without replacement from 5", "expected loss falls")
}

// Claim: identical text, which reads back to an identical value.
func TestReportJSON(t *testing.T) {
	testkit.JSON(t, testkit.Must(regime.Diagnose(measured(2, 4, 8), regime.Run{Batch: 16})),
		`{"rows":64,"example_variance":8,"signal":0.5,"noise_scale":{"estimate":4,"low":2,"high":8},`+
			`"batch":16,"noise_to_signal":{"estimate":0.25,"low":0.125,"high":0.5},"regime":"gradient-dominated",`+
			`"tail":"inconclusive","warnings":[]}`)

	noise := heavy(pooled(measured(4, inf, inf, estimator.WarnCorrelatedRows)))
	noise.CorrelationScore = 3
	testkit.JSON(t, testkit.Must(regime.Diagnose(noise, regime.Run{Batch: 4, Step: 1, Smoothness: 1})),
		`{"rows":64,"steps":50,"example_variance":8,"signal":0.5,"noise_scale":{"estimate":null,"low":4,"high":null},`+
			`"batch":4,"noise_to_signal":{"estimate":null,"low":1,"high":null},"regime":"undecided",`+
			`"reason":"correlated_rows","smoothness":1,"safe_step":{"estimate":0,"low":0,"high":1},`+
			`"step":1,"descent":"undecided","smallest_batch":{"estimate":null,"low":5,"high":null},`+
			`"tail":"heavy","tail_index":1.4,"correlation_score":3,"warnings":["correlated_rows"]}`)
}

func TestDiagnoseRefuses(t *testing.T) {
	run := regime.Run{Batch: 4}
	testkit.Fails(t, testkit.Err(regime.Diagnose(estimator.Noise{}, run)), estimator.ErrTooFewRows, "Rows is 0")
	for mention, spoil := range map[string]func(*estimator.Noise, *regime.Run){
		"ExampleVariance is -1": func(n *estimator.Noise, _ *regime.Run) { n.Moments.ExampleVariance = -1 },
		"Signal is NaN":         func(n *estimator.Noise, _ *regime.Run) { n.Moments.Signal = math.NaN() },
		"NoiseScale is 0":       func(n *estimator.Noise, _ *regime.Run) { n.NoiseScale = estimator.Interval{} },
		"Low ≤ Estimate":        func(n *estimator.Noise, _ *regime.Run) { n.NoiseScale.Low = 5 },
		"Steps is -1":           func(n *estimator.Noise, _ *regime.Run) { n.Steps = -1 },
		"Tail(7)":               func(n *estimator.Noise, _ *regime.Run) { n.Tail = 7 },
		"TailIndex is NaN":      func(n *estimator.Noise, _ *regime.Run) { n.TailIndex = estimator.Float(math.NaN()) },
		"CorrelationScore":      func(n *estimator.Noise, _ *regime.Run) { n.CorrelationScore = -inf },
		"Warnings[0]":           func(n *estimator.Noise, _ *regime.Run) { n.Warnings = []estimator.Warning{0} },
		"Run.Batch is 0":        func(_ *estimator.Noise, r *regime.Run) { r.Batch = 0 },
		"Run.Population is 3":   func(_ *estimator.Noise, r *regime.Run) { r.Population = 3 },
		"Run.Step is -1":        func(_ *estimator.Noise, r *regime.Run) { r.Step = -1 },
		"Run.Smoothness is +":   func(_ *estimator.Noise, r *regime.Run) { r.Smoothness = inf },
	} {
		n, r := measured(2, 4, 8), run
		spoil(&n, &r)
		testkit.Fails(t, testkit.Err(regime.Diagnose(n, r)), estimator.ErrInvalidArgument, mention)
	}
}

func TestDiagnoseCopiesWarnings(t *testing.T) {
	noise := measured(2, 4, 8, estimator.WarnFewRowsDominate)
	report := testkit.Must(regime.Diagnose(noise, regime.Run{Batch: 1}))
	noise.Warnings[0] = estimator.WarnCorrelatedRows
	if !slices.Equal(report.Warnings, []estimator.Warning{estimator.WarnFewRowsDominate}) {
		t.Errorf("the report's warnings changed with the caller's: %v", report.Warnings)
	}
}

// Claim: every report that is returned prints cleanly and survives JSON.
func TestDiagnoseHardInputs(t *testing.T) {
	for x := range testkit.HardFloats(4) {
		for _, run := range []regime.Run{{}, {Batch: 1}, {Batch: math.MaxInt}, {Batch: 1, Population: 3}} {
			run.Step, run.Smoothness = x[2], x[3]
			report, err := regime.Diagnose(measured(x[0], x[1], x[1]), run)
			testkit.Sound(t, report, err, x, run)
			if err != nil {
				continue
			}
			requireSays(t, report)
			var decoded regime.Report
			if err := json.Unmarshal(testkit.Must(json.Marshal(report)), &decoded); err != nil || !reflect.DeepEqual(decoded, report) {
				t.Fatalf("%#v read back as %#v, %v", report, decoded, err)
			}
		}
	}
}
