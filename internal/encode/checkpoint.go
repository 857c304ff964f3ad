package encode

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/gradregime/gradregime/internal/check"
)

const (
	headerSize   = 5
	checksumSize = 4
)

// A Format is one type's checkpoint: a four-byte tag, a version
// byte, a little-endian payload, and the CRC-32 (IEEE) of all that precedes it.
type Format struct {
	Name    string // for errors
	Tag     string // four bytes
	Version byte   // the one that is written; all from 1 on are read
}

// Seal frames a payload.
func (f Format) Seal(payload []byte) []byte {
	data := make([]byte, 0, headerSize+len(payload)+checksumSize)
	data = append(append(append(data, f.Tag...), f.Version), payload...)
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// Open checks the frame of data and returns its payload, without copying it, and
// its version.
func (f Format) Open(data []byte) (payload []byte, version byte, err error) {
	if len(data) < headerSize+checksumSize {
		return nil, 0, f.Damaged("it is cut short")
	}
	if tag := data[:headerSize-1]; string(tag) != f.Tag {
		return nil, 0, check.Invalidf("data is no %s checkpoint: it starts with %q, not %q", f.Name, tag, f.Tag)
	}
	body, checksum := data[:len(data)-checksumSize], data[len(data)-checksumSize:]
	if crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(checksum) {
		return nil, 0, f.Damaged("its checksum does not match")
	}
	version = data[headerSize-1]
	if version < 1 || version > f.Version {
		return nil, 0, check.Invalidf("%s checkpoint has version %d, this release reads up to version %d", f.Name, version, f.Version)
	}
	return body[headerSize:], version, nil
}

// Pack seals a payload of a head and then any lists, all of fixed-size values.
func Pack[Head, Item any](f Format, head Head, lists ...[]Item) ([]byte, error) {
	payload, err := binary.Append(nil, binary.LittleEndian, head)
	for i := 0; i < len(lists) && err == nil; i++ {
		payload, err = binary.Append(payload, binary.LittleEndian, lists[i])
	}
	return f.Seal(payload), err
}

// Unpack reverses [Pack]. The head must fit the number of items that follow it;
// a nil fits allows none.
func Unpack[Head, Item any](f Format, data []byte, fits func(head Head, items int) bool) (head Head, items []Item, err error) {
	payload, _, err := f.Open(data)
	if err != nil {
		return head, nil, err
	}
	n, err := binary.Decode(payload, binary.LittleEndian, &head)
	items = make([]Item, (len(payload)-n)/binary.Size(*new(Item)))
	fitting := len(items) == 0
	if fits != nil {
		fitting = fits(head, len(items))
	}
	if err != nil || n+binary.Size(items) != len(payload) || !fitting {
		return head, nil, f.Damaged(fmt.Sprintf("its payload has %d bytes, the wrong length", len(payload)))
	}
	_, err = binary.Decode(payload[n:], binary.LittleEndian, items)
	return head, items, err
}

// Damaged returns the error for a checkpoint that cannot have been written whole.
func (f Format) Damaged(cause string) error {
	return check.Invalidf("%s checkpoint is damaged: %s", f.Name, cause)
}
