package digits

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A pass is a batch on its way through a [Network], an example a row.
type pass struct {
	images *mat.Dense
	units  *mat.Dense // what the classes see, ending in 1: the images, if no layer is hidden
	logits *mat.Dense

	// These are nil if no layer is hidden.
	slopes   *mat.Dense // of the activation
	outgoing *mat.Dense // the classes' weights on the hidden units
}

func (n Network) forward(weights []float64, batch []int) pass {
	hidden, output := n.layers("weights", weights)
	requireBatch(batch)
	images, data := mat.NewDense(len(batch), features, nil), examples()
	for row, i := range batch {
		images.SetRow(row, data[i].x[:])
	}
	p := pass{images: images, units: images}
	if hidden != nil {
		p.slopes, p.units = product(images, hidden.T()), mat.NewDense(len(batch), n.Hidden+1, nil)
		for row := range batch {
			units, slopes := p.units.RawRowView(row), p.slopes.RawRowView(row)
			for u, input := range slopes {
				units[u], slopes[u] = n.Activation.at(input)
			}
			units[n.Hidden] = 1
		}
		p.outgoing = output.Slice(0, classes, 0, n.Hidden).(*mat.Dense)
	}
	p.logits = product(p.units, output.T())
	return p
}

func (a Activation) at(x float64) (value, slope float64) {
	switch {
	case a == Tanh:
		value = math.Tanh(x)
		return value, 1 - value*value
	case x <= 0:
		return 0, 0
	}
	return x, 1
}

// probabilities overwrites the logits.
func (p pass) probabilities() *mat.Dense {
	for i := range p.logits.RawMatrix().Rows {
		row := p.logits.RawRowView(i)
		top, sum := slices.Max(row), 0.0
		for c := range row {
			row[c] = math.Exp(row[c] - top)
			sum += row[c]
		}
		floats.Scale(1/sum, row)
	}
	return p.logits
}

// residuals returns the gradient of each example's loss in its logits, which it overwrites.
func (p pass) residuals(batch []int) *mat.Dense {
	residuals, data := p.probabilities(), examples()
	for row, i := range batch {
		residuals.RawRowView(row)[data[i].label]--
	}
	return residuals
}

// changeOfLogits returns Jv for each example, given v's layers.
func (p pass) changeOfLogits(hidden, output *mat.Dense) *mat.Dense {
	change := product(p.units, output.T())
	if hidden != nil {
		units := product(p.images, hidden.T())
		units.MulElem(units, p.slopes)
		change.Add(change, product(units, p.outgoing.T()))
	}
	return change
}

// factored holds a vector for each example: layer by layer, the outer product
// of a row of deltas with a row of inputs.
type factored []struct{ deltas, inputs *mat.Dense }

// backward returns Jᵀδ/divisor for each example's row δ of deltas, which it takes over.
func (p pass) backward(deltas *mat.Dense, divisor int) factored {
	deltas.Scale(1/float64(divisor), deltas)
	if p.slopes == nil {
		return factored{{deltas, p.units}}
	}
	hidden := product(deltas, p.outgoing)
	hidden.MulElem(hidden, p.slopes)
	return factored{{hidden, p.images}, {deltas, p.units}}
}

// sum writes the sum over the examples from ≤ i < to at the start of dst.
func (f factored) sum(dst []float64, from, to int) {
	for _, layer := range f {
		_, outputs := layer.deltas.Dims()
		_, inputs := layer.inputs.Dims()
		mat.NewDense(outputs, inputs, dst[:outputs*inputs]).Mul(layer.deltas.Slice(from, to, 0, outputs).T(), layer.inputs.Slice(from, to, 0, inputs))
		dst = dst[outputs*inputs:]
	}
}

func product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}
