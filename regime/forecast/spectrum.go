package forecast

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/rows"
)

const minEffectiveRows = 8

// A Spectrum is the result of a [Survey]: how the gradient and its noise are
// spread over the curvatures of the loss. It never changes, so it is safe for
// concurrent use. It survives JSON and gob, in a size that does not depend on
// the model's. The zero value gives an error where it is used.
type Spectrum struct {
	sample  rotated
	modes   []mode
	tracked []mode // those, and last the unresolved part as a mode of no curvature

	top       float64 // the greatest |λ|
	norms     norms   // over the modes, with each signal counted by its size
	allowance allowance
	warnings  warnings // those that touch every forecast
}

// A mode stands for all the directions of about its curvature, which need not be an
// eigenvalue of the Hessian.
type mode struct {
	curvature, weight         float64 // λ and w
	signal, variance, overlap sampled // G, V and gw
}

// rotated is a sample with a column for each mode. It is all that a Spectrum
// needs to keep.
type rotated struct {
	Version      int         `json:"version,omitzero"`
	Curvatures   []float64   `json:"curvatures,omitzero"`
	Rows         [][]float64 `json:"rows,omitzero"`
	RowSizes     []float64   `json:"row_sizes,omitzero"`
	Population   int         `json:"population,omitzero"`
	Unresolved   float64     `json:"unresolved,omitzero"` // the most signal that may have no curvature
	Loss         float64     `json:"loss,omitzero"`
	CrossEntropy bool        `json:"cross_entropy,omitzero"`
	Warnings     warnings    `json:"warnings,omitzero"` // those that cannot be worked out from the rest

	// Version 2 added these.
	StepSum           float64       `json:"step_sum,omitzero"`
	CurvatureExamples int           `json:"curvature_examples,omitzero"` // 0 is all, unless a warning says unknown
	Adam              *adamSettings `json:"adam,omitzero"`
	Weights           []float64     `json:"weights,omitzero"` // Options.Parameters, along the modes
	UnresolvedOverlap float64       `json:"unresolved_overlap,omitzero"`
	Plain             norms         `json:"plain,omitzero"`
	RowSize           float64       `json:"row_size,omitzero"`  // the mean, before folding
	Spread            float64       `json:"spread,omitzero"`    // of those rows' squared norms
	Sharpness         float64       `json:"sharpness,omitzero"` // of the sharpest example found
}

func newSpectrum(r rotated) (Spectrum, error) {
	s, t := Spectrum{sample: r}, student(len(r.Rows))
	for j := range r.Curvatures {
		m := r.mode(j, t)
		if m.signal.overflowed() || m.variance.overflowed() {
			return Spectrum{}, rows.ErrOverflow
		}
		s.tracked, s.top = append(s.tracked, m), max(s.top, math.Abs(m.curvature))
		s.norms.Signal += math.Abs(m.signal.estimate)
		s.norms.Variance += m.variance.estimate
	}
	s.tracked = append(s.tracked, mode{signal: sampled{estimate: r.Unresolved}, overlap: sampled{estimate: r.UnresolvedOverlap}})
	s.modes = s.tracked[:len(r.Curvatures)]
	s.allowance = allowance{loss: r.Loss, stepSum: r.StepSum, slope: s.norms.Signal}

	s.warnings.add(r.Warnings...)
	d := design(r.RowSizes, r.Population)
	s.warnings.addIf(r.Loss == 0, WarnUnknownLoss)
	s.warnings.addIf(d.Rows < maxRows && d.Drawn() < 1, WarnTooFewRows)
	s.warnings.addIf(d.Examples*d.Examples < minEffectiveRows*floats.Dot(r.RowSizes, r.RowSizes) && !d.Census(), WarnTooFewRows)
	return s, nil
}

func (s Spectrum) check() error {
	if s.sample.Rows == nil {
		return check.Invalidf("Spectrum is the zero value, must come from Survey")
	}
	return nil
}

// mode returns the moments of column j, with the errors that leaving out a row at a
// time reveals, times Student's t.
func (r rotated) mode(j int, t float64) mode {
	m, column := mode{curvature: r.Curvatures[j]}, make([]float64, len(r.Rows))
	for i, row := range r.Rows {
		column[i] = row[j]
	}
	if r.Weights != nil {
		m.weight = r.Weights[j]
	}
	signals, variances, overlaps := make([]float64, len(column)), make([]float64, len(column)), make([]float64, len(column))
	for i := range column {
		mean, variance, signal := moments(without(column, i), without(r.RowSizes, i), 0)
		signals[i], variances[i], overlaps[i] = signal, variance, mean*m.weight
	}

	// The mean is exact once every example is drawn, but the variance only once
	// every example is a row of its own.
	d, n := design(r.RowSizes, r.Population), float64(len(column))
	unseenExamples, unseenRows := 1-d.Drawn(), 1.0
	if r.Population > 0 {
		unseenRows -= n / float64(r.Population)
	}
	mean, variance, signal := moments(column, r.RowSizes, r.Population)
	m.signal = newSampled(signal, signals, t*math.Sqrt(unseenExamples*(n-1)/n))
	m.overlap = newSampled(mean*m.weight, overlaps, t*math.Sqrt(unseenExamples*(n-1)/n))
	m.variance = newSampled(variance, variances, t*math.Sqrt(unseenRows*(n-1)/n))
	return m
}

func without(values []float64, i int) []float64 { return slices.Concat(values[:i], values[i+1:]) }

func design(sizes []float64, population int) rows.Design {
	d := rows.Design{Contract: rows.Contract{Population: population, Factor: 1}, Rows: len(sizes)}
	for _, size := range sizes {
		d.Examples += size
	}
	return d
}

// moments returns the mean, V and G of one column.
func moments(column, sizes []float64, population int) (mean, variance, signal float64) {
	d := design(sizes, population)
	var squares float64
	for i, x := range column {
		mean += sizes[i] / d.Examples * x
	}
	for i, x := range column {
		squares += sizes[i] * (x - mean) * (x - mean)
	}
	variance, signal = d.Unbiased(rows.Sums{Squares: squares, MeanSquare: mean * mean})
	return mean, variance, signal
}
