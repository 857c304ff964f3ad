//lint:file-ignore SA1019 Programs that use a Tracker must keep working.

package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/seeds"
)

const (
	reportInterval = 20 // steps
	monitorTrials  = 300
)

func monitorExperiments() []experiment {
	return []experiment{
		{name: "monitor, real runs", run: func(g *seeds.Generator) []reading { return followStreams(recordStreams(g)) }},
		{name: "monitor, steady at B = 640", run: steadyMonitor},
		{name: "monitor, B from 64 to 640", run: func(g *seeds.Generator) []reading { return monitorAfterJump(64, 640, g) }},
		{name: "monitor, B from 640 to 64", run: func(g *seeds.Generator) []reading { return monitorAfterJump(640, 64, g) }},
		{name: "monitor, V up thirtyfold", run: func(g *seeds.Generator) []reading { return monitorAfterVarianceJump(30, 900, g) }},
		{name: "monitor, V down thirtyfold", quick: true, run: func(g *seeds.Generator) []reading { return monitorAfterVarianceJump(900, 30, g) }},
		{name: "monitor, a spike in 1 step of 25", run: func(g *seeds.Generator) []reading { return monitorAmongSpikes(25, g) }},
		{name: "monitor, a spike in 1 step of 150", run: func(g *seeds.Generator) []reading { return monitorAmongSpikes(150, g) }},
		{name: "monitor, a spike of 1e3", run: func(g *seeds.Generator) []reading { return monitorAfterSpike(1e3, g) }},
		{name: "monitor, a spike of 1e8", quick: true, run: func(g *seeds.Generator) []reading { return monitorAfterSpike(1e8, g) }},
		{name: "monitor, a spike in one row", run: monitorAfterSpikedRow},
	}
}

// followStreams holds a monitor's reports against the exact moments. Beside it
// runs a tracker, with the decay that would otherwise be chosen.
func followStreams(streams []stream) (readings []reading) {
	var recent, early, claimed, tracked tally
	var twoSided, changed rate
	var widths, logErrors []float64
	for _, s := range streams {
		var ownRecent, ownClaimed tally
		for _, draw := range s.draws {
			var monitor estimator.Monitor
			tracker := must(estimator.NewTracker(0.99))
			for i, moments := range draw {
				succeed(monitor.Add(moments))
				succeed(tracker.Add(moments))
				steps := i + 1
				if steps%reportInterval != 0 {
					continue
				}
				noise := must(monitor.Noise())
				b, truth, target := noise.NoiseScale, s.noiseScale(steps, reportInterval), s.noiseScale(steps, noise.RecentSteps)
				recent.add(b, truth)
				ownRecent.add(b, truth)
				claimed.add(b, target)
				ownClaimed.add(b, target)
				tracked.add(must(tracker.Noise()).NoiseScale, truth)
				if steps <= 200 {
					early.add(b, truth)
				}
				if twoSided.count(!math.IsInf(b.High, 1)); !math.IsInf(b.High, 1) {
					widths = append(widths, b.High/b.Low)
				}
				changed.count(noise.Changed)
				logErrors = append(logErrors, math.Abs(math.Log(b.Estimate/truth)))
			}
		}
		readings = append(readings,
			reading{atLeast(0.87, "Monitor covers the last 20 steps, by run"), ownRecent.coverage(), ": " + s.name},
			reading{atLeast(0.93, "Monitor covers its RecentSteps, by run"), ownClaimed.coverage(), ": " + s.name})
	}
	return append(readings,
		atLeast(0.94, "Monitor covers the last 20 steps").read(recent.coverage()),
		atLeast(0, "A Tracker of decay 0.99 does").read(tracked.coverage()),
		atLeast(0.95, "Monitor covers them in the first 200 steps").read(early.coverage()),
		atLeast(0.96, "Monitor covers its RecentSteps").read(claimed.coverage()),
		atLeast(0.44, "Monitor is two-sided").read(twoSided.share()),
		atMost(6.3, "Its median High/Low then").read(summary.Quantile(0.5, widths)),
		atMost(0.5, "Its median absolute log error").read(summary.Quantile(0.5, logErrors)),
		atMost(0, "Monitor sees a change").read(changed.share()))
}

// follow adds that many Gaussian steps of 100 columns to a monitor.
func follow(m *estimator.Monitor, steps int, scale float64, g *seeds.Generator) estimator.Noise {
	s := flat(100)
	for range steps {
		succeed(m.Add(s.step(gaussian, scale, g)))
	}
	return must(m.Noise())
}

func steadyMonitor(g *seeds.Generator) []reading {
	var t tally
	var flagged rate
	for range monitorTrials {
		var m estimator.Monitor
		follow(&m, 500, 640, g)
		for range 500 / reportInterval {
			noise := follow(&m, reportInterval, 640, g)
			t.add(noise.NoiseScale, 640)
			flagged.count(noise.Changed)
		}
	}
	return []reading{
		atLeast(0.97, "Steady monitor: coverage").read(t.coverage()),
		atMost(3.5, "Steady monitor: median High/Low").read(t.medianWidth()),
		atMost(0.03, "Steady monitor: sees a change").read(flagged.share()),
	}
}

func monitorAfterJump(before, after float64, g *seeds.Generator) []reading {
	var t tally
	var flagged rate
	for range monitorTrials {
		var m estimator.Monitor
		follow(&m, 500, before, g)
		for report := range 200 / reportInterval {
			noise := follow(&m, reportInterval, after, g)
			if t.add(noise.NoiseScale, after); report == 0 {
				flagged.count(noise.Changed)
			}
		}
	}
	return []reading{
		atLeast(0.94, "Monitor, 200 steps after a jump: coverage").read(t.coverage()),
		atLeast(0.95, "Monitor sees a jump after 20 steps").read(flagged.share()),
	}
}

// monitorAfterVarianceJump moves B through V, with G = 1 throughout, and reads
// each of the next 40 steps.
func monitorAfterVarianceJump(before, after float64, g *seeds.Generator) []reading {
	const jump, steps = 500, 40
	s := flat(100)
	var all tally
	var byStep [steps]tally
	for range monitorTrials / 3 {
		var monitor estimator.Monitor
		for step := -jump; step < steps; step++ {
			scale := before
			if step >= 0 {
				scale = after
			}
			m := s.step(gaussian, scale, g)
			m.ExampleVariance, m.Signal = scale*m.ExampleVariance, scale*m.Signal
			if succeed(monitor.Add(m)); step < 0 {
				continue
			}
			noise := must(monitor.Noise())
			truth := before + (after-before)*min(1, float64(step+1)/float64(noise.RecentSteps))
			all.add(noise.NoiseScale, truth)
			byStep[step].add(noise.NoiseScale, truth)
		}
	}
	worst := 1.0
	for _, t := range byStep {
		worst = min(worst, t.coverage())
	}
	return []reading{
		atLeast(0.94, "Monitor, 40 steps after a jump in V: coverage").read(all.coverage()),
		atLeast(0, "The same, at the worst of those steps").read(worst),
	}
}

// monitorAmongSpikes follows a steady run in which rare steps, one in every so many,
// hold nine tenths of the variance. It counts the reports that are sure and wrong.
func monitorAmongSpikes(every float64, g *seeds.Generator) []reading {
	const scale = 16
	s := flat(100)
	var wrong rate
	for range monitorTrials / 10 {
		var monitor estimator.Monitor
		for step := 1; step <= 3000; step++ {
			m := s.step(gaussian, scale, g)
			if g.Float64()*every < 1 {
				m.ExampleVariance *= 1 + 9*every
			}
			if succeed(monitor.Add(m)); step >= 1000 && step%20 == 0 {
				noise := must(monitor.Noise())
				wrong.count(noise.NoiseScale.High < 10*scale && !slices.Contains(noise.Warnings, estimator.WarnFewStepsDominate))
			}
		}
	}
	return []reading{atMost(0, fmt.Sprintf("Monitor, spikes in 1 step of %v: High too low, with no warning", every)).read(wrong.share())}
}

// monitorAfterSpike finds the last step at which a monitor that saw a spike is
// worse than its twin, which did not: it warns of few steps, or has a bound
// twice as far out.
func monitorAfterSpike(size float64, g *seeds.Generator) []reading {
	const scale = 64
	s := flat(100)
	var traces []float64
	for range monitorTrials / 3 {
		var twin estimator.Monitor
		follow(&twin, 500, scale, g)
		spiked, spike := twin, s.step(gaussian, scale, g)
		spike.ExampleVariance, spike.Signal = size*size*spike.ExampleVariance, size*size*spike.Signal
		succeed(spiked.Add(spike))
		last := 0
		for step := 1; step <= 100; step++ {
			moments := s.step(gaussian, scale, g)
			succeed(twin.Add(moments))
			succeed(spiked.Add(moments))
			noise, want := must(spiked.Noise()), must(twin.Noise()).NoiseScale
			if b := noise.NoiseScale; b.Low < want.Low/2 || b.High > 2*want.High || slices.Contains(noise.Warnings, estimator.WarnFewStepsDominate) {
				last = step
			}
		}
		traces = append(traces, float64(last))
	}
	return []reading{atMost(40, fmt.Sprint("Steps for a monitor to forget a spike, slowest of ", len(traces))).read(slices.Max(traces))}
}

// monitorAfterSpikedRow does the same late in a run, where the signal is so weak
// that a row 100 times too large leaves G/V as it was. There a short window has
// a far lower bound, so it is V that is held against its earlier value.
func monitorAfterSpikedRow(g *seeds.Generator) []reading {
	const scale = 6400
	s := flat(100)
	var traces []float64
	for range monitorTrials / 3 {
		var monitor estimator.Monitor
		want := follow(&monitor, 2000, scale, g).Moments.ExampleVariance
		values := make([]float64, stepRows*len(s.sd))
		s.fill(values, gaussian, g)
		floats.Scale(100, values[:len(s.sd)])
		succeed(monitor.Add(must(estimator.Measure(estimator.Flat(values, len(s.sd)), estimator.Contract{RowSize: stepRowSize}))))
		last := 0
		for step := 1; step <= 500; step++ {
			if noise := follow(&monitor, 1, scale, g); noise.Moments.ExampleVariance > 2*want || slices.Contains(noise.Warnings, estimator.WarnFewStepsDominate) {
				last = step
			}
		}
		traces = append(traces, float64(last))
	}
	return []reading{atMost(40, fmt.Sprint("Steps to forget a spiked row late in a run, slowest of ", len(traces))).read(slices.Max(traces))}
}
