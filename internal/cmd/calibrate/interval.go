package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/seeds"
)

// intervalTrials puts the standard error of a coverage near 0.95 at 0.005.
const intervalTrials = 2000

var (
	sampleSizes = []int{16, 64, 256}

	// scalesPerExample are the values of B over the number of examples measured.
	scalesPerExample = []float64{0.01, 0.1, 0.3, 1, 3, 10, math.Inf(1)}
)

func holds(i estimator.Interval, truth float64) bool { return i.Low <= truth && truth <= i.High }

// A tally compares many intervals with the truth.
type tally struct {
	tooHigh, tooLow rate
	lows, widths    []float64
}

func (t *tally) add(b estimator.Interval, truth float64) {
	t.tooHigh.count(b.Low > truth)
	t.tooLow.count(b.High < truth)
	t.lows, t.widths = append(t.lows, b.Low), append(t.widths, b.High/b.Low)
}

func (t *tally) medianWidth() float64 { return summary.Quantile(0.5, t.widths) }

func (t *tally) coverage() float64 { return 1 - t.tooHigh.share() - t.tooLow.share() }

// readings holds a tally to the bars of every interval from one sample.
func (t *tally) readings(kind, setting string) []reading {
	return []reading{
		{atLeast(0.935, "Coverage, "+kind), t.coverage(), setting},
		{atMost(0.05, "Misses on one side, "+kind), max(t.tooHigh.share(), t.tooLow.share()), setting},
	}
}

func estimate(s estimator.Sample, c estimator.Contract) estimator.Noise {
	return must(estimator.Estimate(s, c))
}

// sweepScales tallies intervals at each of scalesPerExample, from rows of mean
// zero that fill draws afresh for each trial.
func sweepScales(s spectrum, rows, examples int, c estimator.Contract, fill func([]float64)) []tally {
	values, tallies := make([]float64, rows*len(s.sd)), make([]tally, len(scalesPerExample))
	for range intervalTrials {
		fill(values)
		var gradient float64
		for i, perExample := range scalesPerExample {
			scale := perExample * float64(examples)
			s.shift(values, 1/math.Sqrt(scale)-gradient)
			gradient = 1 / math.Sqrt(scale)
			tallies[i].add(estimate(estimator.Flat(values, len(s.sd)), c).NoiseScale, scale)
		}
	}
	return tallies
}

func scaleSetting(i int) string { return fmt.Sprint(", B/m = ", scalesPerExample[i]) }

func intervalExperiments() (all []experiment) {
	for _, n := range sampleSizes {
		for _, s := range spectra(1, 10, 1000) {
			for _, law := range []rowLaw{gaussian, student5, lognormal} {
				all = append(all, experiment{
					name:  fmt.Sprintf("n = %d, %s, %s", n, s.name, law.name),
					quick: n == 16 && (len(s.sd) == 1 || s.name == "d = 10 1/k" && law.name == lognormal.name),
					run:   func(g *seeds.Generator) []reading { return syntheticIntervals(n, s, law, g) },
				})
			}
		}
		for i, p := range populations() {
			all = append(all, experiment{
				name:  fmt.Sprintf("n = %d, %s", n, p.name),
				quick: i == 0 || n == 16,
				run:   func(g *seeds.Generator) []reading { return realIntervals(n, p, g) },
			}, experiment{
				name: fmt.Sprintf("more examples, n = %d, %s", n, p.name),
				run:  func(g *seeds.Generator) []reading { return moreExamples(n, p, g) },
			})
		}
	}
	return all
}

func syntheticIntervals(n int, s spectrum, law rowLaw, g *seeds.Generator) (readings []reading) {
	for i, t := range sweepScales(s, n, n, estimator.Contract{}, func(values []float64) { s.fill(values, law, g) }) {
		readings = append(readings, t.readings("synthetic rows", scaleSetting(i))...)
		switch width := t.medianWidth(); {
		case n != 256 || law.name != gaussian.name:
		case scalesPerExample[i] == 0.01:
			readings = append(readings, atMost(2.8, "Median High/Low, B/m = 0.01").read(width))
		case scalesPerExample[i] == 1 && s.name == "d = 1000 flat":
			readings = append(readings, atMost(1.6, "Median High/Low, B/m = 1").read(width))
		}
	}
	return readings
}

func realIntervals(n int, p population, g *seeds.Generator) []reading {
	var t tally
	for range intervalTrials {
		t.add(estimate(estimator.Rows(p.draw(n, g)), estimator.Contract{}).NoiseScale, p.noiseScale)
	}
	switch readings := t.readings("real rows", ""); {
	case n != 256:
		return readings
	case p.early:
		return append(readings, atMost(3, "Median High/Low, early in training").read(t.medianWidth()))
	default:
		return append(readings, atLeast(55, "Median Low, later in training").read(summary.Quantile(0.5, t.lows)))
	}
}

// moreExamples takes as many examples as a one-sided interval asks for, in a
// fresh sample of at most 64 rows.
func moreExamples(n int, p population, g *seeds.Generator) []reading {
	var enough rate
	for range intervalTrials / 4 {
		if more := estimate(estimator.Rows(p.draw(n, g)), estimator.Contract{}).MoreExamples; more > 0 {
			rows := min(64, n+more)
			size := (n + more) / rows
			again := estimate(estimator.Rows(average(p.draw(rows*size, g), slices.Repeat([]int{size}, rows))), estimator.Contract{RowSize: size})
			enough.count(!math.IsInf(again.NoiseScale.High, 1))
		}
	}
	if enough.trials < 30 {
		return nil
	}
	return []reading{atLeast(0, "MoreExamples gives an upper limit").read(enough.share())}
}

// limitExperiments report, without a bar, where the interval is known to fail.
func limitExperiments() (all []experiment) {
	add := func(figure string, n int, s spectrum, law rowLaw, rho float64) {
		all = append(all, experiment{name: fmt.Sprintf("n = %d, %s, %s", n, s.name, law.name), run: func(g *seeds.Generator) (readings []reading) {
			for i, t := range sweepScales(s, n, n, estimator.Contract{}, func(values []float64) {
				s.fill(values, law, g)
				correlate(values, len(s.sd), rho)
			}) {
				readings = append(readings, reading{atLeast(0, "Limit: coverage, "+figure), t.coverage(), scaleSetting(i)})
			}
			return readings
		}})
	}
	for _, n := range sampleSizes {
		for _, s := range []spectrum{flat(1), flat(100)} {
			add("t3 rows", n, s, student(3), 0)
			add("rare large rows", n, s, rareLarge, 0)
			add("AR(1) rows at 0.3", n, s, gaussian, 0.3)
		}
	}
	return all
}
