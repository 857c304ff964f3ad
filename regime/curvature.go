package regime

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/wide"
	"github.com/gradregime/gradregime/regime/internal/hessian"
	"github.com/gradregime/gradregime/seeds"
)

// Curvature is the top eigenvalue of a [Hessian], with what is needed to judge it.
type Curvature struct {
	// Top is the largest eigenvalue, with its sign. Short of convergence it is
	// too small, and so makes a step look safer than it is.
	Top float64 `json:"top"`

	// Reliable is true if the iteration converged and Disagreement is at most 0.01.
	Reliable bool `json:"reliable"`

	// Some eigenvalue lies within Residual of Top. Converged means that this is
	// at most 1e-8 of the largest ‖Hv‖, after Products products. For inexact
	// products the share is their Disagreement, up to 1e-4.
	Converged bool    `json:"converged"`
	Residual  float64 `json:"residual"`
	Products  int     `json:"products"`

	// Disagreement is how far the products were from those of one symmetric
	// matrix, relative to the largest of them. It grows when the two spacings
	// of [Differences] disagree or are lost in rounding, and when the caller's
	// function changes its examples between calls. It can be +Inf.
	Disagreement estimator.Float `json:"disagreement"`
}

const productLimit = 1000 // the tridiagonal problem is solved densely, at cubic cost

// TopCurvature returns the largest eigenvalue of h,
//
//	λmax = max vᵀHv over ‖v‖ = 1
//
// by Lanczos iteration from a random vector drawn from g. It keeps a few
// vectors, and takes at most maxProducts products, from 1 to 1000; 100 is
// usually ample. Running out is no error: check [Curvature.Reliable].
//
// The result is a local stand-in for the smoothness L. It describes these
// weights only, and a long step can meet more. For an indefinite Hessian it is
// the most positive eigenvalue, not the largest in magnitude, since negative
// curvature never harms Equation 13.2. It is negative if every eigenvalue is.
//
// It is that of the examples behind h. On average a few have a larger one than
// all the data, and so make the safe step too cautious: add examples until Top
// stops falling.
//
// NaN or ±Inf from the caller's function is an [estimator.ErrNonFinite]. If ctx
// ends first, TopCurvature returns its error. After any error g is as it was.
func TopCurvature(ctx context.Context, h Hessian, maxProducts int, g *seeds.Generator) (Curvature, error) {
	if err := cmp.Or(check.Present("ctx", ctx != nil), hessian.Source(h).Err(), check.Present("generator", g != nil)); err != nil {
		return Curvature{}, err
	}
	if maxProducts < 1 || maxProducts > productLimit {
		return Curvature{}, check.Invalidf("maxProducts is %d, must be from 1 to %d", maxProducts, productLimit)
	}
	stream := *g
	l := newLanczos(h, &stream)
	var result Curvature
	for !result.Converged && result.Products < maxProducts {
		// Solving at geometric intervals wastes at most a sixteenth of the products.
		err := l.extend(ctx, min(1+result.Products/16, maxProducts-result.Products))
		if err == nil {
			result, err = l.solve()
		}
		if err != nil {
			return Curvature{}, err
		}
	}
	*g = stream
	return result, nil
}

// lanczos builds the tridiagonal matrix that H becomes in a Krylov basis. The
// basis is not kept orthogonal: losing that repeats converged eigenvalues, and
// does not move the extreme ones.
type lanczos struct {
	*hessian.Multiplier
	previous, current, next []float64
	previousProduct         []float64
	diagonal, offDiagonal   []float64 // the last off-diagonal couples to the unexplored rest
}

func newLanczos(h Hessian, g *seeds.Generator) *lanczos {
	m := hessian.NewMultiplier(hessian.Source(h))
	l := &lanczos{
		Multiplier:      m,
		previous:        make([]float64, m.Dim()),
		current:         make([]float64, m.Dim()),
		next:            make([]float64, m.Dim()),
		previousProduct: make([]float64, m.Dim()),
	}
	g.FillNormal(l.current, 0, 1)
	hessian.Normalise(l.current)
	return l
}

// extend takes count more products, or fewer if no direction is left to explore.
func (l *lanczos) extend(ctx context.Context, count int) error {
	for range count {
		if err := l.Apply(ctx, l.next, l.current); err != nil {
			return err
		}
		asymmetry := floats.Dot(l.previous, l.next) - floats.Dot(l.current, l.previousProduct)
		l.RecordAsymmetry(asymmetry)
		copy(l.previousProduct, l.next)
		if k := len(l.offDiagonal); k > 0 {
			floats.AddScaled(l.next, -l.offDiagonal[k-1], l.previous)
		}
		along := floats.Dot(l.current, l.next)
		floats.AddScaled(l.next, -along, l.current)
		across := hessian.Normalise(l.next)
		if !check.IsFinite(along) || !check.IsFinite(across) {
			return check.Errorf(check.ErrOutOfRange, "the Lanczos iteration overflows with ‖Hv‖ = %v", l.LargestProduct())
		}
		l.diagonal, l.offDiagonal = append(l.diagonal, along), append(l.offDiagonal, across)
		l.previous, l.current, l.next = l.current, l.next, l.previous
		if across <= l.tolerance() {
			break
		}
	}
	return nil
}

// tolerance returns the residual that counts as converged. There is no gain in
// asking for much more than the products themselves hold.
func (l *lanczos) tolerance() float64 {
	return min(max(1e-8, l.Disagreement()), 1e-4) * l.LargestProduct()
}

// solve returns the top eigenvalue of the tridiagonal matrix so far.
func (l *lanczos) solve() (Curvature, error) {
	k := len(l.diagonal)
	unit := cmp.Or(l.LargestProduct(), 1)
	tridiagonal := mat.NewSymDense(k, nil)
	for i := range k {
		tridiagonal.SetSym(i, i, l.diagonal[i]/unit)
		if i > 0 {
			tridiagonal.SetSym(i-1, i, l.offDiagonal[i-1]/unit)
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(tridiagonal, true) {
		return Curvature{}, check.Errorf(check.ErrOutOfRange, "the tridiagonal eigenproblem of order %d has no computable solution", k)
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	values := eigen.RawValues() // ascending
	residual := math.Abs(vectors.At(k-1, k-1)) * l.offDiagonal[k-1]
	converged := residual <= l.tolerance()

	var first firstError
	return finish(&first, Curvature{
		Top:          first.narrow(wide.Product(values[k-1], unit), "the top eigenvalue"),
		Reliable:     converged && l.Disagreement() <= hessian.MaxDisagreement,
		Converged:    converged,
		Residual:     residual,
		Products:     k,
		Disagreement: estimator.Float(l.Disagreement()),
	})
}
