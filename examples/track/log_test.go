package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// line writes an entry as noise_log.py does.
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

func padTo(line string, length int) string {
	line = strings.TrimSpace(line)
	return line + strings.Repeat(" ", length-len(line))
}

func TestHarmlessChangesToALog(t *testing.T) {
	want := []entry{fourRows(0), {step: 1, workers: 2, rowSize: 1.5, overflowed: true}, fourRows(2)}
	clean := want[0].line() + want[1].line() + want[2].line()
	same := func(t *testing.T, log string) {
		t.Helper()
		if got, err := entriesOf(log); err != nil || !slices.Equal(got, want) {
			t.Errorf("%.500q gave %+v, %v; want %+v", log, got, err, want)
		}
	}
	for name, log := range map[string]string{
		"none":              clean,
		"Windows line ends": strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines":       "\n" + strings.ReplaceAll(clean, "\n", "\n \t\r\n\n"),
		"no final line end": strings.TrimSpace(clean),
		"byte order mark":   "\ufeff" + clean,
		"other keys":        strings.ReplaceAll(clean, "{", `{"loss": [1, {"step": "é"}], `),
		"the longest line":  padTo(want[0].line(), maxLineBytes) + "\r\n" + want[1].line() + want[2].line(),
	} {
		t.Run(name, func(t *testing.T) { same(t, log) })
	}
	t.Run("a last line cut anywhere", func(t *testing.T) {
		next := `{"note": "é", "step": 3, "workers": 2, "row_size": 1.5, "mean_squared_norm": null, "squared_norm_of_mean": 1e-05}`
		for length := range len(next) {
			same(t, clean+next[:length])
			same(t, clean+next[:length]+"\r\n\r\n")
		}
	})
}

func TestBadLinesAreNamed(t *testing.T) {
	good := fourRows(1).line()
	with := func(old, replacement string) string { return strings.Replace(good, old, replacement, 1) }
	for _, c := range []struct{ name, line, want string }{
		{"cut, and not the last", good[:30] + "\n\n" + good, "ends within"},
		{"cut, and then resumed", good[:30] + good, "not strict JSON"},
		{"two objects", strings.TrimSpace(good) + good, "follows its JSON object"},
		{"text", "epoch 1 \x1b[2J\n", `"epoch 1 \x1b[2J" is not a JSON object`},
		{"text with no line end", "tru", "not a JSON object"},
		{"array", "[" + good, "not a JSON object"},
		{"null", "null\n", "not a JSON object"},
		{"UTF-16", "\xff\xfe{\x00\n", "UTF-16"},
		{"Python's infinity", with("18.5", "Infinity"), "not strict JSON"},
		{"missing norm", with("mean_squared_norm", "norm"), `"mean_squared_norm" is missing`},
		{"quoted number", with("18.5", `"18.5"`), "mean_squared_norm is `\"18.5\"`"},
		{"huge norm", with("18.5", "1e999"), "mean_squared_norm is `1e999`"},
		{"negative norm", with("13", "-13"), "squared_norm_of_mean is `-13`"},
		{"null step", with(`"step": 1`, `"step": null`), "step is `null`"},
		{"negative step", with(`"step": 1`, `"step": -1`), "at least 0"},
		{"one worker", with("4", "1"), "workers is `1`"},
		{"part of a worker", with("4", "2.5"), "workers is `2.5`"},
		{"part of an example", with(`size": 1`, `size": 0.99`), "row_size is `0.99`"},
		{"huge batch", with(`size": 1`, `size": 2.6e14`), "at most 1e+15"},
		{"too long", padTo(good, maxLineBytes+1) + "\n", "longer than 64 KiB"},
		{"endless", strings.Repeat("x", 10*maxLineBytes), "longer than 64 KiB"},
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
		if err != nil && strings.ContainsAny(err.Error(), "\x1b\r\n") {
			t.Errorf("the error %q holds control characters", err)
		}
		for line := range strings.Lines(output.String()) {
			if !json.Valid([]byte(line)) {
				t.Errorf("printed %q", line)
			}
		}
		entries, _ := entriesOf(log)
		for _, e := range entries {
			if again, err := parseLine([]byte(e.line())); err != nil || again != e && !e.overflowed {
				t.Errorf("%+v was read back as %+v, %v", e, again, err)
			}
		}
	})
}
