package main

import (
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/examples/language"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

const (
	batch      = 32
	leverRatio = 4
)

type model interface {
	Dim() int
	Start(g *seeds.Generator) []float64
	Loss(weights []float64, batch []int) float64
	Gradient(dst, weights []float64, batch []int) []float64
	GaussNewton(weights []float64, batch []int) func(dst, v []float64)
}

// A family is a data set, and how the runs on it are examined.
type family struct {
	name        string
	examples    int
	checkpoints []int
	horizons    []int // in steps of the run's own batch

	rowSize           int // of the rows that hold all the data
	curvatureExamples int

	// changes returns settings to try beside the levers.
	changes func(now forecast.Setting, adam bool) []forecast.Setting
}

var (
	small = &family{
		name: "Small models", examples: digits.Examples, checkpoints: []int{20, 200, 1000, 3000}, horizons: []int{24, 100, 400},
		rowSize: 1, curvatureExamples: digits.Examples, changes: smallChanges,
	}
	languages = &family{
		name: "Language models", examples: language.Examples, checkpoints: []int{100, 400, 1500, 4000}, horizons: []int{100, 400},
		rowSize: batch, curvatureExamples: 4096, changes: languageChanges,
	}
)

// A run is one way of training a model.
type run struct {
	name string
	*family
	model     model
	optimizer digits.Optimizer
}

func trainingRuns() []run {
	sgd := func(step, beta, clip float64) digits.Optimizer {
		return digits.Optimizer{Method: momentum.Method{Step: step, Beta: beta}, Clip: clip}
	}
	adamW := func(rate, beta2, decay, clip float64) digits.Optimizer {
		return digits.Optimizer{Method: momentum.Method{Step: rate, Beta: 0.9}, Adam: true, Beta2: beta2, WeightDecay: decay, Clip: clip}
	}
	relu, tanh, softmax := digits.Network{Hidden: 32, Activation: digits.ReLU}, digits.Network{Hidden: 32, Activation: digits.Tanh}, digits.Network{}
	return []run{
		{"4 characters, AdamW", languages, language.Model{Context: 4, Embedding: 8, Hidden: 48}, adamW(0.005, 0.95, 0.1, 1)},
		{"3 characters, AdamW, always clipped", languages, language.Model{Context: 3, Embedding: 8, Hidden: 24}, adamW(0.01, 0.95, 0.1, 0.25)},
		{"6 characters, AdamW, low rate", languages, language.Model{Context: 6, Embedding: 6, Hidden: 32}, adamW(0.002, 0.95, 0.3, 1)},
		{"ReLU, SGD", small, relu, sgd(0.2, 0, 0)},
		{"ReLU, momentum", small, relu, sgd(0.05, 0.9, 0)},
		{"ReLU, Adam", small, relu, adamW(0.003, 0.999, 0, 0)},
		{"tanh, SGD, clipped", small, tanh, sgd(0.4, 0, 0.15)},
		{"tanh, momentum", small, tanh, sgd(0.05, 0.9, 0)},
		{"tanh, AdamW, clipped", small, tanh, adamW(0.003, 0.999, 0.1, 0.15)},
		{"softmax, SGD", small, softmax, sgd(0.5, 0, 0)},
		{"softmax, momentum", small, softmax, sgd(0.125, 0.9, 0)},
		{"softmax, Adam", small, softmax, adamW(0.01, 0.999, 0, 0)},
	}
}

// settings begin with the levers.
func (r run) settings() []forecast.Setting {
	now := forecast.Setting{Method: r.optimizer.Method, Batch: batch, WeightDecay: r.optimizer.WeightDecay, Clip: r.optimizer.Clip}
	return append(now.Levers(leverRatio), r.changes(now, r.optimizer.Adam)...)
}

func scaled(s forecast.Setting, name string, step, batch float64) forecast.Setting {
	s.Name, s.Method.Step, s.Batch = name, step*s.Method.Step, int(batch*float64(s.Batch))
	return s
}

func shaped(s forecast.Setting, name string, step, batch schedule.Shape) forecast.Setting {
	s.Name, s.StepBy, s.BatchBy = name, step, batch
	return s
}

func smallChanges(now forecast.Setting, adam bool) []forecast.Setting {
	atEqualSpeed := func(name string, beta float64) forecast.Setting {
		s := scaled(now, name, 1, 1)
		if !adam {
			s.Method.Step *= (1 - beta) / (1 - now.Method.Beta)
		}
		s.Method.Beta = beta
		return s
	}
	return []forecast.Setting{
		scaled(now, "step ÷ 2", 0.5, 1), scaled(now, "step × 2", 2, 1), scaled(now, "step × 4", 4, 1),
		scaled(now, "batch ÷ 2", 1, 0.5), scaled(now, "both × 4", 4, 4), atEqualSpeed("β = 0.95", 0.95),
		shaped(now, "cooldown", schedule.Cooldown(0.5), schedule.Shape{}),
	}
}

func languageChanges(now forecast.Setting, _ bool) []forecast.Setting {
	undecayed := scaled(now, "no decay", 1, 1)
	undecayed.WeightDecay = 0
	return []forecast.Setting{
		scaled(now, "step × 2", 2, 1), undecayed,
		shaped(now, "cooldown", schedule.Cooldown(1), schedule.Shape{}),
		shaped(now, "cosine", schedule.Cosine(0.3), schedule.Shape{}),
		shaped(now, "ramp", schedule.Shape{}, schedule.Ramp(4)),
	}
}
