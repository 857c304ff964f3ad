package regime_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
)

type fallible = func(dst, argument []float64) error

// Claim: whichever call fails or sees the context end, it is the last, and no result follows.
func TestHessianCallbackEndsTheCall(t *testing.T) {
	errDevice := errors.New("device lost")
	sample := estimator.Flat([]float64{1, 2, 3, 0, 2, 4, 6, 2}, 2)
	for source, hessian := range map[string]func(fallible) regime.Hessian{
		"Products":    func(f fallible) regime.Hessian { return regime.Products(f, 2) },
		"Differences": func(f fallible) regime.Hessian { return regime.Differences(f, []float64{1, 2}, 1e-5) },
	} {
		for user, use := range map[string]func(context.Context, regime.Hessian) error{
			"TopCurvature": func(ctx context.Context, h regime.Hessian) error {
				return testkit.Err(regime.TopCurvature(ctx, h, 10, stream("callbacks")))
			},
			"PredictThreshold": func(ctx context.Context, h regime.Hessian) error {
				return testkit.Err(regime.PredictThreshold(ctx, h, sample, estimator.Contract{}, 1))
			},
		} {
			// run has call number stop return failure, or cancel the context if that is nil.
			run := func(stop int, failure error) (calls int, err error) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				err = use(ctx, hessian(func(dst, v []float64) error {
					if calls++; calls != stop {
						floats.MulTo(dst, []float64{1, 3}, v)
						return nil
					}
					if failure == nil {
						cancel()
					}
					return failure
				}))
				return calls, err
			}
			t.Run(source+" in "+user, func(t *testing.T) {
				total, err := run(0, nil)
				if err != nil || total < 2 {
					t.Fatalf("an undisturbed run gives %v after %d calls", err, total)
				}
				for stop := 1; stop <= total; stop++ {
					if calls, err := run(stop, errDevice); !errors.Is(err, errDevice) || calls != stop {
						t.Errorf("failing at call %d gives %v after %d calls", stop, err, calls)
					}
					if calls, err := run(stop, nil); !errors.Is(err, context.Canceled) || calls != stop {
						t.Errorf("cancelling at call %d gives %v after %d calls", stop, err, calls)
					}
				}
			})
		}
	}
}

func TestCancelledWithoutAProduct(t *testing.T) {
	h, zeros := regime.Products(func(_, _ []float64) {}, 2), estimator.Flat(make([]float64, 8), 2)
	if _, err := regime.PredictThreshold(cancelled(), h, zeros, estimator.Contract{}, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gives %v", err)
	}
}

// Claim: results are reliable up to a disagreement of 0.01, and not beyond.
func TestDisagreementThreshold(t *testing.T) {
	for _, want := range []float64{0.0099, 0.0101} {
		t.Run(fmt.Sprint(want), func(t *testing.T) {
			// At 0 the differences of x + cx³ are 1 + ch² and 1 + 4ch².
			c := want / (3 - want)
			cubic := regime.Differences(func(grad, x []float64) { grad[0] = x[0] + c*x[0]*x[0]*x[0] }, []float64{0}, 1)
			top := testkit.Must(regime.TopCurvature(t.Context(), cubic, 10, stream("threshold")))
			sample, census := estimator.Flat([]float64{100, 103}, 1), estimator.Contract{Population: 2}
			prediction := testkit.Must(regime.PredictThreshold(t.Context(), cubic, sample, census, 1))
			testkit.Close(t, "Curvature.Disagreement", float64(top.Disagreement), want, 1e-12)
			testkit.Close(t, "Prediction.Disagreement", prediction.Disagreement, want, 1e-12)
			if reliable := want <= 0.01; top.Reliable != reliable || prediction.Reliable != reliable {
				t.Errorf("%+v and %+v, want Reliable %v", top, prediction, reliable)
			}

			// For every orthonormal pair, |uᵀHv − vᵀHu| is 2a, and ‖Hv‖ is √(1 + a²).
			a := want / 2
			skewed := testkit.Must(regime.TopCurvature(t.Context(), denseHessian(mat.NewDense(2, 2, []float64{1, a, -a, 1})), 10, stream("threshold")))
			testkit.Close(t, "asymmetry", float64(skewed.Disagreement), want, 2e-5)
		})
	}
}

// uses returns the error of each function that takes products of h.
func uses(t *testing.T, h regime.Hessian, dim int) []error {
	sample := estimator.Flat(normals(16*dim, stream("uses")), dim)
	return []error{
		testkit.Err(regime.TopCurvature(t.Context(), h, 100, stream("uses"))),
		testkit.Err(regime.PredictThreshold(t.Context(), h, sample, estimator.Contract{}, 1)),
	}
}

// Claim: exact. A function that leaves dst alone is refused, and a zero that is written is not.
func TestAFunctionThatWritesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		f      func(dst, v []float64)
		writes bool
	}{
		"nothing":            {func(_, _ []float64) {}, false},
		"the wrong argument": {func(_, v []float64) { floats.Scale(2, v) }, false},
		"a slice of its own": {func(dst, v []float64) { copy(append(dst, v...)[len(v):], v) }, false},
		"cleared":            {func(dst, _ []float64) { clear(dst) }, true},
		"multiplied by 0":    {func(dst, v []float64) { floats.ScaleTo(dst, 0, v) }, true},
		"0 added":            {func(dst, v []float64) { floats.AddScaled(dst, 0, v) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			for _, dim := range []int{1, 5} {
				weights := slices.Repeat([]float64{1}, dim)
				for _, err := range slices.Concat(uses(t, regime.Products(c.f, dim), dim), uses(t, regime.Differences(c.f, weights, 1e-5), dim)) {
					if c.writes {
						require(t, err)
					} else {
						testkit.Fails(t, err, estimator.ErrInvalidArgument, "wrote nothing")
					}
				}
			}
		})
	}
}

// toBits rounds x to so many significant bits: 8 in bfloat16, 11 in float16 and 24 in float32.
func toBits(x float64, bits int) float64 {
	fraction, exponent := math.Frexp(x)
	return math.Ldexp(math.RoundToEven(math.Ldexp(fraction, bits)), exponent-bits)
}

// Claim: exact. The Hessian is diag(100, 1, 1, …), and the first weights are
// rounded inside grad. Either that is named, or the result is right to 1%.
func TestRoundedWeights(t *testing.T) {
	masters := normals(30_000, stream(t.Name()))
	masters[0] = 0.01 // so that its curvature does not outweigh the rest
	many := slices.Clone(masters[1:301])
	for j, w := range many {
		many[j] = toBits(w, 8)
	}
	for _, c := range []struct {
		name          string
		weights       []float64
		rounded, bits int
		spacing       float64
		lost          bool
	}{
		{"bfloat16", []float64{1, 0}, 2, 8, 1e-3, true},
		{"bfloat16 copies of float32 weights", []float64{1.001, 0}, 2, 8, 1e-3, true},
		{"bfloat16 beside float64", []float64{1, 1, 1}, 1, 8, 1e-3, true},
		{"many in bfloat16", many, 300, 8, 1e-3, true},
		{"bfloat16 copies of many weights", masters, len(masters), 8, 1e-3, true},
		{"float16 copies of many weights", masters, len(masters), 11, 1e-3, true},
		{"float16", []float64{8, 0}, 2, 11, 1e-3, true},
		{"float32 at too fine a spacing", []float64{1, 0}, 2, 24, 1e-9, true},
		{"float32", []float64{1, 0}, 2, 24, 1e-3, false},
		{"many in float32", many, 300, 24, 1e-3, false},
		{"bfloat16 at 0", []float64{0, 0}, 2, 8, 1e-3, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := regime.Differences(func(grad, x []float64) {
				copy(grad, x)
				for j := range c.rounded {
					grad[j] = toBits(x[j], c.bits)
				}
				grad[0] *= 100
			}, c.weights, c.spacing)
			if !c.lost {
				testkit.Close(t, "Top", testkit.Must(regime.TopCurvature(t.Context(), h, 100, stream(c.name))).Top, 100, 0.01)
				return
			}
			for _, err := range uses(t, h, len(c.weights)) {
				testkit.Fails(t, err, estimator.ErrInvalidArgument, "lost in rounding", "bfloat16")
			}
		})
	}
}

// Claim: exact, on both sides of each threshold. The gradient at w = 1 is odd,
// with the given slopes at the spacing and at 1/32 and 1/16.
func TestRoundingThresholds(t *testing.T) {
	for slopes, lost := range map[[3]float64]bool{
		{0.49, 1, 1}: true, {0.51, 1, 1}: false,
		{0, 1, 1.49}: true, {0, 1, 1.51}: false, // 4 for a flat minimum, such as that of (w − 1)⁴
		{0, 1, 0.67}: true, {0, 1, 0.66}: false, // 1/2 for a kink nearby
		{0, 1, math.NaN()}: false, {3, 1, 1}: false,
	} {
		_, err := regime.TopCurvature(t.Context(), regime.Differences(func(grad, x []float64) {
			move := x[0] - 1
			grad[0] = slopes[int(32*math.Abs(move))] * move
		}, []float64{1}, 1e-3), 10, stream("thresholds"))
		if (err != nil) != lost {
			t.Errorf("slopes %v: %v", slopes, err)
		}
	}
}
