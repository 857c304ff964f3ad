package main

import (
	"math"
	"slices"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

// The columns of these two layers have the means 3 and 2, and the variances 14/3 and 8/3.
var layerA, layerB = matrix{"a", 1, []float64{1, 3, 2, 6}}, matrix{"b", 1, []float64{2, 0, 4, 2}}

func state(kind, layer string, values ...float64) matrix {
	return matrix{"optimizer/" + kind + "/" + layer, 0, values}
}

// oldAdam is so far into its run, and so slow to forget, that its P is 1/(√v + ε).
func oldAdam(layer string, v, epsilon float64) []matrix {
	return []matrix{state("second_moments", layer, v), state("beta2", layer, 1-1e-12), state("epsilon", layer, epsilon), state("steps", layer, 1e15)}
}

// Rounding tolerance against arithmetic by hand. A layer whose update is
// p·g + shift has the variance p²V and the signal (p·mean + shift)² − p²V/4.
func TestUpdate(t *testing.T) {
	rates := []matrix{state("rate", "a", 0.2), state("rate", "b", 0.1)}
	adam := slices.Concat(oldAdam("a", 16, 0), oldAdam("b", 4, 3))
	clipped := slices.Concat(oldAdam("a", 4, 0), oldAdam("b", 1, 0))
	const half = " -clip 2.1505813167606567" // of a batch's norm, √(67/6 + 22/3)
	for name, c := range map[string]struct {
		state    []matrix
		flags    string
		p, shift [2]float64
	}{
		"rates":                  {rates, "", [2]float64{1, 0.5}, [2]float64{}},
		"ignored":                {slices.Concat(rates, adam), " -ignore-optimizer", [2]float64{1, 1}, [2]float64{}},
		"a penalty that cancels": {[]matrix{state("l2", "a", -3)}, "", [2]float64{1, 1}, [2]float64{-3, 0}},
		"a loss scale":           {[]matrix{state("l2", "a", 1), state("decay", "b", 1)}, " -factor 4", [2]float64{0.25, 0.25}, [2]float64{1, 1}},
		"clipped before decay":   {[]matrix{state("l2", "a", 1)}, half, [2]float64{0.5, 0.5}, [2]float64{1, 0}},
		"Adam's groups":          {slices.Concat(rates, adam), "", [2]float64{0.25, 0.1}, [2]float64{}},
		"AdamW":                  {append(slices.Concat(rates, adam), state("decay", "b", 3)), "", [2]float64{0.25, 0.1}, [2]float64{0, 1.5}},
		"Adam with a penalty":    {append(slices.Clone(adam), state("l2", "a", 1)), "", [2]float64{0.25, 0.2}, [2]float64{0.25, 0}},
		"Adam, clipped":          {append(slices.Clone(clipped), state("l2", "b", 0.25)), half, [2]float64{0.25, 0.5}, [2]float64{0, 0.25}},
	} {
		t.Run(name, func(t *testing.T) {
			r := decoded(t, save(t, append([]matrix{layerA, layerB}, c.state...)...)+" -batch 1"+c.flags)
			for i, plain := range []struct{ mean, variance float64 }{{3, 14. / 3}, {2, 8. / 3}} {
				mean, variance := c.p[i]*plain.mean+c.shift[i], c.p[i]*c.p[i]*plain.variance
				testkit.Close(t, "variance", r.Layers[i].ExampleVariance, variance, 1e-9)
				testkit.Close(t, "signal", r.Layers[i].Signal, mean*mean-variance/4, 1e-9)
			}
			if (r.Optimizer == "") != (name == "ignored") || r.LeftOut != nil {
				t.Errorf("the optimiser is %q, and %q are left out", r.Optimizer, r.LeftOut)
			}
		})
	}
}

// Rounding tolerance. Adam's P is 0 for a weight that no row touches, yet it decays.
func TestDecayOfWeightsWithoutGradient(t *testing.T) {
	path := save(t, matrix{"a", 2, []float64{1, 0, 3, 0, 2, 0, 6, 0}}, matrix{"unused", 1, make([]float64, 4)},
		state("second_moments", "a", 16, 0), state("beta2", "a", 1-1e-12), state("epsilon", "a", 0), state("steps", "a", 1e15), state("decay", "a", 0, 2),
		state("second_moments", "unused", 0), state("beta2", "unused", 0.9), state("epsilon", "unused", 0), state("steps", "unused", 0), state("decay", "unused", 5))
	testkit.Close(t, "signal", decoded(t, path+" -batch 1").Signal, 47./6/16+4, 1e-9)
	requireMentions(t, output(t, path+" -batch 1"), "Adam's update", "does not clip", "all zero")
}

func TestStateThatIsRefused(t *testing.T) {
	a, b := oldAdam("a", 16, 0), oldAdam("b", 4, 0)
	both := slices.Concat(a, b)
	with := func(i int, m matrix) []matrix { return slices.Replace(slices.Clone(both), i, i+1, m) }
	for mention, c := range map[string]struct {
		state []matrix
		flags string
	}{
		"give the run's -batch":                  {both, ""},
		"-smoothness gives no useful bound":      {both, " -batch 1 -smoothness 1"},
		"leave out -precondition":                {both, " -batch 1 -precondition testdata/multipliers.npy"},
		`-clip needs the whole gradient`:         {both, " -batch 1 -clip 1 -exclude b"},
		`lacks "optimizer/second_moments/b"`:     {a, " -batch 1"},
		`lacks "optimizer/second_moments/a"`:     {a[1:], " -batch 1"},
		`lacks "optimizer/steps/b"`:              {both[:7], " -batch 1"},
		`lacks "optimizer/rate/a"`:               {[]matrix{state("rate", "b", 1)}, ""},
		`but no layer "c"`:                       {[]matrix{state("l2", "c", 1)}, ""},
		"every learning rate is 0":               {[]matrix{state("rate", "a", 0), state("rate", "b", 0)}, ""},
		`"optimizer/rate/a" must be one`:         {[]matrix{state("rate", "a", -1), state("rate", "b", 1)}, ""},
		`"optimizer/l2/a": has shape [2]`:        {[]matrix{state("l2", "a", 1, 2)}, ""},
		`"optimizer/decay/a": non-finite`:        {[]matrix{state("decay", "a", math.NaN())}, ""},
		`"b" has a gradient, but Adam has never`: {with(7, state("steps", "b", 0)), " -batch 1"},
		"1.5, which is not a count":              {with(7, state("steps", "b", 1.5)), " -batch 1"},
		"beta2 is 1":                             {with(1, state("beta2", "a", 1)), " -batch 1"},
	} {
		t.Run(mention, func(t *testing.T) {
			requireRefusal(t, save(t, append([]matrix{layerA, layerB}, c.state...)...)+c.flags, mention)
		})
	}
}
