package kernel

import (
	"math"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/gradregime/gradregime/seeds"
)

var pathNames = map[path]string{twin: "Go", avx2: "AVX2", avx512: "AVX-512", neon: "NEON"}

// Rounding tolerance against the formulas at every length, and identical bits at
// every alignment, on every path that this processor has. CI prints the log.
func TestEveryPath(t *testing.T) {
	defer func(widest path) { chosen = widest }(chosen)
	var ran, lacking []string
	for chosen = range path(len(pathNames)) {
		name := pathNames[chosen]
		if !slices.Contains(supportedPaths(), chosen) {
			lacking = append(lacking, name)
			continue
		}
		ran = append(ran, name)
		t.Run(name+"/float32", testPath[float32])
		t.Run(name+"/float64", testPath[float64])
		t.Run(name+"/runs of float32", testRuns[float32])
		t.Run(name+"/runs of float64", testRuns[float64])
	}
	t.Logf("vector paths on %s: ran %v, could not run %v", runtime.GOARCH, ran, lacking)
}

func testPath[T float](t *testing.T) {
	for n := 1; n <= 5*stride; n++ {
		for _, scaled := range []bool{false, true} {
			in := newInput[T](n, 0, scaled)
			want, got := in.formulas(), in.kernels(t, Quad{Gain: gains})
			if !nearly(got, want) {
				t.Fatalf("%d columns, scaled %v:\n got %v\nwant %v", n, scaled, got, want)
			}
			unit, promised := newInput[T](n, 0, scaled), newInput[T](n, 0, scaled)
			ones := [5]float64{1, 1, 1, 1, 1}
			if !slices.Equal(promised.kernels(t, Quad{Gain: ones, UnitGains: true}), unit.kernels(t, Quad{Gain: ones})) {
				t.Fatalf("%d columns, scaled %v: the bits change with UnitGains", n, scaled)
			}
			for shift := 1; shift < stride; shift++ {
				if !slices.Equal(newInput[T](n, shift, scaled).kernels(t, Quad{Gain: gains}), got) {
					t.Fatalf("%d columns, scaled %v: the bits change at alignment %d", n, scaled, shift)
				}
			}
		}
	}
}

func nearly(got, want []float64) bool {
	return slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-14*b })
}

// testRuns lays the five rows of an input out as a run, with NaNs between them.
func testRuns[T float](t *testing.T) {
	for n := 1; n <= 13; n++ {
		for _, scaled := range []bool{false, true} {
			in, gap := newInput[T](n, 0, scaled), []T{T(math.NaN())}
			values := slices.Concat(in.rows[0], gap, in.rows[1], gap, in.rows[2], gap, in.rows[3], gap, in.rows[4], gap)
			run := Run{First: unsafe.Pointer(&values[0]), Stride: n + 1, Gain: gains[:], Float32: unsafe.Sizeof(T(0)) == 4}
			want := in.formulas()

			var p Products
			run.Project(in.centre, in.scale, p.Square[:], p.Along[:], p.Neighbour[:])
			var three Products // these are left over where four rows go together
			run.Gain = gains[:4]
			run.Project(in.centre, in.scale, three.Square[:], three.Along[:], three.Neighbour[:])
			three.Square[3], three.Along[3], three.Neighbour[3] = p.Square[3], p.Along[3], p.Neighbour[3]
			if three != p {
				t.Fatalf("%d columns, scaled %v: the bits change with the number of rows", n, scaled)
			}
			squares := run.Accumulate(weights[:], in.centre, in.scale, in.sum)
			if got := slices.Concat([]float64{squares}, p.Square[:], p.Along[:], p.Neighbour[:], in.sum); !nearly(got, want[:len(got)]) {
				t.Fatalf("%d columns, scaled %v:\n got %v\nwant %v", n, scaled, got, want[:len(got)])
			}
			in.checkFences(t)
		}
	}
}

var (
	gains   = [5]float64{1.05, 0.9, 1.1, 1.2, 0.8}
	weights = [4]float64{1.5, 2, 0.5, 3}
)

const totalWeight = 6.5

// An input makes every term positive, so that relative errors do not cancel.
type input[T float] struct {
	rows               [5][]T
	centre, scale, sum []float64
	fences             []func() bool
}

// newInput starts every vector shift values into its allocation.
func newInput[T float](n, shift int, scaled bool) *input[T] {
	g, in := seeds.New(uint64(n)), new(input[T])
	for r := range in.rows {
		in.rows[r] = fenced[T](g, n, shift, 9, &in.fences)
	}
	in.centre, in.sum = fenced[float64](g, n, shift, 2, &in.fences), fenced[float64](g, n, shift, 2, &in.fences)
	if scaled {
		in.scale = fenced[float64](g, n, shift, 2, &in.fences)
	}
	return in
}

// fenced returns values in [least, least + 1) between NaNs, so that a read beyond
// them spoils the result. It adds to fences a check that the NaNs remain.
func fenced[T float](g *seeds.Generator, n, shift int, least float64, fences *[]func() bool) []T {
	all := slices.Repeat([]T{T(math.NaN())}, shift+n+stride)
	for j := range n {
		all[shift+j] = T(least + g.Float64())
	}
	*fences = append(*fences, func() bool {
		return !slices.ContainsFunc(slices.Concat(all[:shift], all[shift+n:]), func(x T) bool { return !math.IsNaN(float64(x)) })
	})
	return all[shift : shift+n]
}

// kernels returns everything that the kernels compute. It overwrites the input.
func (in *input[T]) kernels(t *testing.T, q Quad) []float64 {
	q.Float32, q.Weight = unsafe.Sizeof(T(0)) == 4, weights
	for r, row := range in.rows {
		q.Row[r] = unsafe.Pointer(&row[0])
	}
	next := make([]float64, len(in.sum))
	distance := Advance(&q, in.centre, in.scale, in.sum, next, 1/totalWeight)
	var p Products
	Project(&q, in.centre, in.scale, &p)
	squares := Accumulate(&q, in.centre, in.scale, in.sum)
	sumSquare, meanSquare := Finish(in.centre, in.scale, in.sum, totalWeight)
	results := slices.Concat([]float64{squares}, p.Square[:], p.Along[:], p.Neighbour[:], in.sum, []float64{distance, sumSquare, meanSquare}, next)
	Advance(&q, in.centre, in.scale, in.centre, in.centre, 0)
	results = append(results, in.centre...)
	Start(&q, in.centre, in.sum)
	results = slices.Concat(results, in.centre, in.sum)
	Powers(&q, in.centre, in.sum, next)
	results = slices.Concat(results, in.centre, in.sum, next)
	if !q.Float32 {
		products := Dots(&q, in.centre, in.sum)
		Mix(&q, totalWeight, in.sum)
		results = slices.Concat(results, products[0][:], products[1][:], in.sum)
	}
	in.checkFences(t)
	return results
}

func (in *input[T]) checkFences(t *testing.T) {
	for _, intact := range in.fences {
		if !intact() {
			t.Fatalf("%d columns: a kernel wrote outside its vectors", len(in.centre))
		}
	}
}

// formulas returns the same from the kernels' comments.
func (in *input[T]) formulas() []float64 {
	var p Products
	var distance, squares, sumSquare, meanSquare float64
	sum := slices.Clone(in.sum)
	var next, blend, start []float64
	for j, c := range in.centre {
		e := func(r int) float64 { return gains[r]*float64(in.rows[r][j]) - c }
		dot := func(a, b float64) float64 {
			if in.scale == nil {
				return a * b
			}
			return in.scale[j] * a * in.scale[j] * b
		}
		distance += dot(e(0)-sum[j]/totalWeight, e(0)-sum[j]/totalWeight)
		next, blend = append(next, sum[j]+weights[0]*e(0)), append(blend, c+weights[0]*e(0))
		for r, w := range weights {
			p.Square[r] += dot(e(r), e(r))
			p.Along[r] += dot(e(r), c)
			p.Neighbour[r] += dot(e(r), e(r+1))
			squares += w * dot(e(r), e(r))
			sum[j] += w * e(r)
		}
		mean := c + sum[j]/totalWeight
		sumSquare += dot(sum[j], sum[j])
		meanSquare += dot(mean, mean)
		start = append(start, gains[0]*float64(in.rows[0][j]))
	}
	zeros := make([]float64, len(sum))
	results := slices.Concat([]float64{squares}, p.Square[:], p.Along[:], p.Neighbour[:], sum, []float64{distance, sumSquare, meanSquare}, next, blend, start, zeros)

	first, second, fourth, mixed := start, zeros, next, make([]float64, len(sum))
	var products [2][4]float64
	for j := range first {
		for r := range weights {
			x := float64(in.rows[r][j])
			first[j], second[j], fourth[j] = first[j]+x, second[j]+x*x, fourth[j]+math.Pow(x, 4)
		}
		mixed[j] = totalWeight * second[j]
		for r, w := range weights {
			x := float64(in.rows[r][j])
			products[0][r], products[1][r], mixed[j] = products[0][r]+x*first[j], products[1][r]+x*second[j], mixed[j]+w*x
		}
	}
	if results = slices.Concat(results, first, second, fourth); unsafe.Sizeof(T(0)) == 4 {
		return results
	}
	return slices.Concat(results, products[0][:], products[1][:], mixed)
}
