package main

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/layers/attention"
	"github.com/gomlx/gomlx/ml/layers/fnn"
	"github.com/gomlx/gomlx/ml/layers/norm"
	"github.com/gomlx/gomlx/ml/layers/regularizer"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/optimizer"
	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

const (
	testFeatures = 4
	testClasses  = 3
	testRate     = 0.01
	testBeta2    = 0.99
	testEpsilon  = 1e-3
)

// A body is a model up to its last layer, from rows of testFeatures values.
type body func(scope *model.Scope, x *graph.Node) *graph.Node

func tanhBody(scope *model.Scope, x *graph.Node) *graph.Node {
	return graph.Tanh(layers.Dense(scope.In("hidden"), x, true, 5))
}

func dropoutBody(scope *model.Scope, x *graph.Node) *graph.Node {
	return layers.DropoutStatic(scope, tanhBody(scope, x), 0.5)
}

var bodies = map[string]body{
	"tanh": tanhBody,
	"relu": func(scope *model.Scope, x *graph.Node) *graph.Node {
		return activation.Relu(layers.Dense(scope.In("hidden"), x, true, 5))
	},
	"residual with layer norm": func(scope *model.Scope, x *graph.Node) *graph.Node {
		return fnn.New(scope, x, 4).NumHiddenLayers(2, 4).Activation(activation.TypeGelu).Normalization("layer").Residual(true).Done()
	},
	"shared and frozen weights": func(scope *model.Scope, x *graph.Node) *graph.Node {
		x = layers.Dense(scope.In("frozen"), x, true, 4)
		for v := range scope.At("frozen").IterVariables() {
			v.SetTrainable(false)
		}
		for range 2 {
			x = graph.Tanh(layers.Dense(scope.At("shared"), x, true, 4))
		}
		return x
	},
	"embedding and attention": func(scope *model.Scope, x *graph.Node) *graph.Node {
		tokens := graph.ConvertDType(graph.ClipScalar(graph.AddScalar(x, 2), 0, 3), dtypes.Int32)
		x = layers.Embedding(scope.In("tokens"), tokens, x.DType(), 4, 4)
		return graph.ReduceMean(attention.MultiHeadAttention(scope, x, x, x, 2, 2).Done(), 1)
	},
	"slice": func(scope *model.Scope, x *graph.Node) *graph.Node {
		return graph.Slice(tanhBody(scope, x), graph.AxisRange(), graph.AxisRange(0, 2))
	},
	"concatenation": func(scope *model.Scope, x *graph.Node) *graph.Node {
		return graph.Concatenate([]*graph.Node{tanhBody(scope.In("left"), x), tanhBody(scope.In("right"), x)}, -1)
	},
}

// A fixture is a float64 model after one step of Adam, on a batch of its own.
type fixture struct {
	*Adapter
	t       *testing.T
	g       *seeds.Generator
	adam    optimizer.Interface
	trainer *train.Trainer
}

func newFixture(t *testing.T, b body, l2 float64) fixture {
	store := model.NewStore()
	store.SetParams(map[string]any{model.ParamInitialSeed: int64(1), regularizer.ParamL2: l2})
	network := func(scope *model.Scope, _ any, inputs []*graph.Node) []*graph.Node {
		return []*graph.Node{layers.Dense(scope.In("output"), b(scope, inputs[0]), true, testClasses)}
	}
	backend := gobackend.GetBackend()
	adam := optimizer.Adam().LearningRate(testRate).Betas(0, testBeta2).Epsilon(testEpsilon).Done()
	f := fixture{t: t, g: seeds.New(seeds.Derive("adapter")), adam: adam, trainer: train.NewTrainer(backend, store, network, crossEntropy, adam, nil, nil)}
	f.step(f.batch(8))
	f.Adapter = must(NewAdapter(backend, store, network, crossEntropy))
	return f
}

// The trainer frees the batch that it is given.
func (f fixture) step(b train.Batch) { must(f.trainer.TrainStep(must(b.Clone()))) }

func (f fixture) normal(n int) []float64 {
	x := make([]float64, n)
	f.g.FillNormal(x, 0, 1)
	return x
}

func (f fixture) batch(size int) train.Batch {
	labels := make([]int32, size)
	for i := range labels {
		labels[i] = int32(f.g.Uint64() % testClasses)
	}
	return train.Batch{
		Inputs: []*tensors.Tensor{tensors.FromFlatDataAndDimensions(f.normal(size*testFeatures), size, testFeatures)},
		Labels: []*tensors.Tensor{tensors.FromFlatDataAndDimensions(labels, size, 1)},
	}
}

func (f fixture) position() (w []float64) {
	for _, v := range f.weights {
		w = append(w, tensors.MustCopyFlatData[float64](v.MustValue())...)
	}
	return w
}

func (f fixture) moveTo(w []float64) {
	for _, v := range f.weights {
		n := v.Shape().Size()
		check(v.SetValue(tensors.FromFlatDataAndDimensions(w[:n], v.Shape().Dimensions...)))
		w = w[n:]
	}
}

// derivative returns the central difference of a function of the weights along v.
func (f fixture) derivative(v []float64, value func() []float64) []float64 {
	const h = 1e-6
	w := f.position()
	defer f.moveTo(w)
	f.moveTo(floats.AddScaledTo(make([]float64, len(w)), w, h, v))
	difference := value()
	f.moveTo(floats.AddScaledTo(make([]float64, len(w)), w, -h, v))
	floats.Sub(difference, value())
	floats.Scale(1/(2*h), difference)
	return difference
}

// trainerLoss returns the loss with its penalty, as GoMLX's own trainer finds it.
func (f fixture) trainerLoss(b train.Batch) float64 {
	for _, metric := range f.trainer.EvalMetrics() {
		metric.Reset(f.store.RootScope())
	}
	return tensors.ToScalar[float64](must(f.trainer.EvalStep(must(b.Clone())))[0])
}

func (f fixture) gradient(batches ...train.Batch) []float64 {
	rows := must(f.Rows(batches))
	return must(estimator.Mean(nil, rows.Sample, rows.Contract))
}

func (f fixture) product(v []float64, batches ...train.Batch) []float64 {
	dst := f.normal(f.dim)
	if err := f.Adapter.product(dst, v, batches); err != nil {
		f.t.Fatal(err)
	}
	return dst
}

// near allows for central differences, whose rounding error is about 1e-16/h.
func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-7*math.Abs(want)) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestRowsMatchDifferencesOfTheTrainersLoss(t *testing.T) {
	for name, b := range bodies {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, b, 0.01)
			small, large, v := f.batch(2), f.batch(6), f.normal(f.dim)
			loss := func() []float64 { return []float64{(2*f.trainerLoss(small) + 6*f.trainerLoss(large)) / 8} }
			near(t, "slope", floats.Dot(f.gradient(small, large), v), f.derivative(v, loss)[0])
		})
	}
}

// For cross-entropy with probabilities q, uᵀJᵀHJv is the mean over examples of
// the covariance under q of Ju and Jv, which differences of the logits give.
func TestGaussNewtonMatchesDifferencesOfTheLogits(t *testing.T) {
	for name, b := range bodies {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, b, 0)
			predict := model.MustNewExec(gobackend.GetBackend(), f.store, func(scope *model.Scope, inputs []*graph.Node) []*graph.Node {
				return f.model(scope, nil, inputs)
			})
			batches, u, v := []train.Batch{f.batch(2), f.batch(6)}, f.normal(f.dim), f.normal(f.dim)
			logits := func() (z []float64) {
				for _, b := range batches {
					z = append(z, tensors.MustCopyFlatData[float64](predict.MustCall1(b.Inputs[0]))...)
				}
				return z
			}
			z, ju, jv := logits(), f.derivative(u, logits), f.derivative(v, logits)
			want := 0.0
			for i := 0; i < len(z); i += testClasses {
				var meanU, meanV, meanUV float64
				for j := i; j < i+testClasses; j++ {
					q := math.Exp(z[j] - floats.LogSumExp(z[i:i+testClasses]))
					meanU, meanV, meanUV = meanU+q*ju[j], meanV+q*jv[j], meanUV+q*ju[j]*jv[j]
				}
				want += (meanUV - meanU*meanV) / 8
			}
			near(t, "uᵀGv", floats.Dot(u, f.product(v, batches...)), want)
		})
	}
}

// A linear model's Gauss-Newton matrix is its Hessian, penalty included.
func TestGaussNewtonOfALinearModelMatchesDifferencesOfTheGradient(t *testing.T) {
	f := newFixture(t, func(_ *model.Scope, x *graph.Node) *graph.Node { return x }, 0.1)
	b := f.batch(8)
	differences := regime.Products(func(dst, v []float64) {
		copy(dst, f.derivative(v, func() []float64 { return f.gradient(b) }))
	}, f.dim)
	top := func(h regime.Hessian) float64 {
		return must(regime.TopCurvature(context.Background(), h, 30, seeds.New(0))).Top
	}
	near(t, "top curvature", top(f.GaussNewton([]train.Batch{b})), top(differences))
}

// The second prediction is twice the first, and each has the same loss, so this
// is the curvature of one prediction whose loss is their sum.
func TestGaussNewtonOfTwoPredictions(t *testing.T) {
	f := newFixture(t, tanhBody, 0)
	both := func(z []*graph.Node) []*graph.Node { return append(z, graph.MulScalar(z[0], 2)) }
	sum := func(labels, z []*graph.Node) *graph.Node {
		return graph.Add(f.loss(labels, z[:1]), f.loss(labels, z[1:]))
	}
	one, two := f, f
	one.Adapter = must(NewAdapter(gobackend.GetBackend(), f.store, f.model,
		func(labels, z []*graph.Node) *graph.Node { return sum(labels, both(z[:1:1])) }))
	two.Adapter = must(NewAdapter(gobackend.GetBackend(), f.store,
		func(scope *model.Scope, spec any, inputs []*graph.Node) []*graph.Node {
			return both(f.model(scope, spec, inputs))
		}, sum))
	b, u, v := f.batch(8), f.normal(f.dim), f.normal(f.dim)
	near(t, "uᵀGv", floats.Dot(u, two.product(v, b)), floats.Dot(u, one.product(v, b)))
}

func TestTakeStopsAtTheEndOfTheData(t *testing.T) {
	data, stop := iter.Pull2(learner{backend: gobackend.GetBackend()}.dataset(500).Iter())
	defer stop()
	for _, want := range [][]int{{500, 500, 500}, {297}, nil} {
		var sizes []int
		for _, b := range must(Take(data, 3)) {
			examples, _ := count(b)
			sizes = append(sizes, examples)
		}
		if !slices.Equal(sizes, want) {
			t.Errorf("batches of %v, want %v", sizes, want)
		}
	}
}

func TestLayersAreTheScopes(t *testing.T) {
	f := newFixture(t, tanhBody, 0)
	rows := must(f.Rows([]train.Batch{f.batch(2), f.batch(6)}))
	var names []string
	var joined []float64
	for _, layer := range rows.Layers {
		n, columns := layer.Sample.Dims()
		names = append(names, fmt.Sprintf("%s %d×%d", layer.Name, n, columns))
		joined = append(joined, must(estimator.Mean(nil, layer.Sample, rows.Contract))...)
	}
	if want := []string{"/hidden/dense 2×25", "/output/dense 2×18"}; !slices.Equal(names, want) {
		t.Errorf("layers %q, want %q", names, want)
	}
	if !floats.EqualApprox(joined, must(estimator.Mean(nil, rows.Sample, rows.Contract)), 1e-14) {
		t.Error("the layers, side by side, are not the sample")
	}
}

// With β₁ = 0, Adam's update is −rate·g/(√v̂ + ε), for the state that the step leaves behind.
func TestAdamsStateGivesItsUpdate(t *testing.T) {
	for name, config := range map[string]*optimizer.AdamConfig{"Adam": optimizer.Adam(), "RMSProp": optimizer.RMSProp()} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, tanhBody, 0.01)
			adam := config.Scope("second").LearningRate(testRate).Betas(0, 0.9).Epsilon(0.02).Done()
			f.trainer = train.NewTrainer(gobackend.GetBackend(), f.store, f.model, f.loss, adam, nil, nil)
			for range 3 {
				b := f.batch(8)
				before, gradient := f.position(), f.gradient(b)
				f.step(b)
				after, state := f.position(), must(f.Adam(adam, 8))
				for j, v := range state.SecondMoments {
					corrected := v / (1 - math.Pow(state.Beta2, float64(state.Steps)))
					near(t, "update", -testRate*gradient[j]/(math.Sqrt(corrected)+state.Epsilon), after[j]-before[j])
				}
			}
		})
	}
}

// masked returns b with a mask that keeps its first examples, and those alone.
func masked(b train.Batch, kept int) (padded, bare train.Batch) {
	inputs, labels := tensors.MustCopyFlatData[float64](b.Inputs[0]), tensors.MustCopyFlatData[int32](b.Labels[0])
	mask := slices.Concat(slices.Repeat([]bool{true}, kept), make([]bool, len(labels)-kept))
	padded = train.Batch{Inputs: b.Inputs, Labels: []*tensors.Tensor{b.Labels[0], tensors.FromValue(mask)}}
	if kept == 0 {
		return padded, train.Batch{}
	}
	return padded, train.Batch{
		Inputs: []*tensors.Tensor{tensors.FromFlatDataAndDimensions(inputs[:kept*testFeatures], kept, testFeatures)},
		Labels: []*tensors.Tensor{tensors.FromFlatDataAndDimensions(labels[:kept], kept, 1)},
	}
}

// Rounding tolerance: padded batches give what their real examples give alone.
func TestPaddingIsNotCounted(t *testing.T) {
	f := newFixture(t, tanhBody, 0.01)
	for _, kept := range [][]int{{4, 4, 4, 4}, {16, 0, 1, 4}} {
		var padded, bare []train.Batch
		for _, n := range kept {
			p, b := masked(f.batch(16), n)
			if padded = append(padded, p); n > 0 {
				bare = append(bare, b)
			}
		}
		measure := func(batches []train.Batch) estimator.Moments {
			rows := must(f.Rows(batches))
			return must(estimator.Measure(rows.Sample, rows.Contract))
		}
		got, want, u, v := measure(padded), measure(bare), f.normal(f.dim), f.normal(f.dim)
		near(t, "V", got.ExampleVariance, want.ExampleVariance)
		near(t, "G", got.Signal, want.Signal)
		near(t, "uᵀGv", floats.Dot(u, f.product(v, padded...)), floats.Dot(u, f.product(v, bare...)))
	}
}

// Rounding tolerance: under a mask over tokens the examples are the sequences,
// and the gradient and curvature are those of all real tokens in one batch.
func TestAMaskOverTokensGivesWeights(t *testing.T) {
	const length = 3
	f := newFixture(t, tanhBody, 0)
	var sequences []train.Batch
	var inputs []float64
	var labels []int32
	for _, kept := range []int{6, 2, 4} { // of two sequences
		padded, bare := masked(f.batch(2*length), kept)
		sequences = append(sequences, train.Batch{
			Inputs: []*tensors.Tensor{tensors.FromFlatDataAndDimensions(tensors.MustCopyFlatData[float64](padded.Inputs[0]), 2, length, testFeatures)},
			Labels: []*tensors.Tensor{
				tensors.FromFlatDataAndDimensions(tensors.MustCopyFlatData[int32](padded.Labels[0]), 2, length, 1),
				tensors.FromFlatDataAndDimensions(tensors.MustCopyFlatData[bool](padded.Labels[1]), 2, length),
			},
		})
		inputs = append(inputs, tensors.MustCopyFlatData[float64](bare.Inputs[0])...)
		labels = append(labels, tensors.MustCopyFlatData[int32](bare.Labels[0])...)
	}
	tokens := train.Batch{
		Inputs: []*tensors.Tensor{tensors.FromFlatDataAndDimensions(inputs, len(labels), testFeatures)},
		Labels: []*tensors.Tensor{tensors.FromFlatDataAndDimensions(labels, len(labels), 1)},
	}
	if sizes := must(f.Rows(sequences)).Contract.RowSizes; !slices.Equal(sizes, []int{2, 1, 2}) {
		t.Errorf("RowSizes = %v, want [2 1 2]", sizes)
	}
	u, v := f.normal(f.dim), f.normal(f.dim)
	near(t, "slope", floats.Dot(u, f.gradient(sequences...)), floats.Dot(u, f.gradient(tokens)))
	near(t, "uᵀGv", floats.Dot(u, f.product(v, sequences...)), floats.Dot(u, f.product(v, tokens)))

	if _, err := f.Rows([]train.Batch{sequences[0], tokens}); err == nil || !strings.Contains(err.Error(), "only some batches") {
		t.Errorf("with and without a mask: error %v", err)
	}
}

func TestDropoutIsInTheRowsAlone(t *testing.T) {
	f := newFixture(t, dropoutBody, 0)
	b, v, before := f.batch(8), f.normal(f.dim), f.position()
	if slices.Equal(f.gradient(b), f.gradient(b)) {
		t.Error("two rows share a dropout mask")
	}
	if first, second := f.product(v, b), f.product(v, b); !slices.Equal(first, second) {
		t.Error("the product differs between calls")
	}
	if !slices.Equal(f.position(), before) {
		t.Error("measuring moved the weights")
	}
}

func TestFaultsAreErrors(t *testing.T) {
	f := newFixture(t, tanhBody, 0)
	backend, good := gobackend.GetBackend(), f.batch(8)
	rows := func(a *Adapter, b train.Batch) error { _, err := a.Rows([]train.Batch{good, b}); return err }
	panicking := must(NewAdapter(backend, f.store, func(*model.Scope, any, []*graph.Node) []*graph.Node { panic("not written yet") }, f.loss))
	normalized := newFixture(t, func(scope *model.Scope, x *graph.Node) *graph.Node {
		return norm.BatchNorm(scope, x, -1).UseBackendInference(false).Done()
	}, 0)
	curvature := func(a *Adapter) error {
		_, err := regime.TopCurvature(context.Background(), a.GaussNewton([]train.Batch{good}), 5, seeds.New(0))
		return err
	}
	untrained := model.NewStore()
	untrained.VariableWithValue("w", 1.0)

	_, noVariables := NewAdapter(backend, model.NewStore(), f.model, f.loss)
	_, noAdam := must(NewAdapter(backend, untrained, f.model, f.loss)).Adam(f.adam, 8)
	_, adamax := f.Adam(optimizer.Adam().Adamax().Done(), 8)
	_, sgd := f.Adam(optimizer.StochasticGradientDescent().Done(), 8)
	summed := must(NewAdapter(backend, f.store, f.model, func(_, predictions []*graph.Node) *graph.Node {
		return graph.ReduceAllSum(graph.Square(predictions[0]))
	}))
	allPadding, _ := masked(good, 0)
	for _, c := range []struct {
		name string
		err  error
		want string
	}{
		{"no variables", noVariables, "no trainable variables"},
		{"no Adam", noAdam, `no step on "/w"`},
		{"Adamax", adamax, "is Adamax"},
		{"SGD", sgd, "must be Adam"},
		{"summed loss", rows(summed, good), "must be a mean"},
		{"only padding", f.Adapter.product(f.normal(f.dim), f.normal(f.dim), []train.Batch{allPadding}), "no examples"},
		{"mask of another batch", rows(f.Adapter, train.Batch{Inputs: good.Inputs, Labels: []*tensors.Tensor{good.Labels[0], tensors.FromValue([]bool{true})}}), "differ in their axis"},
		{"empty batch", rows(f.Adapter, train.Batch{}), "batch 1: gomlx: a batch needs a first input"},
		{"scalar input", rows(f.Adapter, train.Batch{Inputs: []*tensors.Tensor{tensors.FromScalar(1.0)}, Labels: good.Labels}), "axis of examples"},
		{"labels that are not classes", rows(f.Adapter, train.Batch{Inputs: good.Inputs, Labels: good.Inputs}), "must be integer"},
		{"panic in the model", rows(panicking, good), "not written yet"},
		{"the same panic again", rows(panicking, good), "not written yet"},
		{"panic in a product", curvature(panicking), "not written yet"},
		{"batch normalization", rows(normalized.Adapter, good), "measuring would change it"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
				t.Errorf("error %v, want one with %q", c.err, c.want)
			}
		})
	}
}
