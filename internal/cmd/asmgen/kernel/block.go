package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (t target) dots() {
	q := Dereference(Param("q"))
	rows, ahead, others := pointers(q.Field("Row"), 4), pointers(q.Field("Ahead"), 1), []reg.Register{pointer("a"), pointer("b")}
	var sums [2][4]reg.VecVirtual
	for r := range rows {
		sums[0][r], sums[1][r] = t.zero(), t.zero()
	}
	t.loop(newCursor(), "loop", ahead, func(at position) {
		a, b := t.loadRow(others[0], at), t.loadRow(others[1], at)
		for r, row := range rows {
			x := t.loadRow(row, at)
			VFMADD231PD(a, x, sums[0][r])
			VFMADD231PD(b, x, sums[1][r])
		}
	})
	out := pointer("out")
	for k := range sums {
		VMOVUPD(t.sumLanesOfFour(sums[k]), Mem{Base: out, Disp: 32 * k})
	}
}

func (t target) mix() {
	q := Dereference(Param("q"))
	rows, ahead, keep, sum := pointers(q.Field("Row"), 4), pointers(q.Field("Ahead"), 1), t.broadcast(Param("keep")), pointer("sum")
	var weights [4]reg.VecVirtual
	for r := range rows {
		weights[r] = t.broadcast(q.Field("Weight").Index(r))
	}
	t.loop(newCursor(), "loop", ahead, func(at position) {
		s := t.vector()
		VMULPD(at.column(sum), keep, s)
		for r, row := range rows {
			VFMADD231PD(at.column(row), weights[r], s)
		}
		VMOVUPD(s, at.column(sum))
	})
}
