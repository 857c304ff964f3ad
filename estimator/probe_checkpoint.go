package estimator

import (
	"math"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
)

var probeFormat = encode.Format{Name: "Probe", Tag: "GRpr", Version: 1}

// MarshalBinary saves the probe and its goal, so that it can resume bit for bit.
//
// Version 1 is "GRpr", the byte 1, little-endian 64-bit fields, and a CRC-32 of
// all that. The fields, of which the counts are integers, are the three of the
// [Goal]; the Population; the count of rows and the size of the largest; the
// examples in each of the 16 groups; Σw and √Σw²; the looks so far, the round of
// the next, and the examples before this round; the [StopReason]; 512 fingerprints
// of rows, of 32 bits each; the count of columns; and then, with a value for each column, the mean of each group, the
// mean of all, and the Precondition if there is one.
func (p Probe) MarshalBinary() ([]byte, error) {
	return encode.Pack(probeFormat, probeHeader{p.state, int64(p.cols())}, p.means, p.precondition)
}

type probeHeader struct {
	State   probeState
	Columns int64
}

// UnmarshalBinary restores a probe. Damaged data is an [ErrInvalidArgument], and
// changes nothing.
func (p *Probe) UnmarshalBinary(data []byte) error {
	header, values, err := encode.Unpack[probeHeader, float64](probeFormat, data, func(h probeHeader, values int) bool {
		return holdsVectors(values, groups+1, h.Columns)
	})
	if err != nil {
		return err
	}
	cols := int(header.Columns)
	if !header.State.possible() || (cols == 0) != (header.State.Rows == 0) || check.Data("", values) != nil {
		return probeFormat.Damaged("it holds impossible values")
	}
	*p = Probe{state: header.State, means: values[:(groups+1)*cols]}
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
		within(s.SumW, 0, 2*maxProbeSquares) && within(s.NormW, s.SumW/float64(s.Rows)/2, 2*s.SumW) && (s.NormW > 0) == (s.SumW > 0)
}

// MarshalJSON writes the checkpoint of MarshalBinary as a base64 string.
func (p Probe) MarshalJSON() ([]byte, error) { return encode.MarshalState(p) }

// UnmarshalJSON reverses MarshalJSON. Both {} and null change nothing.
func (p *Probe) UnmarshalJSON(data []byte) error { return encode.UnmarshalState(data, p) }
