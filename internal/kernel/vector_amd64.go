//go:build !purego

package kernel

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// stride is the number of columns in an iteration of the assembly.
const stride = 16

// The dispatch below is by branches: arguments of a function value would escape.
var (
	useAVX2   = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	useAVX512 = useAVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL
)

// vectorColumns returns how many of the columns the assembly takes.
func vectorColumns(columns []float64) int {
	if !useAVX2 {
		return 0
	}
	return len(columns) &^ (stride - 1)
}

func startVector(q *Quad, centre, sum []float64) (done int) {
	n, c, s := vectorColumns(centre), unsafe.SliceData(centre), unsafe.SliceData(sum)
	switch {
	case n == 0:
	case useAVX512 && q.Float32:
		startFloat32AVX512(q, c, s, n)
	case useAVX512:
		startFloat64AVX512(q, c, s, n)
	case q.Float32:
		startFloat32AVX2(q, c, s, n)
	default:
		startFloat64AVX2(q, c, s, n)
	}
	return n
}

func accumulateVector(q *Quad, centre, scale, sum []float64) (squares float64, done int) {
	n, c, p, s := vectorColumns(centre), unsafe.SliceData(centre), unsafe.SliceData(scale), unsafe.SliceData(sum)
	switch {
	case n == 0:
	case useAVX512 && q.Float32:
		squares = accumulateFloat32AVX512(q, c, p, s, n)
	case useAVX512:
		squares = accumulateFloat64AVX512(q, c, p, s, n)
	case q.Float32:
		squares = accumulateFloat32AVX2(q, c, p, s, n)
	default:
		squares = accumulateFloat64AVX2(q, c, p, s, n)
	}
	return squares, n
}

func projectVector(q *Quad, mean, scale []float64, out *Products) (done int) {
	n, m, p := vectorColumns(mean), unsafe.SliceData(mean), unsafe.SliceData(scale)
	switch {
	case n == 0:
	case useAVX512 && q.Float32:
		projectFloat32AVX512(q, m, p, n, out)
	case useAVX512:
		projectFloat64AVX512(q, m, p, n, out)
	case q.Float32:
		projectFloat32AVX2(q, m, p, n, out)
	default:
		projectFloat64AVX2(q, m, p, n, out)
	}
	return n
}

func finishVector(centre, scale, sum []float64, inverseWeight float64) (sumSquare, meanSquare float64, done int) {
	n, c, p, s := vectorColumns(centre), unsafe.SliceData(centre), unsafe.SliceData(scale), unsafe.SliceData(sum)
	switch {
	case n == 0:
	case useAVX512:
		sumSquare, meanSquare = finishAVX512(c, p, s, n, inverseWeight)
	default:
		sumSquare, meanSquare = finishAVX2(c, p, s, n, inverseWeight)
	}
	return sumSquare, meanSquare, n
}
