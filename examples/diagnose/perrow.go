package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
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

const rowSizeName = "rows/size"

// readRowSize returns the row size that the file records, or else that of -row-size.
func (r *reader) readRowSize() (int, error) {
	if !slices.Contains(r.gradients.Names(), rowSizeName) {
		return r.contract.RowSize, nil
	}
	arrays, err := r.read(r.gradients, []string{rowSizeName}, tensorfile.Options{Integers: true})
	if err != nil {
		return 0, err
	}
	values := appendValues(nil, arrays[0])
	if len(values) != 1 || !isCount(values[0]) || values[0] == 0 {
		return 0, fmt.Errorf("%s: %s must be one whole number, at least 1", r.file, rowSizeName)
	}
	size := int(values[0])
	if r.rowSizes != "" || cmp.Or(r.contract.RowSize, size) != size {
		return 0, fmt.Errorf("%s says that each row averages %d examples: leave out -row-size and -row-sizes", r.file, size)
	}
	return size, nil
}
