package main

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/regime/forecast"
)

func TestRun(t *testing.T) {
	var output strings.Builder
	forecasted, measured := run(&output, plan{steps: 400, budget: forecast.Budget{Examples: 3200}, depth: 3, runs: 6})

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
