package estimator_test

import (
	"math"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
)

func twoLayers(name string, second ...float32) []estimator.Layer {
	return []estimator.Layer{{Name: "first", Sample: estimator.Flat([]float64{1, 3, 2, 6}, 1)}, {Name: name, Sample: estimator.Flat(second, 1)}}
}

// Rounding tolerance, by hand: the columns of fourRows have means 3 and 2, and
// variances 14/3 and 8/3.
func TestEstimateLayers(t *testing.T) {
	b := testkit.Must(estimator.EstimateLayers(twoLayers("a\x1b[2J\tb", 2, 0, 4, 2), estimator.Contract{Precondition: []float64{3, 0.5}}))
	closeMoments(t, b.Whole.Moments, 4, 128.0/3, 214.0/3, 1e-15)
	for i, want := range []struct{ variance, signal, precondition float64 }{{42, 70.5, 3}, {2.0 / 3, 5.0 / 6, 0.5}} {
		l := b.Layers[i]
		closeMoments(t, l.Noise.Moments, 4, want.variance, want.signal, 1e-15)
		testkit.Close(t, "VarianceShare", l.VarianceShare, want.variance/(128.0/3), 1e-15)
		testkit.Close(t, "MaxPrecondition", l.Noise.Moments.MaxPrecondition, want.precondition, 0)
	}
	if text := b.String(); strings.ContainsAny(text, "\x1b\t") || !strings.Contains(text, `a\x1b[2J\tb`) || !strings.Contains(text, "too few rows") {
		t.Errorf("the table is\n%s", text)
	}
	frozen := testkit.Must(estimator.EstimateLayers(twoLayers("frozen", 0, 0, 0, 0)[1:], estimator.Contract{}))
	testkit.Close(t, "the share of no variance", frozen.Layers[0].VarianceShare, 0, 0)
}

func TestEstimateLayersNamesTheCause(t *testing.T) {
	try := func(c estimator.Contract, layers []estimator.Layer) error {
		return testkit.Err(estimator.EstimateLayers(layers, c))
	}
	testkit.Fails(t, try(estimator.Contract{}, nil), estimator.ErrTooFewRows)
	testkit.Fails(t, try(estimator.Contract{}, twoLayers("short", 1, 2)), estimator.ErrInvalidArgument, `"short"`, "2 rows", `"first" has 4`)
	testkit.Fails(t, try(estimator.Contract{}, twoLayers("bad", 1, 2, float32(math.NaN()), 4)), estimator.ErrNonFinite, `"bad"`, "row 2, column 0")
	testkit.Fails(t, try(estimator.Contract{Precondition: []float64{1}}, twoLayers("", 1, 2, 3, 4)), estimator.ErrInvalidArgument, "1 values for 2 columns")
}
