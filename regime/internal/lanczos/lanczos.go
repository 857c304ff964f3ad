// Package lanczos finds the modes of a Hessian that some vectors lie along.
package lanczos

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/regime/internal/hessian"
)

// negligible is the share of a vector below which what is left of it, after
// projection, counts as rounding and not as a new direction.
const negligible = 1e-12

// An Iteration builds the banded matrix T = QᵀHQ, where the basis Q spans the rows,
// their products with H, those products' products, and so on. It is block
// Lanczos iteration taken a vector at a time, so that a direction that vanishes
// is simply not added.
//
// Hqⱼ has no part along any vector older than the one whose product gave qⱼ, so
// older ones are let go. The basis then drifts from orthogonal, which repeats
// converged modes and splits their weight, but leaves sums over modes right.
type Iteration struct {
	multiplier *hessian.Multiplier
	root       []float64 // √P, or nil
	scaled     []float64 // room for √P·q

	spare  [][]float64
	oldest int
	basis  []direction
	rows   [][]float64 // the coordinates of each row in the basis
	band   [][]float64 // band[j][i] is qᵢᵀHqⱼ

	largestProduct, largestAsymmetry float64 // of √P·H·√P
}

type direction struct {
	q      []float64 // nil once let go
	parent int       // the vector whose product gave it; 0 for those of the rows
}

// New takes over the start vectors, which need not share a unit. Root is √P, or nil.
func New(source hessian.Source, root []float64, start [][]float64) *Iteration {
	l := &Iteration{multiplier: hessian.NewMultiplier(source), root: root, scaled: make([]float64, len(root))}
	for _, row := range start {
		l.rows = append(l.rows, l.absorb(direction{q: row}, 0, floats.Norm(row, 2)))
	}
	return l
}

// absorb returns the coordinates of d.q along the basis from oldest on. What is
// left of it joins the basis, unless that is negligible beside size.
func (l *Iteration) absorb(d direction, oldest int, size float64) []float64 {
	coordinates := make([]float64, len(l.basis), len(l.basis)+1)
	for range 2 { // the second pass removes what rounding left of the first
		for i := oldest; i < len(l.basis); i++ {
			along := floats.Dot(l.basis[i].q, d.q)
			floats.AddScaled(d.q, -along, l.basis[i].q)
			coordinates[i] += along
		}
	}
	if rest := hessian.Normalise(d.q); rest > negligible*size {
		l.basis, coordinates = append(l.basis, d), append(coordinates, rest)
	}
	return coordinates
}

// Width returns the number of products that the next Deepen will take, which is
// 0 once the modes have run out.
func (l *Iteration) Width() int { return len(l.basis) - len(l.band) }

// Deepen takes the products of one more block, and calls afterProduct after
// each. An error leaves the iteration unusable.
func (l *Iteration) Deepen(ctx context.Context, afterProduct func()) error {
	for range l.Width() {
		j := len(l.band)
		current := l.basis[j]
		for ; l.oldest < current.parent; l.oldest++ {
			l.spare, l.basis[l.oldest].q = append(l.spare, l.basis[l.oldest].q), nil
		}
		if len(l.spare) == 0 {
			l.spare = append(l.spare, make([]float64, len(current.q)))
		}
		product, known := l.spare[len(l.spare)-1], len(l.basis)
		if err := l.multiply(ctx, product, current.q); err != nil {
			return err
		}
		column := l.absorb(direction{product, j}, l.oldest, l.largestProduct)
		if len(l.basis) > known {
			l.spare = l.spare[:len(l.spare)-1]
		}
		for i := l.oldest; i < j; i++ {
			l.largestAsymmetry = max(l.largestAsymmetry, math.Abs(column[i]-l.band[i][j]))
		}
		l.band = append(l.band, column)
		afterProduct()
	}
	return ctx.Err()
}

// multiply sets dst to √P·H·√P·q.
func (l *Iteration) multiply(ctx context.Context, dst, q []float64) error {
	length := 1.0
	if l.root != nil {
		q = floats.MulTo(l.scaled, l.root, q)
		length = hessian.Normalise(q)
	}
	if err := l.multiplier.Apply(ctx, dst, q); err != nil {
		return err
	}
	for j, root := range l.root {
		dst[j] *= length * root
	}
	size := floats.Norm(dst, 2)
	if !check.IsFinite(2 * size) { // leave room for differences
		return check.Errorf(check.ErrOutOfRange, "‖Hv‖ is %v for a unit vector v, with any preconditioner", size)
	}
	l.largestProduct = max(l.largestProduct, size)
	return nil
}

// Disagreement returns the greatest sign of error in a product, relative to the largest.
func (l *Iteration) Disagreement() float64 {
	return max(l.multiplier.Disagreement(), l.largestAsymmetry/cmp.Or(l.largestProduct, 1))
}

// Modes returns the eigenvalues of T, ascending, and the coordinates of each row
// along its eigenvectors. Deepen must have been called.
func (l *Iteration) Modes(ctx context.Context) (curvatures []float64, rows [][]float64, err error) {
	order, unit := len(l.band), cmp.Or(l.largestProduct, 1)
	rows = make([][]float64, len(l.rows))
	for k := range rows {
		rows[k] = make([]float64, order)
	}
	if order == 0 {
		return nil, rows, nil
	}
	t := mat.NewSymDense(order, nil)
	for j, column := range l.band {
		for i := j; i < min(len(column), order); i++ {
			t.SetSym(i, j, column[i]/unit)
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(t, true) {
		return nil, nil, check.Errorf(check.ErrOutOfRange, "the banded eigenproblem of order %d has no computable solution", order)
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	for k, coordinates := range l.rows {
		for i, x := range coordinates {
			floats.AddScaled(rows[k], x, vectors.RawRowView(i))
		}
	}
	curvatures = eigen.Values(nil)
	floats.Scale(unit, curvatures)
	return curvatures, rows, ctx.Err()
}

// Unresolved returns the squared length of the part of Σ combination[k]·start[k] that is
// orthogonal to every product. The modes give that part some curvature, but for
// all that the products show it has none.
func (l *Iteration) Unresolved(combination []float64) float64 {
	order, rest := len(l.band), len(l.basis)-len(l.band)
	if rest == 0 {
		return 0
	}
	products, mean := mat.NewDense(order+rest, order, nil), make([]float64, order+rest)
	for j, column := range l.band {
		for i, x := range column {
			products.Set(i, j, x/l.largestProduct)
		}
	}
	for k, coordinates := range l.rows {
		floats.AddScaled(mean[:len(coordinates)], combination[k], coordinates)
	}
	var qr mat.QR // the last columns of its Q are orthogonal to the products
	var q mat.Dense
	var part mat.VecDense
	qr.Factorize(products)
	qr.QTo(&q)
	part.MulVec(q.Slice(0, order+rest, order, order+rest).T(), mat.NewVecDense(len(mean), mean))
	return mat.Dot(&part, &part)
}
