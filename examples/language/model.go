package language

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/seeds"
)

// A Model embeds the last few characters, sets them side by side, and predicts the
// next through one layer of ReLU units. Its methods panic on slices of the wrong length.
type Model struct {
	Context   int // characters, at most 8
	Embedding int // numbers for each
	Hidden    int
}

// layers views a vector of weights. The last row of hidden and of output is the bias.
type layers struct{ embedding, hidden, output *mat.Dense }

func (m Model) layers(v []float64) layers {
	embedding, hidden := symbols*m.Embedding, (m.Context*m.Embedding+1)*m.Hidden
	return layers{
		mat.NewDense(symbols, m.Embedding, v[:embedding]),
		mat.NewDense(m.Context*m.Embedding+1, m.Hidden, v[embedding:embedding+hidden]),
		mat.NewDense(m.Hidden+1, symbols, v[embedding+hidden:]),
	}
}

// Dim returns the number of weights.
func (m Model) Dim() int {
	return symbols*m.Embedding + (m.Context*m.Embedding+1)*m.Hidden + (m.Hidden+1)*symbols
}

// Start returns weights to train from.
func (m Model) Start(g *seeds.Generator) []float64 {
	weights := make([]float64, m.Dim())
	g.FillNormal(weights, 0, 1)
	l := m.layers(weights)
	l.hidden.Scale(1/math.Sqrt(float64(m.Context*m.Embedding)), l.hidden)
	l.output.Scale(0.5/math.Sqrt(float64(m.Hidden)), l.output)
	return weights
}

// Loss returns the mean cross-entropy of a batch, in nats.
func (m Model) Loss(weights []float64, batch []int) (loss float64) {
	for part := range slices.Chunk(batch, chunk) {
		p := m.forward(weights, part)
		for row, example := range part {
			loss -= math.Log(p.probabilities.At(row, symbol(example, 0))) / float64(len(batch))
		}
	}
	return loss
}

// Gradient writes the gradient of [Model.Loss] to dst and returns it. A nil dst is allocated.
func (m Model) Gradient(dst, weights []float64, batch []int) []float64 {
	if dst == nil {
		dst = make([]float64, m.Dim())
	}
	clear(dst)
	for part := range slices.Chunk(batch, chunk) {
		p := m.forward(weights, part)
		residuals := p.probabilities
		for row, example := range part {
			residuals.RawRowView(row)[symbol(example, 0)]--
		}
		p.backward(m.layers(dst), residuals)
	}
	floats.Scale(1/float64(len(batch)), dst)
	return dst
}

// Rows cuts a batch into micro-batches of rowSize examples, and returns the gradient
// of each as a row of [Model.Dim] values.
func (m Model) Rows(weights []float64, batch []int, rowSize int) (rows []float64) {
	for part := range slices.Chunk(batch, rowSize) {
		rows = append(rows, m.Gradient(nil, weights, part)...)
	}
	return rows
}

// GaussNewton returns the function that sets dst to Gv, where G is the mean over
// a batch of Jᵀ(diag p − ppᵀ)J, for the logits' Jacobian J and the probabilities
// p. The weights must not change while the function is in use.
func (m Model) GaussNewton(weights []float64, batch []int) func(dst, v []float64) {
	var passes []pass
	for part := range slices.Chunk(batch, chunk) {
		passes = append(passes, m.forward(weights, part))
	}
	return func(dst, v []float64) {
		clear(dst)
		for _, p := range passes {
			change := p.changeOfLogits(m.layers(v)) // Jv
			for i := range p.batch {
				row, probability := change.RawRowView(i), p.probabilities.RawRowView(i)
				floats.AddConst(-floats.Dot(probability, row), row)
				floats.Mul(row, probability)
			}
			p.backward(m.layers(dst), change) // Jᵀ
		}
		floats.Scale(1/float64(len(batch)), dst)
	}
}
