package main

import (
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

const schaipp = "schaipp_124m_0.001"

var cooled = public(schaipp, "linear_20_15000")

func public(model, name string) string {
	return filepath.Join("..", "curves", "data", model, name+".csv")
}

func read(path string) string { return string(testkit.Must(os.ReadFile(path))) }

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func execute(args ...string) (string, error) {
	var output strings.Builder
	err := run(args, &output, io.Discard)
	return output.String(), err
}

// planOf runs plan -json, and reads back what it printed.
func planOf(t *testing.T, args ...string) (p plan) {
	t.Helper()
	output, err := execute(append(args, "-json")...)
	if err == nil {
		err = json.Unmarshal([]byte(output), &p)
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (p plan) named(name string) candidate {
	return p.Schedules[slices.IndexFunc(p.Schedules, func(c candidate) bool { return c.Name == name })]
}

func wantText(t *testing.T, text string, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if !strings.Contains(text, mention) {
			t.Errorf("%q is missing from:\n%s", mention, text)
		}
	}
}

func wantError(t *testing.T, err error, mentions ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", mentions)
	}
	wantText(t, err.Error(), mentions...)
}

// wantReal requires a forecast, at most 3% to either side, to hold the last loss of a real run.
func wantReal(t *testing.T, forecast estimator.Interval, model, name string) {
	t.Helper()
	losses := testkit.Must(curves.Load(model, name))[0].Losses
	if last := losses[len(losses)-1]; last < forecast.Low || last > forecast.High || forecast.High > 1.03*forecast.Estimate {
		t.Errorf("%s ended at %g, and the forecast is %#v", name, last, forecast)
	}
}

func TestTheDemonstrationHoldsRunsThatItDidNotSee(t *testing.T) {
	p := planOf(t)
	wantReal(t, p.named("constant").Final, demoModel, "constant_72000")
	wantReal(t, p.named("cosine-tenth").Final, demoModel, "cosine_72000")
	if p.Steps != 72000 || p.Warmup != 2160 || p.Peak != 3e-4 || p.FinalLoss != p.named(bestName).Final {
		t.Errorf("got %+v and %v", p.frame, p.FinalLoss)
	}
}

func TestAScheduleOfOnesOwn(t *testing.T) {
	own := public(schaipp, "sqrt_20_25000")
	var printed struct {
		FinalLoss map[string]float64 `json:"final_loss"`
	}
	if err := json.Unmarshal([]byte(testkit.Must(execute("-json", "-predict", own, cooled))), &printed); err != nil {
		t.Fatal(err)
	}
	loss := printed.FinalLoss
	wantReal(t, estimator.Interval{Estimate: loss["estimate"], Low: loss["low"], High: loss["high"]}, schaipp, "sqrt_20_25000")
	wantText(t, testkit.Must(execute(cooled, "-predict", own)), `from the columns "step", "lr" and "loss"`,
		"A run of 25000 steps, with 300 of warm-up to a rate of 0.001", fmt.Sprintf("Your schedule ends at a loss of %.4f (", loss["estimate"]))
}

func TestTheWrittenScheduleIsReadBackAsTheSame(t *testing.T) {
	dir := t.TempDir()
	table := filepath.Join(dir, "chosen.csv")
	named := filepath.Join(dir, "日本\x1b.csv") // which the font cannot draw
	if err := os.WriteFile(named, []byte(strings.Replace(read(cooled), "step,lr,loss", "t,eta,nll", 1)), 0o666); err != nil {
		t.Fatal(err)
	}
	logs := []string{named, "-step-column", "t", "-lr-column", "eta", "-loss-column", "nll"}
	first := planOf(t, append(logs, "-steps", "16000", "-peak", "0.0009", "-warmup", "100", "-choose", "sqrt20", "-csv", table, "-out", dir)...)
	if again := planOf(t, append(logs, "-predict", table)...); again.FinalLoss != first.named("sqrt20").Final {
		t.Errorf("read back, it gives %#v for %#v", again.FinalLoss, first.FinalLoss)
	}
	// 1 − √x is a half where a quarter of the cooldown has passed.
	wantText(t, read(table), "step,lr,forecast,low,high,trend,noise\n0,0,,,,,\n", "\n100,0.0009,", "\n12800,0.0009,", fmt.Sprintf(",%.7g,", first.FinalLoss.Estimate))
	rates := testkit.Must(readSchedule(options{predict: table}, schedule.Run{})).run.Rates
	testkit.Close(t, "the rate at step 13600", rates[13600], 0.00045, 1e-12)
	if _, err := png.Decode(strings.NewReader(read(filepath.Join(dir, figureName)))); err != nil {
		t.Error(err)
	}
}

func TestARunThatIsPartWayThrough(t *testing.T) {
	soFar, _, _ := strings.Cut(read(public(schaipp, "constant_50000")), "\n21200,")
	now, table := write(t, soFar), filepath.Join(t.TempDir(), "rest.csv")
	p := planOf(t, "-continue", now, "-steps", "25000", "-csv", table, cooled, now)
	wantReal(t, p.named("linear10").Final, schaipp, "linear_10_25000")
	var names []string
	for _, c := range p.Schedules {
		if names = append(names, c.Name); c.Name != "constant" && c.CoolsFrom < 21000 {
			t.Errorf("%s cools from step %d, which is past", c.Name, c.CoolsFrom)
		}
	}
	if want := []string{"best", "constant", "linear10", "linear", "cosine", "cosine-tenth"}; !slices.Equal(names, want) || len(p.Logs) != 2 {
		t.Errorf("got %q from %d logs, want %q from 2", names, len(p.Logs), want)
	}
	wantText(t, read(table), "\n300,0.001,", "\n20999,0.001,")
}

// asTrainers writes a table of step, lr and loss in the layouts of the usual trainers.
func asTrainers(table string) map[string]string {
	state, lightning, lines := `{"log_history": [{"step": 0, "grad_norm": NaN}`, "epoch,lr-AdamW,step,val_loss\n", ""
	for _, row := range strings.Fields(table)[1:] {
		cells := strings.Split(row, ",")
		step, rate, loss := cells[0], cells[1], cells[2]
		state += fmt.Sprintf(",\n"+`{"learning_rate": %s, "loss": 9, "step": %s}`, rate, step)
		lightning += fmt.Sprintf(",%s,%s,\n", rate, step)
		lines += fmt.Sprintf(`{"Step": %s, "LR": %s}`+"\n", step, rate)
		if loss != "" {
			state += fmt.Sprintf(`, {"eval_loss": %s, "step": %s}`, loss, step)
			lightning += fmt.Sprintf("0,,%s,%s\n", step, loss)
			lines += fmt.Sprintf(`{"Step": %s, "val/loss": %s}`+"\n", step, loss)
		}
	}
	return map[string]string{"Hugging Face": state + "]}", "Lightning": lightning, "JSON lines": lines}
}

func TestEveryFormOfALogGivesTheSamePlan(t *testing.T) {
	clean := read(cooled)
	forms := asTrainers(clean)
	forms["a spreadsheet"] = "\ufeffMy run\r\n" + strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n;;\r\n").Replace(clean)
	forms["resumed"] = strings.Replace(clean, "\n12200,", "\n12200,0.001,3.3\n12400,0.001,7\n12200,", 1)
	want := testkit.Must(readLogs(options{logs: []string{cooled}}))[0].run
	for name, text := range forms {
		got := testkit.Must(readLogs(options{logs: []string{write(t, text)}}))[0].run
		if !slices.Equal(got.Rates, want.Rates) || !slices.Equal(got.Steps, want.Steps) || !slices.Equal(got.Losses, want.Losses) {
			t.Errorf("%s gives another run, with the losses %v at %v", name, got.Losses, got.Steps)
		}
	}
}

// This log begins at step 10,000, and a cosine of 15,000 steps does not get that far on the law's clock.
func TestAScheduleThatTheLogsCannotJudgeIsLeftOutUnlessChosen(t *testing.T) {
	if p := planOf(t, cooled); slices.ContainsFunc(p.Schedules, func(c candidate) bool { return c.Name == "cosine" }) {
		t.Errorf("it lists a cosine, at %v", p.named("cosine").Final)
	}
	wantError(t, testkit.Err(execute("-choose", "cosine", cooled)), `the schedule "cosine": the logs cannot tell`)
}

func TestAFailureLeavesTheFilesAsTheyWere(t *testing.T) {
	log, old := write(t, read(cooled)), write(t, "step,lr,forecast,low,high,trend,noise\n")
	figures := t.TempDir()
	wantError(t, testkit.Err(execute("-csv", log, log)), "would overwrite the input")
	wantError(t, testkit.Err(execute("-csv", old, "-predict", old, log)), "would overwrite the input")
	wantError(t, testkit.Err(execute("-csv", old, "-out", figures, "-peak", "1", log)), "above the fitted peak")
	if read(log) != read(cooled) || !strings.HasSuffix(read(old), "noise\n") || len(testkit.Must(os.ReadDir(figures))) > 0 {
		t.Error("a file was changed")
	}
}

func TestMistakes(t *testing.T) {
	constant, negative := public(schaipp, "constant_50000"), write(t, "step,lr,loss\n0,1,3\n9,1,-1\n")
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"absent.csv"}, "absent.csv"},
		{[]string{t.TempDir()}, "it holds no log"},
		{[]string{"-decay"}, "-h lists"},
		{[]string{"-steps", "10000001"}, "-steps is 10000001"},
		{[]string{"-peak", "NaN"}, "-peak is NaN"},
		{[]string{"-warmup", "-1"}, "whole number"},
		{[]string{"-predict", cooled, "-steps", "9"}, "leave out -steps"},
		{[]string{"-continue", constant}, "needs -steps"},
		{[]string{"-continue", constant, "-steps", "60000", "-peak", "1"}, "leave out -peak"},
		{[]string{"-continue", constant, "-steps", "50000"}, "has reached step 50000"},
		{[]string{"-continue", constant, "-predict", cooled}, "ends by step 50000"},
		{[]string{"-steps", "300", cooled}, "within its warm-up of 300"},
		{[]string{"-choose", "wsd", cooled}, `must be one of ["best"`},
		{[]string{cooled, negative}, negative + ": "},
		{[]string{constant}, "cools down"},
	} {
		t.Run(c.want, func(t *testing.T) { wantError(t, testkit.Err(execute(c.args...)), c.want) })
	}
}

func TestHelp(t *testing.T) {
	wantText(t, testkit.Must(execute("-h")), "usage: plan", "-loss-column NAME")
}
