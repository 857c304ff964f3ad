package estimator_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

// Rounding tolerance, against rows to which the offset was really added, on the
// narrow and the wide route, and through Join, Columns and a second Plus.
func TestPlusAddsToEveryRow(t *testing.T) {
	g := generator(t.Name())
	for _, shape := range [][2]int{{3000, 2}, {40, 9000}} {
		n, dim := shape[0], shape[1]
		narrow, offset := convert[float32](normals(g, n*dim, 0, 1)), normals(g, dim, 1, 1)
		values := convert[float64](narrow)
		added := slices.Clone(values)
		for row := range slices.Chunk(added, dim) {
			floats.Add(row, offset)
		}
		half := times(0.5, offset)
		halves := estimator.Join(estimator.Flat(narrow, dim).Plus(half).Columns(0, 1), estimator.Flat(values, dim).Plus(half).Columns(1, dim))
		want, probed := estimate(added, dim, estimator.Contract{}), testkit.Must(feed(newProbe(estimator.Goal{}), added, dim, n, estimator.Contract{}).Noise())
		for _, s := range []estimator.Sample{estimator.Flat(narrow, dim).Plus(offset), estimator.Flat(values, dim).Plus(offset), halves.Plus(half)} {
			closeInterval(t, testkit.Must(estimator.Estimate(s, estimator.Contract{})).NoiseScale, want.NoiseScale, 1e-12)
			var a estimator.Accumulator
			succeed(t, a.Add(s, estimator.Contract{}))
			closeMoments(t, testkit.Must(a.Moments()), n, want.Moments.ExampleVariance, want.Moments.Signal, 1e-12)
			p := newProbe(estimator.Goal{})
			testkit.Must(p.Add(s, estimator.Contract{}))
			closeInterval(t, testkit.Must(p.Noise()).NoiseScale, probed.NoiseScale, 1e-12)
		}
	}
	four := estimator.Flat(fourRows, 2)
	testkit.Fails(t, testkit.Err(estimator.Measure(four.Plus([]float64{1}), estimator.Contract{})), estimator.ErrInvalidArgument, "1 values for 2 columns")
	testkit.Fails(t, testkit.Err(estimator.Measure(four.Plus([]float64{1, math.NaN()}), estimator.Contract{})), estimator.ErrNonFinite, "offset[1]")
}
