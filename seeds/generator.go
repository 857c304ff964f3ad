package seeds

import "math/bits"

// A Generator is NumPy's default generator, PCG64 (XSL-RR 128/64). The zero
// Generator is New(0). A copy continues the same stream independently.
type Generator struct {
	state     uint128
	increment uint128 // odd once seeded
}

var multiplier = uint128{0x2360ED051FC65DA4, 0x4385DF649FCCF645}

// New returns numpy.random.default_rng(seed).
func New(seed uint64) *Generator { return NewSequence(seed).Generator() }

func newGenerator(start, stream uint128) *Generator {
	increment := stream.add(stream).add(uint128{0, 1})
	return &Generator{increment.add(start).mul(multiplier).add(increment), increment}
}

// Seed resets g to New(seed).
func (g *Generator) Seed(seed uint64) { *g = *New(seed) }

// Uint64 returns the next 64 random bits.
func (g *Generator) Uint64() uint64 {
	if g.increment.low == 0 {
		g.Seed(0)
	}
	g.state = g.state.mul(multiplier).add(g.increment)
	return bits.RotateLeft64(g.state.high^g.state.low, -int(g.state.high>>58))
}

// Float64 returns a uniform draw from [0, 1), as NumPy's Generator.random does.
func (g *Generator) Float64() float64 { return float64(g.Uint64()>>11) * 0x1p-53 }

type uint128 struct{ high, low uint64 }

func (a uint128) add(b uint128) uint128 {
	low, carry := bits.Add64(a.low, b.low, 0)
	high, _ := bits.Add64(a.high, b.high, carry)
	return uint128{high, low}
}

func (a uint128) mul(b uint128) uint128 {
	high, low := bits.Mul64(a.low, b.low)
	return uint128{high + a.high*b.low + a.low*b.high, low}
}
