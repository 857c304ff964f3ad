package estimator

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
)

// Moments are the two numbers that decide the regime at one set of weights, and
// what later steps must know of the [Contract] behind them.
type Moments struct {
	Rows            int     `json:"rows"`
	ExampleVariance float64 `json:"example_variance"` // V: unbiased for the trace of one example's covariance
	Signal          float64 `json:"signal"`           // G: unbiased for ‖∇f‖², so it can be negative

	// MaxPrecondition is the largest value of Contract.Precondition, which a
	// verdict on a step size needs, or 0 without one. If any value is negative
	// it is the least, and no step can be judged. Set it yourself where you
	// have preconditioned the rows yourself.
	MaxPrecondition float64 `json:"max_precondition,omitzero"`

	// Unequal Contract.Weights leave V too low and G too high, by about these
	// amounts. That is small beside one sample's interval, but pooling does
	// not shrink it, so a Monitor allows for it.
	VarianceShortfall float64 `json:"variance_shortfall,omitzero"`
	SignalExcess      float64 `json:"signal_excess,omitzero"`
}

func momentsOf(d rows.Design, sums rows.Sums) (Moments, error) {
	variance, signal, err := d.Moments(sums)
	if err != nil {
		return Moments{}, err
	}
	shortfall := min(d.Shortfall()*variance, math.MaxFloat64)
	m := Moments{
		Rows: d.Rows, ExampleVariance: variance, Signal: signal,
		VarianceShortfall: shortfall, SignalExcess: (1 - d.Drawn()) * shortfall / d.Examples,
	}
	if d.Precondition != nil {
		m.MaxPrecondition = maxPrecondition(d.Precondition...)
	}
	return m, nil
}

// unevenWeights reports whether V may be over a quarter too low.
func (m Moments) unevenWeights() bool { return m.VarianceShortfall > m.ExampleVariance/4 }

// maxPrecondition returns that field of [Moments] for one or more finite
// multipliers. It runs at every step, so it reads them once.
func maxPrecondition(multipliers ...float64) float64 {
	least, greatest := multipliers[0], multipliers[0]
	for _, p := range multipliers {
		if p < least {
			least = p
		} else if p > greatest {
			greatest = p
		}
	}
	if least < 0 {
		return least
	}
	return greatest
}

// joinPrecondition returns the MaxPrecondition of two measurements together.
// Beside one that is preconditioned, a plain one has multipliers of 1.
func joinPrecondition(a, b float64) float64 {
	if a == 0 && b == 0 {
		return 0
	}
	return maxPrecondition(cmp.Or(a, 1), cmp.Or(b, 1))
}

func (m Moments) validate() error {
	return cmp.Or(
		rows.EnoughRows(m.Rows, 2),
		check.Variance("Moments.ExampleVariance", m.ExampleVariance),
		check.Finite("Moments.Signal", m.Signal),
		check.Finite("Moments.MaxPrecondition", m.MaxPrecondition),
		check.NonNegative("Moments.VarianceShortfall", m.VarianceShortfall),
		check.NonNegative("Moments.SignalExcess", m.SignalExcess),
	)
}

// NoiseScale returns B = V/G, the batch size at which χ = 1 in Equation 13.3,
// or +Inf if G ≤ 0.
//
// This is a bare number, and usually far off once B nears the number of
// examples measured. [Estimate], [Probe] and [Monitor] say how far.
func (m Moments) NoiseScale() (float64, error) {
	if err := m.validate(); err != nil {
		return 0, err
	}
	if m.Signal <= 0 {
		return math.Inf(1), nil
	}
	scale := m.ExampleVariance / m.Signal
	if m.ExampleVariance > 0 && !check.IsNormal(scale) {
		return 0, check.Errorf(ErrOutOfRange, "the ratio of variance %v to signal %v", m.ExampleVariance, m.Signal)
	}
	return scale, nil
}

// Join returns the moments of two blocks of columns side by side, such as two
// layers or two shards of a model: V and G both add. The blocks must cover the
// same rows.
//
// Replicas, which hold different rows of the same columns, need an
// [Accumulator] or [FromNorms]. Intervals do not add at all: the whole model's
// needs the rows, through the function [Join], or a [Monitor].
func (m Moments) Join(block Moments) (Moments, error) {
	if err := cmp.Or(m.validate(), block.validate()); err != nil {
		return Moments{}, err
	}
	if m.Rows != block.Rows {
		return Moments{}, check.Invalidf("block has %d rows, must have the same %d", block.Rows, m.Rows)
	}
	m.ExampleVariance += block.ExampleVariance
	m.Signal += block.Signal
	m.VarianceShortfall += block.VarianceShortfall
	m.SignalExcess += block.SignalExcess
	m.MaxPrecondition = joinPrecondition(m.MaxPrecondition, block.MaxPrecondition)
	if m.validate() != nil {
		return Moments{}, rows.ErrOverflow
	}
	return m, nil
}

// FromNorms returns what [Measure] would, from two scalars that a data-parallel
// job can pass through the all-reduce that it already has. With A the mean of
// the rows' squared norms, M the squared norm of their mean, and n rows of r
// examples each,
//
//	V = rn(A − M)/(n − 1)        G = (nM − A)/(n − 1)
//
// With c.RowSizes, both means must be weighted by those sizes. c.Weights must be
// empty. So must c.Precondition, as norms cannot be preconditioned after the
// fact; where the gradients were, set MaxPrecondition in the result.
//
// A − M cancels when the noise is small beside the signal: V loses about
// log₁₀(r/B) digits. No rows can give A < M, which is an error.
func FromNorms(n int, meanSquaredNorm, squaredNormOfMean float64, c Contract) (Moments, error) {
	norms := [...]float64{meanSquaredNorm, squaredNormOfMean}
	switch {
	case len(c.Precondition) > 0:
		return Moments{}, check.Invalidf("Contract.Precondition is set, but must be applied before the norms are taken, and noted in Moments.MaxPrecondition")
	case check.Data("", norms[:]) != nil:
		return Moments{}, check.Errorf(ErrNonFinite, "meanSquaredNorm is %v and squaredNormOfMean is %v", norms[0], norms[1])
	case squaredNormOfMean < 0 || meanSquaredNorm < squaredNormOfMean:
		return Moments{}, check.Invalidf("meanSquaredNorm is %v and squaredNormOfMean is %v, but neither can be negative, "+
			"nor the first the smaller: are they swapped, or the rows identical?", norms[0], norms[1])
	}
	d, err := rows.NewDesign(rows.Contract(c), n, 0, 2)
	if err := cmp.Or(rows.Contract(c).Unweighted("FromNorms", "use Measure on the rows"), err); err != nil {
		return Moments{}, err
	}
	return momentsOf(d, rows.Sums{Squares: d.Examples * (meanSquaredNorm - squaredNormOfMean), MeanSquare: squaredNormOfMean})
}
