package lanczos

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/internal/sweep"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/internal/hessian"
	"github.com/gradregime/gradregime/seeds"
)

func diagonal(curvatures []float64) hessian.Source {
	return hessian.Products(func(dst, v []float64) error {
		floats.MulTo(dst, curvatures, v)
		return nil
	}, len(curvatures))
}

func spectrum(dim int, curvature func(j float64) float64) []float64 {
	curvatures := make([]float64, dim)
	for j := range curvatures {
		curvatures[j] = curvature(float64(j))
	}
	return curvatures
}

func harmonic(j float64) float64 { return 1 / (j + 1) }

func normals(t testing.TB, count, dim int) [][]float64 {
	g, vectors := seeds.New(seeds.Derive(t.Name())), sweep.Zeros(count, dim)
	for _, v := range vectors {
		g.FillNormal(v, 0, 1)
	}
	return vectors
}

func clone(vectors [][]float64) (copies [][]float64) {
	for _, v := range vectors {
		copies = append(copies, slices.Clone(v))
	}
	return copies
}

// deepened runs an iteration on a copy of start, and counts its products.
func deepened(t testing.TB, source hessian.Source, root []float64, start [][]float64, depth int) (l *Iteration, products int) {
	l = testkit.Must(New(t.Context(), source, root, clone(start)))
	for range depth {
		want := products + l.Width()
		if err := l.Deepen(t.Context(), func() { products++ }); err != nil || products != want {
			t.Fatalf("%d products where Width promised %d, and the error %v", products, want, err)
		}
	}
	return l, products
}

// requireSums compares uᵀf(H)v for every two start vectors, over the modes and
// over the columns of a diagonal H. The tolerance is relative to ‖u‖‖v‖.
func requireSums(t *testing.T, l *Iteration, curvatures []float64, start [][]float64, f func(float64) float64, tolerance float64) {
	t.Helper()
	modes, rows, err := l.Modes(t.Context())
	if err != nil || !slices.IsSorted(modes) {
		t.Fatalf("the modes are %v, and the error %v", modes, err)
	}
	lengths := make([]float64, len(start))
	for k, v := range start {
		lengths[k] = max(floats.Norm(v, 2), math.SmallestNonzeroFloat64)
	}
	sum := func(curvatures []float64, vectors [][]float64, k, m int) (sum float64) {
		for j, λ := range curvatures {
			sum += vectors[k][j] / lengths[k] * f(λ) * (vectors[m][j] / lengths[m])
		}
		return sum
	}
	for k := range start {
		for m := range k + 1 {
			if got, want := sum(modes, rows, k, m), sum(curvatures, start, k, m); !(math.Abs(got-want) <= tolerance) {
				t.Fatalf("the sum for vectors %d and %d is %v, want %v", k, m, got, want)
			}
		}
	}
}

var hardSpectra = map[string]func(j float64) float64{
	"harmonic":   harmonic,
	"geometric":  func(j float64) float64 { return math.Pow(0.5, j) },
	"indefinite": math.Cos,
	"identity":   func(float64) float64 { return 1 },
	"zero":       func(float64) float64 { return 0 },
	"rank 5":     func(j float64) float64 { return max(0, 1-j/5) },
	"clustered":  func(j float64) float64 { return math.Mod(j, 3)/3 + 1e-13*j },
}

// hardStarts spoil independent vectors.
var hardStarts = map[string]func(v [][]float64){
	"independent": func([][]float64) {},
	"of unrelated sizes": func(v [][]float64) {
		for k := range v {
			floats.Scale(math.Pow(10, float64(k%5*140-280)), v[k])
		}
	},
	"zero and dependent": func(v [][]float64) {
		clear(v[0])
		copy(v[3], v[1])
		floats.AddScaledTo(v[5], v[2], -3, v[4])
		clear(v[len(v)-1])
	},
	"nearly parallel": func(v [][]float64) {
		for k := 1; k < len(v); k++ {
			floats.AddScaledTo(v[k], v[0], math.Pow(10, -float64(k%12)), v[k])
		}
	},
	"each nearly the next": func(v [][]float64) { // no vector is close to those before it, but together they are singular
		for k := len(v) - 1; k > 0; k-- {
			floats.AddScaledTo(v[k], v[k-1], 0.01, v[k])
		}
	},
}

// Claim: a rounding tolerance. At depth d the modes are exact for polynomials of
// degree 2d − 1. A vector may lose a negligible part in each of two factors.
func TestModesGiveTheMoments(t *testing.T) {
	const depth = 4
	for spectrumName, curvature := range hardSpectra {
		for startName, spoil := range hardStarts {
			for _, dim := range []int{1, 7, 19, 45, 530} {
				t.Run(fmt.Sprint(spectrumName, "/", startName, "/", dim), func(t *testing.T) {
					curvatures, start := spectrum(dim, curvature), normals(t, 18, dim)
					spoil(start)
					l, _ := deepened(t, diagonal(curvatures), nil, start, depth)
					for _, degree := range []float64{0, 1, 2*depth - 1} {
						requireSums(t, l, curvatures, start, func(λ float64) float64 { return math.Pow(λ, degree) }, 2*negligible)
					}
					if got := l.Disagreement(); got > 1e-15*maxGrowth {
						t.Errorf("exact products disagree by %v", got)
					}
				})
			}
		}
	}
}

// Claim: a rounding tolerance, long after the basis has lost its orthogonality.
func TestDeepModesGiveSmoothSums(t *testing.T) {
	for name, curvature := range hardSpectra {
		t.Run(name, func(t *testing.T) {
			curvatures, start := spectrum(150, curvature), normals(t, 4, 150)
			l, _ := deepened(t, diagonal(curvatures), nil, start, 64)
			requireSums(t, l, curvatures, start, func(λ float64) float64 { return math.Exp(-50 * λ * λ) }, 1e-12)
		})
	}
}

// Claim: a tolerance of float32's rounding. Such errors keep the modes from running
// out, but must not grow with the depth, or pass for a fault.
func TestRoundedProducts(t *testing.T) {
	for name, curvature := range hardSpectra {
		for _, dim := range []int{3, 9, 100} {
			t.Run(fmt.Sprint(name, "/", dim), func(t *testing.T) {
				curvatures, start := spectrum(dim, curvature), normals(t, 6, dim)
				rounded := hessian.Products(func(dst, v []float64) error {
					for j, x := range v {
						dst[j] = float64(float32(curvatures[j]) * float32(x))
					}
					return nil
				}, dim)
				l, _ := deepened(t, rounded, nil, start, 30)
				requireSums(t, l, curvatures, start, math.Cos, 3*0x1p-24)
				if got := l.Disagreement(); got > 6*0x1p-24 {
					t.Errorf("they disagree by %v", got)
				}
			})
		}
	}
}

// Claim: a rounding tolerance, in any units and under a preconditioner.
func TestModesAtAnyScale(t *testing.T) {
	const dim = 40
	for _, c := range []struct{ hessian, root float64 }{{1, 1}, {1e-300, 1}, {1e300, 1}, {1e200, 1e-100}, {1e-100, 1e150}} {
		root, given, meant := spectrum(dim, func(j float64) float64 { return math.Mod(j, 4) / 3 }), spectrum(dim, harmonic), spectrum(dim, harmonic)
		floats.Scale(c.root, root)
		floats.Scale(c.hessian, given)
		floats.Mul(floats.MulTo(meant, given, root), root)
		start := normals(t, 5, dim)
		l, _ := deepened(t, diagonal(given), root, start, 3)
		requireSums(t, l, meant, start, func(λ float64) float64 { return math.Pow(λ/c.hessian/c.root/c.root, 5) }, 1e-14)
	}
}

// Claim: there is one product for each direction that the start vectors can reach.
func TestModesRunOut(t *testing.T) {
	for name, c := range map[string]struct {
		curvatures []float64
		spoil      func(v [][]float64)
		products   int
	}{
		"fewer columns than vectors": {spectrum(5, harmonic), hardStarts["independent"], 5},
		"a narrower second block":    {spectrum(11, harmonic), hardStarts["independent"], 11},
		"three curvatures":           {slices.Repeat([]float64{1, 2, 3}, 20), hardStarts["independent"], 3 * 8},
		"dependent vectors":          {slices.Repeat([]float64{1}, 20), hardStarts["zero and dependent"], 4},
		"just over negligible":       {slices.Repeat([]float64{1}, 400), func(v [][]float64) { floats.AddScaledTo(v[1], v[0], 2*negligible, v[1]) }, 8},
		"just under negligible":      {slices.Repeat([]float64{1}, 400), func(v [][]float64) { floats.AddScaledTo(v[1], v[0], negligible/2, v[1]) }, 7},
		"nothing but zeros":          {spectrum(3, harmonic), func(v [][]float64) { copy(v, sweep.Zeros(8, 3)) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			start := normals(t, 8, len(c.curvatures))
			c.spoil(start)
			l, products := deepened(t, diagonal(c.curvatures), nil, start, 5)
			if products != c.products || l.Width() != 0 || l.Unresolved(make([]float64, 8)) != 0 {
				t.Errorf("%d products and %d to come, want %d in all", products, l.Width(), c.products)
			}
			requireSums(t, l, c.curvatures, start, math.Cos, 2*negligible)
		})
	}
}

// Claim: a rounding tolerance against least squares on H·v, H²·v and H³·v themselves.
func TestUnresolved(t *testing.T) {
	const dim, depth = 30, 3
	curvatures, start, combination := spectrum(dim, math.Cos), normals(t, 4, dim), []float64{0.5, -2, 1, 3}
	copy(start[2], start[0])
	target, products := make([]float64, dim), mat.NewDense(dim, 3*depth, nil)
	for k, v := range start {
		floats.AddScaled(target, combination[k], v)
	}
	for k, v := range clone([][]float64{start[0], start[1], start[3]}) {
		for power := range depth {
			products.SetCol(k*depth+power, floats.MulTo(v, v, curvatures))
		}
	}
	var solution, fitted mat.VecDense
	if err := solution.SolveVec(products, mat.NewVecDense(dim, target)); err != nil {
		t.Fatal(err)
	}
	fitted.MulVec(products, &solution)
	l, _ := deepened(t, diagonal(curvatures), nil, start, depth)
	testkit.Close(t, "Unresolved", l.Unresolved(combination), math.Pow(floats.Distance(target, fitted.RawVector().Data, 2), 2), 1e-12)
}

// Claim: values worked by hand. H is 1 plus a quarter turn of the plane, times s,
// so that uᵀHv − vᵀHu is 2s for any two orthonormal vectors, and ‖Hv‖ is √(1 + s²).
func TestDisagreement(t *testing.T) {
	const s = 0.003
	skewed := hessian.Products(func(dst, v []float64) error {
		dst[0], dst[1] = v[0]+s*v[1], v[1]-s*v[0]
		return nil
	}, 2)
	for name, count := range map[string]int{"within a block": 2, "between blocks": 1} {
		l, _ := deepened(t, skewed, nil, normals(t, count, 2), 2)
		testkit.Close(t, name, l.Disagreement(), 2*s/math.Hypot(1, s), 1e-10)
	}
}

// Claim: identical bits, for any number of workers, at any alignment, and however
// often Modes and Unresolved are asked.
func TestResultsAreRepeatable(t *testing.T) {
	const dim = 25_003
	source, given := diagonal(spectrum(dim, harmonic)), normals(t, 5, dim)
	run := func(workers, offset int, curious bool) [][]float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
		var start [][]float64
		for _, v := range given {
			start = append(start, append(make([]float64, offset, offset+dim), v...)[offset:])
		}
		l := testkit.Must(New(t.Context(), source, nil, start))
		results := func() [][]float64 {
			modes, rows, err := l.Modes(t.Context())
			return append(testkit.Must(rows, err), modes, []float64{l.Unresolved([]float64{1, 2, 3, 4, 5}), l.Disagreement()})
		}
		for range 3 {
			if err := l.Deepen(t.Context(), func() {}); err != nil {
				t.Fatal(err)
			}
			if curious {
				results()
			}
		}
		return results()
	}
	if want := run(1, 0, false); !reflect.DeepEqual(run(3, 1, false), want) || !reflect.DeepEqual(run(2, 3, true), want) {
		t.Error("the results differ")
	}
}

func TestCancelling(t *testing.T) {
	source, start := diagonal(spectrum(50, harmonic)), normals(t, 3, 50)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l, _ := deepened(t, source, nil, start, 2)
	var products int
	deepenErr := l.Deepen(ctx, func() { products++; cancel() })
	l, _ = deepened(t, source, nil, start, 2)
	_, _, modesErr := l.Modes(ctx)
	for name, err := range map[string]error{"Deepen": deepenErr, "Modes": modesErr, "New": testkit.Err(New(ctx, source, nil, start))} {
		if !errors.Is(err, context.Canceled) || products != 1 {
			t.Errorf("%s gives %v, after %d products", name, err, products)
		}
	}
}

func BenchmarkDeepen(b *testing.B) {
	for _, dim := range []int{1e5, 1e6} {
		b.Run(fmt.Sprint(dim), func(b *testing.B) {
			source, start := diagonal(spectrum(dim, harmonic)), normals(b, 16, dim)
			b.ReportAllocs()
			for b.Loop() {
				deepened(b, source, nil, start, 6)
			}
		})
	}
}

func BenchmarkModes(b *testing.B) {
	for _, depth := range []int{6, 64} {
		b.Run(fmt.Sprint(depth), func(b *testing.B) {
			l, _ := deepened(b, diagonal(spectrum(2000, harmonic)), nil, normals(b, 18, 2000), depth)
			for b.Loop() {
				l.Unresolved(make([]float64, 18))
				if _, _, err := l.Modes(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
