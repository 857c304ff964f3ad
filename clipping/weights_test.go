package clipping_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

// everyBatch returns Σwg/Σw for each of the nᵏ ways to draw k rows, or 0 for one without weight.
func everyBatch(rows [][]float64, weights []float64, k int) (batches [][]float64) {
	n := len(rows)
	for way := range int(math.Pow(float64(n), float64(k))) {
		sum, total := make([]float64, len(rows[0])), 0.0
		for range k {
			floats.AddScaled(sum, weights[way%n], rows[way%n])
			total += weights[way%n]
			way /= n
		}
		if total > 0 {
			floats.Scale(1/total, sum)
		}
		batches = append(batches, sum)
	}
	return batches
}

// Statistical: five standard errors of the mean of 12 audits, against every batch
// that can be drawn. The weights go with the gradients, so that a first-order
// account of them would be far off.
func TestWeightedBatchAuditMatchesEveryBatch(t *testing.T) {
	t.Parallel()
	rows := [][]float64{{4, 1}, {-1, 2}, {0, -3}, {2, 2}, {-6, 1}}
	for _, c := range []struct {
		name      string
		weights   []float64
		size      int
		threshold float64
	}{
		{"one long sequence", []float64{100, 10, 10, 20, 5}, 4, 2.5},
		{"a row a batch, where weights cancel", []float64{100, 10, 10, 20, 5}, 1, 2.5},
		{"batches that are all padding", []float64{3, 0, 0, 1, 0}, 2, 3},
		{"all clipped", []float64{1, 2, 3, 4, 5}, 5, 1e-3},
	} {
		t.Run(c.name, func(t *testing.T) {
			const audits = 12
			want := figuresOf(auditByCopy(everyBatch(rows, c.weights, c.size), c.threshold))
			g, got := seeds.New(seeds.Derive(t.Name())), make([][]float64, len(want))
			for range audits {
				audit := testkit.Must(clipping.EstimateBatch(t.Context(), estimator.Rows(rows), estimator.Contract{Weights: c.weights, Population: len(rows)},
					c.threshold, clipping.BatchOptions{Size: c.size, Draws: 8000}, g))
				for f, i := range intervals(audit) {
					got[f] = append(got[f], i.Estimate)
				}
			}
			for f := range want {
				mean, sd := stat.MeanStdDev(got[f], nil)
				if margin := 5*stat.StdErr(sd, audits) + 1e-12; math.Abs(mean-want[f]) > margin || margin > 0.1*math.Abs(want[f]) {
					t.Errorf("%s is %v ± %.2g, want %v", figureNames[f], mean, margin, want[f])
				}
			}
		})
	}
}

// Rounding tolerance: the same weighted gradients, stored otherwise, meet the same draws.
func TestWeightedBatchAuditHonoursItsContract(t *testing.T) {
	const n, dim, threshold = 24, 60, 5
	rows, weights := normalRows(seeds.New(seeds.Derive(t.Name())), n, dim, 0.5), slices.Repeat([]float64{3, 0, 5, 4}, n/4)
	want := testkit.Must(quickAudit(rows, estimator.Contract{RowSize: 2, Population: 100, Weights: weights}, threshold, 16))

	// The same, with a loss scale, a preconditioner, an empty micro-batch, 0/0 in the padding, and other units of weight.
	nan := slices.Repeat([]float64{math.NaN()}, dim)
	stored := [][]float64{nan}
	c := estimator.Contract{RowSizes: []int{0}, Weights: []float64{9}, Population: 100, Factor: -1024, Precondition: floats.Span(make([]float64, dim), 1, 900)}
	for i, row := range rows {
		if weights[i] == 0 {
			row = nan
		}
		row = floats.ScaleTo(make([]float64, dim), -1024, row)
		stored = append(stored, floats.DivTo(row, row, c.Precondition))
		c.RowSizes, c.Weights = append(c.RowSizes, 2), append(c.Weights, 1e200*weights[i])
	}
	for f, got := range intervals(testkit.Must(quickAudit(stored, c, threshold, 16))) {
		testkit.Close(t, figureNames[f], got.Estimate, intervals(want)[f].Estimate, 1e-11)
		testkit.Close(t, figureNames[f]+".High", got.High, intervals(want)[f].High, 1e-11)
	}
	if share := want.ShareClipped.Estimate; share < 0.05 || share > 0.95 {
		t.Errorf("a share of %v tests little", share)
	}
}

// Exact: weights alone are no clipping, though they bias a small batch's mean.
func TestWeightsAloneGiveNoBias(t *testing.T) {
	rows := normalRows(seeds.New(seeds.Derive(t.Name())), 64, 3, 1)
	var weights []float64
	for _, row := range rows {
		weights = append(weights, math.Exp(row[0]/2))
	}
	a := testkit.Must(quickAudit(rows, estimator.Contract{Weights: weights}, 1e6, 2))
	if a.Bias.Estimate != 0 || a.VarianceKept.Estimate != 1 || a.GradNorm.Estimate != a.ClippedMeanNorm.Estimate {
		t.Errorf("got %v", a)
	}
}

// Two rows of 32 have weight, so some subset has none.
func TestBatchAuditOfMostlyPaddingClaimsNothing(t *testing.T) {
	rows, weights := normalRows(seeds.New(seeds.Derive(t.Name())), 32, 3, 1), make([]float64, 32)
	weights[5], weights[20] = 1, 2
	if a := testkit.Must(quickAudit(rows, estimator.Contract{Weights: weights}, 1, 8)); !slices.Equal(withheld(a), figureNames) {
		t.Errorf("got %v", a)
	}
}
