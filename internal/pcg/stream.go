// Package pcg is the machinery behind package seeds: the PCG64 stream and the
// ziggurat that turns its words into normals, singly and in bulk.
//
// Wherever a product feeds a sum and the result must be the same on every
// platform, a float64 conversion keeps the compiler from fusing the two.
package pcg

import "math/bits"

const (
	multiplierHigh = 0x2360ED051FC65DA4
	multiplierLow  = 0x4385DF649FCCF645
)

// A Stream is a position in one of PCG64's sequences (XSL-RR 128/64).
type Stream struct {
	State     Uint128
	Increment Uint128 // odd, which makes the period 2¹²⁸
}

// New returns the stream that NumPy sets up from 256 bits of seed.
func New(start, sequence Uint128) Stream {
	increment := sequence.add(sequence).add(Uint128{Low: 1})
	return Stream{step(increment.add(start), increment), increment}
}

// Uint64 takes a step and returns its word.
func (s *Stream) Uint64() uint64 {
	s.State = step(s.State, s.Increment)
	return output(s.State)
}

// Float64 returns the top 53 bits of the next word as a fraction.
func (s *Stream) Float64() float64 { return fraction(s.Uint64()) }

// Advance skips words. With multiplier a, each step moves the state a times as
// far as the last, so n steps move it by 1 + a + … + aⁿ⁻¹ strides. The loop
// builds that sum over the binary digits of n.
func (s *Stream) Advance(steps uint64) {
	var sum Uint128
	power, run := Uint128{multiplierHigh, multiplierLow}, Uint128{Low: 1} // for 2ᵏ steps
	for ; steps != 0; steps >>= 1 {
		if steps&1 != 0 {
			sum = sum.mul(power).add(run)
		}
		power, run = power.mul(power), run.mul(power).add(run)
	}
	s.State = sum.mul(s.stride()).add(s.State)
}

// stride returns how far the next step moves the state.
func (s *Stream) stride() Uint128 {
	return Uint128{multiplierHigh, multiplierLow - 1}.mul(s.State).add(s.Increment)
}

// step is state·a + increment, spelt out so that it is cheap enough to inline.
func step(state, increment Uint128) Uint128 {
	high, low := bits.Mul64(state.Low, multiplierLow)
	low, carry := bits.Add64(low, increment.Low, 0)
	high, _ = bits.Add64(high, increment.High, carry)
	return Uint128{high + state.Low*multiplierHigh + state.High*multiplierLow, low}
}

func output(state Uint128) uint64 {
	return bits.RotateLeft64(state.High^state.Low, -int(state.High>>58))
}

func fraction(word uint64) float64 { return float64(int64(word>>11)) * 0x1p-53 }

// A Uint128 is an integer modulo 2¹²⁸.
type Uint128 struct{ High, Low uint64 }

func (a Uint128) add(b Uint128) Uint128 {
	low, carry := bits.Add64(a.Low, b.Low, 0)
	high, _ := bits.Add64(a.High, b.High, carry)
	return Uint128{high, low}
}

func (a Uint128) mul(b Uint128) Uint128 {
	high, low := bits.Mul64(a.Low, b.Low)
	return Uint128{high + a.High*b.Low + a.Low*b.High, low}
}
