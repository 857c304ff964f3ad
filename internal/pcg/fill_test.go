package pcg

import (
	"math"
	"slices"
	"testing"
)

// requireFills compares both bulk paths with single draws: the values, the state
// afterwards, and the memory on either side. The offset sets the alignment.
func requireFills(t *testing.T, start Stream, length, offset int) {
	t.Helper()
	const mean, sd, guard = 3, 0.7, 8
	blank := slices.Repeat([]float64{math.MaxFloat64}, guard+offset+length+guard)
	single, want := start, slices.Clone(blank)
	for i := range length {
		want[guard+offset+i] = single.Normal(mean, sd)
	}
	for name, fill := range map[string]func(*Stream, []float64, float64, float64){
		"FillNormal":   (*Stream).FillNormal,
		"fillPortable": (*Stream).fillPortable,
	} {
		t.Run(name, func(t *testing.T) {
			bulk, got := start, slices.Clone(blank)
			fill(&bulk, got[guard+offset:][:length], mean, sd)
			if !slices.Equal(got, want) || bulk != single {
				t.Fatalf("%s of %d at offset %d from %x: values match: %t, state matches: %t",
					name, length, offset, start, slices.Equal(got, want), bulk == single)
			}
		})
	}
}

// Claim: identical bits at every length to beyond two blocks, and every alignment.
func TestFillAtEveryLengthAndAlignment(t *testing.T) {
	s := testStream()
	for length := range 1100 {
		for offset := range 8 {
			s.Advance(2000)
			requireFills(t, s, length, offset)
		}
	}
}

// Claim: identical bits on both sides of every layer's bound, where the vector
// path's rounded bound and the true one could disagree.
func TestFillAtEveryBound(t *testing.T) {
	for layer, bound := range layerBound {
		rounded := bound >> 43 << 43
		for _, m := range []uint64{0, rounded - 1, rounded, bound - 1, bound, 1<<52 - 1} {
			for _, otherBits := range []uint64{0, 7<<61 | 1<<8} {
				requireFills(t, yielding(m&(1<<52-1)<<9|uint64(layer)|otherBits), 32, 0)
			}
		}
	}
}

// Claim: identical bits when a rare draw falls at each place in a block, and so
// also when it reaches past the block's end or the fill's.
func TestFillWithRareDrawsAtEveryPlace(t *testing.T) {
	const lead = 520 // words, more than a block
	outside := func(word uint64) bool { _, inCore := locate(word); return !inCore }
	inTail := func(word uint64) bool { return outside(word) && uint8(word) == 0 }
	tailWords := func(s Stream, word uint64) int { _, words := s.tail(word); return words }

	for name, begins := range map[string]func(word uint64, rest Stream) bool{
		"tail":                        func(w uint64, s Stream) bool { return inTail(w) && tailWords(s, w) == 2 },
		"tail with a retry":           func(w uint64, s Stream) bool { return inTail(w) && tailWords(s, w) > 2 },
		"tail spending an outer word": func(w uint64, s Stream) bool { return inTail(w) && outside(s.Uint64()) },
		"wedge spending a tail word":  func(w uint64, s Stream) bool { return outside(w) && !inTail(w) && inTail(s.Uint64()) },
		"three outer words":           func(w uint64, s Stream) bool { return outside(w) && outside(s.Uint64()) && outside(s.Uint64()) },
	} {
		t.Run(name, func(t *testing.T) {
			start, scout := testStream(), testStream()
			scout.Advance(lead)
			for word := scout.Uint64(); !begins(word, scout); word = scout.Uint64() {
				start.Uint64()
			}
			for range lead + 1 {
				for _, length := range []int{32, 64, 512, 600} {
					requireFills(t, start, length, 0)
				}
				start.Uint64()
			}
		})
	}
}
