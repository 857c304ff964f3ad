package pcg

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

// Claim: identical bits with −log1p(−u) of glibc on x86-64 with FMA, taken
// through Python's math module. math.Log1p differs on about one u in a thousand.
func TestExponentialMatchesGlibc(t *testing.T) {
	const want = "cd8b13955300e08a94daaf792993c4388c64c619e27a53545945e4b126841cb0"
	s, values := testStream(), make([]float64, 100_000)
	for i := range values {
		values[i] = exponential(s.Float64())
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(testkit.Must(binary.Append(nil, binary.LittleEndian, values)))); got != want {
		t.Errorf("SHA-256 = %s, want %s", got, want)
	}
}

// Claim: within one unit in the last place of a 256-bit reference.
func TestAccuracyExponential(t *testing.T) {
	var worst testkit.Worst
	compare := func(u float64) {
		u = math.Floor(u*0x1p53) * 0x1p-53
		worst.Compare(exponential(u), exactExponential(u), "u = %v", u)
	}
	s := testStream()
	for k := 1; k <= 53; k++ {
		for _, mantissa := range []float64{1, 1 + 0x1p-30, math.Sqrt2, 1 + s.Float64(), 2 - 0x1p-30} {
			compare(math.Ldexp(mantissa, -k))
			compare(1 - math.Ldexp(mantissa, -k))
		}
	}
	for range 500 {
		compare(s.Float64())
	}
	compare(0)
	worst.Require(t, "the tail's −log(1 − u), u from 0 to 1 − 2⁻⁵³", 0x1p-52)
}

// exactExponential uses −log y = lim 2ᵏ·(1 − y^(2⁻ᵏ)), by repeated square roots.
func exactExponential(u float64) float64 {
	const roots = 80
	y := big.NewFloat(1 - u).SetPrec(256)
	for range roots {
		y.Sqrt(y)
	}
	gap, _ := y.Sub(big.NewFloat(1), y).Float64()
	return math.Ldexp(gap, roots)
}
