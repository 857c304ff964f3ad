package rows

import (
	"cmp"
	"math"

	"github.com/gradregime/gradregime/internal/check"
)

// Contract has the fields of estimator.Contract, which converts to it.
type Contract struct {
	RowSize      int
	RowSizes     []int
	Population   int
	Factor       float64
	Precondition []float64
}

// A Design is a checked Contract, with RowSize and Factor never 0.
type Design struct {
	Contract
	Rows     int
	Examples float64 // in all rows together
}

// For checks a view, which needs at least minRows, and its contract.
func For(v View, c Contract, minRows int) (Design, error) {
	rows, cols := v.Dims()
	if err := cmp.Or(v.Err(), EnoughRows(rows, minRows)); err != nil {
		return Design{}, err
	}
	return NewDesign(c, rows, cols)
}

// EnoughRows requires rows ≥ least.
func EnoughRows(rows, least int) error {
	if rows < least {
		return check.Errorf(check.ErrTooFewRows, "%d given, at least %d needed", rows, least)
	}
	return nil
}

// NewDesign checks a contract for a sample of the given shape.
func NewDesign(c Contract, rows, cols int) (Design, error) {
	if err := cmp.Or(
		check.AtLeast("Contract.RowSize", c.RowSize, 0),
		check.AtLeast("Contract.Population", c.Population, 0),
		check.Finite("Contract.Factor", c.Factor),
		checkPrecondition(c.Precondition, cols),
	); err != nil {
		return Design{}, err
	}
	d := Design{Contract: c, Rows: rows}
	d.RowSize, d.Factor = cmp.Or(c.RowSize, 1), cmp.Or(c.Factor, 1)
	if len(c.Precondition) == 0 {
		d.Precondition = nil
	}
	switch {
	case len(c.RowSizes) == 0:
		d.RowSizes, d.Examples = nil, float64(rows)*float64(d.RowSize)
	case c.RowSize != 0:
		return Design{}, check.Invalidf("Contract.RowSize is %d and Contract.RowSizes is set too, must give one or the other", c.RowSize)
	case len(c.RowSizes) != rows:
		return Design{}, check.Invalidf("Contract.RowSizes has %d sizes for %d rows", len(c.RowSizes), rows)
	}
	for i, size := range d.RowSizes {
		if size < 1 {
			return Design{}, check.Invalidf("Contract.RowSizes[%d] is %d, must be at least 1", i, size)
		}
		d.Examples += float64(size)
	}
	return d, d.FitsPopulation()
}

func checkPrecondition(precondition []float64, cols int) error {
	if len(precondition) != 0 && len(precondition) != cols {
		return check.Invalidf("Contract.Precondition has %d values for %d columns", len(precondition), cols)
	}
	for j, p := range precondition {
		if !check.IsFinite(p) {
			return check.Invalidf("Contract.Precondition[%d] is %v, must be finite", j, p)
		}
	}
	return nil
}

// FitsPopulation requires the rows to hold no more examples than there are.
func (d *Design) FitsPopulation() error {
	if d.Drawn() > 1 {
		return check.Invalidf("Contract.Population is %d, but the rows hold %.0f examples drawn without replacement", d.Population, d.Examples)
	}
	return nil
}

// Size returns the number of examples in row i.
func (d *Design) Size(i int) float64 {
	if d.RowSizes != nil {
		return float64(d.RowSizes[i])
	}
	return float64(d.RowSize)
}

// Drawn returns the share of the population that the rows hold, or 0 when
// sampling is with replacement.
func (d *Design) Drawn() float64 {
	if d.Population == 0 {
		return 0
	}
	return d.Examples / float64(d.Population)
}

// Census reports whether the rows are the whole population, an example each,
// so that the moments are exact.
func (d *Design) Census() bool { return d.Rows == d.Population }

// Sums are the two numbers that a pass over the rows gives. With rᵢ examples
// in row gᵢ and ḡ weighted by them, both include the preconditioner and the
// factor. A sum that underflows must be given as the least positive float64,
// never as 0.
type Sums struct {
	Squares    float64 // Σ rᵢ‖gᵢ − ḡ‖²
	MeanSquare float64 // ‖ḡ‖²
}

// smallestSum is where squares lost to underflow could start to show in a sum.
const smallestSum = 0x1p-960

// Moments returns V and G for two or more rows.
func (d *Design) Moments(s Sums) (exampleVariance, signal float64, err error) {
	variance := s.Squares / float64(d.Rows-1)
	signal = s.MeanSquare - (1-d.Drawn())*variance/d.Examples
	if d.Population > 0 {
		variance *= float64(d.Population-1) / float64(d.Population)
	}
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
