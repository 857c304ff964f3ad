package tensorfile

import (
	"encoding/binary"
	"math"
	"slices"
)

// A dtype is a way of storing one number.
type dtype struct {
	kind      kind
	width     int // in bytes
	bigEndian bool
	spelling  string // in the file
}

type kind int

const (
	ieeeFloat kind = iota
	brainFloat
	signed
	unsigned
	boolean
)

// dtypes holds all that can be read, with their names in each format.
var dtypes = []struct {
	kind        kind
	width       int
	safetensors string
	codes       []string // NumPy's, which may follow a byte order
	names       []string // NumPy's, which may not
}{
	{brainFloat, 2, "BF16", nil, []string{"bfloat16"}},
	{ieeeFloat, 2, "F16", []string{"f2", "e"}, []string{"float16", "half"}},
	{ieeeFloat, 4, "F32", []string{"f4", "f"}, []string{"float32", "single"}},
	{ieeeFloat, 8, "F64", []string{"f8", "d"}, []string{"float64", "double", "float"}},
	{signed, 1, "I8", []string{"i1", "b"}, []string{"int8"}},
	{signed, 2, "I16", []string{"i2"}, []string{"int16"}},
	{signed, 4, "I32", []string{"i4"}, []string{"int32"}},
	{signed, 8, "I64", []string{"i8"}, []string{"int64"}},
	{unsigned, 1, "U8", []string{"u1"}, []string{"uint8"}},
	{unsigned, 2, "U16", []string{"u2"}, []string{"uint16"}},
	{unsigned, 4, "U32", []string{"u4"}, []string{"uint32"}},
	{unsigned, 8, "U64", []string{"u8"}, []string{"uint64"}},
	{boolean, 1, "BOOL", []string{"b1", "?"}, []string{"bool"}},
}

func (t dtype) isFloat() bool { return t.kind == ieeeFloat || t.kind == brainFloat }

func (t dtype) widthInMemory() int {
	if t.isFloat() && t.width <= 4 {
		return 4
	}
	return 8
}

// toLittleEndian reorders whole values in place.
func (t dtype) toLittleEndian(raw []byte) {
	if t.bigEndian {
		for value := range slices.Chunk(raw, t.width) {
			slices.Reverse(value)
		}
	}
}

// decodeNarrow decodes little-endian values that a float32 can hold.
func (t dtype) decodeNarrow(dst []float32, src []byte) {
	switch {
	case t.kind == brainFloat: // the upper half of a float32
		for i := range dst {
			dst[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(src[2*i:])) << 16)
		}
	case t.width == 2:
		for i := range dst {
			dst[i] = widen(binary.LittleEndian.Uint16(src[2*i:]))
		}
	default:
		for i := range dst {
			dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(src[4*i:]))
		}
	}
}

// decodeWide decodes the other little-endian values.
func (t dtype) decodeWide(dst []float64, src []byte) {
	if t.isFloat() {
		for i := range dst {
			dst[i] = math.Float64frombits(binary.LittleEndian.Uint64(src[8*i:]))
		}
		return
	}
	spare := 8 - t.width
	for i := range dst {
		var word [8]byte // filled from the top, so that a shift extends the sign
		copy(word[spare:], src[t.width*i:])
		if bits := binary.LittleEndian.Uint64(word[:]); t.kind == signed {
			dst[i] = float64(int64(bits) >> (8 * spare))
		} else {
			dst[i] = float64(bits >> (8 * spare))
		}
	}
}

// widen converts an IEEE 754 binary16 number exactly.
func widen(half uint16) float32 {
	sign, exponent, fraction := uint32(half>>15), uint32(half>>10&0x1f), uint32(half&0x3ff)
	var magnitude uint32
	switch exponent {
	case 0: // zero or subnormal: no leading 1
		magnitude = math.Float32bits(float32(fraction) * 0x1p-24)
	case 0x1f: // infinity or NaN
		magnitude = 0xff<<23 | fraction<<13
	default:
		magnitude = (exponent+127-15)<<23 | fraction<<13
	}
	return math.Float32frombits(sign<<31 | magnitude)
}
