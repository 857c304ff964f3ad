package logrow

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/gradregime/gradregime/internal/testkit"
)

// Package runlog tests the files of real writers. These are made by hand, for what those do not write.

func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func varint(number protowire.Number, x int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(x))
}

func float(number protowire.Number, x float32) []byte {
	return protowire.AppendFixed32(protowire.AppendTag(nil, number, protowire.Fixed32Type), math.Float32bits(x))
}

func value(tag string, content []byte) []byte { return field(1, field(1, []byte(tag)), content) }

func checked(data []byte) []byte {
	crc := crc32.Checksum(data, castagnoli)
	return binary.LittleEndian.AppendUint32(data, (crc>>15|crc<<17)+0xa282ead8)
}

func record(fields ...[]byte) string {
	event := slices.Concat(fields...)
	return string(checked(binary.LittleEndian.AppendUint64(nil, uint64(len(event))))) + string(checked(event))
}

func event(step int, values ...[]byte) string { return record(varint(2, step), field(5, values...)) }

func image(size int) []byte { return value("loss", field(4, field(4, make([]byte, size)))) }

var (
	firstEvent  = event(500, value("loss", float(2, 4.25)))
	cleanEvents = firstEvent + event(1000, value("loss", float(2, 3.125)))
)

func TestEveryFormOfEventsGivesTheSameRows(t *testing.T) {
	tensor := func(dtype int, content []byte) string {
		return firstEvent + event(1000, value("loss", field(8, varint(1, dtype), content)))
	}
	single := binary.LittleEndian.AppendUint32(nil, math.Float32bits(3.125))
	double := binary.LittleEndian.AppendUint64(nil, math.Float64bits(3.125))
	for name, log := range map[string]string{
		"simple values":    record(field(3, []byte("brain.Event:2"))) + cleanEvents,
		"content":          tensor(1, field(4, single)),
		"a double's":       tensor(2, field(4, double)),
		"float_val":        tensor(1, float(5, 3.125)),
		"packed":           tensor(2, field(6, double)),
		"two floats":       cleanEvents + event(1500, value("loss", field(8, varint(1, 1), field(4, single, single)))),
		"an integer":       cleanEvents + event(1500, value("loss", field(8, varint(1, 3), field(4, single)))),
		"another axis":     firstEvent + event(64000, value("loss vs samples", float(2, 4.25))) + cleanEvents[len(firstEvent):],
		"among images":     firstEvent + event(1000, image(200_000), value("loss", float(2, 3.125)), image(5000), image(9)),
		"a graph":          record(field(4, make([]byte, 100_000))) + cleanEvents,
		"a cut last image": cleanEvents + event(1500, image(200_000))[:100_000],
	} {
		if got, err := rowsOf(log); got != cleanRows || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, cleanRows)
		}
	}
	for length := range len(firstEvent) {
		if got, err := rowsOf(cleanEvents + firstEvent[:length]); got != cleanRows || err != nil {
			t.Errorf("with %d bytes of a last record: got %q, %v", length, got, err)
		}
	}
}

func TestOnlyALaterSessionRestarts(t *testing.T) {
	session := func(step, status int) string { return record(varint(2, step), field(7, varint(1, status))) }
	var restarts []string
	testkit.Must(Read(strings.NewReader(firstEvent+session(1, 1)+session(2, 3)+session(3, 1)+cleanEvents), Given{}, func(row *Row) error {
		if row.Restart {
			restarts = append(restarts, string(row.Cells[0].Text))
		}
		return nil
	}))
	if !slices.Equal(restarts, []string{"3"}) {
		t.Errorf("it restarts at %q", restarts)
	}
}

func TestDamagedEventsAreNamed(t *testing.T) {
	for _, second := range []string{firstEvent, event(7, image(70_000))} {
		for _, at := range []int{0, 9, len(second) - 6, len(second) - 1} {
			damaged := []byte(second)
			damaged[at] ^= 1
			wantError(t, testkit.Err(rowsOf(firstEvent+string(damaged))), "record 2: its checksum is wrong", fmt.Sprintf("its first %d bytes", len(firstEvent)))
		}
	}
	wantError(t, testkit.Err(rowsOf(firstEvent+record([]byte{0xff}))), "record 2: it is not an event")
	claim := func(length uint64) error {
		return testkit.Err(rowsOf(firstEvent + string(checked(binary.LittleEndian.AppendUint64(nil, length)))))
	}
	if err := claim(maxRecordBytes); err != nil {
		t.Error(err)
	}
	wantError(t, claim(maxRecordBytes+1), "above the limit of 1 GiB")
	wantError(t, claim(math.MaxUint64), "above the limit of 1 GiB")
}

func TestAnImageIsNeverHeld(t *testing.T) {
	const size = 16 << 20
	log := event(7, image(size)) + cleanEvents
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := rowsOf(log)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; got != cleanRows || err != nil || allocated > size/16 {
		t.Errorf("got %q and %v, after allocating %d bytes", got, err, allocated)
	}
}

// The fuzzer cannot find checksums, so it makes the event. Padding that makes the event large must change nothing.
func FuzzEvent(f *testing.F) {
	f.Add([]byte(firstEvent[headerBytes : len(firstEvent)-checksumBytes]))
	f.Add(slices.Concat(varint(2, 3), field(5, image(9), value("loss", field(8, varint(1, 1), float(5, 2)))), field(7, varint(1, 1))))
	f.Fuzz(func(t *testing.T, data []byte) {
		want, err := rowsOf(firstEvent + record(data))
		got, paddedErr := rowsOf(firstEvent + record(field(4, bytes.Repeat([]byte{1}, maxScalarBytes)), data))
		if err == nil && len(data) < maxScalarBytes && (got != want || paddedErr != nil) {
			t.Errorf("padded, it gives %q and %v, for %q", got, paddedErr, want)
		}
	})
}
