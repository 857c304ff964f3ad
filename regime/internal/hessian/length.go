package hessian

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/kernel"
)

// Length returns ‖v‖. It takes gonum's slower care against overflow and underflow
// only where the squares need it.
func Length(v []float64) float64 {
	if squares, _ := kernel.Finish(v, nil, v, 1); 1e-280 < squares && squares < 1e280 {
		return math.Sqrt(squares)
	}
	return floats.Norm(v, 2)
}

// Normalise scales v to length 1, unless it is 0, and returns its former length.
func Normalise(v []float64) float64 {
	length := Length(v)
	if check.IsNormal(1 / length) {
		floats.Scale(1/length, v)
	} else if length > 0 {
		for i := range v {
			v[i] /= length
		}
	}
	return length
}
