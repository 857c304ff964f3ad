package forecast_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime/forecast"
)

func requireRoundTrip[V any](t *testing.T, value V) {
	t.Helper()
	testkit.JSON(t, value, string(testkit.Must(json.Marshal(value))))
}

// saved is a file of version 1. Its one column is 1, 2, 6, so that V = 7 and G = 20/3.
const saved = `{"version":1,"curvatures":[2],"rows":[[1],[2],[6]],"row_sizes":[1,1,1],"loss":90,"warnings":["correlated_rows"]}`

// Claim: values worked by hand. One step of 1/2 has φ = −1/4 and ψ = 1/4.
func TestSavedSpectrumOpens(t *testing.T) {
	var s forecast.Spectrum
	if err := json.Unmarshal([]byte(saved), &s); err != nil {
		t.Fatal(err)
	}
	o := testkit.Must(s.Predict(stage(0.5, 0, 1, 1)))
	testkit.Close(t, "drift", o.Drift, -5.0/3, 1e-15)
	testkit.Close(t, "noise", o.Noise, 1.75, 1e-15)
	requireWarnings(t, o.Warnings, forecast.WarnCorrelatedRows, forecast.WarnTooFewRows)
	testkit.JSON(t, s, saved)
}

// savedWithAdam is a file of version 2, with the same column and a weight of 4.
const savedWithAdam = `{"version":2,"curvatures":[2],"rows":[[1],[2],[6]],"row_sizes":[1,1,1],"loss":90,"step_sum":10,"curvature_examples":50,` +
	`"adam":{"beta2":0.95,"steps":100,"batch":1,"clip":2},"weights":[4],"plain":{"signal":9,"variance":7},"row_size":1,"spread":0.5,"sharpness":1}`

// Claim: values worked by hand. A rate of 1 with β₁ = 1/2 is a step of 1/2, and a decay
// of 1/8, half offset by the first moment, moves the weight by −1/4 more, where the
// gradient has been used up.
func TestSavedSpectrumOfVersion2Opens(t *testing.T) {
	var s forecast.Spectrum
	if err := json.Unmarshal([]byte(savedWithAdam), &s); err != nil {
		t.Fatal(err)
	}
	now := forecast.Setting{Method: momentum.Method{Step: 1, Beta: 0.5}, Batch: 1, Clip: 2, WeightDecay: 0.125}
	r := testkit.Must(s.Compare(forecast.Budget{Steps: 1}, []forecast.Setting{now})).Results[0]
	testkit.Close(t, "drift", r.Drift, -5.0/3+1.0/16, 1e-15)
	testkit.Close(t, "noise", r.Noise, 1.75, 1e-15)
	testkit.JSON(t, s, savedWithAdam)
}

// Claim: a spectrum and its results, as version 1 stored them, open whole, and the
// spectrum forecasts what it did, to rounding.
func TestStoredFilesOfVersion1(t *testing.T) {
	type stored struct {
		Spectrum        forecast.Spectrum
		Outlook         forecast.Outlook
		Forecast, Trial forecast.Comparison
	}
	var fromJSON, fromGob stored
	if err := errors.Join(
		json.Unmarshal(testkit.Must(os.ReadFile("testdata/version1.json")), &fromJSON),
		gob.NewDecoder(bytes.NewReader(testkit.Must(os.ReadFile("testdata/version1.gob")))).Decode(&fromGob),
	); err != nil {
		t.Fatal(err)
	}
	for _, then := range []stored{fromJSON, fromGob} {
		now := testkit.Must(then.Spectrum.Predict(stage(0.02, 0.9, 4, 300), stage(0.1, 0, 8, 100)))
		then.Outlook.Sampling = then.Outlook.Change.High - then.Outlook.Change.Estimate
		requireSame(t, now, then.Outlook, 1e-12)

		var settings []forecast.Setting
		for _, r := range then.Forecast.Results {
			settings = append(settings, r.Setting)
		}
		for i, r := range testkit.Must(then.Spectrum.Compare(then.Forecast.Budget, settings)).Results {
			testkit.Close(t, r.Setting.Name, r.Change.Estimate, then.Forecast.Results[i].Change.Estimate, 1e-12)
			requireWarnings(t, r.Warnings, then.Forecast.Results[i].Warnings...)
		}
		requireMentions(t, then.Trial.String(), "in 4 paired runs", "-0.477 (-0.513 to -0.441)", "decay leads", "Warning (diverged)")

		settings[0].Clip = 1
		testkit.Fails(t, testkit.Err(then.Spectrum.Compare(then.Forecast.Budget, settings)), estimator.ErrInvalidArgument, "version 1 did not record")
		settings[1].WeightDecay = 1
		testkit.Fails(t, testkit.Err(then.Spectrum.Compare(then.Forecast.Budget, settings)), estimator.ErrInvalidArgument, "Options.Parameters")
	}
}

// Claim: identical bits.
func TestSpectrumSurvivesEncoding(t *testing.T) {
	type checkpoint struct {
		ByValue   forecast.Spectrum
		ByPointer *forecast.Spectrum
	}
	for name, s := range map[string]forecast.Spectrum{
		"ordinary":      survey(diagonal(decaying(50)...), normalRows(40, 50, 1, stream("encoding")), estimator.Contract{Population: 99, RowSize: 2}),
		"cross-entropy": exactWith(forecast.Options{Loss: 1, CrossEntropy: true}, mode{Curvature: 1, Signal: 1}),
		"no modes":      survey(diagonal(1), slices.Repeat([][]float64{{0}}, 3), estimator.Contract{}),
		"zero":          {},
	} {
		t.Run(name, func(t *testing.T) {
			want := checkpoint{s, &s}
			requireRoundTrip(t, want)
			var file bytes.Buffer
			var got checkpoint
			if err := gob.NewEncoder(&file).Encode(want); err != nil {
				t.Fatal(err)
			}
			if err := gob.NewDecoder(&file).Decode(&got); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("gob gives %+v, %v", got, err)
			}
		})
	}
}

func TestDamagedSpectrumIsRefused(t *testing.T) {
	for mention, swap := range map[string][2]string{
		"version is 3":            {`"version":1`, `"version":3`},
		"weights has 2 values":    {`"loss"`, `"weights":[1,2],"loss"`},
		"step_sum is -1":          {`"loss"`, `"step_sum":-1,"loss"`},
		"adam.beta2 is 1":         {`"loss"`, `"adam":{"beta2":1,"steps":1,"batch":1},"loss"`},
		"adam.batch is 0":         {`"loss"`, `"adam":{"beta2":0.9,"steps":1},"loss"`},
		"plain.variance is -1":    {`"loss"`, `"plain":{"variance":-1},"loss"`},
		"version is 0":            {saved, `{"rows":[]}`},
		"there are 2 rows":        {`[[1],`, `[`},
		"there are 17 rows":       {`[[1],`, "[" + strings.Repeat("[1],", 15)},
		"2 sizes for 3 rows":      {`[1,1,1]`, `[1,1]`},
		"row_sizes[1] is 0":       {`[1,1,1]`, `[1,0,1]`},
		"row_sizes[2] is 1.5":     {`[1,1,1]`, `[1,1,1.5]`},
		"rows[2] has 2 values":    {`[6]`, `[6,7]`},
		"out of order":            {`[2],"rows"`, `[2,1],"rows"`},
		"257 curvatures, must be": {`[2],"rows"`, "[" + strings.Repeat("1,", 256) + `2],"rows"`},
		"population is 2":         {`"loss"`, `"population":2,"loss"`},
		"population is -1":        {`"loss"`, `"population":-1,"loss"`},
		"set with no loss":        {`"loss":90`, `"cross_entropy":true`},
		"unresolved is -1":        {`"loss"`, `"unresolved":-1,"loss"`},
		"loss is -1":              {`90`, `-1`},
		"holds diverged":          {`correlated_rows`, `diverged`},
		"is no forecast.Warning":  {`correlated_rows`, `late`},
		"is no Spectrum":          {`[6]`, `["6"]`},
		"unknown field":           {saved, `{"noise_scale":3}`},
		"null":                    {`[6]`, `[null]`},
	} {
		t.Run(mention, func(t *testing.T) {
			s := exact(1, mode{Curvature: 1, Signal: 1})
			before := s
			testkit.Fails(t, json.Unmarshal([]byte(strings.Replace(saved, swap[0], swap[1], 1)), &s), estimator.ErrInvalidArgument, mention)
			if !reflect.DeepEqual(s, before) {
				t.Error("a refused file changed the spectrum")
			}
		})
	}
	testkit.Fails(t, json.Unmarshal([]byte(strings.Replace(saved, "[6]", "[1e200]", 1)), new(forecast.Spectrum)), estimator.ErrOutOfRange)
}

func FuzzSpectrum(f *testing.F) {
	f.Add([]byte(saved))
	f.Add([]byte(`{"version":1,"curvatures":[-1e300,0],"rows":[[1,0],[2,1e150],[6,0]],"row_sizes":[1,9,1e9],"population":2000000000,"loss":1,"cross_entropy":true}`))
	f.Add([]byte(savedWithAdam))
	f.Fuzz(func(t *testing.T, data []byte) {
		var s forecast.Spectrum
		if json.Unmarshal(data, &s) != nil {
			return
		}
		requireRoundTrip(t, s)
		c, err := s.Compare(forecast.Budget{Steps: 100}, setting(0.5, 1).Levers(4))
		testkit.Sound(t, c, err)
		requireRoundTrip(t, c)
	})
}

func TestResultsInJSON(t *testing.T) {
	o := testkit.Must(exact(1, mode{Curvature: 1, Signal: 1}).Predict(stage(3, 0, 1, 5000)))
	testkit.JSON(t, o, `{"change":{"estimate":null,"low":null,"high":null},"drift":0,"noise":0,"steps":5000,"warnings":["unstable","large_drift","large_noise"]}`)
	testkit.RoundTrips(t, struct {
		forecast.Outlook
		Epoch int
	}{o, 7})
	testkit.RoundTrips(t, struct {
		forecast.Result
		Epoch int
	}{forecast.Result{Change: o.Change, Losses: []float64{1, inf}}, 7})
	testkit.JSON(t, forecast.Warning(0), `"none"`)
	testkit.JSON(t, forecast.InDoubt, `"in_doubt"`)
}
