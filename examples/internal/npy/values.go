package npy

import (
	"encoding/binary"
	"io"
	"math"
	"math/bits"
)

// chunkLength is the number of values decoded at a time.
const chunkLength = 8192

// decode reads a whole member, whose header is h, into the values of dst.
func (h header) decode(dst *Array, r io.Reader) error {
	_, err := io.CopyN(io.Discard, r, h.length)
	if err != nil {
		return damaged(err)
	}
	switch h.width {
	case 2:
		dst.Float32, err = readValues(h, r, decodeFloat16)
	case 4:
		dst.Float32, err = readValues(h, r, decodeFloat32)
	case 8:
		dst.Float64, err = readValues(h, r, decodeFloat64)
	}
	if err != nil {
		return damaged(err)
	}
	return drain(r)
}

func readValues[T float32 | float64](h header, r io.Reader, decode func(dst []T, src []byte, bigEndian bool)) ([]T, error) {
	values := make([]T, h.count)
	length := min(chunkLength, len(values))
	raw := make([]byte, length*h.width)
	var staged []T
	var walk fortranWalk
	if h.fortran {
		staged, walk = make([]T, length), newFortranWalk(h.shape)
	}
	for done := 0; done < len(values); done += length {
		n := min(length, len(values)-done)
		if _, err := io.ReadFull(r, raw[:n*h.width]); err != nil {
			return nil, err
		}
		if !h.fortran {
			decode(values[done:][:n], raw, h.bigEndian)
			continue
		}
		decode(staged[:n], raw, h.bigEndian)
		for _, x := range staged[:n] {
			values[walk.next()] = x
		}
	}
	return values, nil
}

// A fortranWalk counts through an array with its first axis fastest, and gives
// each value's place in C order, so that transposing needs no second copy.
type fortranWalk struct {
	axes  []axis
	place int
}

type axis struct{ index, length, stride int }

func newFortranWalk(shape []int) fortranWalk {
	axes, stride := make([]axis, len(shape)), 1
	for i := len(shape) - 1; i >= 0; i-- {
		axes[i] = axis{length: shape[i], stride: stride}
		stride *= shape[i]
	}
	return fortranWalk{axes: axes}
}

func (w *fortranWalk) next() int {
	place := w.place
	for i := range w.axes {
		a := &w.axes[i]
		w.place += a.stride
		if a.index++; a.index < a.length {
			break
		}
		a.index, w.place = 0, w.place-a.length*a.stride
	}
	return place
}

func decodeFloat16(dst []float32, src []byte, bigEndian bool) {
	for i := range dst {
		word := binary.LittleEndian.Uint16(src[2*i:])
		if bigEndian {
			word = bits.ReverseBytes16(word)
		}
		dst[i] = widen(word)
	}
}

func decodeFloat32(dst []float32, src []byte, bigEndian bool) {
	for i := range dst {
		word := binary.LittleEndian.Uint32(src[4*i:])
		if bigEndian {
			word = bits.ReverseBytes32(word)
		}
		dst[i] = math.Float32frombits(word)
	}
}

func decodeFloat64(dst []float64, src []byte, bigEndian bool) {
	for i := range dst {
		word := binary.LittleEndian.Uint64(src[8*i:])
		if bigEndian {
			word = bits.ReverseBytes64(word)
		}
		dst[i] = math.Float64frombits(word)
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
