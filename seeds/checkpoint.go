package seeds

import (
	"cmp"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/pcg"
)

var (
	generatorFormat = encode.Format{Name: "Generator", Tag: "GRGN", Version: 1}
	sequenceFormat  = encode.Format{Name: "Sequence", Tag: "GRSQ", Version: 1}
)

type generatorPayload struct{ StateLow, StateHigh, IncrementLow, IncrementHigh uint64 }

type sequencePayload struct {
	Pool     [poolSize]uint32
	Constant uint32
	Spawned  uint64
}

// MarshalBinary returns a checkpoint from which [Generator.UnmarshalBinary]
// resumes the stream bit for bit, on any platform and in any later release.
// The 41 bytes, with integers little-endian, are:
//
//	0-3    the tag "GRGN"
//	4      the version, 1
//	5-20   the 128-bit state
//	21-36  the 128-bit increment, which is odd
//	37-40  the CRC-32 (IEEE) of bytes 0-36
//
// State and increment are "state" and "inc" of NumPy's bit_generator.state.
func (g Generator) MarshalBinary() ([]byte, error) {
	s := g.seeded()
	return encode.Pack[generatorPayload, byte](generatorFormat, generatorPayload{s.State.Low, s.State.High, s.Increment.Low, s.Increment.High})
}

// UnmarshalBinary restores g from a checkpoint of [Generator.MarshalBinary].
// Data that is damaged, of another type or version, or holds an even increment
// gives estimator.ErrInvalidArgument and leaves g as it was.
func (g *Generator) UnmarshalBinary(data []byte) error {
	p, _, err := encode.Unpack[generatorPayload, byte](generatorFormat, data, nil)
	if err := cmp.Or(check.Present("generator", g != nil), err); err != nil {
		return err
	}
	if p.IncrementLow%2 == 0 {
		return generatorFormat.Damaged("its increment is even")
	}
	g.stream.State = pcg.Uint128{Low: p.StateLow, High: p.StateHigh}
	g.stream.Increment = pcg.Uint128{Low: p.IncrementLow, High: p.IncrementHigh}
	return nil
}

// MarshalJSON writes the checkpoint of [Generator.MarshalBinary] as a base64 string.
func (g Generator) MarshalJSON() ([]byte, error) { return encode.MarshalState(g) }

// UnmarshalJSON reverses MarshalJSON. Both {} and null change nothing.
func (g *Generator) UnmarshalJSON(data []byte) error { return encode.UnmarshalState(data, g) }

// MarshalBinary returns a checkpoint from which [Sequence.UnmarshalBinary]
// restores the same generator and the same children to come, on any platform and
// in any later release. The 37 bytes, with integers little-endian, are:
//
//	0-3    the tag "GRSQ"
//	4      the version, 1
//	5-20   the four 32-bit words of the pool
//	21-24  the running constant of the hash that filled it, which is odd
//	25-32  the number of children spawned
//	33-36  the CRC-32 (IEEE) of bytes 0-32
//
// The words and the number are "pool" and "n_children_spawned" of NumPy's SeedSequence.
func (s Sequence) MarshalBinary() ([]byte, error) {
	seeded := s.seeded()
	return encode.Pack[sequencePayload, byte](sequenceFormat, sequencePayload{seeded.pool, seeded.input.constant, s.spawned})
}

// UnmarshalBinary restores s from a checkpoint of [Sequence.MarshalBinary].
// Data that is damaged, of another type or version, or holds an even constant
// gives estimator.ErrInvalidArgument and leaves s as it was.
func (s *Sequence) UnmarshalBinary(data []byte) error {
	p, _, err := encode.Unpack[sequencePayload, byte](sequenceFormat, data, nil)
	if err := cmp.Or(check.Present("sequence", s != nil), err); err != nil {
		return err
	}
	if p.Constant%2 == 0 {
		return sequenceFormat.Damaged("its constant is even")
	}
	*s = Sequence{pool: p.Pool, input: hash{p.Constant, inputMultiplier}, spawned: p.Spawned}
	return nil
}

// MarshalJSON writes the checkpoint of [Sequence.MarshalBinary] as a base64 string.
func (s Sequence) MarshalJSON() ([]byte, error) { return encode.MarshalState(s) }

// UnmarshalJSON reverses MarshalJSON. Both {} and null change nothing.
func (s *Sequence) UnmarshalJSON(data []byte) error { return encode.UnmarshalState(data, s) }
