package digits_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradregime/gradregime/examples/digits"
	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

func normalVector(g *seeds.Generator, sd float64) []float64 {
	v := make([]float64, digits.Dim)
	g.FillNormal(v, 0, sd)
	return v
}

func relativeDistance(got, want []float64) float64 {
	return floats.Distance(got, want, 2) / floats.Norm(want, 2)
}

// Rounding tolerance. At zero weights each class has probability 1/10, so the
// gradient in a class's bias is 1/10 less its share of the data.
func TestZeroWeights(t *testing.T) {
	zero := make([]float64, digits.Dim)
	testkit.Close(t, "loss", digits.Loss(zero, digits.All()), math.Ln10, 1e-12)
	gradient := digits.Gradient(nil, zero, digits.All())
	for class, count := range []float64{178, 182, 177, 183, 181, 182, 181, 179, 174, 180} {
		testkit.Close(t, "bias gradient", gradient[65*class+64], 0.1-count/digits.Examples, 1e-11)
	}
	// The first image is a 0 whose fourth pixel is 13.
	testkit.Close(t, "pixel gradient", digits.Rows(nil, zero, []int{0})[3], -0.9*13/16, 1e-15)
}

// Central differences of width h err by about h² + ε/h, or 1e-10 here.
func TestAccuracyAgainstFiniteDifferences(t *testing.T) {
	const h = 1e-5
	g := seeds.New(seeds.Derive("digits finite differences"))
	var gradients, products testkit.Worst
	for _, sd := range []float64{0, 0.1, 1, 3} {
		weights, v, batch := normalVector(g, sd), normalVector(g, 1), digits.Draw(16, g)
		loss := func(w []float64) float64 { return digits.Loss(w, batch) }
		want := fd.Gradient(nil, loss, weights, &fd.Settings{Formula: fd.Central, Step: h})
		gradients.Record(relativeDistance(digits.Gradient(nil, weights, batch), want), "weights of sd %v", sd)

		gradientAt := func(offset float64) []float64 {
			return digits.Gradient(nil, floats.AddScaledTo(make([]float64, digits.Dim), weights, offset, v), batch)
		}
		floats.Scale(1/(2*h), floats.SubTo(want, gradientAt(h), gradientAt(-h)))
		product := make([]float64, digits.Dim)
		digits.Network{}.GaussNewton(weights, batch)(product, v) // for softmax regression, the Hessian
		products.Record(relativeDistance(product, want), "weights of sd %v", sd)
	}
	gradients.Require(t, "digits.Gradient against central differences", 1e-7)
	products.Require(t, "digits.Network.GaussNewton against central differences", 1e-7)
}

// Identical bits, also when dst is reused.
func TestRowsAreGradientsOfSingleExamples(t *testing.T) {
	g := seeds.New(seeds.Derive("digits rows"))
	weights, batch := normalVector(g, 1), []int{1796, 0, 7, 7}
	rows := digits.Rows(slices.Repeat([]float64{1}, len(batch)*digits.Dim), weights, batch)
	for row, i := range batch {
		if !slices.Equal(rows[row*digits.Dim:][:digits.Dim], digits.Gradient(nil, weights, []int{i})) {
			t.Errorf("row %d is not the gradient of example %d", row, i)
		}
	}
}

// Statistical tolerance: five standard errors of Pearson's statistic.
func TestDrawIsUniform(t *testing.T) {
	const each, freedom = 50, digits.Examples - 1
	counts := make([]float64, digits.Examples)
	for _, i := range digits.Draw(each*digits.Examples, seeds.New(seeds.Derive("digits draw"))) {
		counts[i]++
	}
	pearson := stat.ChiSquare(counts, slices.Repeat([]float64{each}, digits.Examples))
	if math.Abs(pearson-freedom) > 5*math.Sqrt(2*freedom) || slices.Contains(counts, 0) {
		t.Errorf("Pearson's statistic is %v on %d degrees of freedom; least count %v", pearson, freedom, slices.Min(counts))
	}
}

// Identical bits for a run in two parts.
func TestSGDLearnsAndResumes(t *testing.T) {
	train := func(parts ...int) []float64 {
		weights, g := make([]float64, digits.Dim), seeds.New(seeds.Derive("digits sgd"))
		for _, steps := range parts {
			digits.SGD(weights, steps, digits.Step, digits.Batch, g)
		}
		return weights
	}
	whole := train(digits.Midway)
	if !slices.Equal(whole, train(digits.Early, digits.Midway-digits.Early)) {
		t.Error("a run in two parts differs from the whole")
	}
	if loss := digits.Loss(whole, digits.All()); !(loss < math.Ln10/5) {
		t.Errorf("loss fell only from %v to %v", math.Ln10, loss)
	}
}

func TestMisusePanics(t *testing.T) {
	weights := make([]float64, digits.Dim)
	for want, misuse := range map[string]func(){
		"digits: the batch is empty":                  func() { digits.Loss(weights, nil) },
		"digits: weights has length 1, must have 650": func() { digits.Gradient(nil, weights[:1], []int{0}) },
		"digits: dst has length 650, must have 1300":  func() { digits.Rows(weights, weights, []int{0, 1}) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := recover(); got != want {
					t.Errorf("panic = %v", got)
				}
			}()
			misuse()
		})
	}
}

func BenchmarkSGDStep(b *testing.B) {
	weights, g := make([]float64, digits.Dim), seeds.New(0)
	for b.Loop() {
		digits.SGD(weights, 1, digits.Step, digits.Batch, g)
	}
}
