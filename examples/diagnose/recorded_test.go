package main

import "testing"

// Rounding tolerance: rows of 3 examples have a third of an example's variance.
func TestRowSizeInTheFile(t *testing.T) {
	path := save(t, layerA, layerB, matrix{"rows/size", 0, []float64{3}})
	requireMoments(t, "alone", decoded(t, path), 22, 67./6)
	requireMoments(t, "with the flag", decoded(t, path+" -row-size 3"), 22, 67./6)
	requireRefusal(t, path+" -row-size 2", "each row averages 3")
	requireRefusal(t, path+" -row-sizes 3,3,3,3", "each row averages 3")
	for _, size := range [][]float64{{0}, {1.5}, {2, 2}} {
		requireRefusal(t, save(t, layerA, matrix{"rows/size", 0, size}), "rows/size must be one whole number")
	}
}

// Identical bits, as every step is exact: the gradients 0 and 4 with the weights
// 1 and 3 have the mean 3, and are saved as 3 − 3/2 and 3 + 3/2.
func TestAppliedWeightsAreUndone(t *testing.T) {
	const flags = " -batch 2 -population 2 -clip 2"
	applied := func(weights ...float64) string {
		return save(t, matrix{"g", 1, []float64{1.5, 4.5}}, matrix{"rows/applied_weights", 0, weights})
	}
	got, want := output(t, "-json "+applied(1, 3)+flags), output(t, "-json -weights 1,3 "+save(t, matrix{"g", 1, []float64{0, 4}})+flags)
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	requireRefusal(t, applied(1, 3)+" -weights 1,3", "weighted already")
	requireRefusal(t, applied(1, 3)+" -row-sizes 1,3", "weighted already")
	requireRefusal(t, applied(1, 3, 1), "rows/applied_weights", "each of the 2 rows")
	requireRefusal(t, applied(1, -3), "rows/applied_weights", "at least 0")
}
