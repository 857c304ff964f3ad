package estimator

import (
	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

// Measure returns unbiased estimates of the two quantities of Equation 13.1
// from two or more rows. For n rows gᵢ of rᵢ examples each, m = Σrᵢ in all, and
// their mean ḡ weighted by rᵢ,
//
//	V = Σrᵢ‖gᵢ − ḡ‖²/(n − 1)        G = ‖ḡ‖² − V/m
//
// Without replacement from N examples, G subtracts only (1 − m/N)·V/m, and V is
// then multiplied by (N − 1)/N. Both are exact when the rows are all N examples.
//
// The second term of G matters. Without it V/G could never read much above m,
// however noisy the gradients.
//
// Measure reads the sample once, or twice with c.Weights, on up to GOMAXPROCS
// workers, and reads again only those parts whose first row is a far outlier. It
// adds in float64, and a common offset costs it no accuracy. The bits of the
// result do not depend on GOMAXPROCS or on alignment.
//
// NaN or ±Inf in the rows is an [ErrNonFinite] that gives the row and column.
// Gradients above about 1e150 or below about 1e-144, whose squares float64
// cannot hold, are an [ErrOutOfRange].
func Measure(s Sample, c Contract) (Moments, error) {
	v, d, err := designOf(s, c, 2)
	if err != nil {
		return Moments{}, err
	}
	sums, err := sweep.Measure(v, d, nil)
	if err != nil {
		return Moments{}, err
	}
	return momentsOf(d, sums)
}

// Mean returns ḡ = Σrᵢgᵢ/Σrᵢ, the estimate of the gradient from one or more
// rows, with c.Factor removed and c.Precondition applied. With c.Weights it
// weights by those. It is stored in dst, which must be nil or have a value for
// each column.
//
// Non-finite and huge rows are errors, as in [Measure].
func Mean(dst []float64, s Sample, c Contract) ([]float64, error) {
	d, _, mean, err := sumsAndMean(s, c, 1)
	if err != nil {
		return nil, err
	}
	return deliverMean(dst, mean, d)
}

// MeasureMean returns the results of [Measure] and of [Mean] from one pass over
// the rows. It is for a training loop, which needs both.
func MeasureMean(dst []float64, s Sample, c Contract) (Moments, []float64, error) {
	d, sums, mean, err := sumsAndMean(s, c, 2)
	if err != nil {
		return Moments{}, nil, err
	}
	moments, err := momentsOf(d, sums)
	if err != nil {
		return Moments{}, nil, err
	}
	if mean, err = deliverMean(dst, mean, d); err != nil {
		return Moments{}, nil, err
	}
	return moments, mean, nil
}

func sumsAndMean(s Sample, c Contract, minRows int) (rows.Design, rows.Sums, []float64, error) {
	v, d, err := designOf(s, c, minRows)
	if err != nil {
		return d, rows.Sums{}, nil, err
	}
	_, cols := v.Dims()
	mean := make([]float64, cols)
	sums, err := sweep.Measure(v, d, mean)
	return d, sums, mean, err
}

// deliverMean applies the contract to the mean of the rows as stored, and delivers it.
func deliverMean(dst, mean []float64, d rows.Design) ([]float64, error) {
	for j := range mean {
		if d.Precondition != nil {
			mean[j] *= d.Precondition[j]
		}
		mean[j] /= d.Factor
		if !check.IsFinite(mean[j]) {
			return nil, check.Errorf(ErrOutOfRange, "the mean of column %d, with Contract.Factor %v", j, d.Factor)
		}
	}
	return deliver(dst, mean)
}

// deliver copies a value for each column to dst, or returns them if it is nil.
// They are kept apart from dst until then, so that an error changes nothing.
func deliver(dst, values []float64) ([]float64, error) {
	if dst == nil {
		return values, nil
	}
	if len(dst) != len(values) {
		return nil, check.Invalidf("dst has %d values for %d columns", len(dst), len(values))
	}
	copy(dst, values)
	return dst, nil
}
