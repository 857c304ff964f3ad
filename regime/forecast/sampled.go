package forecast

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/margin"
)

// minSureRuns runs all land above their median less than once in 40 times.
const minSureRuns = 6

// A sampled is an estimate with an error term for each independent row or run
// behind it. The terms' length is the 95% margin. They add term by term, so the
// margin of a difference is a paired one.
type sampled struct {
	estimate float64
	errors   []float64
	runs     []float64 // of a trial, whose estimate is their mean
}

// newSampled takes the margin to be scale·√Σ(x − x̄)² over the values x. It takes
// over the values.
func newSampled(estimate float64, values []float64, scale float64) sampled {
	floats.AddConst(-margin.Mean(values), values)
	floats.Scale(scale, values)
	return sampled{estimate: estimate, errors: values}
}

// student returns Student's t for the 95% margin of n values.
func student(n int) float64 { return margin.Student(0.975, float64(n-1)) }

// add sets s to s + weight·other. The zero value of s is an exact 0.
func (s *sampled) add(weight float64, other sampled) {
	if s.errors == nil {
		s.errors, s.runs = make([]float64, len(other.errors)), make([]float64, len(other.runs))
	}
	s.estimate += weight * other.estimate
	floats.AddScaled(s.errors, weight, other.errors)
	floats.AddScaled(s.runs, weight, other.runs)
}

// minus returns s − weight·other.
func (s sampled) minus(weight float64, other sampled) (difference sampled) {
	difference.add(1, s)
	difference.add(-weight, other)
	return difference
}

func (s sampled) margin() float64 { return floats.Norm(s.errors, 2) }

func (s sampled) overflowed() bool { return !check.IsFinite(math.Abs(s.estimate) + s.margin()) }

// interval is +Inf throughout if any part has overflowed.
func (s sampled) interval() estimator.Interval {
	if s.overflowed() {
		return estimator.Interval{Estimate: math.Inf(1), Low: math.Inf(1), High: math.Inf(1)}
	}
	low := s.estimate - s.margin()
	if len(s.runs) >= minSureRuns {
		// Runs that blow up are so skewed that Student's bound falls below them all.
		low = max(low, min(floats.Min(s.runs), s.estimate))
	}
	return estimator.Interval{Estimate: s.estimate, Low: low, High: s.estimate + s.margin()}
}
