package hessian

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
)

// checkFaults looks for the faults of a caller's function that give products
// which agree with each other perfectly, and are wrong. It is told the size of
// the first product.
func (m *Multiplier) checkFaults(ctx context.Context, size float64) error {
	if size == 0 {
		if err := m.checkWrites(ctx); err != nil {
			return err
		}
	}
	if m.source.grad != nil {
		return m.checkRounding(ctx)
	}
	return nil
}

// checkWrites tells a Hessian that is zero from a function that leaves dst
// alone. It hands over −0, which adds as 0 does and is gone after any write of 0.
func (m *Multiplier) checkWrites(ctx context.Context) error {
	f, name := m.source.product, "product"
	for i := range m.argument {
		m.argument[i] = 1 + math.Mod(float64(i)*math.Phi, 1) // positive, so that 0·v is +0, and irregular
	}
	Normalise(m.argument)
	if f == nil {
		f, name = m.source.grad, "grad"
		floats.AddScaledTo(m.argument, m.source.weights, m.source.spacing, m.argument)
	}
	dst := slices.Repeat([]float64{math.Copysign(0, -1)}, m.source.dim)
	if err := cmp.Or(f(dst, m.argument), ctx.Err()); err != nil {
		return err
	}
	if slices.ContainsFunc(dst, func(x float64) bool { return x != 0 || !math.Signbit(x) }) {
		return nil
	}
	return check.Invalidf("%s wrote nothing to its first argument: set its elements, as copy(dst, result) does, since dst = result changes only the function's own variable", name)
}

// coarseShare of a weight is at least four times the gap between bfloat16 values.
const coarseShare = 1.0 / 32

// checkRounding looks for a gradient that does not follow moves as small as the
// spacing. It moves all weights by one share of themselves, so that none is
// spared by being near 0. Rounding shows as a slope that is steady over a few
// percent, to within a factor of 1.5, and under half or over twice that at the spacing.
func (m *Multiplier) checkRounding(ctx context.Context) error {
	share := m.source.spacing / floats.Norm(m.source.weights, 2)
	if !(share < coarseShare) {
		return nil
	}
	var slopes [3]float64
	for i, share := range [...]float64{share, coarseShare, 2 * coarseShare} {
		var err error
		slopes[i], err = m.slope(ctx, share)
		if errors.Is(err, check.ErrNonFinite) {
			return nil // the loss need not be defined so far away
		}
		if err != nil {
			return err
		}
	}
	fine, coarse, coarser := slopes[0], slopes[1], slopes[2]
	steady := max(coarse, coarser) < 1.5*min(coarse, coarser)
	switch {
	case steady && fine < coarse/2:
		return m.lostInRounding()
	case steady && fine > 2*coarse: // a few weights have jumped, or a kink has been crossed
		return m.checkHalfPrecision(ctx)
	}
	return nil
}

// checkHalfPrecision looks for a grad that makes its own copy of the weights in
// bfloat16 or float16. Rounding them beforehand then changes nothing at all.
func (m *Multiplier) checkHalfPrecision(ctx context.Context) error {
	copy(m.argument, m.source.weights)
	if err := m.call(ctx, m.source.grad, "grad", m.coarse); err != nil {
		return err
	}
	for _, format := range [...]struct{ bits, leastExponent int }{{8, -125}, {11, -13}} {
		for i, w := range m.source.weights {
			_, exponent := math.Frexp(w)
			lastPlace := math.Ldexp(1, max(exponent, format.leastExponent)-format.bits)
			m.argument[i] = math.RoundToEven(w/lastPlace) * lastPlace
		}
		moved := !slices.Equal(m.argument, m.source.weights)
		if err := m.call(ctx, m.source.grad, "grad", m.behind); err != nil {
			return err
		}
		if moved && slices.Equal(m.behind, m.coarse) {
			return m.lostInRounding()
		}
	}
	return nil
}

func (m *Multiplier) lostInRounding() error {
	return check.Invalidf("the spacing %v is lost in rounding: grad does not follow so small a move of the weights. "+
		"Keep weights and gradients in float32 or wider, not bfloat16 or float16, or use a larger spacing, or Products", m.source.spacing)
}

// slope returns ‖∇f(w + sw) − ∇f(w − sw)‖/s, for s = share.
func (m *Multiplier) slope(ctx context.Context, share float64) (float64, error) {
	at := func(dst []float64, share float64) error {
		floats.AddScaledTo(m.argument, m.source.weights, share, m.source.weights)
		if err := check.Data("weights", m.argument); err != nil {
			return err
		}
		return m.call(ctx, m.source.grad, "grad", dst)
	}
	if err := at(m.coarse, share); err != nil {
		return 0, err
	}
	if err := at(m.behind, -share); err != nil {
		return 0, err
	}
	return floats.Distance(m.coarse, m.behind, 2) / share, nil
}
