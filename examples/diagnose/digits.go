package main

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/seeds"
)

const (
	sampleRows = 256 // single gradients in the first try at each checkpoint

	probeRowSize = 32
	probeRatio   = 3
	probeBudget  = 200_000

	forecastSteps = 400 // at the run's own batch size
	leverRatio    = 4
)

// A digitsDiagnosis follows the reference run on the digits.
type digitsDiagnosis struct {
	Checkpoints []checkpoint        `json:"checkpoints"`
	Forecast    forecast.Comparison `json:"forecast"` // from the last checkpoint
}

type checkpoint struct {
	Stage           string  `json:"stage"`
	TrainingSteps   int     `json:"training_steps"`
	Loss            float64 `json:"loss"`
	ExactNoiseScale float64 `json:"exact_noise_scale"`
	Examples        int     `json:"examples"`
	regime.Report
}

func diagnoseDigits(run regime.Run) (d digitsDiagnosis, err error) {
	d.Checkpoints = []checkpoint{
		{Stage: "early", TrainingSteps: digits.Early},
		{Stage: "midway", TrainingSteps: digits.Midway},
		{Stage: "late", TrainingSteps: digits.Late},
	}
	// Streams of their own, so that measuring does not alter the run.
	training, sampling := seeds.New(seeds.Derive("diagnose training")), seeds.New(seeds.Derive("diagnose sampling"))
	weights, done := make([]float64, digits.Dim), 0
	for i := range d.Checkpoints {
		c := &d.Checkpoints[i]
		digits.SGD(weights, c.TrainingSteps-done, digits.Step, digits.Batch, training)
		done = c.TrainingSteps
		if err := c.measure(weights, run, sampling); err != nil {
			return d, inTermsOfFlags(err)
		}
	}
	d.Forecast, err = forecastLevers(weights, done)
	return d, err
}

func (c *checkpoint) measure(weights []float64, run regime.Run, g *seeds.Generator) error {
	exact, err := digits.ExactMoments(weights)
	if err != nil {
		return err
	}
	c.Loss, c.ExactNoiseScale = digits.Loss(weights, digits.All()), exact.ExampleVariance/exact.Signal
	rows := digits.Rows(nil, weights, digits.Draw(sampleRows, g))
	noise, err := estimator.Estimate(estimator.Flat(rows, digits.Dim), estimator.Contract{})
	if c.Examples = sampleRows; err == nil && math.IsInf(noise.NoiseScale.High, 1) {
		noise, c.Examples, err = probe(weights, seeds.New(seeds.Derive("diagnose probing "+c.Stage)))
	}
	if err != nil {
		return err
	}
	c.Report, err = regime.Diagnose(noise, run)
	return err
}

// probe takes fresh micro-batches until the interval is narrow.
func probe(weights []float64, g *seeds.Generator) (noise estimator.Noise, examples int, err error) {
	p, err := estimator.NewProbe(estimator.Goal{Ratio: probeRatio, Budget: probeBudget})
	row := make([]float64, digits.Dim)
	for done := false; !done && err == nil; {
		digits.Gradient(row, weights, digits.Draw(probeRowSize, g))
		done, err = p.Add(estimator.Flat(row, digits.Dim), estimator.Contract{RowSize: probeRowSize})
	}
	if err != nil {
		return noise, 0, err
	}
	noise, err = p.Noise()
	return noise, p.Examples(), err
}

// forecastLevers compares going on as before, a smaller step and a larger batch,
// at equal examples. The survey deals all of the data into 16 rows.
func forecastLevers(weights []float64, steps int) (forecast.Comparison, error) {
	all := digits.All()
	hessian := regime.Products(digits.Network{}.GaussNewton(weights, all), digits.Dim)
	spectrum, err := forecast.Survey(context.Background(), hessian, estimator.Flat(digits.Rows(nil, weights, all), digits.Dim),
		estimator.Contract{Population: digits.Examples}, forecast.Options{Loss: digits.Loss(weights, all), CrossEntropy: true, StepSum: float64(steps) * digits.Step, CurvatureExamples: forecast.AllExamples})
	if err != nil {
		return forecast.Comparison{}, err
	}
	now := forecast.Setting{Method: momentum.Method{Step: digits.Step}, Batch: digits.Batch}
	return spectrum.Compare(forecast.Budget{Examples: forecastSteps * digits.Batch}, now.Levers(leverRatio))
}

func (d digitsDiagnosis) String() string {
	table := [][]string{{"", "step", "examples", "variance", "signal", "noise scale", "exact", "χ", "regime"}}
	for _, c := range d.Checkpoints {
		r := c.Report
		table = append(table, []string{
			c.Stage, strconv.Itoa(c.TrainingSteps), strconv.Itoa(c.Examples), encode.Number(r.ExampleVariance), encode.Number(r.Signal),
			r.NoiseScale.String(), encode.Number(c.ExactNoiseScale), r.NoiseToSignal.String(), r.Regime.String(),
		})
	}
	last := d.Checkpoints[len(d.Checkpoints)-1]
	var text strings.Builder
	fmt.Fprintf(&text, "Softmax regression on handwritten digits, by SGD with step size %v and batch %d.\n", digits.Step, digits.Batch)
	fmt.Fprintf(&text, "Where %d gradients set no upper limit, a probe draws micro-batches of %d until its\n", sampleRows, probeRowSize)
	fmt.Fprintf(&text, "interval spans a factor of %d. The exact noise scale uses each of the %d examples once.\n\n", probeRatio, digits.Examples)
	fmt.Fprintf(&text, "%s\nThe report at step %d:\n%v\n", encode.Table(table), last.TrainingSteps, last.Report)
	fmt.Fprintf(&text, "\nFrom there, at a loss of %s: keep going, decay the step, or grow the batch?\n%v\n",
		encode.Number(last.Loss), d.Forecast)
	return text.String()
}
