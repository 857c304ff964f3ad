package regime_test

import (
	"context"
	"errors"
	"fmt"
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
