package main

import (
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/seeds"
)

const (
	earliest   = 20 // the first checkpoint
	shortest   = 24 // the first horizon, in steps of the run's own batch
	leverRatio = 4
	hidden     = 32
)

// A run is one way of training on the digits.
type run struct {
	name      string
	network   digits.Network
	optimizer digits.Optimizer
}

func trainingRuns() (runs []run) {
	for _, n := range []struct {
		name         string
		network      digits.Network
		step, adamLR float64
	}{
		{"ReLU", digits.Network{Hidden: hidden, Activation: digits.ReLU}, 0.2, 0.003},
		{"tanh", digits.Network{Hidden: hidden, Activation: digits.Tanh}, 0.2, 0.003},
		{"softmax", digits.Network{}, 0.5, 0.01},
	} {
		runs = append(runs,
			run{n.name + ", SGD", n.network, digits.Optimizer{Method: momentum.Method{Step: n.step}}},
			run{n.name + ", momentum", n.network, digits.Optimizer{Method: momentum.Method{Step: n.step / 4, Beta: 0.9}}},
			run{n.name + ", Adam", n.network, digits.Optimizer{Method: momentum.Method{Step: n.adamLR, Beta: 0.9}, Adam: true}},
		)
	}
	return runs
}

// contests trains to each checkpoint, and holds a contest there for each horizon.
func (r run) contests(checkpoints, horizons []int) (contests []contest) {
	g := seeds.New(seeds.Derive("forecast calibration: " + r.name))
	weights, steps := r.network.Start(g), 0
	for _, checkpoint := range checkpoints {
		for ; steps < checkpoint; steps++ {
			r.optimizer.Update(weights, r.network.Gradient(nil, weights, digits.Draw(digits.Batch, g)))
		}
		spectra := r.surveys(weights, g)
		for _, horizon := range horizons {
			c, budget := contest{run: r.name, checkpoint: checkpoint, horizon: horizon}, forecast.Budget{Examples: horizon * digits.Batch}
			for i, spectrum := range spectra {
				c.forecasts[i] = must(spectrum.Compare(budget, r.settings()[:changes]))
				c.verdicts[i] = must(spectrum.Compare(budget, r.settings()[:levers]))
				c.sweeps[i] = must(spectrum.Compare(budget, r.sweep()))
			}
			c.oneStep = r.oneStepLever(weights, spectra[allData])
			c.measured, c.losses = r.measure(weights, budget, g)
			contests = append(contests, c)
		}
	}
	return contests
}

// settings returns the three levers, seven other changes, and the rest of the sweep.
func (r run) settings() []forecast.Setting {
	now := forecast.Setting{Method: r.optimizer.Method, Batch: digits.Batch}
	if r.optimizer.Adam {
		now.Method.Step *= 1 - now.Method.Beta
	}
	scaled := func(name string, step, batch float64) forecast.Setting {
		return forecast.Setting{Name: name, Method: momentum.Method{Step: step * now.Method.Step, Beta: now.Method.Beta}, Batch: int(batch * digits.Batch)}
	}
	atEqualSpeed := func(name string, beta float64) forecast.Setting {
		return forecast.Setting{Name: name, Method: momentum.Method{Step: now.Method.Step * (1 - beta) / (1 - now.Method.Beta), Beta: beta}, Batch: digits.Batch}
	}
	return append(now.Levers(leverRatio),
		scaled("step ÷ 2", 0.5, 1), scaled("step × 2", 2, 1), scaled("batch ÷ 2", 1, 0.5), scaled("batch × 2", 1, 2), scaled("both × 4", 4, 4),
		atEqualSpeed("β = 0.5", 0.5), atEqualSpeed("β = 0.95", 0.95),
		scaled("step × 4", 4, 1), scaled("step × 8", 8, 1), scaled("step × 16", 16, 1))
}

// sweep returns the settings that change nothing but the step.
func (r run) sweep() []forecast.Setting {
	return slices.DeleteFunc(r.settings(), func(s forecast.Setting) bool {
		return s.Batch != digits.Batch || s.Method.Beta != r.optimizer.Method.Beta
	})
}

func (r run) precondition(rows []float64, c estimator.Contract) []float64 {
	if !r.optimizer.Adam {
		return nil
	}
	return must(r.optimizer.State(digits.Batch).Precondition(nil, estimator.Flat(rows, r.network.Dim()), c))
}

// The surveys of each checkpoint. The others each differ from the first in one way.
const (
	allData       = iota // every example is a row, and all give the curvature
	quadratic            // without Options.CrossEntropy
	inParts              // the rows are the means of 16 parts of the data
	fewRows              // 16 rows of 128 examples, drawn with replacement
	fewCurvatures        // the curvature from 512 examples
	surveys
)

func (r run) surveys(weights []float64, g *seeds.Generator) [surveys]forecast.Spectrum {
	n, all := r.network, digits.All()
	survey := func(curvatureBatch []int, rows []float64, c estimator.Contract, crossEntropy bool) forecast.Spectrum {
		c.Precondition = r.precondition(rows, c)
		h := regime.Products(n.GaussNewton(weights, curvatureBatch), n.Dim())
		return must(forecast.Survey(context.Background(), h, estimator.Flat(rows, n.Dim()), c, forecast.Options{CrossEntropy: crossEntropy, Loss: n.Loss(weights, all)}))
	}
	shuffled := rand.New(g).Perm(digits.Examples)
	everyRow, census := n.Rows(nil, weights, shuffled, 1), estimator.Contract{Population: digits.Examples}
	var parts []float64
	var sizes []int
	for part := range slices.Chunk(shuffled, digits.Examples/16+1) {
		parts, sizes = append(parts, n.Gradient(nil, weights, part)...), append(sizes, len(part))
	}
	return [...]forecast.Spectrum{
		allData:       survey(all, everyRow, census, true),
		quadratic:     survey(all, everyRow, census, false),
		inParts:       survey(all, parts, estimator.Contract{RowSizes: sizes, Population: digits.Examples}, true),
		fewRows:       survey(all, n.Rows(nil, weights, digits.Draw(16*128, g), 128), estimator.Contract{RowSize: 128}, true),
		fewCurvatures: survey(digits.Draw(512, g), everyRow, census, true),
	}
}

// oneStepLever gives the descent bound its best chance: exact moments, the top
// curvature, and momentum's effective step.
func (r run) oneStepLever(weights []float64, spectrum forecast.Spectrum) regime.Lever {
	root := r.precondition(r.network.Rows(nil, weights, digits.All(), 1), estimator.Contract{Population: digits.Examples})
	for j, p := range root {
		root[j] = math.Sqrt(p)
	}
	variance, signal := r.network.ExactMoments(weights, root)
	modes, now := spectrum.Modes(), r.settings()[regime.Keep].Method
	state := regime.State{GradNorm: math.Sqrt(signal), EstimatorVariance: variance / digits.Batch, Smoothness: modes[len(modes)-1].Curvature}
	return must(state.Compare(regime.Choice{Step: now.Step / (1 - now.Beta), Batch: digits.Batch, Ratio: leverRatio, TimePerExample: 1})).BestPerExample
}

// measure runs the paired trial. It also returns each setting's loss, run by run.
func (r run) measure(start []float64, budget forecast.Budget, g *seeds.Generator) (forecast.Comparison, [][]float64) {
	settings := r.settings()
	losses, gradient, all := make([][]float64, len(settings)), make([]float64, len(start)), digits.All()
	trial := forecast.Trial{Examples: digits.Examples, Run: func(s forecast.Setting, batches iter.Seq[[]int]) (float64, error) {
		weights, optimizer, trained := slices.Clone(start), r.optimizer.Clone(), false
		optimizer.Rest()
		if optimizer.Method = s.Method; optimizer.Adam {
			optimizer.Method.Step /= 1 - s.Method.Beta
		}
		for batch := range batches {
			optimizer.Update(weights, r.network.Gradient(gradient, weights, batch))
			trained = true
		}
		loss := r.network.Loss(weights, all)
		if i := slices.Index(settings, s); trained {
			losses[i] = append(losses[i], loss)
		}
		return loss, nil
	}}
	return must(trial.Compare(context.Background(), budget, settings, g)), losses
}
