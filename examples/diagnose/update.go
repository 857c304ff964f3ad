package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/internal/tensorfile"
	"github.com/gradregime/gradregime/internal/adam"
	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/internal/rows"
)

// An optimizer turns the gradient g of each layer into the update
//
//	rate · (P(κg + l2) + decay)
//
// where κ is the factor by which clipping shortens a typical batch's gradient,
// and P is Adam's preconditioner, or 1 for SGD.
type optimizer []*trainedLayer

type trainedLayer struct {
	rows      tensorfile.Array
	rate      float64
	l2, decay []float64       // nil for none
	adam      *estimator.Adam // nil for SGD

	precondition []float64 // κP
}

func (o optimizer) name() string {
	switch {
	case o == nil:
		return ""
	case o[0].adam == nil:
		return "SGD"
	}
	return "Adam"
}

// estimateUpdate measures the update, divided by the largest rate, given the
// measurement of the plain gradient. It adds weight decay to the rows.
func (o optimizer) estimateUpdate(plain estimator.Breakdown, c estimator.Contract, batch int, clip float64) (estimator.Breakdown, error) {
	var used optimizer // PyTorch does not touch a layer that has no gradient
	var topRate float64
	for i, l := range o {
		l.precondition = make([]float64, columnsOf(l.rows))
		if m := plain.Layers[i].Noise.Moments; m.ExampleVariance != 0 || m.Signal != 0 {
			used = append(used, l)
		}
		topRate = max(topRate, l.rate)
	}
	if topRate == 0 {
		return estimator.Breakdown{}, errors.New("every learning rate is 0, so there is no update; add -ignore-optimizer")
	}
	whole := plain.Whole.Moments
	if err := used.prepare(c, batch, rows.ClipFactor(clip, rows.BatchNorm(whole.ExampleVariance, whole.Signal, batch))); err != nil {
		return estimator.Breakdown{}, err
	}
	for _, l := range o {
		floats.Scale(l.rate/topRate, l.precondition)
		c.Precondition = append(c.Precondition, l.precondition...)
	}
	return estimate(o.arrays(), c)
}

// prepare sets each layer's precondition, and adds its weight decay to its rows.
// Clipping keeps the share kappa of the whole gradient.
func (o optimizer) prepare(c estimator.Contract, batch int, kappa float64) error {
	factor := cmp.Or(c.Factor, 1)
	for _, l := range o {
		floats.AddConst(kappa, l.precondition)
		addToRows(l.rows, factor/kappa, l.l2)
	}
	for _, group := range o.adamGroups() {
		if err := group.preconditionByAdam(c, batch, kappa); err != nil {
			return err
		}
	}
	for _, l := range o {
		l.addDecay(factor)
	}
	return nil
}

// adamGroups gathers the layers that share all of Adam's settings and its count of steps.
func (o optimizer) adamGroups() (groups []optimizer) {
	for _, l := range o {
		if l.adam == nil {
			continue
		}
		i := slices.IndexFunc(groups, func(g optimizer) bool {
			a := g[0].adam
			return a.Beta2 == l.adam.Beta2 && a.Epsilon == l.adam.Epsilon && a.Steps == l.adam.Steps && a.AMSGrad == l.adam.AMSGrad
		})
		if i < 0 {
			groups = append(groups, optimizer{l})
		} else {
			groups[i] = append(groups[i], l)
		}
	}
	return groups
}

// preconditionByAdam is for one of those groups.
func (o optimizer) preconditionByAdam(c estimator.Contract, batch int, kappa float64) error {
	state := adam.State(*o[0].adam)
	if state.Steps == 0 {
		return fmt.Errorf("the layer %.80q has a gradient, but Adam has never updated it; take a step first", o[0].rows.Name)
	}
	state.SecondMoments, state.Batch = nil, batch
	for _, l := range o {
		state.SecondMoments = append(state.SecondMoments, l.adam.SecondMoments...)
	}
	precondition, err := state.Precondition(opaque.Open(sampleOf(o.arrays()...)), rows.Contract(c), kappa)
	if err != nil {
		return err
	}
	for _, l := range o {
		n := copy(l.precondition, precondition)
		precondition = precondition[n:]
	}
	return nil
}

// addDecay adds decay/κP to the rows, which the preconditioner turns back into decay.
func (l *trainedLayer) addDecay(factor float64) {
	shift := make([]float64, len(l.decay))
	for j, decay := range l.decay {
		if l.precondition[j] == 0 { // the column is all zero, so any value will do
			l.precondition[j] = 1
		}
		shift[j] = decay / l.precondition[j]
	}
	addToRows(l.rows, factor, shift)
}

// addToRows adds scale·shift to each row. The shift may be empty.
func addToRows(a tensorfile.Array, scale float64, shift []float64) {
	if len(shift) > 0 {
		rewrite(a, func(_, column int, x float64) float64 { return x + scale*shift[column] })
	}
}

func (o optimizer) arrays() []tensorfile.Array {
	arrays := make([]tensorfile.Array, len(o))
	for i, l := range o {
		arrays[i] = l.rows
	}
	return arrays
}
