package cli

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
)

// A Format is a kind of file that a command writes. A command replaces only a
// file that is empty or of its own making, since any other is the user's.
type Format struct {
	Name string               // such as "a forecast that plan wrote"
	Own  func(io.Reader) bool // whether these are the contents of such a file
}

// Check returns an error unless path may be written, and is none of the inputs
// under any name. Call it before the work, so that a refusal comes at once.
func (f Format) Check(path string, inputs ...string) error {
	info, err := os.Stat(path)
	if err != nil {
		if _, absent := os.Lstat(path); errors.Is(absent, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	for _, input := range inputs {
		if read, err := os.Stat(input); err == nil && os.SameFile(read, info) {
			return fmt.Errorf("writing %s would overwrite the input %s", path, input)
		}
	}
	if isStream(info) {
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0) // a rename would not respect a write-protected file
	if err != nil {
		return err
	}
	defer file.Close()
	if info.Size() > 0 && !f.Own(file) {
		return fmt.Errorf("%s exists and is not %s; move it away, or write elsewhere", path, f.Name)
	}
	return nil
}

func isStream(info fs.FileInfo) bool { return info.Mode()&(fs.ModeCharDevice|fs.ModeNamedPipe) != 0 }

// Write puts what write produces at path, if [Format.Check] allows it. A file that was
// there keeps its permissions, and after an error or an interrupt it is as it was.
// A terminal or a pipe cannot be replaced, and is written to directly.
func (f Format) Write(path string, write func(io.Writer) error) error {
	if err := f.Check(path); err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil {
		return replace(path, nil, write)
	}
	if isStream(old) {
		stream, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return fill(stream, write)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return replace(path, old, write)
}

// replace writes a draft beside path, and renames it once it is whole.
func replace(path string, old fs.FileInfo, write func(io.Writer) error) (err error) {
	// Left to themselves, these would end the program before it could remove the draft.
	interrupt := make(chan os.Signal, 1)
	signal.Notify(interrupt, slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGHUP, syscall.SIGTERM}, signal.Ignored)...)
	defer signal.Stop(interrupt)

	name, mode := filepath.Join(filepath.Dir(path), "."+rand.Text()), fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	defer func() {
		if fault, ok := err.(*fs.PathError); ok && fault.Path == name {
			err = &fs.PathError{Op: fault.Op, Path: path, Err: fault.Err}
		}
	}()
	draft, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(name)
	defer draft.Close()
	if old != nil {
		draft.Chmod(mode) // gives back what the umask took; some file systems have no modes
	}

	filled := make(chan error, 1)
	go func() { filled <- fill(draft, write) }()
	select {
	case s := <-interrupt:
		return fmt.Errorf("%s was not written: %v", path, s)
	case err := <-filled:
		if err != nil {
			return err
		}
		return os.Rename(name, path)
	}
}

func fill(file *os.File, write func(io.Writer) error) error {
	w := bufio.NewWriter(file)
	return cmp.Or(write(w), w.Flush(), file.Close())
}
