//go:build !purego

package pcg

import (
	"math"
	"math/bits"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C ../cmd/asmgen ./pcg -out ../../pcg/kernels_amd64.s -stubs ../../pcg/kernels_amd64.go -pkg pcg

const (
	groupSize = 32  // words in one turn of a kernel's loop
	blockSize = 512 // words at most in a block, which with the tables fits the L1 cache
)

var hasAVX512 = cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasPOPCNT

// Entry i of strides is 1 + a + … + aⁱ: the state that yields word i of a block
// lies that many strides from the block's start (see [Stream.Advance]). So no
// word waits for another, and the table serves every stream.
var strides = func() *strideTable {
	table := new(strideTable)
	var sum Uint128
	for i := range blockSize {
		sum = step(sum, Uint128{Low: 1})
		table.high[i], table.low[i] = sum.High, sum.Low
	}
	return table
}()

type strideTable struct{ high, low [blockSize]uint64 }

func (t *strideTable) at(i int) Uint128 { return Uint128{t.high[i], t.low[i]} }

// packedLayers lets one gather fetch both width and bound. All widths share
// their top nine bits, so these hold the top nine of the bound instead. The
// bound is thereby rounded down, and a few words in the core are flagged too.
var packedLayers = func() (table [256]uint64) {
	for layer, width := range layerWidth {
		table[layer] = layerBound[layer]>>43<<55 | math.Float64bits(width)&(1<<55-1)
	}
	return table
}()

// A blockMask has a bit for each word of a block.
type blockMask [blockSize / 64]uint64

// fillBlocks fills all but the last few values of dst, and returns how many.
// A word yields one value at most, so a block no longer than the space that is
// left can be worked on in place and never draws too far.
func (s *Stream) fillBlocks(dst []float64, mean, sd float64) (filled int) {
	for hasAVX512 && len(dst)-filled >= groupSize {
		block := dst[filled:][:min(len(dst)-filled, blockSize)&^(groupSize-1)]
		stride := s.stride()
		var flagged, dropped blockMask
		drawWords(block, &strides.high[0], &strides.low[0], s.State.High, s.State.Low, stride.High, stride.Low)
		placePoints(block, &packedLayers[0], &flagged[0])
		s.settle(block, stride, &flagged, &dropped)
		filled += packScaled(block, &dropped[0], mean, sd)
	}
	return filled
}

// settle does for the flagged words of a block what [Stream.Normal] would. It
// drops rejected points and the words spent on testing them, and moves s past
// the block and any words that the last test took from beyond it.
func (s *Stream) settle(block []float64, stride Uint128, flagged, dropped *blockMask) {
	start, next := s.State, 0 // next is the first word that no test has spent
	for part, flags := range flagged {
		for ; flags != 0; flags &= flags - 1 {
			i := 64*part + bits.TrailingZeros64(flags)
			state := strides.at(i).mul(stride).add(start)
			word := output(state)
			x, inCore := locate(word)
			if i < next || inCore {
				continue
			}
			spent := 1
			if layer := uint8(word); layer == 0 {
				s.State = state
				block[i], spent = s.tail(word)
			} else {
				s.State = step(state, s.Increment)
				dropped.set(i, !underCurve(layer, x, fraction(output(s.State))))
			}
			next = i + 1 + spent
			for j := i + 1; j < min(next, len(block)); j++ {
				dropped.set(j, true)
			}
		}
	}
	if next < len(block) {
		s.State = strides.at(len(block) - 1).mul(stride).add(start)
	}
}

// set turns bit i on if on holds. It compiles without a branch, which matters
// because a wedge's verdict is a coin toss.
func (m *blockMask) set(i int, on bool) {
	var bit uint64
	if on {
		bit = 1
	}
	m[uint(i)/64] |= bit << (uint(i) % 64)
}
