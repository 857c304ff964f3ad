package forecast_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/regime/schedule"
	"github.com/gradregime/gradregime/seeds"
)

// Claim: a rounding tolerance against w ← (1 − α·decay)w − αPv itself, on a Hessian
// that does not commute with P, and with a weight that does not move.
func TestWeightDecayAgainstPlainUpdates(t *testing.T) {
	multiply := func(dst, v []float64) { dst[0], dst[1], dst[2] = 2*v[0]+v[1], v[0]+0.7*v[1], 0 }
	p, start, optimum := []float64{4, 0.25, 0}, []float64{1, -2, 5}, []float64{2, 3, 0}
	gradient := func(w []float64) (g []float64, loss float64) {
		g, offset := make([]float64, 3), floats.SubTo(make([]float64, 3), w, optimum)
		multiply(g, offset)
		return g, floats.Dot(g, offset) / 2
	}
	g, before := gradient(start)
	o := forecast.Options{Loss: ample, Parameters: start, CurvatureExamples: forecast.AllExamples}
	s := testkit.Must(forecast.Survey(t.Context(), regime.Products(multiply, 3), estimator.Rows(slices.Repeat([][]float64{g}, 16)), estimator.Contract{Precondition: p}, o))
	for _, shape := range []schedule.Shape{{}, schedule.Cosine(0.2)} {
		w, v := slices.Clone(start), make([]float64, 3)
		for _, rate := range testkit.Must(shape.Rates(0.05, 70)) {
			g, _ := gradient(w)
			for j := range w {
				v[j] = 0.8*v[j] + g[j]
				w[j] = (1-0.3*rate)*w[j] - rate*p[j]*v[j]
			}
		}
		_, after := gradient(w)
		now := forecast.Setting{Method: momentum.Method{Step: 0.05, Beta: 0.8}, Batch: 1, WeightDecay: 0.3, StepBy: shape}
		testkit.Close(t, shape.String(), testkit.Must(s.Compare(forecast.Budget{Steps: 70}, []forecast.Setting{now})).Results[0].Drift, after-before, 1e-12)
	}
}

// A bowl is a quadratic with its least at 1 in every weight, and Gaussian noise of
// variance λ along each curvature λ. It is trained by SGD, or by AdamW as PyTorch has it.
type bowl struct {
	curvatures, weights, first []float64
	adam                       *estimator.Adam
}

func (b bowl) clone() bowl {
	b.weights, b.first = slices.Clone(b.weights), slices.Clone(b.first)
	if b.adam != nil {
		b.adam = new(*b.adam)
		b.adam.SecondMoments = slices.Clone(b.adam.SecondMoments)
	}
	return b
}

func (b bowl) loss() (loss float64) {
	for j, w := range b.weights {
		loss += b.curvatures[j] * (w - 1) * (w - 1) / 2
	}
	return loss
}

func (b bowl) gradient(batch int, g *seeds.Generator) []float64 {
	gradient := make([]float64, len(b.weights))
	g.FillNormal(gradient, 0, 1)
	for j, curvature := range b.curvatures {
		gradient[j] = curvature*(b.weights[j]-1) + gradient[j]*math.Sqrt(curvature/float64(batch))
	}
	return gradient
}

func (b bowl) update(s forecast.Setting, batch int, g *seeds.Generator) {
	gradient, rate, beta := b.gradient(batch, g), s.Rate(), s.Method.Beta
	floats.Scale(min(1, cmp.Or(s.Clip, inf)/floats.Norm(gradient, 2)), gradient)
	floats.Scale(1-rate*s.WeightDecay, b.weights)
	a := b.adam
	if a == nil {
		floats.AddScaled(b.weights, -rate, gradient)
		return
	}
	a.Steps++
	firstCorrection, secondCorrection := 1-math.Pow(beta, float64(a.Steps)), 1-math.Pow(a.Beta2, float64(a.Steps))
	for j, x := range gradient {
		b.first[j] = beta*b.first[j] + (1-beta)*x
		a.SecondMoments[j] = a.Beta2*a.SecondMoments[j] + (1-a.Beta2)*x*x
		b.weights[j] -= rate * b.first[j] / firstCorrection / (math.Sqrt(a.SecondMoments[j]/secondCorrection) + a.Epsilon)
	}
}

// Claim: against real runs, to within three of their standard errors and a tenth of
// |drift| + noise. That tenth is for P, which in truth wanders weight by weight.
func TestOptimizersAgainstRealRuns(t *testing.T) {
	const dim, batch, rowSize = 200, 8, 32
	for name, c := range map[string]struct {
		beta2 float64 // 0 for SGD
		now   forecast.Setting
	}{
		"Adam, β₂ = 0.999":   {0.999, forecast.Setting{Method: momentum.Method{Step: 0.01, Beta: 0.9}}},
		"AdamW, β₂ = 0.95":   {0.95, forecast.Setting{Method: momentum.Method{Step: 0.01, Beta: 0.9}, WeightDecay: 0.2}},
		"AdamW and clipping": {0.98, forecast.Setting{Method: momentum.Method{Step: 0.01, Beta: 0.9}, WeightDecay: 0.2, Clip: 0.1}},
		"SGD and clipping":   {0, forecast.Setting{Method: momentum.Method{Step: 1}, Clip: 0.3}},
	} {
		t.Run(name, func(t *testing.T) {
			g, now := stream(name), c.now
			now.Batch = batch
			b := bowl{curvatures: floats.LogSpan(make([]float64, dim), 0.01, 1), weights: make([]float64, dim), first: make([]float64, dim)}
			if c.beta2 > 0 {
				b.adam = &estimator.Adam{SecondMoments: make([]float64, dim), Beta2: c.beta2, Epsilon: 1e-8, Batch: batch, Clip: now.Clip}
			}
			for range 600 {
				b.update(now, batch, g)
			}
			rows := make([][]float64, 4096)
			for i := range rows {
				rows[i] = b.gradient(rowSize, g)
			}
			o := forecast.Options{Loss: ample, Adam: b.adam, Depth: 12, CurvatureExamples: forecast.AllExamples}
			if now.WeightDecay > 0 {
				o.Parameters = b.weights
			}
			s := testkit.Must(forecast.Survey(t.Context(), diagonal(b.curvatures...), estimator.Rows(rows), estimator.Contract{RowSize: rowSize}, o))

			settings := append(now.Levers(4), now, now, now, now)
			settings[3].StepBy, settings[4].BatchBy, settings[5].WeightDecay, settings[6].Clip = schedule.Cooldown(1), schedule.Ramp(8), 0, 2*now.Clip
			trial := forecast.Trial{Examples: 1, Runs: 8, Run: func(s forecast.Setting, stream batches) (float64, error) {
				b := b.clone()
				for batch := range stream {
					b.update(s, len(batch), g)
				}
				return b.loss(), nil
			}}
			budget := forecast.Budget{Steps: 200}
			measured := testkit.Must(trial.Compare(t.Context(), budget, settings, g))
			for i, r := range testkit.Must(s.Compare(budget, settings)).Results {
				_, standardError := summary.MeanAndError(measured.Results[i].Losses)
				real := measured.Results[i].Change.Estimate
				t.Logf("%d: %.3f for %.3f ± %.3f, of %.3f %v", i, r.Change.Estimate, real, standardError, math.Abs(r.Drift)+r.Noise, r.Warnings)
				if math.Abs(r.Change.Estimate-real) > 3*standardError+0.1*(math.Abs(r.Drift)+r.Noise) || len(r.Warnings) > 0 {
					t.Errorf("settings[%d] really changes the loss by %v ± %v, and the forecast is %+v", i, real, standardError, r)
				}
			}
		})
	}
}

// Claim: against real runs, to within three standard errors. AdamW's first moment was built
// under the old β₁ and the old decay, and the interval holds when a setting raises them.
func TestAdamKeepsItsFirstMoment(t *testing.T) {
	const dim, batch = 200, 8
	g, now := stream("first moment"), forecast.Setting{Method: momentum.Method{Step: 0.01, Beta: 0.9}, Batch: batch, WeightDecay: 0.05}
	b := bowl{curvatures: floats.LogSpan(make([]float64, dim), 0.01, 1), weights: make([]float64, dim), first: make([]float64, dim)}
	b.adam = &estimator.Adam{SecondMoments: make([]float64, dim), Beta2: 0.99, Epsilon: 1e-8, Batch: batch}
	for range 2000 {
		b.update(now, batch, g)
	}
	rows := make([][]float64, 4096)
	for i := range rows {
		rows[i] = b.gradient(32, g)
	}
	s := testkit.Must(forecast.Survey(t.Context(), diagonal(b.curvatures...), estimator.Rows(rows), estimator.Contract{RowSize: 32},
		forecast.Options{Loss: ample, StepSum: old, Adam: b.adam, Parameters: b.weights, CurvatureExamples: forecast.AllExamples}))
	slow, decayed := now, now
	slow.Method.Beta, decayed.WeightDecay = 0.99, 0.5
	for steps, setting := range map[int]forecast.Setting{100: slow, 30: decayed} {
		changes, noise := make([]float64, 16), stream(fmt.Sprint("first moment ", steps))
		for run := range changes {
			branch := b.clone()
			for range steps {
				branch.update(setting, batch, noise)
			}
			changes[run] = branch.loss() - b.loss()
		}
		real, standardError := summary.MeanAndError(changes)
		change := testkit.Must(s.Compare(forecast.Budget{Steps: steps}, []forecast.Setting{setting})).Results[0].Change
		t.Log(change, real, standardError)
		if real+3*standardError < change.Low || real-3*standardError > change.High {
			t.Errorf("%+v changes the loss by %v ± %v, and the forecast is %v", setting, real, standardError, change)
		}
	}
}

// Claim: values worked by hand. On a flat mode whose gradient is nearly all noise, v̂
// ends at a quarter for four times the batch, and so the step doubles. Under amsgrad it stays.
func TestSecondMomentsFollowTheBatch(t *testing.T) {
	const signal, steps = 1e-4, 1_000_000
	rows := estimator.Rows(slices.Repeat([][]float64{{signal - 1}, {signal + 1}}, 8))
	for amsgrad, want := range map[bool]float64{false: 2, true: 1} {
		state := estimator.Adam{SecondMoments: []float64{1}, Beta2: 0.9, Steps: 1000, Batch: 1, AMSGrad: amsgrad}
		s := testkit.Must(forecast.Survey(t.Context(), diagonal(0), rows, estimator.Contract{Population: 16}, forecast.Options{Loss: 1, Adam: &state, CurvatureExamples: forecast.AllExamples}))
		keep, grow := testkit.Must(s.Predict(stage(1e-3, 0.9, 1, steps))), testkit.Must(s.Predict(stage(1e-3, 0.9, 4, steps)))
		testkit.Close(t, "keep", keep.Drift, -1e-3*steps*signal*signal, 1e-4)
		testkit.Close(t, fmt.Sprint("grow, with amsgrad ", amsgrad), grow.Drift/keep.Drift, want, 1e-4)
	}
}

// Claim: the threshold from both sides. Of 16 rows, k at ±1 and the rest at 0 have squared
// norms whose variance is 16/k − 1 times their squared mean, and a batch of b divides that by b.
func TestUnevenClipping(t *testing.T) {
	rows := slices.Concat(slices.Repeat([][]float64{{1}, {-1}}, 2), slices.Repeat([][]float64{{0}}, 12))
	s := survey(diagonal(0.01), rows, estimator.Contract{Population: 16})
	for _, c := range []struct {
		batch int
		clip  float64
		want  []forecast.Warning
	}{{2, 0.1, []forecast.Warning{forecast.WarnUnevenClipping}}, {4, 0.1, nil}, {2, 2, nil}} {
		now := setting(0.1, c.batch)
		now.Clip = c.clip
		requireWarnings(t, testkit.Must(s.Compare(forecast.Budget{Steps: 1}, []forecast.Setting{now})).Results[0].Warnings, c.want...)
	}
}

// BenchmarkCompareSchedules compares 100 schedules of 10,000 steps under AdamW.
func BenchmarkCompareSchedules(b *testing.B) {
	const dim = 1000
	state := estimator.Adam{SecondMoments: slices.Repeat([]float64{1.0 / 32}, dim), Beta2: 0.95, Steps: 1000, Batch: 32}
	o := forecast.Options{Loss: 1e3, CrossEntropy: true, StepSum: 1, Adam: &state, Parameters: slices.Repeat([]float64{1}, dim), CurvatureExamples: forecast.AllExamples}
	s := testkit.Must(forecast.Survey(b.Context(), diagonal(decaying(dim)...), estimator.Rows(normalRows(256, dim, 0.01, stream("benchmark"))), estimator.Contract{}, o))
	settings := make([]forecast.Setting, 100)
	for i := range settings {
		settings[i] = forecast.Setting{Method: momentum.Method{Step: 1e-3, Beta: 0.9}, Batch: 32, WeightDecay: 0.1, Clip: 5, StepBy: schedule.Cooldown(float64(i+1) / 100)}
	}
	for b.Loop() {
		testkit.Must(s.Compare(forecast.Budget{Steps: 10_000}, settings))
	}
}
