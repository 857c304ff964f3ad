package main

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"sync"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/regime/schedule"
)

// surveyor surveys a sample under the curvatures 1, 1/2, 1/3, …, whose products
// cost as little as any can.
func surveyor(s sample, columns int, o forecast.Options) func() (forecast.Spectrum, error) {
	curvatures := make([]float64, columns)
	for j := range curvatures {
		curvatures[j] = 1 / float64(j+1)
	}
	h := regime.Products(func(dst, v []float64) { floats.MulTo(dst, curvatures, v) }, columns)
	return func() (forecast.Spectrum, error) {
		return forecast.Survey(context.Background(), h, s.view, estimator.Contract{}, o)
	}
}

// surveyJob gives Σ V·√|λ| over the modes. That is no polynomial in λ, so a rival
// agrees only if it has found the same modes.
func surveyJob(s sample, columns int, o forecast.Options) job {
	survey := surveyor(s, columns, o)
	var sum float64
	return func() (float64, error) {
		spectrum, err := survey()
		if err != nil || sum > 0 { // only the first call, which is not timed, gives a result
			return sum, err
		}
		var modes struct {
			Curvatures []float64
			Rows       [][]float64
		}
		data, err := spectrum.MarshalJSON()
		err = cmp.Or(err, json.Unmarshal(data, &modes))
		for j, curvature := range modes.Curvatures {
			m, _ := estimator.Measure(estimator.Rows(modes.Rows).Columns(j, j+1), estimator.Contract{})
			sum += m.ExampleVariance * math.Sqrt(math.Abs(curvature))
		}
		return sum, err
	}
}

// surveyEndJob restarts the clock after every product.
func (l *local) surveyEndJob(s sample, columns int) job {
	return surveyJob(s, columns, forecast.Options{Depth: 64, Progress: func(_, _ int) { l.started = time.Now() }})
}

// askJob surveys at its first call, which is not timed, and puts a question at every call.
func askJob(s sample, columns int, o forecast.Options, ask func(forecast.Spectrum) error) job {
	survey := sync.OnceValues(surveyor(s, columns, o))
	return func() (float64, error) {
		spectrum, err := survey()
		if err != nil {
			return 0, err
		}
		return 0, ask(spectrum)
	}
}

// predictSteps forecasts 400 steps of momentum at each of 100 step sizes.
func predictSteps(s forecast.Spectrum) error {
	for i := range 100 {
		if _, err := s.Predict(momentum.Stage{Method: momentum.Method{Step: float64(i+1) / 100, Beta: 0.9}, Batch: 32, Steps: 400}); err != nil {
			return err
		}
	}
	return nil
}

// compareCooldowns compares cooldowns over the last 1% to 100% of 10,000 steps of clipped AdamW.
func compareCooldowns(s forecast.Spectrum) error {
	settings := make([]forecast.Setting, 100)
	for i := range settings {
		settings[i] = forecast.Setting{
			Method: momentum.Method{Step: 1e-3, Beta: 0.9}, Batch: 32, WeightDecay: 0.1, Clip: 5,
			StepBy: schedule.Cooldown(float64(i+1) / 100),
		}
	}
	_, err := s.Compare(forecast.Budget{Steps: 10_000}, settings)
	return err
}
