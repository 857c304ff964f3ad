package forecast_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/regime/forecast"
)

// leastSquares returns the gradients of a regression on standardised features, near
// its optimum, and the loss. If period is not 0, the first feature is present in one
// example of so many.
func leastSquares(examples, dim, period int, label string) (rows [][]float64, loss float64) {
	g := stream(label)
	rows, offset := normalRows(examples, dim, 0, g), make([]float64, dim)
	g.FillNormal(offset, 0, 0.1)
	errors := normalRows(1, examples, 0, g)[0]
	for i, x := range rows {
		if period > 0 {
			x[0] = -1 / math.Sqrt(float64(period-1))
			if i%period == period/2 {
				x[0] = math.Sqrt(float64(period - 1))
			}
		}
		residual := floats.Dot(x, offset) + errors[i]
		floats.Scale(residual, x)
		loss += residual * residual / 2 / float64(examples)
	}
	return rows, loss
}

// Claim: a batch of 32 that holds an example of curvature 200 multiplies the error by
// 1 − 0.6·200/32, so runs at the step 0.6 blow up. That is warned of and no best is
// named. With no rare feature the doubt is raised in under 5% of samples.
func TestRareSharpExamples(t *testing.T) {
	const samples = 21
	for _, dim := range []int{2, 20} {
		var falseAlarms int
		for i := range samples {
			compare := func(period int, c estimator.Contract) forecast.Comparison {
				rows, loss := leastSquares(2000, dim, period, fmt.Sprint("sharp ", dim, i))
				o := forecast.Options{Loss: loss, StepSum: old, CurvatureExamples: forecast.AllExamples}
				s := testkit.Must(forecast.Survey(t.Context(), diagonal(slices.Repeat([]float64{1}, dim)...), estimator.Rows(rows), c, o))
				return testkit.Must(s.Compare(forecast.Budget{Steps: 100}, setting(0.6, 32).Levers(4)))
			}
			contract := estimator.Contract{Population: 2000 * (i % 2)}
			if c := compare(200, contract); c.Verdict == forecast.Decided || !slices.Contains(c.Results[0].Warnings, forecast.WarnSharpExamples) {
				t.Errorf("%d features, sample %d: %v", dim, i, c.Results[0])
			}
			if slices.Contains(compare(0, contract).Results[0].Warnings, forecast.WarnSharpExamples) {
				falseAlarms++
			}
		}
		if 20*falseAlarms >= samples {
			t.Errorf("%d features: %d false alarms in %d", dim, falseAlarms, samples)
		}
	}
}

// Claim: the thresholds from both sides. Two rows of n lie along a mean curvature of
// 1/4, with the kurtosis n/2. At n = 96 that makes L = 4, and αL/(2(1 − β)b) is 1/2
// at α = 1/4, β = 1/2 and b = 2. A cross-entropy may go four times as far. A kurtosis up to 30 is not looked into.
func TestSharpExamplesThresholds(t *testing.T) {
	sharp := []forecast.Warning{forecast.WarnSharpExamples}
	for _, c := range []struct {
		rows         int
		step         float64
		crossEntropy bool
		want         []forecast.Warning
	}{
		{96, 0.2499, false, nil}, {96, 0.2501, false, sharp},
		{96, 0.9999, true, nil}, {96, 1.0001, true, sharp},
		{58, 1, false, nil}, {62, 1, false, sharp},
	} {
		rows := append(slices.Repeat([][]float64{{0, 1}, {0, -1}}, c.rows/2-1), []float64{8, 0}, []float64{-8, 0})
		rand.New(stream("sharp order")).Shuffle(c.rows, func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		o := forecast.Options{Loss: ample, CrossEntropy: c.crossEntropy, CurvatureExamples: forecast.AllExamples}
		s := testkit.Must(forecast.Survey(t.Context(), diagonal(0.25, 1), estimator.Rows(rows), estimator.Contract{Population: c.rows}, o))
		requireWarnings(t, testkit.Must(s.Predict(stage(c.step, 0.5, 2, 1))).Warnings, c.want...)
	}
}
