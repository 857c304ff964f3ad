//go:build !purego

package pcg

import "testing"

// Claim: the vector path really runs, so that tests of FillNormal are tests of it.
func TestBlocksFillNearlyEverything(t *testing.T) {
	if !hasAVX512 {
		t.Skip("the processor has no AVX-512")
	}
	s, dst := testStream(), make([]float64, 5000)
	if left := len(dst) - s.fillBlocks(dst, 0, 1); left >= groupSize {
		t.Errorf("%d values left to the Go twin, want fewer than %d", left, groupSize)
	}
}
