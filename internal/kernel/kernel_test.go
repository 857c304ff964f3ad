//go:build amd64 && !purego

package kernel

import (
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/gradregime/gradregime/seeds"
)

// runAll returns everything that the kernels compute from rows of n columns,
// with every vector starting shift values into its allocation. The values
// around each vector are NaN, so that a read beyond it spoils the result.
func runAll[T float](t *testing.T, n, shift int, scaled bool) []float64 {
	g := seeds.New(uint64(n))
	q := Quad{Float32: unsafe.Sizeof(T(0)) == 4, Weight: [4]float64{1, 2, 0.5, 3}, Gain: [5]float64{1, 0.9, 1.1, 1.2, 0.8}}
	for r := range q.Row {
		row, _ := fenced[T](g, n, shift, 9)
		q.Row[r] = unsafe.Pointer(&row[0])
	}
	centre, centreIntact := fenced[float64](g, n, shift, 2)
	sum, sumIntact := fenced[float64](g, n, shift, 2)
	var scale []float64
	if scaled {
		scale, _ = fenced[float64](g, n, shift, 2)
	}

	var products Products
	squares := Accumulate(&q, centre, scale, sum)
	Project(&q, centre, scale, &products)
	sumSquare, meanSquare := Finish(centre, scale, sum, 6.5)
	results := slices.Concat([]float64{squares, sumSquare, meanSquare}, products.Square[:], products.Along[:], products.Neighbour[:], sum)
	q.Gain[0] = 3
	Start(&q, centre, sum)
	if !centreIntact() || !sumIntact() {
		t.Errorf("%d columns: a kernel wrote outside its vectors", n)
	}
	return slices.Concat(results, centre, sum)
}

// fenced returns values in [least, least + 1) between NaNs, and a check that those remain.
func fenced[T float](g *seeds.Generator, n, shift int, least float64) ([]T, func() bool) {
	all := slices.Repeat([]T{T(math.NaN())}, shift+n+stride)
	for j := range n {
		all[shift+j] = T(least + g.Float64())
	}
	return all[shift : shift+n], func() bool {
		return !slices.ContainsFunc(slices.Concat(all[:shift], all[shift+n:]), func(x T) bool { return !math.IsNaN(float64(x)) })
	}
}

// Rounding tolerance against the twins at every length, and identical bits at
// every alignment. All terms are positive, so relative errors do not cancel.
func TestAssemblyMatchesTwin(t *testing.T) {
	hasAVX2, hasAVX512 := useAVX2, useAVX512
	defer func() { useAVX2, useAVX512 = hasAVX2, hasAVX512 }()
	for name, avx512 := range map[string]bool{"AVX2": false, "AVX512": true} {
		t.Run(name, func(t *testing.T) {
			if !hasAVX2 || avx512 && !hasAVX512 {
				t.Skip("this processor lacks the instructions")
			}
			for n := 1; n <= 5*stride; n++ {
				for _, run := range []func(*testing.T, int, int, bool) []float64{runAll[float32], runAll[float64]} {
					for _, scaled := range []bool{false, true} {
						useAVX2, useAVX512 = false, false
						want := run(t, n, 0, scaled)
						useAVX2, useAVX512 = true, avx512
						got := run(t, n, 0, scaled)
						if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-14*b }) {
							t.Fatalf("%d columns, scaled %v:\n got %v\nwant %v", n, scaled, got, want)
						}
						for shift := 1; shift < stride; shift++ {
							if !slices.Equal(run(t, n, shift, scaled), got) {
								t.Fatalf("%d columns, scaled %v: the bits change at alignment %d", n, scaled, shift)
							}
						}
					}
				}
			}
		})
	}
}
