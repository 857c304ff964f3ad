// Train shows the library inside a training loop, and then puts its advice to
// the test.
//
//	train [-out DIR]
//
// It trains softmax regression on the digits with a tracker; loop.go is the
// part to copy. From a checkpoint it then predicts what keeping the settings,
// decaying the step and growing the batch would each gain, runs all three on
// shared streams, and prints prediction beside outcome, per step and per
// example. The prediction looks one step ahead, so a longer run can overturn it.
//
// With -out it draws χ with its band, and the branches, as train.png.
package main

import (
	"context"
	"fmt"
	"io"
	"sync"
	"text/tabwriter"

	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/internal/digits"
	"github.com/gradregime/gradregime/regime"
)

const usage = `usage: train [-out DIR]

Tracks χ through a training run, then branches into keep, decay and grow and
prints prediction beside outcome. With -out, draws train.png in DIR.
`

const (
	trackerDecay   = 0.99
	leverRatio     = 4 // decay divides the step by this, and grow multiplies the batch
	reportInterval = 10
	lossInterval   = 20
)

// A plan sizes the experiment.
type plan struct {
	steps       int // before the checkpoint
	branchSteps int // after it, at the larger batch
	firstSteps  int // replicates of the first step after it
	replicates  int // of the whole branch
}

func (p plan) branchExamples() int { return p.branchSteps * leverRatio * digits.Batch }

func main() {
	figure.Main("train", usage, figure.NoArguments(func(w io.Writer, out figure.Output) error {
		return run(w, out, plan{steps: 1000, branchSteps: 200, firstSteps: 400, replicates: 24})
	}))
}

func run(w io.Writer, out figure.Output, p plan) error {
	e, err := runExperiment(context.Background(), p)
	if err != nil {
		return err
	}
	e.print(w, p)
	return out.Save("train.png", e.panels(p)...)
}

type experiment struct {
	history    []record
	prediction prediction
	branches   [3]branch
}

// A record sets the tracker's report beside what only a small problem can know.
type record struct {
	report         regime.Report
	loss, exactChi float64
}

func runExperiment(ctx context.Context, p plan) (e experiment, err error) {
	t, err := newTraining()
	if err != nil {
		return e, err
	}
	for range p.steps / reportInterval {
		report, err := t.train(reportInterval)
		if err != nil {
			return e, err
		}
		exact, err := digits.ExactMoments(t.Weights)
		if err != nil {
			return e, err
		}
		e.history = append(e.history, record{report, digits.Loss(t.Weights, digits.All()), exact.ExampleVariance / exact.Signal / digits.Batch})
	}

	// A real run would write these bytes to a file, and branch in other processes.
	checkpoint, err := t.save()
	if err != nil {
		return e, err
	}
	if t, err = restore(checkpoint); err != nil {
		return e, err
	}
	if e.prediction, err = predict(ctx, t); err != nil {
		return e, err
	}
	var branches sync.WaitGroup
	for i, lever := range e.prediction.exact.Outcomes {
		branches.Go(func() { e.branches[i] = runBranch(t.Weights, lever, p) })
	}
	branches.Wait()
	return e, nil
}

func (e experiment) print(w io.Writer, p plan) {
	fmt.Fprintf(w, "Softmax regression on handwritten digits, by SGD with step size %v and batch %d.\n", digits.Step, digits.Batch)
	fmt.Fprintf(w, "The tracker has decay %v. It describes a window, and so lags the exact χ.\n\n", trackerDecay)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "step\tloss\ttracked χ\texact χ\tregime")
	for i, r := range e.history {
		if chi := r.report.NoiseToSignal; i&(i+1) == 0 || i == len(e.history)-1 { // at doubling intervals
			fmt.Fprintf(table, "%d\t%.3f\t%.3g [%.3g, %.3g]\t%.3g\t%v\n", r.report.Steps, r.loss, chi.Estimate, chi.Low, chi.High, r.exactChi, r.report.Regime)
		}
	}
	table.Flush()
	fmt.Fprintf(w, "\nThe report at the checkpoint, step %d:\n%v\n", p.steps, e.prediction.report)
	fmt.Fprintf(w, "\nFrom there, three branches on shared streams. The bound is Equation 13.2, from the\n"+
		"tracker's interval and from the exact moments. Measurements are means ± a standard\n"+
		"error, of %d first steps and of %d longer runs.\n", p.firstSteps, p.replicates)
	for _, b := range budgets(p) {
		b.print(w, e.prediction, e.branches)
	}
}
