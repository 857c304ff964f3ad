//go:build !amd64 || purego

package kernel

const hasStrips = false // only amd64 has assembly for the strips of a run

func accumulateStripVector(_ *strip, _, _ *float64, _ int)    {}
func projectStripVector(_ *strip, _, _, _, _ *float64, _ int) {}
