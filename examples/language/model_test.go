package language

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/gradregime/gradregime/internal/testkit"
	"github.com/gradregime/gradregime/seeds"
)

var tiny = Model{Context: 3, Embedding: 2, Hidden: 5}

func TestTextIsInTheAlphabet(t *testing.T) {
	if len(text) != Examples+maxContext {
		t.Fatalf("the text has %d characters", len(text))
	}
	for example := -maxContext; example < Examples; example++ {
		if symbol(example, 0) < 0 {
			t.Fatalf("example %d is outside the alphabet", example)
		}
	}
}

// Claim: the tolerance of central differences, over more than one chunk.
func TestGradientAgainstDifferences(t *testing.T) {
	g := seeds.New(seeds.Derive("language gradient"))
	weights, batch := tiny.Start(g), Draw(chunk+3, g)
	want := fd.Gradient(nil, func(w []float64) float64 { return tiny.Loss(w, batch) }, weights, &fd.Settings{Formula: fd.Central, Step: 1e-6})
	if got := tiny.Gradient(nil, weights, batch); !floats.EqualApprox(got, want, 1e-8) {
		t.Errorf("the gradient is off by %v", floats.Distance(got, want, 2))
	}
}

// Claim: the tolerance of central differences. uᵀGv is the mean of Σ p·(∂ᵤ log p)(∂ᵥ log p).
func TestGaussNewtonAgainstDifferences(t *testing.T) {
	const spacing = 1e-6
	g := seeds.New(seeds.Derive("language curvature"))
	weights, u, v, batch := tiny.Start(g), tiny.Start(g), tiny.Start(g), Draw(chunk+3, g)
	at := func(offset float64, along []float64) []float64 {
		return tiny.forward(floats.AddScaledTo(slices.Clone(weights), weights, offset, along), batch).probabilities.RawMatrix().Data
	}
	uAhead, uBehind, vAhead, vBehind := at(spacing, u), at(-spacing, u), at(spacing, v), at(-spacing, v)
	var want float64
	for i, p := range at(0, u) {
		want += p * math.Log(uAhead[i]/uBehind[i]) * math.Log(vAhead[i]/vBehind[i]) / (4 * spacing * spacing * float64(len(batch)))
	}
	product := make([]float64, tiny.Dim())
	tiny.GaussNewton(weights, batch)(product, v)
	testkit.Close(t, "uᵀGv", floats.Dot(u, product), want, 1e-7)
}
