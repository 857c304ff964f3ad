package estimator

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// An Accumulator gives the results of [Measure] and [Mean] for rows that arrive
// a few at a time or on several workers, all taken at the same weights. It
// holds four float64 values a column and no rows, so it has no interval to
// give: pass its Moments to a [Monitor] for one, or use a [Probe].
//
// The zero value is empty and ready to use. An Accumulator must not be copied
// once used, nor used from two goroutines at once: give each worker its own,
// and Merge them.
type Accumulator struct {
	design rows.Design // Factor is that of the first rows; later ones are converted to it
	spread sweep.Spread

	// Buffers that outlive a Reset.
	reader       sweep.Reader
	precondition []float64
}

// Add adds the rows of s, of which there must be at least one. RowSize, RowSizes
// and Factor may change from call to call. The number of columns, Population
// and Precondition may not, and Weights are refused.
//
// After the first call Add allocates nothing, given samples of like shape with
// no empty rows.
func (a *Accumulator) Add(s Sample, c Contract) error {
	v, d, err := designOf(s, c, 0)
	if err := cmp.Or(rows.Contract(c).Unweighted("an Accumulator", "use Measure on all the rows"), err); err != nil {
		return err
	}
	if d.Rows == 0 || a.appendRows(v, d) {
		return nil
	}
	spread, err := a.reader.Read(v, d)
	if err != nil {
		return err
	}
	return a.absorb(spread, d)
}

const (
	maxAppendedRows = 8 // more are quicker measured apart and merged

	// The centre follows the mean every so many rows, so that an outlying first
	// row leaves no large sum behind.
	rowsBetweenCentres = 16
)

// appendRows is the quick way to add a few rows to others. It reports false, and
// changes nothing, wherever there may be an error to explain.
func (a *Accumulator) appendRows(v rows.View, d rows.Design) bool {
	_, cols := v.Dims()
	before, gain := a.design.Rows, a.design.Factor/d.Factor
	if before == 0 || d.Rows > maxAppendedRows || continues(a.design, len(a.spread.Centre), d, cols) != nil ||
		!check.IsNormal(gain) || !a.reader.Append(&a.spread, v, d, gain) {
		return false
	}
	a.design.Rows += d.Rows
	a.design.Examples += d.Examples
	if a.design.Rows/rowsBetweenCentres > before/rowsBetweenCentres {
		a.spread.Recentre()
	}
	return true
}

// Merge adds the rows that other has seen, under the conditions of Add. The
// result is that of adding them in order, up to rounding. Either accumulator
// may be empty.
func (a *Accumulator) Merge(other *Accumulator) error {
	if err := check.Present("other", other != nil); err != nil {
		return err
	}
	if other.design.Rows == 0 {
		return nil
	}
	return a.absorb(&other.spread, other.design)
}

func (a *Accumulator) absorb(spread *sweep.Spread, d rows.Design) error {
	if a.design.Rows == 0 {
		a.design = rows.Design{Rows: d.Rows, Examples: d.Examples, Contract: rows.Contract{
			Population: d.Population, Factor: d.Factor,
		}}
		if d.Precondition != nil {
			a.precondition = append(a.precondition[:0], d.Precondition...)
			a.design.Precondition = a.precondition
		}
		a.spread.Set(spread)
		return nil
	}
	merged := a.design
	merged.Rows += d.Rows
	merged.Examples += d.Examples
	gain := merged.Factor / d.Factor
	if err := continues(a.design, len(a.spread.Centre), d, len(spread.Centre)); err != nil {
		return err
	}
	if !check.IsNormal(gain) {
		return check.Errorf(ErrOutOfRange, "rows with Factor %v after others with Factor %v", d.Factor, merged.Factor)
	}
	if !a.spread.Merge(spread, gain, merged.Precondition) {
		return rows.ErrOverflow
	}
	a.design = merged
	return nil
}

// continues requires that the rows of next can join earlier ones.
func continues(earlier rows.Design, earlierCols int, next rows.Design, cols int) error {
	switch {
	case cols != earlierCols:
		return check.Invalidf("the rows have %d columns, earlier ones had %d", cols, earlierCols)
	case next.Population != earlier.Population:
		return check.Invalidf("Contract.Population is %d, earlier rows had %d", next.Population, earlier.Population)
	case !slices.Equal(next.Precondition, earlier.Precondition):
		return check.Invalidf("Contract.Precondition differs from that of earlier rows")
	case next.Rows > math.MaxInt-earlier.Rows:
		return check.Errorf(ErrOutOfRange, "%d rows after %d", next.Rows, earlier.Rows)
	}
	next.Examples += earlier.Examples
	return next.FitsPopulation()
}

// Reset empties the accumulator for the next step, keeping its memory.
func (a *Accumulator) Reset() { a.design = rows.Design{} }

// Moments returns what [Measure] would for all rows so far.
func (a *Accumulator) Moments() (Moments, error) {
	if err := rows.EnoughRows(a.design.Rows, 2); err != nil {
		return Moments{}, err
	}
	return momentsOf(a.design, a.spread.Sums(a.design.Precondition))
}

// Mean returns what the function [Mean] would for all rows so far.
func (a *Accumulator) Mean(dst []float64) ([]float64, error) {
	if err := rows.EnoughRows(a.design.Rows, 1); err != nil {
		return nil, err
	}
	mean := make([]float64, len(a.spread.Centre))
	a.spread.Mean(mean)
	return deliverMean(dst, mean, a.design)
}
