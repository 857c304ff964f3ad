package main

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/internal/testkit"
)

func (p part) values(label string) []float64 {
	return p.rows[slices.IndexFunc(p.rows, func(r row) bool { return r.label == label })].values
}

func requireWithin(t *testing.T, name string, got, want, standardError float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 4*standardError) {
		t.Errorf("%s = %v ± %v, want %v", name, got, standardError, want)
	}
}

// Claims: the formula gives values worked by hand, and the simulation agrees
// within four standard errors.
func TestStationary(t *testing.T) {
	a := stationary()
	testkit.Close(t, "plain", a.parts[0].values("α = 0.5, β = 0")[0], 1.0/3, 1e-14)
	testkit.Close(t, "heavy ball", a.parts[0].values("α = 1, β = 0.9")[0], 1.9/0.28, 1e-14)
	for _, r := range a.parts[0].rows {
		requireWithin(t, r.label, r.values[1], r.values[0], r.values[2])
	}
	testkit.Close(t, "safe step at the stationary level", a.parts[1].values("α = 1.5, β = 0")[1], 1.5, 1e-14)
}

func TestStability(t *testing.T) {
	table := stability().parts[0]
	for label, edge := range map[string]float64{"β = 0": 2, "β = 0.5": 3, "β = 0.9": 3.8} {
		t.Run(label, func(t *testing.T) {
			v := table.values(label)
			testkit.Close(t, label, v[0], edge, 1e-15)
			if !(v[1] < 1 && v[2] > 1 && v[3] < 1e-10 && v[4] > 1e10) {
				t.Errorf("%s: %v does not shrink inside the edge and grow outside", label, v)
			}
		})
	}
}

// Claim: the middle 90% of each estimator holds its target, known in closed
// form, and leaves out the gradient where that target is another.
func TestTails(t *testing.T) {
	a := tails()
	student, pareto := a.parts[0], a.parts[1]
	for _, c := range []struct {
		table  part
		label  string
		target float64
	}{
		{student, "median, b = 1023", 0},
		{student, "clipped mean, b = 1023", 0},
		{student, "sample variance, b = 1023", 3},
		{pareto, "mean, b = 1023", 0},
		{pareto, "median, b = 1023", math.Cbrt(4) - 3},
		{pareto, "clipped mean, b = 1023", -2 / math.Sqrt(7)},
	} {
		v := c.table.values(c.label)
		if holds := func(x float64) bool { return v[0] < x && x < v[2] }; !holds(c.target) || holds(0) != (c.target == 0) {
			t.Errorf("%s: %v, for the target %v", c.label, v, c.target)
		}
	}
	// It grows as b^(1/3), which is fourfold here.
	if small, large := pareto.values("sample variance, b = 15")[1], pareto.values("sample variance, b = 1023")[1]; large < 4*small {
		t.Errorf("Pareto's median sample variance goes from %v only to %v", small, large)
	}
}

// Claims: at the chapter's batch the percentiles are NumPy's, and the variance
// is σ²/b within four standard errors of a pooled chi-squared estimate.
func TestCrossing(t *testing.T) {
	v := crossing().parts[0].values("b = 16")
	if want := []float64{10, 13, 16, 13 * 16}; !slices.Equal(v[:4], want) {
		t.Errorf("got %v, want %v", v[:4], want)
	}
	requireWithin(t, "variance", v[4], 0.04, 0.04*math.Sqrt(2.0/(15*80*2000)))
}

// Claim: clipped SGD rests where 0.1·(−2) + 0.9·(w + 10/9) = 0 and the controls
// at 0, within four standard errors.
func TestAudit(t *testing.T) {
	runs := control()
	for label, rest := range map[string]float64{"skewed, raw": 0, "skewed, clipped": -8.0 / 9, "symmetric, raw": 0, "symmetric, clipped": 0} {
		t.Run(label, func(t *testing.T) {
			v := runs.values(label)
			requireWithin(t, label, v[0], rest, v[1])
		})
	}
	// At w = −1/2 the estimator is −2 or 11/18, with mean 0.35.
	meanSquare := 0.1*4 + 0.9*121/324
	testkit.Close(t, "change in loss", stressTest().values("w = -0.5")[2], 0.01*0.5*0.35+0.0001*meanSquare/2, 1e-13)
}

func TestSchedule(t *testing.T) {
	a := schedule()
	testkit.Close(t, "loss over floor", a.parts[0].values("decay begins")[4], 1, 1e-3)
	rivals := a.parts[1]
	for _, r := range rivals.rows[2:] {
		testkit.Close(t, r.label, r.values[0], rivals.values("the step decays")[0], 1e-8)
	}
}

func TestSelfCheck(t *testing.T) {
	table := selfCheck().parts[0]
	for label, want := range map[string][]float64{"σ² = 12, b = 1": {12, 3, 0.5}, "σ² = 12, b = 4": {3, 0.75, 8.0 / 7}} {
		t.Run(label, func(t *testing.T) {
			for i, got := range table.values(label) {
				testkit.Close(t, label, got, want[i], 1e-15)
			}
		})
	}
	if v := table.values("Pareto 1.5, b = 4"); slices.ContainsFunc(v, func(x float64) bool { return !math.IsNaN(x) }) {
		t.Errorf("%v should be undefined", v)
	}
}

func TestRun(t *testing.T) {
	var stdout strings.Builder
	dir := t.TempDir()
	if err := run(&stdout, figure.Output(dir), nil); err != nil {
		t.Fatal(err)
	}
	if answers, plots := strings.Count(stdout.String(), "== "), len(testkit.Must(os.ReadDir(dir))); answers != 7 || plots != 5 {
		t.Errorf("%d answers and %d plots, want 7 and 5", answers, plots)
	}
	stdout.Reset()
	if err := run(&stdout, "", []string{"2"}); err != nil || strings.Count(stdout.String(), "== ") != 1 {
		t.Errorf("exercise 2 alone: %v after\n%s", err, &stdout)
	}
	stdout.Reset()
	if err := run(&stdout, "", []string{"2", "7"}); err == nil || stdout.Len() > 0 {
		t.Errorf("exercise 7: %v after\n%s", err, &stdout)
	}
}
