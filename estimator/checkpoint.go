package estimator

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/sweep"
)

var (
	trackerFormat     = encode.Format{Name: "Tracker", Tag: "GRtr", Version: 2}
	accumulatorFormat = encode.Format{Name: "Accumulator", Tag: "GRac", Version: 1}
)

// MarshalBinary saves the tracker, so that it can resume bit for bit.
//
// Version 2 is "GRtr", the byte 2, fourteen little-endian 64-bit fields, and a
// CRC-32 of all that. The fields are 1 − decay; the counts of steps and of
// rows, as integers; Σdecay^age; Σwₜ²; the mean and standard deviation of V,
// then of G; their correlation; √Σ(wₜVₜ)²; and the last three fields of [Moments].
//
// Version 1 lacks those three, which open as 0. If its steps were preconditioned,
// add one more before asking for a verdict on a step size.
func (t Tracker) MarshalBinary() ([]byte, error) {
	return encode.Pack[trackerState, byte](trackerFormat, t.state)
}

// UnmarshalBinary restores a tracker, decay included. Damaged data is an
// [ErrInvalidArgument], and changes nothing.
func (t *Tracker) UnmarshalBinary(data []byte) error {
	if payload, version, err := trackerFormat.Open(data); err == nil && version == 1 {
		data = trackerFormat.Seal(slices.Concat(payload, make([]byte, 3*8)))
	}
	state, _, err := encode.Unpack[trackerState, byte](trackerFormat, data, nil)
	if err != nil {
		return err
	}
	if !state.possible() {
		return trackerFormat.Damaged("it holds impossible values")
	}
	t.state = state
	return nil
}

// MarshalJSON writes the checkpoint of MarshalBinary as a base64 string.
func (t Tracker) MarshalJSON() ([]byte, error) { return encode.MarshalState(t) }

// UnmarshalJSON reverses MarshalJSON. Both {} and null change nothing.
func (t *Tracker) UnmarshalJSON(data []byte) error { return encode.UnmarshalState(data, t) }

// holdsVectors reports whether so many values are n vectors, and perhaps a preconditioner.
func holdsVectors(values int, n, cols int64) bool {
	return 0 <= cols && cols <= int64(values) && (int64(values) == n*cols || int64(values) == (n+1)*cols)
}

type accumulatorHeader struct {
	Rows, Columns, Population int64
	Examples, Factor, Squares float64
}

func (h accumulatorHeader) possible() bool {
	return h.Rows >= 1 && h.Rows <= math.MaxInt && h.Population >= 0 && h.Population <= math.MaxInt &&
		h.Examples >= float64(h.Rows) && check.IsFinite(h.Examples) &&
		(h.Population == 0 || h.Examples <= float64(h.Population)) &&
		h.Factor != 0 && check.IsFinite(h.Factor) && h.Squares >= 0 && check.IsFinite(h.Squares)
}

// MarshalBinary saves the accumulator, so that it can resume bit for bit or be
// merged on another machine.
//
// Version 1 is "GRac", the byte 1, little-endian 64-bit fields, and a CRC-32 of
// all that. An empty accumulator has no fields. Otherwise they are the counts
// of rows and columns and the Population, as integers; the count of examples,
// the Factor and Σrᵢ‖gᵢ − ḡ‖²; then, with a value for each column, a centre c,
// Σrᵢ(gᵢ − c), and the Precondition if there is one.
func (a Accumulator) MarshalBinary() ([]byte, error) {
	d := a.design
	if d.Rows == 0 {
		return accumulatorFormat.Seal(nil), nil
	}
	header := accumulatorHeader{int64(d.Rows), int64(len(a.spread.Centre)), int64(d.Population), d.Examples, d.Factor, a.spread.Squares}
	return encode.Pack(accumulatorFormat, header, a.spread.Centre, a.spread.Sum, d.Precondition)
}

// UnmarshalBinary restores an accumulator. Damaged data is an
// [ErrInvalidArgument], and changes nothing.
func (a *Accumulator) UnmarshalBinary(data []byte) error {
	if slices.Equal(data, accumulatorFormat.Seal(nil)) {
		a.Reset()
		return nil
	}
	header, values, err := encode.Unpack[accumulatorHeader, float64](accumulatorFormat, data, func(h accumulatorHeader, values int) bool {
		return h.Columns > 0 && holdsVectors(values, 2, h.Columns)
	})
	if err != nil {
		return err
	}
	if !header.possible() || check.Data("", values) != nil {
		return accumulatorFormat.Damaged("it holds impossible values")
	}
	d, cols := rows.Design{Rows: int(header.Rows), Examples: header.Examples}, int(header.Columns)
	d.Population, d.Factor = int(header.Population), header.Factor
	if len(values) > 2*cols {
		d.Precondition = values[2*cols:]
	}
	a.Reset()
	return a.absorb(&sweep.Spread{Centre: values[:cols], Sum: values[cols : 2*cols], Weight: d.Examples, Squares: header.Squares}, d)
}

// MarshalJSON writes the checkpoint of MarshalBinary as a base64 string.
func (a Accumulator) MarshalJSON() ([]byte, error) { return encode.MarshalState(a) }

// UnmarshalJSON reverses MarshalJSON. Both {} and null change nothing.
func (a *Accumulator) UnmarshalJSON(data []byte) error { return encode.UnmarshalState(data, a) }
