package lanczos

import (
	"context"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/sweep"
)

// A band is a symmetric band matrix, with entries of about 1 or less, on its way
// to being diagonal. Each rotation of its basis is applied to a few vectors too,
// which is far cheaper than finding the eigenvectors. Gonum has no such solver.
type band struct {
	width   int
	lower   [][]float64 // lower[j][d] is the entry (j + d, j), with room for one past the width
	carried [][]float64 // carried[j] is coordinate j of each vector
}

func newBand(order, width, vectors int) *band {
	return &band{width: width, lower: sweep.Zeros(order, width+2), carried: sweep.Zeros(order, vectors)}
}

// diagonalise narrows the band to a tridiagonal matrix, and then finds its
// eigenvalues from the last up, by QR steps.
func (t *band) diagonalise(ctx context.Context) error {
	order := len(t.lower)
	for j := range order {
		for i := min(j+t.width, order-1); i > j+1; i-- {
			t.chase(i, j)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	t.width = 1
	const maxSteps = 100 // for one eigenvalue, which usually takes two
	for last := order - 1; last > 0; last-- {
		for steps := 0; !t.split(last - 1); steps++ {
			if steps == maxSteps {
				return check.Errorf(check.ErrOutOfRange, "the banded eigenproblem of order %d has no computable solution", order)
			}
			t.stepQR(last)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// split reports whether the entry (j + 1, j) is mere rounding, and if so clears it.
func (t *band) split(j int) bool {
	if math.Abs(t.lower[j][1]) <= 0x1p-53*(1+math.Abs(t.lower[j][0])+math.Abs(t.lower[j+1][0])) {
		t.lower[j][1] = 0
	}
	return t.lower[j][1] == 0
}

// stepQR takes an implicit QR step on the tridiagonal block that ends at last. Its
// shift is Wilkinson's: the nearer eigenvalue of the block's last 2 × 2 corner.
func (t *band) stepQR(last int) {
	first := last - 1
	for first > 0 && !t.split(first-1) {
		first--
	}
	a, b, c := t.lower[last-1][0], t.lower[last-1][1], t.lower[last][0]
	half := (a - c) / 2
	shift := c - b*b/(half+math.Copysign(math.Hypot(half, b), half))
	t.rotate(first, rotationOnto(t.lower[first][0]-shift, t.lower[first][1]))
	t.chase(first+2, first)
}

// chase rotates the entry (i, j) into the one above it. That makes a new entry
// just outside the band and further down, which is chased in turn until it falls
// off the end.
func (t *band) chase(i, j int) {
	for ; i < len(t.lower) && t.lower[j][i-j] != 0; i, j = i+t.width, i-1 {
		t.rotate(i-1, rotationOnto(t.lower[j][i-1-j], t.lower[j][i-j]))
		t.lower[j][i-j] = 0
	}
}

// rotate turns the basis vectors i and i + 1.
func (t *band) rotate(i int, g rotation) {
	// The two rows, left of the diagonal.
	for j := max(0, i-t.width); j < i; j++ {
		pair := t.lower[j][i-j:][:2]
		pair[0], pair[1] = g.turn(pair[0], pair[1])
	}

	// The 2 × 2 block on the diagonal, by columns and then by rows.
	left, right := t.lower[i], t.lower[i+1]
	a, b := g.turn(left[0], left[1])
	c, d := g.turn(left[1], right[0])
	left[0], left[1] = g.turn(a, c)
	_, right[0] = g.turn(b, d)

	// The two columns, below it.
	g.turnAll(left[2:t.width+2], right[1:t.width+1])
	g.turnAll(t.carried[i], t.carried[i+1])
}

// A rotation is Givens's, of a plane.
type rotation struct{ cos, sin float64 }

// rotationOnto returns the rotation that turns (x, y) onto the first axis.
func rotationOnto(x, y float64) rotation {
	if y == 0 {
		return rotation{cos: 1}
	}
	scale := max(math.Abs(x), math.Abs(y)) // subnormal numbers have too few digits for a length
	x, y = x/scale, y/scale
	length := math.Sqrt(x*x + y*y)
	return rotation{x / length, y / length}
}

func (g rotation) turn(x, y float64) (float64, float64) {
	return g.cos*x + g.sin*y, g.cos*y - g.sin*x
}

func (g rotation) turnAll(x, y []float64) {
	y = y[:len(x)]
	for i := range x {
		x[i], y[i] = g.turn(x[i], y[i])
	}
}
