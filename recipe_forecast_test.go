package gradregime_test

import (
	"context"
	"fmt"
	"iter"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/seeds"
)

// Forecast the three levers, and check by running them.
func Example_forecast() {
	ctx, model := context.Background(), newModel()
	hessian := regime.Products(model.gaussNewton(), digits.Dim)
	spectrum, err := forecast.Survey(ctx, hessian, model.rows(16, 1024), estimator.Contract{RowSize: 1024}, forecast.Options{Loss: model.loss(), CrossEntropy: true})
	check(err)
	budget, levers := forecast.Budget{Examples: 3200}, forecast.Setting{Method: momentum.Method{Step: 0.5}, Batch: 32}.Levers(4)
	forecasts, err := spectrum.Compare(budget, levers)
	check(err)

	trial := forecast.Trial{Examples: digits.Examples, Run: func(s forecast.Setting, batches iter.Seq[[]int]) (float64, error) {
		return model.lossAfter(s.Method, batches), nil
	}}
	measured, err := trial.Compare(ctx, budget, levers, seeds.New(1))
	check(err)
	fmt.Printf("%v\n\n%v\n", forecasts, measured)
	// Output:
	// Forecast change of the loss over 3200 examples:
	// setting  step   batch  steps  change             behind the leader  drift    noise
	// keep     0.5    32     100    -0.0275 ± 0.0018                      -0.0323  +0.00472
	// decay    0.125  32     100    -0.0107 ± 0.00087  +0.0169 ± 0.0012   -0.0118  +0.00111
	// grow     0.5    128    25     -0.0106 ± 0.00088  +0.017 ± 0.0012    -0.0118  +0.0012
	// The best is keep.
	// Margins are 95%, for the sampling of the rows; they leave out the model's own error.
	//
	// Measured change of the loss over 3200 examples, in 16 paired runs:
	// setting  step   batch  steps  change             behind the leader
	// keep     0.5    32     100    -0.0293 ± 0.0014
	// decay    0.125  32     100    -0.0114 ± 0.00031  +0.0179 ± 0.0012
	// grow     0.5    128    25     -0.0113 ± 0.00035  +0.018 ± 0.0011
	// The best is keep.
	// Margins are 95%.
}
