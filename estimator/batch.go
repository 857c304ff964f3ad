package estimator

import (
	"cmp"
	"context"
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/seeds"
)

// A Batch says how the examples behind one gradient are drawn.
type Batch struct {
	Size        int     // b, at least 1
	Population  int     // N, if drawn without replacement; 0 means with
	Correlation float64 // ρ between any two examples, from −1/(b − 1) to 1
}

// Variance returns σ² of the batch's mean gradient, given one example's V:
//
//	V/b                      independent draws: the chapter's batch law
//	(V/b)·(N − b)/(N − 1)    without replacement
//	(V/b)·(1 + (b − 1)ρ)     with a common correlation, never below ρV
//
// The second is the third with ρ = −1/(N − 1), so Population and Correlation
// cannot both be set. No such law holds for V = +Inf, which is an
// [ErrInfiniteVariance].
func (b Batch) Variance(exampleVariance float64) (float64, error) {
	if err := cmp.Or(check.Variance("exampleVariance", exampleVariance), check.AtLeast("Batch.Size", b.Size, 1)); err != nil {
		return 0, err
	}
	size := float64(b.Size)
	inflation := math.FMA(size-1, b.Correlation, 1)
	switch least := -1 / max(size-1, 1); {
	case !(least <= b.Correlation && b.Correlation <= 1):
		return 0, check.Invalidf("Batch.Correlation is %v, must be in [%v, 1] for %d examples", b.Correlation, least, b.Size)
	case b.Population == 0:
	case b.Correlation != 0:
		return 0, check.Invalidf("Batch.Population is %d and Batch.Correlation is %v, must set at most one", b.Population, b.Correlation)
	case b.Population < b.Size:
		return 0, check.Invalidf("Batch.Population is %d, must be 0 or at least the Size of %d", b.Population, b.Size)
	default:
		inflation = float64(b.Population-b.Size) / float64(max(b.Population-1, 1))
	}
	return exampleVariance * (max(inflation, 0) / size), nil // −1/(b − 1) may have been rounded down
}

// SimulateBatches is the chapter's experiment on the batch law. It draws the
// given number of batches from law, one after another, and returns the sample
// variance of their means, whose expectation is σ²/size. It needs two batches.
//
// A law of infinite variance is an [ErrInfiniteVariance]: the result would
// estimate nothing.
func SimulateBatches(ctx context.Context, law Law, size, batches int, g *seeds.Generator) (float64, error) {
	if err := cmp.Or(
		check.Present("ctx", ctx != nil), check.Present("generator", g != nil), check.Present("law", !check.IsNil(law)),
		check.Length("size", size, 1), check.Length("batches", batches, 2),
	); err != nil {
		return 0, err
	}
	_, variance, err := law.MeanVariance()
	if err := cmp.Or(err, check.Variance("the law's variance", variance)); err != nil {
		return 0, err
	}
	stream := *g // g moves on only if the experiment succeeds
	draws, means := make([]float64, size), make([]float64, batches)
	for i := range means {
		if err := cmp.Or(ctx.Err(), law.Fill(draws, &stream)); err != nil {
			return 0, err
		}
		for _, x := range draws {
			means[i] += x
		}
		means[i] /= float64(size)
	}
	m, err := Measure(Flat(means, 1), Contract{})
	if err != nil {
		return 0, err
	}
	*g = stream
	return m.ExampleVariance, nil
}
