package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

func execute(t *testing.T, log string, args ...string) (string, error) {
	var output strings.Builder
	err := run(t.Context(), args, strings.NewReader(log), &output, io.Discard)
	return output.String(), err
}

func wantError(t *testing.T, err error, mentions ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", mentions)
	}
	wantText(t, err.Error(), mentions...)
}

func wantText(t *testing.T, text string, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if !strings.Contains(text, mention) {
			t.Errorf("%q is missing from:\n%s", mention, text)
		}
	}
}

// readings runs track -json on a log, and reads back what it printed.
func readings(t *testing.T, log string, args ...string) []reading {
	t.Helper()
	output, err := execute(t, log, append(args, "-json", "-")...)
	if err != nil {
		t.Fatal(err)
	}
	return parseReadings(t, output)
}

func parseReadings(t *testing.T, output string) (all []reading) {
	t.Helper()
	for line := range strings.Lines(output) {
		var r reading
		step := struct {
			Step *int `json:"training_step"`
		}{&r.step}
		for _, part := range []any{&step, &r.counts, &r.report} {
			if err := json.Unmarshal([]byte(line), part); err != nil {
				t.Fatal(err)
			}
		}
		all = append(all, r)
	}
	return all
}

func lastReading(t *testing.T, log string, args ...string) reading {
	t.Helper()
	all := readings(t, log, args...)
	return all[len(all)-1]
}

func demoSteps(from, to int) string {
	return strings.Join(slices.Collect(strings.Lines(demoLog))[from-1:to], "")
}

func TestEmbeddedLog(t *testing.T) {
	dir := t.TempDir()
	var output, notes strings.Builder
	if err := run(t.Context(), []string{"-out", dir}, nil, &output, &notes); err != nil {
		t.Fatal(err)
	}
	wantText(t, notes.String(), "track's own log")
	wantText(t, output.String(), "gradient-dominated", "The report at step 400", "taken together, are noise-dominated",
		fmt.Sprintf(": %d overflowed", strings.Count(demoLog, "null}")))
	picture := testkit.Must(os.ReadFile(filepath.Join(dir, "track.png")))
	if _, err := png.Decode(strings.NewReader(string(picture))); err != nil {
		t.Error(err)
	}
	if fromFile, err := execute(t, "", "demo.jsonl"); err != nil || fromFile != output.String() {
		t.Errorf("the same log as a file gave %v and:\n%s", err, fromFile)
	}
}

func TestMomentsOfOneStep(t *testing.T) {
	for _, c := range []struct {
		name                  string
		rowSize               float64
		args                  []string
		variance, signal, chi float64
	}{
		{"single examples", 1, nil, 22.0 / 3, 67.0 / 6, 11.0 / 67},
		{"unequal workers", 2.25, nil, 2.25 * 22 / 3, 67.0 / 6, 11.0 / 67},
		{"the whole population", 1, []string{"-population", "4"}, 5.5, 13, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := fourRows(7)
			e.rowSize = c.rowSize
			r := lastReading(t, e.line(), c.args...)
			testkit.Close(t, "V", r.report.ExampleVariance, c.variance, 1e-14)
			testkit.Close(t, "G", r.report.Signal, c.signal, 1e-14)
			testkit.Close(t, "χ", r.report.NoiseToSignal.Estimate, c.chi, 1e-14)
			if r.step != 7 || c.chi > 0 && r.report.Regime != regime.Undecided { // a batch of all the data has no noise
				t.Errorf("got %+v, want no verdict at step 7", r)
			}
		})
	}
}

// Workers of 1 and 3 examples are weighed equally. With a gradient of 0.25 and
// unit noise in each of 64 columns, V is 64 and G is 4.
func TestUnequalWorkersGiveUnbiasedMoments(t *testing.T) {
	const steps, columns, gradient = 2000, 64, 0.25
	g := seeds.New(1)
	var variances, signals []float64
	for range steps {
		e := entry{workers: 2, rowSize: 2 / (1 + 1.0/3)}
		for range columns {
			a, b := g.Normal(gradient, 1), g.Normal(gradient, 1/math.Sqrt(3))
			e.meanSquaredNorm += (a*a + b*b) / 2
			e.squaredNormOfMean += (a + b) * (a + b) / 4
		}
		var f follower
		if err := f.add(e); err != nil {
			t.Fatal(err)
		}
		r := testkit.Must(f.read()).report
		variances, signals = append(variances, r.ExampleVariance), append(signals, r.Signal)
	}
	for want, values := range map[float64][]float64{64: variances, 4: signals} {
		mean, sd := stat.MeanStdDev(values, nil)
		testkit.Close(t, "the mean, within 4 standard errors", mean, want, 4*stat.StdErr(sd, steps)/want)
	}
}

func TestSkippedStepsChangeOnlyTheCounts(t *testing.T) {
	want := lastReading(t, demoSteps(1, 100)+demoSteps(103, 130))
	want.counts.Overflowed++
	want.counts.Identical++
	skipped := entry{step: 101, workers: 2, rowSize: 256, overflowed: true}.line() +
		entry{step: 102, workers: 2, rowSize: 256, meanSquaredNorm: 1, squaredNormOfMean: 1}.line()
	got := lastReading(t, demoSteps(1, 100)+skipped+demoSteps(103, 130))
	if got.counts != want.counts || got.report.NoiseScale != want.report.NoiseScale {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := lastReading(t, demoSteps(1, 100)+skipped); got.step != 100 {
		t.Errorf("a report that rests on steps up to 100 is labelled %d", got.step)
	}
}

func TestTheNumberOfAnOverflowRestartsNothing(t *testing.T) {
	want := lastReading(t, demoSteps(1, 130))
	want.counts.Overflowed += 3
	overflow := func(step int) string { return entry{step: step, workers: 2, rowSize: 256, overflowed: true}.line() }
	got := lastReading(t, demoSteps(1, 100)+overflow(100)+overflow(101)+demoSteps(101, 130)+overflow(7))
	if got.counts != want.counts || got.report.NoiseScale != want.report.NoiseScale {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestShuffledEpochsLowerChi(t *testing.T) {
	r := lastReading(t, fourRows(1).line(), "-population", "13").report
	testkit.Close(t, "χ over B/b", r.NoiseToSignal.Estimate/(r.NoiseScale.Estimate/4), (13.0-4)/(13-1), 1e-14)
}

func TestIdenticalWorkers(t *testing.T) {
	for _, c := range []struct {
		name   string
		spread float64
		want   string
	}{
		{"equal", 0, "1 with identical workers (does each"},
		{"rounded up", 0.9e-6, "1 with identical workers"},
		{"rounded down", -0.9e-6, "1 with identical workers"},
		{"crossed", -1.1e-6, "1 with workers that differ by no more than rounding"},
		{"crossed as far as bfloat16 can", -0.0156, "no more than rounding"},
		{"swapped", -0.0157, "line 1: squared_norm_of_mean is"},
		{"distinct", 1.1e-6, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := entry{workers: 3, rowSize: 1, meanSquaredNorm: 1e-40, squaredNormOfMean: 1e-40 * (1 - c.spread)}
			if _, err := execute(t, e.line(), "-"); c.want != "" {
				wantError(t, err, c.want)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestNormsThatRoundingHasCrossed(t *testing.T) {
	near := func(step int, share float64) string {
		return entry{step: step, workers: 2, rowSize: 256, meanSquaredNorm: 1, squaredNormOfMean: 1 + share}.line()
	}
	want := lastReading(t, demoSteps(1, 100)+demoSteps(103, 130))
	want.counts.Rounded = 2 // the second is no further apart than the first showed rounding to be
	got := lastReading(t, demoSteps(1, 100)+near(101, 2e-4)+near(102, -3.9e-4)+demoSteps(103, 130))
	if got.counts != want.counts || got.report.NoiseScale != want.report.NoiseScale {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := lastReading(t, near(1, 2e-4)+near(2, -4.1e-4)); got.counts.Rounded != 1 || got.step != 2 {
		t.Errorf("got %+v, want step 2 measured", got)
	}
}

// The reports are what the first release of track printed for the same log.
func TestALogOfVersion1GivesTheSameReports(t *testing.T) {
	got := readings(t, string(testkit.Must(os.ReadFile("testdata/version1.jsonl"))))
	want := parseReadings(t, string(testkit.Must(os.ReadFile("testdata/version1_reports.jsonl"))))
	if len(got) != len(want) {
		t.Fatalf("got %d reports, want %d", len(got), len(want))
	}
	for i, w := range want {
		g := got[i]
		if g.step != w.step || g.counts != w.counts || g.report.Regime != w.report.Regime || g.report.RecentSteps != w.report.RecentSteps {
			t.Errorf("got %+v, want %+v", g, w)
		}
		testkit.Close(t, "χ", g.report.NoiseToSignal.Estimate, w.report.NoiseToSignal.Estimate, 1e-12)
		testkit.Close(t, "its lower limit", g.report.NoiseToSignal.Low, w.report.NoiseToSignal.Low, 1e-12)
	}
}

func TestAThinnedLogGivesTheTrueSpan(t *testing.T) {
	thinned := func(from, to, every int) (log string) {
		for step := from; step <= to; step += every {
			log += demoSteps(step, step)
		}
		return log
	}
	wantText(t, testkit.Must(execute(t, thinned(10, 400, 10), "-")), "the last 200 steps")
	for _, c := range []struct {
		name, log string
		want      int
	}{
		{"the first line too", thinned(10, 120, 10), 120},
		{"a lone line", thinned(10, 10, 1), 1},
		{"thinned part-way", thinned(1, 30, 1) + thinned(40, 80, 10), 15 + 50},
		{"resumed", thinned(10, 400, 10) + thinned(2, 60, 2), 40},
	} {
		if got := lastReading(t, c.log).report.RecentSteps; got != c.want {
			t.Errorf("%s: the report spans %d steps, want %d", c.name, got, c.want)
		}
	}
}

func TestADropOfTheRateStartsAfresh(t *testing.T) {
	withRates := func(rate func(step int) float64) (log string) {
		for step := 1; step <= 100; step++ {
			log += strings.Replace(demoSteps(step, step), "{", fmt.Sprintf(`{"lr": %g, `, rate(step)), 1)
		}
		return log
	}
	dropTo := func(after float64) string {
		return withRates(func(step int) float64 { return []float64{1, after}[step/61] })
	}
	got, want := lastReading(t, dropTo(0.5)), lastReading(t, demoSteps(61, 100))
	if got.counts.Restarts != 1 || got.report.NoiseScale != want.report.NoiseScale {
		t.Errorf("got %+v, want one restart and %+v", got, want)
	}
	wantText(t, testkit.Must(execute(t, dropTo(0.5), "-")), "The learning rate dropped")
	for name, log := range map[string]string{
		"a smaller drop": dropTo(0.51),
		"a warm-up":      withRates(func(step int) float64 { return float64(min(step-1, 50)) }),
		"a cooldown":     withRates(func(step int) float64 { return float64(100 - step) }),
		"a cosine":       withRates(func(step int) float64 { return 1 + math.Cos(math.Pi*float64(step)/100) }),
	} {
		if lastReading(t, log).counts.Restarts > 0 {
			t.Errorf("%s restarts the measurement", name)
		}
	}
}

func TestAResumedRunStartsAfresh(t *testing.T) {
	for name, from := range map[string]int{"from an earlier step": 101, "from the same step": 300} {
		t.Run(name, func(t *testing.T) {
			resumed := demoSteps(from, from+59)
			got, want := lastReading(t, demoSteps(1, 300)+resumed), lastReading(t, resumed)
			if got.counts.Restarts != 1 || got.step != want.step || got.report.NoiseScale != want.report.NoiseScale {
				t.Errorf("got %+v, want one restart and %+v", got, want)
			}
			text := testkit.Must(execute(t, demoSteps(1, 300)+resumed, "-"))
			if strings.Count(text, "starts afresh") != 1 {
				t.Errorf("want one note of the restart in:\n%s", text)
			}
		})
	}
}

func TestThePlotOfAResumedRunDropsTheAbandonedSteps(t *testing.T) {
	plot := func(log string) string {
		dir := t.TempDir()
		testkit.Must(execute(t, log, "-out", dir, "-"))
		return string(testkit.Must(os.ReadFile(filepath.Join(dir, "track.png"))))
	}
	resumed := demoSteps(50, 150)
	if plot(demoSteps(1, 200)+resumed) != plot(demoSteps(1, 60)+resumed) {
		t.Error("the plot depends on steps that were taken again")
	}
}

func TestAPlotWithNoEstimate(t *testing.T) {
	var log strings.Builder
	for step := range 3 {
		log.WriteString(entry{step: step, workers: 2, rowSize: 1, meanSquaredNorm: 1}.line())
	}
	if _, err := execute(t, log.String(), "-every", "1", "-out", t.TempDir(), "-"); err != nil {
		t.Error(err)
	}
}

func TestOneShortBatchDoesNotMoveChi(t *testing.T) {
	var log strings.Builder
	for step, rowSize := range []float64{8, 3, 8, 2, 2, 16} {
		e := fourRows(step)
		e.rowSize = rowSize
		log.WriteString(e.line())
	}
	var batches []int
	for _, r := range readings(t, log.String(), "-every", "1") {
		batches = append(batches, r.report.Batch)
	}
	if want := []int{32, 32, 32, 32, 8, 64}; !slices.Equal(batches, want) {
		t.Errorf("the batches are %v, want %v", batches, want)
	}
}

func TestReportsComeEveryKStepsAndAtTheEnd(t *testing.T) {
	for last, want := range map[int][]int{14: {7, 14}, 15: {7, 14, 15}} {
		var steps []int
		for _, r := range readings(t, demoSteps(1, last), "-every", "7") {
			steps = append(steps, r.step)
		}
		if !slices.Equal(steps, want) {
			t.Errorf("reports at %v, want %v", steps, want)
		}
	}
}

func TestAPipeIsFollowedUntilInterrupted(t *testing.T) {
	table := strings.Join(keys[:], ",") + "\n"
	for step := 1; step <= 20; step++ {
		table += fmt.Sprintf("%d,4,1,%d,13\n", step, 18+step%3)
	}
	for _, log := range []string{demoSteps(1, 20) + `{"step": 21, "wor`, table + "21,4,1,18,1"} {
		ctx, interrupt := context.WithCancel(t.Context())
		stdin, trainer := io.Pipe()
		defer trainer.Close()
		screen, stdout := io.Pipe()
		go func() { stdout.CloseWithError(run(ctx, []string{"-"}, stdin, stdout, io.Discard)) }()

		testkit.Must(io.WriteString(trainer, log))
		lines := bufio.NewReader(screen)
		wantText(t, testkit.Must(lines.ReadString('\n')), "χ")
		wantText(t, testkit.Must(lines.ReadString('\n')), " 20 ")
		interrupt()
		wantText(t, string(testkit.Must(io.ReadAll(lines))), "The report at step 20")
	}
}

func TestMistakes(t *testing.T) {
	overflowed := entry{workers: 2, rowSize: 1, overflowed: true}.line()
	for _, c := range []struct {
		name, log string
		args      []string
		want      string
	}{
		{"empty log", "\n", []string{"-"}, "no step to measure"},
		{"another log", `{"step": 1, "loss": 2}`, []string{"-"}, "no line gives mean_squared_norm"},
		{"another table", "t,nll\n1,2\n", []string{"-"}, `the columns are ["step" "workers"`},
		{"only overflows", overflowed, []string{"-", "-every", "1"}, "no step to measure: 1 overflowed"},
		{"no such file", "", []string{"absent.jsonl"}, "absent.jsonl"},
		{"a folder", "", []string{"."}, "read ."},
		{"two files", "", []string{"a", "b"}, "one log"},
		{"unknown flag", "", []string{"-decay", "1"}, "-h lists"},
		{"no interval", "", []string{"-every", "0"}, "-every is 0"},
		{"negative population", "", []string{"-population", "-1"}, "-population is -1"},
		{"small population", "", []string{"-population", "511"}, "line 1: its batch of 512 exceeds -population 511"},
		{"one point to plot", fourRows(1).line(), []string{"-", "-out", t.TempDir()}, "lower -every"},
	} {
		t.Run(c.name, func(t *testing.T) { wantError(t, testkit.Err(execute(t, c.log, c.args...)), c.want) })
	}
}

func TestHelp(t *testing.T) {
	wantText(t, testkit.Must(execute(t, "", "-h")), "usage: track", "-population N")
}

// BenchmarkTrack reports the heap that is still in use as the log ends.
func BenchmarkTrack(b *testing.B) {
	log, trainer := io.Pipe()
	go func() {
		for step := range b.N {
			e := fourRows(step)
			e.meanSquaredNorm += float64(step % 7)
			io.WriteString(trainer, e.line())
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc), "live-bytes")
		trainer.Close()
	}()
	if err := track(log, io.Discard, options{every: 20}); err != nil {
		b.Fatal(err)
	}
}
