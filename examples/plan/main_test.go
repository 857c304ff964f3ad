package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

var cooled = logged("half_lr0.002_b32")

// logged returns the path of a real run.
func logged(name string) string { return filepath.Join("..", "curves", "data", demoModel, name+".csv") }

// demoLogs are those that plan takes when it is given none.
func demoLogs() []string {
	return []string{logged("half_lr0.002_b16"), logged("half_lr0.002_b64"), logged("short_lr0.001_b32"), logged("short_lr0.004_b32")}
}

// withoutBatch drops the third column of a table.
func withoutBatch(table string) string {
	return regexp.MustCompile(`(?m)^([^,]*,[^,]*),[^,]*`).ReplaceAllString(table, "$1")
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
	all := slices.Concat(p.Schedules, p.Levers)
	return all[slices.IndexFunc(all, func(c candidate) bool { return c.Name == name })]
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

func reached(name string) float64 {
	losses := testkit.Must(curves.Load(demoModel, name))[0].Losses
	return losses[len(losses)-1]
}

// wantReal requires a forecast, at most 5% to either side, to hold the last loss of a real run.
func wantReal(t *testing.T, forecast estimator.Interval, name string) {
	t.Helper()
	if !holds(forecast, reached(name)) || forecast.High > 1.05*forecast.Estimate {
		t.Errorf("%s ended at %g, and the forecast is %#v", name, reached(name), forecast)
	}
}

func TestTheDemonstrationHoldsRunsThatItDidNotSee(t *testing.T) {
	p := planOf(t)
	if p.Steps != 4096 || p.Examples != 262_144 || p.Warmup != 100 || p.Peak != 0.002 || p.Batch != 64 || p.FinalLoss != p.named(bestName).Final {
		t.Fatalf("got %+v and %v", p.frame, p.FinalLoss)
	}
	wantReal(t, p.named("linear20").Final, "cool_lr0.002_b64")
	wantReal(t, p.FinalLoss, "sqrt40_lr0.002_b64")
	other := planOf(t, "-peak", "0.002", "-batch", "16")
	wantReal(t, other.named("constant").Final, "keep_lr0.002_b16")
	wantReal(t, other.named("cosine-tenth").Final, "cosine_lr0.002_b16")

	text := testkit.Must(execute())
	if !strings.HasPrefix(text, "The best plan ends") || strings.Count(text, "\n") > 40 || text != read("testdata/demo.golden") {
		t.Errorf("want testdata/demo.golden, on one screen with the answer first:\n%s", text)
	}
}

// Of these real runs, those at the highest rate ended worst.
func TestASweepIsNotPlannedAtItsWorstRate(t *testing.T) {
	p := planOf(t, logged("cool_lr0.0005_b16"), logged("cool_lr0.001_b16"), logged("cool_lr0.002_b16"), logged("cool_lr0.008_b16"))
	if p.Peak > 0.003 || p.Peak < 0.0005 || p.Batch != 16 || p.Steps != 16384 || p.Batches != nil || p.Next.Batch == 16 {
		t.Errorf("got %+v, and next %+v", p.frame, p.Next)
	}
}

func TestTheLengthAndTheCap(t *testing.T) {
	for want, args := range map[[2]float64][]string{
		{4096, 64}:   {"-examples", "262144", "-max-steps", "4096"},
		{10_000, 20}: {"-examples", "2e5", "-batch", "20"},
		{3000, 64}:   {"-steps", "3000"}, // the batch of the log that ended lowest
		{3001, 24}:   {"-steps", "3001", "-batch", "24"},
	} {
		p := planOf(t, append(args, demoLogs()...)...)
		if float64(p.Steps) != want[0] || p.Batch != want[1] || p.Examples != want[0]*want[1] {
			t.Errorf("%q gives %+v", args, p.frame)
		}
	}
	// One step fewer rules out a steady batch of 64, and the batch is then ramped.
	ramped := planOf(t, "-max-steps", "4095")
	if ramp := ramped.named(bestName).Ramp; ramped.Steps > 4095 || ramp != schedule.Ramp(2) {
		t.Errorf("got %+v, with the ramp %v", ramped.frame, ramp)
	}
	testkit.Close(t, "examples", ramped.Examples, demoExamples, 0.001)
	wantText(t, testkit.Must(execute("-max-steps", "4095")), "rises in a line from 64 to 128", "keeps one batch")
}

func TestTheLeastLossAtEachBatch(t *testing.T) {
	p := planOf(t)
	for i, r := range p.Batches {
		if r.Batch != float64(int(8)<<i) || float64(r.Steps)*r.Batch != demoExamples {
			t.Errorf("row %d is %+v", i, r)
		}
	}
	// The best real runs at a batch of 32 and 256.
	if gap := reached("cool_lr0.002_b256") - reached("sqrt40_lr0.002_b32"); len(p.Batches) != 6 || !holds(p.Batches[5].Behind, gap) {
		t.Errorf("the largest batch was really %v behind: %+v", gap, p.Batches)
	}
}

func TestAnEdgeNamesTheNextRun(t *testing.T) {
	sweep := func(peaks ...string) (logs []string) {
		for _, peak := range peaks {
			logs = append(logs, logged("cool_lr"+peak+"_b32"))
		}
		return append(logs, "-batch", "32")
	}
	for want, args := range map[probe][]string{
		{Edge: "largest batch", Peak: 0.002, Batch: 128, Steps: 1000}: nil,
		{Edge: "largest batch", Peak: 0.002, Batch: 256, Steps: 1000}: {"-peak", "0.002", "-max-steps", "2048"},
		{Edge: "highest peak", Peak: 0.001, Batch: 32, Steps: 2048}:   sweep("0.00025", "0.0005"),
		{Edge: "lowest peak", Peak: 0.002, Batch: 32, Steps: 2048}:    sweep("0.004", "0.008"),
		{Edge: "only batch", Peak: 0.002, Batch: 64, Steps: 1000}:     {cooled, "-peak", "0.002"},
		{}: sweep("0.00025", "0.001", "0.008"),
	} {
		got := cmp.Or(planOf(t, args...).Next, &probe{})
		if got.Edge != want.Edge || got.Batch != want.Batch || got.Steps != want.Steps || got.Peak > want.Peak || 2*got.Peak < want.Peak {
			t.Errorf("%q gives %+v, want %+v", args, got, want)
		}
	}
}

func TestALogWithARampHasMoreThanOneBatch(t *testing.T) {
	next := planOf(t, logged("linear40_lr0.002_b16to64"), "-peak", "0.002", "-max-steps", "4096").Next
	if next == nil || next.Edge != "largest batch" {
		t.Errorf("the next run is %+v, want one past the largest batch", next)
	}
}

func TestATarget(t *testing.T) {
	target := reached("sqrt40_lr0.004_b32")
	p := planOf(t, "-target", fmt.Sprint(target))
	if !holds(p.Needed, 262_144) || p.FinalLoss.Estimate > target || p.FinalLoss.Estimate < 0.999*target || !holds(p.Needed, p.Examples) {
		t.Errorf("a real run took 262144 examples, and got %+v and %#v", p.frame, p.FinalLoss)
	}
	wantText(t, testkit.Must(execute("-target", "0.87")), "A loss of 0.87 takes ")
	wantText(t, testkit.Must(execute("-target", "0.87", write(t, withoutBatch(read(cooled))))), ") steps.")
	wantError(t, testkit.Err(execute("-target", "0.5")), "the logs cannot tell", "add a longer run")
}

func TestAScheduleOfOnesOwn(t *testing.T) {
	own := logged("sqrt40_lr0.002_b32to128")
	p := planOf(t, "-predict", own)
	wantReal(t, p.FinalLoss, "sqrt40_lr0.002_b32to128")
	wantText(t, testkit.Must(execute("-predict", own)), `from the columns "step", "lr", "batch".`,
		"It takes 4458 steps, with a peak rate of 0.002", fmt.Sprintf("Your schedule ends at a loss of %.4f (", p.FinalLoss.Estimate))

	rates := write(t, withoutBatch(read(logged("linear_lr0.002_b32"))))
	wantReal(t, planOf(t, "-predict", rates, "-batch", "32").FinalLoss, "linear_lr0.002_b32")
	if got := planOf(t, "-predict", rates, cooled); got.Batch != 32 || !holds(got.FinalLoss, reached("linear_lr0.002_b32")) {
		t.Errorf("at the logs' own batch, got %+v and %v", got.frame, got.FinalLoss)
	}
	wantError(t, testkit.Err(execute("-predict", rates)), "no batch is given", "give -batch")
}

// A recipe and its updates are taken in different pieces, each good to 1e-5.
func TestTheWrittenScheduleIsReadBackAsTheSame(t *testing.T) {
	dir := t.TempDir()
	table := filepath.Join(dir, "chosen.csv")
	named := filepath.Join(dir, "日本\x1b.csv") // which the font cannot draw
	if err := os.WriteFile(named, []byte(strings.Replace(withoutBatch(read(cooled)), "step,lr,loss", "t,eta,nll", 1)), 0o666); err != nil {
		t.Fatal(err)
	}
	logs := []string{named, "-step-column", "t", "-lr-column", "eta", "-loss-column", "nll"}
	first := planOf(t, append(logs, "-steps", "16000", "-peak", "0.0009", "-warmup", "100", "-choose", "sqrt20", "-csv", table, "-out", dir)...)
	testkit.Close(t, "read back", planOf(t, append(logs, "-predict", table)...).FinalLoss.Estimate, first.FinalLoss.Estimate, 2e-5)
	// 1 − √x is a half where a quarter of the cooldown has passed.
	wantText(t, read(table), "step,lr,forecast,low,high,trend,noise\n0,0,,,,,\n", "\n100,0.0009,", "\n12800,0.0009,")
	rates := testkit.Must(readSchedule(options{predict: table}, schedule.Run{})).run.Rates
	testkit.Close(t, "the rate at step 13600", rates[13600], 0.00045, 1e-12)
	if _, err := png.Decode(strings.NewReader(read(filepath.Join(dir, figureName)))); err != nil {
		t.Error(err)
	}

	ramped := planOf(t, "-predict", logged("rampcool_lr0.002_b16"), "-csv", table, "-out", dir)
	if again := planOf(t, "-predict", table); again.FinalLoss != ramped.FinalLoss {
		t.Errorf("with batches it gives %#v for %#v", again.FinalLoss, ramped.FinalLoss)
	}
	wantText(t, read(table), "noise,batch\n0,0,,,,,,8\n")
}

func halfway(t *testing.T) string {
	soFar, _, _ := strings.Cut(read(logged("keep_lr0.002_b16")), "\n8320,")
	return write(t, soFar+"\n")
}

func TestARunThatIsPartWayThrough(t *testing.T) {
	now, table := halfway(t), filepath.Join(t.TempDir(), "rest.csv")
	p := planOf(t, "-continue", now, "-steps", "9400", "-csv", table, "-out", t.TempDir(), logged("half_lr0.002_b16"), now)
	var names []string
	for _, c := range p.Schedules {
		if names = append(names, c.Name); c.Name != "constant" && c.CoolsFrom < 8192 {
			t.Errorf("%s cools from step %d, which is past", c.Name, c.CoolsFrom)
		}
	}
	if want := []string{"best", "constant", "linear10", "linear", "cosine", "cosine-tenth"}; !slices.Equal(names, want) || len(p.Logs) != 2 {
		t.Errorf("got %q from %d logs, want %q from 2", names, len(p.Logs), want)
	}
	if linear := p.named("linear10"); linear.CoolsFrom != 8460 || !strings.Contains(p.named("grow").Refusal, "add a short run at 64") {
		t.Errorf("got %+v and %+v", linear, p.Levers)
	}
	wantText(t, read(table), "\n100,0.002,", "\n8191,0.002,")
}

// All three were really run, from the same weights.
func TestKeepDecayOrGrow(t *testing.T) {
	args := []string{"-continue", halfway(t), "-examples", "262144", logged("half_lr0.002_b16"), logged("half_lr0.002_b64")}
	p := planOf(t, args...)
	for name, want := range map[string]struct {
		run   string
		steps int
	}{"keep": {"keep_lr0.002_b16", 16384}, "decay": {"decay4_lr0.002_b16", 16384}, "grow": {"grow4_lr0.002_b16", 10240}} {
		c := p.named(name)
		if c.Steps != want.steps || !holds(c.Final, reached(want.run)) || !holds(c.Behind, reached(want.run)-reached("decay4_lr0.002_b16")) {
			t.Errorf("%s reached %v in %d steps, and got %+v", name, reached(want.run), want.steps, c)
		}
	}
	wantText(t, testkit.Must(execute(args...)), "on equal examples, decay leads")
	table := filepath.Join(t.TempDir(), "grow.csv")
	planOf(t, append(args, "-choose", "grow", "-csv", table)...)
	if rows := strings.Split(read(table), "\n"); !strings.HasSuffix(rows[1+8191], ",16") || !strings.HasSuffix(rows[1+8192], ",64") || len(rows) != 10243 {
		t.Errorf("the batch grows at %q, in %d rows", rows[1+8191:1+8193], len(rows))
	}
}

func TestARunWhoseRateIsStillMoving(t *testing.T) {
	for row, moving := range map[string]bool{"\n8320,": true, "": false} {
		now := halfway(t)
		if moving {
			soFar, _, _ := strings.Cut(read(logged("cosine_lr0.002_b16")), row)
			now = write(t, soFar+"\n")
		}
		text := testkit.Must(execute(append(demoLogs(), "-continue", now, "-steps", "16384")...))
		if strings.Contains(text, "was still moving") != moving || strings.Contains(text, "For Hugging Face") == moving {
			t.Error(text)
		}
	}
}

func TestTheRivalsOfOnesOwnScheduleReadAsMuch(t *testing.T) {
	own := write(t, "step,lr,batch\n8192,0.002,64\n10240,0,64\n")
	if p := planOf(t, append(demoLogs(), "-continue", halfway(t), "-predict", own)...); p.named(bestName).Steps != 16384 || p.named(ownName).Steps != 10240 {
		t.Errorf("got %+v", p.Schedules)
	}
}

func TestOneStepLeft(t *testing.T) {
	p := planOf(t, "-continue", halfway(t), "-steps", "8193", "-out", t.TempDir(), logged("half_lr0.002_b16"))
	wantText(t, testkit.Must(execute("-continue", halfway(t), "-steps", "9000", logged("half_lr0.002_b16"))), "judged (keep, decay)")
	if !holds(p.FinalLoss, p.Logs[0].Test.Reached) {
		t.Errorf("one step from %v, it says %v", p.Logs[0].Test.Reached, p.FinalLoss)
	}
}

func TestAWarmupLeavesTheLawAlone(t *testing.T) {
	if p := planOf(t, "-warmup", "1500"); p.Warmup != 1500 || p.Law != planOf(t).Law {
		t.Errorf("got %+v and %+v", p.frame, p.Law.Best)
	}
	for warmup, warned := range map[string]bool{"49": true, "50": false} {
		if text := testkit.Must(execute("-warmup", warmup)); strings.Contains(text, "instability") != warned {
			t.Error(text)
		}
	}
}

func TestTheBacktest(t *testing.T) {
	// The end of the log is lowered, by so many half-widths of its forecast from the rest.
	table := read(logged("decay4_lr0.002_b16"))
	forecast := planOf(t, write(t, table)).Logs[0].Test.WithoutEnd
	falling := func(size float64) string {
		end := forecast.Estimate * math.Pow(forecast.Low/forecast.Estimate, size)
		return write(t, fmt.Sprintf("%s,%v\n", table[:strings.LastIndex(table, ",")], end))
	}
	if text := testkit.Must(execute(falling(0.95))); !strings.HasPrefix(text, "The best plan") || !strings.Contains(text, "1 of 1 held") {
		t.Error(text)
	}
	for _, args := range [][]string{{falling(1.05)}, {falling(1.45)}, {falling(1.55), "-check"}} {
		if text := testkit.Must(execute(args...)); !strings.HasPrefix(text, "The law fails its back-test") || planOf(t, args...).Sound {
			t.Error(text)
		}
	}
	wantError(t, testkit.Err(execute(falling(1.55))), "fails its back-test in 1 of 1", "without its end", "-check")
	wantText(t, testkit.Must(execute(falling(1.55), "-check")), "forecast without the ends", ") missed")
}

func TestOneBadMissAmongOthersIsFlaggedAndTwoAreRefused(t *testing.T) {
	near := estimator.Interval{Estimate: 2, Low: 1.9, High: 2.1}
	held, missed := schedule.Test{Reached: 2, WithoutEnd: near, WithoutLog: estimator.Interval{High: math.Inf(1)}}, schedule.Test{Reached: 2, WithoutEnd: near}
	missed.WithoutLog = estimator.Interval{Estimate: 3, Low: 2.9, High: 3.1}
	for misses, refused := range map[int]bool{1: false, 2: true} {
		p := plan{Logs: append(slices.Repeat([]source{{Test: held}}, 5), slices.Repeat([]source{{Test: missed}}, misses)...)}
		if err := p.judge(false); p.Sound || (err != nil) != refused {
			t.Errorf("%d bad misses: %v", misses, err)
		}
	}
}

func TestHalfOfTheForecastsMustMissToFail(t *testing.T) {
	held := schedule.Test{Reached: 2, WithoutEnd: estimator.Interval{Estimate: 2, Low: 1.9, High: 2.1}, WithoutLog: estimator.Interval{High: math.Inf(1)}}
	missed := held
	missed.Reached = 3
	for logs, want := range map[int]bool{2: false, 3: true} {
		p := plan{Logs: append(slices.Repeat([]source{{Test: held}}, logs-1), source{Test: missed})}
		if err := p.judge(false); p.Sound != want || err != nil {
			t.Errorf("one miss in %d: %v", logs, err)
		}
	}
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
	clean := withoutBatch(read(cooled))
	forms := asTrainers(clean)
	forms["a spreadsheet"] = "\ufeffMy run\r\n" + strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n;;\r\n").Replace(clean)
	forms["resumed"] = strings.Replace(clean, "\n2048,", "\n2048,0.002,1.1\n2112,0.002,7\n2048,", 1)
	want := testkit.Must(readLogs(options{logs: []string{cooled}}))[0].run
	for name, text := range forms {
		got := testkit.Must(readLogs(options{logs: []string{write(t, text)}}))[0].run
		if !slices.Equal(got.Rates, want.Rates) || !slices.Equal(got.Steps, want.Steps) || !slices.Equal(got.Losses, want.Losses) {
			t.Errorf("%s gives another run, with the losses %v at %v", name, got.Losses, got.Steps)
		}
	}
}

// This log begins at step 2,880, and a cosine of 4,096 steps does not get that far on the law's clock.
func TestAScheduleThatTheLogsCannotJudgeIsLeftOutUnlessChosen(t *testing.T) {
	table := read(cooled)
	early := table[:strings.Index(table, "\n2880,")]
	late := write(t, regexp.MustCompile(`(?m),[0-9.]+$`).ReplaceAllString(early, ",")+table[len(early):])
	if p := planOf(t, late); slices.ContainsFunc(p.Schedules, func(c candidate) bool { return c.Name == "cosine" }) {
		t.Errorf("it lists a cosine, at %v", p.named("cosine").Final)
	}
	wantError(t, testkit.Err(execute("-choose", "cosine", late)), `the schedule "cosine": the logs cannot tell`)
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
	constant, negative := logged("keep_lr0.002_b16"), write(t, "step,lr,loss\n0,1,3\n9,1,-1\n")
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"absent.csv"}, "absent.csv"},
		{[]string{t.TempDir()}, "it holds no log"},
		{[]string{"-decay"}, "-h lists"},
		{[]string{"-steps", "10000001"}, "from 0 to 10000000"},
		{[]string{"-peak", "NaN"}, "positive and finite"},
		{[]string{"-warmup", "-1"}, "whole number"},
		{[]string{"-predict", cooled, "-steps", "9"}, "leave out -steps"},
		{[]string{"-continue", constant}, "needs -steps"},
		{[]string{"-continue", constant, "-steps", "60000", "-peak", "1"}, "leave out -peak"},
		{[]string{"-continue", constant, "-steps", "16384", cooled}, "has reached step 16384"},
		{[]string{"-continue", constant, "-predict", cooled}, "ends by step 16384"},
		{[]string{"-steps", "100", cooled}, "within its warm-up"},
		{[]string{"-steps", "100", "-warmup", "100"}, "-steps 100 ends within its -warmup 100"},
		{[]string{"-max-steps", "100", "-warmup", "100"}, "-max-steps 100 ends within its -warmup 100"},
		{[]string{"-steps", "9", "-examples", "9"}, "-steps and -examples"},
		{[]string{"-steps", "9", "-max-steps", "8"}, "-steps 9 is over -max-steps 8"},
		{[]string{"-examples", "90", "-batch", "10", "-max-steps", "8"}, "at -batch 10 take 9 steps, which is over -max-steps 8"},
		{[]string{"-target", "1", "-examples", "9"}, "-target contradicts -examples"},
		{[]string{"-continue", constant, "-steps", "20000", "-batch", "9"}, "-continue contradicts -batch"},
		{[]string{"-continue", constant, "-examples", "1000", cooled}, "has read 262144"},
		{[]string{"-predict", cooled, "-batch", "9"}, "-predict contradicts -batch"},
		{[]string{"-max-steps", "1000"}, "raise the cap"},
		{[]string{"-max-steps", "5000", "-batch", "16"}, "-max-steps contradicts"},
		{[]string{"-max-steps", "500", "-target", "0.87"}, "raise the cap on the steps"},
		{[]string{"-target", "0.9", "-choose", "constant"}, "-target contradicts -choose"},
		{[]string{"-target", "0"}, "must be a positive"},
		{[]string{"-batch", "64", cooled}, "add a short run at 64"},
		{[]string{"-examples", "1000", write(t, withoutBatch(read(cooled)))}, "the logs give none"},
		{[]string{logged("short_lr0.002_b32"), strings.Replace(logged("short_lr0.002_b32"), demoModel, "bytes_3m_sudden", 1)}, "short_lr0.002_b32.csv disagree"},
		{[]string{"-choose", "wsd", cooled}, `must be one of ["best"`},
		{[]string{cooled, negative}, negative + ": "},
		{[]string{constant}, "cools down"},
		{[]string{constant}, `It was read from the columns "step", "lr", "batch", "loss"`},
	} {
		t.Run(c.want, func(t *testing.T) { wantError(t, testkit.Err(execute(c.args...)), c.want) })
	}
}

func TestHelp(t *testing.T) {
	wantText(t, testkit.Must(execute("-h")), "usage: plan", "-loss-column NAME")
}
