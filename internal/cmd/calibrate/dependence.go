package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/seeds"
)

// falseAlarms counts every warning of dependence, since each comes with WarnCorrelatedRows.
var falseAlarms = atMost(0.02, "Independent rows called correlated")

func dependenceExperiments() (all []experiment) {
	add := func(b bar, name string, quick bool, c estimator.Contract, draw func(g *seeds.Generator) estimator.Sample) {
		all = append(all, experiment{"dependence, " + name, quick, func(g *seeds.Generator) []reading {
			var warned rate
			for range checkTrials / 2 {
				warned.count(slices.Contains(estimate(draw(g), c).Warnings, estimator.WarnCorrelatedRows))
			}
			return []reading{b.read(warned.share())}
		}})
	}
	var plain estimator.Contract
	for _, n := range []int{16, 64, 256, 1024} {
		sizes := newPattern("sizes 1 to 8", n, func(i int) int { return 1 + i%8 })
		add(falseAlarms, sizes.name+", mostly zero", false, estimator.Contract{RowSizes: sizes.sizes}, func(g *seeds.Generator) estimator.Sample {
			rows := gaussianRows(n, flat(100), g)
			for _, row := range rows {
				if g.Float64() < 0.9 {
					clear(row)
				}
			}
			return estimator.Rows(rows)
		})
		for _, share := range []float64{0.5, 0.1, 0.03} {
			add(falseAlarms, fmt.Sprintf("n = %d, two values, one at %v", n, share), n == 256 && share == 0.1, plain, func(g *seeds.Generator) estimator.Sample {
				values := make([]float64, n)
				succeed(estimator.Discrete{Values: []float64{-1, 0}, Probabilities: []float64{share, 1 - share}}.Fill(values, g))
				return estimator.Flat(values, 1)
			})
		}
		for _, size := range []int{3, 20, 100} {
			set := gaussianRows(size, flat(100), seeds.New(seeds.Derive("calibration: a small set")))
			add(falseAlarms, fmt.Sprintf("n = %d, from a set of %d", n, size), n == 64 && size == 20, plain, func(g *seeds.Generator) estimator.Sample {
				rows, pick := make([][]float64, n), rand.New(g)
				for i := range rows {
					rows[i] = set[pick.IntN(size)]
				}
				return estimator.Rows(rows)
			})
		}
	}
	for _, step := range []float64{0.5, 1.5} {
		add(atLeast(0.99, "256 successive steps of SGD caught"), fmt.Sprint("d = 10, step size ", step), false, plain, func(g *seeds.Generator) estimator.Sample {
			rows, weights := gaussianRows(256, flat(10), g), make([]float64, 10)
			for _, gradient := range rows {
				for j := range weights {
					gradient[j] += weights[j]
					weights[j] -= step * gradient[j]
				}
			}
			return estimator.Rows(rows)
		})
	}
	for _, shape := range [][2]int{{32, 8}, {32, 2}, {8, 2}, {4, 8}} {
		add(atLeast(0.99, "A repeated block caught"), fmt.Sprintf("%d rows, %d times", shape[0], shape[1]), false, plain, func(g *seeds.Generator) estimator.Sample {
			return estimator.Rows(slices.Repeat(gaussianRows(shape[0], flat(10), g), shape[1]))
		})
	}
	return all
}

func gaussianRows(n int, s spectrum, g *seeds.Generator) [][]float64 {
	values := make([]float64, n*len(s.sd))
	s.fill(values, gaussian, g)
	return slices.Collect(slices.Chunk(values, len(s.sd)))
}
