package forecast_test

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
)

// Claim: a survey goes on to its horizon or its cap, takes no product twice, and
// is then within a fifth of plain updates on every column.
func TestSurveyDeepensToItsHorizon(t *testing.T) {
	curvatures, sample := fourDecades()
	for name, c := range map[string]struct {
		now          forecast.Setting
		steps, depth int
		fewest, most int // products
		want         []forecast.Warning
	}{
		"a short run":     {setting(1, 32), 8, 0, 96, 96, nil},
		"a long run":      {setting(1, 32), 256, 0, 97, 24 * 16, nil},
		"a cap":           {setting(1, 32), 256, 7, 112, 112, []forecast.Warning{forecast.WarnTooShallow}},
		"a cap below 6":   {setting(1, 32), 256, 2, 32, 32, []forecast.Warning{forecast.WarnTooShallow}},
		"an unstable run": {setting(9, 32), 1, 0, 96, 96, []forecast.Warning{forecast.WarnUnstable}},
	} {
		t.Run(name, func(t *testing.T) {
			var products, done, total int
			h := regime.Products(func(dst, v []float64) { floats.MulTo(dst, curvatures, v); products++ }, len(curvatures))
			o := forecast.Options{Loss: ample, Horizon: forecast.Budget{Steps: c.steps}, Settings: []forecast.Setting{c.now}, Depth: c.depth, CurvatureExamples: forecast.AllExamples}
			o.Progress = func(d, t int) { done, total = d, t }
			s := testkit.Must(forecast.Survey(t.Context(), h, estimator.Rows(sample), estimator.Contract{}, o))
			if products < c.fewest || products > c.most || done != products || total != products {
				t.Errorf("%d products, with progress at %d of %d", products, done, total)
			}
			r := testkit.Must(s.Compare(o.Horizon, o.Settings)).Results[0]
			requireWarnings(t, r.Warnings, c.want...)
			if c.want == nil {
				drift, noise := textbook(curvatures, sample, nil, stage(1, 0, 32, c.steps))
				testkit.Close(t, "change", r.Change.Estimate, drift+noise, 0.2)
			}
		})
	}
}
