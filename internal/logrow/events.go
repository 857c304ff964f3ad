package logrow

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"
)

// An events file is a series of records: a length, its checksum, an Event, and its checksum.
const (
	headerBytes    = 12
	checksumBytes  = 4
	maxRecordBytes = 1 << 30
	maxScalarBytes = 1 << 12 // of a value with its tag; an image is larger, and is never held
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errChecksum = errors.New("its checksum is wrong")
	errEvent    = errors.New("it is not an event")
)

func masked(crc uint32) uint32 { return bits.RotateLeft32(crc, -15) + 0xa282ead8 }

func isRecordHeader(header []byte) bool {
	return len(header) == headerBytes && masked(crc32.Checksum(header[:8], castagnoli)) == binary.LittleEndian.Uint32(header[8:])
}

// readEvents reads TensorBoard's events. A cut last record is a run that is still writing.
func (r *reader) readEvents(file *bufio.Reader) error {
	records, scalars := &records{file: file}, &scalars{reader: r, stepName: r.names.find([]byte("step"))}
	for number := 1; ; number++ {
		offset := records.offset
		event, err := records.next()
		if err == nil {
			err = scalars.parseEvent(event, number)
		}
		switch {
		case err == io.EOF:
			return scalars.flush()
		case err == errChecksum || err == errEvent:
			return fmt.Errorf("record %d: %w, so the file is damaged; copy it again, or keep only its first %d bytes", number, err, offset)
		case err != nil:
			return err
		}
	}
}

// records steps through the records of a file.
type records struct {
	file   *bufio.Reader
	offset uint64
	crc    uint32
	small  []byte // what is kept of a large record
}

// next returns the next event, or io.EOF if there is no whole one.
func (r *records) next() (event []byte, err error) {
	header, err := r.file.Peek(headerBytes)
	if err != nil {
		return nil, err
	}
	if !isRecordHeader(header) {
		return nil, errChecksum
	}
	length := binary.LittleEndian.Uint64(header)
	if length > maxRecordBytes {
		return nil, fmt.Errorf("the record at byte %d claims %d bytes, above the limit of %d GiB; keep only the bytes before it", r.offset, length, maxRecordBytes>>30)
	}
	r.file.Discard(headerBytes)
	r.offset, r.crc, r.small = r.offset+headerBytes+length+checksumBytes, 0, r.small[:0]

	inBuffer := int(length)
	if length > maxScalarBytes {
		if err := r.sift(int(length), false); err != nil {
			return nil, err
		}
		inBuffer = 0
	}
	data, err := r.file.Peek(inBuffer + checksumBytes)
	if err != nil {
		return nil, err
	}
	r.file.Discard(len(data))
	if masked(crc32.Update(r.crc, castagnoli, data[:inBuffer])) != binary.LittleEndian.Uint32(data[inBuffer:]) {
		return nil, errChecksum
	}
	if inBuffer == 0 {
		return r.small, nil
	}
	return data[:inBuffer], nil
}

// sift passes over a large event, or its summary, and keeps the small fields as an event of their own.
func (r *records) sift(left int, inSummary bool) error {
	for left > 0 {
		start, err := r.file.Peek(min(left, maxScalarBytes))
		if err != nil {
			return err
		}
		_, _, size := protowire.ConsumeField(start)
		if size >= 0 {
			if inSummary {
				r.small = protowire.AppendVarint(protowire.AppendTag(r.small, eventSummary, protowire.BytesType), uint64(size))
			}
			if r.small = append(r.small, start[:size]...); len(r.small) > maxRowBytes {
				return fmt.Errorf("the record that ends at byte %d: %w", r.offset, errLongRow)
			}
			left -= size
			r.skip(size)
			continue
		}
		number, kind, tagBytes := protowire.ConsumeTag(start)
		length, lengthBytes := protowire.ConsumeVarint(start[max(0, tagBytes):])
		left -= tagBytes + lengthBytes
		if tagBytes < 0 || lengthBytes < 0 || kind != protowire.BytesType || length > uint64(left) {
			return errEvent
		}
		r.skip(tagBytes + lengthBytes)
		if left -= int(length); !inSummary && number == eventSummary {
			err = r.sift(int(length), true)
		} else {
			err = r.skip(int(length))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skip passes over bytes, and adds them to the checksum.
func (r *records) skip(n int) error {
	for n > 0 {
		data, err := r.file.Peek(min(n, bufferBytes))
		if err != nil {
			return err
		}
		r.crc, n = crc32.Update(r.crc, castagnoli, data), n-len(data)
		r.file.Discard(len(data))
	}
	return nil
}
