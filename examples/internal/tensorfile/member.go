package tensorfile

import (
	"bytes"
	"fmt"
	"io"
	"math/big"
	"slices"
)

// A member is one array's bytes: a whole file, or part of one.
type member struct {
	name       string
	size       int64
	compressed bool // so that size is only a claim
	open       opener
	describe   func() (layout, error)
	layout     // set by inspect
}

// An opener gives a member's bytes from their start.
type opener func() (io.ReadCloser, error)

func section(file io.ReaderAt, offset, size int64) opener {
	return func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, offset, size)), nil }
}

// A layout says how values exactly fill a member from some offset on.
type layout struct {
	dtype
	offset  int64
	fortran bool
	shape   []int
}

// readHeader reads the length bytes that are next in r, at that offset of size
// bytes in all, unless they are not there or are more than most.
func readHeader(r io.Reader, offset, length, size, most int64) ([]byte, error) {
	if offset+length > size {
		return nil, fmt.Errorf("cut short: the header needs %d bytes and there are %d; %s", offset+length, size, copyAgain)
	}
	if length > most {
		return nil, fmt.Errorf("a header of %d bytes is too long, as the limit is %d; save only arrays of numbers", length, most)
	}
	header := make([]byte, length)
	_, err := io.ReadFull(r, header)
	return header, damaged(err)
}

// No array comes near this, which bounds the work done on a false shape.
const maxAxes = 64

// claimedBytes returns the size of the values, which a false shape can put past any int64.
func (l layout) claimedBytes() *big.Int {
	size := big.NewInt(int64(l.width))
	for _, n := range l.shape {
		size.Mul(size, big.NewInt(int64(n)))
	}
	return size
}

// inspect sets the layout, and requires one that can be loaded.
func (m *member) inspect(integers bool) (err error) {
	switch m.layout, err = m.describe(); {
	case err != nil:
		return err
	case slices.Contains(m.shape, 0):
		return UnfitError{fmt.Errorf("holds no values, for its shape is %v; save at least two examples, and leave out empty layers", m.shape)}
	case !m.isFloat() && !integers:
		return notFloats(m.dtype)
	}
	return nil
}

func (m *member) count() int64 { return (m.size - m.offset) / int64(m.width) }

// proofShare is such that 1/proofShare of a compressed member must be there
// before its claim is believed.
const proofShare, proofPiece = 16, 64 << 10

func (m *member) load(progress *meter) (Array, error) {
	source, err := m.open()
	if err != nil {
		return Array{}, err
	}
	defer source.Close()
	r := io.TeeReader(source, progress)
	if m.compressed {
		var proof []io.Reader // in pieces, since a growing buffer would take twice the memory
		for left := m.size / proofShare; left > 0; left -= proofPiece {
			piece := make([]byte, min(left, proofPiece))
			if _, err := io.ReadFull(r, piece); err != nil {
				return Array{}, err
			}
			proof = append(proof, bytes.NewReader(piece))
		}
		r = io.MultiReader(append(proof, r)...)
	}
	if _, err := io.CopyN(io.Discard, r, m.offset); err != nil {
		return Array{}, err
	}
	a := Array{Name: m.name, Shape: m.shape}
	if m.widthInMemory() == 4 {
		a.Float32, err = readValues(m, r, m.decodeNarrow)
	} else {
		a.Float64, err = readValues(m, r, m.decodeWide)
	}
	if err != nil {
		return Array{}, err
	}
	_, err = io.Copy(io.Discard, r) // at the end an archive checks the length and checksum
	return a, err
}

// blame names the member in an error.
func (m *member) blame(err error) error {
	if m.name == "" {
		return err
	}
	return fmt.Errorf("layer %.80q: %w", m.name, err)
}

// A meter counts the bytes that are written to it.
type meter struct {
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Write(p []byte) (int, error) {
	if m.done += int64(len(p)); m.report != nil {
		m.report(m.done, m.total)
	}
	return len(p), nil
}
