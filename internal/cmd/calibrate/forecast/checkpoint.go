package main

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/seeds"
)

const (
	trialRuns = 8
	mostDepth = 24
)

// The surveys of each checkpoint. The others each differ from the first in one way.
const (
	allData       = iota // the rows hold every example
	quadratic            // without Options.CrossEntropy
	ageUnknown           // without Options.StepSum
	fewRows              // 16 rows of 128 examples, drawn with replacement
	fewCurvatures        // the curvature from 512 examples
	surveys
)

// A checkpoint is a run after some steps.
type checkpoint struct {
	run
	steps   int
	weights []float64
}

// contests trains to each checkpoint, and holds a contest there for each horizon.
func (r run) contests(keep folder) (contests []contest) {
	g := seeds.New(seeds.Derive("forecast calibration: " + r.name))
	c := checkpoint{run: r, weights: r.model.Start(g)}
	for _, steps := range r.checkpoints {
		train := func() {
			for ; c.steps < steps; c.steps++ {
				c.optimizer.Update(c.weights, r.model.Gradient(nil, c.weights, r.draw(batch, g)))
			}
		}
		label := fmt.Sprintf("%s, step %d", r.name, steps)
		spectra := kept(keep, "surveys of "+label, func(g *seeds.Generator) [surveys]forecast.Spectrum { train(); return c.surveys(g) })
		for _, horizon := range r.horizons {
			budget := forecast.Budget{Examples: horizon * batch}
			next := contest{run: r, checkpoint: steps, horizon: horizon}
			for i, spectrum := range spectra {
				next.forecasts[i] = must(spectrum.Compare(budget, r.settings()))
				next.verdicts[i] = must(spectrum.Compare(budget, r.settings()[:levers]))
			}
			next.measured = kept(keep, "trial of "+next.String(), func(g *seeds.Generator) forecast.Comparison { train(); return c.measure(budget, g) })
			contests = append(contests, next)
		}
	}
	return contests
}

// A folder keeps costly results between runs of the command, unless it is empty.
type folder string

// kept returns what work gives on the stream of a label.
func kept[T any](dir folder, label string, work func(*seeds.Generator) T) (result T) {
	path := filepath.Join(string(dir), label+".json")
	if dir != "" {
		if data, err := os.ReadFile(path); err == nil {
			return *must(&result, json.Unmarshal(data, &result))
		}
	}
	result = work(seeds.New(seeds.Derive(label)))
	if dir != "" {
		must(path, os.WriteFile(path, must(json.Marshal(result)), 0o644))
	}
	return result
}

func (f *family) draw(size int, g *seeds.Generator) []int {
	drawn, uniform := make([]int, size), rand.New(g)
	for i := range drawn {
		drawn[i] = uniform.IntN(f.examples)
	}
	return drawn
}

func (f *family) all() []int {
	all := make([]int, f.examples)
	for i := range all {
		all[i] = i
	}
	return all
}

func (c checkpoint) rows(examples []int, rowSize int) estimator.Sample {
	var rows [][]float64
	for part := range slices.Chunk(examples, rowSize) {
		rows = append(rows, c.model.Gradient(nil, c.weights, part))
	}
	return estimator.Rows(rows)
}

// curvature remembers its products, since surveys of the same rows ask for the same.
func (c checkpoint) curvature(examples int, g *seeds.Generator) regime.Hessian {
	multiply, dim := c.model.GaussNewton(c.weights, rand.New(g).Perm(c.examples)[:examples]), c.model.Dim()
	fingerprint, known := make([]float64, dim), map[float64][]float64{}
	g.FillNormal(fingerprint, 0, 1)
	return regime.Products(func(dst, v []float64) {
		key := floats.Dot(fingerprint, v)
		if known[key] == nil {
			multiply(dst, v)
			known[key] = slices.Clone(dst)
		}
		copy(dst, known[key])
	}, dim)
}

func (c checkpoint) surveys(g *seeds.Generator) [surveys]forecast.Spectrum {
	usual := forecast.Options{
		Loss: c.model.Loss(c.weights, c.all()), CrossEntropy: true, StepSum: float64(c.steps) * c.optimizer.Method.Step,
		CurvatureExamples: c.curvatureExamples, Horizon: forecast.Budget{Examples: slices.Max(c.horizons) * batch}, Settings: c.settings()[:levers], Depth: mostDepth,
	}
	if c.optimizer.Adam {
		usual.Adam = new(c.optimizer.State(batch))
	}
	if c.optimizer.WeightDecay > 0 {
		usual.Parameters = c.weights
	}
	plain, ageless, thin := usual, usual, usual
	plain.CrossEntropy, ageless.StepSum, thin.CurvatureExamples = false, 0, 512

	h := c.curvature(c.curvatureExamples, g)
	every, census := c.rows(rand.New(g).Perm(c.examples), c.rowSize), estimator.Contract{RowSize: c.rowSize, Population: c.examples}
	ctx := context.Background()
	return [...]forecast.Spectrum{
		allData:       must(forecast.Survey(ctx, h, every, census, usual)),
		quadratic:     must(forecast.Survey(ctx, h, every, census, plain)),
		ageUnknown:    must(forecast.Survey(ctx, h, every, census, ageless)),
		fewRows:       must(forecast.Survey(ctx, h, c.rows(c.draw(16*128, g), 128), estimator.Contract{RowSize: 128}, usual)),
		fewCurvatures: must(forecast.Survey(ctx, c.curvature(thin.CurvatureExamples, g), every, census, thin)),
	}
}

// measure runs the paired trial. The optimiser keeps its state, as in a real run.
func (c checkpoint) measure(budget forecast.Budget, g *seeds.Generator) forecast.Comparison {
	gradient, all := make([]float64, len(c.weights)), c.all()
	trial := forecast.Trial{Examples: c.examples, Runs: trialRuns, Run: func(s forecast.Setting, batches iter.Seq[[]int]) (float64, error) {
		weights, optimizer := slices.Clone(c.weights), c.optimizer.Clone()
		optimizer.Method, optimizer.WeightDecay, optimizer.Clip = s.Method, s.WeightDecay, s.Clip
		for batch := range batches {
			optimizer.Method.Step = s.Rate()
			optimizer.Update(weights, c.model.Gradient(gradient, weights, batch))
		}
		return c.model.Loss(weights, all), nil
	}}
	return must(trial.Compare(context.Background(), budget, c.settings(), g))
}
