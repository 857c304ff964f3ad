package gradregime_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// Measure the noise of Adam's next step, and judge its learning rate.
func Example_adam() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	const batch, rowSize, learningRate = 32, 32, 0.003
	ctx, g, network := context.Background(), seeds.New(1), digits.Network{Hidden: 16}
	weights, optimizer := network.Start(g), digits.Optimizer{Method: momentum.Method{Step: learningRate}, Adam: true}
	for range 200 {
		optimizer.Update(weights, network.Gradient(nil, weights, digits.Draw(batch, g)))
	}
	v := optimizer.State(batch).SecondMoments
	sample := estimator.Flat(network.Rows(nil, weights, digits.Draw(64*rowSize, g), rowSize), network.Dim())
	hessian := regime.Products(network.GaussNewton(weights, digits.Draw(512, g)), network.Dim())

	adam := estimator.Adam{SecondMoments: v, Beta2: 0.999, Epsilon: 1e-8, Steps: 200, Batch: batch}
	contract := estimator.Contract{RowSize: rowSize}
	precondition, err := adam.Precondition(nil, sample, contract)
	check(err)
	contract.Precondition = precondition
	noise, err := estimator.Estimate(sample, contract)
	check(err)
	report, err := regime.Diagnose(noise, regime.Run{Batch: batch})
	check(err)
	fmt.Println("χ is", report.NoiseToSignal)

	prediction, err := regime.PredictThreshold(ctx, hessian, sample, contract, batch)
	check(err)
	fmt.Printf("the loss falls below a learning rate of %.2g; reliable: %v\n", prediction.Threshold, prediction.Reliable)
	// Output:
	// χ is 8.52 (5.86 to 12.7)
	// the loss falls below a learning rate of 0.0038; reliable: true
}
