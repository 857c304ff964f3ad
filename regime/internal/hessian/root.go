package hessian

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// Root returns √P for the preconditioner P of a contract, or nil for none. The step w ← w − αPg
// is plain descent on √P·H·√P, with gradients √P·g.
func Root(precondition []float64) ([]float64, error) {
	if err := check.NoneNegative("Contract.Precondition", precondition); err != nil || len(precondition) == 0 {
		return nil, err
	}
	root := make([]float64, len(precondition))
	for j, p := range precondition {
		root[j] = math.Sqrt(p)
	}
	return root, nil
}
