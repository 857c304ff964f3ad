package forecast_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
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

// Claim: identical bits.
func TestSpectrumSurvivesEncoding(t *testing.T) {
	type checkpoint struct {
		ByValue   forecast.Spectrum
		ByPointer *forecast.Spectrum
	}
	for name, s := range map[string]forecast.Spectrum{
		"ordinary":      survey(diagonal(decaying(50)...), normalRows(40, 50, 1, stream("encoding")), estimator.Contract{Population: 99, RowSize: 2}),
		"cross-entropy": exactWith(forecast.Options{Loss: 1, CrossEntropy: true}, forecast.Mode{Curvature: 1, Signal: 1}),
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
		"version is 2":            {`"version":1`, `"version":2`},
		"version is 0":            {saved, `{"rows":[]}`},
		"there are 2 rows":        {`[[1],`, `[`},
		"there are 17 rows":       {`[[1],`, "[" + strings.Repeat("[1],", 15)},
		"2 sizes for 3 rows":      {`[1,1,1]`, `[1,1]`},
		"row_sizes[1] is 0":       {`[1,1,1]`, `[1,0,1]`},
		"row_sizes[2] is 1.5":     {`[1,1,1]`, `[1,1,1.5]`},
		"rows[2] has 2 values":    {`[6]`, `[6,7]`},
		"out of order":            {`[2],"rows"`, `[2,1],"rows"`},
		"193 curvatures, must be": {`[2],"rows"`, "[" + strings.Repeat("1,", 192) + `2],"rows"`},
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
			s := exact(1, forecast.Mode{Curvature: 1, Signal: 1})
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
	o := testkit.Must(exact(1, forecast.Mode{Curvature: 1, Signal: 1}).Predict(stage(3, 0, 1, 5000)))
	testkit.JSON(t, o, `{"change":{"estimate":null,"low":null,"high":null},"drift":null,"noise":null,"steps":5000,"warnings":["unstable","large_drift","large_noise"]}`)
	testkit.JSON(t, forecast.Warning(0), `"none"`)
	testkit.JSON(t, forecast.InDoubt, `"in_doubt"`)
}
