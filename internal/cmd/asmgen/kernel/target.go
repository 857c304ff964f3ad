package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	stride    = 16 // columns an iteration, as in package kernel
	avx512    = 2  // the path of that name, as in package kernel
	cacheLine = 64
)

// A target is an instruction set and the type of the rows.
type target struct {
	lanes int // float64 values in a register
	size  int // bytes in a value of a row
}

func (t target) label(name string) string { return fmt.Sprintf("%s_%d_%d", name, t.lanes, t.size) }

// routine emits a body for each instruction set, and for rows of each type if a parameter
// says which they are. Each falls through to the next unless it is the one to run.
func routine(name, signature, typed string, sets []target, body func(target)) {
	TEXT(name+"Vector", NOSPLIT, signature)
	Pragma("noescape")
	for _, t := range sets {
		for t.size = 4; t.size <= 8; t.size += 4 {
			if t.size == 4 && typed == "" {
				continue
			}
			if t.lanes == 8 {
				CMPQ(NewDataAddr(Symbol{Name: "·chosen"}, 0), Imm(avx512))
				JNE(LabelRef(t.label("other")))
			}
			if t.size == 4 {
				CMPB(address(Dereference(Param(typed)).Field("Float32")), Imm(0))
				JEQ(LabelRef(t.label("other")))
			}
			body(t)
			VZEROUPPER()
			RET()
			if t.lanes == 8 || t.size == 4 {
				Label(t.label("other"))
			}
		}
	}
}

func pointer(param string) reg.Register { return Load(Param(param), GP64()) }

func pointers(array gotypes.Component, n int) []reg.Register {
	registers := make([]reg.Register, n)
	for i := range registers {
		registers[i] = GP64()
		MOVQ(address(array.Index(i)), registers[i])
	}
	return registers
}

func address(c gotypes.Component) Mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

func (t target) vector() reg.VecVirtual {
	if t.lanes == 8 {
		return ZMM()
	}
	return YMM()
}

func (t target) zero() reg.VecVirtual {
	v := t.vector()
	VXORPD(v, v, v)
	return v
}

func (t target) load(from Mem) reg.VecVirtual {
	v := t.vector()
	VMOVUPD(from, v)
	return v
}

func (t target) broadcast(c gotypes.Component) reg.VecVirtual {
	v := t.vector()
	VBROADCASTSD(address(c), v)
	return v
}

// spillIfCrowded moves a constant to the stack under AVX2, which has only 16 registers.
func (t target) spillIfCrowded(v reg.VecVirtual) Op {
	if t.lanes == 8 {
		return v
	}
	slot := AllocLocal(8 * t.lanes)
	VMOVUPD(v, slot)
	return slot
}

// A position is a column: a running index and a constant offset from it.
type position struct {
	index  reg.Register
	offset int
}

func (p position) in(base reg.Register, size int) Mem {
	return Mem{Base: base, Index: p.index, Scale: uint8(size), Disp: p.offset * size}
}

func (p position) column(base reg.Register) Mem { return p.in(base, 8) }

func (t target) loadRow(row reg.Register, at position) reg.VecVirtual {
	if t.size == 8 {
		return t.load(at.column(row))
	}
	v := t.vector()
	VCVTPS2PD(at.in(row, 4), v)
	return v
}

// A cursor runs from column 0 to the parameter n, a positive multiple of stride.
type cursor struct{ index, end reg.Register }

func newCursor() cursor {
	c := cursor{GP64(), Load(Param("n"), GP64())}
	XORQ(c.index, c.index)
	return c
}

// loop emits body for every register's worth of columns, and prefetches the
// same columns of the rows ahead.
func (t target) loop(c cursor, label string, ahead []reg.Register, body func(position)) {
	Label(t.label(label))
	for offset := 0; offset < stride; offset += t.lanes {
		at := position{c.index, offset}
		if offset*t.size%cacheLine == 0 {
			for _, row := range ahead {
				PREFETCHT1(at.in(row, t.size))
			}
		}
		body(at)
	}
	ADDQ(Imm(stride), c.index)
	CMPQ(c.index, c.end)
	JLT(LabelRef(t.label(label)))
}

// A shortcut is how a loop's body multiplies by what may be all ones.
type shortcut struct {
	deviate func(gain Op, centre, e reg.VecVirtual) // sets e, which holds a row, to gain·e − centre
	scale   func(reg.VecVirtual)
}

// loops emits the loop twice, so that a nil scale costs no multiplications. Given
// a quad it adds a third for rows that have no gain either: a subtraction can go
// to a processor's adders, and leave its multipliers free.
func (t target) loops(quad gotypes.Component, ahead []reg.Register, body func(position, shortcut)) {
	c, scale := newCursor(), pointer("scale")
	gained := func(gain Op, centre, e reg.VecVirtual) { VFMSUB132PD(gain, centre, e) }
	unscaled := func(reg.VecVirtual) {}
	TESTQ(scale, scale)
	JNZ(LabelRef(t.label("scaled")))
	if quad != nil {
		CMPB(address(quad.Field("UnitGains")), Imm(0))
		JEQ(LabelRef(t.label("plain")))
		t.loop(c, "bare", ahead, func(at position) {
			body(at, shortcut{func(_ Op, centre, e reg.VecVirtual) { VSUBPD(centre, e, e) }, unscaled})
		})
		JMP(LabelRef(t.label("done")))
	}
	t.loop(c, "plain", ahead, func(at position) { body(at, shortcut{gained, unscaled}) })
	JMP(LabelRef(t.label("done")))
	t.loop(c, "scaled", ahead, func(at position) {
		body(at, shortcut{gained, func(v reg.VecVirtual) { VMULPD(at.column(scale), v, v) }})
	})
	Label(t.label("done"))
}

// fourLanes folds v to four lanes. avo allocates from the lowest free register,
// which keeps the result within reach of the instructions that AVX-512 lacks.
func (t target) fourLanes(v reg.VecVirtual) reg.VecVirtual {
	if t.lanes == 4 {
		return v
	}
	folded := YMM()
	VEXTRACTF64X4(Imm(1), v, folded)
	VADDPD(v.AsY(), folded, folded)
	return folded
}

func (t target) sumLanes(v reg.VecVirtual) reg.Register {
	four, sum := t.fourLanes(v), XMM()
	VEXTRACTF128(Imm(1), four, sum)
	VADDPD(four.AsX(), sum, sum)
	VHADDPD(sum, sum, sum)
	return sum
}

// sumLanesOfFour returns a register that holds the sum of each of four others.
func (t target) sumLanesOfFour(v [4]reg.VecVirtual) reg.VecVirtual {
	front, back, sums := YMM(), YMM(), YMM()
	VHADDPD(t.fourLanes(v[1]), t.fourLanes(v[0]), front)
	VHADDPD(t.fourLanes(v[3]), t.fourLanes(v[2]), back)
	VPERM2F128(Imm(0x21), back, front, sums)
	VBLENDPD(Imm(0b1100), back, front, front)
	VADDPD(front, sums, sums)
	return sums
}
