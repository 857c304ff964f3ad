package clipping

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

const (
	// tileWidth is the number of columns that are copied at a time.
	tileWidth = 2048

	// Below this share of the mean weight a row has none, since a batch divides by its weight.
	leastWeight = 1e-100
)

// weightedRows copies a sample in the given unit, with its contract applied.
func weightedRows(ctx context.Context, v rows.View, d rows.Design, unit float64) ([]row, error) {
	points, err := coordinates(ctx, v, d, unit)
	sample := make([]row, len(points))
	for i, gradient := range points {
		sample[i].gradient = gradient
		if d.Leverage(i) >= leastWeight {
			sample[i].weight = d.Leverage(i)
		}
	}
	return sample, err
}

// coordinates returns the rows in the given unit, with the factor removed and
// the preconditioner applied. Clipping by norm sees only lengths and angles, so
// n long rows are written in a basis of their own span, which takes n columns.
func coordinates(ctx context.Context, v rows.View, d rows.Design, unit float64) ([][]float64, error) {
	n, cols := v.Dims()
	read := func(dst []float64, from, to int) [][]float64 {
		tile, points := v.Columns(from, to), slices.Collect(slices.Chunk(dst[:n*(to-from)], to-from))
		for i, point := range points {
			tile.Row(point, i)
			if d.Precondition != nil {
				floats.Mul(point, d.Precondition[from:to])
			}
			floats.Scale(1/(d.Factor*unit), point)
		}
		return points
	}
	if cols <= 2*n {
		return read(make([]float64, n*cols), 0, cols), nil
	}

	// Measuring from the first row keeps the digits of weak noise.
	products, buffer := make([]float64, n*n), make([]float64, n*tileWidth)
	for from := 0; from < cols; from += tileWidth {
		tile := read(buffer, from, min(from+tileWidth, cols))
		for _, point := range tile[1:] {
			floats.Sub(point, tile[0])
		}
		part, err := sweep.Dots(ctx, tile, tile)
		if err != nil {
			return nil, err
		}
		floats.Add(products, slices.Concat(part...))
	}
	points := withProducts(mat.NewSymDense(n, products))
	for _, point := range points[1:] {
		floats.Add(point, points[0])
	}
	return points, nil
}

// withProducts returns n vectors that have the given n × n inner products, which
// it overwrites. It factorises their cosines, so that a short vector is not lost
// beside a long one.
func withProducts(products *mat.SymDense) [][]float64 {
	n := products.SymmetricDim()
	lengths := make([]float64, n)
	for i := range n {
		lengths[i] = math.Sqrt(products.At(i, i))
		for j := range i + 1 {
			if product := products.At(i, j); product != 0 {
				products.SetSym(i, j, product/lengths[i]/lengths[j])
			}
		}
	}
	var cholesky mat.PivotedCholesky
	cholesky.Factorize(products, -1) // it reports a rank below n, which does no harm
	vectors := make([][]float64, n)
	for column, i := range cholesky.ColumnPivots(nil) {
		vectors[i] = mat.Col(nil, column, cholesky.RawU())
		floats.Scale(lengths[i], vectors[i])
	}
	return vectors
}
