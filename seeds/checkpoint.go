package seeds

import (
	"encoding/binary"
	"fmt"

	"github.com/gradregime/gradregime/internal/check"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/internal/pcg"
)

var generatorFormat = encode.Format{Name: "Generator", Tag: "GRGN", Version: 1}

const payloadSize = 32

// MarshalBinary returns a checkpoint from which [Generator.UnmarshalBinary]
// resumes the stream bit for bit, on any platform and in any later release. It
// fails only if g is nil. The 41 bytes, with integers little-endian, are:
//
//	0-3    the tag "GRGN"
//	4      the version, 1
//	5-20   the 128-bit state
//	21-36  the 128-bit increment, which is odd
//	37-40  the CRC-32 (IEEE) of bytes 0-36
//
// State and increment are "state" and "inc" of NumPy's bit_generator.state.
func (g *Generator) MarshalBinary() ([]byte, error) {
	if err := check.Present("generator", g != nil); err != nil {
		return nil, err
	}
	snapshot := *g // saving must not write to g, even to seed it
	stream := snapshot.seeded()
	return generatorFormat.Seal(appendUint128(appendUint128(nil, stream.State), stream.Increment)), nil
}

// UnmarshalBinary restores g from a checkpoint of [Generator.MarshalBinary].
// Data that is damaged, of another type or version, or holds an even increment
// gives estimator.ErrInvalidArgument and leaves g as it was.
func (g *Generator) UnmarshalBinary(data []byte) error {
	if err := check.Present("generator", g != nil); err != nil {
		return err
	}
	payload, err := generatorFormat.Open(data)
	if err != nil {
		return err
	}
	if len(payload) != payloadSize {
		return generatorFormat.Damaged(fmt.Sprintf("its payload has %d bytes, not %d", len(payload), payloadSize))
	}
	stream := pcg.Stream{State: readUint128(payload), Increment: readUint128(payload[payloadSize/2:])}
	if stream.Increment.Low%2 == 0 {
		return generatorFormat.Damaged("its increment is even")
	}
	g.stream = stream
	return nil
}

func appendUint128(data []byte, x pcg.Uint128) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, x.Low), x.High)
}

func readUint128(data []byte) pcg.Uint128 {
	return pcg.Uint128{Low: binary.LittleEndian.Uint64(data), High: binary.LittleEndian.Uint64(data[8:])}
}
