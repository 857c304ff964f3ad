package schedule_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

func fromJSON[T any](t *testing.T, name string) (value T) {
	t.Helper()
	if err := json.Unmarshal(testkit.Must(os.ReadFile("testdata/"+name)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func fromGob[T any](t *testing.T, name string) (value T) {
	t.Helper()
	if err := gob.NewDecoder(bytes.NewReader(testkit.Must(os.ReadFile("testdata/" + name)))).Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

// The files hold a law with no Dynamics, and what it predicted when it was stored.
// They are never remade. A curve's estimates agree to rounding, and all else to the
// 1e-5 of taking a run in pieces.
func TestStoredLawPredictsWhatItDid(t *testing.T) {
	law := fromJSON[schedule.Law](t, "law.json")
	if other := fromGob[schedule.Law](t, "law.gob"); other != law {
		t.Errorf("gob gives %#v, and JSON %#v", other, law)
	}
	if rewritten := testkit.Must(json.MarshalIndent(law, "", " ")); !bytes.Equal(rewritten, bytes.TrimSpace(testkit.Must(os.ReadFile("testdata/law.json")))) {
		t.Errorf("the law lost part of its file:\n%s", rewritten)
	}
	cases := fromJSON[[]struct {
		Shape   schedule.Shape
		Peak    float64
		Updates int
		Curve   []struct {
			Step int
			Loss estimator.Interval
		}
		Outcome schedule.Outcome
	}](t, "law-predictions.json")
	same := func(got, want estimator.Interval, tolerance float64) {
		t.Helper()
		testkit.Close(t, "estimate", got.Estimate, want.Estimate, tolerance)
		testkit.Close(t, "low", got.Low, want.Low, 1e-5)
		testkit.Close(t, "high", got.High, want.High, 1e-5)
	}
	var schedules [][]float64
	for i, c := range cases {
		schedules = append(schedules, testkit.Must(c.Shape.Rates(c.Peak, c.Updates)))
		curve := testkit.Must(law.Predict(schedules[i]))
		for _, want := range c.Curve {
			same(curve.At(want.Step), want.Loss, 1e-11)
		}
	}
	for i, got := range testkit.Must(law.Compare(schedules...)) {
		same(got.Final, cases[i].Outcome.Final, 1e-5)
		testkit.Close(t, "the leader plus the largest gap", 3+got.Behind.High, 3+cases[i].Outcome.Behind.High, 1e-5)
	}

	// It knows of no growth, warm-up or batch, so it is not taken to speak of them.
	testkit.Fails(t, testkit.Err(law.Predict(testkit.Must(schedule.Shape{}.Rates(1.06*law.Peak, 9000)))), schedule.ErrUndetermined, "above the fitted peak")
	testkit.Fails(t, testkit.Err(law.Predict(schedules[0], 32)), schedule.ErrUndetermined, "no batches")
	testkit.Fails(t, testkit.Err(law.Choose(30_000, schedule.Recipe{})), schedule.ErrUndetermined, "fit it again")
	if text := law.String(); !strings.Contains(text, "cooldown gains") {
		t.Error(text)
	}
}

// These files hold a law with every field, fitted to the runs of cross. They are never remade.
func TestStoredLawWithBatchesKeepsItsMeaning(t *testing.T) {
	law := fromJSON[schedule.Law](t, "law-batches.json")
	if other := fromGob[schedule.Law](t, "law-batches.gob"); other != law {
		t.Errorf("gob gives %#v, and JSON %#v", other, law)
	}
	if rewritten := testkit.Must(json.Marshal(law)); !bytes.Equal(rewritten, bytes.TrimSpace(testkit.Must(os.ReadFile("testdata/law-batches.json")))) {
		t.Errorf("the law lost part of its file:\n%s", rewritten)
	}
	run := trained("grow4_lr0.001_b32")[0]
	plan := schedule.Plan{Rates: run.Rates, Batches: run.Batches}
	got := outcomeOf(law, plan).Final
	testkit.Close(t, "against the formula", got.Estimate, last(logBy(law, plan, 1)), 1e-5)
	requireHolds(t, "the real run", got, last(run))
}

func TestStoredShape(t *testing.T) {
	if got := fromGob[schedule.Shape](t, "shape.gob"); got != schedule.Cosine(0.1).WithWarmup(0.02) {
		t.Errorf("got %v", got)
	}
}

// Identical bits.
func TestLawSurvivesJSONAndGob(t *testing.T) {
	law := testkit.Must(schedule.Fit(cross()...))
	var back schedule.Law
	if err := json.Unmarshal(testkit.Must(json.Marshal(law)), &back); err != nil || back != law || throughGob(t, law) != law {
		t.Errorf("%v: %#v came back as %#v", err, law, back)
	}
}
