package main

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/digits"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/seeds"
)

// sampleRows is the number of gradients behind each estimate on the digits.
const sampleRows = 256

// A digitsDiagnosis follows the reference run on the digits.
type digitsDiagnosis []checkpoint

type checkpoint struct {
	Stage           string  `json:"stage"`
	TrainingSteps   int     `json:"training_steps"`
	Loss            float64 `json:"loss"`
	ExactNoiseScale float64 `json:"exact_noise_scale"`
	report          regime.Report
}

func diagnoseDigits(run regime.Run) (digitsDiagnosis, error) {
	d := digitsDiagnosis{
		{Stage: "early", TrainingSteps: digits.Early},
		{Stage: "midway", TrainingSteps: digits.Midway},
		{Stage: "late", TrainingSteps: digits.Late},
	}
	// Two streams, so that measuring does not alter the run.
	training, sampling := seeds.New(seeds.Derive("diagnose training")), seeds.New(seeds.Derive("diagnose sampling"))
	weights, done := make([]float64, digits.Dim), 0
	for i := range d {
		digits.SGD(weights, d[i].TrainingSteps-done, digits.Step, digits.Batch, training)
		done = d[i].TrainingSteps
		if err := d[i].measure(weights, run, sampling); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (c *checkpoint) measure(weights []float64, run regime.Run, g *seeds.Generator) error {
	exact, err := digits.ExactMoments(weights)
	if err != nil {
		return err
	}
	c.Loss, c.ExactNoiseScale = digits.Loss(weights, digits.All()), exact.ExampleVariance/exact.Signal
	rows := digits.Rows(nil, weights, digits.Draw(sampleRows, g))
	c.report, err = diagnose(estimator.Flat(rows, digits.Dim), estimator.Contract{}, run)
	return err
}

func (d digitsDiagnosis) String() string {
	table := [][]string{{"", "step", "variance", "signal", "noise scale", "exact", "χ", "regime"}}
	for _, c := range d {
		r := c.report
		table = append(table, []string{
			c.Stage, strconv.Itoa(c.TrainingSteps), encode.Number(r.ExampleVariance), encode.Number(r.Signal),
			encode.Interval(r.NoiseScale).String(), encode.Number(c.ExactNoiseScale), encode.Interval(r.NoiseToSignal).String(), r.Regime.String(),
		})
	}
	last := d[len(d)-1]
	var text strings.Builder
	fmt.Fprintf(&text, "Softmax regression on handwritten digits, by SGD with step size %v and batch %d.\n", digits.Step, digits.Batch)
	fmt.Fprintf(&text, "Each estimate uses %d gradients; the exact noise scale uses all %d.\n\n", sampleRows, digits.Examples)
	fmt.Fprintf(&text, "%s\nThe report at step %d:\n%v\n", formatTable(table), last.TrainingSteps, last.report)
	return text.String()
}

func (d digitsDiagnosis) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string][]checkpoint{"checkpoints": d})
}

func (c checkpoint) MarshalJSON() ([]byte, error) {
	type fields checkpoint
	return joinObjects(fields(c), c.report)
}
