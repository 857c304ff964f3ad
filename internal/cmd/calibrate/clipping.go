package main

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/seeds"
)

// clippingExperiments report how far off a sample audit is when it claims to be
// resolved, and how far off a batch audit is.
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
		all = append(all, experiment{name: p.name, run: func(g *seeds.Generator) []reading { return batchAuditErrors(p, g) }})
	}
	return append(all, experiment{name: "n = 256, digits at step 6000, default draws", run: batchAuditLimit})
}

// thresholdFor returns the threshold that clips the given share of the rows.
func thresholdFor(share float64, rows [][]float64) float64 {
	var norms []float64
	for _, row := range rows {
		norms = append(norms, floats.Norm(row, 2))
	}
	return summary.Quantile(1-share, norms)
}

func auditErrors(p population, n int, shareClipped float64, g *seeds.Generator) []reading {
	threshold, clippedMean := thresholdFor(shareClipped, p.rows), make([]float64, len(p.mean))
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

// batchAuditErrors holds audits from 256 rows against clipping batches of the
// whole population. Coverage is pooled over the four settings.
func batchAuditErrors(p population, g *seeds.Generator) (readings []reading) {
	const rows, trials, draws, trueDraws = 256, 25, 2_000, 10_000
	var share, kept, bias, length, wrongCosine rate
	for _, size := range []int{32, 256} {
		batches := testkit.DrawBatches(p.rows, size, trueDraws, g)
		for _, clipped := range []float64{0.02, 0.5} {
			threshold := thresholdFor(clipped, batches)
			want := testkit.ClipBatches(batches, p.mean, threshold)
			var shareErrors, keptErrors, lengthErrors []float64
			for range trials {
				got := must(clipping.EstimateBatch(context.Background(), estimator.Rows(p.draw(rows, g)), estimator.Contract{},
					threshold, clipping.BatchOptions{Size: size, Draws: draws}, g))
				share.count(holds(got.ShareClipped, want.ShareClipped))
				kept.count(holds(got.VarianceKept, want.VarianceKept))
				bias.count(holds(got.Bias, want.Bias))
				length.count(holds(got.ClippedMeanNorm, want.ClippedMeanNorm))
				wrongCosine.count(got.CosineResolved && math.Abs(got.Cosine.Estimate-want.Cosine) > 0.02)
				shareErrors = append(shareErrors, math.Abs(got.ShareClipped.Estimate-want.ShareClipped))
				keptErrors = append(keptErrors, math.Abs(got.VarianceKept.Estimate-want.VarianceKept))
				lengthErrors = append(lengthErrors, testkit.RelativeError(got.ClippedMeanNorm.Estimate, want.ClippedMeanNorm))
			}
			median := func(figure string, errors []float64) reading {
				r := atMost(0, "Batch audit: median error of "+figure).read(summary.Quantile(0.5, errors))
				r.setting = fmt.Sprintf(", b = %d, %.0f%% clipped", size, 100*clipped)
				return r
			}
			readings = append(readings,
				median(fmt.Sprintf("a share clipped of %v, b = %d", clipped, size), shareErrors),
				median("the variance kept", keptErrors),
				median("‖μ‖, relative", lengthErrors))
		}
	}
	coverage := func(figure string, r rate) reading {
		if p.early {
			return atLeast(0.9, "Batch audit: coverage early in training").read(r.share())
		}
		return atLeast(0, "Batch audit: later coverage of "+figure).read(r.share())
	}
	return append(readings, coverage("the share clipped", share), coverage("the variance kept", kept),
		coverage("the bias", bias), coverage("‖μ‖", length),
		atMost(0, "Batch audit: cosine resolved, but off by 0.02").read(wrongCosine.share()))
}

// batchAuditLimit is the audit's worst setting: little clipping late in training,
// with enough draws that their error no longer pads the interval.
func batchAuditLimit(g *seeds.Generator) []reading {
	p := populations()[len(populations())-1]
	batches := testkit.DrawBatches(p.rows, 32, 20_000, g)
	threshold := thresholdFor(0.02, batches)
	want := testkit.ClipBatches(batches, p.mean, threshold)
	var covered, rightOrWarned rate
	for range 100 {
		got := must(clipping.EstimateBatch(context.Background(), estimator.Rows(p.draw(256, g)), estimator.Contract{}, threshold, clipping.BatchOptions{Size: 32}, g))
		covered.count(holds(got.ShareClipped, want.ShareClipped))
		rightOrWarned.count(holds(got.ShareClipped, want.ShareClipped) || len(got.Warnings) > 0)
	}
	return []reading{
		atLeast(0, "Limit: batch audit's coverage of a share of 0.02, late").read(covered.share()),
		atLeast(0, "Limit: the same, or a warning").read(rightOrWarned.share()),
	}
}
