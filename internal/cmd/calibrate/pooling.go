//lint:file-ignore SA1019 Programs that use a Tracker must keep working.

package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/seeds"
)

// Every pooled step has 8 rows of 8 examples.
const stepRows, stepRowSize = 8, 8

var (
	decays     = []float64{0.7, 0.9, 0.99, 1}
	poolLength = []int{10, 30, 100, 500}
)

// pool feeds the same steps to a tracker for each decay, and tallies each at every length.
func pool(truth float64, step func() estimator.Moments, read func(decay float64, steps int, t *tally) []reading) (readings []reading) {
	tallies := make([]tally, len(decays)*len(poolLength))
	for range intervalTrials {
		var trackers []*estimator.Tracker
		for _, decay := range decays {
			trackers = append(trackers, must(estimator.NewTracker(decay)))
		}
		for steps := 1; steps <= slices.Max(poolLength); steps++ {
			moments := step()
			for d, tracker := range trackers {
				succeed(tracker.Add(moments))
				if l := slices.Index(poolLength, steps); l >= 0 {
					tallies[d*len(poolLength)+l].add(must(tracker.Noise()).NoiseScale, truth)
				}
			}
		}
	}
	for i := range tallies {
		decay, steps := decays[i/len(poolLength)], poolLength[i%len(poolLength)]
		for _, r := range read(decay, steps, &tallies[i]) {
			r.setting = fmt.Sprintf(", decay %v, %d steps", decay, steps)
			readings = append(readings, r)
		}
	}
	return readings
}

func poolingExperiments() (all []experiment) {
	for _, s := range []spectrum{flat(1), flat(100)} {
		for _, law := range []rowLaw{gaussian, lognormal} {
			for _, scale := range []float64{6.4, 64, 640, math.Inf(1)} {
				all = append(all, experiment{
					name:  fmt.Sprintf("%s, %s, B = %v", s.name, law.name, scale),
					quick: len(s.sd) == 1 && law.name == gaussian.name && scale == 64,
					run:   func(g *seeds.Generator) []reading { return pooledIntervals(s, law, scale, g) },
				})
			}
		}
	}
	return append(all, experiment{name: "500 steps of 8 rows, decay 0.99", run: pooledHeavyTail})
}

// step returns the moments of one step at the given noise scale.
func (s spectrum) step(law rowLaw, scale float64, g *seeds.Generator) estimator.Moments {
	values := make([]float64, stepRows*len(s.sd))
	s.fill(values, law, g)
	s.shift(values, math.Sqrt(stepRowSize/scale))
	return must(estimator.Measure(estimator.Flat(values, len(s.sd)), estimator.Contract{RowSize: stepRowSize}))
}

func pooledIntervals(s spectrum, law rowLaw, scale float64, g *seeds.Generator) []reading {
	step := func() estimator.Moments { return s.step(law, scale, g) }
	return pool(scale, step, func(decay float64, steps int, t *tally) []reading {
		if law.name != gaussian.name {
			return []reading{atLeast(0.91, "Pooled coverage, lognormal").read(t.coverage())}
		}
		readings := []reading{atLeast(0.94, "Pooled coverage, Gaussian").read(t.coverage())}
		if len(s.sd) == 100 && scale == 640 && decay == 0.99 && steps == 500 {
			readings = append(readings, atMost(1.8, "Pooled median High/Low").read(t.medianWidth()))
		}
		return readings
	})
}

func pooledHeavyTail(g *seeds.Generator) []reading {
	values := make([]float64, stepRows)
	track := func(law estimator.Law) (bounded, warned bool) {
		tracker := must(estimator.NewTracker(0.99))
		for range 500 {
			succeed(law.Fill(values, g))
			succeed(tracker.Add(must(estimator.Measure(estimator.Flat(values, 1), estimator.Contract{}))))
		}
		noise := must(tracker.Noise())
		return !math.IsInf(noise.NoiseScale.High, 1), slices.Contains(noise.Warnings, estimator.WarnFewStepsDominate)
	}
	var unwarned, falseAlarms rate
	for range intervalTrials {
		bounded, warned := track(estimator.Pareto{Shape: 1.5, Scale: 1, Mean: 1})
		unwarned.count(bounded && !warned)
		_, warned = track(estimator.Gaussian{Mean: 1, SD: 3})
		falseAlarms.count(warned)
	}
	return []reading{
		atMost(0, "Pooled Pareto 1.5: finite interval and no warning of few steps").read(unwarned.share()),
		atMost(0, "Pooled Gaussian: warning of few steps").read(falseAlarms.share()),
	}
}
