package gradregime_test

import (
	"context"
	"fmt"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// Judge the next step under Adam's preconditioner.
func Example_step() {
	ctx, model, adam := context.Background(), newModel(), digits.Optimizer{Method: momentum.Method{Step: 1e-3}, Adam: true}
	for range 20 {
		adam.Update(model.weights, model.Gradient(nil, model.weights, digits.Draw(32, model.g)))
	}
	precondition, err := estimator.AdamPrecondition(nil, adam.SecondMoments(), 1e-8)
	check(err)
	sample, contract := model.rows(256, 64), estimator.Contract{RowSize: 64, Precondition: precondition}
	noise, err := estimator.Estimate(sample, contract)
	check(err)
	hessian := regime.Products(model.gaussNewton(), digits.Dim)
	curvature, err := regime.TopCurvature(ctx, hessian, 100, seeds.New(1))
	check(err)
	report, err := regime.Diagnose(noise, regime.Run{Batch: 32, Step: 1e-3, Smoothness: curvature.Top})
	check(err)
	fmt.Printf("the safe step is %.1e, and descent is %v\n", report.SafeStep.Estimate, report.Descent)
	// Output:
	// the safe step is 1.6e-05, and descent is not_promised
}
