package npy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// An Array holds values in C order, whatever their order in the file.
type Array struct {
	Name  string // its key in an archive, as found there, or "" for a .npy file
	Shape []int  // every length is positive

	// Exactly one is set. Float32 also holds float16, which it can do exactly.
	Float32 []float32
	Float64 []float64
}

// Len returns the number of values.
func (a Array) Len() int { return len(a.Float32) + len(a.Float64) }

// ErrTooLarge marks a file whose values would take more memory than the limit.
var ErrTooLarge = errors.New("too large")

// Read returns the array of a .npy file, or those of an .npz file in the order
// in which they were saved. Their values may take up to limit bytes in all.
func Read(path string, limit int64) ([]Array, error) { return readFile(path, limit, false) }

// ReadRows is [Read] for arrays that have examples on their first axis. It
// refuses scalars, and layers that disagree on the number of rows.
func ReadRows(path string, limit int64) ([]Array, error) { return readFile(path, limit, true) }

func readFile(path string, limit int64, byRow bool) ([]Array, error) {
	info, err := os.Stat(path) // before opening, which waits on a pipe
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file; name one .npy or .npz file on disk", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	arrays, err := read(io.NewSectionReader(file, 0, info.Size()), limit, byRow)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return arrays, nil
}

// A member is one array's bytes in .npy format: a whole file, or part of an archive.
type member struct {
	name       string
	size       int64
	compressed bool // so that size is only a claim
	open       func() (io.ReadCloser, error)
	header     // set by readHeader
}

func read(file *io.SectionReader, limit int64, byRow bool) ([]Array, error) {
	members, err := list(file)
	if err != nil {
		return nil, err
	}
	for _, m := range members {
		if err := m.with(m.readHeader); err != nil {
			return nil, err
		}
	}
	if byRow {
		if err := checkRows(members); err != nil {
			return nil, err
		}
	}
	if err := checkMemory(members, limit); err != nil {
		return nil, err
	}
	for _, m := range members {
		if m.compressed {
			if err := m.with(drain); err != nil {
				return nil, err
			}
		}
	}
	arrays := make([]Array, len(members))
	for i, m := range members {
		arrays[i] = Array{Name: m.name, Shape: m.shape}
		if err := m.with(func(r io.Reader) error { return m.decode(&arrays[i], r) }); err != nil {
			return nil, err
		}
	}
	return arrays, nil
}

func list(file *io.SectionReader) ([]*member, error) {
	start := make([]byte, min(file.Size(), 512))
	if _, err := io.ReadFull(file, start); err != nil {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(start, []byte(magic)):
		open := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, 0, file.Size())), nil }
		return []*member{{size: file.Size(), open: open}}, nil
	case bytes.HasPrefix(start, []byte(zipMember)), bytes.HasPrefix(start, []byte(zipEnd)):
		return listArchive(file, start)
	}
	return nil, foreignFile(start)
}

// with calls use on the member's bytes from their start, and names it in an error.
func (m *member) with(use func(io.Reader) error) error {
	r, err := m.open()
	if err != nil {
		return m.blame(damaged(err))
	}
	defer r.Close()
	return m.blame(use(r))
}

func (m *member) blame(err error) error {
	if err == nil || m.name == "" {
		return err
	}
	return fmt.Errorf("layer %.80q: %w", m.name, err)
}

func (m *member) readHeader(r io.Reader) (err error) {
	m.header, err = readHeader(r, m.size)
	return err
}

// drain reads to the end, where an archive checks a member's length and checksum.
func drain(r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return damaged(err)
}

func checkRows(members []*member) error {
	first := members[0]
	for _, m := range members {
		if len(m.shape) == 0 {
			return m.blame(errors.New("holds a single number with no axis of examples; save only gradients, one row for each example"))
		}
		if m.shape[0] != first.shape[0] {
			return fmt.Errorf("layer %.80q has %d rows but layer %.80q has %d; save every layer with the same examples on its first axis, as torch.func.vmap(grad(loss)) gives them",
				m.name, m.shape[0], first.name, first.shape[0])
		}
	}
	return nil
}

func checkMemory(members []*member, limit int64) error {
	need := 0.0 // exact up to 8 PiB, and cannot wrap round
	for _, m := range members {
		need += float64(m.count) * float64(max(m.width, 4))
	}
	if limit = min(limit, math.MaxInt); need > float64(limit) {
		return fmt.Errorf("%w: its values need %.0f bytes of memory and the limit is %d; save fewer rows or raise the limit", ErrTooLarge, need, limit)
	}
	return nil
}
