// Neon writes the arm64 assembly of package kernel, with its declarations. The
// routines are those of ../kernel, whose avo has no arm64.
//
// NEON's fused multiply-add overwrites the addend, so the routines hold each
// deviation with its sign reversed, as centre − gain·row.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
)

func main() {
	out := flag.String("out", "", "the file for the assembly")
	stubs := flag.String("stubs", "", "the file for its declarations")
	flag.Parse()

	p := newProgram()
	p.routine("start", "q *Quad, centre *float64, sum *float64, n int", "", true, p.start)
	p.routine("accumulate", "q *Quad, centre *float64, scale *float64, sum *float64, n int", "squares float64", true, p.accumulate)
	p.routine("project", "q *Quad, mean *float64, scale *float64, n int, out *Products", "", true, p.project)
	p.routine("advance", "q *Quad, centre *float64, scale *float64, sum *float64, next *float64, n int, inverseWeight float64", "distance float64", true, p.advance)
	p.routine("finish", "centre *float64, scale *float64, sum *float64, n int, inverseWeight float64", "sumSquare float64, meanSquare float64", false, p.finish)
	p.routine("powers", "q *Quad, first *float64, second *float64, fourth *float64, n int", "", true, p.powers)
	p.routine("dots", "q *Quad, a *float64, b *float64, n int, out *[2][4]float64", "", false, p.dots)
	p.routine("mix", "q *Quad, keep float64, sum *float64, n int", "", false, p.mix)
	if err := errors.Join(os.WriteFile(*out, p.assembly.Bytes(), 0o666), os.WriteFile(*stubs, p.stubs.Bytes(), 0o666)); err != nil {
		log.Fatal(err)
	}
}

func (p *program) start() {
	q, centre, sum := p.argument("q"), p.argument("centre"), p.argument("sum")
	row, gain := p.pointers(q, "Quad_Row", 1)[0], p.broadcasts(q, "Quad_Gain", 1)[0]
	x, zero := p.pair(), p.zeroPair()
	p.loop("loop", p.argument("n"), nil, func() {
		p.loadRow(row, x)
		p.words(fmul, x, gain, x)
		p.store(x, centre)
		p.store(zero, sum)
	})
}

func (p *program) accumulate() {
	q, centre, sum := p.argument("q"), p.argument("centre"), p.argument("sum")
	rows, ahead := p.pointers(q, "Quad_Row", 4), p.pointers(q, "Quad_Ahead", 4)
	gains, weights, squares := p.broadcasts(q, "Quad_Gain", 4), p.broadcasts(q, "Quad_Weight", 4), p.sums(4)
	c, s, x, e := p.pair(), p.pair(), p.pair(), p.pair()
	p.loops(&q, ahead, func(by shortcut) {
		p.load(centre, c)
		p.peek(sum, s)
		for r, row := range rows {
			p.loadRow(row, x)
			by.deviate(gains[r], x, c, e)
			p.subtractProduct(weights[r], e, s)
			by.scale(e)
			p.addProduct(e, e, squares[r])
		}
		p.store(s, sum)
	})
	total := p.sums(1)[0]
	for r := range rows {
		p.emit("VFMLA %v, %v, %v", weights[r][0], squares[r][0], total[0])
	}
	p.result("squares", total)
}

func (p *program) project() {
	q, mean, out := p.argument("q"), p.argument("mean"), p.argument("out")
	rows, ahead, gains := p.pointers(q, "Quad_Row", 5), p.pointers(q, "Quad_Ahead", 4), p.broadcasts(q, "Quad_Gain", 5)
	square, along, neighbour := p.sums(4), p.sums(4), p.sums(4)
	m, scaledMean, x, e, previous := p.pair(), p.pair(), p.pair(), p.pair(), p.pair()
	p.loops(&q, ahead, func(by shortcut) {
		p.peek(mean, m)
		p.load(mean, scaledMean)
		by.scale(scaledMean)
		for r, row := range rows {
			p.loadRow(row, x)
			by.deviate(gains[r], x, m, e)
			by.scale(e)
			if r > 0 {
				p.addProduct(e, previous, neighbour[r-1])
			}
			if r < len(square) {
				p.addProduct(e, e, square[r])
				p.subtractProduct(e, scaledMean, along[r])
			}
			e, previous = previous, e
		}
	})
	p.storeTotals(out, x, square, along, neighbour)
}

func (p *program) advance() {
	q, centre, sum, next := p.argument("q"), p.argument("centre"), p.argument("sum"), p.argument("next")
	row, ahead := p.pointers(q, "Quad_Row", 1)[0], p.pointers(q, "Quad_Ahead", 1)
	gain, weight, inverseWeight := p.broadcasts(q, "Quad_Gain", 1)[0], p.broadcasts(q, "Quad_Weight", 1)[0], p.broadcastArgument("inverseWeight")
	x, e, s, moved, distance := p.pair(), p.pair(), p.pair(), p.pair(), p.zeroPair()
	p.loops(nil, ahead, func(by shortcut) {
		p.loadRow(row, x)
		p.load(centre, e)
		p.load(sum, s)
		p.subtractProduct(gain, x, e)
		p.copy(s, moved)
		p.subtractProduct(weight, e, moved)
		p.store(moved, next)
		p.addProduct(inverseWeight, s, e)
		by.scale(e)
		p.addProduct(e, e, distance)
	})
	p.result("distance", distance)
}

func (p *program) finish() {
	centre, sum, inverseWeight := p.argument("centre"), p.argument("sum"), p.broadcastArgument("inverseWeight")
	m, s, sums, means := p.pair(), p.pair(), p.zeroPair(), p.zeroPair()
	p.loops(nil, nil, func(by shortcut) {
		p.load(centre, m)
		p.load(sum, s)
		p.addProduct(inverseWeight, s, m)
		by.scale(s)
		by.scale(m)
		p.addProduct(s, s, sums)
		p.addProduct(m, m, means)
	})
	p.result("sumSquare", sums)
	p.result("meanSquare", means)
}

func (p *program) powers() {
	q, first, second, fourth := p.argument("q"), p.argument("first"), p.argument("second"), p.argument("fourth")
	rows, ahead := p.pointers(q, "Quad_Row", 4), p.pointers(q, "Quad_Ahead", 4)
	x, s1, s2, s4 := p.pair(), p.pair(), p.pair(), p.pair()
	p.loop("loop", p.argument("n"), ahead, func() {
		p.peek(first, s1)
		p.peek(second, s2)
		p.peek(fourth, s4)
		for _, row := range rows {
			p.loadRow(row, x)
			p.words(fadd, x, s1, s1)
			p.words(fmul, x, x, x)
			p.words(fadd, x, s2, s2)
			p.addProduct(x, x, s4)
		}
		p.store(s1, first)
		p.store(s2, second)
		p.store(s4, fourth)
	})
}

func (p *program) dots() {
	q, first, second := p.argument("q"), p.argument("a"), p.argument("b")
	rows, ahead := p.pointers(q, "Quad_Row", 4), p.pointers(q, "Quad_Ahead", 1)
	x, a, b, withA, withB := p.pair(), p.pair(), p.pair(), p.sums(4), p.sums(4)
	p.loop("loop", p.argument("n"), ahead, func() {
		p.load(first, a)
		p.load(second, b)
		for r, row := range rows {
			p.load(row, x)
			p.addProduct(a, x, withA[r])
			p.addProduct(b, x, withB[r])
		}
	})
	p.storeTotals(p.argument("out"), x, withA, withB)
}

func (p *program) mix() {
	q, keep, sum := p.argument("q"), p.broadcastArgument("keep"), p.argument("sum")
	rows, ahead, weights := p.pointers(q, "Quad_Row", 4), p.pointers(q, "Quad_Ahead", 1), p.broadcasts(q, "Quad_Weight", 4)
	x, s := p.pair(), p.pair()
	p.loop("loop", p.argument("n"), ahead, func() {
		p.peek(sum, s)
		p.words(fmul, s, keep, s)
		for r, row := range rows {
			p.load(row, x)
			p.addProduct(weights[r], x, s)
		}
		p.store(s, sum)
	})
}
