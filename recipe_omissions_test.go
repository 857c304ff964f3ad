package gradregime_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/examples/language"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// A question is all that a user fills in for Example_forecast.
type question struct {
	contract estimator.Contract
	options  forecast.Options
	adam     estimator.Adam
	keep     forecast.Setting
}

// Claim: with any one field left out of the forecast's recipe, the verdict is withheld under
// the field's name, or agrees with the trial of Example_forecast, which has keep last by far.
func TestForecastRecipeWithAFieldLeftOut(t *testing.T) {
	t.Parallel()
	const steps, rate = 1500, 0.01
	measured := []float64{-0.0115, -0.0316, -0.0315}
	g, model := seeds.New(0), language.Model{Context: 3, Embedding: 4, Hidden: 16}
	weights := model.Start(g)
	adamW := digits.Optimizer{Method: momentum.Method{Step: rate, Beta: 0.9}, Adam: true, Beta2: 0.95, WeightDecay: 0.1, Clip: 0.7}
	for range steps {
		adamW.Update(weights, model.Gradient(nil, weights, language.Draw(32, g)))
	}
	loss, budget := model.Loss(weights, language.All()), forecast.Budget{Examples: 6400}
	sample := estimator.Flat(model.Rows(weights, language.Draw(1024*32, g), 32), model.Dim())
	curvature := language.Draw(2048, g)

	ask := func(change func(*question)) (forecast.Comparison, error) {
		q := question{contract: estimator.Contract{RowSize: 32}, adam: adamW.State(32)}
		q.keep = forecast.Setting{Method: adamW.Method, Batch: 32, WeightDecay: 0.1, Clip: 0.7}
		q.options = forecast.Options{Loss: loss, CrossEntropy: true, StepSum: steps * rate, Adam: &q.adam, Parameters: weights, CurvatureExamples: len(curvature), Horizon: budget}
		change(&q)
		settings := []forecast.Setting{q.keep, q.keep, q.keep}
		settings[1].StepBy, settings[2].Batch = schedule.Cooldown(1), 4*q.keep.Batch
		q.options.Settings = settings
		examples := curvature
		if q.options.CurvatureExamples == 0 { // so few that keep would seem best
			examples = curvature[:32]
		}
		spectrum, err := forecast.Survey(t.Context(), regime.Products(model.GaussNewton(weights, examples), model.Dim()), sample, q.contract, q.options)
		if err != nil {
			return forecast.Comparison{}, err
		}
		return spectrum.Compare(budget, settings)
	}

	for field, change := range map[string]func(*question){
		"Contract.RowSize":          func(q *question) { q.contract.RowSize = 0 },
		"Options.Loss":              func(q *question) { q.options.Loss = 0 },
		"Options.CurvatureExamples": func(q *question) { q.options.CurvatureExamples = 0 },
		"Options.Adam":              func(q *question) { q.options.Adam = nil },
		"Options.Parameters":        func(q *question) { q.options.Parameters = nil },
		"Options.Horizon":           func(q *question) { q.options.Horizon = forecast.Budget{} },
		"Adam.SecondMoments":        func(q *question) { q.adam.SecondMoments = nil },
		"Adam.Beta2":                func(q *question) { q.adam.Beta2 = 0 },
		"Adam.Steps":                func(q *question) { q.adam.Steps = 0 },
		"Adam.Batch":                func(q *question) { q.adam.Batch = 0 },
		"Adam.Clip":                 func(q *question) { q.adam.Clip = 0 },
		"Method.Step":               func(q *question) { q.keep.Method.Step = 0 },
		"Setting.Batch":             func(q *question) { q.keep.Batch = 0 },
		"Setting.WeightDecay":       func(q *question) { q.keep.WeightDecay = 0 },
		"Setting.Clip":              func(q *question) { q.keep.Clip = 0 },
	} {
		c, err := ask(change)
		ruledOut := slices.ContainsFunc(c.Results, func(r forecast.Result) bool { return r.RuledOut })
		if c.Verdict != forecast.InDoubt || ruledOut || !strings.Contains(fmt.Sprint(c, err), field) {
			t.Errorf("without %s: %v\n%v", field, err, c)
		}
	}

	for field, change := range map[string]func(*question){
		"Options.CrossEntropy": func(q *question) { q.options.CrossEntropy = false },
		"Options.StepSum":      func(q *question) { q.options.StepSum = 0 },
		"Adam.Epsilon":         func(q *question) { q.adam.Epsilon = 0 },
		"Method.Beta":          func(q *question) { q.keep.Method.Beta = 0 },
	} {
		c := testkit.Must(ask(change))
		for i, r := range c.Results {
			if c.Leader == 0 || len(r.Warnings) > 0 || measured[i] < r.Change.Low || measured[i] > r.Change.High {
				t.Errorf("without %s:\n%v", field, c)
			}
		}
	}
}

// Claim: a monitor follows Adam from before its first step.
func TestAdamLoopFromStepZero(t *testing.T) {
	const rows, rowSize = 8, 8
	g, network := seeds.New(1), digits.Network{Hidden: 16}
	weights, optimizer := network.Start(g), digits.Optimizer{Method: momentum.Method{Step: 0.003}, Adam: true}
	var monitor estimator.Monitor
	for range 50 {
		sample, contract := estimator.Flat(network.Rows(nil, weights, digits.Draw(rows*rowSize, g), rowSize), network.Dim()), estimator.Contract{RowSize: rowSize}
		gradient := testkit.Must(estimator.Mean(nil, sample, contract))
		contract.Precondition = testkit.Must(optimizer.State(rows*rowSize).Precondition(nil, sample, contract))
		if err := monitor.Add(testkit.Must(estimator.Measure(sample, contract))); err != nil {
			t.Fatal(err)
		}
		optimizer.Update(weights, gradient)
	}
	if noise := testkit.Must(monitor.Noise()); noise.NoiseScale.Low == 0 || len(noise.Warnings) > 0 {
		t.Errorf("got %+v", noise)
	}
}
