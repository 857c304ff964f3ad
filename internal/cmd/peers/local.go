package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
	"github.com/gradregime/gradregime/seeds"
)

// turn is how long a contender repeats its work in each round, as in peers.py.
const turn = 300 * time.Millisecond

// local is the runner for work done in this process.
type local struct {
	samples map[shape]sample
	started time.Time // of the present timing; a job may move it on
}

// A job does some work once, and returns its result, or 0 if there is none to compare.
type job func() (float64, error)

type sample struct {
	view     estimator.Sample
	row      func(i int) estimator.Sample
	bytes    []byte
	float64s []float64 // nil for float32
}

func (l *local) sample(s shape) sample {
	if cached, ok := l.samples[s]; ok {
		return cached
	}
	// Zeros are written too: untouched pages would all be one page, in cache.
	values := make([]float64, s.Rows*s.Columns)
	seeds.New(0).FillNormal(values, 0.1, 1)
	if s.Zero {
		clear(values)
	}
	made := arrange(values, s)
	made.float64s = values
	if s.Bits == 32 {
		single := make([]float32, len(values))
		for i, x := range values {
			single[i] = float32(x)
		}
		made = arrange(single, s)
	}
	if l.samples == nil {
		l.samples = map[shape]sample{}
	}
	l.samples[s] = made
	runtime.GC() // now, and not during a timing
	return made
}

func arrange[T float32 | float64](values []T, s shape) sample {
	made := sample{
		view:  estimator.Flat(values, s.Columns),
		row:   func(i int) estimator.Sample { return estimator.Flat(values[i*s.Columns:][:s.Columns], s.Columns) },
		bytes: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*s.Bits/8),
	}
	if s.Layers > 0 {
		var layers []estimator.Sample
		for layer := range slices.Chunk(values, len(values)/s.Layers) {
			layers = append(layers, estimator.Flat(layer, s.Columns/s.Layers))
		}
		made.view = estimator.Join(layers...)
	}
	return made
}

func (l *local) time(r request) (answer reply, err error) {
	do := l.prepare(r)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if answer.Value, err = do(); err != nil {
		return reply{}, err
	}
	runtime.ReadMemStats(&after)
	answer.Bytes = float64(after.TotalAlloc - before.TotalAlloc)
	for start := time.Now(); err == nil && time.Since(start) < turn; {
		l.started = time.Now()
		_, err = do()
		answer.Seconds = append(answer.Seconds, time.Since(l.started).Seconds())
	}
	return answer, err
}

// The chapter's experiment on momentum.
var (
	methods = []momentum.Method{{Step: 0.5}, {Step: 0.5, Beta: 0.9}}
	modes   = []momentum.Mode{{Curvature: 0.01, Start: 1, EstimatorVariance: 0.04}, {Curvature: 1, Start: 1, EstimatorVariance: 0.04}}
)

// adamState is that of a run on batches of 32 of a sample's rows.
func adamState(columns int) *estimator.Adam {
	return &estimator.Adam{SecondMoments: slices.Repeat([]float64{1.0 / 32}, columns), Beta2: 0.95, Epsilon: 1e-8, Steps: 1000, Batch: 32}
}

func (l *local) prepare(r request) job {
	s := l.sample(r.Shape)
	switch r.Work {
	case measure:
		return func() (float64, error) {
			m, err := estimator.Measure(s.view, estimator.Contract{})
			return m.ExampleVariance, err
		}
	case estimate:
		return func() (float64, error) {
			n, err := estimator.Estimate(s.view, estimator.Contract{})
			return n.NoiseScale.Low, err
		}
	case auditClipping:
		norm := math.Sqrt(1.01 * float64(r.Shape.Columns)) // about half of the rows are longer
		return func() (float64, error) {
			audit, err := clipping.Estimate(s.view, estimator.Contract{}, norm)
			return audit.Bias.Estimate, err
		}
	case accumulate:
		var a estimator.Accumulator
		return func() (float64, error) {
			a.Reset()
			for i := range r.Shape.Rows {
				if err := a.Add(s.row(i), estimator.Contract{}); err != nil {
					return 0, err
				}
			}
			return 0, nil
		}
	case probe:
		return func() (float64, error) {
			p, err := estimator.NewProbe(estimator.Goal{})
			for i := 0; err == nil && i < r.Shape.Rows; i++ {
				_, err = p.Add(s.row(i), estimator.Contract{})
			}
			return 0, err
		}
	case threshold:
		identity := regime.Products(func(dst, v []float64) { copy(dst, v) }, r.Shape.Columns)
		return func() (float64, error) {
			p, err := regime.PredictThreshold(context.Background(), identity, s.view, estimator.Contract{}, 1)
			return p.Threshold, err
		}
	case precondition, preconditionClipped:
		state, dst := adamState(r.Shape.Columns), make([]float64, r.Shape.Columns)
		if r.Work == preconditionClipped {
			state.Clip = math.Sqrt(float64(r.Shape.Columns) / 32)
		}
		return func() (float64, error) {
			_, err := state.Precondition(dst, s.view, estimator.Contract{})
			return 0, err
		}
	case survey:
		return surveyJob(s, r.Shape.Columns, forecast.Options{})
	case surveyEnd:
		return l.surveyEndJob(s, r.Shape.Columns)
	case predictPlain, predictEntropy:
		const loss = 1e5 // the longest steps gain an eighth of it, so that its scale keeps moving
		return askJob(s, r.Shape.Columns, forecast.Options{Loss: loss, CrossEntropy: r.Work == predictEntropy}, predictSteps)
	case compareSchedules:
		weights := slices.Repeat([]float64{1}, r.Shape.Columns)
		o := forecast.Options{Loss: 1e3, CrossEntropy: true, StepSum: 1, Adam: adamState(r.Shape.Columns), Parameters: weights}
		return askJob(s, r.Shape.Columns, o, compareCooldowns)
	case plainRead:
		return func() (float64, error) {
			// Counting a byte is the standard library's vectorised way to touch each once.
			var workers sync.WaitGroup
			for part := range slices.Chunk(s.bytes, len(s.bytes)/runtime.GOMAXPROCS(0)) {
				workers.Go(func() { bytes.Count(part, []byte{0}) })
			}
			workers.Wait()
			return 0, nil
		}
	case gonumColumns:
		matrix, column := mat.NewDense(r.Shape.Rows, r.Shape.Columns, s.float64s), make([]float64, r.Shape.Rows)
		return func() (total float64, _ error) {
			for j := range r.Shape.Columns {
				_, variance := stat.MeanVariance(mat.Col(column, j, matrix), nil)
				total += variance
			}
			return total, nil
		}
	case normals:
		g, values := seeds.New(0), make([]float64, 1<<20)
		return func() (float64, error) {
			g.FillNormal(values, 0, 1)
			return values[len(values)-1], nil
		}
	case ensemble:
		return func() (float64, error) {
			e := momentum.Ensemble{Methods: methods, Modes: modes, Replicates: 20_000, Steps: 500}
			outcomes, err := e.Simulate(context.Background(), seeds.New(seeds.Derive("c13-momentum-noise")))
			if err != nil {
				return 0, err
			}
			return outcomes[0].Loss + outcomes[1].Loss, nil
		}
	case expectation:
		return func() (float64, error) {
			plain, plainErr := methods[0].ExpectedLoss(modes, 500)
			heavy, heavyErr := methods[1].ExpectedLoss(modes, 500)
			return plain + heavy, errors.Join(plainErr, heavyErr)
		}
	}
	return func() (float64, error) { return 0, fmt.Errorf("no work is called %q", r.Work) }
}
