//go:build !purego

package kernel

import "unsafe"

// Every arm64 processor that Go runs on has NEON.
func supportedPaths() []path { return []path{twin, neon} }

func startVector(q *Quad, centre, sum []float64) (done int) {
	n, c, s := vectorColumns(centre), unsafe.SliceData(centre), unsafe.SliceData(sum)
	switch {
	case n == 0:
	case q.Float32:
		startFloat32NEON(q, c, s, n)
	default:
		startFloat64NEON(q, c, s, n)
	}
	return n
}

func accumulateVector(q *Quad, centre, scale, sum []float64) (squares float64, done int) {
	n, c, p, s := vectorColumns(centre), unsafe.SliceData(centre), unsafe.SliceData(scale), unsafe.SliceData(sum)
	switch {
	case n == 0:
	case q.Float32:
		squares = accumulateFloat32NEON(q, c, p, s, n)
	default:
		squares = accumulateFloat64NEON(q, c, p, s, n)
	}
	return squares, n
}

func projectVector(q *Quad, mean, scale []float64, out *Products) (done int) {
	n, m, p := vectorColumns(mean), unsafe.SliceData(mean), unsafe.SliceData(scale)
	switch {
	case n == 0:
	case q.Float32:
		projectFloat32NEON(q, m, p, n, out)
	default:
		projectFloat64NEON(q, m, p, n, out)
	}
	return n
}

func advanceVector(q *Quad, centre, scale, sum, next []float64, inverseWeight float64) (distance float64, done int) {
	n, c, p, s := vectorColumns(centre), unsafe.SliceData(centre), unsafe.SliceData(scale), unsafe.SliceData(sum)
	switch {
	case n == 0:
	case q.Float32:
		distance = advanceFloat32NEON(q, c, p, s, &next[0], n, inverseWeight)
	default:
		distance = advanceFloat64NEON(q, c, p, s, &next[0], n, inverseWeight)
	}
	return distance, n
}

func finishVector(centre, scale, sum []float64, inverseWeight float64) (sumSquare, meanSquare float64, done int) {
	n, c, p, s := vectorColumns(centre), unsafe.SliceData(centre), unsafe.SliceData(scale), unsafe.SliceData(sum)
	if n > 0 {
		sumSquare, meanSquare = finishNEON(c, p, s, n, inverseWeight)
	}
	return sumSquare, meanSquare, n
}

func powersVector(q *Quad, first, second, fourth []float64) (done int) {
	if done = vectorColumns(first); done > 0 && q.Float32 {
		powersFloat32NEON(q, &first[0], &second[0], &fourth[0], done)
	} else if done > 0 {
		powersFloat64NEON(q, &first[0], &second[0], &fourth[0], done)
	}
	return done
}

func dotsVector(q *Quad, a, b []float64, out *[2][4]float64) (done int) {
	if done = vectorColumns(a); done > 0 {
		dotsNEON(q, &a[0], &b[0], done, out)
	}
	return done
}

func mixVector(q *Quad, keep float64, sum []float64) (done int) {
	if done = vectorColumns(sum); done > 0 {
		mixNEON(q, keep, &sum[0], done)
	}
	return done
}
