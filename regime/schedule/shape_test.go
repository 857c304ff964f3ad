package schedule_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/schedule"
)

// A rounding tolerance against PyTorch, whose schedulers update the rate by recurrence.
func TestShapesMatchPyTorch(t *testing.T) {
	const peak, updates = 0.003, 50
	var want map[string][]float64
	if err := json.Unmarshal(testkit.Must(os.ReadFile("testdata/shapes.json")), &want); err != nil {
		t.Fatal(err)
	}
	for name, shape := range map[string]schedule.Shape{
		"constant":      {},
		"cooldown":      schedule.Cooldown(0.2),
		"sqrt":          schedule.SqrtCooldown(0.2),
		"cosine":        schedule.Cosine(0.1),
		"ramp":          schedule.Ramp(0.25),
		"warm constant": schedule.Shape{}.WithWarmup(0.1),
		"warm cooldown": schedule.Cooldown(0.2).WithWarmup(0.1),
		"warm cosine":   schedule.Cosine(0.1).WithWarmup(0.1),
		"warm linear":   schedule.Cooldown(1).WithWarmup(0.1),
	} {
		for k, got := range testkit.Must(shape.Rates(peak, updates)) {
			if !(math.Abs(got-want[name][k]) <= 1e-14*peak) {
				t.Errorf("%s: update %d has rate %v, want %v", name, k, got, want[name][k])
			}
		}
	}
}

func TestShapeAtItsEnds(t *testing.T) {
	for _, c := range []struct {
		shape       schedule.Shape
		share, want float64
	}{
		{schedule.Shape{}, 1, 1},
		{schedule.Cooldown(0), 1, 1},
		{schedule.Cooldown(0.2), 1, 0},
		{schedule.Cooldown(0.2), 7, 0},
		{schedule.Cooldown(0.2).WithWarmup(1), 1, 1},
		{schedule.Cosine(0.1).WithWarmup(0.5), -1, 0},
		{schedule.Ramp(4), 0.5, 2.5},
		{schedule.Ramp(4), 1, 4},
	} {
		if got := c.shape.At(c.share); got != c.want {
			t.Errorf("%v at %v is %v, want %v", c.shape, c.share, got, c.want)
		}
	}
}

func TestBadShapes(t *testing.T) {
	for mention, shape := range map[string]schedule.Shape{
		"Share is 20":   schedule.Cooldown(20),
		"Share is NaN":  schedule.SqrtCooldown(math.NaN()),
		"Final is -1":   schedule.Cosine(-1),
		"Final is +Inf": schedule.Ramp(math.Inf(1)),
		"Warmup is 500": schedule.Shape{}.WithWarmup(500),
		`Form is "cos"`: {Form: "cos", Share: 1},
		`Form is ""`:    {Share: 0.2},

		"never move to its Final of 0;":  {Form: "cosine"},
		"never move to its Final of 0.1": {Form: "sqrt", Final: 0.1},
		"never move to its Final of 4":   {Final: 4},
	} {
		testkit.Fails(t, testkit.Err(shape.Rates(1, 10)), estimator.ErrInvalidArgument, mention)
		if got := shape.At(0.5); !math.IsNaN(got) {
			t.Errorf("%s: At gives %v, want NaN", mention, got)
		}
	}
	testkit.Fails(t, testkit.Err(schedule.Shape{}.Rates(0, 10)), estimator.ErrInvalidArgument, "peak is 0")
	testkit.Fails(t, testkit.Err(schedule.Shape{}.Rates(1, 0)), estimator.ErrInvalidArgument, "updates is 0")
	testkit.Fails(t, testkit.Err(schedule.Shape{}.Rates(1, math.MaxInt)), estimator.ErrInvalidArgument, "at most")
}

func TestShapesThatNeedNoShare(t *testing.T) {
	for _, shape := range []schedule.Shape{schedule.Cooldown(0), schedule.SqrtCooldown(0), {Final: 1}} {
		if got := shape.At(1); got != 1 {
			t.Errorf("%#v ends at %v, want 1", shape, got)
		}
	}
}

func TestShapeIsData(t *testing.T) {
	testkit.JSON(t, schedule.Shape{}, `{}`)
	testkit.JSON(t, schedule.Cosine(0.1).WithWarmup(0.02), `{"form":"cosine","share":1,"final":0.1,"warmup":0.02}`)
	for want, shape := range map[string]schedule.Shape{
		"constant":                    {},
		"cosine to 0.1":               schedule.Cosine(0.1),
		"linear to 4":                 schedule.Ramp(4),
		"sqrt to 0 over the last 20%": schedule.SqrtCooldown(0.2),
		"2% warm-up, linear to 0 over the last 20%": schedule.Cooldown(0.2).WithWarmup(0.02),
	} {
		if got := shape.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := throughGob(t, shape); got != shape {
			t.Errorf("gob turned %v into %v", shape, got)
		}
	}
}

func throughGob[V any](t *testing.T, value V) (decoded V) {
	t.Helper()
	var stored bytes.Buffer
	if err := gob.NewEncoder(&stored).Encode(value); err != nil {
		t.Fatal(err)
	}
	if err := gob.NewDecoder(&stored).Decode(&decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}
