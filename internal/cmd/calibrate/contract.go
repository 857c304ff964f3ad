package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/seeds"
)

// A pattern is the sizes of some micro-batches.
type pattern struct {
	name     string
	sizes    []int
	examples int
}

func newPattern(name string, rows int, size func(row int) int) pattern {
	p := pattern{name: fmt.Sprintf("%d rows, %s", rows, name)}
	for i := range rows {
		p.sizes, p.examples = append(p.sizes, size(i)), p.examples+size(i)
	}
	return p
}

// unequalPatterns runs from the usual short last batch to the most lopsided
// sizes that still get an interval.
func unequalPatterns() (all []pattern) {
	for _, rows := range []int{16, 64} {
		all = append(all,
			newPattern("the last one short", rows, func(i int) int { return 4 - 3*(i/(rows-1)) }),
			newPattern("sizes 1 to 8", rows, func(i int) int { return 1 + i%8 }),
			newPattern("sizes 1 and 12", rows, func(i int) int { return 1 + 11*(i%2) }),
			newPattern("one large", rows, func(i int) int { return 1 + (rows/2-2-rows/16)*(i/(rows-1)) }))
	}
	return all
}

func contractExperiments() (all []experiment) {
	for i, sizes := range unequalPatterns() {
		for _, s := range spectra(1, 100) {
			for _, law := range []rowLaw{gaussian, student5} {
				all = append(all, experiment{
					name:  fmt.Sprintf("%s, %s, %s", sizes.name, s.name, law.name),
					quick: i == 2 && len(s.sd) == 1 && law.name == gaussian.name,
					run:   func(g *seeds.Generator) []reading { return unequalIntervals(sizes, s, law, g) },
				})
			}
		}
		for _, p := range populations() {
			all = append(all, microBatchExperiment(sizes, p, false), microBatchExperiment(sizes, p, true))
		}
	}
	for _, p := range populations() {
		total := len(p.rows)
		for _, shape := range [][2]int{{16, 1}, {64, 1}, {total / 2, 1}, {total * 9 / 10, 1}, {16, total / 32}, {16, total / 16}} {
			e := microBatchExperiment(newPattern(fmt.Sprint("size ", shape[1]), shape[0], func(int) int { return shape[1] }), p, true)
			e.quick = total < 1000 && shape[0] == 16
			all = append(all, e)
		}
	}
	return all
}

func unequalIntervals(sizes pattern, s spectrum, law rowLaw, g *seeds.Generator) (readings []reading) {
	dim := len(s.sd)
	for i, t := range sweepScales(s, len(sizes.sizes), sizes.examples, estimator.Contract{RowSizes: sizes.sizes}, func(values []float64) {
		s.fill(values, law, g)
		for row, size := range sizes.sizes {
			floats.Scale(1/math.Sqrt(float64(size)), values[row*dim:][:dim])
		}
	}) {
		if summary.Quantile(0.5, t.lows) == 0 {
			panic(sizes.name + " gets no interval, which would cover trivially")
		}
		readings = append(readings, t.readings("unequal sizes", scaleSetting(i))...)
	}
	return readings
}

func microBatchExperiment(sizes pattern, p population, withoutReplacement bool) experiment {
	kind, draw, c := "unequal sizes", p.draw, estimator.Contract{RowSizes: sizes.sizes}
	if withoutReplacement {
		kind, draw, c.Population = "without replacement", p.deal, len(p.rows)
	}
	return experiment{name: fmt.Sprintf("%s, %s", sizes.name, p.name), run: func(g *seeds.Generator) []reading {
		var t tally
		for range intervalTrials {
			rows := draw(sizes.examples, g)
			if sizes.examples > len(sizes.sizes) {
				rows = average(rows, sizes.sizes)
			}
			t.add(estimate(estimator.Rows(rows), c).NoiseScale, p.noiseScale)
		}
		return t.readings(kind, "")
	}}
}
