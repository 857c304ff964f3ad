// Kernel writes the assembly of package kernel. Each routine is described once
// and emitted for rows of float32 and float64; those that take four rows at a
// time for both AVX2 and AVX-512, and the others for AVX2.
package main

import (
	"errors"
	"log"
	"os"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	// The signatures take their types from the package itself, in the build that needs no assembly.
	if err := errors.Join(os.Chdir("../../kernel"), os.Setenv("GOFLAGS", "-tags=purego")); err != nil {
		log.Fatal(err)
	}
	Package(".")
	ConstraintExpr("amd64,!purego")
	both := []target{{lanes: 8}, {lanes: 4}}
	avx2 := both[1:]
	routine("start", "func(q *Quad, centre, sum *float64, n int)", "q", both, target.start)
	routine("accumulate", "func(q *Quad, centre, scale, sum *float64, n int) float64", "q", both, target.accumulate)
	routine("project", "func(q *Quad, mean, scale *float64, n int, out *Products)", "q", both, target.project)
	routine("powers", "func(q *Quad, first, second, fourth *float64, n int)", "q", both, target.powers)
	routine("advance", "func(q *Quad, centre, scale, sum, next *float64, n int, inverseWeight float64) float64", "q", avx2, target.advance) // it waits on the cache
	routine("finish", "func(centre, scale, sum *float64, n int, inverseWeight float64) (sumSquare, meanSquare float64)", "", both, target.finish)
	routine("dots", "func(q *Quad, a, b *float64, n int, out *[2][4]float64)", "", both, target.dots)
	routine("mix", "func(q *Quad, keep float64, sum *float64, n int)", "", both, target.mix)
	routine("accumulateStrip", "func(s *strip, gain, weight *float64, n int)", "s", avx2, target.accumulateStrip)
	routine("projectStrip", "func(s *strip, gain, square, along, neighbour *float64, n int)", "s", avx2, target.projectStrip)
	Generate()
}

func (t target) start() {
	q := Dereference(Param("q"))
	row := pointers(q.Field("Row"), 1)[0]
	gain := t.broadcast(q.Field("Gain").Index(0))
	centre, sum, zero := pointer("centre"), pointer("sum"), t.zero()
	t.loop(newCursor(), "loop", nil, func(at position) {
		x := t.loadRow(row, at)
		VMULPD(gain, x, x)
		VMOVUPD(x, at.column(centre))
		VMOVUPD(zero, at.column(sum))
	})
}

func (t target) accumulate() {
	q := Dereference(Param("q"))
	rows, ahead := pointers(q.Field("Row"), 4), pointers(q.Field("Ahead"), 4)
	var gains, weights, squares [4]reg.VecVirtual
	for r := range rows {
		gains[r], weights[r], squares[r] = t.broadcast(q.Field("Gain").Index(r)), t.broadcast(q.Field("Weight").Index(r)), t.zero()
	}
	centre, sum := pointer("centre"), pointer("sum")
	t.loops(q, ahead, func(at position, by shortcut) {
		c, s := t.load(at.column(centre)), t.load(at.column(sum))
		for r, row := range rows {
			e := t.loadRow(row, at)
			by.deviate(gains[r], c, e)
			VFMADD231PD(weights[r], e, s)
			by.scale(e)
			VFMADD231PD(e, e, squares[r])
		}
		VMOVUPD(s, at.column(sum))
	})
	total := t.zero()
	for r := range rows {
		VFMADD231PD(weights[r], squares[r], total)
	}
	Store(t.sumLanes(total), ReturnIndex(0))
}

func (t target) project() {
	q := Dereference(Param("q"))
	rows, ahead := pointers(q.Field("Row"), 5), pointers(q.Field("Ahead"), 4)
	var gains [5]Op
	for r := range rows {
		gains[r] = t.spillIfCrowded(t.broadcast(q.Field("Gain").Index(r)))
	}
	var square, along, neighbour [4]reg.VecVirtual
	for r := range square {
		square[r], along[r], neighbour[r] = t.zero(), t.zero(), t.zero()
	}
	mean := pointer("mean")
	t.loops(q, ahead, func(at position, by shortcut) {
		m, scaledMean := t.load(at.column(mean)), t.load(at.column(mean))
		by.scale(scaledMean)
		var previous reg.VecVirtual
		for r, row := range rows {
			e := t.loadRow(row, at)
			by.deviate(gains[r], m, e)
			by.scale(e)
			if r > 0 {
				VFMADD231PD(e, previous, neighbour[r-1])
			}
			if r < len(square) {
				VFMADD231PD(e, e, square[r])
				VFMADD231PD(e, scaledMean, along[r])
			}
			previous = e
		}
	})
	out := pointer("out")
	for field, sums := range [][4]reg.VecVirtual{square, along, neighbour} {
		VMOVUPD(t.sumLanesOfFour(sums), Mem{Base: out, Disp: 32 * field})
	}
}

func (t target) powers() {
	q := Dereference(Param("q"))
	rows, ahead := pointers(q.Field("Row"), 4), pointers(q.Field("Ahead"), 4)
	first, second, fourth := pointer("first"), pointer("second"), pointer("fourth")
	t.loop(newCursor(), "loop", ahead, func(at position) {
		s1, s2, s4 := t.load(at.column(first)), t.load(at.column(second)), t.load(at.column(fourth))
		for _, row := range rows {
			x := t.loadRow(row, at)
			VADDPD(x, s1, s1)
			VMULPD(x, x, x)
			VADDPD(x, s2, s2)
			VFMADD231PD(x, x, s4)
		}
		VMOVUPD(s1, at.column(first))
		VMOVUPD(s2, at.column(second))
		VMOVUPD(s4, at.column(fourth))
	})
}

func (t target) advance() {
	q := Dereference(Param("q"))
	row, ahead := pointers(q.Field("Row"), 1)[0], pointers(q.Field("Ahead"), 1)
	gain, weight := t.broadcast(q.Field("Gain").Index(0)), t.broadcast(q.Field("Weight").Index(0))
	centre, sum, next, inverseWeight := pointer("centre"), pointer("sum"), pointer("next"), t.broadcast(Param("inverseWeight"))
	distances := [2]reg.VecVirtual{t.zero(), t.zero()}
	t.loops(nil, ahead, func(at position, by shortcut) {
		e, s := t.loadRow(row, at), t.load(at.column(sum))
		VFMSUB213PD(at.column(centre), gain, e)
		VFMADD231PD(weight, e, s)
		VFNMADD231PD(at.column(sum), inverseWeight, e)
		VMOVUPD(s, at.column(next))
		by.scale(e)
		VFMADD231PD(e, e, distances[at.offset/t.lanes%2])
	})
	VADDPD(distances[1], distances[0], distances[0])
	Store(t.sumLanes(distances[0]), ReturnIndex(0))
}

func (t target) finish() {
	centre, sum, inverseWeight := pointer("centre"), pointer("sum"), t.broadcast(Param("inverseWeight"))
	// Alternating between two sets of sums hides the latency of each.
	sums, means := [2]reg.VecVirtual{t.zero(), t.zero()}, [2]reg.VecVirtual{t.zero(), t.zero()}
	t.loops(nil, nil, func(at position, by shortcut) {
		m, s, turn := t.load(at.column(centre)), t.load(at.column(sum)), at.offset/t.lanes%2
		VFMADD231PD(inverseWeight, s, m)
		by.scale(s)
		by.scale(m)
		VFMADD231PD(s, s, sums[turn])
		VFMADD231PD(m, m, means[turn])
	})
	for i, pair := range [][2]reg.VecVirtual{sums, means} {
		VADDPD(pair[1], pair[0], pair[0])
		Store(t.sumLanes(pair[0]), ReturnIndex(i))
	}
}
