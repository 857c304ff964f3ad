package main

import (
	"fmt"

	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// A learner is a small model with its optimiser, far from any language model.
type learner struct {
	name           string
	network        digits.Network
	adam           bool
	peak, beta     float64
	batch, updates int
}

var learners = []learner{
	{"softmax, SGD", digits.Network{}, false, 0.5, 0, 8, 2000},
	{"softmax, SGD, short", digits.Network{}, false, 0.5, 0, 8, 300},
	{"softmax, Adam", digits.Network{}, true, 0.02, 0.9, 16, 1000},
	{"tanh, momentum", digits.Network{Hidden: 8, Activation: digits.Tanh}, false, 0.03, 0.9, 8, 1000},
	{"ReLU, Adam", digits.Network{Hidden: 16}, true, 0.005, 0.9, 16, 600},
}

// train returns two logs of one run: the loss of all the data at 50 steps, and
// the loss of each update's own batch.
func (l learner) train(shape schedule.Shape, updates int) (full, batches schedule.Run) {
	rates := must(shape.WithWarmup(20/float64(updates)).Rates(l.peak, updates))
	full.Rates, batches.Rates = rates, rates
	weights := l.network.Start(seeds.New(seeds.Derive(l.name)))
	g := seeds.New(seeds.Derive(fmt.Sprint(l.name, shape, updates)))
	optimizer := digits.Optimizer{Adam: l.adam}
	gradient := make([]float64, len(weights))
	for k, rate := range rates {
		batch := digits.Draw(l.batch, g)
		batches.Steps, batches.Losses = append(batches.Steps, k), append(batches.Losses, l.network.Loss(weights, batch))
		optimizer.Method = momentum.Method{Step: rate, Beta: l.beta}
		optimizer.Update(weights, l.network.Gradient(gradient, weights, batch))
		if (k+1)%(updates/50) == 0 {
			full.Steps, full.Losses = append(full.Steps, k+1), append(full.Losses, l.network.Loss(weights, digits.All()))
		}
	}
	return full, batches
}

// digitsStudies fit one run with a 20% cooldown, and predict five other schedules
// at the same length and at three times that. Every run draws its own batches.
func digitsStudies() []study {
	fromFull, fromBatches := study{name: "Digits: the loss of all the data", bars: curvesHold()}, study{name: "Digits: the loss of each batch"}
	for _, l := range learners {
		var unknown []schedule.Run
		for _, updates := range []int{l.updates, 3 * l.updates} {
			for _, shape := range []schedule.Shape{{}, schedule.Cooldown(0.5), schedule.Cooldown(1), schedule.SqrtCooldown(0.2), schedule.Cosine(0.1)} {
				run, _ := l.train(shape, updates)
				unknown = append(unknown, run)
			}
		}
		full, batches := l.train(schedule.Cooldown(0.2), l.updates)
		fromFull.trials = append(fromFull.trials, trial{l.name, []schedule.Run{full}, unknown, l.updates / 5})
		fromBatches.trials = append(fromBatches.trials, trial{l.name, []schedule.Run{batches}, unknown, l.updates / 5})
	}
	return []study{fromFull, fromBatches}
}
