package regime

import (
	"github.com/gradregime/gradregime/internal/opaque"
	"github.com/gradregime/gradregime/regime/internal/hessian"
)

// A Hessian is the second derivative H of a loss at fixed weights, known only
// by its products with vectors. Make one with [Products] or [Differences]. A
// malformed one, or the zero value, gives its error where it is used.
//
// The function behind it must use the same examples at every call. It is called
// from one goroutine, on slices that it may overwrite but must not keep. It may
// return an error, which ends the call that asked for the product. If the context
// has ended when it returns, what it wrote is not used. Its first argument starts
// at 0, so it may add to that; a function that writes nothing there is an error.
type Hessian struct{ sealedSource }

type sealedSource = opaque.Box[hessian.Source]

// Products returns the dim × dim Hessian for which product sets dst to Hv, as
// automatic differentiation can. Prefer it to [Differences].
func Products[F ~func(dst, v []float64) | ~func(dst, v []float64) error](product F, dim int) Hessian {
	return Hessian{opaque.Hold(hessian.Products(hessian.FuncOf(product), dim))}
}

// Differences returns the Hessian at the given weights w of a loss known by its
// gradient; grad has the shape of gonum's optimize.Problem.Grad. For a unit
// vector v and a positive spacing h it takes the central difference
//
//	Hv ≈ (∇f(w + hv) − ∇f(w − hv)) / 2h
//
// For weights of order 1, a spacing of 1e-5 suits gradients computed in float64
// and 1e-3 those in float32. The weights are not copied.
//
// Every product is repeated at 2h, for four gradients in all, and results report
// how far the two disagree. Expect that on ReLU networks: their gradient jumps,
// and a jump inside the spacing passes for curvature of order 1/h.
//
// A spacing that is lost in rounding, as it is in bfloat16, is an error. To find
// that out, grad is called up to nine more times, on weights that are up to a sixteenth
// larger and smaller.
func Differences[F ~func(grad, x []float64) | ~func(grad, x []float64) error](grad F, weights []float64, spacing float64) Hessian {
	return Hessian{opaque.Hold(hessian.Differences(hessian.FuncOf(grad), weights, spacing))}
}
