package seeds

import "github.com/gradregime/gradregime/internal/pcg"

// A Generator is NumPy's default generator, O'Neill's PCG64 (XSL-RR 128/64).
// Each step takes its 128-bit state s to
//
//	s·0x2360ED051FC65DA44385DF649FCCF645 + increment (mod 2¹²⁸)
//
// and yields one 64-bit word. The period is 2¹²⁸. The words are predictable,
// and so unfit for cryptography.
//
// A *Generator is a Source for both math/rand/v2 and golang.org/x/exp/rand, and
// so for gonum's distuv. Those packages turn its words into draws by their own
// methods, which are not NumPy's.
//
// The zero Generator is New(0). A copy continues the same stream without
// affecting the original, which is the way to give two runs the same noise. A
// Generator is not safe for concurrent use: give each goroutine its own, from
// [Sequence.Spawn]. As in math/rand/v2, draws return no errors, and need a
// receiver that is not nil.
type Generator struct {
	stream pcg.Stream // zero until seeded; no seeded increment is even
}

// New returns the generator numpy.random.default_rng(seed). Every seed is as
// good as any other, zero and neighbouring seeds included.
func New(seed uint64) *Generator { return NewSequence(seed).Generator() }

// Seed resets g to New(seed).
func (g *Generator) Seed(seed uint64) { g.stream = NewSequence(seed).stream() }

// seeded returns the stream of g, which it first starts if g is the zero Generator.
func (g *Generator) seeded() *pcg.Stream {
	if g.stream.Increment.Low == 0 {
		g.Seed(0)
	}
	return &g.stream
}

// Uint64 returns the next word, as NumPy's bit_generator.random_raw does: the
// two halves of the new state, combined by exclusive or and rotated right by
// the state's top six bits.
func (g *Generator) Uint64() uint64 { return g.seeded().Uint64() }

// Float64 returns a uniform draw from [0, 1), as NumPy's Generator.random does.
// It takes one word:
//
//	u = (word >> 11)·2⁻⁵³
func (g *Generator) Float64() float64 { return g.seeded().Float64() }

// Normal returns a draw from the normal law with the given mean and standard
// deviation, as NumPy's Generator.normal does:
//
//	mean + sd·x
//
// Here x is a standard normal from Marsaglia and Tsang's ziggurat, and the
// product is rounded before the sum. A draw takes one word or, about once in 67,
// several. The package comment says how exactly the values match NumPy's.
//
// The arguments are not checked, and have no effect on the words taken. A zero
// sd gives mean, a negative sd (which NumPy refuses) mirrors the draw, and NaN
// and ±Inf pass through the formula.
func (g *Generator) Normal(mean, sd float64) float64 { return g.seeded().Normal(mean, sd) }

// FillNormal sets dst to the values that len(dst) calls of [Generator.Normal]
// would return, and leaves g where they would, so it makes no difference how a
// run of draws is split into calls. It allocates nothing, and beyond a few values
// is faster than those calls. On amd64 it uses AVX-512 if the processor has it
// and the build tag purego is not set; the bits are the same either way.
func (g *Generator) FillNormal(dst []float64, mean, sd float64) {
	g.seeded().FillNormal(dst, mean, sd)
}

// Advance leaves g where that many calls of [Generator.Uint64] would, in
// O(log steps) time, as NumPy's bit_generator.advance does. With multiplier a,
// n steps take the state s to
//
//	s·aⁿ + increment·(1 + a + … + aⁿ⁻¹) (mod 2¹²⁸)
//
// A uniform is one step, but a normal is one or more, so Advance cannot skip a
// given number of normals.
func (g *Generator) Advance(steps uint64) { g.seeded().Advance(steps) }
