package seeds

import "github.com/gradregime/gradregime/internal/pcg"

const (
	poolSize = 4
	maxSpawn = 1 << 24

	inputMultiplier = 0x931e8875
)

// A Sequence turns entropy into a generator, and spawns children with
// independent streams, as numpy.random.SeedSequence does. It hashes its entropy
// into a pool of 128 bits by O'Neill's scheme; a child hashes its own number
// into its parent's pool.
//
// The zero Sequence is NewSequence(0). A copy spawns the same children as the
// original. [Sequence.Spawn] is not safe for concurrent use, and needs a
// receiver that is not nil, as [Sequence.Generator] does.
type Sequence struct {
	pool    [poolSize]uint32
	input   hash // zero until seeded
	spawned uint64
}

// NewSequence returns numpy.random.SeedSequence([entropy, more...]).
//
// As in NumPy, the integers are joined as 32-bit words, low first, without their
// leading zeros, and padded with zeros to four words. So (7) and (7, 0) are the
// same sequence, and so are (1<<32) and (0, 1).
func NewSequence(entropy uint64, more ...uint64) *Sequence {
	s := new(Sequence)
	s.seed(entropy, more)
	return s
}

// Spawn returns the next n children of s, as NumPy's SeedSequence.spawn does.
// Their numbers carry on across calls, so no child is returned twice, and a
// child's stream does not depend on how many siblings it has.
//
// If n ≤ 0, or if n > 2²⁴ (children that would take over 600 MiB), Spawn returns
// nil and leaves s as it was. More can be had from several calls.
func (s *Sequence) Spawn(n int) []*Sequence {
	if n <= 0 || n > maxSpawn {
		return nil
	}
	parent := s.seeded()
	children := make([]*Sequence, n)
	for i := range children {
		children[i] = &Sequence{pool: parent.pool, input: parent.input}
		children[i].absorb(appendWords(make([]uint32, 0, 2), s.spawned))
		s.spawned++
	}
	return children
}

// Generator returns numpy.random.default_rng(s). Every call returns a new
// generator at the start of the same stream, whatever s has spawned.
func (s *Sequence) Generator() *Generator { return &Generator{s.stream()} }

func (s *Sequence) stream() pcg.Stream {
	pool := s.seeded().pool
	output := hash{constant: 0x8b51f9dd, multiplier: 0x58f38ded}
	var seed [4]uint64
	for j := range 2 * len(seed) {
		seed[j/2] |= uint64(output.next(pool[j%poolSize])) << (32 * (j % 2))
	}
	return pcg.New(pcg.Uint128{High: seed[0], Low: seed[1]}, pcg.Uint128{High: seed[2], Low: seed[3]})
}

// seeded returns a copy of s, with NewSequence(0) standing in for the zero Sequence.
func (s *Sequence) seeded() Sequence {
	if s.input == (hash{}) {
		return *NewSequence(0)
	}
	return *s
}

func (s *Sequence) seed(entropy uint64, more []uint64) {
	words := appendWords(make([]uint32, 0, poolSize), entropy)
	for _, n := range more {
		words = appendWords(words, n)
	}
	inPool := copy(s.pool[:], words)

	s.input = hash{constant: 0x43b0d7e5, multiplier: inputMultiplier}
	for i, word := range s.pool {
		s.pool[i] = s.input.next(word)
	}
	for source := range s.pool {
		for i := range s.pool {
			if i != source {
				s.pool[i] = mix(s.pool[i], s.input.next(s.pool[source]))
			}
		}
	}
	s.absorb(words[inPool:])
}

// absorb mixes each word into every slot of the pool.
func (s *Sequence) absorb(words []uint32) {
	for _, word := range words {
		for i := range s.pool {
			s.pool[i] = mix(s.pool[i], s.input.next(word))
		}
	}
}

// appendWords appends n as 32-bit words, low first, without a leading zero word.
func appendWords(words []uint32, n uint64) []uint32 {
	words = append(words, uint32(n))
	if high := uint32(n >> 32); high != 0 {
		words = append(words, high)
	}
	return words
}

// hash scrambles words with a constant that advances at every use.
type hash struct{ constant, multiplier uint32 }

func (h *hash) next(x uint32) uint32 {
	x ^= h.constant
	h.constant *= h.multiplier
	x *= h.constant
	return x ^ x>>16
}

func mix(x, y uint32) uint32 {
	t := 0xca01f9dd*x - 0x4973f715*y
	return t ^ t>>16
}
