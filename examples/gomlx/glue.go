package main

import (
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// study is all that joins the model to the library, beyond the adapter. It
// trains, and then compares four ways to go on, by forecast and by trial.
func study(ctx context.Context, w io.Writer, l learner, p plan, g *seeds.Generator) (forecasted, measured forecast.Comparison) {
	l.step(digits.Draw(batchSize, g)) // GoMLX makes the variables here
	adapter := must(NewAdapter(l.backend, l.store, network, crossEntropy))

	// Follow χ, on 8 micro-batches a step that Adam has not seen.
	var monitor estimator.Monitor
	microBatches, stop := iter.Pull2(l.dataset(8).RandomWithReplacement().Infinite(true).Iter())
	defer stop()
	for step := 2; step <= p.steps; step++ {
		l.step(digits.Draw(batchSize, g))
		rows := must(adapter.Rows(must(Take(microBatches, 8))))
		rows.Contract.Precondition = must(must(adapter.Adam(l.adam, batchSize)).Precondition(nil, rows.Sample, rows.Contract))
		check(monitor.Add(must(estimator.Measure(rows.Sample, rows.Contract))))
		if step%100 == 0 {
			printProgress(w, step, l.loss(), must(regime.Diagnose(must(monitor.Noise()), regime.Run{Batch: batchSize})))
		}
	}

	// Look at each layer, with all the data in 16 rows.
	sixteenths, stop := iter.Pull2(l.dataset(digits.Examples/16 + 1).Iter())
	defer stop()
	all := must(Take(sixteenths, 16))
	rows := must(adapter.Rows(all))
	adam := must(adapter.Adam(l.adam, batchSize))
	rows.Contract.Population = digits.Examples
	scaled := rows.Contract
	scaled.Precondition = must(adam.Precondition(nil, rows.Sample, rows.Contract))
	fmt.Fprintf(w, "\n%v\n", must(estimator.EstimateLayers(rows.Layers, scaled)))

	// Forecast the three levers and a cooldown, and then try them.
	now := forecast.Setting{Method: momentum.Method{Step: learningRate, Beta: beta1}, Batch: batchSize}
	cool := now
	cool.Name, cool.StepBy = "cool", schedule.Cooldown(1)
	settings := append(now.Levers(4), cool)
	spectrum := must(forecast.Survey(ctx, adapter.GaussNewton(all), rows.Sample, rows.Contract, forecast.Options{
		Loss: l.loss(), CrossEntropy: true, StepSum: float64(adam.Steps) * learningRate,
		Adam: &adam, CurvatureExamples: forecast.AllExamples, Horizon: p.budget, Settings: settings,
	}))
	trial := forecast.Trial{Examples: digits.Examples, Runs: p.runs, Run: func(s forecast.Setting, batches iter.Seq[[]int]) (float64, error) {
		branch := l.clone()
		for batch := range batches {
			branch.setRate(s.Rate())
			branch.step(batch)
		}
		return branch.loss(), nil
	}}
	return must(spectrum.Compare(p.budget, settings)), must(trial.Compare(ctx, p.budget, settings, g))
}
