package clipping_test

import (
	"math"
	"testing"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

// Statistical, against closed forms: the coverage is held to 0.95,
// with a standard error of 0.0035. The jackknife's margins alone fall below it on both laws.
func TestAllowancesMakeTheAuditCover(t *testing.T) {
	const samples, n, threshold = 4000, 32, 1
	for name, c := range map[string]struct {
		draw   func(*seeds.Generator) float64
		figure func(clipping.BatchAudit) estimator.Interval
		truth  float64
	}{
		// Clipped, these are ±1 with a mean of 0.2, which 32 rows seldom show.
		"a signal that noise hides": {
			func(g *seeds.Generator) float64 { return math.Copysign(2+g.Float64(), 0.6-g.Float64()) },
			func(a clipping.BatchAudit) estimator.Interval { return a.ClippedVariance }, 1 - 0.2*0.2,
		},
		"a bias of few, skewed terms": {
			func(g *seeds.Generator) float64 { return -math.Log1p(-g.Float64()) },
			func(a clipping.BatchAudit) estimator.Interval { return a.Bias }, math.Exp(-threshold),
		},
	} {
		g, values, misses := seeds.New(seeds.Derive(name)), make([]float64, n), 0
		for range samples {
			for i := range values {
				values[i] = c.draw(g)
			}
			if i := c.figure(testkit.Must(clipping.Estimate(estimator.Flat(values, 1), estimator.Contract{}, threshold))); c.truth < i.Low || c.truth > i.High {
				misses++
			}
		}
		t.Logf("%s: %d misses", name, misses)
		if misses > samples/20 {
			t.Errorf("%s: %d of %d intervals miss", name, misses, samples)
		}
	}
}
