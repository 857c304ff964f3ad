package sweep

import (
	"context"
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/kernel"
)

// This file works on blocks of a few dozen long vectors, a slice of their columns
// at a time, so that each call reads them from memory once. The vectors of a call
// are all of one length. Its only error is that of the context.

const (
	sliceWidth     = 512     // columns; forty such slices and the forty to come fit in L2
	minTaskColumns = 1 << 14 // make a task worth waking a worker for
)

// origin is the centre about which the kernels take plain sums. It is never written to.
var origin = make([]float64, sliceWidth)

// Zeros returns a block of new vectors. It writes to every page, since fresh memory
// that is read first takes two page faults in place of one.
func Zeros(count, columns int) [][]float64 {
	const pageValues = 512
	vectors := make([][]float64, count)
	tasks := min(count, max(1, columns/minTaskColumns))
	inParallel(tasks, struct{}{}, func(_ *struct{}, task int) {
		for k := task; k < count; k += tasks {
			vectors[k] = make([]float64, columns)
			for j := 0; j < columns; j += pageValues {
				vectors[k][j] = 0
			}
		}
	})
	return vectors
}

// Dots returns the matrix of ⟨a[i], b[k]⟩. Neither block may be empty.
func Dots(ctx context.Context, a, b [][]float64) ([][]float64, error) {
	return sumOverSlices(ctx, slices.Concat(a, b), len(a), len(b), func(s *slicer, sums [][]float64) {
		for i := 0; i < len(a); i += 2 {
			s.addDots(sums, a, b, i, 0)
		}
	})
}

// Gram is Dots of a with itself in half the time. Only the entries with i ≤ k are valid.
// It first makes any updates, as [Apply] does, in the same pass.
func Gram(ctx context.Context, a [][]float64, updates ...Update) ([][]float64, error) {
	return sumOverSlices(ctx, involved(a, updates), len(a), len(a), func(s *slicer, sums [][]float64) {
		s.apply(updates)
		s.addGram(sums, a)
	})
}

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
	return eachSlice(ctx, involved(nil, updates), func(s *slicer, _ int) { s.apply(updates) })
}

// involved returns the given vectors and those of the updates, each once.
func involved(vectors [][]float64, updates []Update) [][]float64 {
	vectors = slices.Clone(vectors)
	for _, u := range updates {
		for _, v := range slices.Concat([][]float64{u.Vector}, u.Others) {
			if !slices.ContainsFunc(vectors, func(seen []float64) bool { return &seen[0] == &v[0] }) {
				vectors = append(vectors, v)
			}
		}
	}
	return vectors
}

// Subtract sets v to scale·(minuend − v).
func Subtract(ctx context.Context, v, minuend []float64, scale float64) error {
	return eachSlice(ctx, [][]float64{v}, func(s *slicer, _ int) {
		s.quad.Row[0], s.quad.Weight[0] = s.at(minuend), scale
		s.prefetch()
		kernel.Advance(&s.quad, s.of(v), nil, origin, s.of(v), 0)
	})
}

// CopyAndClear copies src to dst, and zeroes cleared.
func CopyAndClear(ctx context.Context, dst, src, cleared []float64) error {
	return eachSlice(ctx, [][]float64{src}, func(s *slicer, _ int) {
		copy(s.of(dst), s.of(src))
		clear(s.of(cleared))
	})
}

// sumOverSlices returns the matrix to which add has added every slice's share.
func sumOverSlices(ctx context.Context, read [][]float64, rows, columns int, add func(s *slicer, sums [][]float64)) ([][]float64, error) {
	parts := make([][][]float64, columnTasks(read))
	for task := range parts {
		parts[task] = newMatrix(rows, columns)
	}
	err := eachSlice(ctx, read, func(s *slicer, task int) { add(s, parts[task]) })
	return sumMatrices(parts), err
}

func newMatrix(rows, columns int) [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, rows*columns), columns))
}

// sumMatrices adds the others to the first, in order, and returns that.
func sumMatrices(parts [][][]float64) [][]float64 {
	for _, part := range parts[1:] {
		for i, row := range part {
			floats.Add(parts[0][i], row)
		}
	}
	return parts[0]
}

func columnTasks(vectors [][]float64) int {
	return min(max(1, len(vectors[0])/minTaskColumns), maxTasks)
}

// eachSlice visits every slice of the vectors to be read, in order within a task.
func eachSlice(ctx context.Context, read [][]float64, visit func(s *slicer, task int)) error {
	columns, tasks := len(read[0]), columnTasks(read)
	inParallel(tasks, newSlicer(read), func(s *slicer, task int) {
		own := share((columns+sliceWidth-1)/sliceWidth, task, tasks)
		for slice := own.from; slice < own.to && ctx.Err() == nil; slice++ {
			s.columns, s.fetched = span{slice * sliceWidth, min((slice+1)*sliceWidth, columns)}, 0
			visit(s, task)
		}
	})
	return ctx.Err()
}

// A slicer feeds the kernels one slice of columns.
type slicer struct {
	columns span
	quad    kernel.Quad

	read    [][]float64
	fetched int // how many of them have had their next slice prefetched
}

func newSlicer(read [][]float64) slicer {
	return slicer{read: read, quad: kernel.Quad{Gain: [...]float64{1, 1, 1, 1, 1}, UnitGains: true}}
}

func (s *slicer) of(v []float64) []float64 { return v[s.columns.from:s.columns.to] }

func (s *slicer) at(v []float64) unsafe.Pointer { return unsafe.Pointer(&s.of(v)[0]) }

// prefetch has the next kernel ask for the next slice of one more vector, which is
// about as much as memory can deliver meanwhile.
func (s *slicer) prefetch() {
	idle := unsafe.Pointer(&origin[0])
	s.quad.Ahead = [...]unsafe.Pointer{idle, idle, idle, idle}
	if s.fetched < len(s.read) && s.columns.to < len(s.read[0]) {
		s.quad.Ahead[0] = unsafe.Pointer(&s.read[s.fetched][s.columns.to])
		s.fetched++
	}
}

// addDots adds to the rows i and i + 1 of sums, from the given column on. Set out
// as a₀, b₀, a₁, b₁, a₀, four vectors have their four products between neighbours.
func (s *slicer) addDots(sums, a, b [][]float64, i, from int) {
	var out kernel.Products
	for k := from; k < len(b); k += 2 {
		as, bs := a[i:min(i+2, len(a))], b[k:min(k+2, len(b))]
		s.quad.Row = [...]unsafe.Pointer{s.at(as[0]), s.at(bs[0]), s.at(as[len(as)-1]), s.at(bs[len(bs)-1]), s.at(as[0])}
		s.prefetch()
		kernel.Project(&s.quad, origin[:s.columns.len()], nil, &out)
		products := [2][2]float64{{out.Neighbour[0], out.Neighbour[3]}, {out.Neighbour[1], out.Neighbour[2]}}
		for r := range as {
			for c := range bs {
				sums[i+r][k+c] += products[r][c]
			}
		}
	}
}

func (s *slicer) addGram(sums, a [][]float64) {
	for i := 0; i < len(a); i += 2 {
		s.addDots(sums, a, a, i, i)
	}
}

func (s *slicer) apply(updates []Update) {
	for _, u := range updates {
		s.update(u)
	}
}

func (s *slicer) update(u Update) {
	q, v := &s.quad, s.of(u.Vector)
	if u.Keep != 1 {
		floats.Scale(u.Keep, v)
	}
	for i := 0; i < len(u.Weights); i += 4 {
		for r := range q.Weight {
			q.Row[r], q.Weight[r] = unsafe.Pointer(&origin[0]), 0
			if i+r < len(u.Weights) {
				q.Row[r], q.Weight[r] = s.at(u.Others[i+r]), u.Weights[i+r]
			}
		}
		s.prefetch()
		kernel.Accumulate(q, origin[:len(v)], nil, v)
	}
}
