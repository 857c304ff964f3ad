package regime_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

func normals(n int, g *seeds.Generator) []float64 {
	values := make([]float64, n)
	g.FillNormal(values, 0, 1)
	return values
}

// withSpectrum returns a dense Hessian whose eigenvalues are known by
// construction: the diagonal matrix of them, seen in a random mirror.
func withSpectrum(eigenvalues []float64, g *seeds.Generator) regime.Hessian {
	mirror := normals(len(eigenvalues), g)
	reflect := func(v []float64) { floats.AddScaled(v, -2*floats.Dot(mirror, v)/floats.Dot(mirror, mirror), mirror) }
	return regime.Products(func(dst, v []float64) {
		reflect(v)
		reflect(floats.MulTo(dst, eigenvalues, v))
	}, len(eigenvalues))
}

func spectrum(dim int, eigenvalue func(k float64) float64) []float64 {
	values := make([]float64, dim)
	for k := range values {
		values[k] = eigenvalue(float64(k))
	}
	return values
}

func denseHessian(h mat.Matrix) regime.Hessian {
	dim, _ := h.Dims()
	return regime.Products(func(dst, v []float64) { mat.NewVecDense(dim, dst).MulVec(h, mat.NewVecDense(dim, v)) }, dim)
}

// Claim: a rounding tolerance against eigenvalues known by construction.
func TestAccuracyTopCurvature(t *testing.T) {
	g := stream("top curvature")
	var worst testkit.Worst
	for _, c := range []struct {
		name       string
		eigenvalue func(k float64) float64
	}{
		{"flat", func(float64) float64 { return 1 }},
		{"1/k", func(k float64) float64 { return 1 / (1 + k) }},
		{"rank one", func(k float64) float64 { return max(0, 1-k) }},
		{"repeated top", func(k float64) float64 { return 1 / max(3, k) }},
		{"gap of 1e-5", func(k float64) float64 { return 1/max(1, k) - 1e-5*min(1, k) }},
		{"indefinite", func(k float64) float64 { return 11/(1+k) - 10 }},
		{"negative definite", func(k float64) float64 { return 1/(1+k) - 2 }},
	} {
		for _, dim := range []int{1, 2, 5, 40, 1000} {
			for _, scale := range []float64{1e-200, 1, 1e200} {
				eigenvalues := spectrum(dim, func(k float64) float64 { return scale * c.eigenvalue(k) })
				got := testkit.Must(regime.TopCurvature(t.Context(), withSpectrum(eigenvalues, g), 100, g))
				if !got.Reliable {
					t.Errorf("%s, d = %d, scale %g: %+v", c.name, dim, scale, got)
				}
				worst.Compare(got.Top, slices.Max(eigenvalues), "%s, d = %d, scale %g", c.name, dim, scale)
			}
		}
	}
	// The error is at most residual²/gap, which is 1e-16/1e-5 for the closest pair.
	worst.Require(t, "TopCurvature from products, d from 1 to 1000, scales 1e-200 to 1e200, seven spectra", 1e-11)
}

// Claim: a truncation tolerance. The Hessian of Σ exp(aᵢ·w) is Σ exp(aᵢ·w)aᵢaᵢᵀ,
// whose top eigenvalue comes from a dense factorisation.
func TestAccuracyDifferences(t *testing.T) {
	g := stream("differences")
	var double, single testkit.Worst
	for _, dim := range []int{1, 3, 10, 30} {
		weights := normals(dim, g)
		var directions [][]float64
		exact := mat.NewSymDense(dim, nil)
		for range 2 * dim {
			a := normals(dim, g)
			floats.Scale(1/math.Sqrt(float64(dim)), a)
			directions = append(directions, a)
			exact.SymRankOne(exact, math.Exp(floats.Dot(a, weights)), mat.NewVecDense(dim, a))
		}
		var eigen mat.EigenSym
		eigen.Factorize(exact, false)

		measure := func(worst *testkit.Worst, spacing float64, round func(float64) float64) {
			grad := func(grad, x []float64) {
				for _, a := range directions {
					floats.AddScaled(grad, round(math.Exp(round(floats.Dot(a, x)))), a)
				}
			}
			got := testkit.Must(regime.TopCurvature(t.Context(), regime.Differences(grad, weights, spacing), 100, g))
			if !got.Reliable {
				t.Errorf("d = %d, spacing %g: %+v", dim, spacing, got)
			}
			worst.Compare(got.Top, slices.Max(eigen.RawValues()), "d = %d", dim)
		}
		measure(&double, 1e-5, func(x float64) float64 { return x })
		measure(&single, 1e-3, func(x float64) float64 { return float64(float32(x)) })
	}
	double.Require(t, "TopCurvature from float64 differences at 1e-5, sums of exponentials, d from 1 to 30", 1e-9)
	single.Require(t, "TopCurvature from float32 differences at 1e-3, sums of exponentials, d from 1 to 30", 1e-3)
}

// Claim: on a layer of units with squared error, the smooth activation agrees
// and ReLU does not, where its differences overstate the exact curvature.
func TestDifferencesReportKinks(t *testing.T) {
	const examples, inputs, units = 2000, 4, 4
	g := stream("kinks")
	x, targets, weights := normals(examples*inputs, g), normals(examples, g), normals(units*inputs, g)
	// each hands every example's residual, and the output's gradient, to visit.
	each := func(w []float64, activate func(float64) (value, slope float64), visit func(residual float64, jacobian []float64)) {
		jacobian := make([]float64, len(w))
		for i, target := range targets {
			input, output := x[i*inputs:][:inputs], 0.0
			for u := range units {
				value, slope := activate(floats.Dot(w[u*inputs:][:inputs], input))
				output += value
				floats.ScaleTo(jacobian[u*inputs:][:inputs], slope, input)
			}
			visit(output-target, jacobian)
		}
	}
	measure := func(activate func(float64) (float64, float64)) regime.Curvature {
		grad := func(grad, w []float64) {
			each(w, activate, func(residual float64, jacobian []float64) { floats.AddScaled(grad, residual/examples, jacobian) })
		}
		return testkit.Must(regime.TopCurvature(t.Context(), regime.Differences(grad, weights, 1e-3), 100, g))
	}
	relu := func(z float64) (float64, float64) { return max(z, 0), max(math.Copysign(1, z), 0) }
	smooth := func(z float64) (float64, float64) { return (z + math.Hypot(z, 1)) / 2, (1 + z/math.Hypot(z, 1)) / 2 }

	// Between kinks the output is linear in the weights, so H is exactly JᵀJ/n.
	exact := mat.NewSymDense(len(weights), nil)
	each(weights, relu, func(_ float64, jacobian []float64) {
		exact.SymRankOne(exact, 1.0/examples, mat.NewVecDense(len(jacobian), jacobian))
	})
	want := testkit.Must(regime.TopCurvature(t.Context(), denseHessian(exact), 100, g)).Top

	got := measure(relu)
	t.Logf("ReLU: differences give %.3g against the exact %.3g, with disagreement %.2g", got.Top, want, got.Disagreement)
	if got.Reliable || got.Disagreement <= 0.01 || got.Top <= 1.01*want {
		t.Errorf("ReLU gives %+v; want an overstatement of %v, reported as unreliable", got, want)
	}
	if got := measure(smooth); !got.Reliable {
		t.Errorf("the smooth activation gives %+v", got)
	}
}

// Claim: each way of spoiling the products is reported.
func TestTopCurvatureReportsBadProducts(t *testing.T) {
	g := stream("bad products")
	identity := func(grad, x []float64) { copy(grad, x) }
	for _, c := range []struct {
		name    string
		hessian regime.Hessian
	}{
		{"a spacing too wide", regime.Differences(func(grad, x []float64) { grad[0] = math.Exp(x[0]) }, []float64{0}, 0.5)},
		{"a spacing lost in a weight", regime.Differences(func(grad, x []float64) { grad[0], grad[1] = math.Tanh(9*(x[0]-1e14)), x[1] }, []float64{1e14, 0}, 1e-5)},
		{"a spacing lost in the gradient", regime.Differences(func(grad, x []float64) { grad[0] = 1e14 + x[0] }, []float64{0}, 1e-5)},
		{"a subnormal spacing", regime.Differences(identity, []float64{1, 2}, 5e-324)},
		{"no symmetry", denseHessian(mat.NewDense(2, 2, []float64{1, 5, 0, 2}))},
		{"a fresh batch at each call", regime.Products(func(dst, v []float64) {
			for range 4 {
				x := normals(len(v), g)
				floats.AddScaled(dst, floats.Dot(x, v)/4, x)
			}
		}, 10)},
	} {
		if got := testkit.Must(regime.TopCurvature(t.Context(), c.hessian, 30, stream(c.name))); got.Reliable || got.Disagreement <= 0.01 {
			t.Errorf("%s: %+v", c.name, got)
		}
	}
}

// Claim: too few products are reported, never overstate, and more of them mend it.
func TestTopCurvatureReportsNonConvergence(t *testing.T) {
	g := stream("crowded spectrum")
	crowded := withSpectrum(spectrum(300, func(k float64) float64 { return 1 - k/300 }), g)
	for _, budget := range []int{1, 5, 37} {
		got := testkit.Must(regime.TopCurvature(t.Context(), crowded, budget, g))
		if got.Converged || got.Reliable || got.Products != budget || got.Top >= 1 || got.Residual <= 1e-8 {
			t.Errorf("%d products give %+v", budget, got)
		}
	}
	got := testkit.Must(regime.TopCurvature(t.Context(), crowded, 1000, g))
	if !got.Reliable || got.Products > 300 {
		t.Errorf("a full budget gives %+v", got)
	}
	testkit.Close(t, "Top", got.Top, 1, 1e-12)
}

func TestTopCurvatureOfZero(t *testing.T) {
	got := testkit.Must(regime.TopCurvature(t.Context(), regime.Products(func(dst, _ []float64) { clear(dst) }, 3), 10, stream("zero")))
	testkit.JSON(t, got, `{"top":0,"reliable":true,"converged":true,"residual":0,"products":1,"disagreement":0}`)
	testkit.JSON(t, regime.Curvature{Disagreement: estimator.Float(inf)}, `{"top":0,"reliable":false,"converged":false,"residual":0,"products":0,"disagreement":null}`)
}

func TestTopCurvatureRefuses(t *testing.T) {
	identity := func(dst, v []float64) { copy(dst, v) }
	poisoned := func(dst, _ []float64) { dst[1] = math.NaN() }
	good, g := regime.Products(identity, 2), stream("refusals")
	for mention, h := range map[string]regime.Hessian{
		"zero value":        {},
		"product is nil":    regime.Products(fallible(nil), 2),
		"dim is 0":          regime.Products(identity, 0),
		"must be at most":   regime.Products(identity, math.MaxInt),
		"grad is nil":       regime.Differences(fallible(nil), []float64{1}, 1e-5),
		"len(weights) is 0": regime.Differences(identity, nil, 1e-5),
		"spacing is 0":      regime.Differences(identity, []float64{1}, 0),
	} {
		testkit.Fails(t, testkit.Err(regime.TopCurvature(t.Context(), h, 10, g)), estimator.ErrInvalidArgument, mention)
	}
	for mention, h := range map[string]regime.Hessian{
		"Hv[1] is NaN":       regime.Products(poisoned, 2),
		"grad[1] is NaN":     regime.Differences(poisoned, []float64{1, 2}, 1e-5),
		"weights[0] is +Inf": regime.Differences(identity, []float64{inf}, 1e-5),
	} {
		testkit.Fails(t, testkit.Err(regime.TopCurvature(t.Context(), h, 10, g)), estimator.ErrNonFinite, mention)
	}
	for _, budget := range []int{math.MinInt, 0, 1001, math.MaxInt} {
		testkit.Fails(t, testkit.Err(regime.TopCurvature(t.Context(), good, budget, g)), estimator.ErrInvalidArgument, "maxProducts")
	}
	testkit.Fails(t, testkit.Err(regime.TopCurvature(noContext, good, 10, g)), estimator.ErrInvalidArgument, "ctx is nil")
	testkit.Fails(t, testkit.Err(regime.TopCurvature(t.Context(), good, 10, nil)), estimator.ErrInvalidArgument, "generator is nil")
	if _, err := regime.TopCurvature(cancelled(), good, 10, g); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gives %v", err)
	}
	if g.Uint64() != stream("refusals").Uint64() {
		t.Error("a failed call moved the generator")
	}
}

// Claim: on diag(a, b), a result that calls itself reliable is right.
func TestTopCurvatureHardInputs(t *testing.T) {
	g := stream("hard curvature")
	for x := range testkit.HardFloats(4) {
		diagonal := func(dst, v []float64) { floats.MulTo(dst, x[:2], v) }
		for _, h := range []regime.Hessian{regime.Products(diagonal, 2), regime.Differences(diagonal, []float64{x[2], 0}, x[3])} {
			got, err := regime.TopCurvature(t.Context(), h, 6, g)
			testkit.Sound(t, got, err, x)
			size := max(math.Abs(x[0]), math.Abs(x[1]))
			if got.Reliable && math.Abs(got.Top-max(x[0], x[1])) > 0.02*size+math.SmallestNonzeroFloat64 {
				t.Errorf("%v: %+v", x, got)
			}
		}
	}
}

// Claim: exact. Products that disagree by 0.1% are iterated to a residual of 1e-4
// of the largest ‖Hv‖, which here is under 1, and no further.
func TestInexactProductsConvergeAt1e4(t *testing.T) {
	const dim = 200
	h := regime.Products(func(dst, v []float64) {
		for j, x := range v {
			dst[j] = 0.1 * float64(j) / dim * x
		}
		dst[0], dst[1] = v[0]+0.001*v[1], -0.001*v[0]
	}, dim)
	for products := 1; products <= 10; products++ {
		c := testkit.Must(regime.TopCurvature(t.Context(), h, products, seeds.New(1)))
		if c.Converged && c.Residual > 1e-4 || !c.Converged && c.Residual < 0.9e-4 {
			t.Errorf("after %d products: %+v", products, c)
		}
	}
}
