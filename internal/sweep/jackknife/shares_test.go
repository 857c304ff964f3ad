package jackknife

import (
	"math"
	"slices"
	"testing"
)

// Every sequence of up to nine values of three kinds, against counting them.
func TestHasMajority(t *testing.T) {
	for n := 1; n <= 9; n++ {
		values := make([]uint32, n)
		for code := range int(math.Pow(3, float64(n))) {
			counts := make([]int, 3)
			for i := range values {
				counts[code%3]++
				values[i], code = uint32(code%3), code/3
			}
			if got := hasMajority(values); got != (2*slices.Max(counts) > n) {
				t.Fatalf("hasMajority(%v) = %v", values, got)
			}
		}
	}
}
