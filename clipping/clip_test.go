package clipping_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

// namedFloat shows that a type defined on float32 will do.
type namedFloat float32

func clippers[T ~float32 | ~float64]() map[string]func(dst, src []T, threshold T) ([]T, error) {
	return map[string]func(dst, src []T, threshold T) ([]T, error){"ByValue": clipping.ByValue[T], "ByNorm": clipping.ByNorm[T]}
}

// Identical bits.
func TestByValueKeepsTheSignAtTheLowerBound(t *testing.T) {
	for _, got := range []string{
		fmt.Sprint(clipping.ByValue(nil, []float64{-5, 0.5, 5}, 2)),
		fmt.Sprint(clipping.ByValue(nil, []float32{-5, 0.5, 5}, 2)),
		fmt.Sprint(clipping.ByValue(nil, []namedFloat{-5, 0.5, 5}, 2)),
	} {
		if want := "[-2 0.5 2] <nil>"; got != want {
			t.Errorf("ByValue = %s, want %s", got, want)
		}
	}
}

// Rounding tolerance: (3, −4) in any unit is clipped to (0.6, −0.8) thresholds.
func TestByNormSurvivesOverflowAndUnderflow(t *testing.T) {
	const tiny = math.SmallestNonzeroFloat64
	for _, c := range [][2]float64{{1e200, 1}, {4e307, 1}, {4e307, 1e-300}, {1e-200, 1e-250}, {1e-160, 1e-160}, {1e300, 1e300}, {10 * tiny, 5 * tiny}} {
		unit, threshold := c[0], c[1]
		got := testkit.Must(clipping.ByNorm(nil, []float64{3 * unit, -4 * unit}, threshold))
		testkit.Close(t, fmt.Sprint("float64 ", c), got[0], 0.6*threshold, 5e-16)
		testkit.Close(t, fmt.Sprint("float64 ", c), got[1], -0.8*threshold, 5e-16)
	}
	for _, c := range [][2]float32{{1e19, 1}, {8e37, 1e-30}, {1e-30, 1e-35}} {
		unit, threshold := c[0], c[1]
		got := testkit.Must(clipping.ByNorm(nil, []float32{3 * unit, -4 * unit}, threshold))
		testkit.Close(t, fmt.Sprint("float32 ", c), float64(got[0]), 0.6*float64(threshold), 0x1p-23)
		testkit.Close(t, fmt.Sprint("float32 ", c), float64(got[1]), -0.8*float64(threshold), 0x1p-23)
	}
}

// Rounding tolerance, against the formula in math/big.
func TestAccuracyByNorm(t *testing.T) {
	t.Parallel()
	sweepByNorm[float64](t, "float64, lengths 1 to 10007, units 1e±300", 1e300, 1e-15)
	sweepByNorm[float32](t, "float32, lengths 1 to 10007, units 1e±30", 1e30, 0x1p-24+1e-15)
}

func sweepByNorm[T float32 | float64](t *testing.T, name string, extreme, tolerance float64) {
	var worst testkit.Worst
	g := seeds.New(seeds.Derive("clipped vectors"))
	for _, n := range []int{1, 2, 7, 130, 10007} {
		for _, unit := range []float64{1 / extreme, 1, extreme} {
			src, squares := make([]T, n), exactly(0)
			for i := range src {
				src[i] = T(unit * g.Normal(3, 1))
				squares = squares.plus(exactly(float64(src[i])).times(exactly(float64(src[i]))))
			}
			for _, threshold := range []T{T(0.01 / extreme), T(0.01 * unit)} {
				factor := exactly(float64(threshold)).over(squares.root())
				got, tensors := testkit.Must(clipping.ByNorm(nil, src, threshold)), slices.Clone(src)
				norm := testkit.Must(clipping.ByGlobalNorm(threshold, slices.Collect(slices.Chunk(tensors, 3))...))
				worst.Compare(norm, squares.root().rounded(), "the norm of length %d, unit %.0e", n, unit)
				for i := 0; i < n; i += 1 + n/100 {
					want := exactly(float64(src[i])).times(factor).rounded()
					worst.Compare(float64(got[i]), want, "length %d, unit %.0e, threshold %.0e", n, unit, threshold)
					worst.Compare(float64(tensors[i]), want, "length %d in threes, unit %.0e, threshold %.0e", n, unit, threshold)
				}
			}
		}
	}
	worst.Require(t, "ByNorm and ByGlobalNorm, "+name, tolerance)
}

// Identical bits, down to the sign of zero.
func TestClippingLeavesASmallVectorAlone(t *testing.T) {
	for name, clip := range clippers[float64]() {
		t.Run(name, func(t *testing.T) {
			for _, src := range [][]float64{nil, {0, math.Copysign(0, -1)}, {3, -4}, {0.1, 1e-320, -1e-200}} {
				if got := testkit.Must(clip(nil, src, 5)); fmt.Sprint(got) != fmt.Sprint(src) {
					t.Errorf("%s(%v) = %v", name, src, got)
				}
			}
		})
	}
}

// Identical bits, wherever dst lies.
func TestClippingAllowsAnyOverlap(t *testing.T) {
	src := []float32{1, -7, 3, 0.5, 9}
	for name, clip := range clippers[float32]() {
		t.Run(name, func(t *testing.T) {
			want := testkit.Must(clip(nil, src, 2))
			if !slices.Equal(src, []float32{1, -7, 3, 0.5, 9}) {
				t.Fatalf("%s changed src", name)
			}
			for offset := range 2*len(src) + 1 {
				memory := slices.Repeat(src, 3)
				dst := memory[offset:][:len(src)]
				if got := testkit.Must(clip(dst, memory[len(src):][:len(src)], 2)); &got[0] != &dst[0] || !slices.Equal(dst, want) {
					t.Errorf("%s at offset %d gives %v, want %v in dst", name, offset, dst, want)
				}
			}
		})
	}
}

func TestClippingErrorsChangeNothing(t *testing.T) {
	for name, clip := range clippers[float64]() {
		t.Run(name, func(t *testing.T) {
			dst := []float64{7, 7}
			for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
				testkit.Fails(t, testkit.Err(clip(dst, []float64{5, bad}, 1)), estimator.ErrNonFinite, fmt.Sprint("src[1] is ", bad))
			}
			for _, bad := range []float64{0, -1, math.NaN(), math.Inf(1)} {
				testkit.Fails(t, testkit.Err(clip(dst, []float64{5, 5}, bad)), estimator.ErrInvalidArgument, fmt.Sprint("threshold is ", bad))
			}
			testkit.Fails(t, testkit.Err(clip(dst, []float64{5}, 1)), estimator.ErrInvalidArgument, "dst has length 2")
			testkit.Fails(t, testkit.Err(clip(dst[:1], []float64{5, 5}, 1)), estimator.ErrInvalidArgument, "dst has length 1")
			if !slices.Equal(dst, []float64{7, 7}) {
				t.Errorf("a refused %s changed dst to %v", name, dst)
			}
		})
	}
}

func TestClippingHardInputs(t *testing.T) {
	for name, clip := range clippers[float64]() {
		t.Run(name, func(t *testing.T) {
			for x := range testkit.HardFloats(3) {
				got, err := clip(nil, x[:2], x[2])
				testkit.Sound(t, got, err, name, x)
				for i, y := range got {
					if math.Abs(y)/x[2] > 1+1e-15 || math.Abs(y) > math.Abs(x[i]) || math.Signbit(y) != math.Signbit(x[i]) {
						t.Errorf("%s(%v, %v) = %v", name, x[:2], x[2], got)
					}
				}
			}
		})
	}
}

func TestClippingIntoDstAllocatesNothing(t *testing.T) {
	dst, src := make([]float32, 1000), slices.Repeat([]float32{3}, 1000)
	for name, clip := range clippers[float32]() {
		t.Run(name, func(t *testing.T) {
			if n := testing.AllocsPerRun(10, func() { testkit.Must(clip(dst, src, 1)) }); n != 0 {
				t.Errorf("%s: %v allocations", name, n)
			}
		})
	}
}

// Rounding tolerance, by hand.
func TestByGlobalNorm(t *testing.T) {
	for _, c := range []struct {
		name            string
		tensors, want   [][]float64
		threshold, norm float64
	}{
		{"two layers", [][]float64{{3}, {4}}, [][]float64{{0.6}, {0.8}}, 1, 5},
		{"each layer within the threshold", [][]float64{{3}, {-4}}, [][]float64{{2.7}, {-3.6}}, 4.5, 5},
		{"at the threshold", [][]float64{{3}, {4}}, [][]float64{{3}, {4}}, 5, 5},
		{"empty tensors", [][]float64{nil, {3, 4}, {}}, [][]float64{nil, {0.6, 0.8}, {}}, 1, 5},
		{"no tensors", nil, nil, 1, 0},
		{"zeros", [][]float64{{0}, {0}}, [][]float64{{0}, {0}}, 1, 0},
		{"squares underflow", [][]float64{{3e-200}, {4e-200}}, [][]float64{{0.6e-200}, {0.8e-200}}, 1e-200, 5e-200},
		{"squares overflow", [][]float64{{3e200}, {4e200}}, [][]float64{{0.6}, {0.8}}, 1, 5e200},
		{"the norm overflows", [][]float64{{1.2e308}, {1.6e308}}, [][]float64{{0.6}, {0.8}}, 1, math.Inf(1)},
	} {
		t.Run(c.name, func(t *testing.T) {
			testkit.Close(t, "the norm", testkit.Must(clipping.ByGlobalNorm(c.threshold, c.tensors...)), c.norm, 3e-16)
			for i, want := range slices.Concat(c.want...) {
				testkit.Close(t, fmt.Sprint("value ", i), slices.Concat(c.tensors...)[i], want, 3e-16)
			}
		})
	}
}

func TestByGlobalNormErrorsChangeNothing(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(-1))
	memory := []float32{1, 2, 3, 4, 5, 6, nan, inf}
	before := fmt.Sprint(memory)
	for _, c := range []struct {
		mention   string
		kind      error
		threshold float32
		tensors   [][]float32
	}{
		{"dst[1][2] is NaN", estimator.ErrNonFinite, 1, [][]float32{memory[:4], memory[4:7], memory[7:]}},
		{"dst[2][0] is -Inf", estimator.ErrNonFinite, 1, [][]float32{memory[:4], nil, memory[7:]}},
		{"threshold is 0", estimator.ErrInvalidArgument, 0, [][]float32{memory[:4]}},
		{"threshold is NaN", estimator.ErrInvalidArgument, nan, nil},
		{"dst[0] and dst[2] share memory", estimator.ErrInvalidArgument, 1, [][]float32{memory[:1], memory[2:4], memory[:1]}},
		{"dst[0] and dst[1] share memory", estimator.ErrInvalidArgument, 1, [][]float32{memory[2:5], memory[:3]}},
		{"dst[1] and dst[2] share memory", estimator.ErrInvalidArgument, 1, [][]float32{memory[:1], memory[1:6], memory[3:4]}},
	} {
		t.Run(c.mention, func(t *testing.T) {
			testkit.Fails(t, testkit.Err(clipping.ByGlobalNorm(c.threshold, c.tensors...)), c.kind, c.mention)
			if after := fmt.Sprint(memory); after != before {
				t.Errorf("%s became %s", before, after)
			}
		})
	}
}

// Identical bits: views of one buffer that only touch, or are empty, share nothing.
func TestByGlobalNormTakesNeighbouringViews(t *testing.T) {
	memory := []namedFloat{2, 2, -2, 2}
	norm := testkit.Must(clipping.ByGlobalNorm(2, memory[3:], memory[1:1], memory[:3]))
	if norm != 4 || !slices.Equal(memory, []namedFloat{1, 1, -1, 1}) {
		t.Errorf("the norm is %v and the values %v", norm, memory)
	}
}

func BenchmarkClipFloat32(b *testing.B) {
	dst, src, g := make([]float32, 1<<16), make([]float32, 1<<16), seeds.New(1)
	for i := range src {
		src[i] = float32(g.Normal(0, 1))
	}
	for _, name := range []string{"ByValue", "ByNorm"} {
		b.Run(name, func(b *testing.B) {
			clip := clippers[float32]()[name]
			b.SetBytes(int64(4 * len(src)))
			for b.Loop() {
				testkit.Must(clip(dst, src, 1))
			}
		})
	}
}
