package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/seeds"
)

// clippingExperiments report how far off a sample audit is when it claims to be resolved.
func clippingExperiments() (all []experiment) {
	for _, p := range populations() {
		for _, n := range []int{64, 256} {
			for _, share := range []float64{0.1, 0.5} {
				all = append(all, experiment{
					name: fmt.Sprintf("n = %d, %s, %.0f%% clipped", n, p.name, 100*share),
					run:  func(g *seeds.Generator) []reading { return auditErrors(p, n, share, g) },
				})
			}
		}
	}
	return all
}

func auditErrors(p population, n int, shareClipped float64, g *seeds.Generator) []reading {
	var norms []float64
	for _, row := range p.rows {
		norms = append(norms, floats.Norm(row, 2))
	}
	threshold, clippedMean := summary.Quantile(1-shareClipped, norms), make([]float64, len(p.mean))
	for _, row := range p.rows {
		floats.AddScaled(clippedMean, 1/float64(len(p.rows)), must(clipping.ByNorm(nil, row, threshold)))
	}
	bias := floats.Distance(clippedMean, p.mean, 2)
	cosine := floats.Dot(clippedMean, p.mean) / floats.Norm(clippedMean, 2) / floats.Norm(p.mean, 2)

	var wrongBias, wrongCosine, resolvedCosine rate
	for range intervalTrials {
		audit := must(clipping.Estimate(estimator.Rows(p.draw(n, g)), estimator.Contract{}, threshold))
		wrongBias.count(audit.BiasResolved && (audit.Bias > 2*bias || audit.Bias < bias/2))
		wrong := math.Abs(audit.Cosine-cosine) > 0.2
		if wrongCosine.count(audit.CosineResolved && wrong); audit.CosineResolved {
			resolvedCosine.count(wrong)
		}
	}
	readings := []reading{
		atMost(0, "Clipping: bias resolved, but off by 2×").read(wrongBias.share()),
		atMost(0, "Clipping: cosine resolved, but off by 0.2").read(wrongCosine.share()),
	}
	if resolvedCosine.trials >= 100 {
		readings = append(readings, atMost(0, "Clipping: the same, among resolved cosines if 100 or more").read(resolvedCosine.share()))
	}
	return readings
}
