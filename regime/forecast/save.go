package forecast

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
)

const version = 2

var savedWarnings = []Warning{
	WarnProductsDisagree, WarnCorrelatedRows, WarnIdenticalRows, WarnFewRowsDominate, WarnUnknownCurvatureExamples, WarnQuietRows, WarnAdamLeftOut,
}

// MarshalJSON writes an object with the keys version, curvatures, rows (the
// sample's coordinates along the modes), row_sizes, population, unresolved,
// loss, cross_entropy and warnings. Version 2 adds step_sum, curvature_examples, adam,
// weights, unresolved_overlap, plain (the moments with no preconditioner), row_size,
// spread and sharpness. Those with nothing to say are left out, and so is a
// curvature_examples of [AllExamples]; an unknown count is among the warnings.
func (s Spectrum) MarshalJSON() ([]byte, error) { return json.Marshal(s.sample) }

// UnmarshalJSON reverses MarshalJSON, and forecasts then keep their bits. It
// refuses what no survey could have written.
func (s *Spectrum) UnmarshalJSON(data []byte) error {
	var r rotated
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil {
		return check.Invalidf("the JSON is no Spectrum: %v", err)
	}
	if string(data) == "null" {
		return nil
	}
	if reflect.ValueOf(r).IsZero() {
		*s = Spectrum{}
		return nil
	}
	if bytes.Contains(data, []byte("null")) { // encoding/json would read it as 0
		return check.Invalidf("the JSON of a Spectrum holds null")
	}
	if err := r.check(); err != nil {
		return fmt.Errorf("%w, in the JSON of a Spectrum", err)
	}
	spectrum, err := newSpectrum(r)
	if err == nil {
		*s = spectrum
	}
	return err
}

// MarshalBinary writes the same bytes as MarshalJSON.
func (s Spectrum) MarshalBinary() ([]byte, error) { return s.MarshalJSON() }

// UnmarshalBinary reverses MarshalBinary.
func (s *Spectrum) UnmarshalBinary(data []byte) error { return s.UnmarshalJSON(data) }

func (r rotated) check() error {
	switch {
	case r.Version < 1 || r.Version > version:
		return check.Invalidf("version is %d, must be from 1 to %d", r.Version, version)
	case len(r.Rows) < minRows || len(r.Rows) > maxRows:
		return check.Invalidf("there are %d rows, must be from %d to %d", len(r.Rows), minRows, maxRows)
	case len(r.RowSizes) != len(r.Rows):
		return check.Invalidf("row_sizes has %d sizes for %d rows", len(r.RowSizes), len(r.Rows))
	case len(r.Curvatures) > (len(r.Rows)+1)*maxDepth:
		return check.Invalidf("there are %d curvatures, must be at most %d", len(r.Curvatures), (len(r.Rows)+1)*maxDepth)
	case r.Weights != nil && len(r.Weights) != len(r.Curvatures):
		return check.Invalidf("weights has %d values for %d curvatures", len(r.Weights), len(r.Curvatures))
	case r.CrossEntropy && r.Loss == 0:
		return check.Invalidf("cross_entropy is set with no loss")
	case !slices.IsSorted(r.Curvatures):
		return check.Invalidf("curvatures are out of order")
	}
	for i, row := range r.Rows {
		if len(row) != len(r.Curvatures) {
			return check.Invalidf("rows[%d] has %d values for %d curvatures", i, len(row), len(r.Curvatures))
		}
		if size := r.RowSizes[i]; size < 1 || size > 0x1p126 || size != math.Trunc(size) {
			return check.Invalidf("row_sizes[%d] is %v, must be a count of at least 1", i, size)
		}
	}
	for _, w := range r.Warnings {
		if !slices.Contains(savedWarnings, w) {
			return check.Invalidf("warnings holds %s, which no survey saves", glossary.Keys().String(w))
		}
	}
	if d := design(r.RowSizes, r.Population); d.Drawn() > 1 {
		return check.Invalidf("population is %d, but the rows hold %.0f examples", r.Population, d.Examples)
	}
	return cmp.Or(
		check.AtLeast("population", r.Population, 0), check.NonNegative("unresolved", r.Unresolved),
		check.NonNegative("loss", r.Loss), check.NonNegative("step_sum", r.StepSum),
		check.NonNegative("plain.signal", r.Plain.Signal), check.NonNegative("plain.variance", r.Plain.Variance),
		check.NonNegative("row_size", r.RowSize), check.NonNegative("spread", r.Spread),
		check.NonNegative("sharpness", r.Sharpness), check.AtLeast("curvature_examples", r.CurvatureExamples, 0), r.Adam.check(),
	)
}

func (a *adamSettings) check() error {
	if a == nil {
		return nil
	}
	if a.Beta2 < 0 || a.Beta2 >= 1 {
		return check.Invalidf("adam.beta2 is %v, must be at least 0 and below 1", a.Beta2)
	}
	return cmp.Or(check.AtLeast("adam.steps", a.Steps, 0), check.AtLeast("adam.batch", a.Batch, 1), check.NonNegative("adam.clip", a.Clip))
}
