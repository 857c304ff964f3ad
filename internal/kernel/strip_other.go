//go:build !amd64 || purego

package kernel

// Only amd64 has assembly for the strips of a run.

func accumulateStripVector(*Run, *strip, []float64) (done bool) { return false }

func projectStripVector(_ *Run, _ *strip, _, _, _ []float64) (done bool) { return false }
