// Package robust fits parameters to several series of losses, whose errors are
// smooth along a series and now and then very large. It minimises
//
//	Σ weight·(ν/2)·log(1 + ((e − luck·u)/scale)²/ν) + ½ Σ z² + ½ Σ u²
//
// where e is an error, and z is a parameter in the standard units of its prior. The
// first sum is least squares for small errors, and nearly flat for spikes. The
// prior settles what the series leave open, and puts that doubt in the covariance.
// Each series may also lie high or low as a whole, by its own standard normal u.
package robust

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// Parameters is their number.
	Parameters = 14

	freedom = 4 // ν

	// Smooth errors do not average away, however often a loss is logged. A series
	// makes about this many separate ones, and fewer among many series, which share
	// them: the number is divided by a power of theirs.
	errorsOfASeries, sharedErrors = 5, 0.3

	// leastScale is the closest that a law is trusted to follow real log losses.
	leastScale = 0.0002
)

// A Vector has a number for each parameter.
type Vector = [Parameters]float64

// An Evaluation is the errors of each series at Z, with their gradients.
type Evaluation struct {
	Z         Vector
	Errors    [][]float64
	Gradients [][]Vector

	lucks []float64 // u
}

// A Problem is what there is to fit.
type Problem struct {
	Lengths    []int             // of the series
	Scatter    float64           // the part of the errors that is new at each loss
	Luck       float64           // the standard deviation of the part that a whole series shares
	Evaluate   func(*Evaluation) // fills in the errors and gradients
	Iterations int               // the most to take

	scale   float64
	weights []float64 // of an error of each series
}

// Solve takes damped Gauss-Newton steps from an earlier minimum. Given nil, it starts from
// z = 0, and brings the scale down from a loose one as it goes. It returns the minimum
// and the covariance of z there, or nil if the search broke down or ran out of iterations.
func (p *Problem) Solve(from *Evaluation) (*Evaluation, *mat.SymDense) {
	now, next := p.newEvaluation(), p.newEvaluation()
	if from != nil {
		now.Z = from.Z
		copy(now.lucks, from.lucks)
	} else {
		p.scale, p.weights = 0.06, make([]float64, len(p.Lengths))
	}
	p.Evaluate(now)
	var factor mat.Cholesky
	var step mat.VecDense
	damping, moved, settled := 0.01, true, false
	for range p.Iterations {
		if moved {
			settled = p.rescale(now)
		}
		gradient, hessian, lucks := p.slopes(now, damping)
		if !factor.Factorize(hessian) || factor.SolveVecTo(&step, gradient) != nil {
			break
		}
		promised := mat.Dot(gradient, &step) / 2
		for i, u := range lucks {
			next.lucks[i] = now.lucks[i] - (u.gradient-floats.Dot(u.coupling[:], step.RawVector().Data))/u.curvature
			promised += u.gradient * u.gradient / u.curvature / 2
		}
		if moved = promised < 0.003; moved { // the step is under a tenth of a standard error
			if _, hessian, _ := p.slopes(now, 0); settled && factor.Factorize(hessian) && factor.InverseTo(hessian) == nil {
				return now, hessian
			}
			continue
		}
		for a := range next.Z {
			next.Z[a] = now.Z[a] - step.AtVec(a)
		}
		p.Evaluate(next)
		if moved = p.cost(next) < p.cost(now); moved {
			now, next, damping = next, now, damping/4
		} else {
			damping = 6*damping + 0.3
		}
	}
	return nil, nil
}

func (p *Problem) newEvaluation() *Evaluation {
	v := Evaluation{lucks: make([]float64, len(p.Lengths))}
	for _, n := range p.Lengths {
		v.Errors, v.Gradients = append(v.Errors, make([]float64, n)), append(v.Gradients, make([]Vector, n))
	}
	return &v
}

// rescale moves the scale towards the size of the errors, and reports whether it
// was there. A weight is the share of them that count as independent: all of the
// scatter, which is credited with at most half of the variance, and a few of the rest.
func (p *Problem) rescale(v *Evaluation) (settled bool) {
	var deviation float64 // 1.25 times the mean size, for normal errors
	for _, errors := range v.Errors {
		for _, e := range errors {
			deviation += 1.25 * min(math.Abs(e), 5*p.scale) / float64(len(errors)*len(v.Errors))
		}
	}
	want := math.Hypot(0.7*deviation, leastScale) // a Student law of 4 degrees has √2 times its scale
	settled, p.scale = math.Abs(math.Log(want/p.scale)) < 0.05, max(want, p.scale/3)
	fresh := min(math.Pow(p.Scatter/max(deviation, leastScale), 2), 0.5)
	separate := errorsOfASeries / math.Pow(float64(len(p.Lengths)), sharedErrors)
	for i, n := range p.Lengths {
		p.weights[i] = 1 / (fresh + (1-fresh)*max(float64(n)/separate, 1))
	}
	return settled
}

func (p *Problem) cost(v *Evaluation) (cost float64) {
	for i, errors := range v.Errors {
		for _, e := range errors {
			e -= p.Luck * v.lucks[i]
			cost += p.weights[i] * freedom / 2 * math.Log1p(e*e/(p.scale*p.scale*freedom))
		}
		cost += v.lucks[i] * v.lucks[i] / 2
	}
	for _, z := range v.Z {
		cost += z * z / 2
	}
	return cost
}

// A luck holds the cost's derivatives by one series' u.
type luck struct {
	gradient, curvature float64
	coupling            Vector // with z
}

// slopes returns the gradient of the cost by z and its damped Gauss-Newton Hessian,
// where every u follows z to its own minimum.
func (p *Problem) slopes(v *Evaluation, damping float64) (*mat.VecDense, *mat.SymDense, []luck) {
	gradient, lucks := v.Z, make([]luck, len(v.Errors))
	var hessian [Parameters * Parameters]float64
	for a := range Parameters {
		hessian[a*Parameters+a] = 1 + damping
	}
	add := func(weight, e float64, g *Vector) {
		for a := range Parameters {
			weighted, row := weight*g[a], (*Vector)(hessian[a*Parameters:])
			gradient[a] += weighted * e
			for b := a; b < Parameters; b++ {
				row[b] += weighted * g[b]
			}
		}
	}
	for i, errors := range v.Errors {
		u := luck{gradient: v.lucks[i], curvature: 1 + damping}
		for k, e := range errors {
			e -= p.Luck * v.lucks[i]
			pull, g := p.weights[i]/(p.scale*p.scale+e*e/freedom), &v.Gradients[i][k]
			add(pull, e, g)
			u.gradient, u.curvature = u.gradient-pull*p.Luck*e, u.curvature+pull*p.Luck*p.Luck
			for a := range Parameters {
				u.coupling[a] -= pull * p.Luck * g[a]
			}
		}
		add(-1/u.curvature, u.gradient, &u.coupling)
		lucks[i] = u
	}
	return mat.NewVecDense(Parameters, gradient[:]), mat.NewSymDense(Parameters, hessian[:]), lucks
}
