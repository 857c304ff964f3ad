package runlog

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

func historiesOf(names Names, texts ...string) ([]History, error) {
	var logs []*Log
	for i, text := range texts {
		log, err := Parse(fmt.Sprint("log", i), strings.NewReader(text), names)
		if err != nil {
			return nil, err
		}
		logs = append(logs, log)
	}
	return Histories(logs...)
}

func wantSeries(t *testing.T, got, want Series) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The samples follow the layouts of the two trainers, with made-up numbers.
func TestTrainersFiles(t *testing.T) {
	rates := []float64{0.0005, 0.001, 0.001, 0.0005}
	for _, c := range []struct {
		file       string
		loss       []string
		rate, want Series
	}{
		{"trainer_state.json", nil, Series{"learning_rate", []int{100, 200, 300, 400}, rates}, Series{"eval_loss", []int{200, 400}, []float64{3.75, 3.25}}},
		{"trainer_state.json", []string{"loss"}, Series{"learning_rate", []int{100, 200, 300, 400}, rates}, Series{"loss", []int{50, 150, 250, 350}, []float64{5.5, 4.125, 3.625, 3.375}}},
		{"metrics.csv", nil, Series{"lr-AdamW/pg1", []int{99, 199, 299, 399}, rates}, Series{"val_loss_epoch", []int{199, 399}, []float64{3.75, 3.25}}},
		{"metrics.csv", []string{"Train_Loss_Step"}, Series{"lr-AdamW/pg1", []int{99, 199, 299, 399}, rates}, Series{"train_loss_step", []int{99, 199, 299, 399}, []float64{4.5, 3.875, 3.5, 3.125}}},
		{"metrics.csv", []string{"train_loss_epoch"}, Series{"lr-AdamW/pg1", []int{99, 199, 299, 399}, rates}, Series{"train_loss_epoch", []int{100, 299}, []float64{4.75, 3.5}}},
	} {
		log := testkit.Must(Load(filepath.Join("testdata", c.file), Names{Loss: c.loss}))
		h := testkit.Must(Histories(log))[0]
		wantSeries(t, h.Rate, c.rate)
		wantSeries(t, h.Loss, c.want)
	}
}

func TestTheMeanOfAWholeRunIsNoLoss(t *testing.T) {
	state := strings.ReplaceAll(string(testkit.Must(os.ReadFile("testdata/trainer_state.json"))), "eval_loss", "eval_f1")
	if got := testkit.Must(historiesOf(Names{}, state))[0].Loss.Name; got != "loss" {
		t.Errorf("read the loss from %q", got)
	}
}

// sheet returns a table of 30 rows. A name that ends in ":n" has only n values.
func sheet(names ...string) string {
	var text strings.Builder
	for row := range 31 {
		var cells []string
		for i, name := range names {
			name, values, _ := strings.Cut(name, ":")
			most := 30
			fmt.Sscan(values, &most)
			switch {
			case row == 0:
				cells = append(cells, name)
			case row > most:
				cells = append(cells, "")
			default:
				cells = append(cells, fmt.Sprint(row+100*i))
			}
		}
		text.WriteString(strings.Join(cells, ",") + "\n")
	}
	return text.String()
}

func TestChoiceOfColumns(t *testing.T) {
	for _, c := range []struct {
		columns string
		names   Names
		want    string
	}{
		{"Step,Learning Rate,LOSS", Names{}, "Step,Learning Rate,LOSS"},
		{"iter,lr-AdamW,lr-AdamW-momentum,Loss (nats)", Names{}, "iter,lr-AdamW,Loss (nats)"},
		{"_step,train/global_step,train/learning_rate,train/loss,eval/loss", Names{}, "train/global_step,train/learning_rate,eval/loss"},
		{"step,lr,lr_head,loss,val_loss:20", Names{}, "step,lr,val_loss"},
		{"step,lr,loss,val_loss:19", Names{}, "step,lr,loss"},
		{"step,lr,loss,train_loss:1,eval_loss:0", Names{}, "step,lr,loss"},
		{"step,lr,val_loss,test_loss:1", Names{}, "step,lr,val_loss"},
		{"step,lr,train_loss_epoch,train_loss_step", Names{}, "step,lr,train_loss_step"},
		{"t,eta,nll,NLL,loss", Names{[]string{"T"}, []string{"eta"}, []string{"NLL"}}, "t,eta,NLL"},
	} {
		h, err := historiesOf(c.names, sheet(strings.Split(c.columns, ",")...))
		if err != nil {
			t.Errorf("%s: %v", c.columns, err)
		} else if got := h[0].StepName + "," + h[0].Rate.Name + "," + h[0].Loss.Name; got != c.want {
			t.Errorf("of %s it chose %s, want %s", c.columns, got, c.want)
		}
	}
}

func TestAllLogsGiveTheSameKindOfLoss(t *testing.T) {
	both, training, heldOut := sheet("step", "lr", "loss", "eval_loss"), sheet("step", "lr", "loss"), sheet("step", "lr", "val_loss")
	for _, c := range []struct {
		logs  []string
		names Names
		want  [2]string
	}{
		{[]string{both, training}, Names{}, [2]string{"loss", "loss"}},
		{[]string{both, sheet("step", "lr", "loss", "eval_loss:2")}, Names{}, [2]string{"eval_loss", "eval_loss"}},
		{[]string{both, heldOut}, Names{}, [2]string{"eval_loss", "val_loss"}},
		{[]string{training, heldOut}, Names{Loss: []string{"loss", "val_loss"}}, [2]string{"loss", "val_loss"}},
	} {
		h := testkit.Must(historiesOf(c.names, c.logs...))
		if got := [2]string{h[0].Loss.Name, h[1].Loss.Name}; got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
	wantError(t, testkit.Err(historiesOf(Names{}, training, heldOut)), `log0 has "loss", log1 has "val_loss"`)
}

func TestAResumedRunGivesTheCleanHistory(t *testing.T) {
	rows := func(from, to int, shift float64) (text string) {
		for step := from; step <= to; step += 10 {
			text += fmt.Sprintf("%d,%g,\n", step, 1+shift)
			if step%50 == 0 {
				text += fmt.Sprintf("%d,,%g\n", step, 1/float64(step)+shift)
			}
		}
		return text
	}
	const header = "step,lr,loss\n"
	want := testkit.Must(historiesOf(Names{}, header+rows(10, 240, 0)))[0]
	for name, log := range map[string]string{
		"after the checkpoint":  header + rows(10, 200, 0) + rows(210, 300, 7) + rows(210, 240, 0),
		"at the checkpoint":     header + rows(10, 200, 0) + rows(210, 300, 7) + header + rows(200, 240, 0),
		"with an evaluation":    header + rows(10, 200, 0) + rows(210, 300, 7) + "200,,0.005\n" + rows(210, 240, 0),
		"from the start":        header + rows(10, 300, 7) + rows(10, 240, 0),
		"for the last step":     header + rows(10, 230, 0) + rows(240, 240, 7) + rows(240, 240, 0),
		"evaluations come late": header + rows(10, 190, 0) + "200,1,\n" + rows(210, 240, 0) + "200,,0.005\n",
	} {
		t.Run(name, func(t *testing.T) {
			got := testkit.Must(historiesOf(Names{}, log))[0]
			wantSeries(t, got.Rate, want.Rate)
			wantSeries(t, got.Loss, want.Loss)
			if resumed := name != "evaluations come late"; resumed != (len(got.Notes) == 1) {
				t.Errorf("the notes are %q", got.Notes)
			}
		})
	}
}

func TestTwoRatesAtOneStepOfAScheduleAreAJump(t *testing.T) {
	log := testkit.Must(Parse("", strings.NewReader("step,lr\n0,0\n0,4\n80,4\n80,2\n81,2\n81,1\n90,1\n"), Names{}))
	h := testkit.Must(log.Schedule())
	wantSeries(t, h.Rate, Series{"lr", []int{0, 79, 80, 81, 90}, []float64{4, 4, 2, 1, 1}})
	if len(h.Notes) > 0 {
		t.Errorf("the notes are %q", h.Notes)
	}
}

func TestWhatIsLeftOutIsCounted(t *testing.T) {
	h := testkit.Must(historiesOf(Names{}, "step,lr,loss,test_loss\n1,1,4,x\n2,nan,nan\n,1,9\n3,1,inf\n4,1,N/A\n5,1,2\n", sheet("step", "lr", "loss")))[0]
	wantSeries(t, h.Loss, Series{"loss", []int{1, 5}, []float64{4, 2}})
	if want := []string{"Losses left out for want of a step: 1.", "Losses left out as not finite: 2."}; !slices.Equal(h.Notes, want) {
		t.Errorf("the notes are %q, want %q", h.Notes, want)
	}
}

func TestLogsThatAreRefused(t *testing.T) {
	wide := "step" + strings.Repeat(",lr", maxColumns) + "\n1" + strings.Repeat(",1", maxColumns) + "\n"
	for _, c := range []struct{ log, want string }{
		{"", "log0: it has no rows"},
		{sheet("t", "eta", "nll"), "name the columns with -step"},
		{sheet("epoch", "lr", "loss"), `no values of the step among its columns "epoch", "lr", "loss"; name one with -step`},
		{sheet("step", "eta", "loss"), "name one with -lr"},
		{sheet("step", "lr", "nll"), "name one with -loss"},
		{sheet("step", "lr-Adam/pg1", "lr-Adam/pg2", "loss"), `could be any of "lr-Adam/pg1", "lr-Adam/pg2"; choose with -lr`},
		{sheet("step", "lr", "val_loss", "eval_loss"), `"val_loss", "eval_loss"; choose with -loss`},
		{sheet("step", "lr", "loss", "loss"), `"loss", "loss"`},
		{"step,lr,loss\n1,1,2\n2,1,two\n", "log0: line 3: loss is `two`"},
		{"step,lr,loss\n1,-1,2\n", "lr is -1 at step 1"},
		{"step,lr,loss\n,1,\n1,,2\n", "no row has both"},
		{"step,lr,loss\n5,1,1\n4,1,2\n3,1,3\n2,1,4\n1,1,5\n", "go back or repeat 4 times"},
		{"run,step,lr,loss\n" + strings.Repeat("a,1,1,2\nb,1,1,3\n", 3), "it must hold one run"},
		{wide, "over 2000 columns"},
	} {
		wantError(t, testkit.Err(historiesOf(Names{}, c.log)), c.want)
	}
	wantError(t, testkit.Err(historiesOf(Names{Loss: []string{"nll"}}, sheet("step", "lr", "loss"))), `no values under "nll"; its columns are "step"`)
}

func TestTheLimitOfSize(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	for size, want := range map[int64]string{maxFileBytes: "not plain text", maxFileBytes + 1: "the limit of 1 GiB"} {
		if err := os.Truncate(path, size); err != nil { // a hole, which takes no room
			t.Fatal(err)
		}
		wantError(t, testkit.Err(Load(path, Names{})), want)
	}
	for text, want := range map[string]error{"four": nil, "five!": errLargeFile} {
		if _, err := io.ReadAll(&limited{strings.NewReader(text), 4}); err != want {
			t.Errorf("a pipe of %q gave %v, want %v", text, err, want)
		}
	}
}

func FuzzHistories(f *testing.F) {
	for _, path := range testkit.Must(filepath.Glob("testdata/*.*")) {
		f.Add(string(testkit.Must(os.ReadFile(path))))
	}
	f.Add("title\nstep;lr;loss\n1.000;0,001;\"3,5\"\n900;0,001;nan\n")
	f.Add(`{"step": 1, "lr": [1e-3], "loss": 2, "norm": -Infinity}` + "\n" + `{"step": 2.0, "loss": 1`)
	f.Fuzz(func(t *testing.T, log string) {
		histories, err := historiesOf(Names{}, log)
		if err != nil {
			return
		}
		for _, s := range []Series{histories[0].Rate, histories[0].Loss} {
			for i, step := range s.Steps {
				if step < 0 || i > 0 && step <= s.Steps[i-1] || math.IsNaN(s.Values[i]) || math.IsInf(s.Values[i], 0) {
					t.Fatalf("got %+v", s)
				}
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for name, form := range map[string][2]string{
		"CSV":        {"step,lr,loss,norm\n", "%d,0.001,3.14159,0.5\n"},
		"JSON lines": {"", `{"step": %d, "lr": 0.001, "loss": 3.14159, "norm": 0.5}` + "\n"},
	} {
		for _, rows := range []int{1e4, 1e5} {
			log := []byte(form[0])
			for step := range rows {
				log = fmt.Appendf(log, form[1], step)
			}
			b.Run(fmt.Sprint(name, "/", rows), func(b *testing.B) {
				b.SetBytes(int64(len(log)))
				for b.Loop() {
					testkit.Must(historiesOf(Names{}, string(log)))
				}
			})
		}
	}
}
