package tensorfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
)

// A safetensors file is the length of its header in 8 bytes, the header, and
// the values of each tensor in turn, little-endian and in C order. The header
// is a JSON object such as
//
//	{"bias": {"dtype": "F32", "shape": [4, 2], "data_offsets": [0, 32]}}
const (
	lengthField = 8

	maxTensorsHeader = 100_000_000 // as in the format's own library
)

type tensor struct {
	name    string
	dtype   string
	shape   []int
	offsets []int64 // of its start and end, from the end of the header
}

// isSafetensors goes by a file's first bytes, as the format has no signature.
// No text holds the zeros that any true length has in its upper bytes. White
// space may come before the header's brace, and may fill the rest of start.
func isSafetensors(start []byte) bool {
	if len(start) <= lengthField || start[lengthField-2] != 0 || start[lengthField-1] != 0 {
		return false
	}
	header := bytes.TrimLeft(start[lengthField:], " \t\r\n")
	return len(header) == 0 || header[0] == '{'
}

// listSafetensors returns the members of a file whose first bytes are start.
func listSafetensors(file *io.SectionReader, start []byte) ([]*member, error) {
	length := int64(binary.LittleEndian.Uint64(start))
	header, err := readHeader(io.NewSectionReader(file, lengthField, length), lengthField, length, file.Size(), maxTensorsHeader)
	if err != nil {
		return nil, err
	}
	tensors, err := parseTensors(header)
	if err != nil {
		return nil, fmt.Errorf("the safetensors header is malformed (%.200q); %s", err, saveSafetensors)
	}
	if len(tensors) == 0 {
		return nil, errors.New("holds no tensors; " + saveSafetensors)
	}
	slices.SortStableFunc(tensors, func(a, b tensor) int { return slices.Compare(a.offsets, b.offsets) })

	base, end := lengthField+length, int64(0)
	members := make([]*member, len(tensors))
	for i, t := range tensors {
		size := t.offsets[1] - t.offsets[0]
		members[i] = &member{name: t.name, size: size, open: section(file, base+end, size), describe: t.describe}
		if t.offsets[0] != end {
			return nil, members[i].blame(damaged(fmt.Errorf("it starts at byte %d of the values, where %d was due", t.offsets[0], end)))
		}
		end = t.offsets[1]
	}
	switch held := file.Size() - base; {
	case end > held:
		return nil, fmt.Errorf("cut short: its tensors need %d bytes of values and there are %d; %s", end, held, copyAgain)
	case end < held:
		return nil, fmt.Errorf("%d bytes follow the last tensor; %s", held-end, copyAgain)
	}
	return members, nil
}

// parseTensors goes key by key, since decoding into a map would drop one of two
// tensors that share a name.
func parseTensors(header []byte) ([]tensor, error) {
	if !json.Valid(header) {
		return nil, errors.New("it is not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(header))
	opening, err := decoder.Token()
	if opening != json.Delim('{') {
		return nil, errors.New("it is not a JSON object")
	}
	var tensors []tensor
	for seen := map[string]bool{}; err == nil && decoder.More(); {
		var key json.Token
		if key, err = decoder.Token(); err != nil {
			break
		}
		t := tensor{name: key.(string)}
		if t.name == "__metadata__" {
			err = decoder.Decode(new(json.RawMessage))
			continue
		}
		if t.name == "" || seen[t.name] {
			return nil, fmt.Errorf("the name '%.80s' is empty or repeated", t.name)
		}
		seen[t.name] = true
		err = t.decode(decoder)
		tensors = append(tensors, t)
	}
	return tensors, err
}

// decode ignores unknown keys, even one such as "Shape" that a struct's field would match.
func (t *tensor) decode(decoder *json.Decoder) error {
	var fields map[string]json.RawMessage
	if err := decoder.Decode(&fields); err != nil {
		return err
	}
	switch {
	case json.Unmarshal(fields["shape"], &t.shape) != nil || t.shape == nil || len(t.shape) > maxAxes || slices.ContainsFunc(t.shape, func(n int) bool { return n < 0 }):
		return fmt.Errorf("%.80s has no valid shape", t.name)
	case json.Unmarshal(fields["data_offsets"], &t.offsets) != nil || len(t.offsets) != 2 || t.offsets[0] < 0 || t.offsets[1] < t.offsets[0]:
		return fmt.Errorf("%.80s has no valid data_offsets", t.name)
	case json.Unmarshal(fields["dtype"], &t.dtype) != nil:
		return fmt.Errorf("%.80s has no valid dtype", t.name)
	}
	return nil
}

func (t tensor) describe() (layout, error) {
	for _, known := range dtypes {
		if known.safetensors != t.dtype {
			continue
		}
		l := layout{dtype: dtype{kind: known.kind, width: known.width, spelling: t.dtype}, shape: t.shape}
		if claimed, held := l.claimedBytes(), t.offsets[1]-t.offsets[0]; claimed.Cmp(big.NewInt(held)) != 0 {
			return layout{}, damaged(fmt.Errorf("shape %v needs %v bytes of values and there are %d", t.shape, claimed, held))
		}
		return l, nil
	}
	return layout{}, wrongType("values of an unsupported type", t.dtype, "save them as BF16, F16, F32 or F64, as tensor.float() gives")
}
