// Command pcg writes the AVX-512 kernels of package internal/pcg. Run it with
// go generate in that package.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	lanes     = 8
	groupSize = 32 // as in internal/pcg
)

// Truth tables of the three inputs of VPTERNLOGQ, in Go's operand order.
const first, second, third = 0xAA, 0xCC, 0xF0

func main() {
	ConstraintExpr("!purego")
	drawWords()
	placePoints()
	packScaled()
	Generate()
}

func drawWords() {
	TEXT("drawWords", NOSPLIT, "func(block []float64, high, low *uint64, startHigh, startLow, strideHigh, strideLow uint64)")
	Doc("drawWords sets the bits of block[i] to output(start + (high[i], low[i])·stride).")
	Pragma("noescape")
	block, high, low := blockBase(), pointer("high"), pointer("low")
	startHigh, startLow := broadcastParam("startHigh"), broadcastParam("startLow")
	strideHigh, strideLow := broadcastParam("strideHigh"), broadcastParam("strideLow")
	lowHalf := constant(1<<32 - 1)
	start0, start1 := apply(VPANDQ, lowHalf, startLow), upperHalf(startLow)
	stride1 := upperHalf(strideLow)
	oddHalves := K()
	setMask(oddHalves, 0xAAAA)

	eachVector(func(at, _ func(reg.Register) Mem) {
		count0, count1, countHigh := apply(VMOVDQU64, at(low)), apply(VMOVSHDUP, at(low)), apply(VMOVDQU64, at(high))

		// Long multiplication of the low words in 32-bit digits. A product of
		// two digits has room for two more, so no sum overflows.
		units := sum(apply(VPMULUDQ, count0, strideLow), start0)
		middle := sum(apply(VPMULUDQ, count0, stride1), start1, upperHalf(units))
		cross := sum(apply(VPMULUDQ, count1, strideLow), apply(VPANDQ, lowHalf, middle))
		VPSHUFD(U8(0xA0), cross, oddHalves, units) // the state's low word

		// These overwrite a source because some processors make VPMULLQ wait
		// for its destination.
		VPMULLQ(strideHigh, count0, count0)
		VPMULLQ(strideLow, countHigh, countHigh)
		state := sum(apply(VPMULUDQ, count1, stride1), startHigh, upperHalf(middle), upperHalf(cross), count0, countHigh)

		VMOVDQU64(apply(VPRORVQ, apply(VPSRLQ, U8(58), state), apply(VPXORQ, state, units)), at(block))
	})
	finish()
}

func placePoints() {
	TEXT("placePoints", NOSPLIT, "func(block []float64, layers, flagged *uint64)")
	Doc("placePoints replaces each word of block with its point, and sets its bit of",
		"flagged if it may lie outside the core. Layers is packedLayers.")
	Pragma("noescape")
	block, layers, flagged := blockBase(), pointer("layers"), pointer("flagged")
	widthBits, signBit := constant(1<<55-1), constant(1<<63)
	widthPrefix := constant(0x3C8 << 52) // every width lies in [2⁻⁵⁵, 2⁻⁴⁷)
	laneMask := [lanes]reg.Register{1: reg.K1, reg.K2, reg.K3, reg.K4, reg.K5, reg.K6, reg.K7}
	for lane := 1; lane < lanes; lane++ {
		setMask(laneMask[lane], 1<<lane)
	}

	eachVector(func(at, maskByte func(reg.Register) Mem) {
		word := apply(VMOVDQU64, at(block))

		// Eight loads stand in for VPGATHERQQ, which microcode against the
		// Downfall flaw makes several times slower than they are.
		entry := ZMM()
		for lane := range lanes {
			layer := GP64()
			MOVBQZX(at(block).Offset(8*lane), layer)
			if source := (Mem{Base: layers, Index: layer, Scale: 8}); lane == 0 {
				VPBROADCASTQ(source, entry)
			} else {
				VPBROADCASTQ(source, laneMask[lane], entry)
			}
		}

		const notLess = 5
		aligned := apply(VPSLLQ, U8(3), word) // the magnitude, at the top
		VPCMPUQ(U8(notLess), entry, apply(VPORQ, widthBits, aligned), reg.K0)
		KMOVB(reg.K0, maskByte(flagged))

		VPTERNLOGQ(U8(third&second|first), widthPrefix, widthBits, entry)
		VPTERNLOGQ(U8(first&second|third), apply(VPSLLQ, U8(55), word), signBit, entry)
		VMOVUPD(apply(VMULPD, entry, apply(VCVTQQ2PD, apply(VPSRLQ, U8(12), aligned))), at(block))
	})
	finish()
}

func packScaled() {
	TEXT("packScaled", NOSPLIT, "func(block []float64, dropped *uint64, mean, sd float64) (kept int)")
	Doc("packScaled moves the points that were not dropped to the front of block, as",
		"mean + sd·x. What follows them is left undefined.")
	Pragma("noescape")
	block, front, dropped, kept := blockBase(), blockBase(), pointer("dropped"), GP64()
	mean, sd := broadcastParam("mean"), broadcastParam("sd")
	XORQ(kept, kept)

	eachVector(func(at, maskByte func(reg.Register) Mem) {
		keep, count := K(), GP64()
		MOVBQZX(maskByte(dropped), count)
		XORQ(U32(255), count)
		KMOVB(count.As32(), keep)
		x := apply(VADDPD, mean, apply(VMULPD, at(block), sd))
		VCOMPRESSPD(x, keep, x) // compressing straight to memory is slow on some processors
		VMOVUPD(x, Mem{Base: front, Index: kept, Scale: 8})
		POPCNTQ(count, count)
		ADDQ(count, kept)
	})
	Store(kept, Return("kept"))
	finish()
}

// eachVector loops over the parameter block, whose length is a positive
// multiple of groupSize. Each turn moves on every array that the body has
// addressed, since an indexed address would cost the processor an extra slot.
func eachVector(body func(vectorOf, maskByteOf func(reg.Register) Mem)) {
	remaining := Load(Param("block").Len(), GP64())
	Label("group")
	var arrays []reg.Register
	vectorBytes := map[reg.Register]int{}
	for v := range groupSize / lanes {
		addresser := func(bytes int) func(reg.Register) Mem {
			return func(array reg.Register) Mem {
				if vectorBytes[array] == 0 {
					arrays, vectorBytes[array] = append(arrays, array), bytes
				}
				return Mem{Base: array, Disp: v * bytes}
			}
		}
		body(addresser(8*lanes), addresser(1))
	}
	for _, array := range arrays {
		ADDQ(U32(vectorBytes[array]*groupSize/lanes), array)
	}
	SUBQ(U8(groupSize), remaining)
	JGT(LabelRef("group"))
}

func finish() {
	VZEROUPPER()
	RET()
}

// apply emits an instruction whose result goes to a fresh register.
func apply(instruction func(...Op), sources ...Op) reg.VecVirtual {
	result := ZMM()
	instruction(append(sources, result)...)
	return result
}

func sum(total reg.VecVirtual, terms ...Op) reg.VecVirtual {
	for _, term := range terms {
		total = apply(VPADDQ, term, total)
	}
	return total
}

func upperHalf(x Op) reg.VecVirtual { return apply(VPSRLQ, U8(32), x) }

func setMask(mask reg.Register, bits U32) {
	scalar := GP32()
	MOVL(bits, scalar)
	KMOVW(scalar, mask)
}

func constant(value uint64) reg.VecVirtual {
	scalar := GP64()
	MOVQ(U64(value), scalar)
	return apply(VPBROADCASTQ, scalar)
}

func blockBase() reg.Register { return Load(Param("block").Base(), GP64()) }

func pointer(name string) reg.Register { return Load(Param(name), GP64()) }

func broadcastParam(name string) reg.VecVirtual {
	param, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return apply(VPBROADCASTQ, param.Addr)
}
