package estimator

import (
	"math"
	"slices"

	"github.com/gradregime/gradregime/internal/encode"
)

var monitorFormat = encode.Format{Name: "Monitor", Tag: "GRmo", Version: 1}

// MarshalBinary saves the monitor, so that it can resume bit for bit.
//
// Version 1 is "GRmo", the byte 1, little-endian 64-bit fields, and a CRC-32 of
// all that. An empty monitor has no fields. Otherwise they are the running mean
// of ln V; two 32-bit masks, of the last 20 steps that had no variance and of
// those among them with a signal; and then eleven for each block of steps, oldest
// first: its counts of steps and of rows, as integers; its means of V and G; the
// sums of products VV, GG and VG about them; that running mean before its first
// step; and the last three fields of [Moments].
func (m Monitor) MarshalBinary() ([]byte, error) {
	if m.count == 0 {
		return monitorFormat.Seal(nil), nil
	}
	return encode.Pack(monitorFormat, monitorHeader{m.logLevel, m.passedOver}, m.blocks[:m.count])
}

type monitorHeader struct {
	LogLevel   float64
	PassedOver passedOver
}

// UnmarshalBinary restores a monitor. Damaged data is an [ErrInvalidArgument],
// and changes nothing.
func (m *Monitor) UnmarshalBinary(data []byte) error {
	if slices.Equal(data, monitorFormat.Seal(nil)) {
		m.Reset()
		return nil
	}
	header, blocks, err := encode.Unpack[monitorHeader, block](monitorFormat, data, func(_ monitorHeader, blocks int) bool {
		return 0 < blocks && blocks < maxBlocks
	})
	if err != nil {
		return err
	}
	saved := Monitor{logLevel: header.LogLevel, passedOver: header.PassedOver, count: len(blocks)}
	copy(saved.blocks[:], blocks)
	if !saved.possible() {
		return monitorFormat.Damaged("it holds impossible values")
	}
	*m = saved
	return nil
}

// possible reports whether a monitor with steps is one that Add could have left.
func (m *Monitor) possible() bool {
	length, run := int64(1), 0
	var steps, rows int64
	for i := m.count - 1; i >= 0; i-- {
		b := m.blocks[i]
		if b.Steps == 2*length && run > 0 {
			length, run = b.Steps, 0
		}
		run++
		if b.Steps != length || run > blocksPerLength || !b.possible() || b.Rows > math.MaxInt-rows {
			return false
		}
		steps, rows = steps+b.Steps, rows+b.Rows
	}
	return steps <= maxMonitorSteps && within(m.logLevel, -750, 710) && m.passedOver.All|m.passedOver.WithSignal <= last20
}

// MarshalJSON writes the checkpoint of MarshalBinary as a base64 string.
func (m Monitor) MarshalJSON() ([]byte, error) { return encode.MarshalState(m) }

// UnmarshalJSON reverses MarshalJSON. Both {} and null change nothing.
func (m *Monitor) UnmarshalJSON(data []byte) error { return encode.UnmarshalState(data, m) }
