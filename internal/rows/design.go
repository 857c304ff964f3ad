package rows

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
)

// Contract has the fields of estimator.Contract, which converts to it.
type Contract struct {
	RowSize      int
	RowSizes     []int
	Population   int
	Factor       float64
	Precondition []float64
	Weights      []float64
}

// Unweighted refuses Weights on behalf of the named function.
func (c Contract) Unweighted(function, remedy string) error {
	if len(c.Weights) == 0 {
		return nil
	}
	return check.Invalidf("Contract.Weights is set, which %s cannot honour: %s", function, remedy)
}

// StatesSize reports whether the size of the rows is given, and not left to the default.
func (c Contract) StatesSize() bool { return c.RowSize != 0 || len(c.RowSizes) > 0 }

// A Design is a checked Contract for the rows that are not empty. Its Factor is
// never 0, and its slices are nil where they would change nothing. Its Weights
// add up to Examples.
type Design struct {
	Contract
	Rows     int
	Examples float64 // in all rows together

	WeightUnit float64    // the mean of Contract.Weights over the examples, or 0 without them
	WeightSums WeightSums // zero where Weights is nil

	// sources gives the row of the sample to read for each of Rows, or is nil
	// if that is the row itself.
	sources []int
}

// For checks a view and its contract. It returns the view without its empty
// rows, of which at least minRows must be left.
func For(v View, c Contract, minRows int) (View, Design, error) {
	rows, cols := v.Dims()
	if err := cmp.Or(v.Err(), EnoughRows(rows, max(minRows, 1))); err != nil {
		return View{}, Design{}, err
	}
	d, err := NewDesign(c, rows, cols, minRows)
	if d.sources != nil {
		v = v.pick(d.sources)
	}
	return v, d, err
}

// EnoughRows requires rows ≥ least.
func EnoughRows(rows, least int) error {
	if rows < least {
		return check.Errorf(check.ErrTooFewRows, "%d given, at least %d needed", rows, least)
	}
	return nil
}

// NewDesign checks a contract for a sample of the given shape, in which at
// least minRows must have both examples and weight.
func NewDesign(c Contract, rows, cols, minRows int) (Design, error) {
	if err := cmp.Or(EnoughRows(rows, minRows), c.check(rows, cols)); err != nil {
		return Design{}, err
	}
	d := Design{Rows: rows, Contract: Contract{Population: c.Population, Factor: cmp.Or(c.Factor, 1)}}
	if len(c.Precondition) > 0 {
		d.Precondition = c.Precondition
	}
	if len(c.RowSizes) == 0 {
		d.RowSize = cmp.Or(c.RowSize, 1)
		d.Examples = float64(rows) * float64(d.RowSize)
	} else {
		d.setSizes(c.RowSizes)
	}
	if d.Rows < minRows {
		return Design{}, check.Errorf(check.ErrTooFewRows, "Contract.RowSizes leaves %d that are not empty, at least %d needed", d.Rows, minRows)
	}
	if len(c.Weights) > 0 {
		if err := d.setWeights(c.Weights, minRows); err != nil {
			return Design{}, err
		}
	}
	return d, d.FitsPopulation()
}

func (c Contract) check(rows, cols int) error {
	if err := cmp.Or(
		check.AtLeast("Contract.RowSize", c.RowSize, 0),
		check.AtLeast("Contract.Population", c.Population, 0),
		check.Finite("Contract.Factor", c.Factor),
		check.NoneNegative("Contract.RowSizes", c.RowSizes),
	); err != nil {
		return err
	}
	switch {
	case len(c.RowSizes) != 0 && c.RowSize != 0:
		return check.Invalidf("Contract.RowSize is %d and Contract.RowSizes is set too, must give one or the other", c.RowSize)
	case len(c.RowSizes) != 0 && len(c.RowSizes) != rows:
		return check.Invalidf("Contract.RowSizes has %d sizes for %d rows", len(c.RowSizes), rows)
	case len(c.Weights) != 0 && len(c.Weights) != rows:
		return check.Invalidf("Contract.Weights has %d weights for %d rows", len(c.Weights), rows)
	case len(c.Precondition) != 0 && len(c.Precondition) != cols:
		return check.Invalidf("Contract.Precondition has %d values for %d columns", len(c.Precondition), cols)
	}
	for i, w := range c.Weights {
		if w < 0 || !check.IsFinite(w) {
			return check.Invalidf("Contract.Weights[%d] is %v, must be finite and not negative", i, w)
		}
	}
	for j, p := range c.Precondition {
		if !check.IsFinite(p) {
			return check.Invalidf("Contract.Precondition[%d] is %v, must be finite", j, p)
		}
	}
	return nil
}

// setSizes drops the rows of size 0.
func (d *Design) setSizes(sizes []int) {
	d.RowSizes = sizes
	if slices.Contains(sizes, 0) {
		d.RowSizes, d.sources = make([]int, 0, len(sizes)), make([]int, 0, len(sizes))
		for i, size := range sizes {
			if size > 0 {
				d.RowSizes, d.sources = append(d.RowSizes, size), append(d.sources, i)
			}
		}
	}
	d.Rows = len(d.RowSizes)
	for _, size := range d.RowSizes {
		d.Examples += float64(size)
	}
}

// setWeights keeps a row of weight 0, which is still a draw. Its gradient is
// often 0/0, so another row is read in its place, to no effect.
func (d *Design) setWeights(given []float64, minRows int) error {
	weights, sources := make([]float64, d.Rows), make([]int, d.Rows)
	var weighty int
	for i := range weights {
		sources[i] = i
		if d.sources != nil {
			sources[i] = d.sources[i]
		}
		weights[i] = given[sources[i]]
		if weights[i] > 0 {
			weighty++
		}
	}
	if weighty < minRows {
		return check.Errorf(check.ErrTooFewRows, "Contract.Weights gives weight to %d, at least %d needed", weighty, minRows)
	}
	if weighty == 0 { // no row may be read
		d.Weights = weights
		return nil
	}
	heaviest := floats.MaxIdx(weights)
	unit, total, even := weights[heaviest], 0.0, true
	for i, w := range weights {
		even = even && w/d.Size(i) == unit/d.Size(heaviest)
		if w == 0 {
			sources[i], d.sources = sources[heaviest], sources
		}
		weights[i] = w / unit // so that the total cannot overflow
		total += weights[i]
	}
	d.WeightUnit = unit * (total / d.Examples)
	if !even {
		floats.Scale(d.Examples/total, weights)
		d.Weights = weights
		for i, w := range weights {
			d.WeightSums.Add(w, d.Size(i))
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

// Uniform reports whether all rows have one size and one weight.
func (d *Design) Uniform() bool { return d.RowSizes == nil && d.Weights == nil }

// Size returns rᵢ, the number of examples in row i.
func (d *Design) Size(i int) float64 {
	if d.RowSizes != nil {
		return float64(d.RowSizes[i])
	}
	return float64(d.RowSize)
}

// Weight returns the weight of row i in the mean, which without Weights is its size.
func (d *Design) Weight(i int) float64 {
	if d.Weights != nil {
		return d.Weights[i]
	}
	return d.Size(i)
}

// Leverage returns kᵢ, the weight of an example of row i beside the average.
// The rows ḡ + kᵢ(gᵢ − ḡ), unweighted, have the mean and to first order the
// variance of the weighted ones.
func (d *Design) Leverage(i int) float64 {
	if d.Weights != nil {
		return d.Weights[i] / d.Size(i)
	}
	return 1
}

// Deviation sets dst to kᵢ(gᵢ − mean). The row has Factor removed and Precondition
// applied, and so must the mean.
func (d *Design) Deviation(dst []float64, v View, i int, mean []float64) {
	v.row(dst, i)
	if d.Precondition != nil {
		floats.Mul(dst, d.Precondition)
	}
	leverage, factor := d.Leverage(i), d.Factor
	for j, g := range dst {
		dst[j] = leverage * (g/factor - mean[j])
	}
}

// EffectiveRows returns (Σr)²/Σr², the number of equal rows that are as informative.
func (d *Design) EffectiveRows() float64 {
	if d.RowSizes == nil {
		return float64(d.Rows)
	}
	var squares float64
	for _, size := range d.RowSizes {
		squares += float64(size) * float64(size)
	}
	return d.Examples * d.Examples / squares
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
