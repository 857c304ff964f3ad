package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime"
)

const (
	// Workers count as identical when the two squared norms agree to this share.
	// Their difference is then rounding, which would read as χ near 0.
	identicalWithin = 1e-6

	// No gradients put the norm of the mean above the mean of the norms, but
	// rounding can. bfloat16 moves a square by up to 2⁻⁷; this allows for two such.
	roundedWithin = 1.0 / 64
)

// A follower pools the entries of a log.
type follower struct {
	population int
	counts

	previous, latest entry   // the newest that did not overflow
	overflowedStep   int     // that of an overflow since latest, or 0
	rounding         float64 // the largest share by which the norms have crossed
	restartCause     string

	monitor      estimator.Monitor
	spacing      spacing // of the steps that the monitor holds
	measuredStep int     // the newest of them
}

type counts struct {
	Overflowed int `json:"overflowed"`
	Identical  int `json:"identical"`
	Rounded    int `json:"rounded"`
	Restarts   int `json:"restarts"`
}

func (c counts) skipped() int { return c.Overflowed + c.Identical + c.Rounded }

func (c counts) String() string {
	text := fmt.Sprintf("%d overflowed, %d with identical workers", c.Overflowed, c.Identical)
	if c.Rounded > 0 {
		text += fmt.Sprintf(", %d with workers that differ by no more than rounding", c.Rounded)
	}
	if c.Identical+c.Rounded > 0 {
		text += " (does each draw its own examples?)"
	}
	return text
}

func (f *follower) measured() bool { return len(f.spacing) > 0 }

func (f *follower) add(e entry) error {
	if e.overflowed { // its number restarts nothing: trainers often use it again
		f.Overflowed++
		f.overflowedStep = e.step
		return nil
	}
	steps := f.advance(e)
	spread := e.meanSquaredNorm - e.squaredNormOfMean
	switch size := e.meanSquaredNorm; {
	case math.Abs(spread) <= identicalWithin*size:
		f.Identical++
	case spread < -roundedWithin*size:
		return fmt.Errorf("squared_norm_of_mean is %g, above mean_squared_norm of %g by more than rounding; are they swapped?", e.squaredNormOfMean, size)
	case spread <= 2*f.rounding*size: // rounding that lowers the spread raises it as often
		f.rounding = max(f.rounding, -spread/size)
		f.Rounded++
	default:
		f.spacing.add(steps)
		return f.measure(e)
	}
	return nil
}

// advance makes e the latest entry, and returns the steps since the line
// before it, or 0 if it begins a run.
func (f *follower) advance(e entry) (steps int) {
	overflowedStep, rateDropped := f.overflowedStep, f.rateDropsAt(e)
	f.previous, f.latest, f.overflowedStep = f.latest, e, 0
	switch {
	case f.previous == entry{}:
		return 0
	case e.step <= f.previous.step:
		f.restart("The step numbers went back")
		f.previous = entry{}
		return 0
	case rateDropped:
		f.restart("The learning rate dropped")
	}
	if overflowedStep < e.step {
		return e.step - max(f.previous.step, overflowedStep)
	}
	return e.step - f.previous.step
}

// rateDropsAt says whether a steady learning rate halves at once. That changes
// χ faster than the monitor can notice; a smooth decay does not, even at its end.
func (f *follower) rateDropsAt(e entry) bool {
	steady := math.Abs(f.latest.rate-f.previous.rate) <= 0.1*f.latest.rate
	return steady && 0 < e.rate && e.rate <= f.latest.rate/2
}

func (f *follower) restart(cause string) {
	f.monitor.Reset()
	f.spacing, f.restartCause = nil, cause
	f.Restarts++
}

func (f *follower) measure(e entry) error {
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
	f.measuredStep = e.step
	return f.monitor.Add(moments)
}

// A reading is the report at the newest step that could be measured.
type reading struct {
	step         int
	counts       counts
	restartCause string
	report       regime.Report
}

func (f *follower) read() (reading, error) {
	if f.latest == (entry{}) && f.Overflowed == 0 {
		return reading{}, errors.New("the log has no step to measure: no line gives mean_squared_norm and squared_norm_of_mean")
	}
	if !f.measured() {
		return reading{}, fmt.Errorf("the log has no step to measure: %v; a norm that is empty or not finite counts as an overflow", f.counts)
	}
	noise, err := f.monitor.Noise()
	if err != nil {
		return reading{}, err
	}
	batch := math.Round(max(f.previous.batch(), f.latest.batch()))
	report, err := regime.Diagnose(noise, regime.Run{Batch: int(batch), Population: f.population})
	report.RecentSteps = f.spacing.span(report.RecentSteps)
	return reading{f.measuredStep, f.counts, f.restartCause, report}, err
}
