package tensorfile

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
	Name  string // as found in the file, or "" for a .npy file
	Shape []int  // every length is positive

	// Exactly one is set. Float32 also holds the 16-bit floats, which it can do
	// exactly, and Float64 holds integers.
	Float32 []float32
	Float64 []float64
}

// Len returns the number of values.
func (a Array) Len() int { return len(a.Float32) + len(a.Float64) }

// A File is an open file of one or more arrays.
type File struct {
	io.Closer
	path    string
	members []*member
	sorted  bool
}

// Open lists the arrays of a file, and reads none of them.
func Open(path string) (*File, error) {
	info, err := os.Stat(path) // before opening, which waits on a pipe
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file; name one .npy, .npz or .safetensors file on disk", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{Closer: file, path: path}
	if err := f.list(io.NewSectionReader(file, 0, info.Size())); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) list(file *io.SectionReader) (err error) {
	start := make([]byte, min(file.Size(), 512))
	if _, err := io.ReadFull(file, start); err != nil {
		return err
	}
	switch {
	case bytes.HasPrefix(start, []byte(magic)):
		f.members = []*member{npyMember("", file.Size(), section(file, 0, file.Size()))}
	case bytes.HasPrefix(start, []byte(zipMember)), bytes.HasPrefix(start, []byte(zipEnd)):
		f.members, err = listArchive(file, start)
	case isSafetensors(start):
		f.members, err = listSafetensors(file, start)
		f.sorted = true
	default:
		err = foreignFile(start)
	}
	return err
}

// Names returns the names of the arrays, of which there is at least one, in the
// order in which they are stored. That of a .npy file is "".
func (f *File) Names() []string {
	names := make([]string, len(f.members))
	for i, m := range f.members {
		names[i] = m.name
	}
	return names
}

// Sorted reports whether the format stores arrays in an order of its own, as
// safetensors does, and not in the order in which they were given.
func (f *File) Sorted() bool { return f.sorted }

// Options say what [File.Read] accepts.
type Options struct {
	Limit    int64 // on the bytes that the values may take in memory
	ByRow    bool  // require a first axis, of the same length in every array
	Integers bool  // accept integers and Booleans as well as floats

	// Progress, if set, is told how many of the arrays' bytes have been read.
	Progress func(done, total int64)
}

// ErrTooLarge marks arrays whose values would take more memory than the limit.
var ErrTooLarge = errors.New("too large")

// An UnfitError is about a sound array of the wrong type or shape. The file's
// other arrays can be read without it.
type UnfitError struct{ error }

// Read returns the named arrays, in the order of the names. It does not look at the others.
func (f *File) Read(names []string, o Options) ([]Array, error) {
	arrays, err := f.read(names, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return arrays, nil
}

func (f *File) read(names []string, o Options) ([]Array, error) {
	members, err := f.find(names)
	if err != nil {
		return nil, err
	}
	for _, m := range members {
		if err := m.inspect(o.Integers); err != nil {
			return nil, m.blame(err)
		}
	}
	if o.ByRow {
		if err := checkRows(members); err != nil {
			return nil, UnfitError{err}
		}
	}
	if err := checkMemory(members, o.Limit); err != nil {
		return nil, err
	}
	progress := &meter{report: o.Progress}
	for _, m := range members {
		progress.total += m.size
	}
	arrays := make([]Array, len(members))
	for i, m := range members {
		if arrays[i], err = m.load(progress); err != nil {
			return nil, m.blame(damaged(err))
		}
	}
	return arrays, nil
}

func (f *File) find(names []string) ([]*member, error) {
	byName := make(map[string]*member, len(f.members))
	for _, m := range f.members {
		byName[m.name] = m
	}
	members := make([]*member, len(names))
	for i, name := range names {
		if members[i] = byName[name]; members[i] == nil {
			return nil, fmt.Errorf("has no layer %.80q", name)
		}
	}
	return members, nil
}

func checkRows(members []*member) error {
	for _, m := range members {
		if len(m.shape) == 0 {
			return m.blame(errors.New("holds a single number with no axis of examples; save only gradients, one row for each example"))
		}
		if first := members[0]; m.shape[0] != first.shape[0] {
			return fmt.Errorf("layer %.80q has %d rows but layer %.80q has %d; save every layer with the same examples on its first axis, as torch.func.vmap(grad(loss)) gives them",
				m.name, m.shape[0], first.name, first.shape[0])
		}
	}
	return nil
}

func checkMemory(members []*member, limit int64) error {
	need := 0.0 // exact up to 8 PiB, and cannot wrap round
	for _, m := range members {
		need += float64(m.count()) * float64(m.widthInMemory())
	}
	if limit = min(limit, math.MaxInt); need > float64(limit) {
		return fmt.Errorf("%w: its values need %.0f bytes of memory and the limit is %d; save fewer rows or raise the limit", ErrTooLarge, need, limit)
	}
	return nil
}
