package seeds

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Derive returns the seed that a label stands for: the first four bytes of its
// SHA-256, read big-endian. Naming a stream after its experiment leaves no
// room to pick a lucky seed.
func Derive(label string) uint64 {
	digest := sha256.Sum256([]byte(label))
	return uint64(binary.BigEndian.Uint32(digest[:]))
}

const poolSize = 4

// A Sequence turns entropy into generators, and spawns independent children,
// as numpy.random.SeedSequence does. The zero Sequence is NewSequence(0).
type Sequence struct {
	entropy  []uint32
	spawnKey []uint32
	spawned  uint64
}

// NewSequence returns SeedSequence([entropy, more...]).
func NewSequence(entropy uint64, more ...uint64) *Sequence {
	words := appendWords(nil, entropy)
	for _, n := range more {
		words = appendWords(words, n)
	}
	return &Sequence{entropy: words}
}

// Spawn returns the next n children of s. Numbering carries on across calls,
// so no child is returned twice. For n ≤ 0 there are none.
func (s *Sequence) Spawn(n int) []*Sequence {
	var children []*Sequence
	for range n {
		children = append(children, &Sequence{entropy: s.entropy, spawnKey: appendWords(slices.Clone(s.spawnKey), s.spawned)})
		s.spawned++
	}
	return children
}

// Generator returns numpy.random.default_rng(s), at the start of its stream.
func (s *Sequence) Generator() *Generator {
	pool := s.pool()
	output := hash{constant: 0x8b51f9dd, multiplier: 0x58f38ded}
	var u [4]uint64
	for j := range 2 * len(u) {
		u[j/2] |= uint64(output.next(pool[j%poolSize])) << (32 * (j % 2))
	}
	return newGenerator(uint128{u[0], u[1]}, uint128{u[2], u[3]})
}

// pool mixes the entropy and the spawn key by O'Neill's scheme.
func (s *Sequence) pool() (pool [poolSize]uint32) {
	words := make([]uint32, max(poolSize, len(s.entropy)))
	copy(words, s.entropy)
	words = append(words, s.spawnKey...)

	input := hash{constant: 0x43b0d7e5, multiplier: 0x931e8875}
	for i := range pool {
		pool[i] = input.next(words[i])
	}
	for source := range pool {
		for i := range pool {
			if i != source {
				pool[i] = mix(pool[i], input.next(pool[source]))
			}
		}
	}
	for _, word := range words[poolSize:] {
		for i := range pool {
			pool[i] = mix(pool[i], input.next(word))
		}
	}
	return pool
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
