package sweep

import (
	"context"
	"slices"

	"github.com/gradregime/gradregime/internal/kernel"
)

// Dots returns the matrix of ⟨a[i], b[k]⟩, for vectors no longer than 10⁵⁰. Beside
// rounding, an entry is off by up to 10⁻⁹⁰ of the longest one's square. Neither block
// may be empty.
func Dots(ctx context.Context, a, b [][]float64) ([][]float64, error) {
	n := len(a)
	inA := func(i int) int { return min(i, n-1) }
	inB := func(k int) int { return n + min(k, len(b)-1) }
	var fans []fan // each takes three of a against two of b
	for i := 0; i < n; i += 3 {
		for k := 0; k < len(b); k += 2 {
			fans = append(fans, fan{hub: inA(i + 2), rim: [5]int{inB(k), i, inB(k + 1), inA(i + 1), inB(k)}})
		}
	}
	products, err := innerProducts(ctx, slices.Concat(a, b), fans, nil)
	for i := range a {
		products[i] = products[i][n:]
	}
	return products[:n], err
}

// Gram is Dots of a with itself, in a third of the time. It first makes any
// updates, as [Apply] does, in the same pass.
func Gram(ctx context.Context, a [][]float64, updates ...Update) ([][]float64, error) {
	return innerProducts(ctx, a, everyPair(len(a)), updates)
}

// everyPair returns fans that cover a whole Gram matrix. With n vectors in a ring, any
// two are at most n/2 places apart. The first rim has each gap from 1 to 8 once:
// 8, 1, 6, 4 from its hub, and 7, 5, 2, 3 along it.
func everyPair(n int) (fans []fan) {
	rims := [][5]int{{8, 1, 6, 4, 7}}
	for gap := 9; gap <= n/2; gap += 4 {
		rims = append(rims, [5]int{gap, gap + 1, gap + 2, gap + 3})
	}
	for hub := range n {
		for _, rim := range rims {
			for r, gap := range rim {
				rim[r] = (hub + gap) % n
			}
			fans = append(fans, fan{hub, rim})
		}
	}
	return fans
}

// A fan numbers six vectors for [kernel.Project], which takes the hub as its mean.
// That gives twelve inner products: those of the first four on the rim with
// themselves, with the hub, and with the next on the rim.
type fan struct {
	hub int
	rim [5]int
}

// swamp is a gain under which a row's deviation from the mean is the row itself.
const swamp = 0x1p320

// innerProducts makes the updates, and returns the entries of the vectors' Gram
// matrix that the fans cover.
func innerProducts(ctx context.Context, vectors [][]float64, fans []fan, updates []Update) ([][]float64, error) {
	additions, read := prepare(updates)
	sums := make([][]kernel.Products, columnTasks(vectors))
	for task := range sums {
		sums[task] = make([]kernel.Products, len(fans))
	}
	err := eachSlice(ctx, append(read, vectors...), func(s *slicer, task int) {
		s.add(additions)
		s.project(sums[task], vectors, fans)
	})
	return gramMatrix(len(vectors), fans, sums), err
}

// gramMatrix adds up the tasks' sums for each fan, and puts them in their places.
func gramMatrix(n int, fans []fan, sums [][]kernel.Products) [][]float64 {
	products := Zeros(n, n)
	set := func(i, k int, product float64) { products[i][k], products[k][i] = product, product }
	for f, fan := range fans {
		var sum kernel.Products
		for _, part := range sums {
			addProducts(&sum, &part[f])
		}
		for r, i := range fan.rim[:4] {
			set(i, i, sum.Square[r]/swamp/swamp)
			set(i, fan.hub, sum.Along[r]/swamp)
			set(i, fan.rim[r+1], sum.Neighbour[r]/swamp/swamp)
		}
	}
	return products
}

// project adds each fan's products over the slice to its sum.
func (s *slicer) project(sums []kernel.Products, vectors [][]float64, fans []fan) {
	s.quad.Gain = [...]float64{swamp, swamp, swamp, swamp, swamp}
	var out kernel.Products
	for f := range fans {
		for r, i := range &fans[f].rim {
			s.quad.Row[r] = s.at(vectors[i])
		}
		s.prefetch()
		kernel.Project(&s.quad, s.of(vectors[fans[f].hub]), nil, &out)
		addProducts(&sums[f], &out)
	}
}

func addProducts(sum, part *kernel.Products) {
	for r := range sum.Square {
		sum.Square[r] += part.Square[r]
		sum.Along[r] += part.Along[r]
		sum.Neighbour[r] += part.Neighbour[r]
	}
}
