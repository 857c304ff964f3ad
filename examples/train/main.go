// Train shows the library inside a training loop, and then puts its advice to
// the test.
//
//	train [-out DIR]
//
// It trains softmax regression on the digits while a monitor follows χ. From a
// checkpoint it forecasts what keeping the settings, decaying the step and
// growing the batch would each gain, runs all three in a paired trial, and prints
// forecast beside measurement. The parts to copy are loop.go and decide.go.
//
// With -out it draws χ with its band as train.png, the forecast paths with the
// measurements as forecast.png, and a map of step and batch as map.png.
package main

import (
	"context"
	"fmt"
	"io"

	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/seeds"
)

const usage = `usage: train [-out DIR]

Follows χ through a training run, then prints the forecast beside the measurement
for keeping the settings, decaying the step and growing the batch. With -out,
draws train.png, forecast.png and map.png in DIR.
`

// A plan sizes the experiment.
type plan struct {
	steps   int // before the checkpoint
	horizon int // steps after it, at the larger batch
	runs    int // of each lever
}

func main() {
	figure.Main("train", usage, figure.NoArguments(func(w io.Writer, out figure.Output) error {
		return run(context.Background(), w, out, plan{steps: 1000, horizon: 200, runs: 24})
	}))
}

func run(ctx context.Context, w io.Writer, out figure.Output, p plan) error {
	if err := out.Check("train.png", "forecast.png", "map.png"); err != nil {
		return err
	}
	e, err := runExperiment(ctx, p)
	if err != nil {
		return err
	}
	e.print(w)
	if out == "" {
		return nil // the figures take more trials
	}
	return e.draw(ctx, out)
}

type experiment struct {
	plan
	history []record

	// These describe the checkpoint.
	weights  []float64
	report   regime.Report
	spectrum forecast.Spectrum
	grid     forecast.Comparison
	contests [2]contest
}

func runExperiment(ctx context.Context, p plan) (e experiment, err error) {
	e.plan = p
	t := newTraining()
	if e.history, err = follow(t, p.steps); err != nil {
		return e, err
	}

	// A real run would write these bytes to a file, and branch in other processes.
	checkpoint, err := t.save()
	if err != nil {
		return e, err
	}
	if t, err = restore(checkpoint); err != nil {
		return e, err
	}
	e.weights = t.Weights

	if e.spectrum, err = survey(ctx, t.Weights, p.steps); err != nil {
		return e, err
	}
	curvature, err := regime.TopCurvature(ctx, regime.Products(digits.Network{}.GaussNewton(t.Weights, digits.All()), digits.Dim), 100, seeds.New(0))
	if err != nil {
		return e, err
	}
	if e.report, err = t.diagnose(regime.Run{Batch: digits.Batch, Step: digits.Step, Smoothness: curvature.Top}); err != nil {
		return e, err
	}
	examples := p.horizon * leverRatio * digits.Batch
	e.contests = [...]contest{
		{unit: "step", size: p.horizon},
		{unit: "example", size: examples},
	}
	for i := range e.contests {
		if err := e.contests[i].hold(ctx, e.spectrum, t.Weights, p.runs); err != nil {
			return e, err
		}
	}
	e.grid, err = e.spectrum.Compare(forecast.Budget{Examples: examples}, grid())
	return e, err
}

func (e experiment) print(w io.Writer) {
	fmt.Fprintf(w, "Softmax regression on handwritten digits, by SGD with step size %v and batch %d.\n\n", digits.Step, digits.Batch)
	printHistory(w, e.history)
	fmt.Fprintf(w, "\nThe report at the checkpoint, step %d:\n%v\n", e.steps, e.report)
	fmt.Fprintf(w, "\nFrom there, a survey forecasts %d settings.\n%v\n", len(e.grid.Results), e.grid)
	fmt.Fprintf(w, "\nLast, the three levers: forecast, and measured in %d paired runs, with 95%% intervals.\n", e.runs)
	for _, c := range e.contests {
		c.print(w)
	}
}
