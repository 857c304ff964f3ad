package regime

import (
	"cmp"
	"context"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/regime/internal/hessian"
	"github.com/gradregime/gradregime/regime/internal/lanczos"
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

const productLimit = 1000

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
	if err := cmp.Or(check.Present("ctx", ctx != nil), opaque.Open(h).Err(), check.Present("generator", g != nil)); err != nil {
		return Curvature{}, err
	}
	if maxProducts < 1 || maxProducts > productLimit {
		return Curvature{}, check.Invalidf("maxProducts is %d, must be from 1 to %d", maxProducts, productLimit)
	}
	stream, start := *g, make([]float64, opaque.Open(h).Dim())
	stream.FillNormal(start, 0, 1)
	l, err := lanczos.New(ctx, opaque.Open(h), nil, [][]float64{start})
	var c Curvature
	for err == nil && !c.Converged && c.Products < maxProducts {
		// Solving at geometric intervals wastes at most a sixteenth of the products.
		for next := min(c.Products+1+c.Products/16, maxProducts); err == nil && c.Products < next && l.Width() > 0; {
			err = l.Deepen(ctx, func() { c.Products++ })
		}
		if err == nil {
			c.Top, c.Residual, err = l.Top(ctx)
		}
		// There is no gain in asking for much more than the products themselves hold.
		c.Converged = c.Residual <= min(max(1e-8, l.Disagreement()), 1e-4)*l.LargestProduct()
	}
	if err != nil {
		return Curvature{}, err
	}
	c.Reliable, c.Disagreement = c.Converged && l.Disagreement() <= hessian.MaxDisagreement, estimator.Float(l.Disagreement())
	*g = stream
	return c, nil
}
