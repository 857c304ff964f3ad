// This file joins GoMLX to gradregime. It needs nothing else in this folder:
// copy it into your own program.

package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/tensors"
	"github.com/gomlx/gomlx/pkg/ml/context"
	"github.com/gomlx/gomlx/pkg/ml/train"
	"github.com/gomlx/gomlx/pkg/ml/train/optimizers"
	"github.com/gomlx/gomlx/pkg/support/exceptions"
	"github.com/gomlx/gomlx/pkg/support/xslices"
	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime"
)

// A Batch is one yield of a train.Dataset, with its examples along the first axis.
type Batch struct{ Inputs, Labels []*tensors.Tensor }

func (b Batch) size() int { return b.Inputs[0].Shape().Dim(0) }

// Take returns the next n batches of a dataset, or as many as it has left.
func Take(ds train.Dataset, n int) (batches []Batch, err error) {
	for range n {
		_, inputs, labels, err := ds.Yield()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		batches = append(batches, Batch{inputs, labels})
	}
	return batches, nil
}

// An Adapter measures a model at the weights that its context holds at the time
// of each call. Its columns are the trainable variables, in order of creation.
//
// The loss must be a mean over examples that do not affect each other, plus any
// penalty from train.AddLoss. The model is given a nil spec. A model that updates
// variables as it runs, as batch normalization does, is refused.
type Adapter struct {
	ctx     *context.Context
	model   train.ModelFn
	loss    train.LossFn
	weights []*context.Variable
	dim     int
	inputs  int // how many of a batch's tensors come before its labels

	gradientExec, productExec, momentsExec *context.Exec
}

// NewAdapter takes what train.NewTrainer takes. The model's variables must
// exist, as they do after one step of training.
func NewAdapter(backend backends.Backend, ctx *context.Context, model train.ModelFn, loss train.LossFn) (*Adapter, error) {
	a := &Adapter{ctx: ctx.Reuse(), model: model, loss: loss}
	for v := range ctx.IterVariables() {
		if v.Trainable {
			a.weights, a.dim = append(a.weights, v), a.dim+v.Shape().Size()
		}
	}
	if a.dim == 0 {
		return nil, errors.New("gomlx: the context has no trainable variables yet: take a training step first")
	}
	compile := func(build func(nodes []*graph.Node) *graph.Node) *context.Exec {
		return context.MustNewExec(backend, ctx, func(_ *context.Context, nodes []*graph.Node) (result *graph.Node) {
			if p := exceptions.Try(func() { result = build(nodes) }); p != nil {
				exceptions.Panicf("%v", p) // Exec returns a panic as an error only if it is one
			}
			return result
		})
	}
	a.gradientExec, a.productExec, a.momentsExec = compile(a.gradientGraph), compile(a.productGraph), compile(a.momentsGraph)
	return a, nil
}

// Rows are gradients at one set of weights, whole and by the scopes of their variables.
type Rows struct {
	Sample estimator.Sample
	Layers []estimator.Layer

	// Contract has only RowSizes. Add Population if the batches were drawn without
	// replacement, as in a shuffled epoch.
	Contract estimator.Contract
}

// Rows returns a row for each batch: the gradient that a training step would
// take from it. Dropout counts as noise, and advances the context's generator.
func (a *Adapter) Rows(batches []Batch) (Rows, error) {
	gradients, sizes := make([][]float64, len(batches)), make([]int, len(batches))
	for i, b := range batches {
		gradient, err := a.runOn(a.gradientExec, b)
		if err != nil {
			return Rows{}, fmt.Errorf("batch %d: %w", i, err)
		}
		gradients[i], sizes[i] = gradient, b.size()
	}
	r := Rows{Sample: estimator.Rows(gradients), Contract: estimator.Contract{RowSizes: sizes}}
	from, to := 0, 0
	for i, v := range a.weights {
		to += v.Shape().Size()
		if i+1 == len(a.weights) || a.weights[i+1].Scope() != v.Scope() {
			r.Layers = append(r.Layers, estimator.Layer{Name: v.Scope(), Sample: r.Sample.Columns(from, to)})
			from = to
		}
	}
	return r, nil
}

// GaussNewton returns the Gauss-Newton curvature of the mean loss of the batches'
// examples, without dropout. Do not train while it is in use.
//
// It differentiates a backward pass, which GoMLX cannot do if the model or the
// loss applies graph.Slice to what the weights affect. Products then give an error.
func (a *Adapter) GaussNewton(batches []Batch) regime.Hessian {
	return regime.Products(func(dst, v []float64) error { return a.product(dst, v, batches) }, a.dim)
}

func (a *Adapter) product(dst, v []float64, batches []Batch) error {
	if len(batches) == 0 {
		return errors.New("gomlx: no batches to take the curvature from")
	}
	clear(dst)
	direction, examples := tensors.FromValue(v), 0.0
	for i, b := range batches {
		product, err := a.runOn(a.productExec, b, direction)
		if err != nil {
			return fmt.Errorf("batch %d: %w", i, err)
		}
		floats.AddScaled(dst, float64(b.size()), product)
		examples += float64(b.size())
	}
	floats.Scale(1/examples, dst)
	return nil
}

// AdamPrecondition is [estimator.AdamPrecondition] of what optimizers.Adam keeps in
// its default scope. Rows must come from other batches than Adam has stepped on.
func (a *Adapter) AdamPrecondition(beta2, epsilon float64) ([]float64, error) {
	moments, err := execute(a.momentsExec, []*tensors.Tensor{tensors.FromScalar(beta2)})
	if err != nil {
		return nil, err
	}
	return estimator.AdamPrecondition(nil, moments, epsilon)
}

func (a *Adapter) runOn(exec *context.Exec, b Batch, more ...*tensors.Tensor) ([]float64, error) {
	if len(b.Inputs) == 0 || b.Inputs[0] == nil || b.Inputs[0].Rank() == 0 {
		return nil, errors.New("gomlx: a batch needs a first input with an axis of examples")
	}
	a.inputs = len(b.Inputs)
	return execute(exec, slices.Concat(b.Inputs, b.Labels, more))
}

// execute runs a graph, and returns any panic of GoMLX as an error.
func execute(exec *context.Exec, args []*tensors.Tensor) (values []float64, err error) {
	err = exceptions.TryCatch[error](func() {
		result := exec.MustExec1(args)
		defer result.MustFinalizeAll()
		values = tensors.MustCopyFlatData[float64](result)
	})
	return values, err
}

// forward builds the model on a batch's inputs, and returns its penalty beside it.
func (a *Adapter) forward(batch []*graph.Node, training bool) (labels, predictions []*graph.Node, penalty *graph.Node) {
	g := batch[0].Graph()
	a.ctx.SetTraining(g, training)
	predictions = a.model(a.ctx, nil, batch[:a.inputs:a.inputs])
	for v := range a.ctx.IterVariables() {
		if v.ChangedInGraph(g) && v.Name() != context.RNGStateVariableName {
			exceptions.Panicf("gomlx: the model updates %q as it runs, so measuring would change it", v.ScopeAndName())
		}
	}
	train.AddLoss(a.ctx, graph.ScalarZero(g, predictions[0].DType())) // GetLosses needs at least one
	return batch[a.inputs:], predictions, train.GetLosses(a.ctx, g)
}

func (a *Adapter) gradientGraph(batch []*graph.Node) *graph.Node {
	labels, predictions, penalty := a.forward(batch, true)
	loss := graph.Add(graph.ReduceAllMean(a.loss(labels, predictions)), penalty)
	return flatten(graph.Gradient(loss, a.weightNodes(loss.Graph())...))
}

// productGraph builds JᵀHJv + Rv. J is the Jacobian of the predictions p, H the
// Hessian of the loss in them, and R that of the penalty in the weights w.
//
// GoMLX has no forward mode. But Jᵀu = ∂⟨p, u⟩/∂w is linear in u, so a second
// backward pass gives Jv = ∂⟨Jᵀu, v⟩/∂u, at any u.
func (a *Adapter) productGraph(nodes []*graph.Node) *graph.Node {
	batch, v := nodes[:len(nodes)-1], nodes[len(nodes)-1]
	labels, p, penalty := a.forward(batch, false)
	w := a.weightNodes(v.Graph())
	u := xslices.Map(p, graph.ZerosLike)
	jv := flatten(graph.Gradient(dot(graph.Gradient(dot(p, flatten(u)), w...), v), u...))

	// As u is 0, the loss at p + u has the derivatives in u that it has in p.
	shifted := make([]*graph.Node, len(p))
	for i := range p {
		shifted[i] = graph.Add(p[i], u[i])
	}
	slope := graph.Gradient(graph.ReduceAllMean(a.loss(labels, shifted)), u...)
	hjv := flatten(graph.Gradient(dot(slope, graph.StopGradient(jv)), u...))

	return flatten(graph.Gradient(graph.Add(dot(p, graph.StopGradient(hjv)), dot(graph.Gradient(penalty, w...), v)), w...))
}

// momentsGraph builds Adam's v̂ = v/(1 − β₂ᵗ).
func (a *Adapter) momentsGraph(args []*graph.Node) *graph.Node {
	beta2, g := args[0], args[0].Graph()
	adam := a.ctx.InAbsPath(context.RootScope + optimizers.AdamDefaultScope)
	v := flatten(xslices.Map(a.weights, func(w *context.Variable) *graph.Node {
		moment := adam.GetVariableByScopeAndName(adam.Scope()+w.Scope(), w.Name()+"_2nd_moment")
		if moment == nil {
			exceptions.Panicf("gomlx: Adam has taken no step on %q", w.ScopeAndName())
		}
		return moment.ValueGraph(g)
	}))
	t := graph.ConvertDType(optimizers.GetGlobalStepVar(adam).ValueGraph(g), dtypes.Float64)
	return graph.Div(v, graph.OneMinus(graph.Pow(beta2, t)))
}

func (a *Adapter) weightNodes(g *graph.Graph) []*graph.Node {
	return xslices.Map(a.weights, func(v *context.Variable) *graph.Node { return v.ValueGraph(g) })
}

// flatten joins tensors into one vector of float64.
func flatten(parts []*graph.Node) *graph.Node {
	return graph.Concatenate(xslices.Map(parts, func(x *graph.Node) *graph.Node {
		return graph.ConvertDType(graph.Reshape(x, -1), dtypes.Float64)
	}), 0)
}

func dot(parts []*graph.Node, vector *graph.Node) *graph.Node {
	return graph.ReduceAllSum(graph.Mul(flatten(parts), vector))
}
