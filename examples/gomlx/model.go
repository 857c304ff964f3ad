// This file is ordinary GoMLX, and stands for your own model and training step.

package main

import (
	"math/rand"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/dataset"
	"github.com/gomlx/gomlx/ml/layers"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/loss"
	"github.com/gomlx/gomlx/ml/train/optimizer"

	"github.com/gradregime/gradregime/examples/digits"
)

const (
	learningRate = 0.003
	beta1, beta2 = 0.9, 0.999
	epsilon      = 1e-7
	batchSize    = 32
)

var crossEntropy = loss.SparseCategoricalCrossEntropyLogits

func network(scope *model.Scope, _ any, inputs []*graph.Node) []*graph.Node {
	x := activation.Relu(layers.Dense(scope.In("first"), inputs[0], true, 16))
	x = activation.Relu(layers.Dense(scope.In("second"), x, true, 16))
	return []*graph.Node{layers.Dense(scope.In("output"), x, true, 10)}
}

// A learner is the network with its optimizer.
type learner struct {
	backend compute.Backend
	store   *model.Store
	adam    optimizer.Interface
	trainer *train.Trainer
}

func newLearner(backend compute.Backend, store *model.Store) learner {
	adam := optimizer.Adam().LearningRate(learningRate).Betas(beta1, beta2).Epsilon(epsilon).Done()
	return learner{backend, store, adam, train.NewTrainer(backend, store, network, crossEntropy, adam, nil, nil)}
}

// step takes one update, on the examples that a batch lists.
func (l learner) step(batch []int) {
	images, labels := load(batch)
	must(l.trainer.TrainStep(train.Batch{Inputs: []*tensors.Tensor{images}, Labels: []*tensors.Tensor{labels}}))
}

// loss returns the mean loss of all examples.
func (l learner) loss() float64 {
	return float64(tensors.ToScalar[float32](must(l.trainer.Eval(l.dataset(digits.Examples)))[0]))
}

// clone returns a copy, with the optimizer's state.
func (l learner) clone() learner { return newLearner(l.backend, must(l.store.Clone())) }

// setRate changes the learning rate, which lives in the store.
func (l learner) setRate(rate float64) {
	check(optimizer.LearningRateVar(l.store.RootScope(), dtypes.Float32, rate).SetValue(tensors.FromScalar(float32(rate))))
}

// dataset returns one pass over the digits, in a fixed random order. GoMLX's own
// Shuffle cannot be seeded.
func (l learner) dataset(batch int) *dataset.InMemoryDataset {
	random := rand.New(rand.NewSource(1))
	images, labels := load(random.Perm(digits.Examples))
	data := must(dataset.InMemoryFromData(l.backend, "digits", []any{images}, []any{labels}))
	return data.WithRand(random).BatchSize(batch, false)
}

func load(batch []int) (images, labels *tensors.Tensor) {
	pixels, classes := digits.Images(batch)
	return tensors.FromFlatDataAndDimensions(pixels, len(batch), 64), tensors.FromFlatDataAndDimensions(classes, len(batch), 1)
}
