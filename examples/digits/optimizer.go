package digits

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/momentum"
)

// Adam's usual β₂ and ε.
const (
	adamDecay   = 0.999
	adamEpsilon = 1e-8
)

// An Optimizer moves weights as PyTorch's SGD or Adam does. Its settings may
// change between updates.
type Optimizer struct {
	// For Adam, Method.Step is the learning rate and Method.Beta is β₁.
	Method momentum.Method
	Adam   bool
	Beta2  float64 // 0 means 0.999

	WeightDecay float64 // decoupled, as in AdamW
	Clip        float64 // the global norm of the gradient; 0 means none

	updates           int
	velocity, squares []float64
}

// Update takes one step from the given gradient.
func (o *Optimizer) Update(weights, gradient []float64) {
	requireLength("gradient", gradient, len(weights))
	if o.updates++; o.velocity == nil {
		o.velocity, o.squares = make([]float64, len(weights)), make([]float64, len(weights))
	}
	step, beta := o.Method.Step, o.Method.Beta
	if o.Adam {
		step *= (1 - beta) / (1 - math.Pow(beta, float64(o.updates)))
	}
	correction := o.correction()
	shorten, keep, beta2 := 1.0, 1-o.Method.Step*o.WeightDecay, o.beta2()
	if o.Clip > 0 {
		shorten = min(1, o.Clip/math.Sqrt(floats.Dot(gradient, gradient)))
	}
	for j, g := range gradient {
		g *= shorten
		o.velocity[j] = beta*o.velocity[j] + g
		direction := o.velocity[j]
		if o.Method.Nesterov {
			direction = g + beta*direction
		}
		if o.Adam {
			o.squares[j] = beta2*o.squares[j] + (1-beta2)*g*g
			direction /= math.Sqrt(o.squares[j]*correction) + adamEpsilon
		}
		weights[j] = keep*weights[j] - step*direction
	}
}

func (o *Optimizer) beta2() float64 { return cmp.Or(o.Beta2, adamDecay) }

func (o *Optimizer) correction() float64 { return 1 / (1 - math.Pow(o.beta2(), float64(o.updates))) }

// State returns a copy of Adam's state, for gradients of the given batch size.
func (o *Optimizer) State(batch int) estimator.Adam {
	return estimator.Adam{SecondMoments: slices.Clone(o.squares), Beta2: o.beta2(), Clip: o.Clip, Epsilon: adamEpsilon, Steps: o.updates, Batch: batch}
}

// Clone returns a copy that shares nothing with o.
func (o *Optimizer) Clone() *Optimizer {
	clone := *o
	clone.velocity, clone.squares = slices.Clone(o.velocity), slices.Clone(o.squares)
	return &clone
}
