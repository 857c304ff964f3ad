package seeds_test

import (
	"math"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

// Claim: the chapter's labels give exactly its seeds.
func TestChapterNumbers(t *testing.T) {
	for label, want := range map[string]uint64{
		"c13-online-regime":  1415369439,
		"c13-batch-scaling":  2653690186,
		"c13-momentum-noise": 4152217678,
	} {
		t.Run(label, func(t *testing.T) {
			if got := seeds.Derive(label); got != want {
				t.Errorf("Derive(%q) = %d, want %d", label, got, want)
			}
		})
	}
}

// Claim: identical with Python's hashlib, for an empty label and one beyond ASCII.
func TestDeriveHashesUTF8(t *testing.T) {
	if empty, greek := seeds.Derive(""), seeds.Derive("χ = 1"); empty != 3820012610 || greek != 2843051698 {
		t.Errorf("seeds = %d and %d, want 3820012610 and 2843051698", empty, greek)
	}
}

// Claim: identical states, wherever the documentation says that two sequences are the same.
func TestEquivalentSequences(t *testing.T) {
	spent := seeds.NewSequence(7)
	spent.Spawn(2)
	spent.Generator().Uint64()
	copied := *spent
	for name, pair := range map[string][2]*seeds.Sequence{
		"zero value":          {new(seeds.Sequence), seeds.NewSequence(0)},
		"zero value's child":  {new(seeds.Sequence).Spawn(2)[1], seeds.NewSequence(0).Spawn(2)[1]},
		"trailing zero":       {seeds.NewSequence(7, 0), seeds.NewSequence(7)},
		"joined words":        {seeds.NewSequence(1 << 32), seeds.NewSequence(0, 1)},
		"after use":           {spent, seeds.NewSequence(7)},
		"numbering continues": {spent.Spawn(1)[0], seeds.NewSequence(7).Spawn(5)[2]},
		"copy":                {copied.Spawn(1)[0], seeds.NewSequence(7).Spawn(3)[2]},
	} {
		t.Run(name, func(t *testing.T) {
			if *pair[0].Generator() != *pair[1].Generator() {
				t.Error("the streams differ")
			}
		})
	}
}

// Claim: no two members of a family tree begin with the same word.
func TestDescendantsAreDistinct(t *testing.T) {
	seen := map[uint64]bool{}
	var visit func(s *seeds.Sequence, depth int)
	visit = func(s *seeds.Sequence, depth int) {
		seen[s.Generator().Uint64()] = true
		if depth > 0 {
			for _, child := range append(s.Spawn(4), s.Spawn(6)...) {
				visit(child, depth-1)
			}
		}
	}
	visit(new(seeds.Sequence), 3)
	if len(seen) != 1111 {
		t.Errorf("%d distinct words from 1111 sequences", len(seen))
	}
}

// Claim: a count out of range gives nil and uses up no child's number.
func TestSpawnHardCounts(t *testing.T) {
	for _, n := range append(testkit.HardCounts(), 1<<24+1, math.MaxInt32) {
		want := n
		if n < 0 || n > 1<<24 {
			want = 0
		}
		s := seeds.NewSequence(7)
		if children := s.Spawn(n); len(children) != want || (children == nil) != (want == 0) {
			t.Errorf("Spawn(%d) gave %d children (nil: %t), want %d", n, len(children), children == nil, want)
		}
		if *s.Spawn(1)[0] != *seeds.NewSequence(7).Spawn(want + 1)[want] {
			t.Errorf("after Spawn(%d) the next child is not number %d", n, want)
		}
	}
}
