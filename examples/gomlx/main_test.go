package main

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/gradregime/gradregime/regime/forecast"
)

func TestRun(t *testing.T) {
	var output strings.Builder
	forecasted, measured := run(&output, plan{steps: 400, budget: forecast.Budget{Examples: 3200}, runs: 6})

	for _, line := range []string{
		`step  400 .* noise-dominated`,
		`/first/dense +1040 `, `/second/dense +272 `, `/output/dense +170 `, `\(all\) +1482 +100.0%`,
		`Forecast change`, `Measured change`,
	} {
		if !regexp.MustCompile(`(?m)^` + line).MatchString(output.String()) {
			t.Errorf("no line matches %q in\n%v", line, &output)
		}
	}

	// The forecast's calibration counts it as wrong beyond 35% of |drift| + noise,
	// after the trial's own margin. A mistake in mapping Adam is far beyond that.
	for i, f := range forecasted.Results {
		m := measured.Results[i].Change
		allowed := 0.35*(math.Abs(f.Drift)+f.Noise) + m.High - m.Estimate
		if len(f.Warnings) > 0 || !(math.Abs(f.Change.Estimate-m.Estimate) <= allowed) {
			t.Errorf("%s: forecast %v with warnings %v, want none and %v ± %v", f.Setting.Name, f.Change.Estimate, f.Warnings, m.Estimate, allowed)
		}
	}
}

// The trial relies on the rate taking effect at once, even on a clone's first step.
func TestACloneFollowsItsRate(t *testing.T) {
	l, batch := newLearner(gobackend.GetBackend(), model.NewStore()), []int{1, 2}
	l.step(batch)
	start, branch := l.loss(), l.clone()
	for _, rate := range []float64{0, 0, learningRate} {
		branch.setRate(rate)
		branch.step(batch)
		if moved := branch.loss() != start; moved != (rate > 0) {
			t.Errorf("at the rate %v the loss goes from %v to %v", rate, start, branch.loss())
		}
	}
	if l.loss() != start {
		t.Error("training the clone moved the original")
	}
}
