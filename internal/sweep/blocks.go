package sweep

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/kernel"
)

// An Update sets Vector to Keep·Vector + Σ Weights[i]·Others[i].
type Update struct {
	Vector  []float64
	Keep    float64
	Weights []float64
	Others  [][]float64 // as many as Weights
}

// Apply makes the updates in order, so that each sees the results of those before
// it. An error leaves them half done.
func Apply(ctx context.Context, updates ...Update) error {
	if len(updates) == 0 {
		return ctx.Err()
	}
	return eachSlice(ctx, vectorsOf(updates), func(s *slicer, _ int) { s.apply(updates) })
}

// Dots returns the matrix of ⟨a[i], b[k]⟩. It first makes any updates, as [Apply] does,
// in the same pass. Neither block may be empty. A block with itself takes half the time.
func Dots(ctx context.Context, a, b [][]float64, updates ...Update) ([][]float64, error) {
	parts := make([][][]float64, columnTasks(a))
	for task := range parts {
		parts[task] = Zeros(len(a), len(b))
	}
	err := eachSlice(ctx, slices.Concat(vectorsOf(updates), a, b), func(s *slicer, task int) {
		s.apply(updates)
		s.addDots(parts[task], a, b)
	})
	if isSameBlock(a, b) {
		return mirrored(totalOf(parts)), err
	}
	return totalOf(parts), err
}

func isSameBlock(a, b [][]float64) bool { return len(a) == len(b) && &a[0] == &b[0] }

func vectorsOf(updates []Update) (vectors [][]float64) {
	for _, u := range updates {
		vectors = append(append(vectors, u.Vector), u.Others...)
	}
	return vectors
}

// point sets the quad's rows to the first four vectors, and repeats the last if they run out.
func (s *slicer) point(vectors [][]float64) {
	for r := range 4 {
		s.quad.Row[r] = s.at(vectors[min(r, len(vectors)-1)])
	}
}

func (s *slicer) apply(updates []Update) {
	for _, u := range updates {
		if len(u.Weights) == 0 {
			floats.Scale(u.Keep, s.of(u.Vector))
		}
		for i := 0; i < len(u.Weights); i, u.Keep = i+4, 1 {
			s.quad.Weight = [4]float64{}
			copy(s.quad.Weight[:], u.Weights[i:])
			s.point(u.Others[i:])
			s.prefetch()
			kernel.Mix(&s.quad, u.Keep, s.of(u.Vector))
		}
	}
}

// addDots adds the slice's share of each product. Of a block with itself, it is
// sure to take only those on and above the diagonal.
func (s *slicer) addDots(products, a, b [][]float64) {
	for k := 0; k < len(b); k += 4 {
		s.point(b[k:])
		end := len(a)
		if isSameBlock(a, b) {
			end = min(end, k+4)
		}
		for i := 0; i < end; i += 2 {
			s.prefetch()
			block := kernel.Dots(&s.quad, s.of(a[i]), s.of(a[min(i+1, end-1)]))
			for below, row := range products[i:min(i+2, end)] {
				for r := range min(4, len(b)-k) {
					row[k+r] += block[below][r]
				}
			}
		}
	}
}

// totalOf adds up the tasks' matrices in order.
func totalOf(parts [][][]float64) [][]float64 {
	for _, part := range parts[1:] {
		for i, row := range part {
			floats.Add(parts[0][i], row)
		}
	}
	return parts[0]
}

// mirrored fills a symmetric matrix in from its upper half.
func mirrored(matrix [][]float64) [][]float64 {
	for i, row := range matrix {
		for k := range i {
			row[k] = matrix[k][i]
		}
	}
	return matrix
}
