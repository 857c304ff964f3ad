package forecast_test

import (
	"cmp"
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/seeds"
)

var inf = math.Inf(1)

func stream(label string) *seeds.Generator { return seeds.New(seeds.Derive("forecast " + label)) }

func stage(step, beta float64, batch, steps int) momentum.Stage {
	return momentum.Stage{Method: momentum.Method{Step: step, Beta: beta}, Batch: batch, Steps: steps}
}

func setting(step float64, batch int) forecast.Setting {
	return forecast.Setting{Method: momentum.Method{Step: step}, Batch: batch}
}

func diagonal(curvatures ...float64) regime.Hessian {
	return regime.Products(func(dst, v []float64) { floats.MulTo(dst, curvatures, v) }, len(curvatures))
}

// decaying returns the curvatures 1, 1/2, 1/3, ….
func decaying(dim int) []float64 {
	curvatures := make([]float64, dim)
	for j := range curvatures {
		curvatures[j] = 1 / float64(j+1)
	}
	return curvatures
}

func normalRows(rows, dim int, mean float64, g *seeds.Generator) [][]float64 {
	sample := make([][]float64, rows)
	for i := range sample {
		sample[i] = make([]float64, dim)
		g.FillNormal(sample[i], mean, 1)
	}
	return sample
}

// fourDecades returns more curvatures than a survey resolves, and rows for them.
func fourDecades() (curvatures []float64, sample [][]float64) {
	curvatures, sample = floats.LogSpan(make([]float64, 600), 1e-4, 1), normalRows(16, 600, 1, stream("four decades"))
	for _, row := range sample {
		for j, curvature := range curvatures {
			row[j] *= math.Sqrt(curvature)
		}
	}
	return curvatures, sample
}

// ample is a loss beside which no drift or noise of these tests is large.
const ample = 1e9

// old is a sum of steps so great that a run has nothing unforeseen left to learn.
const old = 1e300

func survey(h regime.Hessian, sample [][]float64, c estimator.Contract) forecast.Spectrum {
	return testkit.Must(forecast.Survey(context.Background(), h, estimator.Rows(sample), c, forecast.Options{Loss: ample, StepSum: old, CurvatureExamples: forecast.AllExamples}))
}

type mode struct{ Curvature, Signal, ExampleVariance float64 }

// exact returns the spectrum of a quadratic with these modes, from a population
// whose examples each stray from the mean along one of them.
func exact(loss float64, modes ...mode) forecast.Spectrum {
	return exactWith(forecast.Options{Loss: loss, StepSum: old}, modes...)
}

func exactWith(o forecast.Options, modes ...mode) forecast.Spectrum {
	o.CurvatureExamples = cmp.Or(o.CurvatureExamples, forecast.AllExamples)
	var curvatures, mean []float64
	for _, m := range modes {
		curvatures, mean = append(curvatures, m.Curvature), append(mean, math.Sqrt(m.Signal))
	}
	const examples = 16
	sample := slices.Repeat([][]float64{mean}, examples)
	for j, m := range modes {
		for side, sign := range []float64{-1, 1} {
			sample[2*j+side] = slices.Clone(mean)
			sample[2*j+side][j] += sign * math.Sqrt(m.ExampleVariance*examples/2)
		}
	}
	return testkit.Must(forecast.Survey(context.Background(), diagonal(curvatures...), estimator.Rows(sample), estimator.Contract{Population: examples}, o))
}

// byStepping returns φ and ψ/b from plain updates: of a unit gradient, and of a
// unit kick at each update in turn.
func byStepping(curvature float64, schedule []momentum.Stage) (phi, psi float64) {
	var updates []momentum.Stage
	for _, s := range schedule {
		updates = append(updates, slices.Repeat([]momentum.Stage{s}, s.Steps)...)
	}
	move := func(updates []momentum.Stage, first, later float64) (w float64) {
		v, push := 0.0, first
		for _, u := range updates {
			g := push + curvature*w
			if v, push = u.Method.Beta*v+g, later; u.Method.Nesterov {
				w -= u.Method.Step * (g + u.Method.Beta*v)
			} else {
				w -= u.Method.Step * v
			}
		}
		return w
	}
	for k, u := range updates {
		e := move(updates[k:], 1, 0)
		psi += curvature * e * e / 2 / float64(max(u.Batch, 1))
	}
	d := move(updates, 1, 1)
	return d + curvature*d*d/2, psi
}

// textbook returns drift and noise for a diagonal Hessian, from each column's
// moments. Sizes may be nil.
func textbook(curvatures []float64, sample [][]float64, sizes []float64, schedule ...momentum.Stage) (drift, noise float64) {
	if sizes == nil {
		sizes = slices.Repeat([]float64{1}, len(sample))
	}
	column := make([]float64, len(sample))
	for j, curvature := range curvatures {
		for i, row := range sample {
			column[i] = row[j]
		}
		mean, spread := stat.PopMeanVariance(column, sizes)
		examples := floats.Sum(sizes)
		variance := spread * examples / float64(len(sample)-1)
		phi, psi := byStepping(math.Abs(curvature), schedule)
		drift, noise = drift+phi*(mean*mean-variance/examples), noise+psi*variance
	}
	return drift, noise
}

func requireSame(t testkit.T, got, want forecast.Outlook, tolerance float64) {
	t.Helper()
	testkit.Close(t, "drift", got.Drift, want.Drift, tolerance)
	testkit.Close(t, "noise", got.Noise, want.Noise, tolerance)
	testkit.Close(t, "margin", got.Sampling, want.Sampling, tolerance)
	if got.Steps != want.Steps || !slices.Equal(got.Warnings, want.Warnings) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func requireWarnings(t *testing.T, got []forecast.Warning, want ...forecast.Warning) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("warnings are %q, want %q", got, want)
	}
}
