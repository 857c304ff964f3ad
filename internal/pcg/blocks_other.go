//go:build !amd64 || purego

package pcg

// fillBlocks fills nothing where there is no vector kernel.
func (s *Stream) fillBlocks(dst []float64, mean, sd float64) int { return 0 }
