package sweep

import (
	"runtime"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/internal/rows"
)

// Claim: a rounding tolerance against a sum of outer products, and identical bits
// for any number of workers.
func TestScatter(t *testing.T) {
	for name, r := range map[string]struct {
		rows, cols int
		view       func(values []float64, cols int) rows.View
	}{
		"one column":    {maxRunRows + 1, 1, rows.Flat[float64]},
		"several tasks": {2*minTaskValues/21 + 1, 21, layered},
		"a matrix":      {300, 6, transposed},
	} {
		v, centre := r.view(normals(name, r.rows*r.cols, 1, 1), r.cols), normals("centre", r.cols, 1, 1)
		sizes := make([]int, r.rows)
		for i := range sizes {
			sizes[i] = 1 + i%3
		}
		for _, c := range []rows.Contract{
			{RowSize: 3, Precondition: normals("scale", r.cols, 0, 1)},
			{RowSizes: sizes, Weights: normals("weights", r.rows, 10, 1)},
		} {
			d, want, e := design(v, c), mat.NewSymDense(r.cols, nil), make([]float64, r.cols)
			for i := range r.rows {
				d.Deviation(e, v, i, centre)
				want.SymRankOne(want, d.Size(i), mat.NewVecDense(r.cols, e))
			}
			workers := runtime.GOMAXPROCS(1)
			got := Scatter(v, d, centre)
			runtime.GOMAXPROCS(3)
			again := Scatter(v, d, centre)
			runtime.GOMAXPROCS(workers)
			gap := floats.Distance(mat.DenseCopyOf(got).RawMatrix().Data, mat.DenseCopyOf(want).RawMatrix().Data, 2) / want.Trace()
			if !(gap < 1e-13) || !mat.Equal(got, again) {
				t.Errorf("%s: the matrix is off by %v, or depends on the workers", name, gap)
			}
		}
	}
}
