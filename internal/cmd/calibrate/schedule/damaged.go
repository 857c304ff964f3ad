package main

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// A damage changes a log as real training might.
type damage func(run *schedule.Run, g *seeds.Generator)

// damaged does it to the first fitted run, or to all, of the two main studies.
// The losses to predict stay clean.
func (t tables) damaged(name string, all bool, harm damage) study {
	g := seeds.New(seeds.Derive(name))
	trials := slices.Concat(t.threeRuns(), t.oneCooldown())
	for _, one := range trials {
		for i := range one.fitted {
			if i == 0 || all {
				harm(&one.fitted[i], g)
			}
		}
	}
	return study{name, trials, curvesHold()}
}

func noisy(sd float64) damage {
	return func(run *schedule.Run, g *seeds.Generator) {
		for i := range run.Losses {
			run.Losses[i] *= g.Normal(1, sd)
		}
	}
}

// everyUpdate fills in the loss of each update, on a line between the logged ones, and adds noise.
func everyUpdate(sd float64) damage {
	return func(run *schedule.Run, g *seeds.Generator) {
		dense := schedule.Run{Rates: run.Rates}
		for i := range len(run.Steps) - 1 {
			gap := run.Steps[i+1] - run.Steps[i]
			for k := range gap {
				dense.Steps = append(dense.Steps, run.Steps[i]+k)
				dense.Losses = append(dense.Losses, run.Losses[i]+(run.Losses[i+1]-run.Losses[i])*float64(k)/float64(gap))
			}
		}
		noisy(sd)(&dense, g)
		*run = dense
	}
}

// spike raises the loss by half at a share of the run. The excess then falls by
// a factor of e in each stretch of recovery, which is also a share of the run.
func spike(at, recovery float64) damage {
	return func(run *schedule.Run, _ *seeds.Generator) {
		for i, step := range run.Steps {
			if since := float64(step)/float64(len(run.Rates)) - at; since >= 0 {
				run.Losses[i] *= 1 + 0.5*math.Exp(-since/recovery)
			}
		}
	}
}

func (t tables) damagedStudies() []study {
	diverged := t.damaged("A run that diverged", false, spike(0.7, math.Inf(1)))
	diverged.bars = nil
	return []study{
		t.damaged("Noise of 3% on the loss of every update", true, everyUpdate(0.03)),
		t.damaged("Noise of 1% on each logged loss", true, noisy(0.01)),
		t.damaged("A spike halfway", false, spike(0.5, 0.01)),
		t.damaged("A spike during the cooldown", false, spike(0.85, 0.01)),
		diverged,
	}
}
