package clipping_test

import (
	"math"
	"math/big"

	"pgregory.net/rapid"

	"github.com/gradregime/gradregime/estimator"
)

// The chapter's two laws.
var (
	twoPoint    = estimator.Discrete{Values: []float64{-9, 19.0 / 9}, Probabilities: []float64{0.1, 0.9}}
	heavyPareto = estimator.Pareto{Shape: 1.5, Scale: 1}
)

// sampleLaws has a law for each set of formulas, with a mean of 1.
var sampleLaws = []estimator.Law{
	estimator.Gaussian{Mean: 1, SD: 2},
	estimator.StudentT{Nu: 5, Scale: 2, Mean: 1},
	estimator.Pareto{Shape: 1.5, Scale: 2, Mean: 1},
	twoPoint,
	estimator.Gaussian{Mean: 1},
}

// hardLaws builds one law of each kind from three numbers.
func hardLaws(x []float64) []estimator.Law {
	return []estimator.Law{
		estimator.Gaussian{Mean: x[0], SD: x[1]},
		estimator.StudentT{Nu: x[0], Scale: x[1], Mean: x[2]},
		estimator.Pareto{Shape: x[0], Scale: x[1], Mean: x[2]},
		estimator.Discrete{Values: []float64{x[0], x[1]}, Probabilities: []float64{x[2], 1 - x[2]}},
	}
}

// drawDecades draws a positive number from 10^low to 10^high.
func drawDecades(t *rapid.T, name string, low, high int) float64 {
	return math.Pow(10, float64(rapid.IntRange(1000*low, 1000*high).Draw(t, name))/1000)
}

// drawLaw draws a law of ordinary size, to be built in any unit.
func drawLaw(t *rapid.T) func(unit float64) estimator.Law {
	kind := rapid.IntRange(0, 3).Draw(t, "kind")
	index, scale := 1.1+drawDecades(t, "index", -1, 2), drawDecades(t, "scale", -1, 1)
	values := rapid.SliceOfN(rapid.IntRange(-50, 50), 1, 8).Draw(t, "tenths")
	return func(unit float64) estimator.Law {
		mean := unit * float64(values[0]) / 10
		switch kind {
		case 0:
			return estimator.Gaussian{Mean: mean, SD: unit * scale}
		case 1:
			return estimator.StudentT{Nu: index, Scale: unit * scale, Mean: mean}
		case 2:
			return estimator.Pareto{Shape: index, Scale: unit * scale, Mean: mean}
		}
		var law estimator.Discrete
		for i, x := range values {
			law.Values = append(law.Values, unit*float64(x)/10)
			law.Probabilities = append(law.Probabilities, float64(2*(i+1))/float64(len(values)*(len(values)+1)))
		}
		return law
	}
}

// A precise is a number of 2000 bits, for references written as plain formulas.
type precise struct{ *big.Float }

func exactly(x float64) precise { return precise{big.NewFloat(x).SetPrec(2000)} }

func (a precise) plus(b precise) precise  { return precise{new(big.Float).Add(a.Float, b.Float)} }
func (a precise) minus(b precise) precise { return precise{new(big.Float).Sub(a.Float, b.Float)} }
func (a precise) times(b precise) precise { return precise{new(big.Float).Mul(a.Float, b.Float)} }
func (a precise) over(b precise) precise  { return precise{new(big.Float).Quo(a.Float, b.Float)} }
func (a precise) root() precise           { return precise{new(big.Float).Sqrt(a.Float)} }

func (a precise) rounded() float64 {
	x, _ := a.Float64()
	return x
}
