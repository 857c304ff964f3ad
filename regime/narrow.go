package regime

import (
	"cmp"

	"github.com/gradregime/gradregime/internal/wide"
)

// A narrower narrows the fields of a result, and keeps the first error.
type narrower struct{ err error }

func (n *narrower) narrow(a wide.Float, name string) float64 { return n.keep(a.Narrow(name)) }

func (n *narrower) keep(x float64, err error) float64 {
	n.err = cmp.Or(n.err, err)
	return x
}

// finish returns result, or else the zero value and the error that n met.
func finish[T any](n *narrower, result T) (T, error) {
	if n.err != nil {
		var zero T
		return zero, n.err
	}
	return result, nil
}
