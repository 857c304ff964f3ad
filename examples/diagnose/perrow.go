package main

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/gradregime/gradregime/examples/internal/tensorfile"
)

// Line breaks separate numbers too, so that the shell can paste in a text file.
var separator = regexp.MustCompile(`\s*,\s*|\s+`)

// readPerRow returns the values of a flag that gives a number for each row. Its
// text lists them, or names an array beside the gradients, or a file of one array.
func (r *reader) readPerRow(text string) ([]float64, error) {
	if text == "" {
		return nil, nil
	}
	fields := separator.Split(strings.TrimSpace(text), -1)
	if _, err := strconv.ParseFloat(fields[0], 64); err == nil {
		return parseList(fields)
	}
	if r.holds(text) {
		r.isLayer[text] = false
		return r.readVector(r.gradients, text)
	}
	file, err := tensorfile.Open(text)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%.80q is not a list of numbers, a file, or an array of %s; %s", text, r.file, r.contents())
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names := file.Names()
	if len(names) > 1 {
		return nil, fmt.Errorf("%s holds %d arrays; save one with np.save", text, len(names))
	}
	return r.readVector(file, names[0])
}

func parseList(fields []string) (values []float64, err error) {
	values = make([]float64, len(fields))
	for row, field := range fields {
		if values[row], err = strconv.ParseFloat(field, 64); err != nil {
			return nil, fmt.Errorf("row %d has %.40q, which is not a number", row, field)
		}
	}
	return values, nil
}

func (r *reader) readVector(file *tensorfile.File, name string) ([]float64, error) {
	arrays, err := r.read(file, []string{name}, tensorfile.Options{Integers: true})
	if err != nil {
		return nil, err
	}
	if a := arrays[0]; len(a.Shape) == 0 || columnsOf(a) != 1 {
		return nil, fmt.Errorf("the array has shape %v, and must have one number for each row", a.Shape)
	}
	return appendValues(nil, arrays[0]), nil
}

func (r *reader) readRowSizes() (sizes []int, err error) {
	values, err := r.readPerRow(r.rowSizes)
	for row, size := range values {
		if !isCount(size) {
			return nil, fmt.Errorf("row %d has size %v, which is not a count of examples", row, size)
		}
		sizes = append(sizes, int(size))
	}
	return sizes, err
}
