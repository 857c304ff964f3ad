package sweep

import (
	"context"
	"slices"
	"unsafe"

	"github.com/gradregime/gradregime/internal/kernel"
)

// This file and blocks.go work on blocks of a few dozen long vectors, a
// slice of their columns at a time, so that each call reads them from memory once.
// The vectors of a call are all of one length. Its only error is that of the context.

const (
	sliceWidth     = 512     // columns; forty such slices and the forty to come fit in L2
	minTaskColumns = 1 << 14 // make a task worth waking a worker for
)

// Zeros returns a block of new vectors. It writes to every page, since fresh memory
// that is read first takes two page faults in place of one.
func Zeros(count, columns int) [][]float64 {
	const pageValues = 512
	vectors := make([][]float64, count)
	tasks := min(count, max(1, columns/minTaskColumns))
	Each(tasks, func(task int) {
		for k := task; k < count; k += tasks {
			vectors[k] = make([]float64, columns)
			for j := 0; j < columns; j += pageValues {
				vectors[k][j] = 0
			}
		}
	})
	return vectors
}

// CopyAndClear copies src to dst, and zeroes cleared.
func CopyAndClear(ctx context.Context, dst, src, cleared []float64) error {
	return eachSlice(ctx, [][]float64{src}, func(s *slicer, _ int) {
		s.quad.Row[0], s.quad.Gain[0] = s.at(src), 1
		kernel.Start(&s.quad, s.of(dst), s.of(cleared))
	})
}

// distinct returns the vectors without their repeats.
func distinct(vectors [][]float64) (once [][]float64) {
	for _, v := range vectors {
		if !slices.ContainsFunc(once, func(seen []float64) bool { return &seen[0] == &v[0] }) {
			once = append(once, v)
		}
	}
	return once
}

func columnTasks(vectors [][]float64) int {
	return min(max(1, len(vectors[0])/minTaskColumns), maxTasks)
}

// eachSlice visits every slice of the vectors to be read, in order within a task.
func eachSlice(ctx context.Context, read [][]float64, visit func(s *slicer, task int)) error {
	columns, tasks := len(read[0]), columnTasks(read)
	inParallel(tasks, slicer{read: distinct(read)}, func(s *slicer, task int) {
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

func (s *slicer) of(v []float64) []float64 { return v[s.columns.from:s.columns.to] }

func (s *slicer) at(v []float64) unsafe.Pointer { return unsafe.Pointer(&s.of(v)[0]) }

// prefetch has the next kernel ask for the next slice of one more vector, which is
// about as much as memory can deliver meanwhile.
func (s *slicer) prefetch() {
	s.quad.Ahead[0] = s.quad.Row[0] // which the kernel reads anyway
	if s.fetched < len(s.read) && s.columns.to < len(s.read[0]) {
		s.quad.Ahead[0] = unsafe.Pointer(&s.read[s.fetched][s.columns.to])
		s.fetched++
	}
}
