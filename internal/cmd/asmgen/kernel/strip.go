package main

import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// rowsAhead is how far down a strip prefetches.
const rowsAhead = 256

// A strip is the registers that walk down four columns of a run.
type strip struct {
	target
	fields                 gotypes.Component
	row, step, ahead, gain reg.Register
	mask, centre, scale    reg.VecVirtual
}

func (t target) strip() strip {
	s := strip{target: t, fields: Dereference(Param("s")), gain: pointer("gain"), row: GP64()}
	MOVQ(address(s.fields.Field("first")), s.row)
	s.step = Load(s.fields.Field("step"), GP64())
	s.ahead = GP64()
	IMUL3Q(U32(rowsAhead), s.step, s.ahead)
	s.mask, s.centre, s.scale = t.load(s.array("present")), t.load(s.array("centre")), t.load(s.array("scale"))
	if t.size == 4 { // narrow the lanes of the mask
		high := XMM()
		VEXTRACTF128(Imm(1), s.mask, high)
		VSHUFPS(Imm(0b10001000), high, s.mask.AsX(), s.mask.AsX())
	}
	return s
}

func (s strip) array(field string) Mem { return address(s.fields.Field(field).Index(0)) }

// next returns the deviation of a row, which is the one at, and moves on.
func (s strip) next(at position) reg.VecVirtual {
	e, gain := YMM(), YMM()
	if s.size == 4 {
		VMASKMOVPS(Mem{Base: s.row}, s.mask.AsX(), e.AsX())
		VCVTPS2PD(e.AsX(), e)
	} else {
		VMASKMOVPD(Mem{Base: s.row}, s.mask, e)
	}
	VBROADCASTSD(at.column(s.gain), gain)
	VFMSUB132PD(gain, s.centre, e)
	PREFETCHT1(Mem{Base: s.row, Index: s.ahead, Scale: 1})
	ADDQ(s.step, s.row)
	return e
}

// eachRows emits body for count rows at a time, while c has so many left.
func (t target) eachRows(c cursor, count int, body func(position)) {
	label, last := t.label(fmt.Sprint("rows", count)), GP64()
	LEAQ(Mem{Base: c.end, Disp: -count}, last)
	JMP(LabelRef(label + "test"))
	Label(label)
	body(position{c.index, 0})
	ADDQ(Imm(uint64(count)), c.index)
	Label(label + "test")
	CMPQ(c.index, last)
	JLE(LabelRef(label))
}

func (t target) accumulateStrip() {
	s, c, weight := t.strip(), newCursor(), pointer("weight")
	// Alternating between two sets of sums hides the latency of each.
	sums, squares := [2]reg.VecVirtual{t.zero(), t.zero()}, [2]reg.VecVirtual{t.zero(), t.zero()}
	for _, count := range []int{2, 1} {
		t.eachRows(c, count, func(at position) {
			for at.offset = range count {
				e, w := s.next(at), YMM()
				VBROADCASTSD(at.column(weight), w)
				VFMADD231PD(w, e, sums[at.offset])
				VMULPD(s.scale, e, e)
				VMULPD(e, e, e)
				VFMADD231PD(w, e, squares[at.offset])
			}
		})
	}
	VADDPD(sums[1], sums[0], sums[0])
	VADDPD(squares[1], squares[0], squares[0])
	VMOVUPD(sums[0], s.array("sum"))
	VMOVSD(t.sumLanes(squares[0]), address(s.fields.Field("squares")))
}

func (t target) projectStrip() {
	s, c, scaledMean := t.strip(), newCursor(), YMM()
	outputs := []reg.Register{pointer("square"), pointer("along"), pointer("neighbour")}
	VMULPD(s.scale, s.centre, scaledMean)
	e := s.next(position{c.index, 0})
	VMULPD(s.scale, e, e)
	// The rows that are left over add their lanes in the same order as the others.
	for _, count := range []int{4, 1} {
		t.eachRows(c, count, func(at position) {
			rows := []reg.VecVirtual{e}
			for r := 1; r <= count; r++ {
				rows = append(rows, s.next(position{at.index, r}))
				VMULPD(s.scale, rows[r], rows[r])
			}
			for k, others := range [][]reg.VecVirtual{rows, slices.Repeat([]reg.VecVirtual{scaledMean}, count), rows[1:]} {
				var p [4]reg.VecVirtual
				for r := range count {
					p[r] = YMM()
					VMULPD(others[r], rows[r], p[r])
				}
				if out := at.column(outputs[k]); count == 4 {
					sums := t.sumLanesOfFour(p)
					VADDPD(out, sums, sums)
					VMOVUPD(sums, out)
				} else {
					sum := t.sumLanesOfFour([4]reg.VecVirtual{p[0], p[0], p[0], p[0]}).AsX()
					VADDSD(out, sum, sum)
					VMOVSD(sum, out)
				}
			}
			VMOVAPD(rows[count], e)
		})
	}
}
