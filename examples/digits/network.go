package digits

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/seeds"
)

// An Activation is the function that hidden units apply.
type Activation int

const (
	ReLU Activation = iota
	Tanh
)

// A Network classifies the digits through one hidden layer. With no hidden
// units, as in the zero value, it is the package's softmax regression.
//
// Its weights are those of the hidden units and then those of the classes: for
// each, a weight for every input and then the bias.
type Network struct {
	Hidden     int
	Activation Activation
}

// Dim returns the number of weights.
func (n Network) Dim() int {
	if n.Hidden == 0 {
		return Dim
	}
	return n.Hidden*features + classes*(n.Hidden+1)
}

// Start returns weights to train from: zeros for softmax regression, and
// otherwise normal draws of variance 1/inputs.
func (n Network) Start(g *seeds.Generator) []float64 {
	weights := make([]float64, n.Dim())
	if n.Hidden > 0 {
		g.FillNormal(weights[:n.Hidden*features], 0, 1/math.Sqrt(features))
		g.FillNormal(weights[n.Hidden*features:], 0, 1/math.Sqrt(float64(n.Hidden+1)))
	}
	return weights
}

// Loss returns the mean cross-entropy of a batch, in nats.
func (n Network) Loss(weights []float64, batch []int) float64 {
	logits, data, sum := n.forward(weights, batch).logits, examples(), 0.0
	for row, i := range batch {
		sum += floats.LogSumExp(logits.RawRowView(row)) - logits.At(row, data[i].label)
	}
	return sum / float64(len(batch))
}

// Gradient writes the gradient of [Network.Loss] to dst and returns it. A nil
// dst is allocated.
func (n Network) Gradient(dst, weights []float64, batch []int) []float64 {
	return n.Rows(dst, weights, batch, len(batch))
}

// Rows cuts a batch into micro-batches of rowSize examples, writes the gradient
// of each to dst as a row of [Network.Dim] values, and returns it. A nil dst is
// allocated.
func (n Network) Rows(dst, weights []float64, batch []int, rowSize int) []float64 {
	p := n.forward(weights, batch)
	requireLength("batch", batch, len(batch)/rowSize*rowSize)
	dst = zeroed(dst, len(batch)/rowSize*n.Dim())
	factors := p.backward(p.residuals(batch), rowSize)
	for row := range len(batch) / rowSize {
		factors.sum(dst[row*n.Dim():], row*rowSize, (row+1)*rowSize)
	}
	return dst
}

// ExactMoments returns the true variance of one example's gradient and the true
// signal, after multiplying by precondition unless that is nil. It costs under
// two gradients of all the data.
func (n Network) ExactMoments(weights, precondition []float64) (exampleVariance, signal float64) {
	all := All()
	p := n.forward(weights, all)
	factors := p.backward(p.residuals(all), 1)
	sum, squares := make([]float64, n.Dim()), make([]float64, n.Dim())
	factors.sum(sum, 0, Examples)
	for _, f := range factors { // the square of an outer product is that of its factors' squares
		f.deltas.MulElem(f.deltas, f.deltas)
		f.inputs.MulElem(f.inputs, f.inputs)
	}
	factors.sum(squares, 0, Examples)
	for j := range sum {
		mean, scale := sum[j]/Examples, 1.0
		if precondition != nil {
			scale = precondition[j] * precondition[j]
		}
		exampleVariance += scale * (squares[j]/Examples - mean*mean)
		signal += scale * mean * mean
	}
	return exampleVariance, signal
}

// GaussNewton returns the function that sets dst to Gv, where G is the mean over
// a batch of Jᵀ(diag p − ppᵀ)J, for the logits' Jacobian J and the probabilities
// p. For softmax regression G is the Hessian. The weights must not change while
// the function is in use.
func (n Network) GaussNewton(weights []float64, batch []int) func(dst, v []float64) {
	p := n.forward(weights, batch)
	probabilities := p.probabilities()
	return func(dst, v []float64) {
		requireLength("dst", dst, n.Dim())
		change := p.changeOfLogits(n.layers("v", v))
		for i := range batch {
			row, probability := change.RawRowView(i), probabilities.RawRowView(i)
			floats.AddConst(-floats.Dot(probability, row), row)
			floats.Mul(row, probability)
		}
		p.backward(change, len(batch)).sum(dst, 0, len(batch))
	}
}

// layers views a vector as the matrices of the hidden units, if any, and of the classes.
func (n Network) layers(name string, v []float64) (hidden, output *mat.Dense) {
	requireLength(name, v, n.Dim())
	if n.Hidden == 0 {
		return nil, mat.NewDense(classes, features, v)
	}
	return mat.NewDense(n.Hidden, features, v[:n.Hidden*features]), mat.NewDense(classes, n.Hidden+1, v[n.Hidden*features:])
}
