package forecast_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/forecast"
)

// Claim: with the count unknown nothing is decided, and the interval allows that no gain is
// real. Both outlast JSON, while a file that has no count still means all the examples.
func TestUnknownCurvatureExamples(t *testing.T) {
	rows, o := estimator.Rows(normalRows(16, 1, 10, stream("unknown count"))), forecast.Options{Loss: ample, StepSum: old}
	file := string(testkit.Must(json.Marshal(testkit.Must(forecast.Survey(t.Context(), diagonal(1), rows, estimator.Contract{Population: 16}, o)))))
	compare := func(file string) forecast.Comparison {
		var s forecast.Spectrum
		if err := json.Unmarshal([]byte(file), &s); err != nil {
			t.Fatal(err)
		}
		return testkit.Must(s.Compare(forecast.Budget{Steps: 1}, []forecast.Setting{setting(0.5, 8), setting(0.01, 8)}))
	}
	unknown := compare(file)
	requireMentions(t, unknown.String(), "Options.CurvatureExamples", "AllExamples")
	if unknown.Verdict != forecast.InDoubt || unknown.Results[1].RuledOut || unknown.Results[0].Change.High < 0 || len(unknown.ByBatch) > 0 {
		t.Errorf("got %v", unknown)
	}
	if all := compare(strings.Replace(file, `"warnings":["unknown_curvature_examples"],`, "", 1)); all.Verdict != forecast.Decided || all.Results[0].Change.High > -29 {
		t.Errorf("got %v", all)
	}
}

// Claim: the threshold from both sides.
func TestQuietRows(t *testing.T) {
	rows := estimator.Rows(normalRows(16, 1, 0, stream("quiet")))
	scale := testkit.Must(estimator.Measure(rows, estimator.Contract{})).ExampleVariance
	for name, c := range map[string]struct {
		curvatureOverVariance, loss float64
		crossEntropy                bool
		contract                    estimator.Contract
		warns                       bool
	}{
		"just loud enough":       {5.99, 2, true, estimator.Contract{}, false},
		"just too quiet":         {6.01, 2, true, estimator.Contract{}, true},
		"a fitted model":         {59.9, 0.05, true, estimator.Contract{}, false},
		"too quiet even for it":  {60.1, 0.05, true, estimator.Contract{}, true},
		"another loss":           {1e3, 2, false, estimator.Contract{}, false},
		"the size alone":         {1e3, 2, true, estimator.Contract{RowSize: 1}, true},
		"the factor alone":       {1e3, 2, true, estimator.Contract{Factor: 1}, true},
		"the size and factor":    {1e3, 2, true, estimator.Contract{RowSize: 1, Factor: 1}, false},
		"rows of eight examples": {40, 2, true, estimator.Contract{RowSize: 8}, false},
	} {
		o := forecast.Options{Loss: c.loss, CrossEntropy: c.crossEntropy, CurvatureExamples: forecast.AllExamples}
		s := testkit.Must(forecast.Survey(t.Context(), diagonal(c.curvatureOverVariance*scale), rows, c.contract, o))
		if got := testkit.Must(s.Predict(stage(1e-6, 0, 1, 1))).Warnings; slices.Contains(got, forecast.WarnQuietRows) != c.warns {
			t.Errorf("%s: the warnings are %q", name, got)
		}
		requireRoundTrip(t, s)
	}
}

func TestAForgottenClipOrDecayWarns(t *testing.T) {
	with := func(step, clip, decay float64) forecast.Setting {
		s := setting(step, 1)
		s.Clip, s.WeightDecay = clip, decay
		return s
	}
	const noClip, noDecay = forecast.WarnClipLeftOut, forecast.WarnDecayLeftOut
	for name, c := range map[string]struct {
		adamClip   float64 // of a gradient whose norm is 1
		parameters []float64
		settings   []forecast.Setting
		want       []forecast.Warning // of the last setting
	}{
		"both repeated":          {0.5, []float64{1}, []forecast.Setting{with(0.1, 0.5, 0.1)}, nil},
		"both forgotten":         {0.5, []float64{1}, []forecast.Setting{with(0.1, 0, 0)}, []forecast.Warning{noClip, noDecay}},
		"forgotten in one":       {0.5, []float64{1}, []forecast.Setting{with(0.2, 0.5, 0.1), with(0.1, 0, 0.1)}, []forecast.Warning{noClip}},
		"decay forgotten in one": {0.5, []float64{1}, []forecast.Setting{with(0.2, 0.5, 0.1), with(0.1, 0.5, 0)}, []forecast.Warning{noDecay}},
		"with and without":       {0.5, []float64{1}, []forecast.Setting{with(0.1, 0.5, 0.1), with(0.1, 0, 0)}, nil},
		"a run with neither":     {0, nil, []forecast.Setting{with(0.1, 0, 0)}, nil},
		"forgotten in Adam":      {0, nil, []forecast.Setting{with(0.1, 0.99, 0)}, []forecast.Warning{noClip}},
		"where it clips nothing": {0, nil, []forecast.Setting{with(0.1, 1.01, 0)}, nil},
		"turned on":              {0, nil, []forecast.Setting{with(0.2, 0, 0), with(0.1, 0.5, 0)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			adam := estimator.Adam{SecondMoments: []float64{0.5}, Beta2: 0.9, Steps: 1000, Batch: 1, Clip: c.adamClip}
			s := exactWith(forecast.Options{Loss: ample, Adam: &adam, Parameters: c.parameters}, mode{Curvature: 1, Signal: 1})
			results := testkit.Must(s.Compare(forecast.Budget{Steps: 1}, c.settings)).Results
			requireWarnings(t, results[len(results)-1].Warnings, c.want...)
			if got := testkit.Must(s.Predict(stage(0.1, 0, 1, 1))).Warnings; slices.Contains(got, noDecay) != (c.parameters != nil) {
				t.Errorf("Predict warns of %q", got)
			}
		})
	}
}

func TestMomentumWithDecoupledDecayAsksForAdam(t *testing.T) {
	rows, o := normalRows(16, 1, 10, stream("SGDW")), forecast.Options{Loss: ample, Parameters: []float64{1}, CurvatureExamples: forecast.AllExamples}
	for _, c := range []struct {
		beta         float64
		precondition []float64
		want         []forecast.Warning
	}{{0.9, nil, []forecast.Warning{forecast.WarnAdamLeftOut}}, {0, nil, nil}, {0.9, []float64{1}, nil}} {
		s := testkit.Must(forecast.Survey(t.Context(), diagonal(1), estimator.Rows(rows), estimator.Contract{Population: 16, Precondition: c.precondition}, o))
		now := setting(0.1, 1)
		now.Method.Beta, now.WeightDecay = c.beta, 0.1
		requireWarnings(t, testkit.Must(s.Compare(forecast.Budget{Steps: 1}, []forecast.Setting{now})).Results[0].Warnings, c.want...)
		requireRoundTrip(t, s)
	}
}

// Claim: where no data can tell that a field was forgotten, the report says that it is off.
func TestAReportSaysWhatIsOff(t *testing.T) {
	trial, settings := scripted([]float64{-9, -9}, []float64{-1, -1})
	c := testkit.Must(trial.Compare(t.Context(), forecast.Budget{Steps: 1}, settings, stream("off")))
	requireMentions(t, c.String(), "runs, with no momentum, weight decay or clipping:", "The best is step 1 at batch 1.")
	c.Results[1].Setting.Clip = 1
	requireMentions(t, c.String(), "runs, with no momentum or weight decay:", "The best is step 1 at batch 1, with no clipping.")
}
