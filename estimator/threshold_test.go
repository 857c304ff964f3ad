package estimator_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// solve returns the x in [low, high] at which the increasing f meets target.
func solve(f func(float64) float64, target, low, high float64) float64 {
	for range 50 {
		if middle := (low + high) / 2; f(middle) < target {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// lagged returns the series xᵢ + ρxᵢ₋₁ + 10.
func lagged(x []float64, rho float64) []float64 {
	series := floats.AddScaledTo(make([]float64, len(x)-1), x[1:], rho, x[:len(x)-1])
	floats.AddConst(10, series)
	return series
}

// alternation is the statistic behind WarnAlternatingRows, for one column with a strong signal.
func alternation(series []float64) float64 {
	mean, variance := stat.MeanVariance(series, nil)
	n := float64(len(series))
	var sum, squares float64
	for i := range len(series) - 1 {
		e, f := series[i]-mean, series[i+1]-mean
		x := e*f + (e*e+f*f-variance)/(n-2)
		sum, squares = sum+x, squares+x*x
	}
	return sum / math.Sqrt(max(squares, n*variance*variance))
}

// Exact: each warning, just on either side of its documented threshold.
func TestWarningThresholds(t *testing.T) {
	g := generator(t.Name())
	x := normals(g, 257, 0, 1)
	one := func(values []float64) estimator.Noise { return estimate(values, 1, estimator.Contract{}) }
	scored := func(z float64) estimator.Noise {
		return one(lagged(x, solve(func(rho float64) float64 {
			_, z, _ := textbookInterval(lagged(x, rho), 1, 0, nil)
			return z
		}, z, -1, 1)))
	}
	alternating := func(z float64) estimator.Noise {
		return one(lagged(x, solve(func(rho float64) float64 { return alternation(lagged(x, rho)) }, z, -1, 1)))
	}
	// (1500 + L)²/(150000 + L²) is 8 at L = 656.9.
	oneLarge := func(size int) estimator.Noise {
		return estimate(x[:16], 1, estimator.Contract{RowSizes: append(slices.Repeat([]int{100}, 15), size)})
	}
	tenRows := func(last, eleventh float64) estimator.Noise {
		return one([]float64{1, 1, -1, -1, 1, 1, -1, -1, last, -last, eleventh, -eleventh, 0, 0, 0, 0})
	}
	// Among 32 rows, a run of k that occurs twice has the odds 16ᵏ, against 1000·32²/2.
	repeated := func(k int) estimator.Noise { return one(slices.Concat(x[:32-k], x[:k])) }
	// The effective steps are (1 + decay)/(1 − decay).
	decayed := func(decay float64) estimator.Noise { return testkit.Must(track(t, decay, x[:256], 2, 1).Noise()) }
	// Of m steps alike in weight, k carry all of the variance.
	carried := func(k float64, m int) estimator.Noise {
		var tracker estimator.Tracker
		for i, step := range wobbling(m, 1, 0.1) {
			step.ExampleVariance = max(0, min(1, k-float64(i)))
			succeed(t, tracker.Add(step))
		}
		return testkit.Must(tracker.Noise())
	}
	// Rounds of 16 rows, in which the groups hold this multiple of their due share of the variance.
	dealt := func(mismatch float64) estimator.Noise {
		const rounds = 8
		share := mismatch * 15 / (16*rounds - 1)
		var values []float64
		for i := range 16 * rounds { // a part for the group, and one that cancels in it
			sin, cos := math.Sincos(x[i%16+i/32*16])
			within := math.Sqrt(1-share) * float64(1-2*(i/16%2))
			values = append(values, math.Sqrt(share)*float64(1-2*(i/2%2)), within*sin, within*cos)
		}
		return testkit.Must(feed(newProbe(estimator.Goal{}), values, 3, 1, estimator.Contract{}).Noise())
	}
	// Of 16 rows, k twins side by side are Poisson with mean k/8: 4 or more have
	// the chance 0.0018, and 5 or more 0.0005.
	twins := func(k int) estimator.Noise {
		values := slices.Clone(x[:16])
		for i := range k {
			values[3*i+1] = values[3*i]
		}
		return testkit.Must(feed(newProbe(estimator.Goal{}), values, 1, 1, estimator.Contract{}).Noise())
	}
	for _, c := range []struct {
		name          string
		warning       estimator.Warning
		quiet, warned estimator.Noise
	}{
		{"16 rows", estimator.WarnTooFewRows, one(x[:16]), one(x[:15])},
		{"8 rows in effect", estimator.WarnTooFewRows, oneLarge(656), oneLarge(657)},
		{"10 rows carry the variance", estimator.WarnFewRowsDominate, tenRows(1, 0.01), tenRows(1.01, 0)},
		{"a score of 2.326", estimator.WarnCorrelatedRows, scored(2.3259), scored(2.3261)},
		{"a score of −2.8", estimator.WarnAlternatingRows, alternating(-2.799), alternating(-2.801)},
		{"odds of 1000", estimator.WarnRepeatedRows, repeated(4), repeated(5)},
		{"5 steps in effect", estimator.WarnTooFewSteps, decayed(0.6667), decayed(0.6666)},
		{"10 steps carry the variance", estimator.WarnFewStepsDominate, carried(10.01, 100), carried(9.9, 100)},
		{"half of few steps do", estimator.WarnFewStepsDominate, carried(6.01, 12), carried(5.9, 12)},
		{"twins against odds of 1000", estimator.WarnRepeatedRows, twins(4), twins(5)},
		{"groups too alike", estimator.WarnCorrelatedRows, dealt(0.201), dealt(0.199)},
		{"groups too different", estimator.WarnCorrelatedRows, dealt(4.99), dealt(5.01)},
	} {
		t.Run(c.name, func(t *testing.T) {
			if slices.Contains(c.quiet.Warnings, c.warning) || !slices.Contains(c.warned.Warnings, c.warning) {
				t.Errorf("want %q only in the second of\n%q\n%q", c.warning, c.quiet.Warnings, c.warned.Warnings)
			}
		})
	}
}

// Exact, but for rounding to a whole number: 64 rows need 64·(4(g₋/G)² − 1) more.
func TestMoreExamples(t *testing.T) {
	// With the noise (±1, ±1) about (μ, 0), every row is as far from the mean:
	// h = 2tμ/√63, and G = μ² − 2/63.
	critical := distuv.StudentsT{Sigma: 1, Nu: 63}.Quantile(0.975)
	excess := func(mu float64) float64 {
		h := 2 * critical * mu / math.Sqrt(63)
		if h >= 2*mu*mu {
			return mu * mu / (mu*mu - 2.0/63)
		}
		return (h - h*h/(4*mu*mu)) / (mu*mu - 2.0/63)
	}
	order := rand.New(generator(t.Name())).Perm(64)
	for ratio, want := range map[float64]int{0.999: 0, 1.001: 192, 2.001: 961, 3.999: 4029, 4.001: 0} {
		t.Run(fmt.Sprint(ratio), func(t *testing.T) {
			mu := solve(func(mu float64) float64 { return -excess(mu) }, -ratio, 0.18, 1)
			var values []float64
			for _, i := range order {
				values = append(values, mu+float64(1-2*(i%2)), float64(1-2*(i/2%2)))
			}
			if got := estimate(values, 2, estimator.Contract{}); got.MoreExamples != want {
				t.Errorf("got %+v, want %d more", got, want)
			}
			if got := estimate(values, 2, estimator.Contract{Population: 100}).MoreExamples; got > 36 {
				t.Errorf("asks for %d of the 36 examples that are left", got)
			}
		})
	}
}

// Exact: differences within 1e-12 of ‖∇f‖ or of σ are rounding.
func TestAuditRoundingThreshold(t *testing.T) {
	for _, c := range []struct {
		name             string
		claim            estimator.Claim
		value            float64
		biased, tooNoisy bool
	}{
		{"a bias within", estimator.Claim{Gradient: []float64{1}}, 1 + 0.99e-12, false, false},
		{"a bias beyond", estimator.Claim{Gradient: []float64{1}}, 1 + 1.01e-12, true, true},
		{"an error within", estimator.Claim{Gradient: []float64{0}, EstimatorVariance: 1}, 1 + 0.99e-12, true, false},
		{"an error beyond", estimator.Claim{Gradient: []float64{0}, EstimatorVariance: 1}, 1 + 1.01e-12, true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := testkit.Must(c.claim.Audit(t.Context(), 16, func(dst []float64) error { dst[0] = c.value; return nil }))
			if got.Biased != c.biased || got.TooNoisy != c.tooNoisy {
				t.Errorf("got %+v", got)
			}
		})
	}
}
