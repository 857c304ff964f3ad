package estimator

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/rows"
)

var probeFormat = encode.Format{Name: "Probe", Tag: "GRpr", Version: 2}

// MarshalBinary saves the probe and its goal, so that it can resume bit for bit.
//
// Version 2 is "GRpr", the byte 2, these little-endian fields, and a CRC-32 of
// all that. A field has 64 bits unless it says otherwise, and counts are integers.
//   - the three fields of the [Goal], and the Population
//   - the count of rows, the size of the largest, and the examples in each of the 16 groups
//   - Σa and √Σa², for the rows' parts a of the variance
//   - the looks so far, the round of the next, and the examples before this round
//   - the [StopReason], 512 fingerprints of rows of 32 bits each, and the count of columns
//   - the unit of the weights w, or 0 without Weights, and their total in each group
//   - Σw, Σq, Σq/r and Σqw/r, for rows of size r with q = w²/r
//   - the count of rows of weight 0
//   - with a value for each column: the mean of each group, Σqg/Σq, and any Precondition
//
// Version 1 had no Weights, and lacks the three lines on them.
func (p Probe) MarshalBinary() ([]byte, error) {
	return encode.Pack(probeFormat, probeHeader{probeHeaderV1{p.state, int64(p.cols())}, p.weights}, p.means, p.precondition)
}

type probeHeaderV1 struct {
	State   probeState
	Columns int64
}

type probeHeader struct {
	V1      probeHeaderV1
	Weights probeWeights
}

func (h probeHeaderV1) fits(values int) bool { return holdsVectors(values, groups+1, h.Columns) }

// unpackProbe reads either version. In the first, each row weighs its size.
func unpackProbe(data []byte) (probeHeader, []float64, error) {
	if _, version, err := probeFormat.Open(data); err != nil || version > 1 {
		return encode.Unpack[probeHeader, float64](probeFormat, data, func(h probeHeader, values int) bool { return h.V1.fits(values) })
	}
	h, values, err := encode.Unpack[probeHeaderV1, float64](probeFormat, data, probeHeaderV1.fits)
	m := float64(h.State.examples())
	weights := probeWeights{Sums: rows.WeightSums{W: m, Q: m, Q2: float64(h.State.Rows), Q3: m}}
	for group, count := range h.State.Examples {
		weights.Groups[group] = float64(count)
	}
	return probeHeader{h, weights}, values, err
}

// UnmarshalBinary restores a probe. Damaged data is an [ErrInvalidArgument], and
// changes nothing.
func (p *Probe) UnmarshalBinary(data []byte) error {
	header, values, err := unpackProbe(data)
	if err != nil {
		return err
	}
	state, cols := header.V1.State, int(header.V1.Columns)
	if !state.possible() || !header.Weights.possible(state.Rows) || (cols == 0) != (state.Rows == 0) || check.Data("", values) != nil {
		return probeFormat.Damaged("it holds impossible values")
	}
	*p = Probe{state: state, weights: header.Weights, means: values[:(groups+1)*cols]}
	if len(values) > (groups+1)*cols {
		p.precondition = values[(groups+1)*cols:]
	}
	return nil
}

// possible reports whether s is within the ranges that Add keeps.
func (s *probeState) possible() bool {
	if s.Batch > math.MaxInt || s.Budget > math.MaxInt || s.goal().check() != nil {
		return false
	}
	if s.Rows == 0 {
		return *s == probeState{Ratio: s.Ratio, Batch: s.Batch, Budget: s.Budget}
	}
	for group, count := range s.Examples {
		if !within(float64(count), 0, maxProbeExamples) || (count > 0) != (int64(group) < s.Rows) {
			return false
		}
	}
	m := s.examples()
	upTo := func(n, most int64) bool { return 0 <= n && n <= most }
	return upTo(s.Rows, m) && s.LargestRow > 0 && s.LargestRow <= m && upTo(s.RoundStart, m) &&
		upTo(s.Looks, s.Rows) && upTo(s.NextLook, s.Rows) && upTo(s.StopReason, int64(StopOutOfRange)) &&
		upTo(s.Population, math.MaxInt) && (s.Population == 0 || m <= s.Population) &&
		within(s.Squares, 0, 2*maxProbeSquares) && within(s.SquaresNorm, s.Squares/float64(s.Rows)/2, 2*s.Squares) && (s.SquaresNorm > 0) == (s.Squares > 0)
}

// possible reports whether w is within the ranges that Add keeps, after so many rows.
func (w *probeWeights) possible(rows int64) bool {
	for _, x := range append([]float64{w.Unit, w.Sums.W, w.Sums.Q, w.Sums.Q2, w.Sums.Q3}, w.Groups[:]...) {
		if !within(x, 0, math.MaxFloat64) {
			return false
		}
	}
	return 0 <= w.Unread && w.Unread <= rows
}

// MarshalJSON writes the checkpoint of MarshalBinary as a base64 string.
func (p Probe) MarshalJSON() ([]byte, error) { return encode.MarshalState(p) }

// UnmarshalJSON reverses MarshalJSON. Both {} and null change nothing.
func (p *Probe) UnmarshalJSON(data []byte) error { return encode.UnmarshalState(data, p) }
