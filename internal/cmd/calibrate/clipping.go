package main

import (
	"context"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/seeds"
)

const (
	rowAuditTrials   = 400
	batchAuditTrials = 100
	trueBatches      = 20_000

	// Few draws are quick, but their error pads the intervals. So the hardest
	// settings also run with the default.
	fewDraws, defaultDraws = 2_000, 16_000
)

var unweighted = weighting{"unweighted", func([]float64, *seeds.Generator) float64 { return 1 }}

// clippingExperiments hold both audits against clipping the whole population.
func clippingExperiments() (all []experiment) {
	for _, p := range populations() {
		for _, n := range []int{16, 64, 256} {
			for _, share := range []float64{0.02, 0.1, 0.5, 1} {
				all = append(all, rowAudits(p, n, share))
			}
		}
	}
	leastSquares, midway, late := populations()[0], populations()[2], populations()[3]
	settings := []batchSetting{
		{leastSquares, unweighted, 64, 32, defaultDraws, 0.02},
		{leastSquares, unweighted, 64, 32, defaultDraws, 0.5},
		{leastSquares, weightings[1], 64, 16, defaultDraws, 0.02},
		{leastSquares, weightings[3], 64, 16, defaultDraws, 0.5},
		{late, unweighted, 256, 32, defaultDraws, 0.02},
	}
	for _, share := range []float64{0.02, 0.5} {
		for _, p := range populations() {
			settings = append(settings, batchSetting{p, unweighted, 64, 32, fewDraws, share}, batchSetting{p, unweighted, 256, 32, fewDraws, share})
		}
		for _, p := range []population{leastSquares, midway} {
			settings = append(settings, batchSetting{p, unweighted, 64, 256, fewDraws, share})
			for _, w := range weightings {
				settings = append(settings, batchSetting{p, w, 128, 16, fewDraws, share})
			}
		}
	}
	for _, s := range settings {
		all = append(all, s.audits())
	}
	return all
}

// thresholdFor returns the threshold that clips the given share of the rows.
func thresholdFor(share float64, rows [][]float64) float64 {
	var norms []float64
	for _, row := range rows {
		norms = append(norms, floats.Norm(row, 2))
	}
	return summary.Quantile(1-share, norms)
}

func rowAudits(p population, n int, shareClipped float64) experiment {
	name := fmt.Sprintf("clipping rows, %s, n = %d, %.0f%% clipped", p.name, n, 100*shareClipped)
	return experiment{name: name, run: func(g *seeds.Generator) []reading {
		threshold := thresholdFor(shareClipped, p.rows)
		audits := make([]clipping.BatchAudit, rowAuditTrials)
		for i := range audits {
			audits[i] = must(clipping.Estimate(estimator.Rows(p.draw(n, g)), estimator.Contract{}, threshold))
		}
		return auditCoverage("Clipped rows", audits, testkit.ClipBatches(p.rows, p.mean, threshold))
	}}
}

type batchSetting struct {
	population        population
	weighting         weighting
	rows, size, draws int
	shareClipped      float64
}

func (s batchSetting) audits() experiment {
	name := fmt.Sprintf("clipping batches, %s, %s, n = %d, b = %d, %d draws, %.0f%% clipped",
		s.population.name, s.weighting.name, s.rows, s.size, s.draws, 100*s.shareClipped)
	kind := "Weighted batches"
	if s.weighting.name == unweighted.name {
		kind = "Clipped batches"
	}
	return experiment{name: name, run: func(g *seeds.Generator) []reading {
		p := weigh(s.population.rows, s.weighting, 0, g)
		batches, mean := realBatches(p, s.size, g)
		threshold := thresholdFor(s.shareClipped, batches)
		audits, highs := make([]clipping.BatchAudit, batchAuditTrials), make([]float64, batchAuditTrials)
		for i := range audits {
			sample, contract := p.draw(s.rows, g)
			audits[i] = must(clipping.EstimateBatch(context.Background(), sample, contract, threshold, clipping.BatchOptions{Size: s.size, Draws: s.draws}, g))
			highs[i] = audits[i].ShareClipped.High
		}
		readings := auditCoverage(kind, audits, testkit.ClipBatches(batches, mean, threshold))
		if s.rows == 256 {
			width := atMost(0, fmt.Sprintf("Clipped batches: median High for a share of %v, from 256 rows", s.shareClipped))
			readings = append(readings, width.read(summary.Quantile(0.5, highs)))
		}
		return readings
	}}
}

// realBatches returns the gradients Σwg/Σw of many batches, and their mean.
func realBatches(p weightedPopulation, size int, g *seeds.Generator) (batches [][]float64, mean []float64) {
	pick, mean := rand.New(g), make([]float64, len(p.rows[0]))
	for range trueBatches {
		batch, total := make([]float64, len(mean)), 0.0
		for range size {
			i := pick.IntN(len(p.rows))
			floats.AddScaled(batch, p.weights[i], p.rows[i])
			total += p.weights[i]
		}
		if total > 0 {
			floats.Scale(1/total, batch)
		}
		floats.AddScaled(mean, 1.0/trueBatches, batch)
		batches = append(batches, batch)
	}
	return batches, mean
}

// auditCoverage has the bar 0.9, which a coverage of 0.95 misses in 100 trials one time in 90.
func auditCoverage(kind string, audits []clipping.BatchAudit, want testkit.Clipped) []reading {
	var share, kept, bias, gradNorm, meanNorm, variance, cosine rate
	for _, a := range audits {
		share.count(holds(a.ShareClipped, want.ShareClipped))
		kept.count(holds(a.VarianceKept, want.VarianceKept))
		bias.count(holds(a.Bias, want.Bias))
		gradNorm.count(holds(a.GradNorm, want.GradNorm))
		meanNorm.count(holds(a.ClippedMeanNorm, want.ClippedMeanNorm))
		variance.count(holds(a.ClippedVariance, want.ClippedVariance))
		cosine.count(holds(a.Cosine, want.Cosine))
	}
	coverage := func(figure string, r rate) reading { return atLeast(0.9, kind+": coverage of "+figure).read(r.share()) }
	return []reading{
		coverage("ShareClipped", share), coverage("VarianceKept", kept), coverage("Bias", bias), coverage("GradNorm", gradNorm),
		coverage("ClippedMeanNorm", meanNorm), coverage("ClippedVariance", variance), coverage("Cosine", cosine),
	}
}
