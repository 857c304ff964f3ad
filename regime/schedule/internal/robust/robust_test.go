package robust

import (
	"math"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

// level fits one level, 0.01·z₀, to three series that lie at the given heights.
func level(luck float64, heights ...float64) (estimate, deviation float64) {
	p := Problem{Lengths: []int{50, 50, 50}, Luck: luck, Iterations: 100, Evaluate: func(v *Evaluation) {
		for i, errors := range v.Errors {
			for k := range errors {
				errors[k], v.Gradients[i][k] = 0.01*v.Z[0]-heights[i], Vector{0.01}
			}
		}
	}}
	minimum, covariance := p.Solve(nil)
	return 0.01 * minimum.Z[0], 0.01 * math.Sqrt(covariance.At(0, 0))
}

// Against the closed form for normal errors. Each series has the weight of 5/3^0.3
// errors of the least scale, beside its luck; the search stops within a tenth of a deviation.
func TestSeriesThatAgree(t *testing.T) {
	for _, luck := range []float64{0, 0.003} {
		precision := 3 / (luck*luck + leastScale*leastScale/(5/math.Pow(3, 0.3)))
		_, deviation := level(luck, 0, 0, 0)
		testkit.Close(t, "deviation", deviation, 1/math.Sqrt(precision+1e4), 0.05)
	}
}

func TestAFarSeriesHasLittlePull(t *testing.T) {
	if got, deviation := level(0, 0.01, 0.01, 1); math.Abs(got-0.01) > deviation {
		t.Errorf("got %v ± %v, want 0.01", got, deviation)
	}
}

// With much luck, the series count alike however well each is known: three at 0.01
// with a deviation of 0.01 each, beside a prior of 0 ± 0.01, give 0.0075 ± 0.005.
func TestLuckLeavesRoomForThePrior(t *testing.T) {
	got, deviation := level(0.01, 0.01, 0.01, 0.01)
	testkit.Close(t, "level", got, 0.0075, 0.07)
	testkit.Close(t, "deviation", deviation, 0.005, 0.05)
}
