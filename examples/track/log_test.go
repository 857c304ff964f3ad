package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// line writes an entry as noise_log does.
func (e entry) line() string {
	norms := []any{e.meanSquaredNorm, e.squaredNormOfMean}
	if e.overflowed {
		norms = []any{"null", "null"}
	}
	return fmt.Sprintf(`{"step": %d, "workers": %d, "row_size": %v, "mean_squared_norm": %v, "squared_norm_of_mean": %v}`+"\n",
		e.step, e.workers, e.rowSize, norms[0], norms[1])
}

// fourRows is the step whose workers hold (1,2), (3,0), (2,4) and (6,2).
func fourRows(step int) entry {
	return entry{step: step, workers: 4, rowSize: 1, meanSquaredNorm: 18.5, squaredNormOfMean: 13}
}

func entriesOf(log string) (entries []entry, err error) {
	err = readLog(iotest.HalfReader(strings.NewReader(log)), func(e entry) error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

func TestHarmlessChangesToALog(t *testing.T) {
	want := []entry{fourRows(0), {step: 1, workers: 2, rowSize: 1.5, overflowed: true}, fourRows(2)}
	clean := want[0].line() + want[1].line() + want[2].line()
	with := func(old, replacement string) string { return strings.ReplaceAll(clean, old, replacement) }
	const csv = "step,workers,row_size,mean_squared_norm,squared_norm_of_mean,eval_loss\n0,4,1,18.5,13,\n0,,,,,0.3\n1,2,1.5,,,\n2,4,1,18.5,13,\n"
	for name, log := range map[string]string{
		"none":                        clean,
		"other keys":                  with("{", `{"loss": [1, {"step": "é"}], "lr": "high", `),
		"Infinity under another key":  with("{", `{"grad_norm": Infinity, `),
		"NaN for a norm":              with("null", "NaN"),
		"Infinity for a norm":         with("null", "Infinity"),
		"lines of evaluation":         with("\n", "\n"+`{"step": 50, "eval_loss": 0.3}`+"\n"),
		"printed lines":               with("\n", "\nSaving step 1, loss 2\n"),
		"CSV cut in a norm":           "step,workers,row_size,mean_squared_norm,squared_norm_of_mean\n0,4,1,18.5,1.3e+01\n1,2,1.5,,\n2,4,1,18.5,1.3e+01\n3,4,1,18.5,1.3",
		"steps without norms":         with("\n", "\n"+`{"step": 50, "lr": 0.1, "batch_size": 4, "loss": null}`+"\n"),
		"the names that plan takes":   strings.NewReplacer(`"step"`, `"trainer/global_step"`, `"row_size"`, `"noise/row_size"`).Replace(clean),
		"a line of settings":          `{"workers": 4, "row_size": 1}` + "\n" + clean,
		"whole numbers with a point":  with(`, "row_size"`, `.0, "row_size"`),
		"steps with a point":          with(`, "workers"`, `.0, "workers"`),
		"a key in another case after": with("}", `, "Workers": 8}`),
		"a key in another case first": with("{", `{"Workers": 8, `),
		"only another case":           with("workers", "Workers"),
		"CSV":                         csv,
		"CSV with nan in its gaps":    strings.NewReplacer("0,,,,,", "0,nan,nan,nan,nan,", "5,,,", "5,nan,nan,").Replace(csv),
		"CSV from a spreadsheet":      "\ufeffRun 7\r\n" + strings.NewReplacer(",", ";", ".", ",", "row_size", "Row size").Replace(csv),
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := entriesOf(log); err != nil || !slices.Equal(got, want) {
				t.Errorf("%.500q gave %+v, %v; want %+v", log, got, err, want)
			}
		})
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	good := fourRows(1).line()
	with := func(old, replacement string) string { return strings.Replace(good, old, replacement, 1) }
	for _, c := range []struct{ name, line, want string }{
		{"the end of an object", `13}` + "\n", "not a JSON object"},
		{"missing norm", with("mean_squared_norm", "norm"), `"mean_squared_norm" is missing`},
		{"two spellings", with(`"workers": 4`, `"WORKERS": 4, "Workers": 8`), `both "WORKERS" and "Workers"`},
		{"a word for a norm", with("18.5", `"large"`), "mean_squared_norm is `large`"},
		{"huge norm", with("18.5", "1e999"), "mean_squared_norm is `1e999`"},
		{"negative norm", with("13", "-13"), "squared_norm_of_mean is `-13`"},
		{"null step", with(`"step": 1`, `"step": null`), "step is `null`"},
		{"negative step", with(`"step": 1`, `"step": -1`), "at least 0"},
		{"one worker", with("4", "1"), "workers is `1`"},
		{"part of a worker", with("4", "2.5"), "workers is `2.5`"},
		{"part of an example", with(`size": 1`, `size": 0.99`), "row_size is `0.99`"},
		{"no size", with(`size": 1`, `size": NaN`), "row_size is `NaN`"},
		{"huge batch", with(`size": 1`, `size": 2.6e14`), "at most 1e+15"},
	} {
		t.Run(c.name, func(t *testing.T) {
			entries, err := entriesOf(good + "\n" + c.line)
			wantError(t, err, "line 3", c.want)
			if len(entries) != 1 {
				t.Errorf("got %d entries, want the one before the bad line", len(entries))
			}
		})
	}
}

func FuzzLog(f *testing.F) {
	f.Add(demoLog[:400])
	f.Add(fourRows(1).line() + "\r\n" + entry{workers: 2, rowSize: 5e14, overflowed: true}.line())
	f.Add(entry{workers: 2, rowSize: 1.5, meanSquaredNorm: 1e308}.line() + entry{step: 1, workers: 3, rowSize: 1, meanSquaredNorm: 1e-320}.line())
	f.Fuzz(func(t *testing.T, log string) {
		var output strings.Builder
		err := track(strings.NewReader(log), &output, options{json: true, every: 1})
		if err == nil && output.Len() == 0 {
			t.Error("neither a report nor an error")
		}
		for line := range strings.Lines(output.String()) {
			if !json.Valid([]byte(line)) {
				t.Errorf("printed %q", line)
			}
		}
		entries, _ := entriesOf(log)
		for _, e := range entries {
			if again, err := entriesOf(e.line()); err != nil || again[0] != e && !e.overflowed && e.rate == 0 {
				t.Errorf("%+v was read back as %+v, %v", e, again, err)
			}
		}
	})
}
