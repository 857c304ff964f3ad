package estimator

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/internal/sweep"
)

// A Claim is Equation 13.1 for one estimator g at one set of weights. Given all
// that is known before the draw,
//
//	E g = ∇f        E‖g − ∇f‖² ≤ σ²
type Claim struct {
	Gradient          []float64 // ∇f
	EstimatorVariance float64   // σ²
}

// Findings are the outcome of [Claim.Audit]. Biased and TooNoisy report
// evidence against a claim. Their absence is no proof of it: the upper bounds
// say how much could have been missed.
type Findings struct {
	SquaredBias Interval `json:"squared_bias"` // ‖E g − ∇f‖²; the estimate is unbiased, so it can be negative
	Biased      bool     `json:"biased"`       // its lower bound is above 0

	SquaredError Interval `json:"squared_error"` // E‖g − ∇f‖²
	TooNoisy     bool     `json:"too_noisy"`     // its lower bound is above σ²

	// Tail and Warnings are those of [Estimate], for the draws.
	Tail     Tail      `json:"tail"`
	Warnings []Warning `json:"warnings,omitempty"`
}

// Audit tests both halves of the claim on 16 or more draws of any estimator.
// Each call of draw must fill dst with a fresh g from the same starting state;
// the draws are kept in memory. An error from draw ends the audit.
//
// The signal of the errors g − ∇f estimates the squared bias, with the margins
// that [Estimate] uses. A true claim is called biased, or too noisy when it
// holds with equality, in at most about 1 audit of 40. Differences within 1e-12
// of ‖∇f‖ or of σ count as rounding.
func (c Claim) Audit(ctx context.Context, draws int, draw func(dst []float64) error) (Findings, error) {
	residuals, err := c.residuals(ctx, draws, draw)
	if err != nil {
		return Findings{}, err
	}
	noise, bias, err := estimate(residuals, Contract{})
	if err != nil {
		return Findings{}, err
	}
	signal := noise.Moments.Signal
	f := Findings{
		SquaredBias: Interval{Estimate: signal, Low: max(0, signal-bias.below), High: max(0, signal) + bias.above},
		Tail:        noise.Tail,
		// An estimator may be deterministic.
		Warnings: slices.DeleteFunc(noise.Warnings, func(w Warning) bool { return w == WarnIdenticalRows }),
	}
	if f.SquaredError, err = meanSquaredNorm(residuals); err != nil {
		return Findings{}, err
	}
	const rounding = 1e-12
	slack := rounding * floats.Norm(c.Gradient, 2)
	f.Biased = math.Sqrt(f.SquaredBias.Low) > slack
	f.TooNoisy = math.Sqrt(f.SquaredError.Low) > (1+rounding)*math.Sqrt(c.EstimatorVariance)+slack
	return f, nil
}

// residuals returns the rows g − ∇f.
func (c Claim) residuals(ctx context.Context, draws int, draw func([]float64) error) (Sample, error) {
	dim := len(c.Gradient)
	if err := cmp.Or(
		check.Present("ctx", ctx != nil), check.Present("draw", draw != nil),
		check.AtLeast("len(Claim.Gradient)", dim, 1), check.Data("Claim.Gradient", c.Gradient),
		check.Variance("Claim.EstimatorVariance", c.EstimatorVariance), check.AtLeast("draws", draws, minIntervalRows),
	); err != nil {
		return Sample{}, err
	}
	if draws > check.MaxLength/dim {
		return Sample{}, check.Invalidf("draws is %d, must be at most %d for %d columns", draws, check.MaxLength/dim, dim)
	}
	values := make([]float64, draws*dim)
	for i := range draws {
		if err := ctx.Err(); err != nil {
			return Sample{}, err
		}
		row := values[i*dim : (i+1)*dim : (i+1)*dim]
		if err := draw(row); err != nil {
			return Sample{}, fmt.Errorf("draw %d: %w", i, err)
		}
		floats.Sub(row, c.Gradient)
	}
	return Flat(values, dim), nil
}

// meanSquaredNorm returns the mean of ‖gᵢ‖², with margins like those of V.
func meanSquaredNorm(s Sample) (Interval, error) {
	v, d, err := designOf(s, Contract{}, 2)
	if err != nil {
		return Interval{}, err
	}
	norms, err := sweep.SquaredNorms(v, d)
	if err != nil {
		return Interval{}, err
	}
	n := float64(len(norms))
	mean, sd := margin.MeanSD(norms)
	if mean == 0 {
		return Interval{}, nil
	}
	m := skewedMargins(margin.Student(0.975, n-1) * sd / mean / math.Sqrt(n-1))
	return Interval{Estimate: mean, Low: mean * (1 - m.below), High: mean * (1 + m.above)}, nil
}
