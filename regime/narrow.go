package regime

import (
	"cmp"

	"github.com/gradregime/gradregime/internal/wide"
)

// A firstError lets the fields of a result be worked out in one literal, by
// holding the first error among them.
type firstError struct{ err error }

func (f *firstError) narrow(x wide.Float, name string) float64 { return f.keep(x.Narrow(name)) }

func (f *firstError) keep(x float64, err error) float64 {
	f.err = cmp.Or(f.err, err)
	return x
}

// finish returns result, or else the zero value and the first error.
func finish[T any](first *firstError, result T) (T, error) {
	if first.err != nil {
		var zero T
		return zero, first.err
	}
	return result, nil
}
