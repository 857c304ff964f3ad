package hessian

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/sweep"
)

// Length returns ‖v‖.
func Length(v []float64) float64 { return length(v, sweep.SquaredLength(v)) }

// Stretch sets dst to factor·root∘v, and returns its length. Dst may be v.
func Stretch(dst []float64, factor float64, root, v []float64) float64 {
	return length(dst, sweep.Multiply(dst, factor, root, v))
}

// length takes gonum's slower care against overflow and underflow only where the
// squares of v need it.
func length(v []float64, squares float64) float64 {
	if 1e-280 < squares && squares < 1e280 {
		return math.Sqrt(squares)
	}
	return floats.Norm(v, 2)
}

// Normalise scales v to length 1, unless it is 0, and returns its former length.
func Normalise(v []float64) float64 {
	length := Length(v)
	Divide(v, length)
	return length
}

// Divide divides v by a length, unless that is 0.
func Divide(v []float64, length float64) {
	if check.IsNormal(1 / length) {
		sweep.Scale(v, 1/length)
	} else if length > 0 {
		for i := range v {
			v[i] /= length
		}
	}
}
