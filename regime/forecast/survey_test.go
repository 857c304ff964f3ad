package forecast_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/internal/testkit/reference"
	"github.com/gradregime/gradregime/internal/testkit/summary"
	"github.com/gradregime/gradregime/momentum"
	"github.com/gradregime/gradregime/regime"
	"github.com/gradregime/gradregime/regime/forecast"
)

var usual = stage(0.05, 0.9, 8, 40)

// Claim: a rounding tolerance against values from NumPy, given to 12 digits.
func TestAccuracyOnLeastSquares(t *testing.T) {
	const columns = reference.LeastSquaresColumns
	h := diagonal(floats.Span(make([]float64, columns), 0.1, 1.1)...)
	s := testkit.Must(forecast.Survey(t.Context(), h, estimator.Flat(reference.LeastSquares()[:16*columns], columns), estimator.Contract{}, forecast.Options{}))
	var worst testkit.Worst
	for schedule, want := range map[momentum.Stage][3]float64{
		stage(0.05, 0, 32, 100):  {-0.485112344131, 0.00208613716078, 1.45643721073},
		stage(0.01, 0.9, 8, 100): {-0.622665732906, 0.0173234718531, 1.85671943616},
	} {
		o := testkit.Must(s.Predict(schedule))
		for i, got := range []float64{o.Drift, o.Noise, o.Sampling} {
			worst.Compare(got, want[i], "%+v", schedule)
		}
	}
	worst.Require(t, "forecast's drift, noise and margin on 16 rows of least squares", 1e-11)
}

// Claim: a rounding tolerance where the products reach every mode, or where the
// change is a polynomial in λ of a degree that the depth makes exact.
func TestAccuracyOfSurvey(t *testing.T) {
	g := stream("survey")
	var worst testkit.Worst
	for _, c := range []struct{ rows, dim, depth, steps int }{
		{16, 1, 0, 40}, {16, 5, 0, 40}, {16, 16, 0, 40}, {16, 17, 0, 40}, {16, 40, 0, 40}, {16, 96, 0, 40},
		{3, 18, 0, 40}, {5, 7, 0, 40}, {16, 500, 1, 1}, {16, 500, 0, 6}, {16, 300, 30, 40}, {3, 300, 64, 40},
	} {
		curvatures, sample, schedule := decaying(c.dim), normalRows(c.rows, c.dim, 1, g), stage(0.5, 0.9, 8, c.steps)
		s := testkit.Must(forecast.Survey(t.Context(), diagonal(curvatures...), estimator.Rows(sample), estimator.Contract{}, forecast.Options{Depth: c.depth, CurvatureExamples: forecast.AllExamples}))
		o := testkit.Must(s.Predict(schedule))
		drift, noise := textbook(curvatures, sample, nil, schedule)
		worst.Compare(o.Drift, drift, "drift of %+v", c)
		worst.Compare(o.Noise, noise, "noise of %+v", c)
		if slices.Contains(o.Warnings, forecast.WarnProductsDisagree) {
			t.Errorf("%+v: exact products are said to disagree", c)
		}
	}
	worst.Require(t, "forecast.Survey against each column's moments, 3 to 16 rows, 1 to 500 columns", 1e-12)
}

// Claim: a rounding tolerance. Each contract gives what the rows that it stands for do.
func TestSurveyHonoursContracts(t *testing.T) {
	const rows, dim = 16, 7
	curvatures, sample := decaying(dim), normalRows(rows, dim, 1, stream("contracts"))
	sizes, weights := make([]int, rows), make([]float64, rows)
	for i := range sizes {
		sizes[i], weights[i] = 1+i%5, float64(i%4)
	}
	p := []float64{0, 0.25, 1, 4, 2, 9, 0.01}
	for choice := range 32 {
		sized, empty, weighted, scaled, preconditioned := choice&1 != 0, choice&2 != 0, choice&4 != 0, choice&8 != 0, choice&16 != 0
		t.Run(fmt.Sprintf("sized=%v empty=%v weighted=%v scaled=%v preconditioned=%v", sized, empty, weighted, scaled, preconditioned), func(t *testing.T) {
			c := estimator.Contract{RowSizes: slices.Repeat([]int{3}, rows), Factor: 1}
			if sized {
				c.RowSizes = slices.Clone(sizes)
			}
			if scaled {
				c.Factor = -1024
			}
			var given, meant [][]float64
			var meantSizes []float64
			for i, row := range sample {
				given, meant = append(given, floats.ScaleTo(make([]float64, dim), c.Factor, row)), append(meant, slices.Clone(row))
				meantSizes = append(meantSizes, float64(c.RowSizes[i]))
			}
			if weighted {
				c.Weights = slices.Clone(weights)
				mean := make([]float64, dim)
				for i, row := range sample {
					floats.AddScaled(mean, weights[i]/floats.Sum(weights), row)
				}
				for i, row := range meant {
					floats.Sub(row, mean)
					floats.AddScaledTo(row, mean, weights[i]/meantSizes[i]*floats.Sum(meantSizes)/floats.Sum(weights), row)
				}
			}
			meantCurvatures := slices.Clone(curvatures)
			if preconditioned {
				c.Precondition = p
				floats.Mul(meantCurvatures, p)
				for _, row := range meant {
					for j := range row {
						row[j] *= math.Sqrt(p[j])
					}
				}
			}
			if empty {
				given, c.RowSizes = slices.Insert(given, 2, slices.Repeat([]float64{math.NaN()}, dim)), slices.Insert(c.RowSizes, 2, 0)
				if weighted {
					c.Weights = slices.Insert(c.Weights, 2, 5)
				}
			}
			o := testkit.Must(survey(diagonal(curvatures...), given, c).Predict(usual))
			drift, noise := textbook(meantCurvatures, meant, meantSizes, usual)
			testkit.Close(t, "drift", o.Drift, drift, 1e-12)
			testkit.Close(t, "noise", o.Noise, noise, 1e-12)
		})
	}
}

// Claim: a rounding tolerance between a few columns and the same ones spread among
// zeros, which workers share out, and identical bits for any number of workers.
func TestSurveyOfWideRows(t *testing.T) {
	const dim, gap = 7, 10_000
	widen := func(values []float64) []float64 {
		wide := make([]float64, dim*gap)
		for j, x := range values {
			wide[j*gap] = x
		}
		return wide
	}
	curvatures, p, sample := decaying(dim), []float64{3, 0.25, 1, 4, 2, 9, 0.01}, normalRows(20, dim, 1, stream("wide"))
	want := testkit.Must(survey(diagonal(curvatures...), sample, estimator.Contract{Precondition: p}).Predict(usual))
	for i, row := range sample {
		sample[i] = widen(row)
	}
	predict := func(workers int) (drift, noise float64) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
		o := testkit.Must(survey(diagonal(widen(curvatures)...), sample, estimator.Contract{Precondition: widen(p)}).Predict(usual))
		return o.Drift, o.Noise
	}
	drift, noise := predict(1)
	testkit.Close(t, "drift", drift, want.Drift, 1e-12)
	testkit.Close(t, "noise", noise, want.Noise, 1e-12)
	if sharedDrift, sharedNoise := predict(3); sharedDrift != drift || sharedNoise != noise {
		t.Errorf("three workers give %v and %v, one gives %v and %v", sharedDrift, sharedNoise, drift, noise)
	}
}

// Claim: a rounding tolerance against w ← w − αPg itself, on a Hessian that does
// not commute with P.
func TestPreconditionedDescent(t *testing.T) {
	multiply := func(dst, v []float64) { dst[0], dst[1] = 2*v[0]+v[1], v[0]+3*v[1] }
	p, start := []float64{4, 0.25}, []float64{1, -2}
	w, g := slices.Clone(start), make([]float64, 2)
	multiply(g, w)
	s := survey(regime.Products(multiply, 2), slices.Repeat([][]float64{slices.Clone(g)}, 16), estimator.Contract{Precondition: p})
	before := floats.Dot(w, g) / 2
	for range 7 {
		floats.AddScaled(w, -0.1, floats.MulTo(g, p, g))
		multiply(g, w)
	}
	testkit.Close(t, "change", testkit.Must(s.Predict(stage(0.1, 0, 1, 7))).Change.Estimate, floats.Dot(w, g)/2-before, 1e-13)
}

// Claim: statistical tolerances. Under each way of drawing rows from a fixed
// population, forecasts are unbiased to four standard errors, and sampling margins hold
// the population's forecast no less often than four standard errors below 95%.
func TestForecastsAreUnbiasedAndCovered(t *testing.T) {
	const examples, dim, trials = 160, 4, 400
	g := stream("coverage")
	curvatures, population := decaying(dim), normalRows(examples, dim, 0.3, g)
	schedule := stage(0.5, 0, 1, 30)
	_, noise := textbook(curvatures, population, nil, schedule)
	mean := make([]float64, dim)
	for _, row := range population {
		floats.AddScaled(mean, 1.0/examples, row)
	}
	drift, _ := textbook(curvatures, [][]float64{mean, mean}, nil, schedule)
	truth := drift + noise*(examples-1)/examples

	for name, c := range map[string]struct{ rows, population int }{
		"16 rows": {16, 0}, "8 rows": {8, 0}, "100 rows, folded": {100, 0},
		"most of the population": {140, examples}, "all of it": {examples, examples},
	} {
		t.Run(name, func(t *testing.T) {
			uniform := rand.New(stream(name))
			var changes []float64
			var covered float64
			for range trials {
				sample := make([][]float64, c.rows)
				for i, j := range uniform.Perm(examples)[:c.rows] {
					if c.population == 0 {
						j = uniform.IntN(examples)
					}
					sample[i] = population[j]
				}
				o := testkit.Must(survey(diagonal(curvatures...), sample, estimator.Contract{Population: c.population}).Predict(schedule))
				changes = append(changes, o.Change.Estimate)
				if math.Abs(o.Change.Estimate-truth) <= o.Sampling {
					covered += 1.0 / trials
				}
			}
			got, standardError := summary.MeanAndError(changes)
			t.Logf("coverage %.3f", covered)
			if math.Abs(got-truth) > 4*standardError || covered < 0.95-4*math.Sqrt(0.95*0.05/trials) {
				t.Errorf("the mean is %v ± %v for %v, and the coverage %v", got, standardError, truth, covered)
			}
		})
	}
}

// Claim: a statistical tolerance. The variance of 16 groups is χ² on 15 degrees
// of freedom, and so within a factor of 4; in order they would give 0 or 100.
func TestFoldingIgnoresTheOrderOfAPopulation(t *testing.T) {
	for name, period := range map[string]int{"sorted": 1600, "periodic": 16} {
		t.Run(name, func(t *testing.T) {
			sample := make([][]float64, 1600)
			for i := range sample {
				sample[i] = []float64{float64(i%period/(period/2)) * 2}
			}
			// One step of 1/λ has the drift −G/2 and the noise V/2.
			o := testkit.Must(survey(diagonal(1), sample, estimator.Contract{Population: len(sample)}).Predict(stage(1, 0, 1, 1)))
			testkit.Close(t, "signal", -2*o.Drift, 1, 1e-13)
			if variance := 2 * o.Noise; variance < 0.25 || variance > 4 {
				t.Errorf("the variance is %v, want about 1", variance)
			}
		})
	}
}

// Claim: a rounding tolerance. Other units of the loss or of the weights change
// nothing but the unit of the result.
func TestSurveyAtAnyScale(t *testing.T) {
	const dim = 120
	sample := normalRows(16, dim, 1, stream("scale"))
	at := func(loss, weight, p float64) forecast.Outlook {
		curvatures, scaled := decaying(dim), make([][]float64, len(sample))
		floats.Scale(loss/weight/weight, curvatures)
		for i, row := range sample {
			scaled[i] = floats.ScaleTo(make([]float64, dim), loss/weight, row)
		}
		c := estimator.Contract{Precondition: slices.Repeat([]float64{p}, dim)}
		s := testkit.Must(forecast.Survey(t.Context(), diagonal(curvatures...), estimator.Rows(scaled), c, forecast.Options{Loss: 100 * loss, CurvatureExamples: forecast.AllExamples}))
		o := testkit.Must(s.Predict(stage(0.05*weight*weight/loss/p, 0.9, 8, 40)))
		o.Drift, o.Noise, o.Sampling = o.Drift/loss, o.Noise/loss, o.Sampling/loss
		return o
	}
	for _, u := range [][3]float64{{1e-100, 1, 1}, {1e100, 1, 1}, {1, 1e100, 1}, {1, 1e-100, 1}, {1, 1, 1e200}, {1e-4, 1e3, 1e-200}} {
		t.Run(fmt.Sprint(u), func(t *testing.T) { requireSame(t, at(u[0], u[1], u[2]), at(1, 1, 1), 1e-11) })
	}
}

// Claim: values worked by hand, for ten steps of 0.5 at batch 1.
func TestDegenerateSurveys(t *testing.T) {
	around := func(mean float64) [][]float64 { return slices.Repeat([][]float64{{mean - 1, 0}, {mean + 1, 0}}, 8) }
	census, settled := estimator.Contract{Population: 16}, 1-math.Pow(0.25, 10)
	for name, c := range map[string]struct {
		spectrum     forecast.Spectrum
		drift, noise float64
		warnings     []forecast.Warning
	}{
		"zero curvature":        {survey(diagonal(0, 0), around(2), census), -20, 0, nil},
		"zero gradient":         {survey(diagonal(1, 1), around(0), census), 0, settled / 6, nil},
		"identical rows":        {survey(diagonal(1, 0), slices.Repeat([][]float64{{2, 1}}, 16), estimator.Contract{}), -2*settled - 5, 0, []forecast.Warning{forecast.WarnIdenticalRows}},
		"zero rows":             {survey(diagonal(1, 1), slices.Repeat([][]float64{{0, 0}}, 16), estimator.Contract{}), 0, 0, []forecast.Warning{forecast.WarnIdenticalRows}},
		"a frozen model":        {survey(diagonal(1, 1), around(2), estimator.Contract{Population: 16, Precondition: []float64{0, 0}}), 0, 0, nil},
		"an indefinite Hessian": {survey(diagonal(-1, 1), around(2), census), -2 * settled, settled / 6, []forecast.Warning{forecast.WarnNegativeCurvature}},
	} {
		t.Run(name, func(t *testing.T) {
			o := testkit.Must(c.spectrum.Predict(stage(0.5, 0, 1, 10)))
			if !floats.EqualApprox([]float64{o.Drift, o.Noise, o.Sampling}, []float64{c.drift, c.noise, 0}, 1e-13) {
				t.Errorf("got %+v, want drift %v and noise %v", o, c.drift, c.noise)
			}
			requireWarnings(t, o.Warnings, c.warnings...)
		})
	}
}

func TestSurveyWarns(t *testing.T) {
	g, plain := stream("survey warnings"), estimator.Contract{}
	alongAxes := func(rows int) [][]float64 { return append([][]float64{{1, 0}}, normalRows(rows-1, 2, 1, g)...) }
	// For every orthonormal pair, |uᵀHv − vᵀHu| is the asymmetry, and ‖Hv‖ about 1.
	skewed := func(asymmetry float64) regime.Hessian {
		return regime.Products(func(dst, v []float64) { dst[0], dst[1] = v[0]+asymmetry/2*v[1], v[1]-asymmetry/2*v[0] }, 2)
	}
	walk := normalRows(64, 2, 0, g)
	for i := range walk[1:] {
		floats.Add(walk[i+1], walk[i])
	}
	// Three rows of one size count for 3; a longer one makes it less, and a fourth more.
	threeRows := func(third, fourth float64) [][]float64 {
		rows := slices.Repeat([][]float64{{0, 0}}, 16)
		rows[1], rows[6], rows[11], rows[14] = []float64{1, 0}, []float64{-0.5, math.Sqrt(0.75)}, []float64{-0.5 * third, -math.Sqrt(0.75) * third}, []float64{0, fourth}
		return rows
	}
	few := []forecast.Warning{forecast.WarnFewRowsDominate}
	kinked := regime.Differences(func(grad, x []float64) { grad[0], grad[1] = math.Exp(x[0]), x[1] }, []float64{0, 0}, 0.5)
	for name, c := range map[string]struct {
		spectrum forecast.Spectrum
		want     []forecast.Warning
	}{
		"asymmetry of 0.0099":         {survey(skewed(0.0099), alongAxes(16), plain), nil},
		"asymmetry of 0.0101":         {survey(skewed(0.0101), alongAxes(16), plain), []forecast.Warning{forecast.WarnProductsDisagree}},
		"spacings that disagree":      {survey(kinked, alongAxes(16), plain), []forecast.Warning{forecast.WarnProductsDisagree}},
		"15 rows":                     {survey(diagonal(1, 1), alongAxes(15), plain), []forecast.Warning{forecast.WarnTooFewRows}},
		"8 parts of all":              {survey(diagonal(1, 1), alongAxes(8), estimator.Contract{RowSize: 2, Population: 16}), nil},
		"7 parts of all":              {survey(diagonal(1, 1), alongAxes(7), estimator.Contract{RowSize: 2, Population: 14}), []forecast.Warning{forecast.WarnTooFewRows}},
		"7 rows that are all":         {survey(diagonal(1, 1), alongAxes(7), estimator.Contract{Population: 7}), nil},
		"9 rows that count for 7.1":   {survey(diagonal(1, 1), alongAxes(9), estimator.Contract{RowSizes: []int{1, 1, 1, 1, 1, 1, 1, 1, 3}, Population: 11}), []forecast.Warning{forecast.WarnTooFewRows}},
		"over 3 rows carry it":        {survey(diagonal(1, 1), threeRows(1, 0.1), plain), nil},
		"under 3 rows carry it":       {survey(diagonal(1, 1), threeRows(1.05, 0), plain), few},
		"the same, but all there are": {survey(diagonal(1, 1), threeRows(1.05, 0), estimator.Contract{Population: 16}), nil},
		"uneven weights":              {survey(diagonal(1, 1), alongAxes(16), estimator.Contract{Weights: append(slices.Repeat([]float64{1}, 15), 100)}), few},
		"a random walk":               {survey(diagonal(1, 1), walk, plain), []forecast.Warning{forecast.WarnCorrelatedRows}},
		"a repeated block":            {survey(diagonal(1, 1), slices.Repeat(alongAxes(32), 8), plain), []forecast.Warning{forecast.WarnCorrelatedRows}},
		"no loss": {
			testkit.Must(forecast.Survey(t.Context(), diagonal(1, 1), estimator.Rows(alongAxes(16)), plain, forecast.Options{CurvatureExamples: 1})),
			[]forecast.Warning{forecast.WarnUnknownLoss},
		},
	} {
		t.Run(name, func(t *testing.T) { requireWarnings(t, testkit.Must(c.spectrum.Predict(usual)).Warnings, c.want...) })
	}
}

// Claim: progress counts the products, and a failure or cancellation at any of them ends the survey.
func TestSurveyProgressAndStopping(t *testing.T) {
	errDevice := errors.New("device lost")
	for dim, products := range map[int]int{200: 96, 20: 20} {
		sample, curvatures := estimator.Rows(normalRows(20, dim, 1, stream("progress"))), decaying(dim)
		run := func(stop int, failure error) (calls, total int, err error) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			h := regime.Products(func(dst, v []float64) error {
				floats.MulTo(dst, curvatures, v)
				if calls++; calls != stop {
					return nil
				}
				cancel()
				return failure
			}, dim)
			_, err = forecast.Survey(ctx, h, sample, estimator.Contract{}, forecast.Options{Progress: func(done, of int) {
				if total = of; done != calls || done > total || total > 96 {
					t.Errorf("progress is %d of %d after %d products", done, total, calls)
				}
			}})
			return calls, total, err
		}
		if calls, total, err := run(0, nil); calls != products || total != products || err != nil {
			t.Errorf("%d columns take %d of %d products, with error %v", dim, calls, total, err)
		}
		for _, stop := range []int{1, 17, products} {
			for failure, want := range map[error]error{nil: context.Canceled, errDevice: errDevice} {
				if calls, _, err := run(stop, failure); calls != stop || !errors.Is(err, want) {
					t.Errorf("stopping at product %d gives %v after %d", stop, err, calls)
				}
			}
		}
	}
}

// Claim: all that a survey allocates, however deep, is within the documented 45
// gradients and a part that does not grow with them.
func TestSurveyMemory(t *testing.T) {
	allocated := func(dim int) float64 {
		curvatures := decaying(dim)
		h := regime.Differences(func(grad, x []float64) { floats.MulTo(grad, curvatures, x) }, make([]float64, dim), 1e-5)
		sample, c := estimator.Rows(normalRows(20, dim, 1, stream("memory"))), estimator.Contract{Precondition: decaying(dim)}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		testkit.Must(forecast.Survey(t.Context(), h, sample, c, forecast.Options{Depth: 4, CurvatureExamples: forecast.AllExamples}))
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if gradients := (allocated(1<<15) - allocated(1<<14)) / (8 << 14); gradients > 45 {
		t.Errorf("a survey allocates %.1f gradients", gradients)
	}
}

func TestSurveyRefuses(t *testing.T) {
	type arguments struct {
		ctx    context.Context
		h      regime.Hessian
		sample [][]float64
		c      estimator.Contract
		o      forecast.Options
	}
	invalid := estimator.ErrInvalidArgument
	for mention, c := range map[string]struct {
		kind  error
		spoil func(*arguments)
	}{
		"ctx is nil":                    {invalid, func(a *arguments) { a.ctx = nil }},
		"Hessian is the zero value":     {invalid, func(a *arguments) { a.h = regime.Hessian{} }},
		"2 columns, the Hessian 3":      {invalid, func(a *arguments) { a.h = diagonal(1, 2, 3) }},
		"Options.Depth is -1":           {invalid, func(a *arguments) { a.o.Depth = -1 }},
		"Options.Depth is 65":           {invalid, func(a *arguments) { a.o.Depth = 65 }},
		"Options.Loss is -1":            {invalid, func(a *arguments) { a.o.Loss = -1 }},
		"with Options.CrossEntropy":     {invalid, func(a *arguments) { a.o.CrossEntropy = true }},
		"CurvatureExamples is -1":       {invalid, func(a *arguments) { a.o.CurvatureExamples = -1 }},
		"Options.StepSum is -1":         {invalid, func(a *arguments) { a.o.StepSum = -1 }},
		"Parameters has 1 values for 2": {invalid, func(a *arguments) { a.o.Parameters = []float64{1} }},
		"Parameters[1] is NaN":          {estimator.ErrNonFinite, func(a *arguments) { a.o.Parameters = []float64{1, math.NaN()} }},
		"one or the other":              {invalid, func(a *arguments) { a.o.Adam, a.c.Precondition = &estimator.Adam{}, []float64{1, 1} }},
		"Adam.SecondMoments":            {invalid, func(a *arguments) { a.o.Adam = &estimator.Adam{Beta2: 0.9, Steps: 1, Batch: 1} }},
		"len(settings) is 0, must be at least 1, for Options.Horizon": {invalid, func(a *arguments) { a.o.Horizon.Steps = 1 }},
		"exactly one, for Options.Horizon":                            {invalid, func(a *arguments) { a.o.Settings = setting(1, 1).Levers(2) }},
		"Options.Loss is NaN":                                         {invalid, func(a *arguments) { a.o.Loss = math.NaN() }},
		"Precondition[1] is -1":                                       {invalid, func(a *arguments) { a.c.Precondition = []float64{1, -1} }},
		"Precondition[0] is NaN":                                      {invalid, func(a *arguments) { a.c.Precondition = []float64{math.NaN(), 1} }},
		"Population is 2":                                             {invalid, func(a *arguments) { a.c.Population = 2 }},
		"2 given, at least 3":                                         {estimator.ErrTooFewRows, func(a *arguments) { a.sample = a.sample[:2] }},
		"leaves 2":                                                    {estimator.ErrTooFewRows, func(a *arguments) { a.c.RowSizes = []int{1, 0, 1} }},
		"row 1":                                                       {estimator.ErrNonFinite, func(a *arguments) { a.sample[1][0] = inf }},
		"Hv[0] is NaN":                                                {estimator.ErrNonFinite, func(a *arguments) { a.h = diagonal(math.NaN(), 1) }},
		"gradients overflow":                                          {estimator.ErrOutOfRange, func(a *arguments) { a.sample[1][0] = 1e200 }},
		"with any preconditioner":                                     {estimator.ErrOutOfRange, func(a *arguments) { a.h, a.c.Precondition = diagonal(1e200, 1e200), []float64{1e200, 1e200} }},
		context.Canceled.Error():                                      {context.Canceled, func(a *arguments) { ctx, cancel := context.WithCancel(a.ctx); a.ctx = ctx; cancel() }},
	} {
		t.Run(mention, func(t *testing.T) {
			a := arguments{ctx: t.Context(), h: diagonal(1, 2), sample: [][]float64{{1, 2}, {3, 0}, {2, 4}}}
			c.spoil(&a)
			testkit.Fails(t, testkit.Err(forecast.Survey(a.ctx, a.h, estimator.Rows(a.sample), a.c, a.o)), c.kind, mention)
		})
	}
}

// BenchmarkSurvey times the survey's own work, since these products cost next to nothing.
func BenchmarkSurvey(b *testing.B) {
	for _, dim := range []int{1e5, 1e6} {
		h, sample := diagonal(decaying(dim)...), normalRows(16, dim, 1, stream("benchmark"))
		for _, precondition := range [][]float64{nil, slices.Repeat([]float64{2}, dim)} {
			b.Run(fmt.Sprintf("%d/preconditioned=%t", dim, precondition != nil), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					survey(h, sample, estimator.Contract{Precondition: precondition})
				}
			})
		}
	}
}
