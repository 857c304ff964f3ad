package main

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/seeds"
)

// checkTrials puts the standard error of a rate at 0.005 or less.
const checkTrials = 10_000

// tailRates returns how often n draws of a law are called light and heavy.
func tailRates(law estimator.Law, n, dim int, c estimator.Contract, g *seeds.Generator) (light, heavy float64) {
	var lights, heavies rate
	values := make([]float64, n*dim)
	for range checkTrials {
		succeed(law.Fill(values, g))
		tail := estimate(estimator.Flat(values, dim), c).Tail
		lights.count(tail == estimator.TailLight)
		heavies.count(tail == estimator.TailHeavy)
	}
	return lights.share(), heavies.share()
}

func tailExperiments() (all []experiment) {
	falselyHeavy := atMost(0.005, "Light tails called heavy")
	for i, n := range []int{64, 256, 1024} {
		add := func(name string, law estimator.Law, read func(light, heavy float64) []reading) {
			all = append(all, experiment{fmt.Sprintf("n = %d, %s", n, name), n == 64, func(g *seeds.Generator) []reading {
				return read(tailRates(law, n, 1, estimator.Contract{}, g))
			}})
		}
		add("Pareto 1.5", estimator.Pareto{Shape: 1.5, Scale: 1}, func(light, heavy float64) []reading {
			return []reading{
				atMost(0.01, "Pareto 1.5 called light").read(light),
				atLeast([]float64{0.48, 0.73, 0.82}[i], fmt.Sprint("Pareto 1.5 called heavy, n = ", n)).read(heavy),
			}
		})
		add("Gaussian", estimator.Gaussian{SD: 1}, func(light, heavy float64) []reading {
			if n < 256 {
				return []reading{falselyHeavy.read(heavy)}
			}
			return []reading{falselyHeavy.read(heavy), atLeast(0.93, "Gaussian called light").read(light)}
		})
		add("two-point law", estimator.Discrete{Values: []float64{-9, 19.0 / 9}, Probabilities: []float64{0.1, 0.9}},
			func(_, heavy float64) []reading { return []reading{falselyHeavy.read(heavy)} })
	}
	return append(all, experiment{name: "n = 256, Gaussian columns over four decades", run: func(g *seeds.Generator) []reading {
		c := estimator.Contract{Precondition: floats.LogSpan(make([]float64, 20), 1e-2, 1e2)}
		_, heavy := tailRates(estimator.Gaussian{SD: 1}, 256, 20, c, g)
		return []reading{falselyHeavy.read(heavy)}
	}})
}

func warningExperiments() (all []experiment) {
	for _, s := range spectra(1, 10) {
		add := func(b bar, n int, law rowLaw, rho float64) {
			name := fmt.Sprintf("n = %d, %s, %s, ρ = %v", n, s.name, law.name, rho)
			all = append(all, experiment{name, len(s.sd) == 1 && (n == 16 || rho > 0) && law.name == gaussian.name, func(g *seeds.Generator) []reading {
				var warned rate
				values := make([]float64, n*len(s.sd))
				for range checkTrials {
					s.fill(values, law, g)
					correlate(values, len(s.sd), rho)
					warned.count(slices.Contains(estimate(estimator.Flat(values, len(s.sd)), estimator.Contract{}).Warnings, estimator.WarnCorrelatedRows))
				}
				return []reading{b.read(warned.share())}
			}})
		}
		for _, n := range sampleSizes {
			add(falseAlarms, n, gaussian, 0)
			add(falseAlarms, n, student5, 0)
		}
		add(atLeast(0.97, "AR(1) at 0.3 caught"), 256, gaussian, 0.3)
	}
	return append(all, experiment{name: "real rows, n = 32 to 256", run: func(g *seeds.Generator) []reading {
		var caught, needless rate
		var readings []reading
		for _, p := range populations() {
			for _, n := range []int{32, 64, 256} {
				var correlated rate
				for range checkTrials {
					noise := estimate(estimator.Rows(p.draw(n, g)), estimator.Contract{})
					correlated.count(slices.Contains(noise.Warnings, estimator.WarnCorrelatedRows))
					warned := slices.Contains(noise.Warnings, estimator.WarnFewRowsDominate)
					if ratio := noise.Moments.ExampleVariance / p.variance; ratio < 0.5 || ratio > 2 {
						caught.count(warned)
					} else {
						needless.count(warned)
					}
				}
				readings = append(readings, reading{falseAlarms, correlated.share(), fmt.Sprintf(": n = %d, %s", n, p.name)})
			}
		}
		return append(readings,
			atLeast(0, "Variance off by 2×: warning of few rows").read(caught.share()),
			atMost(0, "Variance within 2×: warning of few rows").read(needless.share()))
	}})
}
