package testkit

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// DrawBatches returns the means of batches of rows, drawn with replacement.
func DrawBatches(rows [][]float64, size, batches int, source rand.Source) [][]float64 {
	pick, means := rand.New(source), make([][]float64, batches)
	for t := range means {
		means[t] = make([]float64, len(rows[0]))
		for range size {
			floats.AddScaled(means[t], 1/float64(size), rows[pick.IntN(len(rows))])
		}
	}
	return means
}

// Clipped holds the figures of a clipping.BatchAudit.
type Clipped struct {
	ShareClipped, VarianceKept, Bias, GradNorm, ClippedMeanNorm, ClippedVariance, Cosine float64
}

// ClipBatches audits clipping by doing it, to many batches whose true mean is known.
func ClipBatches(batches [][]float64, gradient []float64, threshold float64) Clipped {
	var c Clipped
	clipped := make([][]float64, len(batches))
	for t, batch := range batches {
		factor := min(1, threshold/math.Sqrt(floats.Dot(batch, batch)))
		if clipped[t] = floats.ScaleTo(make([]float64, len(batch)), factor, batch); factor < 1 {
			c.ShareClipped += 1 / float64(len(batches))
		}
	}
	rawMean, rawVariance := meanVariance(batches)
	mean, variance := meanVariance(clipped)
	c.ClippedVariance, c.VarianceKept, c.Bias = variance, variance/rawVariance, floats.Distance(mean, rawMean, 2)

	// The clipped mean shares the raw mean's error, in proportion to its spread.
	floats.AddScaled(mean, math.Sqrt(c.VarianceKept), floats.SubTo(rawMean, gradient, rawMean))
	c.GradNorm, c.ClippedMeanNorm = floats.Norm(gradient, 2), floats.Norm(mean, 2)
	c.Cosine = floats.Dot(mean, gradient) / c.GradNorm / c.ClippedMeanNorm
	return c
}

func meanVariance(rows [][]float64) (mean []float64, variance float64) {
	mean = make([]float64, len(rows[0]))
	for _, row := range rows {
		floats.AddScaled(mean, 1/float64(len(rows)), row)
	}
	for _, row := range rows {
		for j, x := range row {
			variance += (x - mean[j]) * (x - mean[j]) / float64(len(rows))
		}
	}
	return mean, variance
}
