// This file joins GoMLX v0.28 to gradregime. It needs nothing else in this folder:
// copy it into your own program.

package main

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/optimizer"
	"github.com/gomlx/gomlx/support/exceptions"
	"github.com/gomlx/gomlx/support/xslices"
	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/regime"
)

// count returns the number of examples that are not padding, and of terms in
// the mean loss. They differ under a mask over tokens.
func count(b train.Batch) (examples, terms int) {
	size := b.Inputs[0].Shape().Dim(0)
	mask := maskOf(b)
	if mask == nil {
		return size, size
	}
	for example := range slices.Chunk(tensors.MustCopyFlatData[bool](mask), mask.Size()/size) {
		if slices.Contains(example, true) {
			examples++
		}
		for _, counts := range example {
			if counts {
				terms++
			}
		}
	}
	return examples, terms
}

// maskOf returns a boolean tensor among the later labels, which GoMLX's losses take for a mask.
func maskOf(b train.Batch) *tensors.Tensor {
	for i, label := range b.Labels {
		if i > 0 && label.DType() == dtypes.Bool {
			return label
		}
	}
	return nil
}

// Take returns the next n batches of a dataset, or as many as it has left. It takes
// the function from iter.Pull2(dataset.Iter()), since each call of Iter starts again.
func Take(next func() (train.Batch, error, bool), n int) (batches []train.Batch, err error) {
	for range n {
		b, err, ok := next()
		if err != nil {
			return nil, err
		} else if !ok {
			break
		}
		batches = append(batches, b)
	}
	return batches, nil
}

// An Adapter measures a model at the weights that its store holds at the time
// of each call. Its columns are the trainable variables, in order of creation.
// A batch has its examples along the first axis.
//
// The loss must be a mean over examples that do not affect each other, plus any
// penalty from train.AddRegularizationLoss. The model is given a nil spec. A loss
// that is a sum is refused, and so is a model that updates variables as it runs,
// as batch normalization does.
type Adapter struct {
	store   *model.Store
	model   train.ModelFn
	loss    train.LossFn
	weights []*model.Variable
	dim     int
	inputs  int // how many of a batch's tensors come before its labels

	gradientExec, productExec, flattenExec *model.Exec
}

// NewAdapter takes what train.NewTrainer takes, with the model in its full form.
// The model's variables must exist, as they do after one step of training.
func NewAdapter(backend compute.Backend, store *model.Store, modelFn train.ModelFn, loss train.LossFn) (*Adapter, error) {
	a := &Adapter{store: store, model: modelFn, loss: loss}
	for v := range store.IterVariables() {
		if v.Trainable {
			a.weights, a.dim = append(a.weights, v), a.dim+v.Shape().Size()
		}
	}
	if a.dim == 0 {
		return nil, errors.New("gomlx: the store has no trainable variables yet: take a training step first")
	}
	compile := func(build func(nodes []*graph.Node) *graph.Node) *model.Exec {
		return model.MustNewExec(backend, store, func(_ *model.Scope, nodes []*graph.Node) (result *graph.Node) {
			if p := exceptions.Try(func() { result = build(nodes) }); p != nil {
				exceptions.Panicf("%v", p) // Exec returns a panic as an error only if it is one
			}
			return result
		})
	}
	a.gradientExec, a.productExec, a.flattenExec = compile(a.gradientGraph), compile(a.productGraph), compile(flatten)
	return a, nil
}

// Rows are gradients at one set of weights, whole and by the scopes of their variables.
type Rows struct {
	Sample estimator.Sample
	Layers []estimator.Layer

	// Contract has RowSizes, which leave out padding, and Weights under a mask over
	// tokens. Add Population if the batches were drawn without replacement, as in a
	// shuffled epoch.
	Contract estimator.Contract
}

// Rows returns a row for each batch: the gradient that a training step would
// take from it. Dropout counts as noise, and advances the store's generator.
func (a *Adapter) Rows(batches []train.Batch) (Rows, error) {
	gradients := make([][]float64, len(batches))
	for i, b := range batches {
		var err error
		if gradients[i], err = a.gradient(b); err != nil {
			return Rows{}, fmt.Errorf("batch %d: %w", i, err)
		}
	}
	contract, err := contractOf(batches)
	if err != nil {
		return Rows{}, err
	}
	r := Rows{Sample: estimator.Rows(gradients), Contract: contract}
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

func (a *Adapter) gradient(b train.Batch) ([]float64, error) {
	values, err := a.runOn(a.gradientExec, b)
	if err != nil {
		return nil, err
	}
	if once, twice := values[a.dim], values[a.dim+1]; math.Abs(twice) > 1.5*math.Abs(once) {
		return nil, fmt.Errorf("gomlx: the loss must be a mean over examples, but it is %.3g, and %.3g with each example twice", once, twice)
	}
	return values[:a.dim], nil
}

// contractOf counts the examples and tokens of batches that the model has run on.
func contractOf(batches []train.Batch) (c estimator.Contract, err error) {
	for _, b := range batches {
		examples, terms := count(b)
		c.RowSizes = append(c.RowSizes, examples)
		if mask := maskOf(b); mask != nil && mask.Size() > mask.Shape().Dim(0) {
			c.Weights = append(c.Weights, float64(terms))
		}
	}
	if c.Weights != nil && len(c.Weights) < len(batches) {
		return estimator.Contract{}, errors.New("gomlx: only some batches have a mask over tokens: give one to all, so that their tokens can be counted")
	}
	return c, nil
}

// GaussNewton returns the Gauss-Newton curvature of the mean loss of the batches'
// examples, without dropout. Do not train while it is in use.
//
// It differentiates a backward pass. Where GoMLX cannot, products give an error
// that names the operation. If that is a fused one, set GOMLX_FUSION=false.
func (a *Adapter) GaussNewton(batches []train.Batch) regime.Hessian {
	return regime.Products(func(dst, v []float64) error { return a.product(dst, v, batches) }, a.dim)
}

func (a *Adapter) product(dst, v []float64, batches []train.Batch) error {
	clear(dst)
	direction, total := tensors.FromValue(v), 0
	for i, b := range batches {
		product, err := a.runOn(a.productExec, b, direction)
		if err != nil {
			return fmt.Errorf("batch %d: %w", i, err)
		}
		if _, terms := count(b); terms > 0 {
			floats.AddScaled(dst, float64(terms), product)
			total += terms
		}
	}
	if total == 0 {
		return errors.New("gomlx: no examples to take the curvature from")
	}
	floats.Scale(1/float64(total), dst)
	return nil
}

// Adam returns the state of the trainer's optimizer, which must be GoMLX's Adam,
// AdamW or RMSProp. Its steps are on batches of that many examples, without padding.
func (a *Adapter) Adam(adam optimizer.Interface, batch int) (estimator.Adam, error) {
	// GoMLX has no getters for these settings, and Adamax's variables have Adam's names.
	var config reflect.Value
	if reflect.TypeOf(adam) == reflect.TypeOf(optimizer.Adam().Done()) {
		config = reflect.ValueOf(adam).Elem().FieldByName("config").Elem()
	}
	switch {
	case !config.IsValid():
		return estimator.Adam{}, fmt.Errorf("gomlx: the optimizer is %T, must be Adam, AdamW or RMSProp", adam)
	case config.FieldByName("adamax").Bool():
		return estimator.Adam{}, errors.New("gomlx: the optimizer is Adamax, which keeps the largest gradient in place of Adam's second moments")
	case config.FieldByName("amsGrad").Bool():
		return estimator.Adam{}, errors.New("gomlx: the optimizer is AMSGrad, whose maximum this adapter cannot find")
	}
	scope := model.JoinPath(model.RootScopePath, config.FieldByName("scopeName").String())
	moments := make([]*tensors.Tensor, len(a.weights))
	for i, w := range a.weights {
		moment := a.store.GetVariable(model.JoinPath(scope, w.Path()+"_2nd_moment"))
		if moment == nil {
			return estimator.Adam{}, fmt.Errorf("gomlx: Adam has taken no step on %q", w.Path())
		}
		moments[i] = moment.MustValue()
	}
	// Adam counts its own steps, which a change of optimizer parts from the global step.
	v, err := execute(a.flattenExec, append(moments, a.store.GetVariable(model.JoinPath(scope, "step")).MustValue()))
	if err != nil {
		return estimator.Adam{}, err
	}
	return estimator.Adam{
		SecondMoments: v[:a.dim],
		Beta2:         config.FieldByName("beta2").Float(),
		Epsilon:       config.FieldByName("epsilon").Float(),
		Steps:         int(v[a.dim]),
		Batch:         batch,
	}, nil
}

func (a *Adapter) runOn(exec *model.Exec, b train.Batch, more ...*tensors.Tensor) ([]float64, error) {
	if len(b.Inputs) == 0 || b.Inputs[0] == nil || b.Inputs[0].Rank() == 0 || b.Inputs[0].Size() == 0 {
		return nil, errors.New("gomlx: a batch needs a first input with an axis of examples")
	}
	if slices.Contains(b.Labels, nil) {
		return nil, errors.New("gomlx: a label is nil")
	}
	if mask := maskOf(b); mask != nil && (mask.Rank() == 0 || mask.Size() == 0 || mask.Shape().Dim(0) != b.Inputs[0].Shape().Dim(0)) {
		return nil, fmt.Errorf("gomlx: the mask %v and the first input %v differ in their axis of examples", mask.Shape(), b.Inputs[0].Shape())
	}
	a.inputs = len(b.Inputs)
	return execute(exec, slices.Concat(b.Inputs, b.Labels, more))
}

// execute runs a graph, and returns any panic of GoMLX as an error.
func execute(exec *model.Exec, args []*tensors.Tensor) (values []float64, err error) {
	err = exceptions.TryCatch[error](func() {
		result := exec.MustCall1(args)
		defer result.MustFinalizeAll()
		values = tensors.MustCopyFlatData[float64](result)
	})
	return values, err
}

// forward builds the model on a batch's inputs, and returns its penalty beside it.
func (a *Adapter) forward(batch []*graph.Node, training bool) (labels, predictions []*graph.Node, penalty *graph.Node) {
	g := batch[0].Graph()
	a.store.SetTraining(g, training)
	predictions = a.model(a.store.RootScope(), nil, batch[:a.inputs:a.inputs])
	for v := range a.store.IterVariables() {
		if v.ChangedInGraph(g) && !strings.HasPrefix(v.Name(), model.RNGStateVariableName) {
			exceptions.Panicf("gomlx: the model updates %q as it runs, so measuring would change it", v.Path())
		}
	}
	train.AddRegularizationLoss(graph.ScalarZero(g, predictions[0].DType())) // TotalLoss needs at least one
	return batch[a.inputs:], predictions, train.TotalLoss(g)
}

// gradientGraph builds the gradient. After it come the loss of the batch and that
// of the batch given twice, which for a mean are equal.
func (a *Adapter) gradientGraph(batch []*graph.Node) *graph.Node {
	labels, predictions, penalty := a.forward(batch, true)
	repeat := func(x *graph.Node) *graph.Node {
		if x.IsScalar() || x.Shape().Dim(0) != batch[0].Shape().Dim(0) {
			return x
		}
		return graph.Concatenate([]*graph.Node{x, x}, 0)
	}
	once := graph.ReduceAllMean(a.loss(labels, predictions))
	twice := graph.ReduceAllMean(a.loss(xslices.Map(labels, repeat), xslices.Map(predictions, repeat)))
	gradient := graph.Gradient(graph.Add(once, penalty), a.weightNodes(once.Graph())...)
	return flatten(append(gradient, once, twice))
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

func (a *Adapter) weightNodes(g *graph.Graph) []*graph.Node {
	return xslices.Map(a.weights, func(v *model.Variable) *graph.Node { return v.NodeValue(g) })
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
