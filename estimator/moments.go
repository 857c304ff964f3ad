package estimator

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
)

// Moments are the two numbers that decide the regime at one set of weights.
type Moments struct {
	Rows            int     `json:"rows"`
	ExampleVariance float64 `json:"example_variance"` // V: unbiased for the trace of one example's covariance
	Signal          float64 `json:"signal"`           // G: unbiased for ‖∇f‖², so it can be negative
}

func momentsOf(d rows.Design, sums rows.Sums) (Moments, error) {
	variance, signal, err := d.Moments(sums)
	if err != nil {
		return Moments{}, err
	}
	return Moments{Rows: d.Rows, ExampleVariance: variance, Signal: signal}, nil
}

func (m Moments) validate() error {
	return cmp.Or(
		rows.EnoughRows(m.Rows, 2),
		check.Variance("Moments.ExampleVariance", m.ExampleVariance),
		check.Finite("Moments.Signal", m.Signal),
	)
}

// NoiseScale returns B = V/G, the batch size at which χ = 1 in Equation 13.3,
// or +Inf if G ≤ 0.
//
// This is a bare number, and usually far off once B nears the number of
// examples measured. [Estimate] and [Tracker] say how far.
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
// needs the rows, through the function [Join], or a [Tracker].
func (m Moments) Join(block Moments) (Moments, error) {
	if err := cmp.Or(m.validate(), block.validate()); err != nil {
		return Moments{}, err
	}
	if m.Rows != block.Rows {
		return Moments{}, check.Invalidf("block has %d rows, must have the same %d", block.Rows, m.Rows)
	}
	m.ExampleVariance += block.ExampleVariance
	m.Signal += block.Signal
	if !check.IsFinite(m.ExampleVariance) || !check.IsFinite(m.Signal) {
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
// With c.RowSizes, both means must be weighted by those sizes. Norms cannot be
// preconditioned after the fact, so c.Precondition must be empty.
//
// A − M cancels when the noise is small beside the signal: V loses about
// log₁₀(r/B) digits. No rows can give A < M, which is an error.
func FromNorms(n int, meanSquaredNorm, squaredNormOfMean float64, c Contract) (Moments, error) {
	norms := [...]float64{meanSquaredNorm, squaredNormOfMean}
	switch {
	case len(c.Precondition) > 0:
		return Moments{}, check.Invalidf("Contract.Precondition is set, but must be applied before the norms are taken")
	case check.Data("", norms[:]) != nil:
		return Moments{}, check.Errorf(ErrNonFinite, "meanSquaredNorm is %v and squaredNormOfMean is %v", norms[0], norms[1])
	case squaredNormOfMean < 0 || meanSquaredNorm < squaredNormOfMean:
		return Moments{}, check.Invalidf("meanSquaredNorm is %v and squaredNormOfMean is %v, but neither can be negative, "+
			"nor the first the smaller: are they swapped, or the rows identical?", norms[0], norms[1])
	}
	d, err := rows.NewDesign(rows.Contract(c), n, 0)
	if err := cmp.Or(rows.EnoughRows(n, 2), err); err != nil {
		return Moments{}, err
	}
	return momentsOf(d, rows.Sums{Squares: d.Examples * (meanSquaredNorm - squaredNormOfMean), MeanSquare: squaredNormOfMean})
}
