//go:build !purego

package kernel

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

func supportedPaths() []path {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA:
		return []path{twin}
	case !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512VL:
		return []path{twin, avx2}
	}
	return []path{twin, avx2, avx512}
}

// The dispatch is by branches: arguments of a function value would escape.

func startVector(q *Quad, centre, sum []float64) (done int) {
	n, c, s := vectorColumns(centre), unsafe.SliceData(centre), unsafe.SliceData(sum)
	switch {
	case n == 0:
	case chosen == avx512 && q.Float32:
		startFloat32AVX512(q, c, s, n)
	case chosen == avx512:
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
	case chosen == avx512 && q.Float32:
		squares = accumulateFloat32AVX512(q, c, p, s, n)
	case chosen == avx512:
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
	case chosen == avx512 && q.Float32:
		projectFloat32AVX512(q, m, p, n, out)
	case chosen == avx512:
		projectFloat64AVX512(q, m, p, n, out)
	case q.Float32:
		projectFloat32AVX2(q, m, p, n, out)
	default:
		projectFloat64AVX2(q, m, p, n, out)
	}
	return n
}

// advanceVector waits on the cache, and so has no AVX-512 form.
func advanceVector(q *Quad, centre, scale, sum, next []float64, inverseWeight float64) (distance float64, done int) {
	n, c, p, s := vectorColumns(centre), unsafe.SliceData(centre), unsafe.SliceData(scale), unsafe.SliceData(sum)
	switch {
	case n == 0:
	case q.Float32:
		distance = advanceFloat32AVX2(q, c, p, s, &next[0], n, inverseWeight)
	default:
		distance = advanceFloat64AVX2(q, c, p, s, &next[0], n, inverseWeight)
	}
	return distance, n
}

func finishVector(centre, scale, sum []float64, inverseWeight float64) (sumSquare, meanSquare float64, done int) {
	n, c, p, s := vectorColumns(centre), unsafe.SliceData(centre), unsafe.SliceData(scale), unsafe.SliceData(sum)
	switch {
	case n == 0:
	case chosen == avx512:
		sumSquare, meanSquare = finishAVX512(c, p, s, n, inverseWeight)
	default:
		sumSquare, meanSquare = finishAVX2(c, p, s, n, inverseWeight)
	}
	return sumSquare, meanSquare, n
}

func powersVector(q *Quad, first, second, fourth []float64) (done int) {
	n, s1, s2, s4 := vectorColumns(first), unsafe.SliceData(first), unsafe.SliceData(second), unsafe.SliceData(fourth)
	switch {
	case n == 0:
	case chosen == avx512 && q.Float32:
		powersFloat32AVX512(q, s1, s2, s4, n)
	case chosen == avx512:
		powersFloat64AVX512(q, s1, s2, s4, n)
	case q.Float32:
		powersFloat32AVX2(q, s1, s2, s4, n)
	default:
		powersFloat64AVX2(q, s1, s2, s4, n)
	}
	return n
}

func dotsVector(q *Quad, a, b []float64, out *[2][4]float64) (done int) {
	if done = vectorColumns(a); done > 0 && chosen == avx512 {
		dotsAVX512(q, &a[0], &b[0], done, out)
	} else if done > 0 {
		dotsAVX2(q, &a[0], &b[0], done, out)
	}
	return done
}

func mixVector(q *Quad, keep float64, sum []float64) (done int) {
	if done = vectorColumns(sum); done > 0 && chosen == avx512 {
		mixAVX512(q, keep, &sum[0], done)
	} else if done > 0 {
		mixAVX2(q, keep, &sum[0], done)
	}
	return done
}

func accumulateStripVector(r *Run, s *strip, weight []float64) (done bool) {
	switch {
	case chosen == twin:
		return false
	case r.Float32:
		accumulateStripFloat32AVX2(s, &r.Gain[0], &weight[0], len(weight))
	default:
		accumulateStripFloat64AVX2(s, &r.Gain[0], &weight[0], len(weight))
	}
	return true
}

func projectStripVector(r *Run, s *strip, square, along, neighbour []float64) (done bool) {
	switch {
	case chosen == twin:
		return false
	case r.Float32:
		projectStripFloat32AVX2(s, &r.Gain[0], &square[0], &along[0], &neighbour[0], len(square))
	default:
		projectStripFloat64AVX2(s, &r.Gain[0], &square[0], &along[0], &neighbour[0], len(square))
	}
	return true
}
