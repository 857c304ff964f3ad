package main

import (
	"fmt"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime"
)

// Workers count as identical when the two squared norms agree to this share.
// Their difference is then rounding, which would read as χ near 0.
const identicalWithin = 1e-6

// A follower pools the entries of a log.
type follower struct {
	population       int
	monitor          estimator.Monitor
	measured         bool // whether the monitor holds a step
	measuredStep     int  // the newest that it holds
	previous, latest entry
	counts
}

type counts struct {
	Overflowed int `json:"overflowed"`
	Identical  int `json:"identical"`
	Restarts   int `json:"restarts"`
}

func (c counts) String() string {
	text := fmt.Sprintf("%d overflowed, %d with identical workers", c.Overflowed, c.Identical)
	if c.Identical > 0 {
		text += " (does each draw its own examples?)"
	}
	return text
}

func (f *follower) add(e entry) error {
	if e.overflowed { // its number says nothing: trainers often use it again
		f.Overflowed++
		return nil
	}
	f.previous, f.latest = f.latest, e
	if f.previous != (entry{}) && e.step <= f.previous.step {
		f.monitor.Reset()
		f.measured, f.previous = false, entry{}
		f.Restarts++
	}
	if math.Abs(e.meanSquaredNorm-e.squaredNormOfMean) <= identicalWithin*e.meanSquaredNorm {
		f.Identical++
		return nil
	}
	// A Contract counts whole examples, and V is proportional to their number.
	whole := math.Round(e.rowSize)
	if batch := e.workers * int(whole); 0 < f.population && f.population < batch {
		return fmt.Errorf("its batch of %d exceeds -population %d", batch, f.population)
	}
	moments, err := estimator.FromNorms(e.workers, e.meanSquaredNorm, e.squaredNormOfMean,
		estimator.Contract{RowSize: int(whole), Population: f.population})
	if err != nil {
		return err
	}
	moments.ExampleVariance *= e.rowSize / whole
	f.measured, f.measuredStep = true, e.step
	return f.monitor.Add(moments)
}

// A reading is the report at the newest step that could be measured.
type reading struct {
	step   int
	counts counts
	report regime.Report
}

func (f *follower) read() (reading, error) {
	if !f.measured {
		return reading{}, fmt.Errorf("the log has no step to measure: %v", f.counts)
	}
	noise, err := f.monitor.Noise()
	if err != nil {
		return reading{}, err
	}
	batch := math.Round(max(f.previous.batch(), f.latest.batch()))
	report, err := regime.Diagnose(noise, regime.Run{Batch: int(batch)})
	return reading{f.measuredStep, f.counts, report}, err
}
