package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

const (
	magic = "\x93NUMPY"

	// No header of floats comes near these, which bound the work done on a false one.
	maxHeaderLength = 1 << 16
	maxAxes         = 64
)

// A header describes an array of floats whose bytes exactly fill the rest of its member.
type header struct {
	length    int64 // bytes before the first value
	width     int   // bytes in a value
	bigEndian bool
	fortran   bool
	shape     []int
	count     int64 // the product of shape
}

// readHeader reads the start of a member that has size bytes in all.
func readHeader(r io.Reader, size int64) (header, error) {
	text, length, err := readDictionary(r, size)
	if err != nil {
		return header{}, err
	}
	h, err := parseDictionary(text)
	if err != nil {
		return header{}, err
	}
	claimed := big.NewInt(int64(h.width))
	for _, n := range h.shape {
		claimed.Mul(claimed, big.NewInt(int64(n)))
	}
	held := size - length
	switch {
	case claimed.Sign() == 0:
		return header{}, fmt.Errorf("holds no values, for its shape is %v; save at least two examples, and leave out empty layers", h.shape)
	case claimed.Cmp(big.NewInt(held)) > 0:
		return header{}, fmt.Errorf("cut short: shape %v needs %v bytes of values and there are %d; %s", h.shape, claimed, held, copyAgain)
	case claimed.Int64() < held:
		return header{}, fmt.Errorf("%d bytes follow the array, as when np.save is called twice on one open file; save rows in one call with np.stack, or layers with np.savez", held-claimed.Int64())
	}
	h.length, h.count = length, held/int64(h.width)
	return h, nil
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
	length := int64(binary.LittleEndian.Uint32(field[:]))
	end := int64(len(lead)+fieldLength) + length
	if end > size {
		return "", 0, fmt.Errorf("cut short: the header needs %d bytes and there are %d; %s", end, size, copyAgain)
	}
	if length > maxHeaderLength {
		return "", 0, fmt.Errorf("a header of %d bytes is too long for an array of floats; %s", length, saveArray)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return "", 0, damaged(err)
	}
	return string(text), end, nil
}

var (
	// An entry of a Python dictionary whose value is a string, a Boolean or a flat tuple.
	entryPattern = regexp.MustCompile(`^\s*('\w+'|"\w+")\s*:\s*('[^']*'|"[^"]*"|True|False|\([^()]*\))\s*(?:,|$)`)
	// Python 2 wrote an L after long integers.
	shapePattern      = regexp.MustCompile(`^\(\s*(?:(?:\d+L?\s*,\s*)+(?:\d+L?\s*)?)?\)$`)
	lengthPattern     = regexp.MustCompile(`\d+`)
	structuredPattern = regexp.MustCompile(`['"]descr['"]\s*:\s*\[`)
	floatPattern      = regexp.MustCompile(`^[<>]f[248]$`)
)

// parseDictionary reads text such as
//
//	{'descr': '<f4', 'fortran_order': False, 'shape': (442, 11), }
func parseDictionary(text string) (header, error) {
	if structuredPattern.MatchString(text) {
		return header{}, errors.New("holds a structured array; save each field as a layer, with np.savez(path, **{name: a[name] for name in a.dtype.names})")
	}
	text = strings.TrimSpace(text)
	entries := splitEntries(text)
	dtype, order := entries["descr"], entries["fortran_order"]
	shape, isShape := parseShape(entries["shape"])
	if len(entries) != 3 || !isShape || order != "True" && order != "False" || strings.IndexAny(dtype, `'"`) != 0 {
		return header{}, fmt.Errorf("the header %.100q is malformed; %s", text, saveArray)
	}
	if dtype = unquote(dtype); !floatPattern.MatchString(dtype) {
		return header{}, foreignType(dtype)
	}
	return header{width: int(dtype[2] - '0'), bigEndian: dtype[0] == '>', fortran: order == "True", shape: shape}, nil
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
