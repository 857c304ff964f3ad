package cli

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// WriteFile replaces a file with what write produces, or on error leaves it as
// it was. A device or a pipe cannot be replaced, and is written to directly.
func WriteFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fill(path, os.O_WRONLY, write)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	draft := filepath.Join(filepath.Dir(path), "."+rand.Text())
	defer os.Remove(draft)
	if err := fill(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, write); err != nil {
		if fault, ok := err.(*os.PathError); ok && fault.Path == draft {
			fault.Path = path
		}
		return err
	}
	return os.Rename(draft, path)
}

func fill(path string, flags int, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	return cmp.Or(write(w), w.Flush(), file.Close())
}

// Spare returns an error if output is one of the inputs, under any name.
func Spare(output string, inputs ...string) error {
	written, err := os.Stat(output)
	if err != nil {
		return nil // what is not there cannot be lost
	}
	for _, input := range inputs {
		if read, err := os.Stat(input); err == nil && os.SameFile(read, written) {
			return fmt.Errorf("writing %s would overwrite the input %s", output, input)
		}
	}
	return nil
}
