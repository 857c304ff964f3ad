// Package kernel holds the inner loops over gradient rows, which do their
// arithmetic in float64. Most take a [Quad] of rows, so that the per-column
// vectors are loaded once for four. Narrow rows go as a [Run] instead.
//
// On amd64 the quads run as AVX-512 or AVX2+FMA assembly, chosen at start-up,
// and on arm64 as NEON. The Go twins in twin.go define what they compute, take
// the last few columns, and take everything on other processors or under the
// purego tag. No loop looks at an address, so results do not depend on alignment.
//
// Throughout, eᵣ = Gain[r]·Row[r] − centre, ∘ multiplies column by column, and
// a nil scale stands for ones. The length of centre is the number of columns;
// the caller guarantees that every row is as long.
package kernel

import "unsafe"

//go:generate go run -C ../cmd/asmgen ./kernel -out ../kernel/kernel_amd64.s -stubs ../kernel/kernel_amd64.go -pkg kernel
//go:generate go run -C ../cmd/asmgen ./neon -out ../../kernel/kernel_arm64.s -stubs ../../kernel/kernel_arm64.go

// A Quad is four rows, and for [Project] the one that follows them.
type Quad struct {
	Row     [5]unsafe.Pointer
	Gain    [5]float64
	Weight  [4]float64
	Ahead   [4]unsafe.Pointer // the rows to prefetch; any address is safe, but an unmapped one is slow
	Float32 bool              // the type of the rows, otherwise float64

	UnitGains bool // a promise that every Gain is 1, which only saves time
}

// Products are the inner products of four rows' deviations, each scaled.
type Products struct {
	Square    [4]float64 // with itself
	Along     [4]float64 // with the mean
	Neighbour [4]float64 // with the next row's
}

// Start sets centre to Gain[0]·Row[0], and sum to zero.
func Start(q *Quad, centre, sum []float64) {
	sum, done := sum[:len(centre)], vectorColumns(centre)
	if done > 0 {
		startVector(q, &centre[0], &sum[0], done)
	}
	if q.Float32 {
		start[float32](q, centre, sum, done)
	} else {
		start[float64](q, centre, sum, done)
	}
}

// Accumulate adds Σᵣ Weight[r]·eᵣ to sum, and returns Σᵣ Weight[r]·‖scale∘eᵣ‖².
func Accumulate(q *Quad, centre, scale, sum []float64) (squares float64) {
	scale, sum, done := matching(scale, centre), sum[:len(centre)], vectorColumns(centre)
	if done > 0 {
		squares = accumulateVector(q, &centre[0], unsafe.SliceData(scale), &sum[0], done)
	}
	switch {
	case done == len(centre):
		return squares
	case q.Float32:
		return squares + accumulate[float32](q, centre, scale, sum, done)
	default:
		return squares + accumulate[float64](q, centre, scale, sum, done)
	}
}

// Project sets out to the products of the rows' deviations from mean.
func Project(q *Quad, mean, scale []float64, out *Products) {
	scale, *out = matching(scale, mean), Products{}
	done := vectorColumns(mean)
	if done > 0 {
		projectVector(q, &mean[0], unsafe.SliceData(scale), done, out)
	}
	switch {
	case done == len(mean):
	case q.Float32:
		project[float32](q, mean, scale, out, done)
	default:
		project[float64](q, mean, scale, out, done)
	}
}

// Advance takes Row[0] alone. It sets next, which may be sum or centre, to
// sum + Weight[0]·e₀, and returns ‖scale∘(e₀ − inverseWeight·sum)‖².
func Advance(q *Quad, centre, scale, sum, next []float64, inverseWeight float64) (distance float64) {
	scale, sum, next, done := matching(scale, centre), sum[:len(centre)], next[:len(centre)], vectorColumns(centre)
	if done > 0 {
		distance = advanceVector(q, &centre[0], unsafe.SliceData(scale), &sum[0], &next[0], done, inverseWeight)
	}
	if q.Float32 {
		return distance + advance[float32](q, centre, scale, sum, next, inverseWeight, done)
	}
	return distance + advance[float64](q, centre, scale, sum, next, inverseWeight, done)
}

// Finish returns ‖scale∘sum‖² and ‖scale∘(centre + sum/weight)‖².
func Finish(centre, scale, sum []float64, weight float64) (sumSquare, meanSquare float64) {
	scale, sum, done := matching(scale, centre), sum[:len(centre)], vectorColumns(centre)
	if done > 0 {
		sumSquare, meanSquare = finishVector(&centre[0], unsafe.SliceData(scale), &sum[0], done, 1/weight)
	}
	sumRest, meanRest := finish(centre, scale, sum, 1/weight, done)
	return sumSquare + sumRest, meanSquare + meanRest
}

// Powers adds the first, second and fourth powers of the four rows to their columns'
// sums. It ignores the gains.
func Powers(q *Quad, first, second, fourth []float64) {
	second, fourth, done := second[:len(first)], fourth[:len(first)], vectorColumns(first)
	if done > 0 {
		powersVector(q, &first[0], &second[0], &fourth[0], done)
	}
	if q.Float32 {
		powers[float32](q, first, second, fourth, done)
	} else {
		powers[float64](q, first, second, fourth, done)
	}
}

// Dots and Mix make up a matrix product. They take rows of float64, ignore the
// gains, and prefetch only Ahead[0].

// Dots returns the inner products of the four rows with a, and with b.
func Dots(q *Quad, a, b []float64) (out [2][4]float64) {
	b, done := b[:len(a)], vectorColumns(a)
	if done > 0 {
		dotsVector(q, &a[0], &b[0], done, &out)
	}
	dots(q, a, b, &out, done)
	return out
}

// Mix sets sum to keep·sum + Σᵣ Weight[r]·Row[r].
func Mix(q *Quad, keep float64, sum []float64) {
	done := vectorColumns(sum)
	if done > 0 {
		mixVector(q, keep, &sum[0], done)
	}
	mix(q, keep, sum, done)
}

// matching has Go check the length of scale before assembly relies on it.
func matching(scale, centre []float64) []float64 {
	if scale == nil {
		return nil
	}
	return scale[:len(centre)]
}
