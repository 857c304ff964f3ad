package rows

import "math"

// BatchNorm returns √(G + V/b), the root mean square norm of a batch's gradient.
func BatchNorm(variance, signal float64, batch int) float64 {
	return math.Hypot(math.Sqrt(max(signal, 0)), math.Sqrt(variance/float64(batch)))
}

// ClipFactor returns κ, by which clipping multiplies a gradient of the given norm. A
// threshold of 0 clips nothing.
func ClipFactor(threshold, norm float64) float64 {
	if threshold == 0 || norm <= threshold {
		return 1
	}
	return threshold / norm
}
