// Package reference holds values that come from outside the library, for its
// tests and its calibration. The script make.py, beside this file, remakes them
// from NumPy, from arithmetic of 120 digits or more, and from the diabetes data
// that scikit-learn ships. The script intervals.py remakes intervals.json.
package reference

import (
	"embed"
	"encoding/binary"
	"encoding/json"
)

//go:embed *.json *.tsv *.npy
var files embed.FS

// File returns the contents of a file of this package, and panics if it is missing.
func File(name string) []byte {
	data, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return data
}

// Cases decodes a JSON file of this package that lists cases.
func Cases[Case any](name string) []Case {
	var cases []Case
	if err := json.Unmarshal(File(name), &cases); err != nil {
		panic(err)
	}
	return cases
}

// The shape of [LeastSquares].
const (
	LeastSquaresRows    = 442
	LeastSquaresColumns = 11
)

// LeastSquares returns, row after row, the gradient of every example after two
// steps of least squares on the diabetes data of Efron et al. (2004).
func LeastSquares() []float32 {
	values := make([]float32, LeastSquaresRows*LeastSquaresColumns)
	file := File("least_squares.npy")
	if _, err := binary.Decode(file[len(file)-binary.Size(values):], binary.LittleEndian, values); err != nil {
		panic(err)
	}
	return values
}
