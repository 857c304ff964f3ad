//lint:file-ignore SA1019 Programs that use a Tracker must keep working.

package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/seeds"
)

// A weighting gives each member of a population its weight in the loss.
type weighting struct {
	name   string
	weight func(row []float64, g *seeds.Generator) float64
}

var weightings = []weighting{
	{"a fifth 10× as long", func(_ []float64, g *seeds.Generator) float64 { return oneOr(10, g.Float64() < 0.2) }},
	{"lognormal lengths", func(_ []float64, g *seeds.Generator) float64 { return math.Exp(g.Normal(0, 1)) }},
	{"half ignored", func(_ []float64, g *seeds.Generator) float64 { return oneOr(0, g.Float64() < 0.5) }},
	// As with classes, this weight depends on the gradient.
	{"one class 10×", func(row []float64, _ *seeds.Generator) float64 { return oneOr(10, floats.MinIdx(row)%3 == 0) }},
}

func oneOr(weight float64, unusual bool) float64 {
	if unusual {
		return weight
	}
	return 1
}

// A weightedPopulation has the gradient ∇f = E wg/E w, and V = E w²‖g − ∇f‖²/(E w)².
type weightedPopulation struct {
	rows       [][]float64
	weights    []float64
	noiseScale float64
	topShare   float64 // of V, held by one member
}

// weigh weights the rows and, if scale is not 0, moves them to that noise scale.
func weigh(rows [][]float64, w weighting, scale float64, g *seeds.Generator) weightedPopulation {
	p := weightedPopulation{}
	for _, row := range rows {
		p.rows, p.weights = append(p.rows, slices.Clone(row)), append(p.weights, w.weight(row, g))
	}
	mean, total := make([]float64, len(rows[0])), floats.SumCompensated(p.weights)
	for i, row := range rows {
		floats.AddScaled(mean, p.weights[i]/total, row)
	}
	var variance, largest float64
	for i, row := range rows {
		part := math.Pow(p.weights[i]/total*floats.Distance(row, mean, 2), 2) * float64(len(rows))
		variance, largest = variance+part, max(largest, part)
	}
	p.noiseScale, p.topShare = variance/floats.Dot(mean, mean), largest/variance
	if scale > 0 {
		for _, row := range p.rows {
			floats.AddScaled(row, math.Sqrt(p.noiseScale/scale)-1, mean)
		}
		p.noiseScale = scale
	}
	return p
}

// draw returns n rows with replacement, of which at least two have weight.
func (p weightedPopulation) draw(n int, g *seeds.Generator) (estimator.Sample, estimator.Contract) {
	pick, rows, weights := rand.New(g), make([][]float64, n), make([]float64, n)
	for floats.Count(func(w float64) bool { return w > 0 }, weights) < 2 {
		for i := range rows {
			member := pick.IntN(len(p.rows))
			rows[i], weights[i] = p.rows[member], p.weights[member]
		}
	}
	return estimator.Rows(rows), estimator.Contract{Weights: weights}
}

// source draws micro-batches of so many members, and weights each by their total.
func (p weightedPopulation) source(size int, withoutReplacement bool) source {
	return source{len(p.rows[0]), p.noiseScale, func(g *seeds.Generator) func([]float64) estimator.Contract {
		pick, c := rand.New(g), estimator.Contract{RowSize: size, Weights: make([]float64, 1)}
		var left []int
		if withoutReplacement {
			left, c.Population = pick.Perm(len(p.rows)), len(p.rows)
		}
		return func(row []float64) estimator.Contract {
			for !withoutReplacement && len(left) < size {
				left = append(left, pick.IntN(len(p.rows)))
			}
			c.RowSize, c.Weights[0] = min(size, len(left)), 0
			clear(row)
			for _, member := range left[:c.RowSize] {
				floats.AddScaled(row, p.weights[member], p.rows[member])
				c.Weights[0] += p.weights[member]
			}
			floats.Scale(1/c.Weights[0], row) // NaN for a row of no weight, as in a real loss
			left = left[c.RowSize:]
			return c
		}
	}}
}

func weightedProbeExperiments() (all []experiment) {
	add := func(name string, size int, withoutReplacement bool, make func(g *seeds.Generator) weightedPopulation) {
		all = append(all, experiment{name: fmt.Sprintf("weighted probe, %s, rows of %d", name, size), run: func(g *seeds.Generator) []reading {
			p := make(g)
			s := p.source(size, withoutReplacement)
			if p.topShare > 0.25 { // most probes stop before they draw that member
				coverage, _ := s.probe(estimator.Goal{Ratio: 3, Budget: int(100 * s.noiseScale)}, new(rate), g)
				return []reading{atLeast(0, "Limit: weighted probe coverage, one member has over a quarter of V").read(coverage)}
			}
			return s.readings("Weighted probe", atMost(0, "Weighted probe's examples/B"), g)
		}})
	}
	for _, w := range weightings {
		for _, size := range []int{1, 8} {
			for _, s := range []spectrum{flat(3), flat(200)} {
				add(w.name+", "+s.name, size, false, func(g *seeds.Generator) weightedPopulation { return weigh(gaussianRows(5000, s, g), w, 32, g) })
			}
			leastSquares := func(g *seeds.Generator) weightedPopulation { return weigh(populations()[0].rows, w, 0, g) }
			add(w.name+", least squares", size, false, leastSquares)
			add(w.name+", least squares without replacement", size, true, leastSquares)
		}
		add(w.name+", early digits", 8, false, func(g *seeds.Generator) weightedPopulation { return weigh(populations()[1].rows, w, 0, g) })
	}
	return all
}

func weightExperiments() (all []experiment) {
	add := func(name string, quick, pooled bool, make func(g *seeds.Generator) weightedPopulation) {
		all = append(all, experiment{"weights, " + name, quick, func(g *seeds.Generator) []reading { return weightedIntervals(make(g), g) }})
		if pooled {
			all = append(all, experiment{name: "pooled weights, " + name, run: func(g *seeds.Generator) []reading { return weightedPools(make(g), g) }})
		}
	}
	for i, w := range weightings {
		for _, s := range []spectrum{flat(3), flat(200)} {
			for _, scale := range []float64{0.5, 20, 500, math.Inf(1)} {
				add(fmt.Sprintf("%s, %s, B = %v", w.name, s.name, scale), i == 0 && len(s.sd) == 3 && scale == 20, len(s.sd) == 200,
					func(g *seeds.Generator) weightedPopulation { return weigh(gaussianRows(5000, s, g), w, scale, g) })
			}
		}
		for k, p := range populations()[:3] {
			add(w.name+", "+p.name, false, k == 0, func(g *seeds.Generator) weightedPopulation { return weigh(p.rows, w, 0, g) })
		}
	}
	return all
}

func weightedIntervals(p weightedPopulation, g *seeds.Generator) (readings []reading) {
	for _, n := range sampleSizes {
		var t tally
		var rightOrWarned, correlated rate
		for range intervalTrials {
			noise := estimate(p.draw(n, g))
			t.add(noise.NoiseScale, p.noiseScale)
			correlated.count(slices.Contains(noise.Warnings, estimator.WarnCorrelatedRows))
			rightOrWarned.count(holds(noise.NoiseScale, p.noiseScale) || len(noise.Warnings) > 0)
		}
		setting := fmt.Sprint(", n = ", n)
		readings = append(readings,
			reading{atLeast(0, "Coverage, weighted rows"), t.coverage(), setting},
			reading{falseAlarms, correlated.share(), setting},
			reading{atLeast(0.935, "Weighted rows covered, or warned of"), rightOrWarned.share(), setting})
	}
	return readings
}

func weightedPools(p weightedPopulation, g *seeds.Generator) (readings []reading) {
	for _, n := range []int{8, 32} {
		var tracked, monitored tally
		for range 100 {
			var tracker estimator.Tracker
			var monitor estimator.Monitor
			for range 200 {
				moments := must(estimator.Measure(p.draw(n, g)))
				succeed(tracker.Add(moments))
				succeed(monitor.Add(moments))
			}
			tracked.add(must(tracker.Noise()).NoiseScale, p.noiseScale)
			monitored.add(must(monitor.Noise()).NoiseScale, p.noiseScale)
		}
		readings = append(readings, reading{
			atLeast(0.91, "Pooled coverage, weighted rows"), min(tracked.coverage(), monitored.coverage()), fmt.Sprintf(", %d rows a step", n)})
	}
	return readings
}
