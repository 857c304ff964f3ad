package estimator_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// Rounding tolerance, against NumPy and SciPy, in units that span float64.
func TestEstimateCheckValue(t *testing.T) {
	want := estimator.Interval{Estimate: 7.8150544688524155 / 0.332037724737058, Low: 7.899065701618678, High: 272.92340338236386}
	plain := estimate(diabetes(64), diabetesColumns, estimator.Contract{})
	for _, unit := range []float64{1, 1e-4, 1e-6, 1e9, 1e-100, 1e100, 1e-140, 1e149} {
		got := estimate(times(unit, diabetes(64)), diabetesColumns, estimator.Contract{})
		closeInterval(t, got.NoiseScale, want, 1e-12)
		testkit.Close(t, "CorrelationScore", got.CorrelationScore, 0.9927570399657483, 1e-12)
		testkit.Close(t, "TailIndex", float64(got.TailIndex), float64(plain.TailIndex), 1e-12)
		if got.Tail != plain.Tail || !slices.Equal(got.Warnings, plain.Warnings) {
			t.Errorf("in units of %v: %v, %v; want %v, %v", unit, got.Tail, got.Warnings, plain.Tail, plain.Warnings)
		}
		testkit.Close(t, "B of four rows", estimate(times(unit, fourRows), 2, estimator.Contract{}).NoiseScale.Estimate, 44.0/67, 1e-14)
	}
}

// textbookInterval evaluates the formulas of docs/methods.md as they stand, on
// explicit deviations, with no tiles, kernels or change of units. The rows are
// values + offset, a sum that it never has to round, and nil sizes are all 1.
func textbookInterval(values []float64, dim int, offset float64, sizes []int) (interval estimator.Interval, z, hill float64) {
	rows := slices.Collect(slices.Chunk(slices.Clone(values), dim))
	n := float64(len(rows))
	w := slices.Repeat([]float64{1}, len(rows))
	for i, size := range sizes {
		w[i] = float64(size)
	}
	meanSize := floats.Sum(w) / n
	floats.Scale(1/meanSize, w)
	mean := make([]float64, dim)
	for i, row := range rows {
		floats.AddScaled(mean, w[i], row)
	}
	floats.Scale(1/n, mean)
	a := make([]float64, len(rows))
	for i, e := range rows {
		floats.Sub(e, mean)
		a[i] = w[i] * floats.Dot(e, e)
	}
	floats.AddConst(offset, mean)
	sumA, M := floats.SumCompensated(a), floats.Dot(mean, mean)
	V := sumA / (n - 1)
	G := M - V/n
	var P, unweightedP, U, PU, sumX, sumXX float64
	direction := make([]float64, dim)
	for i, e := range rows {
		u := a[i] - sumA/n
		p := w[i] * (floats.Dot(e, mean) - u/(n-2))
		P, unweightedP, U, PU = P+p*p, unweightedP+p*p/w[i], U+u*u, PU+p*u
		floats.AddScaled(direction, p, e)
		if i > 0 {
			x := math.Sqrt(w[i-1]*w[i]) * (floats.Dot(rows[i-1], e) + (a[i-1]+a[i])/(n-2) - sumA/((n-1)*(n-2)))
			sumX, sumXX = sumX+x, sumXX+x*x
		}
	}
	t := distuv.StudentsT{Sigma: 1, Nu: n*n/floats.Dot(w, w) - 1}.Quantile(0.975)
	h, x, rho := t*math.Sqrt(4*P/(n*(n-1))), t*math.Sqrt(n*U/((n-1)*(n-2)*(n-2)))/V, min(0, PU/math.Sqrt(P*U))
	gUp, gDown := h+(1+t*t)*floats.Dot(direction, direction)/((n-1)*unweightedP)/n, M
	if h < 2*M {
		gDown = h - h*h/(4*M)
	}
	vUp, vDown := V*(math.Exp(x+3*x*x)-1), V*(1-math.Exp(-x))
	root := func(G, v, g float64) (A, sum, C float64) {
		A, q, C := V*V-v*v, V*G-rho*g*v, G*G-g*g
		return A, q + math.Sqrt(max(0, q*q-A*C)), C
	}
	A, sum, _ := root(max(G, 0), vDown, gUp)
	interval = estimator.Interval{Estimate: meanSize * V / max(G, 0), Low: meanSize * A / sum, High: math.Inf(1)}
	if _, sum, C := root(G, vUp, gDown); G > gDown {
		interval.High = meanSize * sum / C
	}
	slices.Sort(a)
	k := int(math.Sqrt(n))
	for _, top := range a[len(a)-k:] {
		hill += math.Log(top/a[len(a)-k-1]) / 2
	}
	return interval, sumX / math.Sqrt(sumXX), float64(k) / hill
}

// Rounding tolerance, on shapes that take the wide and the tall route.
func TestAccuracyEstimate(t *testing.T) {
	var bounds, checks testkit.Worst
	g := generator(t.Name())
	for _, shape := range [][2]int{{33, 1}, {35, 37}, {64, 17_000}, {1030, 1030}, {1030, 2100}, {270_001, 2}} {
		for _, mean := range []float64{0, 0.1, 3} {
			rows, dim := shape[0], shape[1]
			values := normals(g, rows*dim, mean, 1)
			got := estimate(values, dim, estimator.Contract{})
			want, z, hill := textbookInterval(values, dim, 0, nil)
			bounds.Compare(got.NoiseScale.Low, want.Low, "low, %d × %d, mean %v", rows, dim, mean)
			bounds.Compare(got.NoiseScale.High, want.High, "high, %d × %d, mean %v", rows, dim, mean)
			checks.Record(math.Abs(got.CorrelationScore-z), "score, %d × %d, mean %v", rows, dim, mean)
			checks.Compare(float64(got.TailIndex), hill, "index, %d × %d, mean %v", rows, dim, mean)
		}
	}
	bounds.Require(t, "Estimate, bounds", 5e-13)
	checks.Require(t, "Estimate, tail index and correlation score", 4e-12)
}

// Rounding tolerance: the mean is rounded to 2⁻²⁷ at this offset, and each row's
// distance from it inherits that error.
func TestAccuracyEstimateWithOffset(t *testing.T) {
	const offset = 1e8
	var bounds, checks testkit.Worst
	g := generator(t.Name())
	for _, shape := range [][2]int{{33, 1}, {35, 37}, {64, 3000}, {3000, 20}} {
		rows, dim := shape[0], shape[1]
		values := normals(g, rows*dim, offset, 1)
		got := estimate(values, dim, estimator.Contract{})
		floats.AddConst(-offset, values)
		want, z, hill := textbookInterval(values, dim, offset, nil)
		bounds.Compare(got.NoiseScale.Low, want.Low, "low, %d × %d", rows, dim)
		bounds.Compare(got.NoiseScale.High, want.High, "high, %d × %d", rows, dim)
		checks.Record(math.Abs(got.CorrelationScore-z), "score, %d × %d", rows, dim)
		checks.Compare(float64(got.TailIndex), hill, "index, %d × %d", rows, dim)
	}
	bounds.Require(t, "Estimate at an offset of 1e8, bounds", 5e-9)
	checks.Require(t, "Estimate at an offset of 1e8, tail index and correlation score", 3e-7)
}

// Rounding tolerance.
func TestEstimateWithUnequalSizes(t *testing.T) {
	g := generator(t.Name())
	for _, shape := range [][2]int{{35, 1}, {64, 37}, {1030, 1030}} {
		rows, dim := shape[0], shape[1]
		values, sizes := normals(g, rows*dim, 1, 1), make([]int, rows)
		for i := range sizes {
			sizes[i] = 1 + int(8*g.Float64())
		}
		got := estimate(values, dim, estimator.Contract{RowSizes: sizes})
		want, z, hill := textbookInterval(values, dim, 0, sizes)
		closeInterval(t, got.NoiseScale, want, 5e-13)
		testkit.Close(t, "CorrelationScore", got.CorrelationScore, z, 4e-12)
		testkit.Close(t, "TailIndex", float64(got.TailIndex), hill, 4e-12)
	}
}

// Rounding tolerance: a contract does to the result what it says of the rows.
func TestEstimateFollowsTheContract(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		values, rows, dim := drawRows(t, 16)
		precondition := normals(generator("precondition"), dim, 2, 0.5)
		factor := math.Pow(10, float64(rapid.IntRange(-120, 120).Draw(t, "exponent")))
		size := rapid.IntRange(1, 64).Draw(t, "size")

		applied := slices.Clone(values)
		for row := range slices.Chunk(applied, dim) {
			floats.Mul(row, precondition)
		}
		want := estimate(applied, dim, estimator.Contract{}).NoiseScale
		r := float64(size)
		want = estimator.Interval{Estimate: r * want.Estimate, Low: r * want.Low, High: r * want.High}
		for _, c := range []estimator.Contract{
			{RowSize: size, Precondition: precondition},
			{RowSizes: slices.Repeat([]int{size}, rows), Precondition: precondition, Factor: factor},
		} {
			closeInterval(t, estimate(times(factor, values), dim, c).NoiseScale, want, 1e-11)
		}
	})
}

func TestEstimateDoesNotSaturate(t *testing.T) {
	g := generator(t.Name())
	const trials, want = 200, 10_000
	missed := 0
	for range trials {
		if b := estimate(normals(g, 16*200, 0.01, 1), 200, estimator.Contract{}).NoiseScale; b.Low > want || b.High < want {
			missed++
		}
	}
	if missed > trials/20 {
		t.Errorf("%d of %d intervals from 16 rows miss B = %d", missed, trials, want)
	}
}

func TestEstimateWarns(t *testing.T) {
	g := generator(t.Name())
	spiked, duplicated := normals(g, 64*50, 1, 1), normals(g, 64*50, 1, 1)
	floats.Scale(30, spiked[500:550])
	for pair := range slices.Chunk(duplicated, 100) {
		copy(pair[50:], pair)
	}
	orthogonal := make([]float64, 50*50)
	for i := range 50 {
		orthogonal[51*i] = 0.3
	}
	lopsided := slices.Repeat([]int{1}, 20)
	lopsided[7] = 100
	for _, c := range []struct {
		name     string
		values   []float64
		contract estimator.Contract
		bounded  bool
		want     []estimator.Warning
	}{
		{"clean", normals(g, 64*50, 1, 1), estimator.Contract{}, true, nil},
		{"two rows", normals(g, 2*50, 1, 1), estimator.Contract{}, false, []estimator.Warning{estimator.WarnTooFewRows}},
		{"15 rows", normals(g, 15*50, 1, 1), estimator.Contract{}, false, []estimator.Warning{estimator.WarnTooFewRows}},
		{"one giant row", normals(g, 20*50, 1, 1), estimator.Contract{RowSizes: lopsided}, false, []estimator.Warning{estimator.WarnTooFewRows}},
		{"identical", slices.Repeat([]float64{0.1}, 64*50), estimator.Contract{}, false, []estimator.Warning{estimator.WarnIdenticalRows}},
		{"all zero", make([]float64, 64*50), estimator.Contract{}, false, []estimator.Warning{estimator.WarnIdenticalRows}},
		{"spiked", spiked, estimator.Contract{}, true, []estimator.Warning{estimator.WarnFewRowsDominate}},
		{"duplicated", duplicated, estimator.Contract{}, true, []estimator.Warning{estimator.WarnCorrelatedRows}},
		{"orthogonal, so the score is 0/0", orthogonal, estimator.Contract{}, true, nil},
	} {
		got := estimate(c.values, 50, c.contract)
		if !slices.Equal(got.Warnings, c.want) {
			t.Errorf("%s: warnings %q, want %q", c.name, got.Warnings, c.want)
		}
		if b := got.NoiseScale; c.bounded != (b.Low > 0) || !c.bounded && !math.IsInf(b.High, 1) {
			t.Errorf("%s: interval %+v", c.name, b)
		}
	}
}

func TestWholePopulationGivesAPoint(t *testing.T) {
	sorted := normals(generator(t.Name()), 200, 1, 1)
	slices.Sort(sorted)
	for _, c := range []struct {
		values []float64
		dim    int
	}{{fourRows, 2}, {diabetes(442), diabetesColumns}, {sorted, 1}, {[]float64{-1, 1}, 1}} {
		got := estimate(c.values, c.dim, estimator.Contract{Population: len(c.values) / c.dim})
		if b := got.NoiseScale; b.Low != b.Estimate || b.High != b.Estimate || got.Warnings != nil {
			t.Errorf("%+v, want a point and no warnings", got)
		}
	}
	// Averaged rows leave the variance uncertain, though the signal is exact.
	if b := estimate(diabetes(64), diabetesColumns, estimator.Contract{RowSize: 2, Population: 128}).NoiseScale; !(b.Low < b.Estimate && b.Estimate < b.High && b.High < 3*b.Estimate) {
		t.Errorf("interval %+v, want a narrow one", b)
	}
}

func TestNoiseJSON(t *testing.T) {
	testkit.JSON(t, estimator.Noise{
		Moments:    estimator.Moments{Rows: 32, ExampleVariance: 2, Signal: -0.5},
		NoiseScale: estimator.Interval{Estimate: math.Inf(1), Low: 40, High: math.Inf(1)},
		Tail:       estimator.TailLight, TailIndex: estimator.Float(math.Inf(1)), CorrelationScore: 3,
		Warnings: []estimator.Warning{estimator.WarnCorrelatedRows},
	}, `{"moments":{"rows":32,"example_variance":2,"signal":-0.5},"noise_scale":{"estimate":null,"low":40,"high":null},`+
		`"tail":"light","tail_index":null,"correlation_score":3,"warnings":["correlated_rows"]}`)

	var w estimator.Warning
	testkit.Fails(t, w.UnmarshalText(nil), estimator.ErrInvalidArgument)
	testkit.Fails(t, testkit.Err(estimator.Warning(-1).MarshalText()), estimator.ErrInvalidArgument, "Warning(-1)")
	testkit.JSON(t, w, `"none"`)
	testkit.Fails(t, new(estimator.Tail).UnmarshalText([]byte("fat")), estimator.ErrInvalidArgument, `"fat"`)
}
