// Package hessian calls the function behind a regime.Hessian, and checks what
// comes back.
package hessian

import (
	"cmp"
	"reflect"

	"github.com/gradregime/gradregime/internal/check"
)

// A Func is the caller's product or gradient. It sets dst.
type Func func(dst, argument []float64) error

// FuncOf returns either kind of callback as a Func, which is nil if f is.
func FuncOf[F ~func(dst, argument []float64) | ~func(dst, argument []float64) error](f F) Func {
	if f == nil {
		return nil
	}
	value := reflect.ValueOf(f) // a type switch would miss named function types
	if value.CanConvert(reflect.TypeFor[Func]()) {
		return value.Convert(reflect.TypeFor[Func]()).Interface().(Func)
	}
	infallible := value.Convert(reflect.TypeFor[func(dst, argument []float64)]()).Interface().(func(dst, argument []float64))
	return func(dst, argument []float64) error {
		infallible(dst, argument)
		return nil
	}
}

// A Source is where products come from. A regime.Hessian holds one.
type Source struct {
	dim     int
	product Func

	grad    Func
	weights []float64
	spacing float64

	err error
}

// Products returns the source that calls product.
func Products(product Func, dim int) Source {
	return Source{dim: dim, product: product, err: cmp.Or(check.Present("product", product != nil), check.Length("dim", dim, 1))}
}

// Differences returns the source that takes central differences of grad.
func Differences(grad Func, weights []float64, spacing float64) Source {
	return Source{dim: len(weights), grad: grad, weights: weights, spacing: spacing, err: cmp.Or(
		check.Present("grad", grad != nil),
		check.AtLeast("len(weights)", len(weights), 1),
		check.Data("weights", weights),
		check.Positive("spacing", spacing),
	)}
}

// Err returns why s cannot be used, if it cannot.
func (s Source) Err() error {
	if s.err == nil && s.dim == 0 {
		return check.Invalidf("Hessian is the zero value, must come from Products or Differences")
	}
	return s.err
}

// Fits requires s to have the dimension of a sample's rows.
func (s Source) Fits(columns int) error {
	if columns != s.dim {
		return check.Invalidf("the sample has %d columns, the Hessian %d", columns, s.dim)
	}
	return nil
}

// Dim returns the length of the vectors.
func (s Source) Dim() int { return s.dim }
