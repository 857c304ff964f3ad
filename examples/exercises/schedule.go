package main

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/momentum"
)

const (
	peakStep   = 1.5
	warmupEnd  = 50
	stableEnd  = 500
	decayEnd   = 800
	modeNoise  = 0.001
	modeCount  = 10
	leastShare = 0.01 // the least curvature, as a share of the greatest
)

func spectrum(smoothness, noise float64) (modes []momentum.Mode) {
	for _, curvature := range floats.LogSpan(make([]float64, modeCount), leastShare*smoothness, smoothness) {
		modes = append(modes, momentum.Mode{Curvature: curvature, Start: 1, EstimatorVariance: noise})
	}
	return modes
}

// stepAt rises in a line, holds, and falls in a line towards 0.
func stepAt(t int) float64 {
	return peakStep * min(float64(t+1)/warmupEnd, 1, float64(decayEnd+1-t)/(decayEnd+1-stableEnd))
}

func schedule() answer {
	modes, stages := spectrum(1, modeNoise), make([]momentum.Stage, decayEnd)
	for t := range stages {
		stages[t] = momentum.Stage{Method: momentum.Method{Step: stepAt(t)}, Steps: 1}
	}
	trace := must(momentum.Trace(modes, stages))
	loss, chi := figure.Line{Name: "expected loss", Color: figure.Blue}, figure.Line{Color: figure.Blue}
	floor := figure.Line{Name: "noise floor at that step", Color: figure.Vermilion, Dashed: true}
	for t, point := range trace {
		loss.Y, chi.Y = append(loss.Y, point.Loss), append(chi.Y, point.NoiseToSignal)
		floor.Y = append(floor.Y, must(momentum.Method{Step: stepAt(t)}.NoiseFloor(modes)))
	}

	transitions := part{
		text: fmt.Sprintf("Plain descent on %d modes with curvatures from %g to L = 1, exactly. Noise takes over when χ "+
			"crosses 1. Warmup ends when αL stops rising, short of the edge at 2. The stable phase has done its work when the "+
			"loss meets the noise floor of its step. Decay lowers that floor, until the loss can no longer follow.", modeCount, leastShare),
		header: []string{"transition", "step", "αL", "χ", "loss", "loss ÷ floor"},
	}
	mark := func(name string, t int) {
		transitions.add(name, float64(t), stepAt(t), chi.Y[t], loss.Y[t], loss.Y[t]/floor.Y[t])
	}
	mark("start", 0)
	mark("χ crosses 1", slices.IndexFunc(chi.Y, func(chi float64) bool { return chi >= 1 }))
	mark("warmup ends", warmupEnd)
	mark("decay begins", stableEnd)
	mark("decay ends", decayEnd)

	steps := figure.Axis{Label: fmt.Sprintf("step (warmup to %d, decay from %d)", warmupEnd, stableEnd)}
	return answer{[]part{transitions, rivals()}, []figure.Panel{
		{Title: "The loss meets its floor", X: steps, Y: figure.Axis{Label: "loss", Log: true}, Marks: []figure.Mark{loss, floor}},
		{Title: "Noise takes over before the decay", X: steps, Y: figure.Axis{Label: "noise-to-signal ratio χ", Log: true}, Marks: []figure.Mark{chi, figure.Level{Y: 1}}},
	}}
}

// rivals gives three causes of one and the same fall in the noise floor.
func rivals() part {
	p := part{
		text: "A fall in loss at the decay does not show that the step caused it. Curvature that falls, as in a flatter " +
			"region, or noise that falls, as with easier data, can give the very same loss. Measuring L and σ² on both " +
			"sides tells the three apart; so does a branch that keeps the step.",
		header: []string{"cause", "settled loss", "α", "L", "σ²"},
	}
	floor := func(step, smoothness, noise float64) float64 {
		return must(momentum.Method{Step: step}.NoiseFloor(spectrum(smoothness, noise)))
	}
	add := func(cause string, step, smoothness, noise float64) {
		p.add(cause, floor(step, smoothness, noise), step, smoothness, modeCount*noise)
	}
	before, after := floor(peakStep, 1, modeNoise), floor(peakStep, 0.5, modeNoise)
	stepOf := func(i int) float64 { return peakStep * math.Ldexp(float64(i+1), -30) }
	decayed := stepOf(sort.Search(1<<30, func(i int) bool { return floor(stepOf(i), 1, modeNoise) >= after }))

	add("none", peakStep, 1, modeNoise)
	add("the step decays", decayed, 1, modeNoise)
	add("the curvature falls", peakStep, 0.5, modeNoise)
	add("the noise falls", peakStep, 1, modeNoise*after/before)
	return p
}
