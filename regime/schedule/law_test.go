package schedule

import (
	"math"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

// A rounding tolerance for the trend, and the quadrature's for the noise, against
// values worked out from the sum as written. In this case the clock runs as
// rate^0.65 and noise follows the rate itself, so the two cannot be mixed up unseen.
func TestCheckCase(t *testing.T) {
	law := Law{Floor: 2, Gain: 30, Power: 0.5, Noise: 0.2, Lag: 50, Tail: 0.6, Updates: 1}
	modes := gammaSpread(law.Lag, law.Tail)
	var now state
	for _, want := range []struct {
		step                     int
		rate, trend, noise, loss float64
	}{
		{1000, 1, 0.948683298051, 0.167811671950, 3.116494970001},
		{1010, 0.25, 0.946762720346, 0.161019728358, 3.107782448704},
		{2000, 0.25, 0.800035217066, 0.063358681321, 2.863393898387},
	} {
		for ; now.updates < want.step; now.updates++ {
			now.relax(math.Pow(want.rate, 0.65), want.rate)
		}
		got := law.at(&now, &modes)
		testkit.Close(t, "trend", got.trend-law.Floor, want.trend, 1e-11)
		testkit.Close(t, "noise", got.noise, want.noise, 1e-5)
		testkit.Close(t, "loss", got.loss(), want.loss, 1e-6)
	}
}

// The quadrature's tolerance against the closed form for one jump of the rate. The
// noise of any schedule is a sum of those. The trapezoid rule's error is about
// 2·|Γ(γ + 2πi/ln 2)|/Γ(γ), which is 1e-5 at γ = 1 and 1e-4 at γ = 2.
func TestModesMatchTheLag(t *testing.T) {
	for gamma, tolerance := range map[float64]float64{0.05: 2e-5, 0.35: 2e-5, 1: 2e-5, 2: 2e-4} {
		var worst testkit.Worst
		for _, tau := range []float64{0.5, 20, 1e4} {
			modes := gammaSpread(tau, gamma)
			for s := 0.01; s < 1e7; s *= 3 {
				var now state
				now.relax(s, 1)
				got, _, _ := modes.average(&now.levels)
				worst.Record(math.Abs(got-(1-math.Pow(1+s/tau, -gamma))), "τ %v, γ %v, s %v", tau, gamma, s)
			}
		}
		worst.Require(t, "lag", tolerance)
	}
}

// A rounding tolerance against central differences.
func TestGradient(t *testing.T) {
	var now state
	rates := make([]float64, 500)
	g := seeds.New(1)
	for k := range rates {
		rates[k] = g.Float64()
	}
	now.advance(slices.Concat(rates, []float64{0, 0.1}), 1)
	p := problem{law: Law{Updates: 400}}
	at := func(x vector) point {
		law := p.lawAt(x)
		modes := gammaSpread(law.Lag, law.Tail)
		return law.at(&now, &modes)
	}
	x := vector{1, -1, -0.5, 0.1, -2, 3, -1}
	for i, got := range at(x).gradient {
		const h = 1e-5
		up, down := x, x
		up[i], down[i] = x[i]+h, x[i]-h
		testkit.Close(t, "derivative", got, (at(up).loss()-at(down).loss())/(2*h), 1e-7)
	}
}
