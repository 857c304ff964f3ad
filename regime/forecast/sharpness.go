package forecast

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/margin"
	"github.com/gradregime/gradregime/regime/internal/hessian"
)

const (
	maxSuspects      = 4
	minSuspectSquare = 4  // times the mean square of the rows' deviations
	minKurtosis      = 30 // that of a feature in one example of 10
)

// A suspect is a direction along which few examples have any gradient.
//
// An example's Gauss-Newton matrix lies along its own gradient. So if the share p
// of examples holds all the variance along q, it holds all the curvature too, and
// each has L = qᵀHq/p. With normal residuals, the kurtosis along q is 3/p.
type suspect struct {
	direction []float64
	kurtosis  float64 // of one example's gradient
}

// suspect returns the direction of greatest kurtosis among those of the largest rows.
func (g *gathered) suspect() (rarest suspect, found bool) {
	d := &g.design
	var suspects []suspect
	for _, i := range g.largestRows() {
		direction := make([]float64, len(g.mean))
		d.Deviation(direction, g.view, i, g.mean)
		hessian.Normalise(direction)
		suspects = append(suspects, suspect{direction: direction})
	}
	if len(suspects) == 0 {
		return suspect{}, false
	}
	row, squares := make([]float64, len(g.mean)), make([][]float64, len(suspects))
	for i := range d.Rows {
		d.Deviation(row, g.view, i, g.mean)
		for k, s := range suspects {
			along := floats.Dot(row, s.direction)
			squares[k] = append(squares[k], d.Size(i)*along*along)
		}
	}
	for k := range suspects {
		excess := spread(squares[k]) - 2 // over a normal's; averaging into rows divides it
		suspects[k].kurtosis = 3 + excess*d.Examples/float64(d.Rows)
	}
	rarest = slices.MaxFunc(suspects, func(a, b suspect) int { return cmp.Compare(a.kurtosis, b.kurtosis) })
	return rarest, rarest.kurtosis > minKurtosis
}

func (g *gathered) largestRows() (indices []int) {
	least := minSuspectSquare * margin.Mean(g.squares)
	for i, square := range g.squares {
		if square > least {
			indices = append(indices, i)
		}
	}
	slices.SortStableFunc(indices, func(i, j int) int { return cmp.Compare(g.squares[j], g.squares[i]) })
	return indices[:min(len(indices), maxSuspects)]
}

// sharpness returns L, for one product. Root is √P, or nil.
func (s suspect) sharpness(ctx context.Context, source hessian.Source, root []float64) (float64, error) {
	length, product := 1.0, make([]float64, len(s.direction))
	if root != nil {
		floats.Mul(s.direction, root)
		length = hessian.Normalise(s.direction)
	}
	if err := hessian.NewMultiplier(source).Apply(ctx, product, s.direction); err != nil {
		return 0, err
	}
	return max(0, floats.Dot(product, s.direction)) * length * length * s.kurtosis / 3, nil
}
