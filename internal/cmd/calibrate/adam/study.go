package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gradregime/gradregime/estimator"
)

const (
	batch       = 32
	early, late = 20, 1500 // steps
	realUpdates = 2000     // behind each truth
)

func equalRows(n, size int) design {
	return design{name: fmt.Sprintf("%d rows of %d", n, size), sizes: slices.Repeat([]int{size}, n)}
}

var (
	usualRows = []design{
		equalRows(256, 1),
		equalRows(64, batch),
		{name: "60 unequal rows", sizes: slices.Repeat([]int{1, 4, 0, 16, 43}, 12)},
		{name: "16 rows of 112 from an epoch", sizes: slices.Repeat([]int{112}, 16), shuffled: true},
	}
	fewRows   = []design{equalRows(32, 1), equalRows(8, 8)}
	largeRows = []design{equalRows(16, 8*batch), equalRows(16, 32*batch)}

	// The fewer the rows, the more the checks can be misled.
	checkedRows = []design{equalRows(2, 16), equalRows(16, 1), equalRows(8, 8), equalRows(16, 16)}
)

// A study takes the readings of one model.
type study struct {
	trials   int
	heldOut  bool
	readings []reading
}

// train runs Adam in each of several ways, and takes readings as it goes.
func (s *study) train(m model, beta2 float64) {
	start := func(label string, adam estimator.Adam) *run {
		adam.Beta2 = beta2
		return newRun(m, adam, fmt.Sprintf("%s, β₂ %v, %s", m.name, beta2, label))
	}
	plain := start("plain", estimator.Adam{Batch: batch})
	s.follow(plain, 2)
	s.measure(plain, lot{firstSteps, usualRows})
	var norm float64
	for _, steps := range []int{early, late} {
		s.follow(plain, steps)
		s.measure(plain, lot{unclipped, usualRows}, lot{smallSamples, fewRows}, lot{tooLarge, largeRows})

		norm = plain.checkpoint().norm()
		clipped := start(fmt.Sprint("clipped to a twentieth of the norm at step ", steps), estimator.Adam{Batch: batch, Clip: norm / 20})
		s.follow(clipped, steps)
		s.measure(clipped, lot{alwaysClipped, usualRows})
		untold := clipped.adam
		untold.Clip = 0
		s.tryChecks(lot{untoldClipping, checkedRows[2:]}, clipped.checkpoint(), untold, 1, s.trials)
		s.tryChecks(lot{untoldToFew, checkedRows[:2]}, clipped.checkpoint(), untold, 1, s.trials)
	}
	for _, size := range []int{8 * batch, batch / 8} {
		changed := *plain
		changed.adam.Batch, changed.label = size, fmt.Sprintf("%s, then batch %d", plain.label, size)
		s.tryChecks(lot{changedBatch, checkedRows}, changed.checkpoint(), changed.adam, 1, s.trials)
		s.measure(&changed, lot{newBatch, usualRows[:1]})
	}

	sometimes := start("clipped at the usual norm", estimator.Adam{Batch: batch, Clip: norm})
	s.follow(sometimes, late)
	s.measure(sometimes, lot{sometimesClipped, usualRows})

	maximum := start("AMSGrad", estimator.Adam{Batch: batch, AMSGrad: true})
	s.follow(maximum, late)
	s.measure(maximum, lot{amsgrad, usualRows})

	wide := start("batch 512", estimator.Adam{Batch: 512})
	wide.trainTo(100)
	s.measure(wide, lot{underOneBatch, []design{equalRows(64, 1), equalRows(16, 16)}})
}

// follow trains up to a step, and tries the checks on the way: at each of the
// first steps, and then a fifth further each time.
func (s *study) follow(r *run, steps int) {
	for r.adam.Steps < steps {
		r.trainTo(min(steps, r.adam.Steps+1+r.adam.Steps/5))
		c, g := r.checkpoint(), laterSteps
		if r.adam.Steps <= early {
			g = earlySteps
		}
		if r.adam.Clip == 0 || r.name != oneLargeFeature {
			s.tryChecks(lot{g, checkedRows}, c, r.adam, 1, 2)
		}
		if r.adam.Steps > 2 && r.adam.Clip == 0 {
			s.tryChecks(lot{untoldScale, checkedRows}, c, r.adam, 1024, 1)
		}
	}
}

// tryChecks counts the refusals of rows that carry a loss scale, which the contract leaves out.
func (s *study) tryChecks(l lot, c checkpoint, adam estimator.Adam, lossScale float64, trials int) {
	for _, d := range l.designs {
		r := reading{group: l.group, setting: c.describe(d), trials: trials}
		for range trials {
			sample, contract := c.sample(d)
			contract.Factor = 1 / lossScale
			if _, err := adam.Precondition(nil, sample, contract); refused(err) {
				r.refused++
			}
		}
		s.readings = append(s.readings, r)
	}
}

// A lot is the designs that count towards one row of the table.
type lot struct {
	group   *group
	designs []design
}

// measure holds estimates from fresh rows against the run's real next updates.
func (s *study) measure(run *run, lots ...lot) {
	c := run.checkpoint()
	variance, signal := c.truth(realUpdates)
	noiseScale := variance / max(signal, 0)
	for _, l := range lots {
		if s.heldOut && l.group.barred {
			l.group = untuned
		}
		if run.adam.Clip > 0 && run.name == oneLargeFeature {
			l.group = lopsided
		}
		for _, d := range l.designs {
			r := reading{group: l.group, setting: c.describe(d), trials: s.trials}
			for range s.trials {
				sample, contract := c.sample(d)
				var err error
				if contract.Precondition, err = c.adam.Precondition(nil, sample, contract); refused(err) {
					r.refused++
					continue
				}
				noise, err := estimator.Estimate(sample, contract)
				if err != nil {
					panic(err)
				}
				r.ratios += noise.Moments.ExampleVariance / variance
				if noise.NoiseScale.Low <= noiseScale && noiseScale <= noise.NoiseScale.High {
					r.covered++
				}
			}
			s.readings = append(s.readings, r)
		}
	}
}

// refused tells the findings of the checks from errors that this program must not cause.
func refused(err error) bool {
	if err != nil && !errors.Is(err, estimator.ErrInvalidArgument) {
		panic(err)
	}
	return err != nil
}
