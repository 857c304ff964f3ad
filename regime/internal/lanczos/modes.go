package lanczos

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/sweep"
)

// Modes returns the eigenvalues of T, ascending, and the coordinates of each start
// vector along its eigenvectors. Deepen must have been called. Modes changes
// nothing, and its time grows with the square of the number of products.
func (l *Iteration) Modes(ctx context.Context) (curvatures []float64, rows [][]float64, err error) {
	return l.diagonalise(ctx, l.start)
}

// Top returns the greatest eigenvalue of T, for an iteration from one vector. Some
// eigenvalue of H lies within the residual of it.
func (l *Iteration) Top(ctx context.Context) (top, residual float64, err error) {
	last := len(l.lower) - 1
	curvatures, along, err := l.diagonalise(ctx, [][]float64{append(make([]float64, last), 1)})
	if err != nil {
		return 0, 0, err
	}
	if l.Width() > 0 {
		residual = math.Abs(along[0][last] * l.lower[last][1])
	}
	return curvatures[last], residual, nil
}

// diagonalise returns the eigenvalues of T, ascending, and the coordinates along its
// eigenvectors of vectors that are given in the basis of the blocks.
func (l *Iteration) diagonalise(ctx context.Context, vectors [][]float64) (curvatures []float64, rows [][]float64, err error) {
	order, unit := len(l.lower), l.operator.unit()
	t := newBand(order, l.bandwidth(), len(vectors))
	for j, entries := range l.lower {
		for i, x := range entries[:min(len(entries), order-j)] {
			t.lower[j][i] = x / unit
		}
	}
	for k, coordinates := range vectors {
		for i, x := range coordinates {
			t.carried[i][k] = x
		}
	}
	if err := t.diagonalise(ctx); err != nil {
		return nil, nil, err
	}

	curvatures, rows = make([]float64, order), sweep.Zeros(len(vectors), order)
	for j := range curvatures {
		curvatures[j] = t.lower[j][0] * unit
	}
	places := make([]int, order)
	floats.ArgsortStable(curvatures, places)
	for j, place := range places {
		for k, x := range t.carried[place] {
			rows[k][j] = x
		}
	}
	return curvatures, rows, nil
}

// bandwidth bounds how far T reaches from its diagonal: no block is wider than the first.
func (l *Iteration) bandwidth() int { return len(l.start) }

// Unresolved returns the squared length of the part of Σ combination[k]·start[k] that is
// orthogonal to every product. The modes give that part some curvature, but for
// all that the products show it has none.
//
// In the basis of the blocks, the next included, the products are the columns of T
// with Width more rows. Rotations make that matrix triangular, and so leave the
// products with nothing in those rows.
func (l *Iteration) Unresolved(combination []float64) float64 {
	if l.Width() == 0 {
		return 0
	}
	order, width := len(l.lower), l.bandwidth()
	vector := make([]float64, order+l.Width())
	for k, coordinates := range l.start {
		floats.AddScaled(vector[:len(coordinates)], combination[k], coordinates)
	}
	products := sweep.Zeros(len(vector), order)
	for j, entries := range l.lower {
		for below, x := range entries {
			i := j + below
			products[i][j] = x / l.operator.unit()
			if i < order {
				products[j][i] = products[i][j]
			}
		}
	}
	for j := range order {
		reach := min(j+2*width+1, order)
		for i := j + 1; i < min(j+width+1, len(products)); i++ {
			g := rotationOnto(products[j][j], products[i][j])
			g.turnAll(products[j][j:reach], products[i][j:reach])
			vector[j], vector[i] = g.turn(vector[j], vector[i])
		}
	}
	return math.Pow(floats.Norm(vector[order:], 2), 2)
}
