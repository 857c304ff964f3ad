package digits_test

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/seeds"
)

var networks = map[string]digits.Network{
	"softmax": {},
	"ReLU":    {Hidden: 5, Activation: digits.ReLU},
	"tanh":    {Hidden: 5, Activation: digits.Tanh},
}

func requireNear(t *testing.T, name string, got, want []float64, tolerance float64) {
	t.Helper()
	if distance := relativeDistance(got, want); !(distance <= tolerance) {
		t.Errorf("%s is off by %g", name, distance)
	}
}

// Rounding tolerance.
func TestZeroNetworkIsSoftmaxRegression(t *testing.T) {
	g := seeds.New(seeds.Derive("digits zero network"))
	n, weights, batch := digits.Network{}, normalVector(g, 1), digits.Draw(9, g)
	testkit.Close(t, "loss", n.Loss(weights, batch), digits.Loss(weights, batch), 1e-14)
	requireNear(t, "rows", n.Rows(nil, weights, batch, 1), digits.Rows(nil, weights, batch), 1e-14)
}

// Central differences of width 1e-6 err by about 1e-9; the rest is rounding.
func TestNetworkDerivatives(t *testing.T) {
	for name, n := range networks {
		t.Run(name, func(t *testing.T) {
			g := seeds.New(seeds.Derive("digits network " + name))
			weights, v, batch := make([]float64, n.Dim()), make([]float64, n.Dim()), digits.Draw(6, g)
			g.FillNormal(weights, 0, 0.3)
			g.FillNormal(v, 1, 1)
			loss := func(w []float64) float64 { return n.Loss(w, batch) }
			requireNear(t, "gradient", n.Gradient(nil, weights, batch), fd.Gradient(nil, loss, weights, &fd.Settings{Formula: fd.Central, Step: 1e-6}), 1e-7)
			requireNear(t, "rows", n.Rows(nil, weights, batch, 3), append(n.Gradient(nil, weights, batch[:3]), n.Gradient(nil, weights, batch[3:])...), 1e-14)

			want := testkit.Must(estimator.Measure(estimator.Flat(n.Rows(nil, weights, digits.All(), 1), n.Dim()), estimator.Contract{Population: digits.Examples, Precondition: v}))
			variance, signal := n.ExactMoments(weights, v)
			testkit.Close(t, "variance", variance, want.ExampleVariance, 1e-12)
			testkit.Close(t, "signal", signal, want.Signal, 1e-12)

			// The logits are linear in each layer of ReLU units, and in the
			// classes' weights always. There G and the Hessian agree.
			split := n.Hidden * 65
			for _, layer := range [][2]int{{0, split}, {split, n.Dim()}} {
				from, to := layer[0], layer[1]
				if to == split && name != "ReLU" {
					continue
				}
				part, product := make([]float64, n.Dim()), make([]float64, n.Dim())
				copy(part[from:to], v[from:to])
				n.GaussNewton(weights, batch)(product, part)
				at := func(offset float64) []float64 {
					return n.Gradient(nil, floats.AddScaledTo(make([]float64, n.Dim()), weights, offset, part), batch)
				}
				difference := at(1e-6)
				floats.Scale(1/2e-6, floats.SubTo(difference, difference, at(-1e-6)))
				requireNear(t, "product", product[from:to], difference[from:to], 1e-7)
			}
			gv, gw, multiply := make([]float64, n.Dim()), make([]float64, n.Dim()), n.GaussNewton(weights, batch)
			multiply(gv, v)
			multiply(gw, weights)
			testkit.Close(t, "symmetry", floats.Dot(weights, gv), floats.Dot(v, gw), 1e-12)
		})
	}
}

// Rounding tolerance against torch.optim, from w = 1 with the gradients 1, −2, 4.
func TestOptimizerMatchesPyTorch(t *testing.T) {
	for name, c := range map[string]struct {
		optimizer digits.Optimizer
		want      float64
	}{
		"SGD":      {digits.Optimizer{Method: momentum.Method{Step: 0.1}}, 0.7000000000000001},
		"momentum": {digits.Optimizer{Method: momentum.Method{Step: 0.1, Beta: 0.9}}, 0.709},
		"Nesterov": {digits.Optimizer{Method: momentum.Method{Step: 0.1, Beta: 0.9, Nesterov: true}}, 0.4381},
		"Adam":     {digits.Optimizer{Method: momentum.Method{Step: 0.1, Beta: 0.9}, Adam: true}, 0.8946447917910558},
	} {
		t.Run(name, func(t *testing.T) {
			weights := []float64{1}
			for _, gradient := range []float64{1, -2, 4} {
				c.optimizer.Clone().Update(slices.Clone(weights), []float64{9}) // must leave no trace
				c.optimizer.Update(weights, []float64{gradient})
			}
			testkit.Close(t, "weight", weights[0], c.want, 1e-13)
			if c.optimizer.Adam {
				testkit.Close(t, "second moment", c.optimizer.State(1).SecondMoments[0]/(1-0.999*0.999*0.999), 7.005003001333675, 1e-12)
			}
		})
	}
}

func BenchmarkNetworkGradient(b *testing.B) {
	for name, n := range map[string]digits.Network{"softmax": {}, "ReLU": {Hidden: 32}, "tanh": {Hidden: 32, Activation: digits.Tanh}} {
		b.Run(name, func(b *testing.B) {
			g := seeds.New(0)
			weights, gradient := n.Start(g), make([]float64, n.Dim())
			for b.Loop() {
				n.Gradient(gradient, weights, digits.Draw(digits.Batch, g))
			}
		})
	}
}

// BenchmarkProduct prices a Gauss-Newton product in gradients of the same examples.
func BenchmarkProduct(b *testing.B) {
	n, all := digits.Network{Hidden: 32}, digits.All()
	weights, dst := n.Start(seeds.New(0)), make([]float64, n.Dim())
	b.Run("gradient", func(b *testing.B) {
		for b.Loop() {
			n.Gradient(dst, weights, all)
		}
	})
	b.Run("product", func(b *testing.B) {
		multiply := n.GaussNewton(weights, all)
		for b.Loop() {
			multiply(dst, weights)
		}
	})
}
