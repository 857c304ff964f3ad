package language

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// chunk is how many examples go through the model together, which keeps them in cache.
const chunk = 64

// A pass is a batch on its way through the model. The inputs and the hidden units
// end in a column of ones, which carries the bias.
type pass struct {
	Model
	weights layers
	batch   []int

	inputs, units, probabilities *mat.Dense
}

func (m Model) forward(weights []float64, batch []int) pass {
	p := pass{Model: m, weights: m.layers(weights), batch: batch}
	p.inputs, p.units = p.embed(p.weights.embedding), mat.NewDense(len(batch), m.Hidden+1, nil)
	for i := range batch {
		p.inputs.Set(i, m.Context*m.Embedding, 1)
		p.units.Set(i, m.Hidden, 1)
	}
	addProduct(withoutBias(p.units), p.inputs, blas.NoTrans, p.weights.hidden, blas.NoTrans)
	p.keepActive(p.units)

	p.probabilities = mat.NewDense(len(batch), symbols, nil)
	addProduct(p.probabilities, p.units, blas.NoTrans, p.weights.output, blas.NoTrans)
	for i := range batch {
		softmax(p.probabilities.RawRowView(i))
	}
	return p
}

// changeOfLogits returns Jv.
func (p pass) changeOfLogits(v layers) *mat.Dense {
	units, logits := mat.NewDense(len(p.batch), p.Hidden+1, nil), mat.NewDense(len(p.batch), symbols, nil)
	addProduct(withoutBias(units), p.inputs, blas.NoTrans, v.hidden, blas.NoTrans)
	addProduct(withoutBias(units), p.embed(v.embedding), blas.NoTrans, p.weights.hidden, blas.NoTrans)
	p.keepActive(units)
	addProduct(logits, p.units, blas.NoTrans, v.output, blas.NoTrans)
	addProduct(logits, units, blas.NoTrans, p.weights.output, blas.NoTrans)
	return logits
}

// backward adds Jᵀ·logits to sum.
func (p pass) backward(sum layers, logits *mat.Dense) {
	units, inputs := mat.NewDense(len(p.batch), p.Hidden+1, nil), mat.NewDense(len(p.batch), p.Context*p.Embedding+1, nil)
	addProduct(sum.output, p.units, blas.Trans, logits, blas.NoTrans)
	addProduct(units, logits, blas.NoTrans, p.weights.output, blas.Trans)
	p.keepActive(units)
	addProduct(sum.hidden, p.inputs, blas.Trans, withoutBias(units), blas.NoTrans)
	addProduct(inputs, withoutBias(units), blas.NoTrans, p.weights.hidden, blas.Trans)
	for i, example := range p.batch {
		for place := range p.Context {
			floats.Add(sum.embedding.RawRowView(symbol(example, place+1)), inputs.RawRowView(i)[place*p.Embedding:][:p.Embedding])
		}
	}
}

// embed looks up each example's context, and leaves 0 in the column of the bias.
func (p pass) embed(table *mat.Dense) *mat.Dense {
	inputs := mat.NewDense(len(p.batch), p.Context*p.Embedding+1, nil)
	for i, example := range p.batch {
		for place := range p.Context {
			copy(inputs.RawRowView(i)[place*p.Embedding:], table.RawRowView(symbol(example, place+1)))
		}
	}
	return inputs
}

// keepActive zeroes the values whose hidden unit is off.
func (p pass) keepActive(values *mat.Dense) {
	data := values.RawMatrix().Data
	for i, unit := range p.units.RawMatrix().Data {
		if unit <= 0 {
			data[i] = 0
		}
	}
}

func softmax(logits []float64) {
	var total float64
	largest := floats.Max(logits)
	for i, logit := range logits {
		logits[i] = math.Exp(logit - largest)
		total += logits[i]
	}
	floats.Scale(1/total, logits)
}

func withoutBias(m *mat.Dense) *mat.Dense {
	rows, columns := m.Dims()
	return m.Slice(0, rows, 0, columns-1).(*mat.Dense)
}

func addProduct(dst, a *mat.Dense, aIs blas.Transpose, b *mat.Dense, bIs blas.Transpose) {
	blas64.Gemm(aIs, bIs, 1, a.RawMatrix(), b.RawMatrix(), 1, dst.RawMatrix())
}
