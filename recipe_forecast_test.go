package gradregime_test

import (
	"context"
	"fmt"
	"iter"
	"log"
	"slices"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/examples/language"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// Cool down now, grow the batch, or keep going? A trial and a forecast each answer,
// for a language model under AdamW.
func Example_forecast() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	const steps, rate = 1500, 0.01
	ctx, g, model, all := context.Background(), seeds.New(0), language.Model{Context: 3, Embedding: 4, Hidden: 16}, language.All()
	weights := model.Start(g)
	adamW := digits.Optimizer{Method: momentum.Method{Step: rate, Beta: 0.9}, Adam: true, Beta2: 0.95, WeightDecay: 0.1, Clip: 0.7}
	for range steps {
		adamW.Update(weights, model.Gradient(nil, weights, language.Draw(32, g)))
	}

	keep := forecast.Setting{Name: "keep", Method: momentum.Method{Step: rate, Beta: 0.9}, Batch: 32, WeightDecay: 0.1, Clip: 0.7}
	cool, grow := keep, keep
	cool.Name, cool.StepBy = "cool", schedule.Cooldown(1)
	grow.Name, grow.Batch = "grow", 128
	budget, settings := forecast.Budget{Examples: 6400}, []forecast.Setting{keep, cool, grow}

	trial := forecast.Trial{Examples: language.Examples, Runs: 6}
	trial.Run = func(s forecast.Setting, batches iter.Seq[[]int]) (float64, error) {
		weights, optimizer := slices.Clone(weights), adamW.Clone()
		optimizer.Method, optimizer.WeightDecay, optimizer.Clip = s.Method, s.WeightDecay, s.Clip
		for batch := range batches {
			optimizer.Method.Step = s.Rate()
			optimizer.Update(weights, model.Gradient(nil, weights, batch))
		}
		return model.Loss(weights, all), nil
	}
	measured, err := trial.Compare(ctx, budget, settings, g)
	check(err)

	state := adamW.State(32) // an estimator.Adam
	hessian := regime.Products(model.GaussNewton(weights, language.Draw(2048, g)), model.Dim())
	sample := estimator.Flat(model.Rows(weights, language.Draw(1024*32, g), 32), model.Dim())
	spectrum, err := forecast.Survey(ctx, hessian, sample, estimator.Contract{RowSize: 32}, forecast.Options{
		Loss: model.Loss(weights, all), CrossEntropy: true, StepSum: steps * rate,
		Adam: &state, Parameters: weights, CurvatureExamples: 2048,
		Horizon: budget, Settings: settings,
	})
	check(err)
	forecasts, err := spectrum.Compare(budget, settings)
	check(err)

	fmt.Printf("%v\n\n%v\n", measured, forecasts)
	// Output:
	// Measured change of the loss over 6400 examples, in 6 paired runs:
	// setting  step                  momentum  batch  weight decay  clip  steps  change                         behind the leader
	// keep     0.01                  0.9       32     0.1           0.7   200    -0.0115 (-0.0173 to -0.00575)  0.0201 (0.0165 to 0.0238)
	// cool     0.01 × (linear to 0)  0.9       32     0.1           0.7   200    -0.0316 (-0.0343 to -0.029)
	// grow     0.01                  0.9       128    0.1           0.7   50     -0.0315 (-0.0351 to -0.0278)   0.00019 (-0.00418 to 0.00456)
	// Undecided: cool leads, but the margins cannot tell it from grow.
	// Intervals are 95%.
	//
	// Forecast change of the loss over 6400 examples:
	// setting  step                  momentum  batch  weight decay  clip  steps  change                        behind the leader              drift    noise
	// keep     0.01                  0.9       32     0.1           0.7   200    -0.0232 (-0.0969 to 0.0226)   0.018 (-0.0185 to 0.0354)      -0.0628  +0.0396
	// cool     0.01 × (linear to 0)  0.9       32     0.1           0.7   200    -0.0401 (-0.0811 to -0.0118)  0.00107 (-0.00542 to 0.00405)  -0.0544  +0.0143
	// grow     0.01                  0.9       128    0.1           0.7   50     -0.0412 (-0.0788 to -0.0122)                                 -0.0568  +0.0156
	// Undecided: grow leads, but the margins cannot tell it from keep and cool. A paired trial can settle it.
	// Intervals are 95%. In the leader's change, ±0.0045 is from sampling and the rest from the model.
}
