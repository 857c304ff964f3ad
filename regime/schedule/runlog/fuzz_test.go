package runlog

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

func FuzzLoad(f *testing.F) {
	for _, path := range testkit.Must(filepath.Glob("testdata/lightning_*.*")) {
		f.Add(string(testkit.Must(os.ReadFile(path))), "", 0)
	}
	f.Add("title\nstep;lr;loss;run\n1.000;0,001;\"3,5\";a\n900;0,001;nan;a\n", "step,batch_size\n0,8\n", 0)
	f.Add(header+rows(50, 900, toy("%d,%.3g,%.3g")), header+rows(600, 1200, toy("%d,%.3g,%.3g")), 0)
	f.Add(`{"log_history":[{"step":1,"lr":1,"loss":2,"epoch":0.5},{"step":9,"eval_loss":1}],"train_batch_size":8}`, "iter 3 tokens 9 lr 1 loss 2\niter 4 tokens 19 loss 1\n", 0)
	f.Add("epoch,lr,loss\n0,1,3\n1,1,2\n", "epoch 1 iter 2 lr 1 loss 3\nepoch 2 iter 1 lr 1 loss 2\n", 10)
	f.Fuzz(wantSoundOrRefused)
}

// Bytes at random seldom get past the parsers, so these are tables with faults at random.
func TestDisorderlyLogs(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 5))
	disorderly := func() string {
		names := slices.DeleteFunc(strings.Fields("step lr loss val_loss epoch batch tokens run train_runtime"), func(name string) bool {
			return random.IntN(map[bool]int{true: 12, false: 2}[len(name) <= 4 && name != "run"]) == 0
		})
		text, step, stride, faults := strings.Join(names, ",")+"\n", random.IntN(3), 1+random.IntN(20), 3+random.IntN(200)
		for range random.IntN(40) {
			if step += stride; random.IntN(faults) == 0 {
				step = random.IntN(step + 1)
			}
			var cells []string
			for _, name := range names {
				cell := fmt.Sprint(map[string]any{"step": step, "lr": min(step, 30, max(0, 400-step)), "loss": 1 + 9/float64(step+1), "val_loss": 1 + random.Float64(),
					"epoch": step / 100, "batch": 8, "tokens": 8 * step, "run": "a", "train_runtime": ""}[name])
				if random.IntN(faults) == 0 {
					cell = []string{"", "nan", "0", "1", "0.5", "inf", "1e308", "1e-320", "-1"}[random.IntN(9)]
				}
				cells = append(cells, cell)
			}
			text += strings.Join(cells, ",") + "\n"
		}
		return text
	}
	for range 300 {
		wantSoundOrRefused(t, disorderly(), disorderly(), 10*random.IntN(2))
	}
}

// wantSoundOrRefused requires two logs, alone, as a folder and together, to give runs that Fit can take, or an error with its file.
func wantSoundOrRefused(t *testing.T, a, b string, epochSteps int) {
	all, o := files{"run/a": a, "run/b": b}, Options{EpochSteps: epochSteps & 1023}
	scheduleOf(o, a, schedule.Run{Rates: []float64{1, 2}, Batches: []float64{1, 1}})
	for _, paths := range [][]string{{"run/a"}, {"run"}, {"run/a", "run/b"}} {
		logs, err := all.load(o, paths...)
		if _, placed := errors.AsType[*Error](err); err != nil && !placed {
			t.Fatalf("%v names no file, for %q and %q", err, a, b)
		}
		for _, log := range logs {
			bad := func(least float64) func(float64) bool {
				return func(x float64) bool { return !(least <= x && x <= math.MaxFloat64) }
			}
			positive := bad(math.SmallestNonzeroFloat64)
			if slices.ContainsFunc(log.Rates, bad(0)) || slices.ContainsFunc(log.Losses, positive) || slices.ContainsFunc(log.Batches, positive) ||
				(log.Batches == nil) != (logs[0].Batches == nil) || log.Batches != nil && len(log.Batches) != len(log.Rates) || len(log.Steps) != len(log.Losses) {
				t.Fatalf("%v gave bad values, for %q and %q", paths, a, b)
			}
			for i, step := range log.Steps {
				if step < 0 || step > len(log.Rates) || i > 0 && step <= log.Steps[i-1] {
					t.Fatalf("%v gave the steps %v of %d, for %q and %q", paths, log.Steps, len(log.Rates), a, b)
				}
			}
		}
	}
}
