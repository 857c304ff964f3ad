package clipping_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

// stored opens the JSON and the gob that an earlier version wrote, which must agree.
// The files are never remade.
func stored[T any](t *testing.T, name string) []T {
	t.Helper()
	var fromJSON, fromGob []T
	if err := json.Unmarshal(testkit.Must(os.ReadFile("testdata/"+name+".json")), &fromJSON); err != nil {
		t.Fatal(err)
	}
	if err := gob.NewDecoder(bytes.NewReader(testkit.Must(os.ReadFile("testdata/" + name + ".gob")))).Decode(&fromGob); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(fromJSON, fromGob) {
		t.Errorf("JSON gives %v, and gob %v", fromJSON, fromGob)
	}
	return fromGob
}

func point(x float64) estimator.Interval { return estimator.Interval{Estimate: x, Low: x, High: x} }

// Identical bits.
func TestStoredExactAuditsOpen(t *testing.T) {
	got := stored[clipping.Audit](t, "audit-v1")
	gaussian := clipping.Audit{Mean: 1, Variance: 4, ClippedMean: 0.6630204727225971, ClippedVariance: 1.8136319608382785, Bias: -0.3369795272774029}
	if !math.IsInf(got[0].Variance, 1) || got[0].Bias != -0.7559289460184545 || got[1] != gaussian {
		t.Errorf("got %v", got)
	}
}

// Identical bits: a figure that was given is kept, and one that was withheld or
// not yet known claims nothing.
func TestStoredSampleAuditsOpen(t *testing.T) {
	none, correlated := estimator.Interval{High: math.Inf(1)}, []estimator.Warning{estimator.WarnCorrelatedRows}
	for name, want := range map[string][]clipping.BatchAudit{
		"sample-audit-v1": {{
			ShareClipped: point(0.328125), VarianceKept: point(0.758400280580053), Bias: point(0.1583775244524602),
			GradNorm: none, ClippedMeanNorm: none, ClippedVariance: none, Cosine: point(0.9998548626662546),
		}, {
			ShareClipped: point(0.515625), VarianceKept: point(0.4212266949783871), Bias: none,
			GradNorm: none, ClippedMeanNorm: none, ClippedVariance: none, Cosine: noCosine, Warnings: correlated,
		}},
		"sample-audit-v2": {{
			ShareClipped: point(0.328125), VarianceKept: point(0.7584002805800527), Bias: point(0.1583775244524601),
			GradNorm: point(2.006901802343821), ClippedMeanNorm: point(1.8519677151968503), ClippedVariance: point(3.1893115997551766),
			Cosine: point(0.9998548626662549),
		}, {
			ShareClipped: point(0.515625), VarianceKept: point(0.4212266949783884), Bias: none,
			GradNorm: none, ClippedMeanNorm: none, ClippedVariance: point(0.3128041835292401), Cosine: noCosine, Warnings: correlated,
		}},
	} {
		for i, old := range stored[clipping.SampleAudit](t, name) {
			if got := old.Upgrade(); !reflect.DeepEqual(got, want[i]) {
				t.Errorf("%s, audit %d:\n%v\nwant\n%v", name, i, got, want[i])
			}
		}
		// Without the upgrade a withheld 0 would pass for a figure, so that must fail.
		if json.Unmarshal(testkit.Must(os.ReadFile("testdata/"+name+".json")), new([]clipping.BatchAudit)) == nil {
			t.Errorf("%s opens as a BatchAudit", name)
		}
	}
}

// Rounding tolerance for the figures, and identical bits for the stream: the
// same calls with the same seed give the stored estimates, within bounds no narrower.
func TestStoredBatchAuditsOpenAndRepeat(t *testing.T) {
	normal := func(n, dim int, mean float64) [][]float64 { return normalRows(seeds.New(1), n, dim, mean) }
	sorted, spiked := normal(64, 1, 3), normal(64, 5, 0)
	slices.SortFunc(sorted, slices.Compare)
	spiked[20][0] = 30

	g, old := seeds.New(2), stored[clipping.BatchAudit](t, "batch-audit-v1")
	for i, c := range []struct {
		rows      [][]float64
		threshold float64
		size      int
	}{{normal(64, 5, 1), 2.5, 4}, {normal(16, 40, 1), 6.5, 1024}, {sorted, 3, 4}, {spiked, 2, 4}} {
		now := testkit.Must(clipping.EstimateBatch(t.Context(), estimator.Rows(c.rows), estimator.Contract{}, c.threshold, clipping.BatchOptions{Size: c.size, Draws: 1000}, g))
		if !slices.Equal(now.Warnings, old[i].Warnings) {
			t.Errorf("audit %d has the warnings %v, want %v", i, old[i].Warnings, now.Warnings)
		}
		for f, want := range intervals(old[i]) {
			got := intervals(now)[f]
			testkit.Close(t, figureNames[f], got.Estimate, want.Estimate, 1e-12)
			if got.Low > want.Low+1e-12 || got.High < want.High-1e-12 {
				t.Errorf("audit %d: %s is %v, narrower than %v", i, figureNames[f], got, want)
			}
		}
	}
	if next := g.Uint64(); next != 6513277613671126453 {
		t.Errorf("the stream goes on with %d", next)
	}
}

// A user's record can embed an audit, and keeps its own fields.
func TestAuditsCanBeEmbedded(t *testing.T) {
	type batchRecord struct {
		clipping.BatchAudit
		Epoch int
	}
	testkit.RoundTrips(t, batchRecord{stored[clipping.BatchAudit](t, "batch-audit-v1")[2], 7})
}

func TestAuditPrintsWhatItWithholds(t *testing.T) {
	want := `The share of gradients that are clipped is 0.479 (0 to 1).
The share of the variance that is kept is 0.423 (0 to 1).
The variance after clipping is undetermined.
The mean's norm is undetermined before clipping, and undetermined after.
The bias, the distance between the two means, is undetermined.
The angle between them is undetermined.
Warning: ` + estimator.WarnCorrelatedRows.String() + "."
	if got := stored[clipping.BatchAudit](t, "batch-audit-v1")[2].String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
