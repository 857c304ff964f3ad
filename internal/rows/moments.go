package rows

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// Sums are the two numbers that a pass over the rows gives. With rᵢ examples
// in row gᵢ and its leverage kᵢ, both include the preconditioner and the
// factor. A sum that underflows must be given as the least positive float64,
// never as 0.
type Sums struct {
	Squares    float64 // Σ rᵢ‖kᵢ(gᵢ − ḡ)‖²
	MeanSquare float64 // ‖ḡ‖²
}

// Unbiased returns one example's variance V and the signal G, in the units of
// s, from n ≥ 2 rows that hold m of N examples:
//
//	V′ = Squares/(n − 1)    G = ‖ḡ‖² − (1 − m/N)·V′/m    V = V′(N − 1)/N
//
// It is linear in s, and so serves any quadratic form in place of ‖·‖².
func (d *Design) Unbiased(s Sums) (variance, signal float64) {
	variance = s.Squares / float64(d.Rows-1)
	signal = s.MeanSquare - (1-d.Drawn())*variance/d.Examples
	if d.Population > 0 {
		variance *= float64(d.Population-1) / float64(d.Population)
	}
	return variance, signal
}

// smallestSum is where squares lost to underflow could start to show in a sum.
const smallestSum = 0x1p-960

// Moments is [Design.Unbiased] with Factor removed and the range checked.
func (d *Design) Moments(s Sums) (exampleVariance, signal float64, err error) {
	variance, signal := d.Unbiased(s)
	variance, signal = variance/d.Factor/d.Factor, signal/d.Factor/d.Factor

	leading, result := s.Squares, variance
	if leading == 0 {
		leading, result = s.MeanSquare, signal
	}
	switch {
	case !check.IsFinite(variance) || !check.IsFinite(signal):
		return 0, 0, ErrOverflow
	case leading != 0 && (leading < smallestSum || math.Abs(result) < smallestSum):
		return 0, 0, errUnderflow
	}
	return variance, signal, nil
}

// ErrOverflow is the error for finite rows whose squares are not.
var ErrOverflow = check.Errorf(check.ErrOutOfRange, "the squares of the gradients overflow; scale them to below about 1e150")

var errUnderflow = check.Errorf(check.ErrOutOfRange, "the squares of the gradients underflow; scale them to above about 1e-144")

// WeightSums sum up weights wᵢ, in any unit, on rows of rᵢ examples. They are
// also part of a Probe's checkpoint.
type WeightSums struct {
	W  float64 // Σwᵢ
	Q  float64 // Σqᵢ, for qᵢ = wᵢ²/rᵢ
	Q2 float64 // Σqᵢ/rᵢ
	Q3 float64 // Σqᵢwᵢ/rᵢ
}

// Add adds a row, and returns its q.
func (s *WeightSums) Add(weight, size float64) (q float64) {
	q = weight * (weight / size)
	*s = WeightSums{s.W + weight, s.Q + q, s.Q2 + q/size, s.Q3 + q*(weight/size)}
	return q
}

// Shortfall returns the share by which V is expected to come out too low under
// Weights, since a heavy row draws the mean towards itself. For examples of
// unit variance and rows with the shares pᵢ of the weight,
//
//	Var ḡ = Σpᵢ²/rᵢ        E‖gᵢ − ḡ‖² = (1 − 2pᵢ)/rᵢ + Var ḡ
//
// and V/m should estimate the first.
func (d *Design) Shortfall() float64 {
	s := d.WeightSums
	if s.W == 0 || d.Census() {
		return 0
	}
	// Where one row has all the weight, the expected V/m is 0 or rounding error.
	const most = 1e6
	meanVariance := s.Q / s.W / s.W
	expected := d.Examples * (s.Q2 - 2*s.Q3/s.W + s.Q*meanVariance) / s.W / s.W / float64(d.Rows-1) // of V/m
	return max(0, meanVariance/max(expected, meanVariance/most)-1)
}
