package lanczos

import (
	"context"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/regime/internal/hessian"
)

// An operator multiplies unit vectors by √P·H·√P.
type operator struct {
	multiplier *hessian.Multiplier
	root       []float64 // √P, or nil for ones
	scaled     []float64 // room for √P·q

	product []float64 // the latest
	largest float64   // the greatest length of a product
}

func newOperator(source hessian.Source, root []float64) *operator {
	return &operator{multiplier: hessian.NewMultiplier(source), root: root, scaled: make([]float64, len(root)), product: make([]float64, source.Dim())}
}

// multiply sets the product to that of q.
func (h *operator) multiply(ctx context.Context, q []float64) error {
	if h.root == nil {
		if err := h.multiplier.Apply(ctx, h.product, q); err != nil {
			return err
		}
		return h.record(h.multiplier.LargestProduct())
	}
	length := hessian.Stretch(h.scaled, 1, h.root, q)
	hessian.Divide(h.scaled, length)
	if err := h.multiplier.Apply(ctx, h.product, h.scaled); err != nil {
		return err
	}
	return h.record(hessian.Stretch(h.product, length, h.root, h.product))
}

func (h *operator) record(length float64) error {
	if !check.IsFinite(headroom * length) {
		return check.Errorf(check.ErrOutOfRange, "‖Hv‖ is %v for a unit vector v, with any preconditioner", length)
	}
	h.largest = max(h.largest, length)
	return nil
}

// headroom leaves room for the sums of a product and a block's other terms.
const headroom = 16

// unit returns the greatest length of a product, or more if that has no reciprocal.
func (h *operator) unit() float64 { return max(h.largest, 0x1p-1022) }
