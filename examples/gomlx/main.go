// Gomlx measures a GoMLX model as it trains. It is a module of its own, so run
// it from its folder:
//
//	go run .
//
// It trains a small network on the digits with Adam, follows χ under Adam's
// preconditioner, and prints the noise of each layer. It ends with a forecast of
// keeping the settings, decaying the step, growing the batch and cooling down,
// beside a paired trial of the same four. It uses GoMLX's pure-Go backend, and so
// needs no cgo.
//
// For a model of your own, copy adapter.go as it is, and follow glue.go.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/seeds"
)

// A plan sizes the experiment.
type plan struct {
	steps  int             // before the checkpoint
	budget forecast.Budget // of each setting after it
	runs   int             // of each setting in the trial
}

func main() {
	p := plan{steps: 800, budget: forecast.Budget{Examples: 3200}, runs: 16}
	if err := exceptions.TryCatch[error](func() { run(os.Stdout, p) }); err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, p plan) (forecasted, measured forecast.Comparison) {
	variables := model.NewStore()
	variables.SetParam(model.ParamInitialSeed, int64(1))
	l := newLearner(gobackend.GetBackend(), variables)

	fmt.Fprintf(w, "A ReLU network on handwritten digits, by Adam with learning rate %v and batch %d.\n\n", learningRate, batchSize)
	forecasted, measured = study(context.Background(), w, l, p, seeds.New(seeds.Derive("gomlx")))
	fmt.Fprintf(w, "\n%v\n\n%v\n", forecasted, measured)
	return forecasted, measured
}

func printProgress(w io.Writer, step int, loss float64, r regime.Report) {
	chi := r.NoiseToSignal
	fmt.Fprintf(w, "step %4d  loss %.3f  χ %-20s  %v\n", step, loss, fmt.Sprintf("%.3g [%.3g, %.3g]", chi.Estimate, chi.Low, chi.High), r.Regime)
}

// must and check panic with an error, as GoMLX itself does, and main reports it.
func must[V any](value V, err error) V {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
