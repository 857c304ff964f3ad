package digits_test

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// Statistical, to three standard errors: on a network trained by Adam, the safe
// step lowers the loss, and the step that forgets the preconditioner raises it.
func TestSafeStepUnderAdam(t *testing.T) {
	g, n, all := seeds.New(seeds.Derive(t.Name())), digits.Network{Hidden: 16, Activation: digits.Tanh}, digits.All()
	weights, adam := n.Start(g), digits.Optimizer{Method: momentum.Method{Step: 0.003, Beta: 0.9}, Adam: true}
	for range 600 {
		adam.Update(weights, n.Gradient(nil, weights, digits.Draw(digits.Batch, g)))
	}
	sample, c := estimator.Flat(n.Rows(nil, weights, all, 1), n.Dim()), estimator.Contract{Population: digits.Examples}
	c.Precondition = testkit.Must(adam.State(digits.Batch).Precondition(nil, sample, c))
	noise := testkit.Must(estimator.Estimate(sample, c))
	top := testkit.Must(regime.TopCurvature(t.Context(), regime.Products(n.GaussNewton(weights, all), n.Dim()), 100, g)).Top
	safe := testkit.Must(regime.Diagnose(noise, regime.Run{Batch: digits.Batch, Smoothness: top})).SafeStep.Estimate

	loss := n.Loss(weights, all)
	change := func(step float64) (mean, standardError float64) {
		changes := make([]float64, 200)
		for i := range changes {
			direction := n.Gradient(nil, weights, digits.Draw(digits.Batch, g))
			floats.Mul(direction, c.Precondition)
			changes[i] = n.Loss(floats.AddScaledTo(direction, weights, -step, direction), all) - loss
		}
		return summary.MeanAndError(changes)
	}
	if mean, standardError := change(safe); mean > -3*standardError {
		t.Errorf("the safe step %v changes the loss by %v ± %v", safe, mean, standardError)
	}
	if mean, standardError := change(safe * noise.Moments.MaxPrecondition); mean < 3*standardError {
		t.Errorf("the step without max P changes the loss by only %v ± %v", mean, standardError)
	}
}
