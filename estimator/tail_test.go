package estimator_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// withSpacings returns 1024 values of mean zero whose 33 largest squares have
// the Hill spacings first, and then 31 times rest.
func withSpacings(first, rest float64) []float64 {
	values := make([]float64, 1024)
	top, bulk := values[:33], values[33:]
	top[32] = 1
	for j := 32; j > 1; j-- {
		top[j-1] = -top[j] * math.Exp(rest/float64(j)/2)
	}
	top[0] = -top[1] * math.Exp(first/2)
	floats.Span(bulk, -0.01, 0.01)
	floats.AddConst(-floats.Sum(top)/float64(len(bulk)), bulk)
	return values
}

// The spacings' sum is heavy above 40.7 and light below 20.3, from tables of χ²
// on 62 and 64 degrees of freedom.
func TestTailVerdicts(t *testing.T) {
	holding := func(share float64) (first float64) { // at which the largest row has that share of the variance
		return solve(func(first float64) float64 {
			values := withSpacings(first, 0.3)
			return values[0] * values[0] / floats.Dot(values, values)
		}, share, 0, 7)
	}
	for _, c := range []struct {
		name        string
		first, rest float64
		want        estimator.Tail
	}{
		{"just heavy", 1.28, 1.28, estimator.TailHeavy},
		{"not quite heavy", 1.26, 1.26, estimator.TailInconclusive},
		{"heavy only by one outlier", 10.5, 1, estimator.TailInconclusive},
		{"not quite light", 0.64, 0.64, estimator.TailInconclusive},
		{"just light", 0.63, 0.63, estimator.TailLight},
		{"light, with one row under a quarter of the variance", holding(0.2499), 0.3, estimator.TailLight},
		{"light, but one row holds over a quarter", holding(0.2501), 0.3, estimator.TailInconclusive},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := estimate(withSpacings(c.first, c.rest), 1, estimator.Contract{})
			if got.Tail != c.want {
				t.Errorf("tail %v, want %v", got.Tail, c.want)
			}
			testkit.Close(t, "TailIndex", float64(got.TailIndex), 64/(c.first+31*c.rest), 1e-12)
		})
	}
}

func TestTailOfDegenerateRows(t *testing.T) {
	g := generator(t.Name())
	samples := [][]float64{slices.Repeat([]float64{2.5}, 256*3), normals(g, 31*3, 0, 1)}
	for _, nonzero := range []int{1, 5, 16, 17, 40, 127} {
		samples = append(samples, append(normals(g, nonzero*3, 1, 1), make([]float64, (256-nonzero)*3)...))
	}
	for i, values := range samples {
		if got := estimate(values, 3, estimator.Contract{}); got.Tail != estimator.TailInconclusive || got.TailIndex != 0 {
			t.Errorf("sample %d: tail %v with index %v, want inconclusive with none", i, got.Tail, got.TailIndex)
		}
	}
	for i, values := range [][]float64{normals(g, 32*3, 0, 1), append(normals(g, 128*3, 1, 1), make([]float64, 128*3)...)} {
		if estimate(values, 3, estimator.Contract{}).TailIndex == 0 {
			t.Errorf("sample %d is just not degenerate, but has no index", i)
		}
	}
}

// Statistical: at a true rate of 0.5%, 7 or more of 400 has probability 0.004.
func TestColumnScalesAreNoHeavyTail(t *testing.T) {
	g := generator(t.Name())
	scales := floats.LogSpan(make([]float64, 20), 1e-2, 1e2)
	heavy := 0
	for range 400 {
		if estimate(normals(g, 256*20, 0, 1), 20, estimator.Contract{Precondition: scales}).Tail == estimator.TailHeavy {
			heavy++
		}
	}
	if heavy > 6 {
		t.Errorf("%d of 400 Gaussian samples were called heavy", heavy)
	}
}

// Without its one row the signal is 0, and with it too, but for rounding.
func TestASingleNonzeroRowBoundsNothing(t *testing.T) {
	for n := 16; n < 100; n++ {
		values := make([]float64, n)
		values[n/2] = math.Sqrt(float64(n))
		if b := estimate(values, 1, estimator.Contract{}).NoiseScale; !math.IsInf(b.High, 1) {
			t.Errorf("%d rows give %+v", n, b)
		}
	}
}
