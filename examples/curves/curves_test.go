package curves_test

import (
	"io/fs"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/examples/curves"
	"github.com/gradregime/gradregime/internal/testkit"
)

func TestEveryRunLoads(t *testing.T) {
	for model, want := range map[string]int{"bytes_3m": 104, "bytes_3m_sudden": 75} {
		if got := len(testkit.Must(curves.Load(model, testkit.Must(curves.Names(model))...))); got != want {
			t.Errorf("%s has %d runs, want %d", model, got, want)
		}
	}
	testkit.Fails(t, testkit.Err(curves.Names("gpt")), fs.ErrNotExist, "gpt")
	testkit.Fails(t, testkit.Err(curves.Load("bytes_3m", "linear")), fs.ErrNotExist, "linear")
}

// The run reads 262,144 sequences, to within the one batch by which a table may be shifted.
func TestARunHasItsSettings(t *testing.T) {
	run := testkit.Must(curves.Load("bytes_3m", "grow4_lr0.001_b32"))[0]
	testkit.Close(t, "sequences", floats.Sum(run.Batches), 262_144, 128.0/262_144)
	if len(run.Rates) != 5120 || run.Rates[50] != 0.0005 || run.Rates[5000] != 0.001 || run.Batches[4000] != 32 || run.Batches[4200] != 128 {
		t.Errorf("%d updates, with the rates %v and %v", len(run.Rates), run.Rates[50], run.Rates[5000])
	}
}
