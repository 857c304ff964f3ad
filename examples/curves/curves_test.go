package curves_test

import (
	"io/fs"
	"testing"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

func TestEveryRunLoads(t *testing.T) {
	for model, want := range map[string]int{"luo_25m": 9, "luo_100m": 9, "luo_400m": 9, "schaipp_124m_0.001": 33} {
		if got := len(testkit.Must(curves.Load(model, testkit.Must(curves.Names(model))...))); got != want {
			t.Errorf("%s has %d runs, want %d", model, got, want)
		}
	}
	testkit.Fails(t, testkit.Err(curves.Names("gpt")), fs.ErrNotExist, "gpt")
	testkit.Fails(t, testkit.Err(curves.Load("luo_25m", "linear")), fs.ErrNotExist, "linear")
}

// The files give rates to five digits.
func TestRatesAreThoseOfTheNamedSchedule(t *testing.T) {
	run := testkit.Must(curves.Load("schaipp_124m_0.001", "linear_20_15000"))[0]
	for k, want := range testkit.Must(schedule.Cooldown(0.2).WithWarmup(0.02).Rates(0.001, 15_000)) {
		testkit.Close(t, "rate", run.Rates[k], want, 5e-5)
	}
	if len(run.Steps) != 25 || run.Steps[24] != 14_800 || run.Losses[24] != 3.0719 {
		t.Errorf("got the losses %v at %v", run.Losses, run.Steps)
	}
}
