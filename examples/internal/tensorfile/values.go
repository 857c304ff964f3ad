package tensorfile

import "io"

// chunkLength is the number of values decoded at a time.
const chunkLength = 8192

// readValues reads a member's values, which are next in r, into C order.
func readValues[T float32 | float64](m *member, r io.Reader, decode func(dst []T, src []byte)) ([]T, error) {
	values := make([]T, m.count())
	length := min(chunkLength, len(values))
	buffer := make([]byte, length*m.width)
	var staged []T
	var walk fortranWalk
	if m.fortran {
		staged, walk = make([]T, length), newFortranWalk(m.shape)
	}
	for done := 0; done < len(values); done += length {
		n := min(length, len(values)-done)
		raw := buffer[:n*m.width]
		if _, err := io.ReadFull(r, raw); err != nil {
			return nil, err
		}
		m.toLittleEndian(raw)
		if !m.fortran {
			decode(values[done:][:n], raw)
			continue
		}
		decode(staged[:n], raw)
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
