package main

import (
	"fmt"
	"slices"

	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/examples/language"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// A trainer is an optimiser for a small language model, with its usual peak.
type trainer struct {
	name       string
	adam       bool
	beta, peak float64
}

// A setting is a run, whose shapes are over the share of its examples.
type setting struct {
	examples, batch int
	peak            float64 // as a multiple of the trainer's
	shape           schedule.Shape
	decay, grow     bool // halfway, the rate is divided by 4, or the batch multiplied
}

// train logs the loss of a quarter of the data, 32 times. Every run draws its own batches.
func (t trainer) train(s setting) (run schedule.Run) {
	const warmup, losses = 50, 32
	model, optimizer := language.Model{Context: 4, Embedding: 8, Hidden: 32}, digits.Optimizer{Adam: t.adam}
	weights, gradient, g := model.Start(seeds.New(1)), make([]float64, model.Dim()), seeds.New(seeds.Derive(fmt.Sprint(t.name, s)))
	var judged []int
	for i := 0; i < language.Examples; i += 4 {
		judged = append(judged, i)
	}
	for seen := 0; seen < s.examples; {
		rate, batch := t.peak*s.peak*s.shape.At(float64(seen)/float64(s.examples))*min(1, float64(len(run.Rates))/warmup), s.batch
		if 2*seen >= s.examples && s.decay {
			rate /= 4
		} else if 2*seen >= s.examples && s.grow {
			batch *= 4
		}
		optimizer.Method = momentum.Method{Step: rate, Beta: t.beta}
		optimizer.Update(weights, model.Gradient(gradient, weights, language.Draw(batch, g)))
		run.Rates, run.Batches = append(run.Rates, rate), append(run.Batches, float64(batch))
		if seen += batch; seen*losses/s.examples > len(run.Losses) {
			run.Steps, run.Losses = append(run.Steps, len(run.Rates)), append(run.Losses, model.Loss(weights, judged))
		}
	}
	return run
}

// study fits three sets of runs: five short ones, four long ones, and two at one
// peak of which the second grows its batch. Each predicts the other long runs.
func (t trainer) study() study {
	const short, long = 1 << 16, 1 << 18
	cool := func(examples int, peak float64, batch int) setting {
		return setting{examples: examples, batch: batch, peak: peak, shape: schedule.Cooldown(0.2)}
	}
	grow := setting{examples: long, batch: 16, peak: 1, grow: true}
	all := []setting{grow, cool(long, 1, 128),
		{examples: long, batch: 16, peak: 1}, {examples: long, batch: 16, peak: 1, decay: true},
		{examples: long, batch: 16, peak: 1, shape: schedule.Cooldown(1)}, {examples: long, batch: 32, peak: 2, shape: schedule.SqrtCooldown(0.5)}}
	for _, peak := range []float64{0.5, 1, 2} {
		all = append(all, cool(long, peak, 16), cool(long, peak, 32), cool(long, peak, 64))
	}
	runs := map[setting]schedule.Run{}
	trained := func(s setting) schedule.Run {
		if runs[s].Rates == nil {
			runs[s] = t.train(s)
		}
		return runs[s]
	}
	result := study{name: "A character model under " + t.name}
	for _, fitted := range [][]setting{
		{cool(short, 0.5, 32), cool(short, 1, 16), cool(short, 1, 32), cool(short, 1, 64), cool(short, 2, 32)},
		{cool(long, 0.5, 32), cool(long, 1, 16), cool(long, 1, 64), cool(long, 2, 32)},
		{cool(long, 1, 16), grow},
	} {
		one := trial{name: fmt.Sprint(len(fitted), " runs")}
		for _, s := range fitted {
			one.fitted = append(one.fitted, trained(s))
		}
		for _, s := range all {
			if !slices.Contains(fitted, s) && amongPeaks(trained(s), one.fitted) {
				one.unknown = append(one.unknown, trained(s))
			}
		}
		result.trials = append(result.trials, one)
	}
	return result
}

func trainedStudies() []study {
	sgd, heavy, adam := trainer{"SGD", false, 0, 0.2}.study(), trainer{"momentum", false, 0.9, 0.02}.study(), trainer{"Adam", true, 0.9, 0.005}.study()
	return []study{sgd, heavy, adam, {"A character model: all three", slices.Concat(sgd.trials, heavy.trials, adam.trials), smallModels()}}
}
