package estimator_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// checkStep returns step k of the run behind the monitor's check value.
func checkStep(k int, unit float64) estimator.Moments {
	all := diabetes(442)
	var values []float64
	for i := 8 * k; i < 8*k+8; i++ {
		values = append(values, all[i%442*diabetesColumns:][:diabetesColumns]...)
	}
	if k >= 300 {
		floats.AddConst(0.5, values)
	}
	return measure(times(unit, values), diabetesColumns, estimator.Contract{})
}

func requireMonitorCheckValue(t *testing.T, m *estimator.Monitor) {
	t.Helper()
	got := testkit.Must(m.Noise())
	closeInterval(t, got.NoiseScale, checkValues.Monitor.interval(), 1e-12)
	if got.Steps != checkValues.Monitor.Steps || got.RecentSteps != 32 || got.Moments.Rows != 64*8 || !got.Changed || got.Warnings != nil || got.Tail != estimator.TailNotChecked {
		t.Errorf("got %+v, want a change, a window of 64 and no warning", got)
	}
}

// Rounding tolerance, against checkValues, in units that span float64.
func TestMonitorCheckValue(t *testing.T) {
	for _, unit := range []float64{1, 1e-4, 1e-100, 1e100, 1e-140, 1e149} {
		var m estimator.Monitor
		for k := range 400 {
			succeed(t, m.Add(checkStep(k, unit)))
		}
		requireMonitorCheckValue(t, &m)
	}
}

// wobbling returns steps with V = 1 whose G is signal ± wobble in turn.
func wobbling(steps int, signal, wobble float64) (all []estimator.Moments) {
	for i := range steps {
		all = append(all, estimator.Moments{Rows: 2, ExampleVariance: 1, Signal: signal + wobble*float64(1-2*(i%2))})
	}
	return all
}

func monitor(t testkit.T, steps ...[]estimator.Moments) estimator.Noise {
	var m estimator.Monitor
	for _, step := range slices.Concat(steps...) {
		succeed(t, m.Add(step))
	}
	return testkit.Must(m.Noise())
}

// Exact. After 1,000 steps the newest blocks make windows of 20, 24, 32, 40, 48,
// 56, 72, 88, 104, 136, 168, 200, 232, … steps; after 56, the first four of those.
func TestMonitorChoosesItsWindow(t *testing.T) {
	for _, c := range []struct {
		name           string
		steps          []estimator.Moments
		window, recent int
		changed        bool
	}{
		{"all of a short run", wobbling(15, 0, 1), 15, 15, false},
		{"at least 20 steps", wobbling(100, 0, 1), 20, 20, false},
		{"a fifth of the run", wobbling(1000, 0, 1), 200, 100, false},
		// 100s/θ² = 100/θ², to a part in 700.
		{"G known to a tenth in 73 steps", wobbling(1000, 1.17, 1), 72, 36, false},
		{"G known to a tenth in 71 steps", wobbling(1000, 1.187, 1), 56, 28, false},
		// With a step of d after 20, the windows of 20 and 40 differ once
		// (d/2)² > 3.5²·s·(1/20 − 1/40), for s = (40 + 10d²)/39: from d = 1.353.
		{"a change just too small", slices.Concat(wobbling(36, -1.35, 1), wobbling(20, 0, 1)), 20, 20, false},
		{"a change just large enough", slices.Concat(wobbling(36, -1.36, 1), wobbling(20, 0, 1)), 20, 20, true},
		{"half the way back to a change", slices.Concat(wobbling(864, -50, 1), wobbling(136, 0, 1)), 56, 28, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := monitor(t, c.steps)
			if got.Steps != c.window || got.RecentSteps != c.recent || got.Changed != c.changed {
				t.Errorf("window %d, recent %d, changed %v; want %d, %d, %v", got.Steps, got.RecentSteps, got.Changed, c.window, c.recent, c.changed)
			}
		})
	}
}

// levelled returns each V in units of the running level before it.
func levelled(steps []estimator.Moments) (values []float64) {
	logLevel := math.Log(steps[0].ExampleVariance)
	for _, step := range steps {
		values = append(values, step.ExampleVariance/math.Exp(logLevel))
		logLevel += 0.1 * (math.Log(step.ExampleVariance) - logLevel)
	}
	return values
}

// Exact. The window of 136 steps is the first to hold a jump 120 steps back, and
// its level may move by 3·exp(1.36), or 11.69. That of 104 comes before it.
func TestMonitorKeepsClearOfAJumpInVariance(t *testing.T) {
	for factor, want := range map[float64]int{11.6: 200, 11.8: 104, 1 / 11.6: 200, 1 / 11.8: 104} {
		later := wobbling(120, 0, factor)
		for i := range later {
			later[i].ExampleVariance = factor
		}
		if got := monitor(t, wobbling(880, 0, 1), later); got.Steps != want || got.Changed || got.Warnings != nil {
			t.Errorf("after a jump of %v: %+v, want a window of %d", factor, got, want)
		}
	}
}

// Exact, against plain sums. The oldest blocks of a run of 1,000 have 128 steps
// each, so four of them hold over half of it.
func TestMonitorRemembersRecurringSpikes(t *testing.T) {
	for _, c := range []struct {
		name        string
		spike       float64
		until       int
		least, most float64 // the mean of V over its level
		warns       bool
	}{
		{"just too small", 13.5, 512, 1.96, 2, false},
		{"just large enough", 14, 512, 2, 2.04, true},
		{"in under half of the run", 100, 384, 2, math.Inf(1), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			steps := wobbling(1000, 1, 0.1)
			for i := 7; i < c.until; i += 8 {
				steps[i].ExampleVariance = c.spike
			}
			if mean := stat.Mean(levelled(steps)[128:256], nil); mean < c.least || mean > c.most {
				t.Fatalf("the mean is %v", mean)
			}
			got := monitor(t, steps)
			if slices.Contains(got.Warnings, estimator.WarnRecurringSpikes) != c.warns || math.IsInf(got.NoiseScale.High, 1) != c.warns ||
				c.warns && got.Changed {
				t.Errorf("got %+v", got)
			}
		})
	}
}

// Exact, against plain sums. A spike with no signal, 120 steps back, is in the window
// of 136 steps and not in that of 104. It is cut off once it multiplies their sum of
// squares by 1,000, if it also dominates them.
func TestMonitorCutsOffASpike(t *testing.T) {
	for _, c := range []struct {
		name          string
		wobble, spike float64
		least, most   float64 // growth of the sum of squares
		window        int
	}{
		{"just too small", 0.5, 160, 980, 1000, 200},
		{"just large enough", 0.5, 162, 1000, 1020, 48},
		{"out of line, but harmless", 1e-3, 2, 1000, math.Inf(1), 200},
	} {
		t.Run(c.name, func(t *testing.T) {
			steps := wobbling(1000, 0, 1)
			for i := range steps {
				steps[i].ExampleVariance += c.wobble * float64(1-2*(i/2%2))
			}
			steps[880].ExampleVariance = c.spike
			squares := func(n int) float64 { return float64(n) * stat.PopVariance(levelled(steps)[1000-n:], nil) }
			if growth := squares(136) / squares(104); growth < c.least || growth > c.most {
				t.Fatalf("the sum of squares grows by %v", growth)
			}
			if got := monitor(t, steps); got.Steps != c.window || got.Changed != (c.window == 48) {
				t.Errorf("got %+v, want a window of %d", got, c.window)
			}
		})
	}
}

func TestMonitorWarns(t *testing.T) {
	still := func(steps int, signal float64) []estimator.Moments {
		return slices.Repeat([]estimator.Moments{{Rows: 2, Signal: signal}}, steps)
	}
	for _, c := range []struct {
		name  string
		steps []estimator.Moments
		want  []estimator.Warning
	}{
		{"10 steps", wobbling(10, 1, 0.1), nil},
		{"9 steps", wobbling(9, 1, 0.1), []estimator.Warning{estimator.WarnTooFewSteps}},
		{"2 of 20 with a signal and no variance", slices.Concat(wobbling(30, 1, 0.1), still(3, 1), wobbling(18, 1, 0.1)), nil},
		{"3 of 20", slices.Concat(wobbling(30, 1, 0.1), still(3, 1), wobbling(17, 1, 0.1)), []estimator.Warning{estimator.WarnIdenticalRows}},
		{"19 with no gradient", slices.Concat(wobbling(30, 1, 0.1), still(19, 0)), nil},
		{"20 with no gradient", slices.Concat(wobbling(30, 1, 0.1), still(20, 0)), []estimator.Warning{estimator.WarnIdenticalRows}},
		{"one batch again and again", wobbling(50, 1, 0), []estimator.Warning{estimator.WarnIdenticalSteps}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := monitor(t, c.steps)
			if want := c.want; !slices.Equal(got.Warnings, want) || (c.want == nil) != (got.NoiseScale.Low > 0) {
				t.Errorf("%+v, want warnings %q", got, want)
			}
		})
	}
	spiked := monitor(t, wobbling(100, 1, 0.1), []estimator.Moments{{Rows: 2, ExampleVariance: 1e6, Signal: 1e6}})
	if !slices.Contains(spiked.Warnings, estimator.WarnFewStepsDominate) {
		t.Errorf("just after a spike: %+v", spiked)
	}
}

// Identical bits.
func TestMonitorIsUnchangedByBadSteps(t *testing.T) {
	var m estimator.Monitor
	succeed(t, m.Add(estimator.Moments{Rows: 4, Signal: 1}))
	testkit.Fails(t, testkit.Err(m.Noise()), estimator.ErrTooFewRows, "no step whose rows differ")
	succeed(t, m.Add(estimator.Moments{Rows: 4, ExampleVariance: 1}))
	before := m
	testkit.Fails(t, m.Add(estimator.Moments{}), estimator.ErrTooFewRows)
	testkit.Fails(t, m.Add(estimator.Moments{Rows: 4, ExampleVariance: math.Inf(1)}), estimator.ErrInfiniteVariance)
	testkit.Fails(t, m.Add(estimator.Moments{Rows: 4, Signal: math.NaN()}), estimator.ErrInvalidArgument, "Signal is NaN")
	testkit.Fails(t, m.Add(estimator.Moments{Rows: math.MaxInt, ExampleVariance: 1}), estimator.ErrOutOfRange, "more rows")
	for _, off := range []float64{1.1e70, 0.9e-70} {
		testkit.Fails(t, m.Add(estimator.Moments{Rows: 4, ExampleVariance: off}), estimator.ErrOutOfRange, "variance is about 1")
	}
	if m != before {
		t.Error("a failed Add changed the monitor")
	}
	for _, off := range []float64{0.9e70, 1.1e-70} {
		independent := before
		succeed(t, independent.Add(estimator.Moments{Rows: 4, ExampleVariance: off}))
	}
	m.Reset()
	if got := testkit.Must(m.MarshalBinary()); !reflect.DeepEqual(got, testkit.Must(estimator.Monitor{}.MarshalBinary())) {
		t.Error("Reset left something behind")
	}
}

func TestMonitorAddAllocatesNothing(t *testing.T) {
	var m estimator.Monitor
	if n := testing.AllocsPerRun(5000, func() { _ = m.Add(estimator.Moments{Rows: 2, ExampleVariance: 1}) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
