package hessian

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// Root returns √P, for the preconditioner P of a contract. The step w ← w − αPg
// is plain descent on √P·H·√P, with gradients √P·g.
func Root(precondition []float64) ([]float64, error) {
	root := make([]float64, len(precondition))
	for j, p := range precondition {
		if p < 0 {
			return nil, check.Invalidf("Contract.Precondition[%d] is %v, must not be negative", j, p)
		}
		root[j] = math.Sqrt(p)
	}
	return root, nil
}
