// This file is ordinary GoMLX, and stands for your own model and training step.

package main

import (
	"math/rand"

	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/tensors"
	"github.com/gomlx/gomlx/pkg/ml/context"
	"github.com/gomlx/gomlx/pkg/ml/datasets"
	"github.com/gomlx/gomlx/pkg/ml/layers"
	"github.com/gomlx/gomlx/pkg/ml/layers/activations"
	"github.com/gomlx/gomlx/pkg/ml/train"
	"github.com/gomlx/gomlx/pkg/ml/train/losses"
	"github.com/gomlx/gomlx/pkg/ml/train/optimizers"

	"github.com/gradregime/gradregime/examples/digits"
)

const (
	learningRate = 0.003
	beta1, beta2 = 0.9, 0.999
	epsilon      = 1e-7
	batchSize    = 32
)

var crossEntropy = losses.SparseCategoricalCrossEntropyLogits

func network(ctx *context.Context, _ any, inputs []*graph.Node) []*graph.Node {
	x := activations.Relu(layers.Dense(ctx.In("first"), inputs[0], true, 16))
	x = activations.Relu(layers.Dense(ctx.In("second"), x, true, 16))
	return []*graph.Node{layers.Dense(ctx.In("output"), x, true, 10)}
}

// A learner is the network with its optimizer.
type learner struct {
	backend backends.Backend
	ctx     *context.Context
	adam    optimizers.Interface
	trainer *train.Trainer
}

func newLearner(backend backends.Backend, ctx *context.Context) learner {
	adam := optimizers.Adam().LearningRate(learningRate).Betas(beta1, beta2).Epsilon(epsilon).Done()
	return learner{backend, ctx, adam, train.NewTrainer(backend, ctx, network, crossEntropy, adam, nil, nil)}
}

// step takes one update, on the examples that a batch lists.
func (l learner) step(batch []int) {
	images, labels := load(batch)
	must(l.trainer.TrainStep(nil, []*tensors.Tensor{images}, []*tensors.Tensor{labels}))
}

// loss returns the mean loss of all examples.
func (l learner) loss() float64 {
	return float64(tensors.ToScalar[float32](must(l.trainer.Eval(l.dataset(digits.Examples)))[0]))
}

// clone returns a copy, with the optimizer's state.
func (l learner) clone() learner { return newLearner(l.backend, must(l.ctx.Clone()).Checked(false)) }

// setRate changes the learning rate, which lives in the context.
func (l learner) setRate(rate float64) {
	check(optimizers.LearningRateVar(l.ctx, dtypes.Float32, rate).SetValue(tensors.FromScalar(float32(rate))))
}

// dataset returns one pass over the digits, in a fixed random order. GoMLX's own
// Shuffle cannot be seeded.
func (l learner) dataset(batch int) *datasets.InMemoryDataset {
	random := rand.New(rand.NewSource(1))
	images, labels := load(random.Perm(digits.Examples))
	data := must(datasets.InMemoryFromData(l.backend, "digits", []any{images}, []any{labels}))
	return data.WithRand(random).BatchSize(batch, false)
}

func load(batch []int) (images, labels *tensors.Tensor) {
	pixels, classes := digits.Images(batch)
	return tensors.FromFlatDataAndDimensions(pixels, len(batch), 64), tensors.FromFlatDataAndDimensions(classes, len(batch), 1)
}
