package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

// The population is the gradients (0, 0) and (3, 4). A batch of two has the norm
// 0, 2.5 or 5 with the chances 1/4, 1/2 and 1/4; with the weights 1 and 3, the 2.5 is 3.75.
// Statistical tolerance: four standard errors of a share of 16,000 simulated batches.
func TestClippingIsAudited(t *testing.T) {
	layers := []matrix{{"a", 1, []float64{0, 3}}, {"b", 1, []float64{0, 4}}}
	plain := save(t, layers...)
	adam := save(t, slices.Concat(layers, oldAdam("a", 9, 0), oldAdam("b", 9, 0), []matrix{state("l2", "a", 2)})...)
	for name, c := range map[string]struct {
		args  string
		share float64
	}{
		"the longest":    {plain + " -clip 3", 0.25},
		"all but zero":   {plain + " -clip 2", 0.75},
		"a loss scale":   {plain + " -clip 1 -factor 3", 0.25},
		"preconditioned": {plain + " -clip 2.3 -precondition " + save(t, matrix{"a", 0, []float64{0.1}}, matrix{"b", 0, []float64{0.1}}), 0.75},
		"weights":        {plain + " -clip 3 -weights 1,3", 0.75},
		"Adam":           {adam + " -clip 3", 0.25},
		"Adam, weights":  {adam + " -clip 3 -weights 1,3", 0.75},
	} {
		audit := decoded(t, c.args+" -batch 2 -population 2").Clipping
		if got := audit.ShareClipped.Estimate; math.Abs(got-c.share) > 4*math.Sqrt(0.25*0.75/16000) {
			t.Errorf("%s: the share clipped is %v, want %v", name, got, c.share)
		}
	}
	audit := decoded(t, plain+" -clip 3 -batch 2 -population 2").Clipping
	requireMentions(t, output(t, plain+" -clip 3 -batch 2 -population 2"), "each batch of 2 to the norm 3:", strings.Join(strings.Fields(audit.String()), " "))
	if text := output(t, plain+" -json"); strings.Contains(text, "clipping") {
		t.Errorf("an audit that was not asked for:\n%s", text)
	}
}

func TestClippingThatCannotBeAudited(t *testing.T) {
	requireRefusal(t, "testdata/rows.npy -clip 1", "-clip", "at least 16")
	requireRefusal(t, "testdata/rows.npy -clip 1 -row-size 3", "-batch is 32", "multiple of the 3")
	requireRefusal(t, "-clip 1", "-clip", "none was named")

	args := save(t, slices.Concat([]matrix{layerA}, oldAdam("a", 16, 0))...) + " -batch 1 -clip 100"
	r := decoded(t, args)
	testkit.Close(t, "variance", r.ExampleVariance, 14./3/16, 1e-9)
	if r.Clipping != nil {
		t.Errorf("audit = %+v", r.Clipping)
	}
	requireMentions(t, r.ClippingWithheld, "at least 16")
	requireMentions(t, output(t, args), "could not be audited", "at least 16")
}

func TestWarningIsGivenOnce(t *testing.T) {
	normal := rand.New(seeds.New(seeds.Derive("diagnose sorted"))).NormFloat64
	args := save(t, tabulate("sorted", 64, 2, func(row int) float64 { return float64(row/8) + normal() })) + " -batch 2"
	before, after := strings.Count(output(t, args), "Warning"), strings.Count(output(t, args+" -clip 1"), "Warning")
	if before == 0 || after != before {
		t.Errorf("%d warnings without -clip, and %d with it", before, after)
	}
}

func TestForgottenClippingIsNamed(t *testing.T) {
	path := save(t, slices.Concat([]matrix{layerA}, oldAdam("a", 0.01, 0))...)
	requireRefusal(t, path+" -batch 1", "cannot belong to these rows", "-clip", "-factor")
	output(t, path+" -batch 1 -clip 0.1")
}
