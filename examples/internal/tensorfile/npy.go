package tensorfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/cpu"
)

const (
	magic = "\x93NUMPY"

	// No header of numbers comes near this, which bounds the work done on a false one.
	maxDictionaryLength = 1 << 16
)

// npyMember returns a member of size bytes in .npy format.
func npyMember(name string, size int64, open opener) *member {
	return &member{name: name, size: size, open: open, describe: func() (layout, error) {
		r, err := open()
		if err != nil {
			return layout{}, damaged(err)
		}
		defer r.Close()
		return readLayout(r, size)
	}}
}

func readLayout(r io.Reader, size int64) (layout, error) {
	text, offset, err := readDictionary(r, size)
	if err != nil {
		return layout{}, err
	}
	l, err := parseDictionary(text)
	if err != nil {
		return layout{}, err
	}
	l.offset = offset
	switch claimed, held := l.claimedBytes(), size-offset; claimed.Cmp(big.NewInt(held)) {
	case +1:
		return layout{}, fmt.Errorf("cut short: shape %v needs %v bytes of values and there are %d; %s", l.shape, claimed, held, copyAgain)
	case -1:
		return layout{}, fmt.Errorf("%d bytes follow the array, as when np.save is called twice on one open file; save rows in one call with np.stack, or layers with np.savez", held-claimed.Int64())
	}
	return l, nil
}

// readDictionary returns the text of a header, and the offset of its end.
func readDictionary(r io.Reader, size int64) (string, int64, error) {
	var lead [len(magic) + 2]byte
	if _, err := io.ReadFull(r, lead[:]); err != nil {
		return "", 0, damaged(err)
	}
	if string(lead[:len(magic)]) != magic {
		return "", 0, errors.New("not in NumPy's format; " + saveLayers)
	}
	major, minor := lead[len(magic)], lead[len(magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return "", 0, fmt.Errorf("format version %d.%d is unknown; save it with np.save, which writes versions 1.0 to 3.0", major, minor)
	}
	var field [4]byte
	fieldLength := len(field)
	if major == 1 {
		fieldLength = 2
	}
	if _, err := io.ReadFull(r, field[:fieldLength]); err != nil {
		return "", 0, damaged(err)
	}
	offset, length := int64(len(lead)+fieldLength), int64(binary.LittleEndian.Uint32(field[:]))
	text, err := readHeader(r, offset, length, size, maxDictionaryLength)
	return string(text), offset + length, err
}

var (
	// An entry of a Python dictionary whose value is a string, a Boolean or a flat tuple.
	entryPattern = regexp.MustCompile(`^\s*('\w+'|"\w+")\s*:\s*('[^']*'|"[^"]*"|True|False|\([^()]*\))\s*(?:,|$)`)
	// Python 2 wrote an L after long integers.
	shapePattern      = regexp.MustCompile(`^\(\s*(?:(?:\d+L?\s*,\s*)+(?:\d+L?\s*)?)?\)$`)
	lengthPattern     = regexp.MustCompile(`\d+`)
	structuredPattern = regexp.MustCompile(`['"]descr['"]\s*:\s*\[`)
)

// parseDictionary reads text such as
//
//	{'descr': '<f4', 'fortran_order': False, 'shape': (442, 11), }
func parseDictionary(text string) (layout, error) {
	if structuredPattern.MatchString(text) {
		return layout{}, UnfitError{errors.New("holds a structured array; save each field as a layer, with np.savez(path, **{name: a[name] for name in a.dtype.names})")}
	}
	text = strings.TrimSpace(text)
	entries := splitEntries(text)
	descr, order := entries["descr"], entries["fortran_order"]
	shape, isShape := parseShape(entries["shape"])
	if len(entries) != 3 || !isShape || order != "True" && order != "False" || strings.IndexAny(descr, `'"`) != 0 {
		return layout{}, fmt.Errorf("the header %.100q is malformed; %s", text, saveArray)
	}
	t, err := parseDescr(unquote(descr))
	return layout{dtype: t, fortran: order == "True", shape: shape}, err
}

// parseDescr reads a dtype such as "<f8". NumPy writes no other form, but reads
// "=f8", "f8", "<d" and "float64" too, which other writers use.
func parseDescr(descr string) (dtype, error) {
	code, bigEndian := descr, cpu.IsBigEndian
	if strings.IndexAny(descr, "<>=|") == 0 {
		code, bigEndian = descr[1:], descr[0] == '>' || descr[0] != '<' && cpu.IsBigEndian
	}
	for _, known := range dtypes {
		if slices.Contains(known.codes, code) || slices.Contains(known.names, descr) {
			return dtype{kind: known.kind, width: known.width, bigEndian: bigEndian, spelling: descr}, nil
		}
	}
	return dtype{}, foreignType(descr, code)
}

// splitEntries returns the text of each value by key, or nil for a malformed dictionary.
func splitEntries(text string) map[string]string {
	text, opened := strings.CutPrefix(text, "{")
	text, closed := strings.CutSuffix(text, "}")
	if !opened || !closed {
		return nil
	}
	entries := map[string]string{}
	for text = strings.TrimSpace(text); text != ""; {
		match := entryPattern.FindStringSubmatch(text)
		if match == nil || entries[unquote(match[1])] != "" {
			return nil
		}
		entries[unquote(match[1])], text = match[2], text[len(match[0]):]
	}
	return entries
}

func parseShape(tuple string) (shape []int, ok bool) {
	if !shapePattern.MatchString(tuple) {
		return nil, false
	}
	for _, digits := range lengthPattern.FindAllString(tuple, maxAxes+1) {
		n, err := strconv.Atoi(digits)
		if err != nil {
			return nil, false
		}
		shape = append(shape, n)
	}
	return shape, len(shape) <= maxAxes
}

func unquote(literal string) string { return literal[1 : len(literal)-1] }
