package sweep

import (
	"math"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/rows"
	"github.com/gradregime/gradregime/internal/testkit"
)

const readerColumns = tileWidth + 21

// Rounding tolerance, against plain loops over all the rows.
func TestAppendContinuesASpread(t *testing.T) {
	values, scale, sizes := normals(t.Name(), 5*readerColumns, 1, 1), normals("scale", readerColumns, 0, 1), []int{2, 1, 5, 3, 4}
	all := rows.Flat(values, readerColumns)
	want := plainLoops(all, design(all, rows.Contract{RowSizes: sizes, Precondition: scale}), nil).Sums

	floats.Scale(4, values[2*readerColumns:])
	head, tail := rows.Flat(values[:2*readerColumns], readerColumns), rows.Flat(values[2*readerColumns:], readerColumns)
	var r Reader
	var s Spread
	s.Set(testkit.Must(r.Read(head, design(head, rows.Contract{RowSizes: sizes[:2], Precondition: scale}))))
	if !r.Append(&s, tail, design(tail, rows.Contract{RowSizes: sizes[2:], Precondition: scale}), 0.25) {
		t.Fatal("Append declined")
	}
	for range 2 {
		testkit.Close(t, "Squares", s.Sums(scale).Squares, want.Squares, 1e-14)
		testkit.Close(t, "MeanSquare", s.Sums(scale).MeanSquare, want.MeanSquare, 1e-14)
		s.Recentre()
	}
}

// Identical bits.
func TestAppendThatDeclinesChangesNothing(t *testing.T) {
	for name, last := range map[string]float64{"NaN": math.NaN(), "overflow": 1e200, "underflow": 1e-200} {
		t.Run(name, func(t *testing.T) {
			values := make([]float64, 3*readerColumns)
			values[len(values)-1] = last
			head, tail := rows.Flat(values[:readerColumns], readerColumns), rows.Flat(values[readerColumns:], readerColumns)
			var r Reader
			var s, before Spread
			s.Set(testkit.Must(r.Read(head, design(head, rows.Contract{}))))
			before.Set(&s)
			if r.Append(&s, tail, design(tail, rows.Contract{}), 1) || !reflect.DeepEqual(s, before) {
				t.Error("the spread changed")
			}
		})
	}
}
