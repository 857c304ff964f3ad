package pcg

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/internal/testkit"
)

// testStream returns the stream with state 0 and increment 1.
func testStream() Stream { return Stream{Increment: Uint128{Low: 1}} }

// yielding returns a stream whose next word is the one given.
func yielding(word uint64) Stream {
	// A state with a zero high half is its own word. Of the two states tried
	// before it, one needs an odd increment.
	s := Stream{State: Uint128{Low: ^word & 1}}
	minusOne := Uint128{math.MaxUint64, math.MaxUint64}
	s.Increment = step(s.State, Uint128{}).mul(minusOne).add(Uint128{Low: word})
	return s
}

func (a Uint128) big() *big.Int {
	n := new(big.Int).SetUint64(a.High)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.Low))
}

// Claim: identical with s·aⁿ + increment·(aⁿ − 1)/(a − 1) in math/big.
func TestAdvanceMatchesClosedForm(t *testing.T) {
	one, a := big.NewInt(1), Uint128{multiplierHigh, multiplierLow}.big()
	period, divisor := new(big.Int).Lsh(one, 128), new(big.Int).Sub(a, one)
	testkit.Property(t, func(t *rapid.T) {
		draw := func(label string) uint64 { return rapid.Uint64().Draw(t, label) }
		s := Stream{Uint128{draw("high"), draw("low")}, Uint128{draw("increment high"), draw("increment low") | 1}}
		for _, steps := range []uint64{0, 1, draw("steps"), math.MaxUint64} {
			// Reducing by period·divisor keeps the division exact.
			power := new(big.Int).Exp(a, new(big.Int).SetUint64(steps), new(big.Int).Mul(period, divisor))
			want := new(big.Int).Sub(power, one)
			want.Div(want, divisor).Mul(want, s.Increment.big())
			want.Add(want, power.Mul(power, s.State.big())).Mod(want, period)
			if s.Advance(steps); s.State.big().Cmp(want) != 0 {
				t.Fatalf("state after %d steps = %v, want %v", steps, s.State.big(), want)
			}
		}
	})
}
