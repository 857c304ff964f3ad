package seeds_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/reference"
	"github.com/gradregime/gradregime/seeds"
)

// A word is a uint64 that JSON holds as text.
type word uint64

func (w *word) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 10, 64)
	*w = word(n)
	return err
}

// A numpyStream is what NumPy drew, each field from the start of the stream.
type numpyStream struct {
	Entropy      []word    `json:"entropy"`
	SpawnKey     []int     `json:"spawn_key"`
	Words        []word    `json:"uint64"`
	Uniforms     []float64 `json:"uniform"`
	Normals      []float64 `json:"normal"`
	Scaled       []float64 `json:"normal_mean_3_sd_0.7"`
	Millionth    float64   `json:"normal_number_1000000"`
	Digest       string    `json:"sha256_of_1000000_normals"`
	AfterMillion word      `json:"uint64_after_1000000_normals"`
	AfterAdvance word      `json:"uint64_after_advance_1e18"`
}

func (n numpyStream) sequence() *seeds.Sequence {
	var more []uint64
	for _, w := range n.Entropy[1:] {
		more = append(more, uint64(w))
	}
	s := seeds.NewSequence(uint64(n.Entropy[0]), more...)
	for _, child := range n.SpawnKey {
		s = s.Spawn(child + 1)[child]
	}
	return s
}

// Claim: identical bits with NumPy.
func TestStreamsMatchNumPy(t *testing.T) {
	streams := reference.Cases[numpyStream]("streams.json")
	if len(streams) == 0 {
		t.Fatal("no reference streams")
	}
	million := make([]float64, 1_000_000)
	for _, want := range streams {
		t.Run(fmt.Sprint(want.Entropy, want.SpawnKey), func(t *testing.T) {
			s := want.sequence()
			requireDraws(t, "Uint64", s.Generator(), want.Words, func(g *seeds.Generator) word { return word(g.Uint64()) })
			requireDraws(t, "Float64", s.Generator(), want.Uniforms, (*seeds.Generator).Float64)
			requireDraws(t, "Normal(0, 1)", s.Generator(), want.Normals, func(g *seeds.Generator) float64 { return g.Normal(0, 1) })
			requireDraws(t, "Normal(3, 0.7)", s.Generator(), want.Scaled, func(g *seeds.Generator) float64 { return g.Normal(3, 0.7) })

			g := s.Generator()
			g.Advance(1e18)
			if got := word(g.Uint64()); got != want.AfterAdvance {
				t.Errorf("word after Advance(1e18) = %d, want %d", got, want.AfterAdvance)
			}

			for name, fill := range fills {
				g := s.Generator()
				fill(g, million, 0, 1)
				if got := million[len(million)-1]; got != want.Millionth {
					t.Errorf("%s: millionth normal = %v, want %v", name, got, want.Millionth)
				}
				if got := digest(million); got != want.Digest {
					t.Errorf("%s: SHA-256 of a million normals = %s, want %s", name, got, want.Digest)
				}
				if got := word(g.Uint64()); got != want.AfterMillion {
					t.Errorf("%s: word after a million normals = %d, want %d", name, got, want.AfterMillion)
				}
			}
		})
	}
}

// fills holds the two ways to draw many normals.
var fills = map[string]func(g *seeds.Generator, dst []float64, mean, sd float64){
	"FillNormal": (*seeds.Generator).FillNormal,
	"Normal": func(g *seeds.Generator, dst []float64, mean, sd float64) {
		for i := range dst {
			dst[i] = g.Normal(mean, sd)
		}
	},
}

func requireDraws[V comparable](t *testing.T, name string, g *seeds.Generator, want []V, draw func(*seeds.Generator) V) {
	t.Helper()
	if len(want) == 0 {
		t.Errorf("%s: no reference values", name)
	}
	for i := range want {
		if got := draw(g); got != want[i] {
			t.Errorf("%s: draw %d = %v, want %v", name, i, got, want[i])
		}
	}
}

func digest(values []float64) string {
	return fmt.Sprintf("%x", sha256.Sum256(testkit.Must(binary.Append(nil, binary.LittleEndian, values))))
}

// Claim: identical bits with NumPy, at the first three places in this stream
// where a tail drawn with math.Log1p on amd64 is off in its last bit.
func TestTailRoundsAsNumPy(t *testing.T) {
	for steps, want := range map[uint64]float64{
		117077698: 3.75428718794715,
		157089300: -3.7587637822722195,
		181500376: 3.7573242692688846,
	} {
		t.Run(fmt.Sprint(steps), func(t *testing.T) {
			g := seeds.New(0)
			g.Advance(steps)
			if got := g.Normal(0, 1); got != want {
				t.Errorf("normal after %d words = %v, want %v", steps, got, want)
			}
		})
	}
}

// Claim: identical bits with NumPy, for grandchildren of entropy that overflows
// the pool and of entropy that leaves room in it.
func TestSpawnMatchesNumPy(t *testing.T) {
	for want, s := range map[uint64]*seeds.Sequence{
		7045953818112965099:  seeds.NewSequence(1, 2, 3, 4, 5),
		12245867971459891073: seeds.NewSequence(1<<40, 7),
	} {
		t.Run(fmt.Sprint(want), func(t *testing.T) {
			if got := s.Spawn(3)[2].Spawn(2)[1].Generator().Uint64(); got != want {
				t.Errorf("first word of child (2, 1) = %d, want %d", got, want)
			}
		})
	}
}
