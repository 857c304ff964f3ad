package main

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/digits"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// A branch is what one lever really did after the checkpoint. Replicate r of
// every branch reads the same sequence of examples, so they compare in pairs.
type branch struct {
	regime.Outcome
	firstStep []float64   // the decrease in loss, by replicate
	losses    [][]float64 // by replicate, after each multiple of lossInterval steps
}

func runBranch(start []float64, lever regime.Outcome, p plan) branch {
	all := digits.All()
	loss, exact := digits.Loss(start, all), digits.Gradient(nil, start, all)
	b := branch{Outcome: lever}

	for _, stream := range streams("train first step", p.firstSteps) {
		gradient := digits.Gradient(nil, start, digits.Draw(lever.Batch, stream.Generator()))
		moved := floats.AddScaledTo(make([]float64, digits.Dim), start, -lever.Step, gradient)
		// This part of the decrease has mean 0, and would drown the rest.
		luck := lever.Step * (floats.Dot(exact, gradient) - floats.Dot(exact, exact))
		b.firstStep = append(b.firstStep, loss-digits.Loss(moved, all)-luck)
	}

	for _, stream := range streams("train branch", p.replicates) {
		weights, g, losses := slices.Clone(start), stream.Generator(), []float64{loss}
		for range p.branchExamples() / lever.Batch / lossInterval {
			digits.SGD(weights, lossInterval, lever.Step, lever.Batch, g)
			losses = append(losses, digits.Loss(weights, all))
		}
		b.losses = append(b.losses, losses)
	}
	return b
}

func streams(label string, n int) []*seeds.Sequence {
	return seeds.NewSequence(seeds.Derive(label)).Spawn(n)
}

// lossesAfter returns each replicate's loss after a multiple of lossInterval steps.
func (b branch) lossesAfter(steps int) (losses []float64) {
	for _, path := range b.losses {
		losses = append(losses, path[steps/lossInterval])
	}
	return losses
}

// decreasePerStep returns each replicate's mean decrease in loss over that many steps.
func (b branch) decreasePerStep(steps int) []float64 {
	if steps == 1 {
		return slices.Clone(b.firstStep)
	}
	decrease := b.lossesAfter(0)
	floats.Sub(decrease, b.lossesAfter(steps))
	floats.Scale(1/float64(steps), decrease)
	return decrease
}
