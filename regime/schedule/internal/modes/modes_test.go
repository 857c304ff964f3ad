package modes

import (
	"math"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

// The quadrature's tolerance against the closed form for one jump of the level. The
// noise of any schedule is a sum of those. The trapezoid rule's error is about
// 2·|Γ(γ + 2πi/ln 2)|/Γ(γ), which is 1e-5 at γ = 1 and 1e-4 at γ = 2. At two
// octaves, with ln 4, it is 1e-3 at γ = 0.3. The lag has two such terms.
func TestModesMatchTheLag(t *testing.T) {
	for _, c := range []struct {
		at               Grid
		gamma, tolerance float64
	}{{Fine, 0.05, 2e-5}, {Fine, 0.35, 2e-5}, {Fine, 1, 2e-5}, {Fine, 2, 2e-4}, {Coarse, 0.3, 2e-3}} {
		var worst testkit.Worst
		for _, tau := range []float64{0.5, 20, 1e4} {
			modes := c.at.Spread(tau, c.gamma, 1e7)
			for s := 0.01; s < 1e7; s *= 3 {
				var now Levels
				modes.Relax(&now, &Relaxation{Time: s, Level: 1}, false)
				worst.Record(math.Abs(modes.Average(&now)-(1-math.Pow(1+s/tau, -c.gamma))), "τ %v, γ %v, s %v", tau, c.gamma, s)
			}
		}
		worst.Require(t, "lag", c.tolerance)
	}
}
