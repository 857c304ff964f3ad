package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/seeds"
)

const probeTrials = 500

// A source starts a fresh stream of micro-batches. Each call of next fills a row
// and returns its contract.
type source struct {
	dim        int
	noiseScale float64
	start      func(g *seeds.Generator) (next func(row []float64) estimator.Contract)
}

// probe returns the coverage at stopping and the median examples used over B, and
// counts warnings of correlation.
func (s source) probe(goal estimator.Goal, correlated *rate, g *seeds.Generator) (coverage, cost float64) {
	var t tally
	var costs []float64
	row := make([]float64, s.dim)
	for range probeTrials {
		p, next := must(estimator.NewProbe(goal)), s.start(g)
		for done := false; !done; {
			done = must(p.Add(estimator.Flat(row, s.dim), next(row)))
		}
		noise := must(p.Noise())
		correlated.count(slices.Contains(noise.Warnings, estimator.WarnCorrelatedRows))
		// A census gives a point, which can differ from the truth by rounding.
		b := noise.NoiseScale
		b.Low, b.High = b.Low*(1-1e-12), b.High*(1+1e-12)
		t.add(b, s.noiseScale)
		costs = append(costs, float64(p.Examples())/s.noiseScale)
	}
	return t.coverage(), summary.Quantile(0.5, costs)
}

// readings tries a ratio of 3, and decisions on batches around B. Deciding B
// itself can only end in a miss or at the budget.
func (s source) readings(name string, costBar bar, g *seeds.Generator) []reading {
	budget := int(100 * s.noiseScale)
	var correlated rate
	coverage, cost := s.probe(estimator.Goal{Ratio: 3, Budget: budget}, &correlated, g)
	readings := []reading{atLeast(0.94, name+" to a ratio of 3: coverage").read(coverage), costBar.read(cost)}
	for _, share := range []float64{0.25, 1, 4} {
		coverage, _ := s.probe(estimator.Goal{Batch: int(math.Ceil(share * s.noiseScale)), Budget: budget / 3}, &correlated, g)
		readings = append(readings, reading{atLeast(0.93, name+" to a decision: coverage"), coverage, fmt.Sprintf(", batch %vB", share)})
	}
	return append(readings, falseAlarms.read(correlated.share()))
}

func syntheticSource(s spectrum, law rowLaw, scale float64, rowSize int) source {
	return source{len(s.sd), scale, func(g *seeds.Generator) func([]float64) estimator.Contract {
		examples := make([]float64, rowSize*len(s.sd))
		return func(row []float64) estimator.Contract {
			s.fill(examples, law, g)
			s.shift(examples, 1/math.Sqrt(scale))
			copy(row, average(slices.Collect(slices.Chunk(examples, len(row))), []int{rowSize})[0])
			return estimator.Contract{RowSize: rowSize}
		}
	}}
}

// source draws micro-batches whose sizes go round the given ones.
func (p population) source(withoutReplacement bool, sizes ...int) source {
	return source{len(p.mean), p.noiseScale, func(g *seeds.Generator) func([]float64) estimator.Contract {
		var left [][]float64
		var c estimator.Contract
		if withoutReplacement {
			left, c.Population = p.deal(len(p.rows), g), len(p.rows)
		}
		drawn := 0
		return func(row []float64) estimator.Contract {
			c.RowSize = sizes[drawn%len(sizes)]
			drawn++
			if !withoutReplacement {
				left = p.draw(c.RowSize, g)
			}
			c.RowSize = min(c.RowSize, len(left))
			copy(row, average(left, []int{c.RowSize})[0])
			left = left[c.RowSize:]
			return c
		}
	}}
}

// networkPopulation returns the gradients of a ReLU network after so many steps.
// To save time, columns are added with random signs into 256, which keeps inner
// products on average; the noise scale is that of the result.
func networkPopulation(steps int) population {
	g := seeds.New(seeds.Derive("calibration: network"))
	n, optimizer := reluBySGD.network, digits.Optimizer{Method: reluBySGD.method}
	weights := n.Start(g)
	for range steps {
		optimizer.Update(weights, n.Gradient(nil, weights, digits.Draw(digits.Batch, g)))
	}
	const columns = 256
	signs := make([]float64, n.Dim())
	for j := range signs {
		signs[j] = float64(2*rand.New(g).IntN(2) - 1)
	}
	var rows [][]float64
	for gradient := range slices.Chunk(n.Rows(nil, weights, digits.All(), 1), n.Dim()) {
		floats.Mul(gradient, signs)
		row := make([]float64, columns)
		for j, x := range gradient {
			row[j%columns] += x
		}
		rows = append(rows, row)
	}
	return newPopulation(fmt.Sprint("ReLU at step ", steps), rows, steps == digits.Early)
}

func probeExperiments() (all []experiment) {
	add := func(name string, quick bool, costBar bar, s func() source) {
		all = append(all, experiment{"probe, " + name, quick, func(g *seeds.Generator) []reading { return s().readings("Probe", costBar, g) }})
	}
	anyCost := atMost(0, "Probe to a ratio of 3: median examples/B")
	// The cost is set by the noise along the gradient, which in the other 1/k
	// spectrum lies along the top eigenvector.
	even := newSpectrum("1/k, even gradient", 100, allColumns, func(k float64) float64 { return 1 / k })
	for _, s := range append(spectra(1, 100), even) {
		for _, law := range []rowLaw{gaussian, student5, lognormal} {
			costBar := anyCost
			if most := map[string]float64{"d = 100 flat": 3, even.name: 5}[s.name]; most > 0 && law.name == gaussian.name {
				costBar = atMost(most, "Probe's examples/B, Gaussian, "+s.name)
			}
			add(s.name+", "+law.name, costBar.required == 3, costBar, func() source { return syntheticSource(s, law, 32, 1) })
		}
	}
	for _, withoutReplacement := range []bool{false, true} {
		how := map[bool]string{true: ", without replacement"}[withoutReplacement]
		realCost := atMost(0, "Probe's examples/B, real rows"+how)
		for _, sizes := range [][]int{{1}, {2}, {1, 4, 2}} {
			add(fmt.Sprintf("least squares, rows of %v%s", sizes, how), false, realCost, func() source { return populations()[0].source(withoutReplacement, sizes...) })
		}
		for _, c := range [][2]int{{digits.Early, 8}, {digits.Midway, 32}, {digits.Late, 128}} {
			add(fmt.Sprintf("ReLU at step %d, rows of %d%s", c[0], c[1], how), false, realCost,
				func() source { return networkPopulation(c[0]).source(withoutReplacement, c[1]) })
		}
	}
	for _, rowSize := range []int{1, 32} {
		all = append(all, experiment{name: fmt.Sprint("probe, d = 100 flat, B = 4, rows of ", rowSize), run: func(g *seeds.Generator) []reading {
			coverage, _ := syntheticSource(flat(100), rareLarge, 4, rowSize).probe(estimator.Goal{Ratio: 3}, new(rate), g)
			return []reading{atLeast(0, fmt.Sprint("Limit: probe coverage, rare large examples in rows of ", rowSize)).read(coverage)}
		}})
	}
	return all
}
